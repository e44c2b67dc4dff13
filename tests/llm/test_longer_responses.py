"""Responses of several sentences through the back ends that pay for each call."""

import pytest
from scripted_server import question_in

from adversem_core.stages import generate
from adversem_core.stages.forecast import forecast
from adversem_core.store.run import CLAIMS, VARIANTS

SENTENCES = [f"{name} Lee founded Tarn." for name in ("Ann", "Bo", "Cy", "Di")]
ROWS = [{"claim": " ".join(SENTENCES), "evidence": "The Lees founded Tarn.", "label": "SUPPORTS"}]


@pytest.mark.parametrize("backend", ["llm", "hybrid", "direct"])
def test_two_sentences_are_tried_and_a_dry_run_allows_for_both(prompted, server, backend):
    run, settings = prompted(backend, ROWS, attacks=("hedge_keep", "negation_removal"))
    foreseen = forecast(run, settings, list(run.read(CLAIMS)), ["generate"])
    generate(run, settings)

    hedged, removal = run.read(VARIANTS)
    edited = SENTENCES[int(hedged.detail.split()[1]) - 1]
    assert hedged.text == ROWS[0]["claim"].replace(edited, f"It is possible that {edited}")
    assert (hedged.label, removal.status) == ("SUPPORTS", "not_applicable")
    asked = [{s for s in SENTENCES if s in question_in(body)} for body in server.requests]
    assert ({len(each) for each in asked}, len(set().union(*asked))) == ({1}, 2)
    assert len(asked) <= sum(step.calls for step in foreseen.steps) <= 14


def test_batches_give_the_rows_that_live_calls_do(prompted, tmp_path):
    tables = []
    for delivery in ("batch", "live"):
        attacks, cache = ("hedge_keep", "negation_removal"), str(tmp_path / f"cache-{delivery}")
        run, settings = prompted(
            "llm", ROWS, attacks, tmp_path / delivery, delivery=delivery, cache=cache
        )
        generate(run, settings)
        tables.append(list(run.read(VARIANTS)))
    assert tables[0] == tables[1]
    assert [row.status for row in tables[0]] == ["kept", "not_applicable"]
