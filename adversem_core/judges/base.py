"""What every kind of judge provides."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

from adversem_core.judges.judge_file import JudgeFile
from adversem_core.judges.verdicts import Question, Verdict, combined
from adversem_core.text.chunks import chunks_of
from adversem_core.text.tokens import estimated_tokens


class Judge(ABC):
    """Cheap to make: a model is loaded only when there is something to judge."""

    #: Whether it may change behind its name.
    is_remote = False
    #: Whether it may answer one question in two ways.
    may_vary = False
    #: Whether it can be put a question of our own, as a file of answers cannot.
    takes_any_question = True
    #: The columns of the data that its questions must carry.
    columns: tuple[str, ...] = ()
    #: Verdicts are saved so many at a time, and a kill loses no more.
    questions_per_shard = 128

    def __init__(self, file: JudgeFile) -> None:
        self.file = file

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.rest()

    @property
    @abstractmethod
    def key(self) -> str:
        """Changes whenever its answers might: with its weights, its prompt or its code."""

    @abstractmethod
    def describe(self) -> dict[str, Any]:
        """What a report should say of it: at least `model` and `model_key`."""

    def judge(self, questions: Sequence[Question]) -> list[Verdict]:
        """A verdict for each question, in order. A fault that concerns one question is its verdict."""
        parts = list(map(self.parts, questions))
        verdicts = iter(self._answer([part for each in parts for part in each]))
        return [combined([next(verdicts) for _ in each]) for each in parts]

    def parts(self, question: Question) -> list[Question]:
        """The question itself, or one for each chunk of its evidence."""
        if not (size := self.file.chunk_tokens or self._room(question)):
            return [question]
        chunks = chunks_of(question.evidence, size, self._count_tokens)
        return [replace(question, evidence=chunk) for chunk in chunks]

    def cost(self, verdict: Verdict) -> float | None:
        """In US dollars, if the judge has a price."""
        price = self.file.price_per_call
        return None if price is None else price * verdict.chunks

    def rest(self) -> None:  # noqa: B027
        """Give up any model or process. The next question brings it back."""

    @abstractmethod
    def _answer(self, questions: Sequence[Question]) -> list[Verdict]: ...

    def _room(self, question: Question) -> int | None:
        """The tokens of evidence that one chunk may hold; None to leave the evidence whole."""
        return None

    def _count_tokens(self, text: str) -> int:
        return estimated_tokens(text)
