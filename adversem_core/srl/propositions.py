"""Propositions, the output of every labeller: predicates and their arguments as character spans."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from adversem_core.amr.syntax.words import Word

VERB = "V"


class Span(NamedTuple):
    """Characters of a text that play one role."""

    role: str
    start: int
    end: int


#: One predicate and its arguments, in the text's order and never overlapping. In a triple the
#: relation is V, the subject ARG0 and the rest ARG1, ARG2 and so on. One with no V means "is".
Proposition = tuple[Span, ...]


@dataclass(frozen=True, slots=True)
class Annotation:
    """A text's semantic roles and OpenIE triples."""

    roles: tuple[Proposition, ...] = ()
    triples: tuple[Proposition, ...] = ()
    #: Sentences that were too long to analyse, and so have no propositions.
    skipped: int = 0


def shift_spans(propositions: Sequence[Proposition], by: int) -> tuple[Proposition, ...]:
    """Shift every span of the propositions by a number of characters."""
    return tuple(
        tuple(Span(s.role, s.start + by, s.end + by) for s in each) for each in propositions
    )


def format_brackets(text: str, proposition: Proposition) -> str:
    """Return *text* with each span of the proposition in labelled brackets.

    >>> format_brackets("Then Ada wrote.", (Span("ARG0", 5, 8), Span("V", 9, 14)))
    'Then [ARG0: Ada] [V: wrote].'
    """
    parts, at = [], 0
    for role, start, end in proposition:
        parts.append(f"{text[at:start]}[{role}: {text[start:end]}]")
        at = end
    return "".join(parts) + text[at:]


def split_triple(text: str, triple: Proposition) -> list[str]:
    """Return the text of a triple's subject, its relation, and each further argument.

    >>> split_triple("Ada, a poet", (Span("ARG0", 0, 3), Span("ARG1", 5, 11)))
    ['Ada', 'is', 'a poet']
    """
    roles = ["ARG0", VERB, *sorted({span.role for span in triple} - {"ARG0", VERB})]
    parts = [" ".join(text[s.start : s.end] for s in triple if s.role == role) for role in roles]
    return [parts[0], parts[1] or "is", *parts[2:]]


_EDGE_PUNCTUATION = frozenset(",;:.!?-–—") | {"--"}


def expand_phrase(top: Word, without: Collection[Word] = ()) -> list[Word]:
    """Return the unbroken run of words under *top*, leaving out the subtrees of *without*."""
    below = {top.index: top}
    waiting = [top]
    while waiting:
        children = [child for child in waiting.pop().children if child not in without]
        below |= {child.index: child for child in children}
        waiting += children
    first = last = top.index
    while first - 1 in below:
        first -= 1
    while last + 1 in below:
        last += 1
    while first < top.index and below[first].text in _EDGE_PUNCTUATION:
        first += 1
    while last > top.index and (below[last].text in _EDGE_PUNCTUATION or below[last].dep == "cc"):
        last -= 1
    return [below[index] for index in range(first, last + 1)]


def to_spans(role: str, words: Iterable[Word]) -> list[Span]:
    """Return a span for each unbroken run among *words*."""
    runs: list[list[Word]] = []
    for word in sorted(words, key=lambda word: word.index):
        if runs and runs[-1][-1].index + 1 == word.index:
            runs[-1].append(word)
        else:
            runs.append([word])
    return [Span(role, run[0].start, run[-1].end) for run in runs]


def sort_spans(found: Iterable[Span]) -> tuple[Span, ...]:
    """Sort spans into the order of the text."""
    return tuple(sorted(found, key=lambda span: span.start))
