"""What must never decide between judges: how many labels they use, and their outages."""

from hypothesis import given
from hypothesis import strategies as st
from judged_runs import NEI, NS, R, S, reported_run, right, wrong_on

from adversem_core.analysis.accuracy import group_into_cells
from adversem_core.analysis.metrics import compute_measures
from adversem_core.analysis.significance import compare_judge_pairs
from adversem_core.analysis.trials import build_trials, make_comparable
from adversem_core.records import Claim, Prediction, Split

NEGATION, POOLED = "negation_addition", "all attacks"


def rows_of(report, table, attack=POOLED):
    rows = report["parts"][0][table]
    return [row for row in rows if (row["attack"], row["basis"]) == (attack, "sound")]


def test_judges_with_the_same_support_decisions_tie(tmp_path):
    judges = {"nli": wrong_on(NEGATION, verdict=NEI), "yes-no": wrong_on(NEGATION, verdict=NS)}
    report = reported_run(tmp_path, judges).report()
    assert [row["accuracy"] for row in rows_of(report, "overall")] == [1, 1]
    (pair,) = rows_of(report, "comparisons")
    assert (pair["paired"]["difference"], pair["is_significant"]) == (0, False)
    assert report["findings"][2].startswith("No judge is clearly the most robust")
    assert any("so every judge is scored as supported or not" in note for note in report["notes"])


def test_three_way_judges_alone_must_tell_refusals_apart(tmp_path):
    report = reported_run(tmp_path, {"a": wrong_on(NEGATION, verdict=NEI), "b": right}).report()
    assert [row["accuracy"] for row in rows_of(report, "overall")] == [0.5, 1]


def test_an_outage_is_not_being_fooled(tmp_path):
    def flaky(number, attack):
        is_down = attack == "focus_shift" and number < 16
        return None if is_down else steady(number, attack)

    steady = wrong_on(NEGATION, range(4))
    report = reported_run(tmp_path, {"flaky": flaky, "steady": steady}).report()
    success, unanswered = (
        rows_of(report, "measures")[0][k] for k in ("attack_success", "unanswered")
    )
    assert (success["count"], success["n"], unanswered["share"]) == (4, 24, 0.4)
    (pair,) = rows_of(report, "comparisons")
    assert (pair["paired"]["n"], pair["paired"]["difference"]) == (24, 0)
    findings = " ".join(report["findings"])
    assert "fooled by 17% of the variants whose claim it got right (40% of those asked" in findings
    assert "worst on focus_shift" not in findings
    assert "that both answered (24 of 40)" in findings


def test_a_failed_second_answer_is_not_noise(tmp_path):
    run = reported_run(tmp_path, {"j": right}, again=lambda n, a: right(n, a) if n % 2 else None)
    floor = run.report()["conduct"][0]["noise_floor"]
    assert (floor["count"], floor["n"]) == (0, 40)


ROWS = st.tuples(st.sampled_from([S, R, NEI]), st.sampled_from([S, R, NEI]), st.booleans())


@given(st.lists(ROWS, min_size=1, max_size=20))
def test_merging_labels_or_losing_answers_never_moves_a_comparison(rows):
    rows = [(R, R, False), *rows]
    claims = {
        str(n): Claim(str(n), str(n), Split.TEST, "A claim.", ("Evidence.",), label)
        for n, (label, _, _) in enumerate(rows)
    }
    predictions = [
        Prediction(judge, str(n), None, verdict, None)
        for n, (_, said, is_lost) in enumerate(rows)
        for judge, verdict in (("a", said), ("b", None if is_lost else S if said is S else NS))
    ]
    cells = group_into_cells(make_comparable(build_trials(predictions, claims, {})))
    assert {pair.paired.difference for pair in compare_judge_pairs(cells)} == {0}
    answers = sum(label is not S and not is_lost for label, _, is_lost in rows)
    assert {m.false_support.n for m in compute_measures(cells) if m.judge == "b"} == {answers}
