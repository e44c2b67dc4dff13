"""From the top word of an argument to the run of words that it covers."""

from collections.abc import Collection, Iterable

from adversem_core.amr.syntax.words import Word
from adversem_core.srl.propositions import Span

_AT_EDGES = frozenset(",;:.!?-–—") | {"--"}


def phrase(top: Word, without: Collection[Word] = ()) -> list[Word]:
    """The unbroken run of words under *top*, less the branches that start at any of *without*."""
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
    while first < top.index and below[first].text in _AT_EDGES:
        first += 1
    while last > top.index and (below[last].text in _AT_EDGES or below[last].dep == "cc"):
        last -= 1
    return [below[index] for index in range(first, last + 1)]


def spans(role: str, words: Iterable[Word]) -> list[Span]:
    """A span for each unbroken run among *words*."""
    runs: list[list[Word]] = []
    for word in sorted(words, key=lambda word: word.index):
        if runs and runs[-1][-1].index + 1 == word.index:
            runs[-1].append(word)
        else:
            runs.append([word])
    return [Span(role, run[0].start, run[-1].end) for run in runs]


def in_order(found: Iterable[Span]) -> tuple[Span, ...]:
    return tuple(sorted(found, key=lambda span: span.start))
