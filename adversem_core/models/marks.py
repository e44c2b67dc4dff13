"""Following the claim and the evidence into a prompt, whatever its template does around them."""

import re
from collections import defaultdict
from collections.abc import Sequence

from adversem_core.models.tracing import Side, Token, Unit, units_of

Span = tuple[Side, int, int]

# Unicode keeps these for a program's own use. They are gone before the model reads the prompt.
_OPENINGS: dict[Side, str] = {"claim": "\ufdd0", "evidence": "\ufdd1"}
_SIDES = {mark: side for side, mark in _OPENINGS.items()}
_CLOSING = "\ufdd2"
_ANY_MARK = re.compile("[\ufdd0-\ufdd2]")
_MARKED = re.compile("([\ufdd0\ufdd1])([^\ufdd0-\ufdd2]*)\ufdd2")


def marked(side: Side, text: str) -> str:
    return _OPENINGS[side] + _ANY_MARK.sub("", text) + _CLOSING


def unmarked(prompt: str) -> tuple[str, list[Span]]:
    """
    >>> unmarked(f"Is {marked('claim', 'it')} in {marked('evidence', 'this')}?")
    ('Is it in this?', [('claim', 3, 5), ('evidence', 9, 13)])
    """
    spans = [
        (_SIDES[match[1]], match.start() - 2 * n, match.end() - 2 * (n + 1))
        for n, match in enumerate(_MARKED.finditer(prompt))
    ]
    return _MARKED.sub(r"\2", prompt), spans


def units_in(prompt: str, spans: Sequence[Span], tokens: Sequence[Token]) -> list[Unit]:
    """The claim's words, then the evidence's. A text that the prompt repeats is listed once."""
    read: dict[tuple[Side, str], list[Token]] = defaultdict(list)
    for side, start, end in sorted(spans):
        read[side, prompt[start:end]] += [
            (first - start, last - start, row)
            for first, last, row in tokens
            if first < end and last > start
        ]
    return [unit for (side, text), own in read.items() for unit in units_of(side, text, own)]
