"""Paired significance tests of whether two judges, or two runs of one, differ on the same sentences."""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, product

import numpy as np

from adversem_core.analysis.accuracy import CellKey, Cells
from adversem_core.analysis.rates import Z_95, estimate_effective_trials
from adversem_core.analysis.trials import BASES, BasisFilter, Trial, select_answered

#: A difference is significant when its Holm-corrected p-value is below this.
SIGNIFICANCE = 0.05
#: With fewer families, even a lead in every family is not significant.
MIN_SIGNIFICANT_FAMILIES = math.ceil(1 - math.log2(SIGNIFICANCE))

_MAX_FAMILIES_FOR_EXACT_TEST = 500


@dataclass(frozen=True, slots=True)
class PairedDifference:
    """The second accuracy minus the first, with its 95% interval and two-sided p-value."""

    n: int
    families: int
    difference: float
    low: float
    high: float
    p: float


def compute_paired_difference(pairs: Iterable[tuple[Hashable, bool, bool]]) -> PairedDifference:
    """Compare two judges, given (family, first is right, second is right) for each sentence.

    Twelve losses in twelve families are significant. In two families they are not:

    >>> [round(compute_paired_difference((i % k, True, False) for i in range(12)).p, 4) for k in (12, 2)]
    [0.0005, 0.5]
    """
    sizes: dict[Hashable, int] = defaultdict(int)
    leads: dict[Hashable, int] = defaultdict(int)
    disagreements = 0
    for (family, first, second), count in Counter(pairs).items():
        sizes[family] += count
        if first != second:
            leads[family] += count if second else -count
            disagreements += count
    if not (n := sum(sizes.values())):
        return PairedDifference(0, 0, 0.0, -1.0, 1.0, 1.0)
    difference, disagreeing = sum(leads.values()) / n, disagreements / n
    families = [(size, leads[family]) for family, size in sizes.items()]
    trials = estimate_effective_trials(families, disagreeing - difference**2, caution=0.1)
    low, high = compute_tango_interval(difference, disagreeing, trials)
    p = _compute_sign_flip_p([lead for lead in leads.values() if lead])
    return PairedDifference(n, len(sizes), difference, low, high, p)


def apply_holm_correction(p_values: Iterable[float]) -> list[float]:
    """Return the p-values in their given order, corrected for multiple tests by Holm's method.

    >>> apply_holm_correction([0.04, 0.01, 0.5])
    [0.08, 0.03, 0.5]
    """
    corrected, highest = list(p_values), 0.0
    for rank, position in enumerate(sorted(range(len(corrected)), key=corrected.__getitem__)):
        highest = max(highest, (len(corrected) - rank) * corrected[position])
        corrected[position] = min(highest, 1.0)
    return corrected


def compute_tango_interval(
    difference: float, disagreeing: float, trials: float
) -> tuple[float, float]:
    """Return Tango's 95% score interval, the counterpart of Wilson's for a paired difference."""
    low = -_solve_upper_bound(-difference, disagreeing, trials)
    return low, _solve_upper_bound(difference, disagreeing, trials)


def _solve_upper_bound(difference: float, disagreeing: float, trials: float) -> float:
    from scipy.optimize import brentq

    losses = (disagreeing - difference) / 2

    def excess(supposed: float) -> float:
        slope = disagreeing - (2 - difference) * supposed
        root = math.sqrt(max(slope**2 + 8 * losses * supposed * (1 - supposed), 0.0))
        variance = (slope + root) / 2 + supposed * (1 - supposed)
        return trials * (supposed - difference) ** 2 - Z_95**2 * variance

    # Where all pairs are alike, the observed difference is a root too. Start just past it.
    return float(brentq(excess, difference + 1e-9, 1.0)) if difference < 1 else 1.0


def _compute_sign_flip_p(leads: Sequence[int]) -> float:
    """Return the chance of so large a total lead, if each family's lead had a random sign.

    With one sentence in each family, this is McNemar's exact test.
    """
    if not (total := abs(sum(leads))):
        return 1.0
    sizes = [abs(lead) for lead in leads]
    if len(sizes) > _MAX_FAMILIES_FOR_EXACT_TEST:
        spread = math.sqrt(2 * sum(size**2 for size in sizes))
        return math.erfc((total - math.gcd(*sizes)) / spread)
    # The chance of each sum of the leads that go against the total, up to the sum observed.
    chances = np.zeros((sum(sizes) - total) // 2 + 1)
    chances[0] = 1.0
    for size in sizes:
        chances[size:] = chances[size:] + chances[:-size]
        chances /= 2
    return min(1.0, 2 * float(chances.sum()))


@dataclass(frozen=True, slots=True)
class JudgePair:
    """The comparison of two judges on those sentences of one attack that both answered."""

    first: str
    second: str
    attack: str
    basis: BasisFilter
    paired: PairedDifference  # the second's accuracy minus the first's
    p_corrected: float
    is_significant: bool


def compare_judge_pairs(cells: Cells) -> Iterator[JudgePair]:
    """Compare each pair of judges on the originals, on all attacks pooled, and on each attack.

    A pair's tests on one basis are corrected together by Holm's method.
    """
    judges = dict.fromkeys(cell.judge for cell in cells)
    attacks = dict.fromkeys(cell.attack for cell in cells)
    for (first, second), basis in product(combinations(judges, 2), BASES):
        differences = {
            attack: _compare_trials(
                *(cells.get(CellKey(j, attack, basis), ()) for j in (first, second))
            )
            for attack in attacks
        }
        tested = {attack: each for attack, each in differences.items() if each.n}
        corrected = apply_holm_correction(each.p for each in tested.values())
        for (attack, paired), p in zip(tested.items(), corrected, strict=True):
            yield JudgePair(first, second, attack, basis, paired, p, p < SIGNIFICANCE)


def _compare_trials(first: Sequence[Trial], second: Sequence[Trial]) -> PairedDifference:
    others = {trial.sentence_id: trial.is_correct for trial in select_answered(second)}
    return compute_paired_difference(
        (trial.family, trial.is_correct, other)
        for trial in select_answered(first)
        if (other := others.get(trial.sentence_id)) is not None
    )
