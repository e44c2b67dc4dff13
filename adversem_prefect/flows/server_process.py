"""Prefect servers in child processes, among them the embedded one for users who have set none.

Left to itself, Prefect starts a child that writes on our console, dies of our Ctrl-C before the
flow's end is recorded, and outlives us if we are killed. This one does none of those.
"""

import gc
import os
import socket
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from typing import IO, TYPE_CHECKING

from adversem_core.errors import AdversemError
from adversem_core.processes import ChildProcess, ParentConnection

if TYPE_CHECKING:
    from fastapi import FastAPI

_SECONDS_TO_STOP = 20
# Only a UI needs the catalogue of blocks. Saving a block registers its own type.
_WITHOUT_BLOCKS = {
    "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false",
    "PREFECT_SERVER_MEMOIZE_BLOCK_AUTO_REGISTRATION": "false",
}


class ChildServer(ChildProcess):
    """A child process that runs a *module*, given with its arguments, that calls `serve_app`."""

    def __init__(self, module: Sequence[str], log: IO[str], listener: socket.socket | None) -> None:
        sockets = [listener.fileno()] if listener else []
        super().__init__(["-m", *module], stdout=log, stderr=log, pass_fds=sockets)
        self._log = log

    def wait_for_address(self) -> str:
        """Return the loopback address of the server's API, once it answers."""
        for address in self:
            return str(address)
        self._log.seek(0)
        last_line = (self._log.read().strip().splitlines() or ["no message"])[-1]
        raise AdversemError(
            f"Prefect's embedded server did not start: {last_line}. Set PREFECT_HOME to "
            "a new folder, or PREFECT_API_URL to a running server."
        )


@contextmanager
def start_child_server(
    module: Sequence[str], listener: socket.socket | None = None
) -> Iterator[ChildServer]:
    """Start a server, and stop it when the block ends."""
    with tempfile.TemporaryFile("w+") as log:
        server = ChildServer(module, log, listener)
        try:
            yield server
        finally:
            # This ends it at once while it imports, and cleanly once it has opened the database.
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


def start_embedded_server() -> AbstractContextManager[ChildServer]:
    """Start the server that records a command's flows, if it needs one and the user has set none."""
    return start_child_server([__name__])


def is_server_named() -> bool:
    """Tell whether the environment, a profile or one of Prefect's files names a server."""
    from prefect.settings import get_current_settings

    return bool(get_current_settings().api.url)


def _serve() -> None:
    """Run the embedded server. A command waits for it, so it skips what one flow does not need."""
    os.environ.update(_WITHOUT_BLOCKS)
    gc.disable()  # imports leave no garbage, and looking for it takes a fifth of their time
    from prefect.server.api.server import create_app

    app = create_app(ephemeral=True)
    gc.freeze()
    gc.enable()
    serve_app(app, socket.create_server(("127.0.0.1", 0)))


if __name__ == "__main__":
    _serve()
