"""A transformers classifier as a judge, its classes matched to labels by their names."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from adversem_core.hashing import content_key, source_key
from adversem_core.judges.base import Question, Verdict
from adversem_core.labels import Label
from adversem_core.models.classes import class_labels
from adversem_core.models.hub import ModelFiles
from adversem_core.models.pairs import Pair

if TYPE_CHECKING:
    from adversem_core.models.classifier import Classifier, Reading


class ClassifierJudge:
    def __init__(self, files: ModelFiles) -> None:
        self.files = files
        self._labels = class_labels(files)

    @cached_property
    def key(self) -> str:
        return content_key(self.files.key, source_key(__name__), source_key("adversem_core.models"))

    def describe(self) -> dict[str, Any]:
        base = self.files.base or self.files
        return {"model": base.name, "model_key": base.key, "labels": list(self._labels)}

    @cached_property
    def _classifier(self) -> "Classifier":
        from adversem_core.models.classifier import Classifier

        return Classifier(self.files)

    def judge(self, questions: Sequence[Question]) -> list[Verdict]:
        pairs = [Pair.of(question.evidence, question.claim) for question in questions]
        return list(map(_verdict, self._classifier.read(pairs)))


def _verdict(reading: "Reading | None") -> Verdict:
    if reading is None:
        return Verdict(None, None, "the claim alone is longer than the model's window")
    probabilities = reading.probabilities
    if not all(map(math.isfinite, probabilities.values())):
        return Verdict(None, None, "the model's output is not a number")
    best = max(probabilities, key=probabilities.__getitem__)
    return Verdict(best, probabilities[Label.SUPPORTS], evidence_cut=reading.evidence_cut)
