"""What every kind of judge provides."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from adversem_core.labels import Label


@dataclass(frozen=True, slots=True)
class Question:
    claim: str
    evidence: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Verdict:
    prediction: Label | None
    #: The probability of support.
    score: float | None
    #: Why there is no prediction.
    reason: str | None = None
    evidence_cut: bool = False
    #: The server's or the judge's own words, where there is no prediction.
    detail: str | None = None


#: Stands for a verdict whose call is waiting for a batch.
WAITING = Verdict(None, None, "the call is waiting")


class Judge(Protocol):
    """Cheap to make: a model is loaded only when there is something to judge."""

    @property
    def key(self) -> str:
        """Changes whenever its answers might: with its weights, its prompt or its code."""

    def describe(self) -> dict[str, Any]:
        """What a report should say of it."""

    def judge(self, questions: Sequence[Question]) -> list[Verdict]: ...
