"""A trained SemBERT as a judge. It takes roles from the run's cache, and labels what that lacks."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from adversem_core.hashing import content_key, source_key
from adversem_core.judges.judge_file import JudgeFile
from adversem_core.judges.local import PairJudge, verdict_of
from adversem_core.judges.verdicts import Question, Verdict
from adversem_core.models.design import SemBertDesign
from adversem_core.models.hub import ModelFiles
from adversem_core.models.tracing import Trace
from adversem_core.srl.annotator import Annotator
from adversem_core.store.base import Store

if TYPE_CHECKING:
    from adversem_core.srl.alignment import Aligned
    from adversem_core.srl.reader import SemBertReader


@dataclass(frozen=True, slots=True)
class _Part(Question):
    #: The passages that its evidence was taken from. Their roles are cached, and a chunk's are not.
    whole: tuple[str, ...] = ()


def _whole(question: Question) -> tuple[str, ...]:
    return question.whole if isinstance(question, _Part) else question.evidence


class SemBertJudge(PairJudge):
    can_travel = False  # it adds to the run's cache of roles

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
        self._annotator(text for each in questions for text in (each.claim, *_whole(each)))
        return super().judge(questions)

    def parts(self, question: Question) -> list[Question]:
        parts = super().parts(question)
        return [_Part(part.claim, part.evidence, whole=_whole(question)) for part in parts]

    def trace(self, question: Question) -> Trace:
        return self._model.trace(self._aligned(question))

    @property
    def _input_key(self) -> str:
        return content_key(self._annotator.key, source_key("adversem_core.srl"))

    @cached_property
    def _model(self) -> "SemBertReader":
        from adversem_core.srl.reader import SemBertReader

        return SemBertReader(self.files, self._design, list(self.words.values()), self._annotator)

    def _aligned(self, question: Question) -> "Aligned":
        aligner = self._model.aligner
        return aligner.tagged(aligner.subwords(question.claim, question.evidence), _whole(question))

    def _read(self, questions: Sequence[Question]) -> list[Verdict]:
        rows = list(map(self._aligned, questions))
        return [
            replace(verdict_of(reading), propositions_cut=row.propositions_cut)
            for row, reading in zip(rows, self._model.read(rows), strict=True)
        ]
