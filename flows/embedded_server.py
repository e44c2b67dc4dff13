"""Prefect's embedded server, in a child process that lives exactly as long as it is needed.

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
from typing import TYPE_CHECKING

from adversem_core.errors import AdversemError

if TYPE_CHECKING:
    from fastapi import FastAPI

_SECONDS_TO_STOP = 20


@contextmanager
def embedded_server() -> Iterator[str]:
    """The API's address, on loopback."""
    with child_server([__name__]) as (address, _):
        yield address


@contextmanager
def child_server(
    module: Sequence[str], listener: socket.socket | None = None
) -> Iterator[tuple[str, "subprocess.Popen[str]"]]:
    """Run a *module*, with its arguments, that ends in `serve_until_input_ends`."""
    with tempfile.TemporaryFile("w+") as log:
        # -P keeps the working folder from standing in for a package.
        command = [sys.executable, "-P", "-m", *module]
        pipe = subprocess.PIPE
        child = subprocess.Popen(
            command,
            stdin=pipe,
            stdout=pipe,
            stderr=log,
            text=True,
            start_new_session=True,
            pass_fds=[listener.fileno()] if listener else [],
        )
        assert child.stdout is not None
        try:
            address = next(
                (line.strip() for line in child.stdout if line.startswith("http://")), None
            )
            if address is None:
                log.seek(0)
                last_words = (log.read().strip().splitlines() or ["no message"])[-1]
                raise AdversemError(
                    f"Prefect's embedded server did not start: {last_words}. Set PREFECT_HOME to "
                    "a new folder, or PREFECT_API_URL to a running server."
                )
            yield address, child
        finally:
            try:
                child.communicate(timeout=_SECONDS_TO_STOP)  # closes its input, which stops it
            except subprocess.TimeoutExpired:
                child.kill()
                child.communicate()


def serve_until_input_ends(app: "FastAPI", listener: socket.socket) -> None:
    import uvicorn
    from filelock import FileLock
    from prefect.settings import get_current_settings

    home = get_current_settings().home
    home.mkdir(parents=True, exist_ok=True)
    starting = FileLock(
        home / "adversem-start.lock"
    )  # two first starts would both build the database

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


if __name__ == "__main__":
    from prefect.server.api.server import create_app

    serve_until_input_ends(create_app(ephemeral=True), socket.create_server(("127.0.0.1", 0)))
