import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats

from adversem_core.analysis.rates import compute_clustered_interval, compute_wilson_interval
from adversem_core.analysis.significance import (
    PairedDifference,
    apply_holm_correction,
    compute_paired_difference,
)

PAIRS = st.lists(st.tuples(st.integers(0, 7), st.booleans(), st.booleans()), min_size=1)


def unrelated(gains, losses, ties):
    kinds = [(False, True)] * gains + [(True, False)] * losses + [(True, True)] * ties
    return [(family, *kind) for family, kind in enumerate(kinds)]


@given(st.integers(1, 60), st.integers(0, 60), st.integers(0, 20))
def test_with_one_sentence_a_family_the_test_is_mcnemars(gains, losses, ties):
    expected = stats.binomtest(gains, gains + losses).pvalue
    assert compute_paired_difference(unrelated(gains, losses, ties)).p == pytest.approx(expected)


def test_many_families_are_approximated_closely():
    expected = stats.binomtest(280, 610).pvalue
    assert compute_paired_difference(unrelated(280, 330, 50)).p == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize("seed", range(8))
def test_the_p_value_is_that_of_swapping_the_judges_within_families(seed):
    first, second = np.random.default_rng(seed).random((2, 9, 6)) < [[[0.7]], [[0.5]]]
    expected = stats.permutation_test(
        [second.sum(1) - first.sum(1)], np.sum, permutation_type="samples"
    )
    pairs = [(f, first[f, i], second[f, i]) for f in range(9) for i in range(6)]
    assert compute_paired_difference(pairs).p == pytest.approx(expected.pvalue)


@pytest.mark.parametrize("counts", [(12, 4, 30), (1, 9, 5), (40, 41, 300)])
def test_each_bound_is_where_the_score_test_starts_to_reject(counts):
    result = compute_paired_difference(unrelated(*counts))
    for bound in (result.low, result.high):

        def surprise(losses, bound=bound):
            return -np.dot(counts, np.log([losses + bound, losses, 1 - 2 * losses - bound]))

        likeliest = optimize.minimize_scalar(surprise, bounds=(max(0, -bound), (1 - bound) / 2)).x
        error = np.sqrt((2 * likeliest + bound - bound**2) / result.n)
        assert abs(result.difference - bound) / error == pytest.approx(1.96, abs=2e-3)


@given(PAIRS)
def test_swapping_the_judges_mirrors_the_result(pairs):
    result, swapped = (
        compute_paired_difference(pairs),
        compute_paired_difference((f, b, a) for f, a, b in pairs),
    )
    assert -1 <= result.low <= result.difference <= result.high <= 1
    assert result.low < result.high
    assert 2 ** (1 - result.families) <= result.p <= 1
    assert (swapped.low, swapped.high, swapped.p) == (-result.high, -result.low, result.p)


@given(st.integers(0, 20), st.integers(0, 20), st.integers(2, 20), st.integers(2, 9))
def test_copies_within_a_family_add_no_certainty(gains, losses, ties, copies):
    pairs = unrelated(gains, losses, ties)
    once, copied = compute_paired_difference(pairs), compute_paired_difference(pairs * copies)
    assert (copied.low, copied.high, copied.p) == pytest.approx((once.low, once.high, once.p))
    outcomes = [(family, first) for family, first, _ in pairs]
    plain = compute_wilson_interval((losses + ties) / len(pairs), len(pairs))
    assert compute_clustered_interval(outcomes * copies) == pytest.approx(plain)


def test_no_disagreement_is_not_proof_of_no_difference():
    result = compute_paired_difference(unrelated(0, 0, 20) * 5)
    assert (result.n, result.families, result.difference, result.p) == (100, 20, 0, 1)
    assert (-result.low, result.high) == pytest.approx((compute_wilson_interval(0, 20)[1],) * 2)
    assert compute_paired_difference([]) == PairedDifference(0, 0, 0, -1, 1, 1)


@given(st.lists(st.floats(0, 1), max_size=12), st.floats(0.001, 0.5))
def test_holm_rejects_what_the_step_down_procedure_rejects(p_values, level):
    refused = 0
    while refused < len(p_values) and sorted(p_values)[refused] * (len(p_values) - refused) < level:
        refused += 1
    found = [
        p
        for p, corrected in zip(p_values, apply_holm_correction(p_values), strict=True)
        if corrected < level
    ]
    assert sorted(found) == sorted(p_values)[:refused]
