"""The ranking of judges on real answers, with no labels, some or all, and what is said of it."""

import json
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from simulated_log import NS, S, blind_to, dull, is_bad, perfect, sharp, simulated_log, strict
from sklearn import metrics

from adversem_core.analysis.agreement import measure_agreement
from adversem_core.analysis.label_model import LabelModel
from adversem_core.analysis.log_scores import FLAGGED, PASSED, LogScores
from adversem_core.analysis.ranking import rank_judges
from adversem_core.analysis.thresholds import Thresholds
from adversem_core.records import Sentence, SentencePrediction
from adversem_core.review.items import sample_originals
from adversem_core.stages import Settings, report
from adversem_core.store.run import PREDICTIONS, SENTENCE_PREDICTIONS, SENTENCES

PANEL = {"dull": dull, "strict": strict, "sharp": sharp, "lenient": lambda row: row.luck > 0.03}


def by_judge(run):
    return {row["judge"]: row for row in run.report()["ranking"]}


def said(run):
    advice = run.report()["recommendation"]
    return " ".join([*advice["summary"], *advice["cautions"]])


def find_truth(run, row, share=0.3):
    """Return a ranked judge's true labels and flags, at its recommended threshold."""
    own = [p for p in run.read(PREDICTIONS) if p.judge == row["judge"] and not p.variant_id]
    flags = [p.score < row["threshold"] if row["threshold"] else p.prediction is NS for p in own]
    return np.array([is_bad(int(p.claim_id[1:]), share) for p in own]), np.array(flags)


@pytest.fixture(scope="module")
def unlabelled(tmp_path_factory):
    return simulated_log(tmp_path_factory.mktemp("log"), PANEL)


@pytest.mark.parametrize(("base", "chosen"), [(dull, "adversarial"), (perfect, "base")])
def test_a_trained_judge_is_recommended_only_if_it_beats_its_base(tmp_path, base, chosen):
    run = simulated_log(tmp_path, {"adversarial": perfect, "base": base})
    assert run.report()["recommendation"]["judge"] == chosen
    assert ("Training gave no clear gain" in said(run)) == (chosen == "base")
    assert by_judge(run)["base"]["beats_base"] is None


def test_without_labels_the_best_judge_is_first_and_each_interval_holds_the_truth(unlabelled):
    ranking = unlabelled.report()["ranking"]
    assert (ranking[0]["judge"], ranking[-1]["judge"]) == ("sharp", "lenient")
    assert 0.2 < ranking[0]["threshold"] < 0.8
    for row in ranking:
        assert (
            row["low"]
            <= metrics.balanced_accuracy_score(*find_truth(unlabelled, row))
            <= row["high"]
        )
    assert [row["is_behind_first"] for row in ranking] == [False, True, True, True]
    assert said(unlabelled).startswith(
        "Use sharp, at a threshold of 0.5. Of 100 unfaithful answers"
    )
    assert "It is clearly ahead of the others." in said(unlabelled)
    assert unlabelled.report()["hallucination_rate"] is None


def test_flagging_the_whole_log_is_no_way_to_the_top(unlabelled):
    (on_made_errors,) = (
        row["accuracy"] for row in unlabelled.report()["overall"][2:3] if row["judge"] == "strict"
    )
    row = by_judge(unlabelled)["strict"]
    assert (on_made_errors, row["threshold"], row["curve"]) == (1, None, [])
    assert row["estimate"] < 0.62


def test_judges_that_cannot_be_told_apart_or_from_overlap(tmp_path):
    words = said(simulated_log(tmp_path, {"a": dull, "b": dull}, labelled=range(120)))
    assert "The data cannot tell it apart from" in words
    assert "No judge is shown to beat word overlap" in words


@pytest.mark.parametrize("share", [0, 0.1])
def test_a_judge_that_rightly_flags_little_is_not_taken_for_a_lenient_one(tmp_path, share):
    run = simulated_log(tmp_path, {"dull": dull, "perfect": perfect}, share=share)
    first = run.report()["ranking"][0]
    assert (first["judge"], first["estimate"] > 0.85) == ("perfect", True)
    assert ("rests on errors that were made for the test" in said(run)) == (share == 0)


def test_word_overlap_is_not_trusted_where_a_good_judge_doubts_other_answers(tmp_path, unlabelled):
    run = simulated_log(tmp_path, {"sharp": sharp}, new_words=0)
    assert "The estimates side with the judges" in said(run)
    assert "The estimates side" not in said(unlabelled)
    overlap = run.report()["overlap"]
    assert (
        overlap["low"] < 0.5 <= overlap["estimate"] < 0.6 < 0.8 < by_judge(run)["sharp"]["estimate"]
    )


def test_the_curve_rises_and_a_budget_is_kept(tmp_path, unlabelled):
    free = by_judge(unlabelled)["dull"]
    for name in ("threshold", "catches", "false_alarms", "flagged"):
        assert (values := [point[name] for point in free["curve"]]) == sorted(values)
    assert free["threshold"] in [point["threshold"] for point in free["curve"]]

    run = simulated_log(tmp_path, {"dull": dull, "strict": strict}, false_alarms=0.1)
    within, over = run.report()["ranking"]
    bad, flags = find_truth(run, within)
    assert 0 < flags[~bad].mean() <= 0.1 < free["false_alarms"]["estimate"]
    assert (within["is_within_budget"], over["judge"], over["is_within_budget"]) == (
        True,
        "strict",
        False,
    )


def test_no_judge_is_recommended_over_the_budget(tmp_path):
    run = simulated_log(tmp_path, {"strict": strict}, false_alarms=0.05)
    assert said(run).startswith("No judge keeps its false alarms within 5%.")
    assert run.report()["recommendation"]["judge"] is None


def test_with_every_label_the_estimate_is_what_was_observed(tmp_path):
    run = simulated_log(tmp_path, PANEL, labelled=range(120))
    for row in run.report()["ranking"]:
        assert row["estimate"] == pytest.approx(
            metrics.balanced_accuracy_score(*find_truth(run, row))
        )
    assert run.report()["hallucination_rate"]["estimate"] == pytest.approx(0.3)
    assert run.report()["suspects"] == []
    assert "It beats word overlap" in said(run)


def test_some_labels_narrow_the_estimate_and_correct_the_rate(tmp_path):
    judges = {"strict": strict, "dull": dull}
    without, some = (simulated_log(tmp_path / str(n), judges, 300, 0.1, range(n)) for n in (0, 60))
    rate, row = some.report()["hallucination_rate"], by_judge(some)["strict"]
    assert rate["low"] < 0.1 < rate["high"] < 0.25 < 0.8 < row["flagged"]
    wide, narrow = (by_judge(run)["dull"] for run in (without, some))
    truth = metrics.balanced_accuracy_score(*find_truth(some, narrow, 0.1))
    assert narrow["low"] < truth < narrow["high"]
    assert narrow["false_alarms"]["high"] - narrow["false_alarms"]["low"] < (
        wide["false_alarms"]["high"] - wide["false_alarms"]["low"]
    )
    assert "60 of the 300 answers have a label" in said(some)


def test_blind_spots_are_counted_in_answers_that_the_judge_passes(tmp_path):
    run = simulated_log(tmp_path, {"j": blind_to("value_swap")})
    (spot,) = run.report()["blind_spots"]
    assert (spot["kind"], spot["missed"]["count"], spot["missed"]["n"]) == (
        "a wrong number or date",
        84,
        84,
    )
    assert not is_bad(int(spot["claim_id"][1:]))
    assert "<mark>In 1999.</mark>" in run.store.read("report.html").decode()
    assert "Mill " not in run.store.read("report.md").decode()


def test_the_answers_to_look_at(unlabelled):
    content = unlabelled.report()
    assert all(is_bad(int(each["claim_id"][1:])) for each in content["suspects"][:10])
    first = content["disputed"][0]
    assert (len(first["flagged_by"]), len(first["passed_by"])) == (2, 2)
    assert first["claim_id"] in unlabelled.store.read("tables/disputed.csv").decode()


def test_a_review_sheet_has_its_share_of_unfaithful_answers_every_time(unlabelled):
    samples = [
        [item.claim.claim_id for item in sample_originals(unlabelled, 30, seed)]
        for seed in range(8)
    ]
    assert all(7 <= sum(is_bad(int(each[1:])) for each in sample) <= 11 for sample in samples)
    assert {len(set(sample)) for sample in samples} == {30}
    assert len(set(map(frozenset, samples))) > 1


@pytest.mark.parametrize(
    ("options", "words", "is_recommended"),
    [
        ({"size": 10}, "10 answers are too few to choose a judge or a threshold.", False),
        ({"judges": {"j": dull}}, "no judge here is good enough, and different enough", False),
        ({"size": 1}, "1 answer is too few", False),
        ({"judges": {"j": lambda row: 0.7}}, "Nothing can be concluded about j", False),
        (
            {"judges": {"j": lambda row: row.luck}},
            "No judge is shown to do better than chance",
            False,
        ),
        ({"judges": {"j": lambda row: None}}, "No judge can be ranked", False),
        (
            {"judges": {"j": lambda row: sharp(row) if row.luck > 0.2 else None}},
            "j cannot be recommended",
            False,
        ),
        (
            {"share": 0.9, "judges": {"j": perfect}, "labelled": range(30)},
            "Most answers are unfaithful",
            True,
        ),
        (
            {"share": 0.9, "judges": {"j": perfect}},
            "If most answers really are unfaithful",
            False,
        ),
        ({"labelled": range(0, 120, 10)}, "Every label says unfaithful (12 of them)", True),
        ({"share": 0, "labelled": range(120)}, "they show nothing of missed errors", True),
        ({"share": 1, "labelled": range(120)}, "No judge can be ranked", False),
    ],
)
def test_what_cannot_be_concluded_is_said(tmp_path, options, words, is_recommended):
    run = simulated_log(tmp_path, **{"judges": {"j": sharp}} | options)
    assert words in said(run)
    assert bool(run.report()["recommendation"]["judge"]) == is_recommended
    json.loads(run.store.read("report.json"), parse_constant=pytest.fail)


def test_labels_of_one_class_that_came_with_the_log_give_no_rate(tmp_path):
    content = simulated_log(tmp_path, {"j": perfect}, labelled=range(0, 120, 10)).report()
    (row,) = content["agreement"]
    assert (row["true_positive_rate"]["n"], content["hallucination_rate"]) == (12, None)
    assert [row[name] for name in ("true_negative_rate", "f1", "kappa", "auc")] == [None] * 4


def test_marked_spans_give_agreement_by_sentence(tmp_path):
    run = simulated_log(tmp_path, {"j": sharp}, labelled=range(120))
    labels, scores = [S, S, NS, NS, None], [0.9, 0.1, 0.2, 0.95, 0.1]
    run.write(
        SENTENCES, [Sentence("a0", n, n, n + 1, "statement", e) for n, e in enumerate(labels)]
    )
    verdicts = [
        SentencePrediction("j", "a0", variant, n, n + 1, S if score > 0.5 else NS, score)
        for variant in (None, "a0/value_swap")
        for n, score in enumerate(scores)
    ]
    run.write(SENTENCE_PREDICTIONS, verdicts)
    report(run, Settings(seed=1))
    row = next(row for row in run.report()["agreement"] if row["unit"] == "sentence")
    counts = [row[f"{a}_{b}"] for a in ("true", "false") for b in ("positives", "negatives")]
    assert (counts, row["auc"]["estimate"]) == ([1, 1, 1, 1], 0.25)


SCORES = st.one_of(st.sampled_from([0, 1, 0.5, PASSED, FLAGGED, math.nan]), st.floats(0, 1))


def to_log(rows, errors=()):
    labels, real = np.array(rows, float).T
    scores = np.r_[real, errors]
    baselines = {f"overlap:{name}": np.linspace(0.3, 1, len(scores)) for name in ("share", "count")}
    places = np.arange(len(real))
    made = ["name_swap"] * len(errors), np.arange(len(errors)) % len(real)
    return LogScores(labels, places // 2, *made, baselines, {"j": scores}, {"j": scores < 0.5})


@given(st.lists(SCORES, min_size=1, max_size=30))
def test_each_threshold_flags_what_it_was_counted_to_flag(listed):
    thresholds = Thresholds(scores := np.array(listed, float))
    shares = thresholds.find_flagged_shares(np.ones(len(scores)))
    for place in range(len(thresholds) * thresholds.has_scores):
        assert 0 <= (value := thresholds.get_value(place)) <= 1
        assert (scores < value).sum() / np.isfinite(scores).sum() == pytest.approx(shares[place])


@settings(max_examples=25)
@given(
    st.lists(st.tuples(st.sampled_from([0, 1, math.nan]), SCORES), min_size=1, max_size=25),
    st.lists(SCORES, max_size=15),
    st.sampled_from([None, 0.1]),
)
def test_any_scores_give_ordered_figures(rows, errors, budget):
    ranking = rank_judges(LabelModel.fit(to_log(rows, errors)), budget)
    for judge in filter(None, [*ranking.judges, ranking.baseline]):
        for figure in (judge, judge.catches, judge.false_alarms):
            assert 0 <= figure.low <= figure.estimate <= figure.high <= 1
        assert math.isfinite(judge.estimate_as_set + judge.flagged)


@settings(max_examples=25)
@given(st.lists(st.tuples(st.booleans(), st.floats(0, 1)), max_size=30))
def test_agreement_equals_scikit_learns(rows):
    rows = [(True, 0.3), (False, 0.6), *rows]
    bad, scores = map(np.array, zip(*rows, strict=True))
    for row, cut in zip(measure_agreement(to_log(rows), {"j": 0.35}), (0.5, 0.35), strict=True):
        counts = row.true_negatives, row.false_positives, row.false_negatives, row.true_positives
        assert list(counts) == metrics.confusion_matrix(bad, flags := scores < cut).ravel().tolist()
        assert row.precision.share == pytest.approx(metrics.precision_score(bad, flags))
        assert row.true_positive_rate.share == pytest.approx(metrics.recall_score(bad, flags))
        assert row.true_negative_rate.share == pytest.approx(metrics.recall_score(~bad, ~flags))
        assert row.f1.estimate == pytest.approx(metrics.f1_score(bad, flags))
        assert row.kappa.estimate == pytest.approx(metrics.cohen_kappa_score(bad, flags))
        assert row.auc.estimate == pytest.approx(metrics.roc_auc_score(bad, -scores))
        assert all(each.low < each.high for each in (row.f1, row.kappa, row.auc))
