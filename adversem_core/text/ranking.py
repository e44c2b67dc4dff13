"""How much each of some texts bears on a claim: BM25 over the stems of the claim's words.

Only the claim's own words are counted. Nothing is searched twice, so an index would not pay.
"""

import re
import unicodedata
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Scores = NDArray[np.float64]

_SATURATION, _LENGTH_WEIGHT = 0.8, 0.75  # BM25's k1 and b
_STEM_LETTERS = 6
_WORD = re.compile(r"[^\W_]+")
_ACCENTS = re.compile("[\u0300-\u036f]+")
_STOP_WORD = re.compile(
    "an?|the|and|or|but|if|as|of|in|on|at|to|by|for|from|with|into|about|over|than|then|so|also"
    "|i|you|he|him|his|she|her|it|its|we|our|they|them|their|this|that|these|those|there|such"
    "|who|whom|which|what|when|where|while|am|is|are|was|were|be|been|being|has|have|had|do|does"
    "|did|will|would|can|could|not|no|s|t"
)


def stems_of(claim: str) -> list[str]:
    """
    >>> stems_of("Gödel's theorems were published in 1931.")
    ['godel', 'theore', 'publis', '1931']
    """
    words = _WORD.findall(_folded(claim))
    return list(dict.fromkeys(_stem(word) for word in words if not _STOP_WORD.fullmatch(word)))


def relevance(stems: Sequence[str], texts: Sequence[str]) -> Scores:
    """A score for each text, from 0 to 1 for the best."""
    columns = {stem: column for column, stem in enumerate(stems)}
    counts, lengths = np.zeros((len(texts), len(stems))), []
    for row, text in enumerate(texts):
        words = _WORD.findall(_folded(text))
        lengths.append(len(words))
        for stem in filter(columns.__contains__, map(_stem, words)):
            counts[row, columns[stem]] += 1
    return _bm25(counts, lengths)


def rough_relevance(stems: Sequence[str], texts: Sequence[str]) -> Scores:
    """Far quicker on long texts, as it also counts a stem in the middle of a word."""
    counts = [[text.count(stem) for stem in stems] for text in map(_folded, texts)]
    return _bm25(np.array(counts, dtype=float), [len(text) for text in texts])


def _bm25(counts: Scores, lengths: Sequence[int]) -> Scores:
    holders = (counts > 0).sum(axis=0)
    rarity = np.log1p((len(lengths) - holders + 0.5) / (holders + 0.5))
    relative_lengths = np.array(lengths) * len(lengths) / max(1, sum(lengths))
    damping = _SATURATION * (1 - _LENGTH_WEIGHT + _LENGTH_WEIGHT * relative_lengths)
    scores: Scores = (rarity * counts / (counts + damping[:, None])).sum(axis=1)
    return scores / (scores.max(initial=0) or 1)


def _folded(text: str) -> str:
    if not text.isascii():
        text = _ACCENTS.sub("", unicodedata.normalize("NFKD", text))
    return text.lower()


def _stem(word: str) -> str:
    return (word.removesuffix("s") if len(word) > 3 else word)[:_STEM_LETTERS]
