"""Where one text differs from another."""

from collections.abc import Sequence
from itertools import takewhile
from operator import eq

from adversem_core.text.sentences import Span


def find_change(before: str, after: str) -> Span:
    """Return the span of *after*, in whole words, that lies between the ends that it shares with *before*.

    >>> find_change("It opened in 1950 here.", "It opened in 1958 here.")
    (13, 17)
    """
    start, tail = count_shared_ends(before, after)
    end = len(after) - tail
    while (
        start > 0 and after[start - 1].isalnum() and (after[start:] + before[start:])[:1].isalnum()
    ):
        start -= 1
    while 0 < end < len(after) and after[end - 1 : end + 1].isalnum():
        end += 1
    return start, end


def count_shared_ends(one: Sequence[str], other: Sequence[str]) -> tuple[int, int]:
    """Return the lengths of the common prefix, and of the common suffix of what follows it."""
    head = _count_shared_prefix(one, other)
    return head, _count_shared_prefix(one[head:][::-1], other[head:][::-1])


def _count_shared_prefix(one: Sequence[str], other: Sequence[str]) -> int:
    return sum(1 for _ in takewhile(bool, map(eq, one, other)))


def follow_span(span: Span, before: str, after: str) -> Span:
    """Return where a span of *before* lies in *after*. If it was itself edited, it takes in the edit.

    >>> follow_span((3, 7), "It sank.", "Sure! It sank."), follow_span((3, 7), "It sank.", "It sinks.")
    ((9, 13), (3, 8))
    """
    (start, end), (low, high), growth = span, find_change(before, after), len(after) - len(before)
    if end <= low:
        return span
    if start >= high - growth:
        return start + growth, end + growth
    if end > start and after.count(words := before[start:end]) == 1:
        return after.index(words), after.index(words) + len(words)
    return min(start, low), max(end + growth, high)
