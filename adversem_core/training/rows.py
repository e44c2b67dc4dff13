"""A training row, and how its evidence is truncated to fit a model's context window."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from adversem_core.labels import Label
from adversem_core.models.pairs import MIN_EVIDENCE_TOKENS
from adversem_core.text.chunks import TokenCounter, split_into_chunks

#: In place of an attack's name, for rows whose evidence is a rewording of their claim.
CLAIM_PAIR = "claim_pair"

Encoded = TypeVar("Encoded")

# Text may take a few more tokens inside a prompt than it does alone.
_SLACK = 4


def extract_words(text: str) -> set[str]:
    """Return the lower-cased words of *text*, with "n't" spelt out as "not".

    >>> sorted(extract_words("It isn’t Pell."))
    ['is', 'it', 'not', 'pell']
    """
    return set(re.findall(r"[^\W\d]+", re.sub(r"(?<=can)not\b|n['’]t\b", " not", text.casefold())))


@dataclass(frozen=True, slots=True)
class TrainingRow:
    """A labelled claim with its evidence and its sampling weight."""

    claim: str
    evidence: tuple[str, ...]
    label: Label
    #: How often it is drawn in a pass over its mix.
    weight: float = 1.0
    claim_id: str = ""
    #: None for an original.
    attack: str | None = None
    #: Words and wordings of the claim that must not predict its label.
    cues: tuple[str, ...] = ()
    #: Passages that an attack added to mislead. The label does not hold of them alone.
    decoys: tuple[str, ...] = ()

    @property
    def is_variant(self) -> bool:
        """Whether an attack made the row, so that it is neither an original nor a claim pair."""
        return self.attack not in (None, CLAIM_PAIR)

    @property
    def without_decoys(self) -> tuple[str, ...]:
        """The evidence without the passages that an attack added to mislead."""
        return tuple(passage for passage in self.evidence if passage not in self.decoys)

    def find_nearest_chunk(self, size: int, count: TokenCounter) -> tuple[str, ...]:
        """Return the evidence chunk of *size* tokens that shares most words with the claim."""
        words, chunks = (
            extract_words(self.claim),
            split_into_chunks(self.without_decoys, size, count),
        )
        return max(chunks, key=lambda chunk: len(words & extract_words(" ".join(chunk))))


def truncate_to_fit(
    row: TrainingRow,
    window: int,
    encode: Callable[[str, Sequence[str]], Encoded],
    size: Callable[[Encoded], int],
    count: TokenCounter,
) -> tuple[Encoded | None, bool]:
    """Encode *row* in at most *window* tokens, shortening its evidence if need be.

    Return the encoding, or None if the claim leaves no room, and whether the evidence was
    shortened. *size* counts the tokens of an encoding, and *count* those of a text. Training and
    exported training sets both use this, so they truncate alike.
    """
    if size(encoded := encode(row.claim, row.evidence)) <= window:
        return encoded, False
    room = window - size(encode(row.claim, [""]))
    while room >= MIN_EVIDENCE_TOKENS:
        if size(encoded := encode(row.claim, row.find_nearest_chunk(room, count))) <= window:
            return encoded, True
        room -= max(_SLACK, min(room // 4, size(encoded) - window))
    return None, False
