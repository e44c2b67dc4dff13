import random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from adversem_core.analysis.accuracy import results_by_attack
from adversem_core.analysis.intervals import clustered_interval, wilson
from adversem_core.analysis.trials import trials_of
from adversem_core.labels import Label
from adversem_core.records import Claim, Prediction, Split

S, R, NEI, NS = Label


@given(st.integers(1, 500).flatmap(lambda n: st.tuples(st.integers(0, n), st.just(n))))
def test_wilson_matches_scipy(counts):
    hits, trials = counts
    expected = binomtest(hits, trials).proportion_ci(method="wilson")
    assert wilson(hits / trials, trials) == pytest.approx(tuple(expected), abs=1e-9)


@given(st.lists(st.tuples(st.integers(0, 9), st.booleans()), min_size=1))
def test_an_interval_holds_its_share_and_is_never_narrower_than_wilsons(outcomes):
    share = sum(hit for _, hit in outcomes) / len(outcomes)
    (low, high), (plain_low, plain_high) = (
        clustered_interval(outcomes),
        wilson(share, len(outcomes)),
    )
    assert 0 <= low <= share <= high <= 1
    assert low <= plain_low + 1e-9
    assert high >= plain_high - 1e-9


def test_intervals_cover_when_families_fail_together():
    draws, covered = random.Random(0), 0
    for _ in range(1000):
        skills = [draws.betavariate(0.7, 0.3) for _ in range(40)]
        low, high = clustered_interval(
            (f, draws.random() < p) for f, p in enumerate(skills) for _ in range(6)
        )
        covered += low <= 0.7 <= high
    assert 930 <= covered <= 975


@pytest.mark.parametrize(
    ("labels", "answers", "correct"),
    [
        ([S, R, R], [S, NEI, None], 1),
        ([S, R, NEI], [NS, NS, NS], 2),
        ([S, R, NS], [S, NEI, R], 3),
    ],
)
def test_scoring_merges_labels_only_when_the_judge_or_the_data_does(labels, answers, correct):
    claims = {
        str(i): Claim(str(i), str(i), Split.TEST, "c", ("e",), label)
        for i, label in enumerate(labels)
    }
    predictions = [Prediction("j", str(i), None, answer, None) for i, answer in enumerate(answers)]
    result = results_by_attack(trials_of(predictions, claims, {}))[0]
    assert (result.n, result.correct, result.unanswered) == (3, correct, answers.count(None))
