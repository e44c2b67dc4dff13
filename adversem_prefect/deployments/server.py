"""The Prefect server of `adversem serve`, with its UI and the runs' reports.

`start_ui_server` runs this module as a child process.
"""

import os
import secrets
import socket
import sys
from base64 import b64encode
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from adversem_core.errors import AdversemError
from adversem_core.service.guard import resolve_run
from adversem_core.service.worker_config import REPORTS_VARIABLE
from adversem_core.store.locations import open_store
from adversem_core.store.series import resolve_latest
from adversem_prefect import is_loopback
from adversem_prefect.flows.server_process import serve_app, start_child_server

REPORTS_PATH = "/reports"
PASSWORD_VARIABLE = "PREFECT_SERVER_API_AUTH_STRING"

_INTERNAL_HOST = "prefect-in-memory"  # when an automation calls the API
# The sandbox gives a report its own origin, so that nothing in it can act as the UI's user.
_HEADERS = {
    "Content-Security-Policy": "sandbox allow-scripts allow-downloads",
    "Cache-Control": "no-store",
}
_WILDCARD_TO_LOOPBACK = {"0.0.0.0": "127.0.0.1", "::": "::1"}
_DEFAULT_VARIABLES = {
    "PREFECT_SERVER_SERVICES_SCHEDULER_LOOP_SECONDS": "10",
    "PREFECT_WORKER_QUERY_SECONDS": "2",
    "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
}


def require_password(host: str) -> None:
    """Raise if the server would listen beyond loopback without a password."""
    user, _, secret = os.environ.get(PASSWORD_VARIABLE, "").partition(":")
    if not is_loopback(host) and not (user and secret):
        raise AdversemError(
            f"Anyone who can reach {host or 'this machine'} could start runs and read reports, so "
            f"the server needs a password. Set {PASSWORD_VARIABLE} to USER:PASSWORD."
        )


def build_reports_route(root: str, password: str | None) -> Route:
    """Return the route that serves each run's report.html, and no other file."""
    expected = password and b"Basic " + b64encode(password.encode())

    def serve_report(request: Request) -> Response:
        given = request.headers.get("Authorization", "").encode()
        if expected and not secrets.compare_digest(given, expected):
            return Response(status_code=401, headers={"WWW-Authenticate": 'Basic realm="AdvERSEM"'})
        try:
            folder = resolve_latest(resolve_run(root, request.path_params["run"]))
            page = open_store(folder).read("report.html")
        except AdversemError:
            page = None
        if page is None:
            return PlainTextResponse("There is no such report. It may have been pruned.", 404)
        return Response(page, media_type="text/html", headers=_HEADERS)

    return Route(f"{REPORTS_PATH}/{{run:path}}/report.html", serve_report)


def _serve(listener: socket.socket, root: str) -> None:
    from prefect.server.api.server import create_app
    from starlette.middleware.trustedhost import TrustedHostMiddleware

    app, password = create_app(), os.environ.get(PASSWORD_VARIABLE)
    app.router.routes.insert(0, build_reports_route(root, password))
    if not password:
        # Else a web page could reach us under a name of its own that it points at loopback.
        hosts = ["localhost", "[::1]", listener.getsockname()[0], _INTERNAL_HOST]
        app.add_middleware(TrustedHostMiddleware, allowed_hosts=hosts)
    serve_app(app, listener)


@contextmanager
def start_ui_server(host: str, port: int, root: str) -> Iterator[tuple[str, Callable[[], bool]]]:
    """Start the server, and yield its UI's address and a function that says whether it is alive.

    This points the environment at the server. Call it before importing Prefect, which reads its
    settings only once.
    """
    password = os.environ.get(PASSWORD_VARIABLE) or None
    with _listen(host, port) as listener:
        port = listener.getsockname()[1]
        address = _format_url(socket.gethostname() if host in _WILDCARD_TO_LOOPBACK else host, port)
        for name, value in {
            **_DEFAULT_VARIABLES,
            "PREFECT_UI_URL": address,
            "PREFECT_SERVER_UI_API_URL": "/api",
            # Prefect's default lets any web page that the user visits call the API.
            "PREFECT_SERVER_CORS_ALLOWED_ORIGINS": address,
        }.items():
            os.environ.setdefault(name, value)
        os.environ.setdefault(
            REPORTS_VARIABLE, os.environ["PREFECT_UI_URL"].rstrip("/") + REPORTS_PATH
        )
        os.environ["PREFECT_API_URL"] = (
            f"{_format_url(_WILDCARD_TO_LOOPBACK.get(host, host), port)}/api"
        )
        for name in (PASSWORD_VARIABLE, "PREFECT_API_AUTH_STRING", "PREFECT_API_KEY"):
            os.environ.pop(name, None)
        if password:
            os.environ.update({PASSWORD_VARIABLE: password, "PREFECT_API_AUTH_STRING": password})
        arguments = ["adversem_prefect.deployments.server", str(listener.fileno()), root]
        with start_child_server(arguments, listener) as server:
            server.wait_for_address()
            yield os.environ["PREFECT_UI_URL"], lambda: server.process.poll() is None


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family)
    except (OSError, OverflowError) as error:
        raise AdversemError(
            f"Cannot listen on {host}, port {port}: {error}. Stop what uses it, or give another --port."
        ) from None


def _format_url(host: str, port: int) -> str:
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


if __name__ == "__main__":
    _serve(socket.socket(fileno=int(sys.argv[1])), sys.argv[2])
