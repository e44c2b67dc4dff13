"""An encoder with a classification head: its own, or a new one for the dataset's labels."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
import transformers
from peft import PeftModel

from adversem_core.judges.conversation import choices_for
from adversem_core.models.classes import class_labels
from adversem_core.models.classifier import window_of
from adversem_core.models.kinds import ModelKind
from adversem_core.models.loading import load
from adversem_core.models.pairs import Encoded, Pair, encode
from adversem_core.models.short_cuts import skip_unreachable_positions, skip_unread_tokens
from adversem_core.training.learners.base import Learner, named_classes
from adversem_core.training.plan import Job


class ClassifierLearner(Learner[Encoded]):
    def __init__(self, job: Job, **loading: Any) -> None:
        super().__init__(job)
        self._has_new_head = job.base.used_as is ModelKind.ENCODER
        if self._has_new_head:
            self.labels = tuple(choices_for(job.labels))
            loading |= {**named_classes(self.labels), "ignore_mismatched_sizes": True}
        else:
            self.labels = class_labels(job.base)
        kind = transformers.AutoModelForSequenceClassification
        self.tokenizer, model = load(job.base, kind, self._has_new_head, **loading)
        skip_unreachable_positions(model)
        skip_unread_tokens(model)
        self.model = self._tunable(model, "SEQ_CLS")
        self.window = min(job.settings.max_tokens, window_of(self.tokenizer))

    def encode(self, claim: str, evidence: Sequence[str]) -> Encoded:
        whole = encode(self.tokenizer, Pair.of(evidence, claim), sys.maxsize)
        assert whole is not None
        return whole

    def scores(self, model: Any, examples: Sequence[Encoded], device: torch.device) -> torch.Tensor:
        inputs = self.tokenizer.pad([each.features for each in examples], return_tensors="pt")
        logits: torch.Tensor = model(**inputs.to(device)).logits
        return logits

    def save(self, folder: Path) -> None:
        if self._has_new_head and isinstance(self.model, PeftModel):
            # An adapter has no place for the names of its classes.
            self.model = self.model.merge_and_unload()
        super().save(folder)
