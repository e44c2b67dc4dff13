"""The process that a user's function runs in, so that a hang or a crash ends only that process."""

import json
import time
from dataclasses import asdict
from pathlib import Path
from typing import Any

from adversem_core.errors import AdversemError
from adversem_core.judges.function_source import Source
from adversem_core.judges.verdicts import TIMED_OUT, no_answer_in
from adversem_core.processes import ChildProcess
from adversem_core.redaction import redacted

RAISED = "the judge raised an error"

_WORKER = Path(__file__).with_name("function_worker.py")
_SECONDS_TO_IMPORT = 300
_SECONDS_TO_END = 3


class Failure(Exception):
    """A call gave no answers. *reason* is a fixed phrase; *is_fatal* means the process is gone."""

    def __init__(self, reason: str, detail: str, is_fatal: bool = False) -> None:
        super().__init__(reason, detail)
        self.reason, self.detail, self.is_fatal = reason, detail, is_fatal


class FunctionProcess:
    """Started by the first call, and again by the first after a fatal failure."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._process: ChildProcess | None = None

    def call(self, arguments: Any, keywords: dict[str, Any], wait: float) -> tuple[Any, float]:
        """What the function returned, and the seconds that it took."""
        if self._process is None:
            self._start(list(keywords))
        started = time.monotonic()
        return self._exchange([arguments, keywords], wait), time.monotonic() - started

    def stop(self, seconds: float = _SECONDS_TO_END) -> int | None:
        """Let it end by itself within *seconds*, then end it and all that it started."""
        process, self._process = self._process, None
        return process.stop(seconds) if process else None

    def _start(self, keywords: list[str]) -> None:
        # -B: bytecode from within the same second would hide an edit. Its prints go to stderr.
        self._process = ChildProcess(["-B", str(_WORKER)], stdout=2)
        try:
            self._exchange({**asdict(self._source), "keywords": keywords}, _SECONDS_TO_IMPORT)
        except Failure as failure:
            self.stop()
            raise AdversemError(
                f"Cannot load {self._source.function} from {self._source.module}: "
                f"{redacted(failure.detail)}. See docs/judges.md."
            ) from None

    def _exchange(self, request: Any, wait: float) -> Any:
        assert self._process
        try:
            # As JSON, so that neither process has to import a class of the other's.
            self._process.send(json.dumps(request))
            reply = json.loads(self._process.receive(wait))
        except TimeoutError:
            self.stop(0)
            raise Failure(TIMED_OUT, no_answer_in(wait), is_fatal=True) from None
        except KeyboardInterrupt:
            self.stop(0)
            raise
        except EOFError:
            detail = f"exit code {self.stop()}"
            raise Failure("the judge's process ended", detail, is_fatal=True) from None
        if "raised" in reply:
            raise Failure(RAISED, reply["raised"])
        return reply["returned"]
