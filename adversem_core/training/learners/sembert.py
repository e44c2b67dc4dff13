"""SemBERT on the base model's encoder. Its head is new, and always learns in full."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
import transformers
from peft import PeftModel

from adversem_core.judges.conversation import choices_for
from adversem_core.models.classifier import window_of
from adversem_core.models.loading import load
from adversem_core.srl.alignment import Aligned, Aligner
from adversem_core.srl.annotator import Annotator
from adversem_core.srl.sembert import SemBert
from adversem_core.store.locations import store_at
from adversem_core.training.learners.base import Learner, named_classes
from adversem_core.training.mixes import TrainingRow
from adversem_core.training.plan import Job


class SemBertLearner(Learner[Aligned]):
    def __init__(self, job: Job, **loading: Any) -> None:
        super().__init__(job)
        design = job.sembert
        assert design is not None
        self.labels = tuple(choices_for(job.labels))
        loading |= named_classes(self.labels)
        self.tokenizer, encoder = load(job.base, transformers.AutoModel, new_head=True, **loading)
        self.model = SemBert(encoder, design)
        self.model.encoder = self._tunable(encoder, None)
        self.window = min(job.settings.max_tokens, window_of(self.tokenizer))
        annotator = Annotator(design.spacy_model, design.role_model, store_at(job.location))
        annotator(job.texts)
        self._aligner = Aligner(self.tokenizer, design, annotator)

    def encode(self, claim: str, evidence: Sequence[str]) -> Aligned:
        return self._aligner.subwords(claim, evidence)

    def fitted(self, row: TrainingRow) -> tuple[Aligned | None, bool]:
        example, is_cut = super().fitted(row)
        return example and self._aligner.tagged(example, row.evidence), is_cut

    def counts(self, example: Aligned) -> Mapping[str, int]:
        return {
            "rows_with_propositions_cut": int(example.propositions_cut > 0),
            "propositions_cut": example.propositions_cut,
            "rows_without_a_predicate": int(example.has_no_predicate),
        }

    def scores(self, model: Any, examples: Sequence[Aligned], device: torch.device) -> torch.Tensor:
        logits: torch.Tensor = model(**self._aligner.batch(examples, device))
        return logits

    def save(self, folder: Path) -> None:
        if isinstance(self.model.encoder, PeftModel):
            self.model.encoder = self.model.encoder.merge_and_unload()
        self.model.save(folder)
        self.tokenizer.save_pretrained(folder)
