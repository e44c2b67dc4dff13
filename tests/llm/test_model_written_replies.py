"""The back ends on recorded, unedited replies from a capable model."""

import json
from pathlib import Path

import pytest
from scripted_server import error, question_in

from adversem_core.attacks.catalogue import load_catalogue
from adversem_core.stages import generate
from adversem_core.store.run import VARIANTS

REPLIES = Path(__file__).parents[1] / "data/model_written_replies.jsonl"
CLAIMS = {"sample-005", "sample-030", "sample-061"}
LABELS = {
    "Steven Spielberg did not direct Jaws.": "REFUTES",
    "Kyoto is not a city in China.": "SUPPORTS",
    "Kyoto is a city in Japan.": "SUPPORTS",
    "Serena Williams was not born on September 26, 1981.": "REFUTES",
}


@pytest.mark.parametrize(
    ("backend", "kept", "sound"), [("llm", 45, 22), ("hybrid", 42, 25), ("direct", 44, 0)]
)
def test_replies_of_a_capable_model(prompted, server, sample_rows, backend, kept, sound):
    rows = map(json.loads, REPLIES.read_text(encoding="utf-8").splitlines())
    replies = {row["question"]: row["reply"] for row in rows}
    claims = [row for row in sample_rows if row["id"] in CLAIMS]
    run, settings = prompted(
        backend, claims, attacks=[n for n, a in load_catalogue().items() if not a.is_by_rule]
    )
    unasked = error(400, "No reply was recorded for this question.")
    server.script = lambda body, earlier: replies.get(question_in(body).strip(), unasked)
    counts = generate(run, settings).counts
    assert (counts["failed"], counts["kept"], counts["sound"]) == (0, kept, sound)
    made = {v.text: v.label for v in run.read(VARIANTS) if v.is_sound and v.text in LABELS}
    assert made == (LABELS if sound else {})
