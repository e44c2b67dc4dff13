"""Extraction in child processes, as only a process can be stopped when a file makes a parser spin.

Each request is a line of JSON and then the body; each answer is a line of JSON.
"""

import asyncio
import faulthandler
import json
import os
import sys
from asyncio.subprocess import DEVNULL, PIPE, Process
from contextlib import suppress

from adversem_core.errors import AdversemError
from adversem_core.ingest.web.extraction import Extracted, extract
from adversem_core.ingest.web.pages import Outcome, Unusable

_MOST_PROCESSES = 4
_LONGEST_ANSWER = 2**31
_READY = b"ready\n"


class Extractors:
    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._slots = asyncio.Semaphore(min(_MOST_PROCESSES, os.cpu_count() or 1))
        self._started: list[Process] = []
        self._idle: list[Process] = []

    async def extract(self, body: bytes, content_type: str) -> Extracted:
        async with self._slots:
            child = self._idle.pop() if self._idle else await self._start()
            assert child.stdin and child.stdout
            child.stdin.write(_line([len(body), content_type, self._seconds]) + body)
            line = await child.stdout.readline()
            if not line.endswith(b"\n"):
                detail = f"its text was not extracted in {self._seconds:g} s, or the parser crashed"
                raise Unusable(Outcome.TIMED_OUT, detail)
            self._idle.append(child)
        outcome, answer = json.loads(line)
        if outcome != Outcome.FETCHED:
            raise Unusable(Outcome(outcome), answer, outcome == Outcome.RATE_LIMITED)
        return Extracted(*answer)

    async def close(self) -> None:
        for child in self._started:
            with suppress(ProcessLookupError):
                child.kill()
            await child.communicate()

    async def _start(self) -> Process:
        # Not multiprocessing, which would run the caller's main script again.
        child = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", __name__),
            stdin=PIPE,
            stdout=PIPE,
            stderr=DEVNULL,
            env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)},
            limit=_LONGEST_ANSWER,
            start_new_session=True,  # Ctrl-C is the parent's to handle
        )
        self._started.append(child)
        assert child.stdout
        if await child.stdout.readline() != _READY:
            raise AdversemError(
                f"Cannot start the process that reads pages. `python -m {__name__}` shows why."
            )
        return child


def _line(value: object) -> bytes:
    return json.dumps(value).encode() + b"\n"


def _serve() -> None:
    requests, answers, sys.stdout = sys.stdin.buffer, sys.stdout.buffer, sys.stderr
    answers.write(_READY)
    answers.flush()
    while request := requests.readline():
        size, content_type, seconds = json.loads(request)
        body = requests.read(size)
        # This ends the process even inside a C library, and even if the parent is gone.
        faulthandler.dump_traceback_later(seconds, exit=True)
        try:
            answer = _line([Outcome.FETCHED, extract(body, content_type)])
        except Unusable as failure:
            answer = _line([failure.outcome, failure.detail])
        faulthandler.cancel_dump_traceback_later()
        answers.write(answer)
        answers.flush()


if __name__ == "__main__":
    _serve()
