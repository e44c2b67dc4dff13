"""How much of a text's wording its evidence has."""

from functools import lru_cache

from adversem_core.text.markdown import CITATIONS
from adversem_core.text.ranking import find_stems

MEASURES = ("share", "count")
# What scores 0.5. They gave the best balanced accuracy on the natural errors of the half of
# benchmarks/real_answers.py that is for developing.
_SHARE_MISSING, _COUNT_MISSING = 0.25, 10


def score_overlap(text: str, evidence: tuple[str, ...]) -> dict[str, float]:
    """Return each measure's score from 0 to 1, which falls with the stems of *text* that *evidence* lacks.

    >>> score_overlap("The mill opened [1].", ("Mills open.",))
    {'share': 1.0, 'count': 1.0}
    """
    stems = set(find_stems(CITATIONS.sub("", text)))
    missing = len(stems - _find_all_stems(evidence))
    share = missing / max(1, len(stems))
    return {
        "share": _SHARE_MISSING / (_SHARE_MISSING + share),
        "count": _COUNT_MISSING / (_COUNT_MISSING + missing),
    }


def to_share_missing(score: float) -> float:
    """Return the share of stems missing that gives *score* on the measure `share`."""
    return _SHARE_MISSING / score - _SHARE_MISSING


@lru_cache(maxsize=256)
def _find_all_stems(evidence: tuple[str, ...]) -> frozenset[str]:
    return frozenset(find_stems(" ".join(evidence)))
