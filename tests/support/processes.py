"""Child processes: our command, and real servers on loopback."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx

BIN = Path(sys.executable).parent


def start(*arguments, folder, **environment):
    """The installed command."""
    variables = {name: value for name, value in os.environ.items() if name != "PREFECT_API_URL"}
    pipe = subprocess.PIPE
    return subprocess.Popen(
        [BIN / "adversem", *map(str, arguments)],
        cwd=folder,
        env={**variables, **environment},
        stdout=pipe,
        stderr=pipe,
        text=True,
        start_new_session=True,
    )


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)


@contextmanager
def serving(command, health_url, log, **environment):
    def is_healthy():
        assert server.poll() is None, log.read_text()
        with suppress(httpx.TransportError):
            return httpx.get(health_url).is_success
        time.sleep(0.3)
        return False

    with log.open("w") as stream:
        server = subprocess.Popen(
            list(map(str, command)),
            env={**os.environ, **environment},
            stdout=stream,
            stderr=stream,
            start_new_session=True,
        )
    try:
        wait_until(is_healthy, 400)
        yield
    finally:
        with suppress(ProcessLookupError):
            os.killpg(server.pid, signal.SIGKILL)
        server.wait()
