"""Turning evidence and claims into model input, the same way in training and in judging."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from adversem_core.models.tracing import Unit, tokens_of, units_of

#: Below this, too little evidence would be left to judge a claim by.
LEAST_EVIDENCE_TOKENS = 8


@dataclass(frozen=True, slots=True)
class Pair:
    evidence: str
    claim: str

    @classmethod
    def of(cls, evidence: Sequence[str], claim: str) -> "Pair":
        return cls(" ".join(evidence), claim)


@dataclass(frozen=True, slots=True)
class Encoded:
    features: dict[str, list[int]]
    evidence_cut: bool

    def __len__(self) -> int:
        return len(self.features["input_ids"])


def encode(tokenizer: Any, pair: Pair, max_tokens: int) -> Encoded | None:
    """The pair's tokens, with only the evidence cut to fit; None if the claim alone is too long."""
    evidence, claim = (defused(text, tokenizer) for text in (pair.evidence, pair.claim))
    whole = tokenizer(evidence, claim, verbose=False)
    if len(whole["input_ids"]) <= max_tokens:
        return Encoded(dict(whole), evidence_cut=False)
    if len(tokenizer(claim, verbose=False)["input_ids"]) + LEAST_EVIDENCE_TOKENS > max_tokens:
        return None
    cut = tokenizer(evidence, claim, truncation="only_first", max_length=max_tokens)
    return Encoded(dict(cut), evidence_cut=True)


def traced_pair(tokenizer: Any, pair: Pair, max_tokens: int) -> tuple[Any, list[Unit]]:
    """The tensors of a pair that `encode` takes, and its words: the claim's, then the evidence's."""
    evidence, claim = (defused(text, tokenizer) for text in (pair.evidence, pair.claim))
    inputs = tokenizer(
        evidence, claim, truncation="only_first", max_length=max_tokens, return_tensors="pt"
    )
    return inputs, [
        *units_of("claim", claim, tokens_of(inputs, 1)),
        *units_of("evidence", evidence, tokens_of(inputs, 0)),
    ]


def defused(text: str, tokenizer: Any) -> str:
    """*text* with markers such as "[SEP]" broken by a space, so that users' text stays text.

    `split_special_tokens` is not enough: SentencePiece vocabularies hold the markers as pieces.
    """
    for marker in tokenizer.all_special_tokens:
        text = text.replace(marker, f"{marker[0]} {marker[1:]}")
    return text


def count_tokens(tokenizer: Any, text: str) -> int:
    plain = defused(text, tokenizer)
    return len(tokenizer(plain, add_special_tokens=False, verbose=False)["input_ids"])


def batches_by_length(lengths: dict[int, int], tokens_per_batch: int) -> Iterator[list[int]]:
    """Indices in batches of like length, so that little of the work is padding.

    >>> list(batches_by_length({0: 30, 1: 10, 2: 12, 3: 31}, tokens_per_batch=64))
    [[1, 2], [0, 3]]
    """
    batch: list[int] = []
    for index in sorted(lengths, key=lengths.__getitem__):
        if batch and (len(batch) + 1) * lengths[index] > tokens_per_batch:
            yield batch
            batch = []
        batch.append(index)
    if batch:
        yield batch
