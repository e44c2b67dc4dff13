"""Whether two judges, or one judge on two days, differ on the same sentences."""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from adversem_core.analysis.intervals import Z_95, effective_trials

#: A difference is significant when its p-value, corrected by `holm`, is below this.
SIGNIFICANCE = 0.05
#: With fewer, even a lead in every family is not significant.
FEWEST_FAMILIES = math.ceil(1 - math.log2(SIGNIFICANCE))

_MOST_FAMILIES_COUNTED_EXACTLY = 500


@dataclass(frozen=True, slots=True)
class Difference:
    """The second accuracy less the first, with its 95% interval and two-sided p-value."""

    n: int
    families: int
    difference: float
    low: float
    high: float
    p: float


def paired_difference(pairs: Iterable[tuple[Hashable, bool, bool]]) -> Difference:
    """Each of *pairs* is a sentence's family, and whether the first and the second were right on it.

    Twelve losses in twelve families are significant. In two families they are not:

    >>> [round(paired_difference((i % k, True, False) for i in range(12)).p, 4) for k in (12, 2)]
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
        return Difference(0, 0, 0.0, -1.0, 1.0, 1.0)
    difference, disagreeing = sum(leads.values()) / n, disagreements / n
    families = [(size, leads[family]) for family, size in sizes.items()]
    trials = effective_trials(families, disagreeing - difference**2, caution=0.1)
    low, high = tango(difference, disagreeing, trials)
    p = _sign_flip_p([lead for lead in leads.values() if lead])
    return Difference(n, len(sizes), difference, low, high, p)


def holm(p_values: Iterable[float]) -> list[float]:
    """The p-values, in their order, corrected for their number by Holm's method.

    >>> holm([0.04, 0.01, 0.5])
    [0.08, 0.03, 0.5]
    """
    corrected, highest = list(p_values), 0.0
    for rank, position in enumerate(sorted(range(len(corrected)), key=corrected.__getitem__)):
        highest = max(highest, (len(corrected) - rank) * corrected[position])
        corrected[position] = min(highest, 1.0)
    return corrected


def tango(difference: float, disagreeing: float, trials: float) -> tuple[float, float]:
    """Tango's score interval, which is to paired shares what Wilson's is to one share."""
    low = -_upper_bound(-difference, disagreeing, trials)
    return low, _upper_bound(difference, disagreeing, trials)


def _upper_bound(difference: float, disagreeing: float, trials: float) -> float:
    from scipy.optimize import brentq

    losses = (disagreeing - difference) / 2

    def excess(supposed: float) -> float:
        slope = disagreeing - (2 - difference) * supposed
        root = math.sqrt(max(slope**2 + 8 * losses * supposed * (1 - supposed), 0.0))
        variance = (slope + root) / 2 + supposed * (1 - supposed)
        return trials * (supposed - difference) ** 2 - Z_95**2 * variance

    # Where all pairs are alike, the observed difference is a root too. Start just past it.
    return float(brentq(excess, difference + 1e-9, 1.0)) if difference < 1 else 1.0


def _sign_flip_p(leads: Sequence[int]) -> float:
    """The chance of so large a total lead, if each family's could as well have gone the other way.

    With one sentence in each family, this is McNemar's exact test.
    """
    if not (total := abs(sum(leads))):
        return 1.0
    sizes = [abs(lead) for lead in leads]
    if len(sizes) > _MOST_FAMILIES_COUNTED_EXACTLY:
        spread = math.sqrt(2 * sum(size**2 for size in sizes))
        return math.erfc((total - math.gcd(*sizes)) / spread)
    # The chance of each sum of the leads that go against the total, up to the sum observed.
    chances = np.zeros((sum(sizes) - total) // 2 + 1)
    chances[0] = 1.0
    for size in sizes:
        chances[size:] = chances[size:] + chances[:-size]
        chances /= 2
    return min(1.0, 2 * float(chances.sum()))
