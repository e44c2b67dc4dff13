"""A saved SemBERT, ready to give each claim a probability for each label."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import torch

from adversem_core.labels import Label
from adversem_core.models.classifier import PairModel, Reading
from adversem_core.models.design import SemBertDesign
from adversem_core.models.hub import ModelFiles
from adversem_core.models.loading import tokens_per_batch
from adversem_core.models.pairs import batches_by_length
from adversem_core.models.tracing import Side, Tag, Trace, Unit
from adversem_core.srl.alignment import CLAIM, EVIDENCE, Aligned, Aligner
from adversem_core.srl.annotator import Annotator
from adversem_core.srl.sembert import load_sembert
from adversem_core.srl.tags import OUTSIDE


class SemBertReader(PairModel):
    def __init__(
        self,
        files: ModelFiles,
        design: SemBertDesign,
        labels: Sequence[Label],
        annotator: Annotator,
    ) -> None:
        super().__init__(*load_sembert(files, design), labels)
        self.aligner = Aligner(self._tokenizer, design, annotator)

    @torch.inference_mode()
    def read(self, rows: Sequence[Aligned]) -> list[Reading | None]:
        """A reading of each row, in order; None for one that overflows the window."""
        readings: list[Reading | None] = [None] * len(rows)
        device = self._model.encoder.device
        lengths = {at: len(row) for at, row in enumerate(rows) if len(row) <= self.window}
        for batch in batches_by_length(lengths, tokens_per_batch(device)):
            logits = self._model(**self.aligner.batch([rows[at] for at in batch], device))
            for at, shares in zip(batch, logits.softmax(-1).tolist(), strict=True):
                readings[at] = self._reading(shares)
        return readings

    def trace(self, row: Aligned) -> Trace:
        model = self._model
        inputs = self.aligner.batch([row], model.encoder.device)
        units = [
            *self._units(row, CLAIM, "claim", row.claim),
            *self._units(row, EVIDENCE, "evidence", " ".join(row.evidence)),
        ]
        layers = model.encoder.get_input_embeddings(), model.head.tag_embeddings
        return Trace(model, lambda: model(**inputs), self.labels, units, *layers)

    def _units(self, row: Aligned, side: int, name: Side, text: str) -> Iterator[Unit]:
        subwords, slots = defaultdict(list), self._model.design.max_propositions
        for place, word in enumerate(row.word_of):
            subwords[word].append(place)
        places = [at for at, word in enumerate(row.words) if word.side == side]
        ends = [*(row.words[at].start for at in places[1:]), len(text)]
        for at, start, end in zip(places, [0, *ends], ends, strict=False):
            tags = (
                Tag(own[at], number + 1, (at * slots + number,))
                for number, own in enumerate(row.tags)
                if own[at] != OUTSIDE
            )
            yield Unit(name, text[start:end], tuple(subwords[at]), tuple(tags))
