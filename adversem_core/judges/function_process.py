"""The process that a user's function runs in, so that a hang or a crash ends only that process."""

import json
import subprocess
import sys
import threading
import time
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import IO, Any

import psutil

from adversem_core.errors import AdversemError
from adversem_core.judges.function_source import Source
from adversem_core.judges.verdicts import TIMED_OUT, no_answer_in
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
        self._process: subprocess.Popen[bytes] | None = None
        self._lines: SimpleQueue[bytes] = SimpleQueue()

    def call(self, arguments: Any, keywords: dict[str, Any], wait: float) -> tuple[Any, float]:
        """What the function returned, and the seconds that it took."""
        if self._process is None:
            self._start(list(keywords))
        started = time.monotonic()
        return self._exchange([arguments, keywords], wait), time.monotonic() - started

    def stop(self, seconds: float = _SECONDS_TO_END) -> int | None:
        """Let it end by itself within *seconds*, then end it and all that it started."""
        process, self._process = self._process, None
        if process is None or process.stdin is None:
            return None
        children = []
        with suppress(psutil.Error):
            children = psutil.Process(process.pid).children(recursive=True)
        with suppress(OSError):
            process.stdin.close()
        with suppress(subprocess.TimeoutExpired):
            process.wait(seconds)
        process.kill()
        for child in children:
            with suppress(psutil.Error):
                child.kill()
        return process.wait()

    def _start(self, keywords: list[str]) -> None:
        # -B: bytecode from within the same second would hide an edit. -P: our folder is not theirs.
        command, pipe = [sys.executable, "-B", "-P", str(_WORKER)], subprocess.PIPE
        self._process = subprocess.Popen(command, stdin=pipe, stdout=pipe, start_new_session=True)
        self._lines = SimpleQueue()
        threading.Thread(
            target=_relay, args=(self._process.stdout, self._lines), daemon=True
        ).start()
        try:
            self._exchange({**asdict(self._source), "keywords": keywords}, _SECONDS_TO_IMPORT)
        except Failure as failure:
            self.stop()
            raise AdversemError(
                f"Cannot load {self._source.function} from {self._source.module}: "
                f"{redacted(failure.detail)}. See docs/judges.md."
            ) from None

    def _exchange(self, request: Any, wait: float) -> Any:
        assert self._process and self._process.stdin
        try:
            with suppress(OSError):  # it has ended, which the next line shows
                self._process.stdin.write(json.dumps(request).encode() + b"\n")
                self._process.stdin.flush()
            line = self._lines.get(timeout=wait)
        except Empty:
            self.stop(0)
            raise Failure(TIMED_OUT, no_answer_in(wait), is_fatal=True) from None
        except KeyboardInterrupt:
            self.stop(0)
            raise
        if not line.endswith(b"\n"):
            raise Failure("the judge's process ended", f"exit code {self.stop()}", is_fatal=True)
        if "raised" in (reply := json.loads(line)):
            raise Failure(RAISED, reply["raised"])
        return reply["returned"]


def _relay(stream: IO[bytes], lines: SimpleQueue[bytes]) -> None:
    with stream:
        for line in stream:
            lines.put(line)
    lines.put(b"")
