"""Gathering the evidence that bears on one statement, from whichever passages hold it.

docs/results.md compares this design with the others that were measured.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from adversem_core.text.ranking import find_stems
from adversem_core.text.selection import halve_span
from adversem_core.text.sentences import find_sentence_spans
from adversem_core.text.tokens import estimate_tokens, truncate_to_fit

Passages = tuple[str, ...]

#: The most tokens of evidence that a classifier reads with a statement, by default.
EVIDENCE_TOKENS = 224
# An NLI model was trained on single sentences, and does better on less than it has room for.
_SHARE_FOR_NLI = 4 / 7
# What a word still counts for once a chosen sentence has it. It is above 0, so that a sentence
# which says the opposite of a chosen one is read too.
_DECAY = 0.3
# A view ends before a sentence that adds less than this share of what the best one did. An NLI
# model takes sentences on another matter for a contradiction.
_MIN_GAIN_FOR_NLI, _MIN_GAIN_IN_CORE = 0.01, 0.5
_LENGTH_PENALTY = 0.2
_MAX_SENTENCE_TOKENS = 80
_MIN_SHARE_FOUND = 2 / 3
_LEANS_ON_PREVIOUS = re.compile(r"(?i)(?:\w+, )?(?:he|she|it|they|his|her|its|their|this|these)\b")


@dataclass(frozen=True, slots=True)
class Gatherer:
    """How much evidence a judge reads with a statement. Training and judging share one."""

    #: Evidence of up to this many tokens is read whole.
    budget: int = EVIDENCE_TOKENS
    #: Whether the few best sentences are also read by themselves, as suits an NLI model.
    has_core: bool = False

    def list_views(self, statement: str, passages: Sequence[str]) -> list[Passages]:
        """Return the evidence for *statement*, and then its core if that is less."""
        if not self.has_core:
            return [gather_evidence(statement, passages, self.budget)]
        less = int(self.budget * _SHARE_FOR_NLI)
        budget = self.budget if _fits(passages, self.budget) else less
        wide = gather_evidence(statement, passages, budget, _MIN_GAIN_FOR_NLI)
        core = gather_evidence(statement, passages, less, _MIN_GAIN_IN_CORE)
        return [wide] if core == wide else [wide, core]


def find_nearest_evidence(statement: str, passages: Sequence[str]) -> Passages:
    """Return the one or two sentences of *passages* that are most like *statement*, for people to read."""
    return gather_evidence(statement, passages, _MAX_SENTENCE_TOKENS, _MIN_GAIN_IN_CORE)


def gather_evidence(
    statement: str, passages: Sequence[str], budget: int, min_gain: float = 0
) -> Passages:
    """Return *passages* if they fit in *budget* tokens, or else their best sentences, in order.

    Each sentence is chosen for the statement's rarer words that those before it lack, so a
    statement that joins two passages gets both.

    >>> pages = ["Buses run daily. Tarn Mill burnt in 1901.", "It rains a lot. Ann Lee built Tarn Mill."]
    >>> gather_evidence("Tarn Mill, built by Ann Lee, burnt.", pages, 16)
    ('Tarn Mill burnt in 1901.', 'Ann Lee built Tarn Mill.')
    """
    if _fits(passages, budget):
        return tuple(passages)
    index = _build_index(tuple(passages), min(_MAX_SENTENCE_TOKENS, budget - 1))
    return index.join(index.choose(statement, budget, min_gain))


def keeps_support(statement: str, gathered: Sequence[str], passages: Sequence[str]) -> bool:
    """Tell whether *gathered* can be trusted to say of *statement* all that *passages* do.

    It can if nothing was left out, or if it has most of the statement's words, all its numbers, and
    each word that any passage has. Support in other words may lie anywhere.
    """
    if all(any(passage.strip() in part for part in gathered) for passage in passages):
        return True
    stems = set(find_stems(statement))
    missing = stems - set(find_stems(" ".join(gathered)))
    if len(missing) > (1 - _MIN_SHARE_FOUND) * len(stems) or any(map(str.isdigit, missing)):
        return False
    return bool(stems) and missing.isdisjoint(
        _build_index(tuple(passages), _MAX_SENTENCE_TOKENS).holders
    )


def _fits(passages: Sequence[str], budget: int) -> bool:
    return not truncate_to_fit(passages, budget)[1]


class _Piece(NamedTuple):
    """A sentence of the evidence, or part of a long one."""

    passage: int
    start: int
    end: int


class _Index:
    """The sentences of some passages, and which of them hold each stem."""

    def __init__(self, passages: Passages, max_tokens: int) -> None:
        self._passages = passages
        self._pieces = [
            _Piece(number, *part)
            for number, passage in enumerate(passages)
            for span in find_sentence_spans(passage)
            for part in halve_span(passage, *span, max_tokens)
        ]
        self._texts = [passages[number][start:end] for number, start, end in self._pieces]
        self._tokens = np.array([estimate_tokens(text) + 1 for text in self._texts], dtype=int)
        self.holders: dict[str, list[int]] = defaultdict(list)
        # Retrieved chunks overlap, and a copy would only take another sentence's place.
        first = {text: number for number, text in reversed(list(enumerate(self._texts)))}
        self._is_copy = np.array(
            [first[text] != n for n, text in enumerate(self._texts)], dtype=bool
        )
        for number, text in enumerate(self._texts):
            for stem in find_stems(text):
                self.holders[stem].append(number)

    def choose(self, statement: str, budget: int, min_gain: float) -> set[int]:
        """Pick sentences greedily, each with those before it that its pronoun may need."""
        stems = [stem for stem in find_stems(statement) if stem in self.holders]
        has = np.zeros((len(self._pieces), len(stems)))
        for column, stem in enumerate(stems):
            has[self.holders[stem], column] = 1
        weights = np.log1p(len(self._pieces) / has.sum(0))
        penalty, is_free = self._tokens**_LENGTH_PENALTY, ~self._is_copy
        chosen, floor = set[int](), None
        while (is_free := is_free & (self._tokens <= budget)).any():
            # Rounded, so that the last bits of a logarithm do not decide a tie.
            gains = np.where(is_free, has @ weights / penalty, -1).round(9)
            best = int(gains.argmax())
            floor = min_gain * gains[best] if floor is None else floor
            if gains[best] < floor:
                break
            for number in range(best, -1, -1):
                if number in chosen or self._tokens[number] > budget:
                    break
                chosen.add(number)
                is_free[number], budget = False, budget - self._tokens[number]
                weights = weights * np.where(has[number], _DECAY, 1)
                if not (self._follows(number) and _LEANS_ON_PREVIOUS.match(self._texts[number])):
                    break
        return chosen

    def join(self, chosen: set[int]) -> Passages:
        """Return each run of neighbouring sentences as it stands in its passage."""
        runs: list[_Piece] = []
        for number in sorted(chosen):
            piece = self._pieces[number]
            if number - 1 in chosen and self._follows(number):
                piece = piece._replace(start=runs.pop().start)
            runs.append(piece)
        return tuple(self._passages[number][start:end] for number, start, end in runs)

    def _follows(self, number: int) -> bool:
        return number > 0 and self._pieces[number - 1].passage == self._pieces[number].passage


_build_index = lru_cache(maxsize=32)(_Index)
