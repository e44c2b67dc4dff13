"""Local models that classify a pair of evidence and claim: a plain classifier, a vote or a SemBERT."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from adversem_core.errors import AdversemError
from adversem_core.hashing import content_key, source_key
from adversem_core.judges.base import Judge
from adversem_core.judges.first_check import guess_class_labels
from adversem_core.judges.fixes import format_fix
from adversem_core.judges.judge_file import JudgeFile
from adversem_core.judges.local import LocalJudge
from adversem_core.judges.obvious_pairs import OBVIOUS_PAIRS
from adversem_core.judges.readings import Outputs, SharedReadings
from adversem_core.judges.verdicts import Question, Verdict, make_unanswered, pick_likeliest
from adversem_core.labels import Label
from adversem_core.models.model_files import (
    ModelFiles,
    SemBertDesign,
    UnnamedClasses,
    read_class_labels,
    read_class_names,
    read_design,
)
from adversem_core.models.pairs import TextPair
from adversem_core.models.tracing import Trace
from adversem_core.srl.annotator import Annotator
from adversem_core.store.base import Store
from adversem_core.text.gathering import Gatherer

if TYPE_CHECKING:
    from adversem_core.models.classifier import (
        Classifier,
        ClassifierOutput,
        PairModel,
        VotingClassifier,
    )
    from adversem_core.srl.sembert import SemBertReader
    from adversem_core.srl.sembert_input import AlignedPair


def create_pair_judge(file: JudgeFile, files: ModelFiles, store: Store | None) -> Judge:
    """Return the judge that suits the model's design."""
    try:
        if isinstance(design := read_design(files.folder), SemBertDesign):
            return SemBertJudge(file, files, design, store)
        return VotingJudge(file, files) if design else ClassifierJudge(file, files)
    except UnnamedClasses as unnamed:
        raise _suggest_class_labels(file, files, unnamed) from None


class PairJudge(LocalJudge):
    """A model that classifies (evidence, claim) pairs. Its classes are matched to labels by name."""

    def __init__(self, file: JudgeFile, files: ModelFiles) -> None:
        super().__init__(file, files)
        if file.messages or file.examples:
            entry = "messages" if file.messages else "examples"
            raise file.error(f"{files.name} is a classifier, which reads no {entry}. Remove them.")
        names, labels = read_class_names(files, file.labels), read_class_labels(files, file.labels)
        self.output_labels = dict(zip(names, labels, strict=True))

    @property
    @abstractmethod
    def _model(self) -> "PairModel": ...

    @property
    def _gatherer(self) -> Gatherer:
        if trained := self._trained_gatherer:
            return trained
        # Without a class for it, a contradiction in the wider view could not overrule the core.
        is_nli = type(self) is ClassifierJudge and Label.REFUTES in self.output_labels.values()
        return Gatherer(has_core=is_nli)

    def _count_input_tokens(self, question: Question) -> int:
        texts = " ".join(question.evidence), question.claim
        return sum(map(self._count_tokens, texts)) + self._model.tokens_around_a_pair


class ClassifierJudge(PairJudge):
    """A sequence classifier, which reads the evidence and the claim as one pair."""

    #: Set if a stacked judge will read the same pairs.
    readings: SharedReadings | None = None

    def describe(self) -> dict[str, Any]:
        return super().describe() | {"precision": self.file.precision}

    @cached_property
    def _model(self) -> "Classifier":
        from adversem_core.models.classifier import Classifier

        return Classifier(self.files, self.file.labels, in_bf16=self.file.precision == "bf16")

    def trace(self, question: Question) -> Trace:
        return self._model.trace(TextPair.from_passages(question.evidence, question.claim))

    def _run_model(self, questions: Sequence[Question]) -> list[Verdict]:
        pairs = [TextPair.from_passages(each.evidence, each.claim) for each in questions]
        return list(map(make_verdict, self._read(pairs)))

    def _read(self, pairs: Sequence[TextPair]) -> Outputs:
        if self.readings is None:
            return self._model.read(pairs)
        model = content_key(self.files.key, self.file.precision, self.output_labels)
        outputs, self._seconds_saved = self.readings.read(model, pairs, self._model.read)
        return outputs


class VotingJudge(ClassifierJudge):
    """A classifier that judges each piece of the evidence and takes a majority vote."""

    def describe(self) -> dict[str, Any]:
        return super().describe() | {"architecture": "vote"}

    def trace(self, question: Question) -> Trace:
        return self._model.trace_vote(question.claim, question.evidence)

    @cached_property
    def _model(self) -> "VotingClassifier":
        from adversem_core.models.classifier import VotingClassifier

        return VotingClassifier(self.files, self.file.labels)

    def _choose_chunk_size(self, question: Question) -> None:
        """Never split the evidence, as chunks would be combined by another rule than the vote."""

    def _run_model(self, questions: Sequence[Question]) -> list[Verdict]:
        return list(map(make_verdict, self._model.vote([(q.claim, q.evidence) for q in questions])))


@dataclass(frozen=True, slots=True)
class _SemBertChunk(Question):
    #: The passages that its evidence was taken from. Their roles are cached, and a chunk's are not.
    passages: tuple[str, ...] = ()


def _get_passages(question: Question) -> tuple[str, ...]:
    return question.passages if isinstance(question, _SemBertChunk) else question.evidence


class SemBertJudge(PairJudge):
    """A trained SemBERT. It takes semantic roles from the run's cache, and labels any new text."""

    is_picklable = False  # it adds to the run's cache of roles

    def __init__(
        self, file: JudgeFile, files: ModelFiles, design: SemBertDesign, store: Store | None = None
    ) -> None:
        super().__init__(file, files)
        self._design = design
        self._annotator = Annotator(design.spacy_model, design.role_model, store)

    def describe(self) -> dict[str, Any]:
        design = self._design.model_dump(include={"architecture", "tag_set", "join"})
        return super().describe() | design

    def judge(self, questions: Sequence[Question]) -> list[Verdict]:
        self._annotator(text for each in questions for text in (each.claim, *_get_passages(each)))
        return super().judge(questions)

    def split_into_chunks(self, question: Question) -> list[Question]:
        parts, passages = super().split_into_chunks(question), _get_passages(question)
        return [_SemBertChunk(part.claim, part.evidence, passages=passages) for part in parts]

    def trace(self, question: Question) -> Trace:
        return self._model.trace(self._align(question))

    @property
    def _input_key(self) -> str:
        return content_key(self._annotator.key, source_key("adversem_core.srl"))

    @cached_property
    def _model(self) -> "SemBertReader":
        from adversem_core.srl.sembert import SemBertReader

        return SemBertReader(
            self.files, self._design, list(self.output_labels.values()), self._annotator
        )

    def _align(self, question: Question) -> "AlignedPair":
        aligner = self._model.aligner
        return aligner.add_tags(
            aligner.tokenize(question.claim, question.evidence), _get_passages(question)
        )

    def _run_model(self, questions: Sequence[Question]) -> list[Verdict]:
        rows = list(map(self._align, questions))
        return [
            replace(make_verdict(output), propositions_cut=row.propositions_cut)
            for row, output in zip(rows, self._model.read(rows), strict=True)
        ]


def make_verdict(output: "ClassifierOutput | None") -> Verdict:
    if output is None:
        return make_unanswered("the claim alone is longer than the model's window")
    return replace(pick_likeliest(output.probabilities), evidence_cut=output.evidence_cut)


def _suggest_class_labels(
    file: JudgeFile, files: ModelFiles, unnamed: UnnamedClasses
) -> AdversemError:
    """Return an error that suggests labels for classes such as LABEL_0, if they can be inferred."""

    def make_judge(labels: dict[str, Label]) -> Judge:
        return ClassifierJudge(file.model_copy(update={"labels": labels}), files)

    if file.labels or not (labels := guess_class_labels(unnamed.names, make_judge)):
        return unnamed
    return AdversemError(
        f"The classes of {files.name} have no names under id2label, but {len(OBVIOUS_PAIRS)} obvious "
        f"pairs suggest this mapping. {format_fix(file, {'labels': labels})}"
    )
