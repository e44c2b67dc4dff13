"""A sequence classifier that gives each pair of texts a probability for each label."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any

import torch
import transformers

from adversem_core.labels import Label
from adversem_core.models.classes import class_labels
from adversem_core.models.hub import ModelFiles
from adversem_core.models.loading import load, on_device, tokens_per_batch
from adversem_core.models.pairs import Pair, batches_by_length, count_tokens, encode, traced_pair
from adversem_core.models.short_cuts import skip_unreachable_positions, skip_unread_tokens
from adversem_core.models.tracing import Trace

_USUAL_WINDOW = 512


@dataclass(frozen=True, slots=True)
class Reading:
    probabilities: dict[Label, float]
    evidence_cut: bool


def load_pretrained(files: ModelFiles, classes: int | None = None) -> tuple[Any, Any]:
    """The tokenizer and the classifier in *files*. An adapter may bring a head of more *classes*."""
    options: dict[str, Any] = {"num_labels": classes} if classes and files.base else {}
    tokenizer, model = load(files, transformers.AutoModelForSequenceClassification, **options)
    skip_unreachable_positions(model)
    skip_unread_tokens(model)
    return tokenizer, model


def window_of(tokenizer: Any) -> int:
    """The most tokens that the model takes; tokenizers that state none give a huge number."""
    stated = int(tokenizer.model_max_length)
    return stated if stated < 1_000_000 else _USUAL_WINDOW


class PairModel:
    """What models share that read the evidence and the claim as a pair."""

    def __init__(self, tokenizer: Any, model: Any, labels: Sequence[Label]) -> None:
        self._tokenizer, self._model, self.labels = tokenizer, on_device(model), labels
        self.window = window_of(tokenizer)
        self.tokens_around_a_pair: int = tokenizer.num_special_tokens_to_add(pair=True)

    def count_tokens(self, text: str) -> int:
        return count_tokens(self._tokenizer, text)

    def _reading(self, shares: Sequence[float], evidence_cut: bool = False) -> Reading:
        """Two classes may stand for one label."""
        probabilities = dict.fromkeys(self.labels, 0.0)
        for label, share in zip(self.labels, shares, strict=True):
            probabilities[label] += share
        return Reading(probabilities, evidence_cut)


class Classifier(PairModel):
    def __init__(
        self, files: ModelFiles, mapping: Mapping[str, Label] | None = None, in_bf16: bool = False
    ) -> None:
        labels = class_labels(files, mapping)
        super().__init__(*load_pretrained(files, len(labels)), labels)
        self._in_bf16 = in_bf16

    def read(self, pairs: Sequence[Pair]) -> list[Reading | None]:
        """A reading of each pair, in order; None where the claim alone overflows the window."""
        encoded = {
            index: tokens
            for index, pair in enumerate(pairs)
            if (tokens := encode(self._tokenizer, pair, self.window)) is not None
        }
        readings: list[Reading | None] = [None] * len(pairs)
        lengths = {index: len(tokens) for index, tokens in encoded.items()}
        for batch in batches_by_length(lengths, tokens_per_batch(self._model.device)):
            inputs = self._tokenizer.pad([encoded[i].features for i in batch], return_tensors="pt")
            with torch.inference_mode(), self._precision():
                logits = self._model(**inputs.to(self._model.device)).logits
            for index, row in zip(batch, logits.float().softmax(-1).tolist(), strict=True):
                readings[index] = self._reading(row, encoded[index].evidence_cut)
        return readings

    def _precision(self) -> AbstractContextManager[Any]:
        device = self._model.device.type
        return torch.autocast(device, torch.bfloat16) if self._in_bf16 else nullcontext()

    def trace(self, pair: Pair) -> Trace:
        model, (inputs, units) = self._model, traced_pair(self._tokenizer, pair, self.window)
        inputs = inputs.to(model.device)
        embeddings = model.get_input_embeddings()
        return Trace(model, lambda: model(**inputs).logits, self.labels, units, embeddings)
