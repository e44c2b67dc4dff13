"""Snowball stems of English words, and BM25 scores of texts for a claim."""

import logging
import re
import unicodedata
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray
from Stemmer import Stemmer

Scores = NDArray[np.float64]

_CHARACTERS_PER_WORD = 6
_WORD = re.compile(r"[^\W_]+")
_ACCENTS = re.compile("[\u0300-\u036f]+")
_STOP_WORD = re.compile(
    "an?|the|and|or|but|if|as|of|in|on|at|to|by|for|from|with|into|about|over|than|then|so|also"
    "|i|you|he|him|his|she|her|it|its|we|our|they|them|their|this|that|these|those|there|such"
    "|who|whom|which|what|when|where|while|am|is|are|was|were|be|been|being|has|have|had|do|does"
    "|did|will|would|can|could|not|no|s|t"
)


def stem_words(words: Iterable[str]) -> list[str]:
    """Return the stem of each lower-case word."""
    # A stemmer is cheap to make, and threads may not share one.
    stems: list[str] = Stemmer("english", maxCacheSize=0).stemWords(words)
    return stems


def stem_all_words(text: str) -> list[str]:
    """Return the stem of each word of *text* in order, without accents."""
    return stem_words(_WORD.findall(_fold(text)))


def find_stems(text: str) -> list[str]:
    """Return the distinct stems in *text*, without accents or stop words.

    >>> find_stems("Gödel's theorems were published in 1931.")
    ['godel', 'theorem', 'publish', '1931']
    """
    words = _WORD.findall(_fold(text))
    return list(dict.fromkeys(stem_words(w for w in words if not _STOP_WORD.fullmatch(w))))


def share_in(text: str, stems: set[str] | frozenset[str]) -> float:
    """Return the share of the stems of *text* that are among *stems*."""
    own = find_stems(text)
    return len(stems.intersection(own)) / max(1, len(own))


def score_texts(stems: Sequence[str], texts: Sequence[str]) -> Scores:
    """Score each text for a claim's *stems*, from 0 to 1 for the best."""
    found, wanted = list(map(stem_all_words, texts)), set(stems)
    return _score_matches([[s for s in each if s in wanted] for each in found], map(len, found))


def score_texts_roughly(stems: Sequence[str], texts: Sequence[str]) -> Scores:
    """Score long texts far more quickly, by counting stems even in the middle of a word."""
    parts = [re.sub(r"(?<=...)i$", "", stem) for stem in stems]  # "city" has the stem "citi"
    matches = [[p for p in parts for _ in range(text.count(p))] for text in map(_fold, texts)]
    return _score_matches(matches, (len(text) // _CHARACTERS_PER_WORD for text in texts))


def _score_matches(matches: list[list[str]], lengths: Iterable[int]) -> Scores:
    """Return BM25 scores, scaled to a maximum of 1, from each text's matching stems and length.

    Other words count only towards a text's length, so one blank token stands for them all.
    """
    import bm25s  # slow to import, and most evidence needs no ranking

    logging.getLogger("bm25s").setLevel(logging.WARNING)  # it sets its own level to DEBUG
    if not (query := sorted(set().union(*matches))):
        return np.zeros(len(matches))
    corpus = [each + [""] * (n - len(each)) for each, n in zip(matches, lengths, strict=True)]
    index = bm25s.BM25(k1=0.8, b=0.75, dtype="float64")
    index.index(corpus, show_progress=False)
    scores: Scores = index.get_scores(query)
    return scores / float(scores.max())


def _fold(text: str) -> str:
    if not text.isascii():
        text = _ACCENTS.sub("", unicodedata.normalize("NFKD", text))
    return text.lower()
