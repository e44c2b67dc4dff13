"""Extraction in child processes, as only a process can be stopped when a file makes a parser spin."""

import asyncio
import faulthandler
import json
import os
import sys
from subprocess import DEVNULL

from adversem_core.errors import AdversemError
from adversem_core.ingest.web.extraction import Extracted, extract
from adversem_core.ingest.web.pages import Outcome, Unusable
from adversem_core.processes import ChildProcess, ParentConnection

_MOST_PROCESSES = 4


class Extractors:
    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._slots = asyncio.Semaphore(min(_MOST_PROCESSES, os.cpu_count() or 1))
        self._started: list[ChildProcess] = []
        self._idle: list[ChildProcess] = []

    async def extract(self, body: bytes, content_type: str) -> Extracted:
        async with self._slots:
            child = self._idle.pop() if self._idle else await self._start()
            child.send((body, content_type, self._seconds))
            try:
                outcome, answer = json.loads(await asyncio.to_thread(child.receive))
            except EOFError:
                detail = f"its text was not extracted in {self._seconds:g} s, or the parser crashed"
                raise Unusable(Outcome.TIMED_OUT, detail) from None
            self._idle.append(child)
        if outcome != Outcome.FETCHED:
            raise Unusable(Outcome(outcome), answer, outcome == Outcome.RATE_LIMITED)
        return Extracted(*answer)

    async def close(self) -> None:
        for child in self._started:
            child.stop()

    async def _start(self) -> ChildProcess:
        environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
        child = ChildProcess(["-m", __name__], stdout=DEVNULL, stderr=DEVNULL, env=environment)
        self._started.append(child)
        try:
            await asyncio.to_thread(child.receive)
        except EOFError:
            raise AdversemError(
                f"Cannot start the process that reads pages. `python -m {__name__}` shows why."
            ) from None
        return child


def _serve() -> None:
    parent = ParentConnection()
    parent.send("ready")
    for body, content_type, seconds in parent:
        # This ends the process even inside a C library, and even if the parent is gone.
        faulthandler.dump_traceback_later(seconds, exit=True)
        try:
            answer = json.dumps([Outcome.FETCHED, extract(body, content_type)])
        except Unusable as failure:
            answer = json.dumps([failure.outcome, failure.detail])
        faulthandler.cancel_dump_traceback_later()
        parent.send(answer)  # as JSON, since the parsers have string classes of their own


if __name__ == "__main__":
    _serve()
