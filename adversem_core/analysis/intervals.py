"""95% intervals for a share, when the trials come in families that tend to fail together."""

import math
from collections import Counter
from collections.abc import Hashable, Iterable

_Z = 1.959963984540054


def wilson(share: float, trials: float) -> tuple[float, float]:
    """
    >>> [round(bound, 3) for bound in wilson(0.8, 10)]
    [0.49, 0.943]
    """
    spread = _Z**2 / trials
    centre = (share + spread / 2) / (1 + spread)
    half = _Z * math.sqrt(share * (1 - share) / trials + spread / (4 * trials)) / (1 + spread)
    return min(share, max(0.0, centre - half)), max(share, min(1.0, centre + half))


def clustered_interval(outcomes: Iterable[tuple[Hashable, bool]]) -> tuple[float, float]:
    """Wilson's interval at the number of independent trials that the families are worth.

    That number comes from the variance between families. It is at most the number of trials, and
    is the number of families where all trials agree and so show nothing of the variance.
    """
    sizes: Counter[Hashable] = Counter()
    hits: Counter[Hashable] = Counter()
    for family, is_hit in outcomes:
        sizes[family] += 1
        hits[family] += is_hit
    trials, families = sizes.total(), len(sizes)
    share = hits.total() / trials
    if families == 1 or share in (0, 1):
        return wilson(share, families)
    squares = sum((hits[family] - share * size) ** 2 for family, size in sizes.items())
    variance = families / (families - 1) * squares / trials**2
    return wilson(share, min(trials, share * (1 - share) / variance) if variance else trials)
