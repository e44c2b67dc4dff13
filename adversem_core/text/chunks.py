"""Long evidence as chunks that a judge can read one at a time. No word of it is left out."""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

from adversem_core.text.sentences import sentence_spans

Count = Callable[[str], int]

# A sentence often leans on the one before it, so that one is repeated if it is short enough.
_MOST_OVERLAP = 0.25


class _Piece(NamedTuple):
    passage: int
    text: str
    tokens: int


def chunks_of(passages: Sequence[str], size: int, count: Count) -> list[tuple[str, ...]]:
    """Runs of whole sentences of at most *size* tokens, with the passages in them kept apart.

    >>> chunks_of(["Ada ran. She fell.", "Bo won."], 6, lambda text: len(text.split()))
    [('Ada ran. She fell.',), ('Bo won.',)]
    """
    if sum(count(passage) + 1 for passage in passages) <= size:
        return [tuple(passages)]
    chunks: list[list[_Piece]] = [[]]
    used = 0
    for piece in _pieces(passages, size, count):
        if chunks[-1] and used + piece.tokens > size:
            last = chunks[-1][-1]
            repeats = last.tokens <= min(_MOST_OVERLAP * size, size - piece.tokens)
            chunks.append([last] if repeats else [])
            used = last.tokens if repeats else 0
        chunks[-1].append(piece)
        used += piece.tokens
    return list(map(_as_passages, chunks))


def _pieces(passages: Sequence[str], size: int, count: Count) -> Iterator[_Piece]:
    for number, passage in enumerate(passages):
        ends = [end for _, end in sentence_spans(passage)[:-1]]
        for start, end in pairwise([0, *ends, len(passage)]):
            for text, tokens in _halved_to_fit(passage[start:end], size, count):
                yield _Piece(number, text, tokens)


def _halved_to_fit(text: str, size: int, count: Count) -> Iterator[tuple[str, int]]:
    tokens = count(text) + 1  # and what parts it from the next
    if tokens <= size or len(text) < 2:
        yield text, tokens
        return
    space = text.rfind(" ", len(text) // 4 + 1, len(text) // 2 + 1)
    middle = space if space > 0 else len(text) // 2
    yield from _halved_to_fit(text[:middle], size, count)
    yield from _halved_to_fit(text[middle:], size, count)


def _as_passages(chunk: Sequence[_Piece]) -> tuple[str, ...]:
    groups = groupby(chunk, key=lambda piece: piece.passage)
    return tuple("".join(piece.text for piece in pieces).strip() for _, pieces in groups)
