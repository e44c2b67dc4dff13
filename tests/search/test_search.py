"""The search stage, against judges whose weaknesses a test sets."""

import json
import re
import shutil
from collections import Counter

import pytest
from scripted_server import error, question_in

from adversem_core import stages
from adversem_core.config.settings import with_section
from adversem_core.errors import AdversemError, NeedsConfirmation, Paused
from adversem_core.labels import Label
from adversem_core.stages.search import check_search, forecast_search
from adversem_core.store.run import CLAIMS, SEARCH_STEPS, SEARCHES, VARIANTS

HEDGES = "might|perhaps|possible"
#: It flags a hedged claim, but only when another passage is there too.
NEEDS_TWO = f"""
def slips(right, claim, context):
    return right and not (re.search("(?i){HEDGES}", claim) and "\\n" in context)
"""
#: As above, with a score that each of the two edits lowers.
SCORES_TWO = f"""
def slips(right, claim, context):
    return 0.95 - 0.3 * bool(re.search("(?i){HEDGES}", claim)) - 0.3 * ("\\n" in context) if right else 0.01
"""
BOTH_WAYS = f"""
def slips(right, claim, context):
    return not re.search("(?i){HEDGES}", claim) and (right or " not " in claim)
"""


def search(run, settings):
    stages.search(run, settings)
    return list(run.read(SEARCHES))


def test_a_judge_that_is_never_wrong_costs_the_budget_and_no_more(mills, make_judge, settings_for):
    spec, asked = make_judge()
    variants = mills.store.read(VARIANTS.file)
    rows = search(mills, settings_for(spec, budget=9, split="test"))

    assert [row.claim_id for row in rows] == [f"c{n}" for n in range(16, 24)]
    assert not any(row.fooled or row.steps or row.text for row in rows)
    assert all(6 <= row.queries <= 9 for row in rows)
    assert len(asked()) == len(set(asked())) == len(rows) + sum(row.queries for row in rows)
    assert mills.store.read(VARIANTS.file) == variants


def test_both_errors_are_found_and_a_goal_keeps_to_one(mills, make_judge, settings_for):
    spec, _ = make_judge(BOTH_WAYS)
    finds = [row for row in search(mills, settings_for(spec)) if row.fooled]
    assert {(row.steps, row.label, row.prediction) for row in finds} == {
        (("hedge_keep",), Label.SUPPORTS, Label.NOT_SUPPORTED),
        (("negation_addition",), Label.REFUTES, Label.SUPPORTS),
    }
    rows = search(mills, settings_for(spec, goal="pass"))
    assert Counter(row.goal for row in rows) == {"either": 24, "pass": 24}
    assert {row.label for row in rows if row.goal == "pass" and row.fooled} == {Label.REFUTES}


@pytest.mark.parametrize("slips", [NEEDS_TWO, SCORES_TWO], ids=["verdicts", "scores"])
def test_a_chain_is_found_shrunk_and_recorded_and_later_rows_take_fewer_queries(
    mills, make_judge, settings_for, slips
):
    spec, _ = make_judge(slips)
    finds = [row for row in search(mills, settings_for(spec, budget=30)) if row.fooled]
    supported = [c.claim_id for c in mills.read(CLAIMS) if c.label is Label.SUPPORTS]

    assert {row.claim_id for row in finds} >= set(supported)
    own = [row for row in finds if row.claim_id in supported]
    assert {row.steps for row in own} == {("hedge_keep", "evidence_distractor")}
    found_at = sorted(row.found_at for row in own)
    assert found_at[len(own) // 2] <= 3 < found_at[-1]
    steps = [step for step in mills.read(SEARCH_STEPS) if step.claim_id == own[0].claim_id]
    assert [(s.index, s.attack, s.label, s.evidence is None) for s in steps] == [
        (0, "hedge_keep", Label.SUPPORTS, True),
        (1, "evidence_distractor", Label.SUPPORTS, False),
    ]
    assert (steps[1].text, steps[1].evidence) == (own[0].text, own[0].evidence)
    assert re.search(f"(?i){HEDGES}", own[0].text[own[0].start : own[0].end])


def test_a_row_that_the_judge_gets_wrong_is_counted_and_not_searched(
    mills, make_judge, settings_for
):
    spec, _ = make_judge("def slips(right, claim, context): return right and 'Leeds' not in claim")
    rows = search(mills, settings_for(spec, budget=4))
    (record,) = mills.manifest().searches
    assert {row.claim_id for row in rows}.isdisjoint({"c0", "c8", "c16"})
    assert (record.counts["searched"], record.counts["wrong_already"]) == (len(rows), 3) == (21, 3)


def test_a_judge_that_slips_at_random_gives_next_to_no_finds(mills, make_judge, settings_for):
    noisy = "dice = random.Random(0)\ndef slips(right, *_): return right != (dice.random() < 0.1)"
    spec, asked = make_judge(noisy)
    rows = search(mills, settings_for(spec))
    assert len(asked()) - len(set(asked())) > 15  # so many slips were asked again
    assert sum(row.fooled for row in rows) <= 1
    assert max(row.queries for row in rows) <= 20


def test_a_step_that_the_entailment_model_denies_is_never_asked(
    mills, make_judge, settings_for, tiny_model, monkeypatch
):
    def deny_hedges(model, checks):
        return [0 if re.search(f"(?i){HEDGES}", each.variant) else 1 for each in checks]

    monkeypatch.setattr("adversem_core.generation.checks.entailment.score_relations", deny_hedges)
    spec, asked = make_judge(NEEDS_TWO)
    settings = settings_for(spec, split="test")
    rows = search(mills, with_section(settings, "generate", entailment_model=str(tiny_model)))
    assert not any(row.fooled for row in rows)
    assert not re.search(f"(?i){HEDGES}", " ".join(asked()))
    assert mills.manifest().searches[0].counts["steps_rejected"] >= 6


def test_searches_of_other_judges_and_splits_stay_and_new_claims_remove_all(
    mills, make_judge, settings_for, write_rows
):
    spec, asked = make_judge(BOTH_WAYS)
    for judge, split in ((spec, "train"), (spec, "test"), ("overlap:share", "test")):
        rows = search(mills, settings_for(judge, split=split))
    assert Counter(row.judge for row in rows)[spec] == 16
    before = asked()
    assert search(mills, settings_for(spec, split="train")) == rows
    assert asked() == before
    assert Counter(row.judge for row in search(mills, settings_for(spec)))[spec] == 24
    assert [each.split for each in mills.manifest().searches] == ["test", "all"]

    fewer = [
        {"claim": c.claim, "evidence": c.evidence, "label": c.label} for c in mills.read(CLAIMS)
    ]
    stages.ingest(mills, settings_for(), write_rows(fewer[1:]))
    assert mills.manifest().searches == []
    assert not mills.store.exists(SEARCHES.file)


@pytest.fixture
def paid(server, settings_for):
    """Settings for a priced language model that overlooks "not"."""
    server.script = lambda body, _: (
        "REFUTES" if re.search(r"19[4-6]\d", question_in(body)) else "SUPPORTS"
    )
    quick = {"prices": {"m": {"input": 100, "output": 100}}, "retry_seconds": 0.001, "attempts": 1}
    return lambda llm=(), **search: settings_for("llm:m", {**quick, **dict(llm)}, **search)


def test_a_dry_run_bounds_the_calls_and_many_need_consent(mills, server, paid):
    (step,) = forecast_search(mills, paid(budget=6)).steps
    assert (step.step, step.calls, server.requests) == ("search", 24 * 7, [])
    with pytest.raises(NeedsConfirmation, match="504 paid calls"):
        check_search(mills, paid())
    rows = search(mills, paid(budget=6))
    assert len(server.requests) == 24 + sum(row.queries for row in rows) < step.calls
    assert forecast_search(mills, paid(budget=6)).steps == []


def test_stopped_at_the_cap_it_resumes_to_the_same_finds_and_asks_nothing_twice(
    mills, _mills, server, paid, tmp_path
):
    whole = stages.RunFolder.open(shutil.copytree(_mills.location, tmp_path / "whole"))
    expected, calls = search(whole, paid()), len(server.requests)
    server.requests.clear()
    with pytest.raises(Paused):
        search(mills, paid({"max_cost": 1.5}))
    assert 24 < len(server.requests) < calls
    assert mills.manifest().searches == []
    assert search(mills, paid({"max_cost": 50})) == expected
    assert len(server.requests) == calls


def test_an_unanswered_query_is_counted_is_no_find_and_is_asked_again(mills, server, paid):
    answer = server.script
    server.script = lambda body, n: (
        error(400) if "was not" in question_in(body) else answer(body, n)
    )
    rows = search(mills, paid(attacks=["negation_addition"], split="test"))
    assert (
        sum(row.unanswered for row in rows) == mills.manifest().searches[0].counts["unanswered"] > 0
    )
    assert not any("was not" in row.text for row in rows if row.fooled)
    server.script = answer
    assert not any(
        row.unanswered for row in search(mills, paid(attacks=["negation_addition"], split="test"))
    )


def test_a_judge_that_stops_answering_stops_the_search(mills, make_judge, settings_for):
    spec, _ = make_judge(
        "def slips(right, claim, _): return right if len(claim.split()) == 6 else None"
    )
    with pytest.raises(AdversemError, match=r"no verdict on \d+ of \d+ queries"):
        search(mills, settings_for(spec, attacks=["negation_addition", "hedge_keep"]))


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--judge overlap:share --budget 0", "budget"),
        ("--judge overlap:share --attacks negation", "Unknown attack 'negation'"),
        ("--judge nobody", "Unknown judge 'nobody'"),
        ("--judge adversarial", "train stage has not finished"),
        ("--judge llm:m --budget 1", "Give --budget 2 or more"),
        ("--judge file:{answers}", "a search asks new questions"),
        ("--judge https://me:secret@127.0.0.1/judge", "may hold a secret"),
    ],
)
def test_mistakes_are_refused_before_any_work(
    mills, command, prefect_api, write_rows, flags, message
):
    answers = write_rows([{"claim_id": "c0", "prediction": "SUPPORTS"}])
    code, _, errors = command(f"search {mills.location} {flags.format(answers=answers)}")
    assert (code, message in errors, "me:secret" in errors) == (2, True, False), errors
    assert not mills.store.exists(SEARCHES.file)


def test_the_command_reports_and_leaves_the_runs_own_judges_as_they_were(
    mills, make_judge, settings_for, command, prefect_api
):
    (weak, _), (sound, asked) = make_judge(BOTH_WAYS), make_judge()
    stages.evaluate(mills, with_section(settings_for(), "evaluate", judges=(weak, sound)))
    flags = f"--budget 6 --split test --attacks hedge_keep,negation_addition --judge {weak}"
    before = len(asked())
    assert command(f"search {mills.location} {flags} --dry-run")[0] == 0
    code, printed, _ = command(f"search {mills.location} {flags}")

    (case,) = mills.report()["worst_case"]
    assert code == 0
    assert "fooled on 6 of 8 claims" in printed
    assert f"0% of the finds fool {sound} too" in printed
    assert (case["fooled"]["count"], case["curve"][-1], len(case["curve"])) == (6, 0.75, 6)
    assert (case["carry_over"][sound]["count"], case["carry_over"][sound]["n"]) == (0, 6)
    assert len(asked()) - before <= 6
    stored = json.loads(mills.store.read("manifest.json"))
    assert stored["settings"]["evaluate"]["judges"] == [weak, sound]
    assert stored["given_settings"].keys().isdisjoint({"search", "evaluate"})


def test_a_run_whose_table_of_searches_was_deleted_can_be_searched_again(mills, settings_for):
    for judge in ("overlap:share", "overlap:count"):
        stages.search(mills, settings_for(judge, split="test", budget=2))
    mills.store.delete(SEARCHES.file)
    rows = search(mills, settings_for("overlap:share", split="test", budget=2))
    assert {row.judge for row in rows} == {"overlap:share"}
    assert [each.judge for each in mills.manifest().searches] == ["overlap:share"]
