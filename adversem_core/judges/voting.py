"""A classifier that judges each piece of the evidence, and goes by the commonest verdict."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from adversem_core.judges.local import ClassifierJudge, verdict_of
from adversem_core.judges.verdicts import Question, Verdict
from adversem_core.models.tracing import Trace

if TYPE_CHECKING:
    from adversem_core.models.voting import Voter


class VotingJudge(ClassifierJudge):
    def describe(self) -> dict[str, Any]:
        return super().describe() | {"architecture": "vote"}

    def trace(self, question: Question) -> Trace:
        return self._model.trace_vote(question.claim, question.evidence)

    @cached_property
    def _model(self) -> "Voter":
        from adversem_core.models.voting import Voter

        return Voter(self.files, self.file.labels)

    def _room(self, question: Question) -> None:
        """Chunks would be combined by another rule than the vote."""

    def _read(self, questions: Sequence[Question]) -> list[Verdict]:
        return list(map(verdict_of, self._model.vote([(q.claim, q.evidence) for q in questions])))
