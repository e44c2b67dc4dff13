import random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

from adversem_core.analysis.rates import compute_clustered_interval, compute_wilson_interval


@given(st.integers(1, 500).flatmap(lambda n: st.tuples(st.integers(0, n), st.just(n))))
def test_wilson_matches_scipy(counts):
    hits, trials = counts
    expected = binomtest(hits, trials).proportion_ci(method="wilson")
    assert compute_wilson_interval(hits / trials, trials) == pytest.approx(
        tuple(expected), abs=1e-9
    )


@given(st.lists(st.tuples(st.integers(0, 9), st.booleans()), min_size=1))
def test_an_interval_holds_its_share_and_is_never_narrower_than_wilsons(outcomes):
    share = sum(hit for _, hit in outcomes) / len(outcomes)
    (low, high), (plain_low, plain_high) = (
        compute_clustered_interval(outcomes),
        compute_wilson_interval(share, len(outcomes)),
    )
    assert 0 <= low <= share <= high <= 1
    assert low <= plain_low + 1e-9
    assert high >= plain_high - 1e-9


def test_intervals_cover_when_families_fail_together():
    draws, covered = random.Random(0), 0
    for _ in range(1000):
        skills = [draws.betavariate(0.7, 0.3) for _ in range(40)]
        low, high = compute_clustered_interval(
            (f, draws.random() < p) for f, p in enumerate(skills) for _ in range(6)
        )
        covered += low <= 0.7 <= high
    assert 930 <= covered <= 975
