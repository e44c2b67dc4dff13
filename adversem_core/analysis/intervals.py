"""95% intervals for a share, when the trials come in families that tend to fail together."""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence

from scipy.special import stdtrit

Z_95 = 1.959963984540054


def wilson(share: float, trials: float) -> tuple[float, float]:
    """
    >>> [round(bound, 3) for bound in wilson(0.8, 10)]
    [0.49, 0.943]
    """
    spread = Z_95**2 / trials
    centre = (share + spread / 2) / (1 + spread)
    half = Z_95 * math.sqrt(share * (1 - share) / trials + spread / (4 * trials)) / (1 + spread)
    return min(share, max(0.0, centre - half)), max(share, min(1.0, centre + half))


def clustered_interval(outcomes: Iterable[tuple[Hashable, bool]]) -> tuple[float, float]:
    """Wilson's interval at the number of independent trials that the families are worth."""
    sizes: dict[Hashable, int] = defaultdict(int)
    hits: dict[Hashable, int] = defaultdict(int)
    for (family, is_hit), count in Counter(outcomes).items():
        sizes[family] += count
        hits[family] += count if is_hit else 0
    share = sum(hits.values()) / sum(sizes.values())
    families = list(zip(sizes.values(), hits.values(), strict=True))
    return wilson(share, effective_trials(families, share * (1 - share), caution=0.5))


def effective_trials(families: Sequence[tuple[int, int]], variance: float, caution: float) -> float:
    """How many independent trials would pin a mean down as well as these do.

    Each of *families* is its number of trials and their sum; *variance* is that of single trials.
    The answer lies between the number of trials and what they are worth if each family acts as one.
    """
    if len(families) == 1:
        return 1.0
    trials = sum(size for size, _ in families)
    mean = sum(total for _, total in families) / trials
    typical_size = sum(size**2 for size, _ in families) / trials
    # A large family pulls the mean towards itself, which hides part of its deviation.
    between = sum((total - mean * size) ** 2 / (1 - size / trials) for size, total in families)
    # A few errors cannot show whether errors come in clumps, so assume it until they are many.
    prior = caution * math.sqrt(typical_size)
    design_effect = (between + prior * typical_size) / (trials * variance + prior)
    # That is itself an estimate, so widen as Student's t does.
    design_effect *= (float(stdtrit(max(trials / typical_size - 1, 1), 0.975)) / Z_95) ** 2
    return trials / min(max(design_effect, 1.0), typical_size)
