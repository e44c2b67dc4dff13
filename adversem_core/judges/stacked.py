"""The stacked judge: a classifier's scores and the statement's new words, under learnt weights."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from adversem_core.errors import AdversemError
from adversem_core.hashing import content_key
from adversem_core.judges.base import Judge
from adversem_core.judges.classifiers import ClassifierJudge
from adversem_core.judges.judge_file import JudgeFile
from adversem_core.judges.readings import SharedReadings
from adversem_core.judges.verdicts import Question, Verdict, make_unanswered
from adversem_core.labels import Label
from adversem_core.models.model_files import (
    ModelFiles,
    StackedDesign,
    find_model,
    read_training_record,
)
from adversem_core.models.pairs import TextPair
from adversem_core.models.tracing import Trace
from adversem_core.text.gathering import Gatherer
from adversem_core.text.novelty import measure_novelty

if TYPE_CHECKING:
    from adversem_core.models.classifier import ClassifierOutput

#: Log-odds are divided by this, to be on the scale of the other features.
ODDS_UNIT = 5
_LEAST_PROBABILITY = 1e-9

Features = dict[str, float]


@dataclass(frozen=True, slots=True)
class Reading:
    """A classifier's probabilities for a statement and one view of its evidence."""

    supports: float
    refutes: float
    neither: float

    @classmethod
    def from_output(cls, output: "ClassifierOutput | None") -> "Reading | None":
        """Return None if there is no output, or it is no number."""
        if output is None or not all(
            map(math.isfinite, shares := [*output.probabilities.values()])
        ):
            return None
        groups = group_classes(list(output.probabilities))
        return cls(*(sum(shares[n] for n in group) for group in groups))


def group_classes(labels: Sequence[Label]) -> list[list[int]]:
    """Return the places in *labels* of each field of a `Reading`. Lacking REFUTES, any refusal refutes.

    >>> group_classes([Label.NOT_SUPPORTED, Label.SUPPORTS])
    [[1], [0], []]
    """
    refusals = set(labels) - {Label.SUPPORTS}
    refuting = refusals & {Label.REFUTES} or refusals
    groups = {Label.SUPPORTS}, refuting, refusals - refuting
    return [[n for n, label in enumerate(labels) if label in group] for group in groups]


def choose_gatherer(labels: Sequence[Label]) -> Gatherer:
    """Return how a classifier with these *labels* gathers evidence, as a judge by itself."""
    return Gatherer(has_core=Label.REFUTES in labels)


def list_pairs(gatherer: Gatherer, statement: Question) -> list[TextPair]:
    """Return what the classifier reads of *statement*: the same as it does as a judge by itself."""
    views = gatherer.list_views(statement.claim, statement.evidence)
    return [TextPair.from_passages(view, statement.claim) for view in views]


def extract_features(statement: Question, readings: Sequence[Reading]) -> Features:
    """Return the statement's features, given a reading of each view, the widest first.

    A contradiction counts only as far as every view shows it: evidence on another matter looks like one.
    """
    widest = readings[0]
    is_refuted = widest.refutes > max(widest.supports, widest.neither)
    best = widest if is_refuted else max(readings, key=lambda each: each.supports)
    return measure_novelty(statement.claim, statement.evidence) | {
        "doubt": _to_odds(best.refutes + best.neither, best.supports),
        "contradiction": min(_to_odds(r.refutes, r.supports + r.neither) for r in readings),
    }


def _to_odds(part: float, rest: float) -> float:
    return math.log((part + _LEAST_PROBABILITY) / (rest + _LEAST_PROBABILITY)) / ODDS_UNIT


def compute_risk(design: StackedDesign, features: Features) -> float:
    """Return the log-odds, before calibration, that the statement has either kind of error."""
    added, conflicting = (
        sum(weight * features.get(name, 1) for name, weight in weights.items())
        for weights in (design.addition, design.conflict)
    )
    return float(np.logaddexp(added, conflicting))


def compute_score(design: StackedDesign, risk: float) -> float:
    """Return the probability of support for an answer whose weakest statement has *risk*."""
    return math.exp(-np.logaddexp(0, design.slope * risk + design.intercept))


def find_stacked_base(files: ModelFiles, design: StackedDesign) -> ModelFiles:
    """Return the classifier under a stacked judge. An exported one has it in its own folder."""
    if design.base_model is None:
        return files
    base = find_model(design.base_model)
    if not base.revision and base.key != design.base_key:
        raise AdversemError(
            f"{base.name} has changed since {files.name} was trained on it. Restore it, or train again."
        )
    return base


def share_readings(judges: Collection[Judge]) -> None:
    """Let the judges read each pair once between them, if any is stacked."""
    if any(isinstance(judge, StackedJudge) for judge in judges):
        shared = SharedReadings()
        for judge in judges:
            if isinstance(judge, ClassifierJudge):
                judge.readings = shared


class StackedJudge(ClassifierJudge):
    """Judges a statement by all of its evidence, of which the classifier reads what bears on it."""

    can_explain = False

    def __init__(self, file: JudgeFile, files: ModelFiles, design: StackedDesign) -> None:
        if file.chunk_tokens or file.by_sentence is False or file.template:
            raise file.error(
                "this judge reads by sentence, as it was trained to. Remove by_sentence, "
                "chunk_tokens and template."
            )
        super().__init__(file, find_stacked_base(files, design))
        self._record, self._design = read_training_record(files.folder), design
        self.readings = SharedReadings()

    @property
    def training_record(self) -> dict[str, Any]:
        return self._record

    def describe(self) -> dict[str, Any]:
        labels = [Label.SUPPORTS, Label.NOT_SUPPORTED]
        return super().describe() | {"architecture": "stacked", "labels": labels}

    @property
    def _input_key(self) -> str:
        return content_key(self._design.model_dump(), self.training_record.get("evidence"))

    @property
    def _gatherer(self) -> Gatherer:
        return self._trained_gatherer or choose_gatherer(list(self.output_labels.values()))

    def list_views(self, statement: Question) -> list[Question]:
        return [statement]

    def split_into_chunks(self, question: Question) -> list[Question]:
        return [question]

    def trace(self, question: Question) -> Trace:
        raise AdversemError(
            f"{self.file.title} also counts words, which has no gradient. Explain its base instead: "
            f"--judge hf:{self.files.name}"
        )

    def _run_model(self, questions: Sequence[Question]) -> list[Verdict]:
        pairs = [list_pairs(self._gatherer, question) for question in questions]
        every = [pair for own in pairs for pair in own]
        read = dict(zip(every, map(Reading.from_output, self._read(every)), strict=True))
        return [
            self._decide(question, own, [read[pair] for pair in own])
            for question, own in zip(questions, pairs, strict=True)
        ]

    def _decide(
        self, question: Question, pairs: Sequence[TextPair], readings: Sequence[Reading | None]
    ) -> Verdict:
        if len(usable := list(filter(None, readings))) < len(readings):
            return make_unanswered("the claim alone is longer than the model's window")
        design = self._design
        score = compute_score(design, compute_risk(design, extract_features(question, usable)))
        return Verdict(
            Label.SUPPORTS if score >= design.threshold else Label.NOT_SUPPORTED,
            score,
            evidence_cut=pairs[0].evidence != " ".join(question.evidence),
        )
