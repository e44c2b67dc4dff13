"""SemBERT's input: subwords, the word that each belongs to, and each word's tag in each proposition."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Any, NamedTuple

import torch

from adversem_core.models.design import SemBertDesign
from adversem_core.models.pairs import defused
from adversem_core.srl.annotator import Annotator
from adversem_core.srl.propositions import Proposition, moved
from adversem_core.srl.tags import (
    OPENING,
    OUTSIDE,
    SEPARATOR,
    Place,
    tagged_by,
    tags_of,
    word_places,
)

EVIDENCE, CLAIM = 0, 1


class Word(NamedTuple):
    #: EVIDENCE or CLAIM; None for a marker such as [SEP].
    side: int | None
    start: int
    end: int


@dataclass(frozen=True, slots=True)
class Aligned:
    claim: str
    evidence: tuple[str, ...]
    features: dict[str, list[int]]
    #: For each subword, its place among the `words`.
    word_of: list[int]
    words: list[Word]
    #: For each proposition, the claim's first, a tag for each of the `words`.
    tags: Sequence[Sequence[str]] = ()
    propositions_cut: int = 0
    has_no_predicate: bool = False

    def __len__(self) -> int:
        return len(self.word_of)


class Aligner:
    def __init__(self, tokenizer: Any, design: SemBertDesign, annotator: Annotator) -> None:
        self._tokenizer, self._design, self._annotator = tokenizer, design, annotator
        self._ids = {tag: index for index, tag in enumerate(design.tags)}

    def subwords(self, claim: str, evidence: Sequence[str]) -> Aligned:
        """Whole, and as yet without tags."""
        texts = " ".join(evidence), claim
        plain = [defused(text, self._tokenizer) for text in texts]
        encoded = self._tokenizer(*plain, return_offsets_mapping=True, verbose=False)
        # Defusing puts a space after a mark, which moves the words but leaves them the same.
        starts = [[start for start, _ in word_places(text)] for text in plain]
        places = [word_places(text) or [(0, 0)] for text in texts]
        words: list[Word] = []
        word_of = []
        for side, (_, end) in zip(
            encoded.sequence_ids(), encoded.pop("offset_mapping"), strict=True
        ):
            word = Word(None, len(words), len(words))
            if side is not None:
                word = Word(side, *places[side][max(0, bisect_right(starts[side], end - 1) - 1)])
            if not words or word != words[-1]:
                words.append(word)
            word_of.append(len(words) - 1)
        return Aligned(claim, tuple(evidence), dict(encoded), word_of, words)

    def tagged(self, aligned: Aligned, whole_evidence: Sequence[str]) -> Aligned:
        """With its tags. Its evidence may be an excerpt of *whole_evidence*, which is what is labelled."""
        of_claim = self._propositions(aligned.claim, [aligned.claim])
        found = [(CLAIM, proposition) for proposition in of_claim]
        starts = accumulate((len(passage) + 1 for passage in aligned.evidence), initial=0)
        for passage, start in zip(aligned.evidence, starts, strict=False):
            own = moved(self._propositions(passage, whole_evidence), start)
            found += [(EVIDENCE, proposition) for proposition in own]
        kept = found[: self._design.max_propositions]
        return replace(
            aligned,
            tags=[self._tags(aligned.words, *each) for each in kept or [(CLAIM, ())]],
            propositions_cut=len(found) - len(kept),
            has_no_predicate=not of_claim,
        )

    def batch(self, rows: Sequence[Aligned], device: torch.device) -> dict[str, torch.Tensor]:
        """The arguments of `SemBert.forward`."""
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

    def _propositions(self, excerpt: str, passages: Sequence[str]) -> Sequence[Proposition]:
        """Those that reach into the excerpt, cut to it."""
        holders = (passage for passage in passages if excerpt in passage)
        passage = excerpt if excerpt in passages else next(holders)
        whole = tagged_by(self._annotator([passage])[passage], self._design.tag_set)
        inside = (
            tuple(span for span in each if span.end > 0 and span.start < len(excerpt))
            for each in moved(whole, -passage.index(excerpt))
        )
        return [
            tuple(s._replace(start=max(0, s.start), end=min(len(excerpt), s.end)) for s in each)
            for each in inside
            if each
        ]

    def _tags(self, words: Sequence[Word], side: int, proposition: Proposition) -> list[str]:
        places: list[Place] = [(word.start, word.end) for word in words if word.side == side]
        own = iter(tags_of(places, proposition, self._design.tag_set))
        return [
            next(own) if word.side == side else _unlabelled(word, at)
            for at, word in enumerate(words)
        ]


def _unlabelled(word: Word, place: int) -> str:
    return OUTSIDE if word.side is not None else SEPARATOR if place else OPENING
