"""A server, its deployments and their workers, for as long as one command runs."""

import os
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from adversem_core.errors import AdversemError
from adversem_core.service.worker import REPORTS_VARIABLE
from adversem_prefect.deployments.server import PASSWORD_VARIABLE, REPORTS
from adversem_prefect.flows.child_server import child_server

_EVERYWHERE = {"0.0.0.0": "127.0.0.1", "::": "::1"}
_BRISK = {
    "PREFECT_SERVER_SERVICES_SCHEDULER_LOOP_SECONDS": "10",
    "PREFECT_WORKER_QUERY_SECONDS": "2",
    "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
}


@contextmanager
def own_server(host: str, port: int, root: str) -> Iterator[tuple[str, Callable[[], bool]]]:
    """The UI's address, and whether the server lives. Call it before Prefect is imported.

    Prefect reads its settings once, so this process's environment is pointed at the server.
    """
    password = os.environ.get(PASSWORD_VARIABLE) or None
    with _listening(host, port) as listener:
        port = listener.getsockname()[1]
        address = _url(socket.gethostname() if host in _EVERYWHERE else host, port)
        for name, value in {
            **_BRISK,
            "PREFECT_UI_URL": address,
            "PREFECT_SERVER_UI_API_URL": "/api",
            # Prefect's default lets any web page that the user visits call the API.
            "PREFECT_SERVER_CORS_ALLOWED_ORIGINS": address,
        }.items():
            os.environ.setdefault(name, value)
        os.environ.setdefault(REPORTS_VARIABLE, os.environ["PREFECT_UI_URL"].rstrip("/") + REPORTS)
        os.environ["PREFECT_API_URL"] = f"{_url(_EVERYWHERE.get(host, host), port)}/api"
        for name in (PASSWORD_VARIABLE, "PREFECT_API_AUTH_STRING", "PREFECT_API_KEY"):
            os.environ.pop(name, None)
        if password:
            os.environ.update({PASSWORD_VARIABLE: password, "PREFECT_API_AUTH_STRING": password})
        arguments = ["adversem_prefect.deployments.server", str(listener.fileno()), root]
        with child_server(arguments, listener) as server:
            server.wait_for_address()
            yield os.environ["PREFECT_UI_URL"], lambda: server.process.poll() is None


def _listening(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family)
    except (OSError, OverflowError) as error:
        raise AdversemError(
            f"Cannot listen on {host}, port {port}: {error}. Stop what uses it, or give another --port."
        ) from None


def _url(host: str, port: int) -> str:
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
