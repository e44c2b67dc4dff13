"""Tokenizing and batching (evidence, claim) pairs, the same way in training and in judging."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from adversem_core.models.tracing import TracedWord, align_words, list_token_spans

#: Below this, too little evidence would be left to judge a claim by.
MIN_EVIDENCE_TOKENS = 8


@dataclass(frozen=True, slots=True)
class TextPair:
    """A classifier's input: the evidence as one text, and the claim."""

    evidence: str
    claim: str

    @classmethod
    def from_passages(cls, evidence: Sequence[str], claim: str) -> "TextPair":
        """Return the pair whose evidence is the passages joined by spaces."""
        return cls(" ".join(evidence), claim)


@dataclass(frozen=True, slots=True)
class EncodedPair:
    """A tokenized pair, and whether its evidence was truncated."""

    features: dict[str, list[int]]
    evidence_cut: bool

    def __len__(self) -> int:
        return len(self.features["input_ids"])


def encode_pair(tokenizer: Any, pair: TextPair, max_tokens: int) -> EncodedPair | None:
    """Tokenize *pair*, truncating only the evidence. Return None if the claim alone is too long."""
    evidence = escape_special_tokens(pair.evidence, tokenizer)
    claim = escape_special_tokens(pair.claim, tokenizer)
    whole = tokenizer(evidence, claim, verbose=False)
    if len(whole["input_ids"]) <= max_tokens:
        return EncodedPair(dict(whole), evidence_cut=False)
    if len(tokenizer(claim, verbose=False)["input_ids"]) + MIN_EVIDENCE_TOKENS > max_tokens:
        return None
    cut = tokenizer(evidence, claim, truncation="only_first", max_length=max_tokens)
    return EncodedPair(dict(cut), evidence_cut=True)


def encode_pair_with_words(
    tokenizer: Any, pair: TextPair, max_tokens: int
) -> tuple[Any, list[TracedWord]]:
    """Return a pair's tensors, and its words aligned to tokens: the claim's, then the evidence's."""
    evidence = escape_special_tokens(pair.evidence, tokenizer)
    claim = escape_special_tokens(pair.claim, tokenizer)
    inputs = tokenizer(
        evidence, claim, truncation="only_first", max_length=max_tokens, return_tensors="pt"
    )
    return inputs, [
        *align_words("claim", claim, list_token_spans(inputs, 1)),
        *align_words("evidence", evidence, list_token_spans(inputs, 0)),
    ]


def escape_special_tokens(text: str, tokenizer: Any) -> str:
    """Break each special token such as "[SEP]" with a space, so that a user's text stays text.

    `split_special_tokens` is not enough: SentencePiece vocabularies hold the markers as pieces.
    """
    for marker in tokenizer.all_special_tokens:
        text = text.replace(marker, f"{marker[0]} {marker[1:]}")
    return text


def count_tokens(tokenizer: Any, text: str) -> int:
    """Count the tokens of *text*, with its special tokens escaped and none added."""
    plain = escape_special_tokens(text, tokenizer)
    return len(tokenizer(plain, add_special_tokens=False, verbose=False)["input_ids"])


def batch_by_length(lengths: dict[int, int], tokens_per_batch: int) -> Iterator[list[int]]:
    """Yield the indices in batches of similar length, so that little of the work is padding.

    >>> list(batch_by_length({0: 30, 1: 10, 2: 12, 3: 31}, tokens_per_batch=64))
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
