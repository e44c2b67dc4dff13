"""Shortening a row's evidence until the row fits, alike for our training and for exported sets."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from adversem_core.models.pairs import LEAST_EVIDENCE_TOKENS
from adversem_core.text.chunks import Count
from adversem_core.training.mixes import TrainingRow

Encoded = TypeVar("Encoded")

# Text may take a few more tokens in its place than it does alone.
_SLACK = 4


def fitted(
    row: TrainingRow,
    window: int,
    encode: Callable[[str, Sequence[str]], Encoded],
    size: Callable[[Encoded], int],
    count: Count,
) -> tuple[Encoded | None, bool]:
    """The row within *window*, or None if its claim leaves no room, and whether it was shortened.

    *size* gives the tokens of an encoded claim and evidence, and *count* those of a text.
    """
    if size(encoded := encode(row.claim, row.evidence)) <= window:
        return encoded, False
    room = window - size(encode(row.claim, [""]))
    while room >= LEAST_EVIDENCE_TOKENS:
        if size(encoded := encode(row.claim, row.nearest_chunk(room, count))) <= window:
            return encoded, True
        room -= max(_SLACK, min(room // 4, size(encoded) - window))
    return None, False
