"""Choosing the score from which a claim counts as supported."""

from collections import Counter
from collections.abc import Iterable
from itertools import pairwise

from adversem_core.judges.verdicts import DEFAULT_THRESHOLD


def best_threshold(scored: Iterable[tuple[float, bool]]) -> float | None:
    """The cut with the best balanced accuracy, from scores and whether each claim is supported.

    It lies midway between two scores, and among equals is the nearest to a half. None unless
    there are claims of both kinds.

    >>> best_threshold([(0.6, False), (0.7, False), (0.8, True), (0.9, True)])
    0.75
    """
    counts = Counter(scored)
    supported = sum(n for (_, is_supported), n in counts.items() if is_supported)
    others = counts.total() - supported
    if not (supported and others):
        return None
    merit, merits = 0, {}
    for low, high in pairwise(sorted({score for score, _ in counts})):
        # In whole numbers, so that equals are equal.
        merit += counts[low, False] * supported - counts[low, True] * others
        middle = (low + high) / 2
        merits[middle if middle > low else high] = merit
    return max(
        merits,
        key=lambda cut: (merits[cut], -abs(cut - DEFAULT_THRESHOLD)),
        default=DEFAULT_THRESHOLD,
    )
