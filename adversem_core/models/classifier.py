"""A sequence classifier that gives each pair of texts a probability for each label."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
import transformers

from adversem_core.errors import AdversemError
from adversem_core.labels import Label
from adversem_core.models.classes import class_labels
from adversem_core.models.deberta import skip_unreachable_positions
from adversem_core.models.hub import ModelFiles
from adversem_core.models.pairs import Pair, batches_by_length, encode

_TOKENS_PER_BATCH = 768
_USUAL_WINDOW = 512


@dataclass(frozen=True, slots=True)
class Reading:
    probabilities: dict[Label, float]
    evidence_cut: bool


def load_pretrained(files: ModelFiles) -> tuple[Any, Any]:
    """The tokenizer and the float32 classifier in *files*."""
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        with warnings.catch_warnings(action="ignore"):
            tokenizer = transformers.AutoTokenizer.from_pretrained(files.folder)
            model, loading = transformers.AutoModelForSequenceClassification.from_pretrained(
                files.folder, dtype=torch.float32, output_loading_info=True
            )
    except Exception as error:  # each weight and tokenizer format has errors of its own
        raise AdversemError(
            f"Cannot load {files.name} as a classifier: {str(error).splitlines()[0]}"
        ) from error
    if missing := sorted(loading["missing_keys"]):
        raise AdversemError(
            f"{files.name} has no weights for {', '.join(missing[:3])}, so its verdicts would be "
            "random. Name a model that was trained to classify."
        )
    skip_unreachable_positions(model)
    return tokenizer, model


def window_of(tokenizer: Any) -> int:
    """The most tokens that the model takes; tokenizers that state none give a huge number."""
    stated = int(tokenizer.model_max_length)
    return stated if stated < 1_000_000 else _USUAL_WINDOW


class Classifier:
    def __init__(self, files: ModelFiles) -> None:
        self.labels = class_labels(files)
        self._tokenizer, model = load_pretrained(files.base or files)
        if files.base:
            from peft import PeftModel

            model = PeftModel.from_pretrained(model, files.folder).merge_and_unload()
        self._device = torch.accelerator.current_accelerator(check_available=True) or "cpu"
        self._model = model.to(self._device).eval()

    def read(self, pairs: Sequence[Pair]) -> list[Reading | None]:
        """A reading of each pair, in order; None where the claim alone overflows the window."""
        window = window_of(self._tokenizer)
        encoded = {
            index: tokens
            for index, pair in enumerate(pairs)
            if (tokens := encode(self._tokenizer, pair, window)) is not None
        }
        readings: list[Reading | None] = [None] * len(pairs)
        lengths = {index: len(tokens) for index, tokens in encoded.items()}
        for batch in batches_by_length(lengths, _TOKENS_PER_BATCH):
            inputs = self._tokenizer.pad([encoded[i].features for i in batch], return_tensors="pt")
            with torch.inference_mode():
                rows = self._model(**inputs.to(self._device)).logits.softmax(-1).tolist()
            for index, row in zip(batch, rows, strict=True):
                probabilities = dict(zip(self.labels, row, strict=True))
                readings[index] = Reading(probabilities, encoded[index].evidence_cut)
        return readings
