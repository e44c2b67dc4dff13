"""A user's Python function as a judge. One bad row costs only itself."""

import json
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from adversem_core.hashing import content_key, file_key
from adversem_core.judges import templates
from adversem_core.judges.answers import AnswerReader
from adversem_core.judges.base import Judge
from adversem_core.judges.function_process import RAISED, Failure, FunctionProcess
from adversem_core.judges.function_source import Source
from adversem_core.judges.judge_file import JudgeFile
from adversem_core.judges.obvious import OBVIOUS
from adversem_core.judges.verdicts import GIVEN_UP, Question, Verdict, unanswered
from adversem_core.redaction import redacted
from adversem_core.text.files import expanded

# Without a timeout of the user's, a call is given many times as long as the slowest so far.
_FIRST_WAIT, _LEAST_WAIT, _LONGEST_WAIT, _TIMES_THE_SLOWEST = 60, 15, 900, 30
_TRIES_TO_REVIVE = 3


class FunctionJudge(Judge):
    kind = "python"
    usage = "python:MODULE:FUNCTION"
    description = "a function"
    entries = (
        *("field", "pattern", "scale", "chunk_tokens", "timeout", "price_per_call"),
        *("columns", "files", "batch_size", "remote"),
    )
    may_vary = True

    def __init__(self, file: JudgeFile) -> None:
        super().__init__(file)
        self._source, self._reader = Source.of(file), AnswerReader(file)
        self._process = FunctionProcess(self._source)
        self.is_remote = file.remote
        self.questions_per_shard = file.batch_size * (1 if file.remote else 4)
        self.columns = tuple(name for name in file.columns if not templates.is_built_in(name))
        self._slowest: float | None = None
        self._last_failure: Failure | None = None

    @cached_property
    def key(self) -> str:
        paths = [expanded(self.file.beside(name)) for name in self.file.files]
        if missing := [path for path in paths if not path.exists()]:
            raise self.file.error(f"files lists {missing[0]}, which is not there. Check the path.")
        code = self._source.key, list(map(file_key, paths))
        return content_key(code, self.file.columns, self.file.chunk_tokens, self._reader.key)

    def describe(self) -> dict[str, Any]:
        return {"model": self.file.target, "model_key": self._source.key}

    def rest(self) -> None:
        self._process.stop()

    def answer(self, questions: Sequence[Question]) -> list[Verdict]:
        size = self.file.batch_size
        batches = (questions[start : start + size] for start in range(0, len(questions), size))
        return [verdict for batch in batches for verdict in self._isolating_faults(batch)]

    def _isolating_faults(self, batch: Sequence[Question]) -> list[Verdict]:
        if self._last_failure:
            return [unanswered(GIVEN_UP, self._last_failure.reason)] * len(batch)
        try:
            answers, seconds = self._call(batch)
        except Failure as failure:
            if failure.is_fatal and not self._revives(batch[0]):
                self._last_failure = failure
            if len(batch) == 1 or self._last_failure:
                return [unanswered(failure.reason, redacted(failure.detail))] * len(batch)
            # One by one: halving would pay for most rows several times, or wait out a hang again.
            return [self._isolating_faults([question])[0] for question in batch]
        verdicts = map(self._verdict, answers, batch)
        return [replace(verdict, seconds=seconds / len(batch)) for verdict in verdicts]

    def _verdict(self, answer: Any, question: Question) -> Verdict:
        match answer:
            case {"raised": str(error)}:  # an exception in a row's place
                return unanswered(RAISED, redacted(error))
        return self._reader.read(answer, question)

    def _revives(self, question: Question) -> bool:
        """Whether the fault was the row's. If an easy question ends the same way, all would."""
        easy = replace(question, claim=OBVIOUS[0].claim, evidence=(OBVIOUS[0].evidence,))
        for _ in range(1 if self._slowest is None else _TRIES_TO_REVIVE):
            try:
                self._call([easy])
            except Failure as failure:
                if failure.is_fatal:
                    continue
            return True
        return False

    def _call(self, batch: Sequence[Question]) -> tuple[list[Any], float]:
        arguments = [q.claim for q in batch], [q.evidence_text for q in batch]
        columns = {name: [templates.value_of(name, q) for q in batch] for name in self.file.columns}
        answers, seconds = self._process.call(arguments, columns, self._wait)
        self._slowest = max(seconds, self._slowest or 0)
        if not isinstance(answers, list):
            raise Failure("the judge returned no list", json.dumps(answers))
        if len(answers) != len(batch):
            detail = f"{len(answers):,} for {len(batch):,}"
            raise Failure("the judge returned the wrong number of answers", detail)
        return answers, seconds

    @property
    def _wait(self) -> float:
        if self.file.timeout or self._slowest is None:
            return self.file.timeout or _FIRST_WAIT
        return min(_LONGEST_WAIT, max(_LEAST_WAIT, _TIMES_THE_SLOWEST * self._slowest))
