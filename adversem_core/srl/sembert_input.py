"""Build SemBERT's input: subwords, the word of each, and each word's tag in each proposition."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Any, NamedTuple

import torch

from adversem_core.models.model_files import SemBertDesign
from adversem_core.models.pairs import escape_special_tokens
from adversem_core.srl.annotator import Annotator
from adversem_core.srl.propositions import Proposition, shift_spans
from adversem_core.srl.tags import (
    OPENING,
    OUTSIDE,
    SEPARATOR,
    Offsets,
    find_word_offsets,
    select_propositions,
    tag_words,
)

EVIDENCE, CLAIM = 0, 1


class WordSpan(NamedTuple):
    """The characters of one word in the evidence or the claim."""

    #: EVIDENCE or CLAIM; None for a marker such as [SEP].
    side: int | None
    start: int
    end: int


@dataclass(frozen=True, slots=True)
class AlignedPair:
    """A tokenized claim and its evidence, with subwords aligned to words and words to role tags."""

    claim: str
    evidence: tuple[str, ...]
    features: dict[str, list[int]]
    #: For each subword, its place among the `words`.
    word_of: list[int]
    words: list[WordSpan]
    #: For each proposition, the claim's first, a tag for each of the `words`.
    tags: Sequence[Sequence[str]] = ()
    propositions_cut: int = 0
    has_no_predicate: bool = False

    def __len__(self) -> int:
        return len(self.word_of)


class Aligner:
    """Turns claims and evidence into SemBERT's input."""

    def __init__(self, tokenizer: Any, design: SemBertDesign, annotator: Annotator) -> None:
        self._tokenizer, self._design, self._annotator = tokenizer, design, annotator
        self._ids = {tag: index for index, tag in enumerate(design.tags)}

    def tokenize(self, claim: str, evidence: Sequence[str]) -> AlignedPair:
        """Tokenize the pair without truncating it, and map subwords to words. It has no tags yet."""
        texts = " ".join(evidence), claim
        plain = [escape_special_tokens(text, self._tokenizer) for text in texts]
        encoded = self._tokenizer(*plain, return_offsets_mapping=True, verbose=False)
        # Escaping special tokens adds spaces, which shifts the words but leaves them the same.
        starts = [[start for start, _ in find_word_offsets(text)] for text in plain]
        places = [find_word_offsets(text) or [(0, 0)] for text in texts]
        words: list[WordSpan] = []
        word_of = []
        for side, (_, end) in zip(
            encoded.sequence_ids(), encoded.pop("offset_mapping"), strict=True
        ):
            word = WordSpan(None, len(words), len(words))
            if side is not None:
                word = WordSpan(
                    side, *places[side][max(0, bisect_right(starts[side], end - 1) - 1)]
                )
            if not words or word != words[-1]:
                words.append(word)
            word_of.append(len(words) - 1)
        return AlignedPair(claim, tuple(evidence), dict(encoded), word_of, words)

    def add_tags(self, aligned: AlignedPair, whole_evidence: Sequence[str]) -> AlignedPair:
        """Return the pair with its role tags.

        Its evidence may be an excerpt of *whole_evidence*, which is what is labelled.
        """
        of_claim = self._find_propositions(aligned.claim, [aligned.claim])
        found = [(CLAIM, proposition) for proposition in of_claim]
        starts = accumulate((len(passage) + 1 for passage in aligned.evidence), initial=0)
        for passage, start in zip(aligned.evidence, starts, strict=False):
            own = shift_spans(self._find_propositions(passage, whole_evidence), start)
            found += [(EVIDENCE, proposition) for proposition in own]
        kept = found[: self._design.max_propositions]
        return replace(
            aligned,
            tags=[self._tag_pair(aligned.words, *each) for each in kept or [(CLAIM, ())]],
            propositions_cut=len(found) - len(kept),
            has_no_predicate=not of_claim,
        )

    def collate(self, rows: Sequence[AlignedPair], device: torch.device) -> dict[str, torch.Tensor]:
        """Pad the rows into the arguments of `SemBert.forward`."""
        features = [row.features for row in rows]
        inputs = dict(self._tokenizer.pad(features, padding_side="right", return_tensors="pt"))
        word_of = torch.full_like(inputs["input_ids"], -1)
        most_words = max(len(row.words) for row in rows)
        tag_ids = word_of.new_zeros(len(rows), most_words, self._design.max_propositions)
        for at, row in enumerate(rows):
            word_of[at, : len(row)] = torch.tensor(row.word_of)
            ids = [list(map(self._ids.__getitem__, tags)) for tags in row.tags]
            tag_ids[at, : len(row.words), : len(ids)] = torch.tensor(ids).T
        inputs |= {"word_of": word_of, "tag_ids": tag_ids}
        return {name: tensor.to(device) for name, tensor in inputs.items()}

    def _find_propositions(self, excerpt: str, passages: Sequence[str]) -> Sequence[Proposition]:
        """Return the propositions that overlap the excerpt, clipped to it."""
        holders = (passage for passage in passages if excerpt in passage)
        passage = excerpt if excerpt in passages else next(holders)
        whole = select_propositions(self._annotator([passage])[passage], self._design.tag_set)
        inside = (
            tuple(span for span in each if span.end > 0 and span.start < len(excerpt))
            for each in shift_spans(whole, -passage.index(excerpt))
        )
        return [
            tuple(s._replace(start=max(0, s.start), end=min(len(excerpt), s.end)) for s in each)
            for each in inside
            if each
        ]

    def _tag_pair(
        self, words: Sequence[WordSpan], side: int, proposition: Proposition
    ) -> list[str]:
        places: list[Offsets] = [(word.start, word.end) for word in words if word.side == side]
        own = iter(tag_words(places, proposition, self._design.tag_set))
        return [
            next(own) if word.side == side else _choose_default_tag(word, at)
            for at, word in enumerate(words)
        ]


def _choose_default_tag(word: WordSpan, place: int) -> str:
    return OUTSIDE if word.side is not None else SEPARATOR if place else OPENING
