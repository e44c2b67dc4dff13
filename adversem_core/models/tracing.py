"""What a model provides for a saliency explanation: its embeddings, aligned to the input's words."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from adversem_core.errors import AdversemError
from adversem_core.labels import Label

if TYPE_CHECKING:
    from torch import Tensor, nn

Side = Literal["claim", "evidence"]
#: A token's start and end in its text, and its row.
Token = tuple[int, int, int]
Span = tuple[Side, int, int]

_WORD = re.compile(r"(\w+(?:[.,'’]\w+)*|\S)\s*")
# Unicode reserves these for a program's own use. They are removed before the model reads the prompt.
_OPENINGS: dict[Side, str] = {"claim": "\ufdd0", "evidence": "\ufdd1"}
_SIDES = {mark: side for side, mark in _OPENINGS.items()}
_CLOSING = "\ufdd2"
_ANY_MARK = re.compile("[\ufdd0-\ufdd2]")
_MARKED = re.compile("([\ufdd0\ufdd1])([^\ufdd0-\ufdd2]*)\ufdd2")


@dataclass(frozen=True, slots=True)
class TracedTag:
    """A word's semantic role in one proposition, with its rows in the tag embeddings."""

    name: str
    #: Counted from 1.
    proposition: int
    rows: tuple[int, ...]


@dataclass(frozen=True, slots=True)
class TracedWord:
    """A word of the claim or the evidence, with its rows in the word embeddings."""

    side: Side
    #: With the white space after it, so that the words of a side join up to its text.
    text: str
    #: The rows of its subwords, at every place where it occurs. A truncated word has none.
    rows: tuple[int, ...]
    tags: tuple[TracedTag, ...] = ()


@dataclass(frozen=True, slots=True)
class Trace:
    """One question, ready to be run with gradients.

    A row is a place in the output of an embedding layer's first call, with every dimension but the
    last laid end to end: in a batch of length 40, the third token of the second text is row 42.
    """

    model: "nn.Module"
    #: Runs the model on the question. It gives a logit or a log-probability for each of `labels`.
    scores: Callable[[], "Tensor"]
    labels: Sequence[Label]
    units: Sequence[TracedWord]
    word_embeddings: "nn.Module"
    tag_embeddings: "nn.Module | None" = None


def align_words(side: Side, text: str, tokens: Iterable[Token]) -> list[TracedWord]:
    """Return the words of *text*, each with the rows of the tokens that overlap it.

    >>> [(u.text, u.rows) for u in align_words("claim", "Owls hunt.", [(0, 3, 1), (3, 4, 2), (4, 9, 3)])]
    [('Owls ', (1, 2)), ('hunt', (3,)), ('.', ())]
    """
    rows_at = defaultdict(set)
    for start, end, row in tokens:
        for place in range(start, end):
            rows_at[place].add(row)
    return [
        TracedWord(
            side, word[0], tuple(sorted({r for n in range(*word.span(1)) for r in rows_at[n]}))
        )
        for word in _WORD.finditer(f"{text} " if side == "evidence" else text)
    ]


def list_token_spans(encoding: Any, sequence: int = 0, first_row: int = 0) -> list[Token]:
    """Return the start, end and row of each token in the first or second text of an *encoding*."""
    if not encoding.is_fast:
        raise AdversemError(
            "The model's tokenizer does not say which word a token belongs to, so its verdicts "
            "cannot be explained. Save it with a tokenizer.json."
        )
    (own,) = encoding.encodings
    places = enumerate(zip(own.sequence_ids, own.offsets, strict=True), start=first_row)
    return [(start, end, row) for row, (text, (start, end)) in places if text == sequence]


def add_marks(side: Side, text: str) -> str:
    """Wrap *text* in marks that can be found in a prompt, whatever its template does around it."""
    return _OPENINGS[side] + _ANY_MARK.sub("", text) + _CLOSING


def strip_marks(prompt: str) -> tuple[str, list[Span]]:
    """Return *prompt* without its marks, and where the marked texts are in it.

    >>> strip_marks(f"Is {add_marks('claim', 'it')} in {add_marks('evidence', 'this')}?")
    ('Is it in this?', [('claim', 3, 5), ('evidence', 9, 13)])
    """
    spans = [
        (_SIDES[match[1]], match.start() - 2 * n, match.end() - 2 * (n + 1))
        for n, match in enumerate(_MARKED.finditer(prompt))
    ]
    return _MARKED.sub(r"\2", prompt), spans


def align_prompt_words(
    prompt: str, spans: Sequence[Span], tokens: Sequence[Token]
) -> list[TracedWord]:
    """Return a prompt's claim words, then its evidence words. A repeated text is listed once."""
    read: dict[tuple[Side, str], list[Token]] = defaultdict(list)
    for side, start, end in sorted(spans):
        read[side, prompt[start:end]] += [
            (first - start, last - start, row)
            for first, last, row in tokens
            if first < end and last > start
        ]
    return [unit for (side, text), own in read.items() for unit in align_words(side, text, own)]
