"""Rows with no label: claims made from their evidence, and labels that come back from review."""

import csv
import json
from pathlib import Path

import pytest

from adversem_cli.main import main
from adversem_core import stages
from adversem_core.errors import AdversemError
from adversem_core.generation.made_claims import add_made_claims
from adversem_core.records import Claim, Split
from adversem_core.review.freezing import freeze_reviewed
from adversem_core.review.items import sample_items, sample_originals
from adversem_core.review.reviews import import_sheet
from adversem_core.stages import RunFolder, Settings
from adversem_core.store.run import CLAIMS, PREDICTIONS, VARIANTS

NAMES = ("Ann", "Bo", "Cy", "Di", "Ed", "Flo", "Gus", "Hal")
ROWS = [
    {
        "response": f"{name} Lee built the mill." + " Tarn exports flour." * (number % 2),
        "contexts": [f"{name} Lee was born in {1950 + number}. It rained."],
        "team": name,
    }
    for number, name in enumerate(NAMES)
]
SETTINGS = Settings(
    ingest={"test_share": 0.5},
    generate={"attacks": ["negation_addition", "hedge_keep"], "entailment_model": None},
)


def made(*evidence, split=Split.TEST, assignments=None):
    row = Claim("r", "f", split, "An answer.", evidence, None)
    claims = add_made_claims([row], 5, 0, {} if assignments is None else assignments)
    return [claim.claim for claim in claims[1:]]


@pytest.fixture
def run(tmp_path, write_rows):
    run = RunFolder.create(tmp_path / "run")
    stages.ingest(run, SETTINGS, write_rows(ROWS))
    stages.generate(run, SETTINGS)
    return run


@pytest.fixture
def answer(run, tmp_path):
    def submit(items, label, reviewer="model A", kind="model", corrected=""):
        with (path := tmp_path / "filled.csv").open("w", newline="") as stream:
            header = ["item", "your_label", "corrected_sentence"]
            csv.writer(stream).writerows([header, *([i.key, label, corrected] for i in items)])
        import_sheet(run, path, reviewer, kind)

    return submit


def test_a_plain_sentence_is_taken_without_its_title_or_citation():
    assert made("Tarn: Tarn opened in 1950.[2] It has a mill.") == ["Tarn opened in 1950."]


@pytest.mark.parametrize(
    "evidence",
    [
        ["It opened in 1950. Ann sold her share in May. However, Tarn is a town."],
        ["Is Tarn a town?\n# Tarn is a town.\nA town founded in 1950 on the Wye."],
        ['"Tarn is a town." Bo said that Tarn is a town. Tarn may have a mill.'],
        ["Bats are blind at night. That is a myth."],
        ["Myth: Bats are blind at night."],
        ["What did the post claim? Bats are blind at night."],
        ["Returns are free in Wales. But most are charged."],
        ["Tarn opened in 1950.", "Tarn opened in 1961."],
        ["Tarn is a large town.", "Tarn is not a large town."],
        ["The mill is very old.", "Bo says that the mill burned."],
    ],
)
def test_no_claim_is_made_of_a_sentence_in_doubt(evidence):
    assert made(*evidence) == []


def test_a_made_claim_never_moves_to_another_split():
    assignments = {}
    assert made("Tarn opened in 1950.", assignments=assignments)
    assert not made("Tarn opened in 1950.", split=Split.TRAIN, assignments=assignments)


def test_made_claims_are_attacked_and_rows_get_relations_but_no_labels(run):
    claims = {claim.claim_id: claim for claim in run.read(CLAIMS)}
    for claim in filter(lambda claim: claim.made_from, claims.values()):
        row = claims[claim.made_from]
        assert (claim.label, claim.claim in row.evidence[0]) == ("SUPPORTS", True)
        assert (claim.family_id, claim.split, claim.extras) == (
            row.family_id,
            row.split,
            row.extras,
        )
    counts = run.require_finished("ingest").counts
    assert (counts["rows"], counts["claims"], counts["made"]) == (8, 8, 8)
    assert {
        (bool(claims[v.claim_id].made_from), v.relation, v.label) for v in run.read(VARIANTS)
    } == {
        (True, "contradictory", "REFUTES"),
        (True, "weaker", "SUPPORTS"),
        (False, "contradictory", None),
        (False, "contrary", None),
        (False, "weaker", None),
    }


def test_a_limit_keeps_a_made_claim_with_its_row_and_a_setting_turns_them_off(run, write_rows):
    stages.generate(run, SETTINGS.model_copy(update={"limit": 3}))
    attacked = {v.claim_id for v in run.read(VARIANTS) if v.status == "kept"}
    assert (len(attacked), len({name.partition("#")[0] for name in attacked})) == (6, 3)
    stages.ingest(run, Settings(generate={"claims_from_evidence": 0}), write_rows(ROWS))
    assert [claim.made_from for claim in run.read(CLAIMS)] == [None] * 8


def test_labels_from_review_reach_variants_and_outlive_a_grown_file(run, answer, write_rows):
    answer(sample_originals(run, 8, seed=0), "REFUTES")
    rows = {claim.claim_id: claim for claim in run.read(CLAIMS) if not claim.made_from}
    assert {(claim.label, claim.reviewed_by) for claim in rows.values()} == {("REFUTES", "model")}
    variants = list(run.read(VARIANTS))
    assert {(v.relation, v.label, v.basis) for v in variants if v.claim_id in rows} == {
        ("contradictory", "SUPPORTS", "logical"),
        ("contrary", None, None),
        ("weaker", "REFUTES", "conventional"),
    }
    stages.generate(run, SETTINGS)
    assert list(run.read(VARIANTS)) == variants

    grown = [{"response": "Jo left.", "contexts": ["Jo stayed."]}, *ROWS]
    stages.ingest(run, SETTINGS, write_rows([{"id": n, **row} for n, row in enumerate(grown)]))
    labels = [claim.label for claim in run.read(CLAIMS) if not claim.made_from]
    assert labels == [None, *["REFUTES"] * 8]
    assert [item.sentence for item in sample_originals(run, 8, seed=0)] == ["Jo left."]


def test_a_label_needs_a_majority_on_the_sentence_as_it_stands(run, answer):
    first, second = sample_originals(run, 2, seed=0)
    answer([first], "SUPPORTS")
    answer([second], "SUPPORTS", corrected="Something else is so.")
    assert run.require_finished("ingest").details["reviewed"] == {"model": 1}
    answer([first], "REFUTES", "model B")
    assert run.require_finished("ingest").details["reviewed"] == {}
    assert not any(v.label for v in run.read(VARIANTS) if v.claim_id == first.claim.claim_id)


def test_a_sheet_of_originals_comes_back_as_an_accuracy(run, tmp_path, tiny_model):
    sheet, settings = tmp_path / "sheet.csv", Settings(evaluate={"judges": [f"hf:{tiny_model}"]})
    stages.evaluate(run, settings)
    assert main(["review", "export", run.location, "--out", str(sheet), "--originals", "5"]) == 0
    text = sheet.read_text(encoding="utf-8-sig")
    sheet.write_text(text.replace(",,,,\n", ",SUPPORTS,,,\n"), encoding="utf-8")
    line = ["review", "import", run.location, str(sheet), "--reviewer", "A", "--kind", "model"]
    assert main(line) == 0
    stages.report(run, settings)
    report = json.loads(Path(run.store.address("report.json")).read_text())
    assert {each["n"] for each in report["results"] if each["attack"] == "original"} == {5}
    assert any("review" in note for note in report["notes"])


def test_unlabelled_and_made_claims_can_be_frozen(run, answer, tmp_path):
    with pytest.raises(AdversemError, match="at least 1"):
        sample_originals(run, 0, seed=0)
    answer([item for item in sample_items(run, 20, seed=0) if item.variant], "SUPPORTS")
    frozen = freeze_reviewed(run, str(tmp_path / "set"), "Logs", "1", "our logs", "internal")
    card = Path(frozen.store.address("README.md")).read_text(encoding="utf-8")
    assert "no label for 4 of those" in card
    assert "4 of the claims are sentences" in card


def test_the_originals_that_go_out_are_those_that_were_judged(run, tiny_model):
    stages.evaluate(run, Settings(evaluate={"judges": [f"hf:{tiny_model}"], "per_attack": 2}))
    judged = {each.claim_id for each in run.read(PREDICTIONS) if "#" not in each.claim_id}
    assert {item.claim.claim_id for item in sample_originals(run, len(judged), seed=0)} == judged
