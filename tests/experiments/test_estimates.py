import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import ndtr

from adversem_core.analysis.rates import compute_wilson_interval
from adversem_core.experiments.estimates import StratifiedMean


def plain(n, family=lambda i: i, stratum=lambda i: 0):
    return StratifiedMean((i, family(i), stratum(i)) for i in range(n))


def test_each_stratum_counts_once():
    marks = np.array([[True] * 9 + [False]])
    assert plain(10).estimate(marks).value == pytest.approx(0.9)
    assert plain(10, stratum=lambda i: i == 9).estimate(marks).value == 0.5


def test_one_seed_and_no_families_is_close_to_wilson():
    estimate = plain(400).estimate(np.array([[i % 5 > 0 for i in range(400)]]))
    assert (estimate.low, estimate.high) == pytest.approx(
        compute_wilson_interval(0.8, 400), abs=0.001
    )


def test_copies_of_a_sentence_add_nothing():
    once = plain(50).estimate(np.array([[i % 5 > 0 for i in range(50)]]))
    copies = plain(500, family=lambda i: i % 50).estimate(
        np.array([[i % 5 > 0 for i in range(500)]])
    )
    assert (copies.low, copies.high) == pytest.approx((once.low, once.high))


def test_seeds_that_disagree_leave_a_gain_in_doubt():
    def right_on(*counts):
        return np.array([np.arange(2000) < count for count in counts])

    steady = plain(2000).estimate_change(right_on(1000), right_on(1190, 1200, 1210))
    erratic = plain(2000).estimate_change(right_on(1000), right_on(1000, 1200, 1400))
    assert steady.value == pytest.approx(erratic.value) == 0.1
    assert erratic.by_seed == pytest.approx((0, 0.1, 0.2))
    assert erratic.low < 0.01 and steady.low > 0.07


@given(st.data())
def test_intervals_hold_the_value_and_keep_within_range(data):
    n, seeds = data.draw(st.integers(1, 12)), data.draw(st.integers(1, 3))
    names = st.lists(st.integers(0, 3), min_size=n, max_size=n)
    measure = StratifiedMean(zip(range(n), data.draw(names), data.draw(names), strict=True))
    rows = st.lists(st.lists(st.booleans(), min_size=n, max_size=n), min_size=seeds, max_size=seeds)
    before, after = np.array(data.draw(rows)), np.array(data.draw(rows))
    share, change, back = (
        measure.estimate(after),
        measure.estimate_change(before, after),
        measure.estimate_change(after, before),
    )
    assert 0 <= share.low <= share.value <= share.high <= 1 and share.low < share.high
    assert -1 <= change.low <= change.value <= change.high <= 1 and change.low < change.high
    assert change.value == pytest.approx(share.value - measure.estimate(before).value)
    assert (back.low, back.high) == pytest.approx((-change.high, -change.low))


@pytest.mark.parametrize("family_spread, seed_spread", [(1, 0), (0, 0.1), (1, 0.1)])
def test_intervals_cover_the_truth(family_spread, seed_spread):
    random, families, attacks, rounds = np.random.default_rng(0), 80, 4, 300
    measure = plain(families * attacks, lambda i: i // attacks, lambda i: i % attacks)
    scale = np.sqrt(1 + family_spread**2 + seed_spread**2)

    def marks(skill, ease):
        luck = random.normal(0, seed_spread, (3, 1)) + random.normal(0, 1, (3, len(ease)))
        return skill + ease + luck > 0

    shares = gains = 0
    for _ in range(rounds):
        ease = np.repeat(random.normal(0, family_spread, families), attacks)
        before, after = marks(0.3, ease), marks(0.9, ease)
        share, gain = measure.estimate(after), measure.estimate_change(before, after)
        shares += share.low <= ndtr(0.9 / scale) <= share.high
        gains += gain.low <= ndtr(0.9 / scale) - ndtr(0.3 / scale) <= gain.high
    assert min(shares, gains) / rounds >= 0.92
