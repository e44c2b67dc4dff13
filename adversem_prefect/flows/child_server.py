"""A Prefect server in a child process that lives exactly as long as it is needed.

Left to itself, Prefect starts a child that writes on our console, dies of our Ctrl-C before the
flow's end is recorded, and outlives us if we are killed. This one does none of those.
"""

import os
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO, TYPE_CHECKING

from adversem_core.errors import AdversemError

if TYPE_CHECKING:
    from fastapi import FastAPI

_SECONDS_TO_STOP = 20


@dataclass(frozen=True)
class ChildServer:
    process: "subprocess.Popen[str]"
    _log: IO[str]

    def wait_for_address(self) -> str:
        """Of its API, on loopback."""
        for line in self.process.stdout or ():
            if line.startswith("http://"):
                return line.strip()
        self._log.seek(0)
        last_words = (self._log.read().strip().splitlines() or ["no message"])[-1]
        raise AdversemError(
            f"Prefect's embedded server did not start: {last_words}. Set PREFECT_HOME to "
            "a new folder, or PREFECT_API_URL to a running server."
        )


@contextmanager
def child_server(
    module: Sequence[str], listener: socket.socket | None = None
) -> Iterator[ChildServer]:
    """Start a *module*, with its arguments, that ends in `serve_until_input_ends`."""
    with tempfile.TemporaryFile("w+") as log:
        child = subprocess.Popen(
            # -P keeps the working folder from standing in for a package.
            [sys.executable, "-P", "-m", *module],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            text=True,
            start_new_session=True,
            pass_fds=[listener.fileno()] if listener else [],
        )
        try:
            yield ChildServer(child, log)
        finally:
            # At once while it imports. From its first use of the database on, it ends in order.
            child.terminate()
            try:
                child.communicate(timeout=_SECONDS_TO_STOP)
            except subprocess.TimeoutExpired:
                child.kill()
                child.communicate()


def serve_until_input_ends(app: "FastAPI", listener: socket.socket) -> None:
    import uvicorn
    from filelock import FileLock
    from prefect.settings import get_current_settings

    home = get_current_settings().home
    home.mkdir(parents=True, exist_ok=True)
    # Two first starts would both build the database.
    starting = FileLock(home / "adversem-start.lock")

    class Server(uvicorn.Server):
        async def startup(self, sockets: list[socket.socket] | None = None) -> None:
            with starting:
                await super().startup(sockets)
            if self.started:
                print(f"http://127.0.0.1:{listener.getsockname()[1]}/api", flush=True)
                os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # no one reads the pipe any more

    server = Server(
        uvicorn.Config(app, log_level="error", lifespan="on", timeout_graceful_shutdown=5)
    )

    def stop_with_parent() -> None:
        sys.stdin.read()
        server.should_exit = True

    threading.Thread(target=stop_with_parent, daemon=True).start()
    server.run(sockets=[listener])
