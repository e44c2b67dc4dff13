"""A user's Python function as a judge. It runs in a child process, so a crash loses one row."""

import json
import sys
import time
from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from adversem_core.errors import AdversemError
from adversem_core.hashing import content_key, file_key
from adversem_core.imports import find_files, follow_imports
from adversem_core.judges import templates
from adversem_core.judges.base import Judge
from adversem_core.judges.judge_file import JudgeFile
from adversem_core.judges.obvious_pairs import OBVIOUS_PAIRS
from adversem_core.judges.verdicts import (
    GIVEN_UP,
    TIMED_OUT,
    Question,
    Verdict,
    describe_timeout,
    make_unanswered,
)
from adversem_core.labels import Label
from adversem_core.llm.engine import Engine
from adversem_core.processes import ChildProcess
from adversem_core.redaction import redact_secrets
from adversem_core.text.files import expand_user

# Without a timeout of the user's, a call is given many times as long as the slowest so far.
_FIRST_TIMEOUT, _MIN_TIMEOUT, _MAX_TIMEOUT, _TIMEOUT_FACTOR = 60, 15, 900, 30
_RESTART_ATTEMPTS = 3


RAISED = "the judge raised an error"

_WORKER = Path(__file__).with_name("function_worker.py")
_SECONDS_TO_IMPORT = 300
_SECONDS_TO_END = 3


class FunctionJudge(Judge):
    """Calls a user's function on batches of questions, and retries a failed batch row by row."""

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
        self._source = FunctionSource.from_judge_file(file)
        self._process = FunctionProcess(self._source)
        self.is_remote = file.remote
        self.questions_per_shard = file.batch_size * (1 if file.remote else 4)
        self.columns = tuple(name for name in file.columns if not templates.is_built_in(name))
        self._slowest: float | None = None
        self._last_failure: FunctionFailure | None = None
        self._engine: Engine | None = None

    @classmethod
    def create(cls, file: JudgeFile, engine: Engine | None, labels: Collection[Label]) -> Judge:
        judge = cls(file)
        judge._engine = engine
        return judge

    @cached_property
    def key(self) -> str:
        """A hash of the function's code, the files that it reads, and the columns that it is given."""
        paths = [expand_user(self.file.resolve_path(name)) for name in self.file.files]
        if missing := [path for path in paths if not path.exists()]:
            raise self.file.error(f"files lists {missing[0]}, which is not there. Check the path.")
        code = self._source.key, list(map(file_key, paths))
        return content_key(code, self.file.columns, self._handling_key)

    def describe(self) -> dict[str, Any]:
        return {"model": self.file.target, "model_key": self._source.key}

    def close(self) -> None:
        self._process.stop()

    def answer(self, questions: Sequence[Question]) -> list[Verdict]:
        size = self.file.batch_size
        batches = (questions[start : start + size] for start in range(0, len(questions), size))
        return [verdict for batch in batches for verdict in self._judge_batch(batch)]

    def _judge_batch(self, batch: Sequence[Question]) -> list[Verdict]:
        if self._last_failure:
            return [make_unanswered(GIVEN_UP, self._last_failure.reason)] * len(batch)
        try:
            answers, seconds = self._call(batch)
        except FunctionFailure as failure:
            if failure.is_fatal and not self._can_restart(batch[0]):
                self._last_failure = failure
            if len(batch) == 1 or self._last_failure:
                return [make_unanswered(failure.reason, redact_secrets(failure.detail))] * len(
                    batch
                )
            if self._engine and (price := self.file.price_per_call):
                self._engine.tracker.ledger.charge(self.file.title, price * len(batch))
            # One by one: halving would pay for most rows several times, or wait out a hang again.
            return [self._judge_batch([question])[0] for question in batch]
        verdicts = map(self._parse_answer, answers, batch)
        return [replace(verdict, seconds=seconds / len(batch)) for verdict in verdicts]

    def _parse_answer(self, answer: Any, question: Question) -> Verdict:
        match answer:
            case {"raised": str(error)}:  # an exception in a row's place
                return make_unanswered(RAISED, redact_secrets(error))
        return self._reader.read(answer, question)

    def _can_restart(self, question: Question) -> bool:
        """Tell whether a new process survives an easy question, so that the crash was the row's fault."""
        easy = replace(
            question, claim=OBVIOUS_PAIRS[0].claim, evidence=(OBVIOUS_PAIRS[0].evidence,)
        )
        for _ in range(1 if self._slowest is None else _RESTART_ATTEMPTS):
            try:
                self._call([easy])
            except FunctionFailure as failure:
                if failure.is_fatal:
                    continue
            return True
        return False

    def _call(self, batch: Sequence[Question]) -> tuple[list[Any], float]:
        arguments = [q.claim for q in batch], [q.evidence_text for q in batch]
        columns = {
            name: [templates.get_placeholder_value(name, q) for q in batch]
            for name in self.file.columns
        }
        answers, seconds = self._process.call(arguments, columns, self._timeout)
        self._slowest = max(seconds, self._slowest or 0)
        if not isinstance(answers, list):
            raise FunctionFailure("the judge returned no list", json.dumps(answers))
        if len(answers) != len(batch):
            detail = f"{len(answers):,} for {len(batch):,}"
            raise FunctionFailure("the judge returned the wrong number of answers", detail)
        return answers, seconds

    @property
    def _timeout(self) -> float:
        if self.file.timeout or self._slowest is None:
            return self.file.timeout or _FIRST_TIMEOUT
        return min(_MAX_TIMEOUT, max(_MIN_TIMEOUT, _TIMEOUT_FACTOR * self._slowest))


class FunctionFailure(Exception):
    """A call gave no answers. *reason* is a fixed phrase; *is_fatal* means the process is gone."""

    def __init__(self, reason: str, detail: str, is_fatal: bool = False) -> None:
        super().__init__(reason, detail)
        self.reason, self.detail, self.is_fatal = reason, detail, is_fatal


@dataclass(frozen=True)
class FunctionSource:
    """Where a user's function is defined. None of the user's code is run to find it."""

    module: str
    function: str
    #: The folders that imports look in, in order.
    search: tuple[str, ...]

    @classmethod
    def from_judge_file(cls, file: JudgeFile) -> "FunctionSource":
        """Locate the function that *file* names, or raise if its module cannot be found."""
        module, _, function = file.target.rpartition(":")
        folders = [*([file.path.parent] if file.path else []), Path.cwd()]
        if module.endswith(".py"):
            script = expand_user(file.resolve_path(module))
            module, folders = script.stem, [script.parent, *folders]
        if not (all(module.split(".")) and all(map(str.isidentifier, function.split(".")))):
            raise file.error("write python:MODULE:FUNCTION, or python:FILE.py:FUNCTION.")
        source = cls(module, function, (*(str(each.absolute()) for each in folders), *sys.path))
        if not find_files(module, source.search, whole=True):
            raise file.error(
                f"there is no module {module} in {folders[0].absolute()} or among the installed "
                "packages. Run the command in its folder, or write python:FILE.py:FUNCTION."
            )
        return source

    @cached_property
    def key(self) -> str:
        """A hash of the function's module and of the user's modules that it imports, at any depth."""
        return content_key(follow_imports([self.module], self.search).keys, self.function)


class FunctionProcess:
    """Runs a user's function in a child process, so that a hang or a crash ends only that process.

    The first call starts the process, as does the first after a fatal failure.
    """

    def __init__(self, source: FunctionSource) -> None:
        self._source = source
        self._process: ChildProcess | None = None

    def call(self, arguments: Any, keywords: dict[str, Any], timeout: float) -> tuple[Any, float]:
        """Call the function, and return its result and the seconds that it took."""
        if self._process is None:
            self._start(list(keywords))
        started = time.monotonic()
        return self._exchange([arguments, keywords], timeout), time.monotonic() - started

    def stop(self, seconds: float = _SECONDS_TO_END) -> int | None:
        """Give the process *seconds* to exit, kill it and its children, and return its exit code."""
        process, self._process = self._process, None
        return process.stop(seconds) if process else None

    def _start(self, keywords: list[str]) -> None:
        # -B: bytecode from within the same second would hide an edit. Its prints go to stderr.
        self._process = ChildProcess(["-B", str(_WORKER)], stdout=2)
        try:
            self._exchange({**asdict(self._source), "keywords": keywords}, _SECONDS_TO_IMPORT)
        except FunctionFailure as failure:
            self.stop()
            raise AdversemError(
                f"Cannot load {self._source.function} from {self._source.module}: "
                f"{redact_secrets(failure.detail)}. See docs/judges.md."
            ) from None

    def _exchange(self, request: Any, timeout: float) -> Any:
        assert self._process
        try:
            # As JSON, so that neither process has to import a class of the other's.
            self._process.send(json.dumps(request))
            reply = json.loads(self._process.receive(timeout))
        except TimeoutError:
            self.stop(0)
            raise FunctionFailure(TIMED_OUT, describe_timeout(timeout), is_fatal=True) from None
        except KeyboardInterrupt:
            self.stop(0)
            raise
        except EOFError:
            detail = f"exit code {self.stop()}"
            raise FunctionFailure("the judge's process ended", detail, is_fatal=True) from None
        if "raised" in reply:
            raise FunctionFailure(RAISED, reply["raised"])
        return reply["returned"]
