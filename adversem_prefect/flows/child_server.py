"""A Prefect server in a child process that lives exactly as long as it is needed.

Left to itself, Prefect starts a child that writes on our console, dies of our Ctrl-C before the
flow's end is recorded, and outlives us if we are killed. This one does none of those.
"""

import socket
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import IO, TYPE_CHECKING

from adversem_core.errors import AdversemError
from adversem_core.processes import ChildProcess, ParentConnection

if TYPE_CHECKING:
    from fastapi import FastAPI

_SECONDS_TO_STOP = 20


class ChildServer(ChildProcess):
    """This is the process of a *module*, given with its arguments, that calls `serve_app`."""

    def __init__(self, module: Sequence[str], log: IO[str], listener: socket.socket | None) -> None:
        sockets = [listener.fileno()] if listener else []
        super().__init__(["-m", *module], stdout=log, stderr=log, pass_fds=sockets)
        self._log = log

    def wait_for_address(self) -> str:
        """Return the loopback address of the server's API, once it answers."""
        for address in self:
            return str(address)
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
    """Start a server, and stop it when the block ends."""
    with tempfile.TemporaryFile("w+") as log:
        server = ChildServer(module, log, listener)
        try:
            yield server
        finally:
            # At once while it imports. From its first use of the database on, it ends in order.
            server.process.terminate()
            server.stop(_SECONDS_TO_STOP)


def serve_app(app: "FastAPI", listener: socket.socket) -> None:
    """Serve in the child process until the parent stops it or dies."""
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
                parent.send(f"http://127.0.0.1:{listener.getsockname()[1]}/api")

    server = Server(
        uvicorn.Config(app, log_level="error", lifespan="on", timeout_graceful_shutdown=5)
    )

    def shut_down() -> None:
        server.should_exit = True
        time.sleep(_SECONDS_TO_STOP)

    parent = ParentConnection(before_exit=shut_down)
    server.run(sockets=[listener])
