"""Words that could give a label away, and weights under which they do not."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

# People who write false claims reach for these, whatever the attacks do.
_KNOWN_CUES = {"not", "no", "never", "only", "might", "may"}
_LEAST_USES, _LEAST_SHARE = 5, 0.01
# A few rows repeated without limit would be learnt by heart.
_MOST_CHANGE = 4.0
_SWEEPS = 30


def words_in(text: str) -> set[str]:
    """
    >>> sorted(words_in("It isn’t Pell."))
    ['is', 'it', 'not', 'pell']
    """
    return set(re.findall(r"[^\W\d]+", re.sub(r"(?<=can)not\b|n['’]t\b", " not", text.casefold())))


def cue_words(rewordings: Iterable[tuple[str, str]]) -> set[str]:
    """The known cues, and the words that attacks often add to a claim."""
    added = [words_in(after) - words_in(before) for before, after in rewordings]
    uses, least = Counter(word for words in added for word in words), _LEAST_SHARE * len(added)
    return _KNOWN_CUES | {word for word, n in uses.items() if n >= max(_LEAST_USES, least)}


def balanced_weights(
    weights: Sequence[float], supported: Sequence[bool], cues: Sequence[Sequence[str]], aim: float
) -> list[float]:
    """Weights with the same sum, that give support the share *aim* of each cue, and of the whole.

    By iterative proportional fitting. Rows whose cue has one label only are turned down instead.

    >>> balanced_weights([1, 1, 1, 1], [True, False, False, False], [["not"]] * 4, 0.5)
    [2.0, 0.6667, 0.6667, 0.6667]
    """
    groups = defaultdict(list)
    for index, row_cues in enumerate(cues):
        for cue in row_cues:
            groups[cue].append(index)
    start, is_supported = np.array(weights, dtype=float), np.array(supported)
    members = [np.array(rows) for _, rows in sorted(groups.items())] + [np.arange(len(start))]
    fitted = start.copy()
    for _ in range(_SWEEPS):
        for rows in members:
            whole = fitted[rows].sum()
            for side, share in (
                (rows[is_supported[rows]], aim),
                (rows[~is_supported[rows]], 1 - aim),
            ):
                if held := fitted[side].sum():
                    scaled = fitted[side] * share * whole / held
                    fitted[side] = scaled.clip(
                        start[side] / _MOST_CHANGE, start[side] * _MOST_CHANGE
                    )
    return list(np.round(fitted * start.sum() / fitted.sum(), 4).tolist())
