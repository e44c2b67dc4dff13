"""Prefect's server with its UI, and the runs' reports beside it. `adversem serve` starts this."""

import os
import secrets
import socket
import sys
from base64 import b64encode

from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from adversem_core.errors import AdversemError
from adversem_prefect import is_loopback

REPORTS = "/reports"
PASSWORD_VARIABLE = "PREFECT_SERVER_API_AUTH_STRING"

_ITS_NAME_FOR_ITSELF = "prefect-in-memory"  # when an automation calls the API
# A page of another origin, so that nothing in a report can act as the UI's user.
_HEADERS = {
    "Content-Security-Policy": "sandbox allow-scripts allow-downloads",
    "Cache-Control": "no-store",
}


def require_password(host: str) -> None:
    user, _, secret = os.environ.get(PASSWORD_VARIABLE, "").partition(":")
    if not is_loopback(host) and not (user and secret):
        raise AdversemError(
            f"Anyone who can reach {host or 'this machine'} could start runs and read reports, so "
            f"the server needs a password. Set {PASSWORD_VARIABLE} to USER:PASSWORD."
        )


def reports_route(root: str, password: str | None) -> Route:
    """Serves each run's report.html, and no other file."""
    from adversem_core.service.guard import open_run
    from adversem_core.store.locations import store_at
    from adversem_core.store.series import followed

    expected = password and b"Basic " + b64encode(password.encode())

    def report(request: Request) -> Response:
        given = request.headers.get("Authorization", "").encode()
        if expected and not secrets.compare_digest(given, expected):
            return Response(status_code=401, headers={"WWW-Authenticate": 'Basic realm="AdvERSEM"'})
        try:
            folder = followed(open_run(root, request.path_params["run"]))
            page = store_at(folder).read("report.html")
        except AdversemError:
            page = None
        if page is None:
            return PlainTextResponse("There is no such report. It may have been pruned.", 404)
        return Response(page, media_type="text/html", headers=_HEADERS)

    return Route(f"{REPORTS}/{{run:path}}/report.html", report)


def _serve(listener: socket.socket, root: str) -> None:
    from prefect.server.api.server import create_app
    from starlette.middleware.trustedhost import TrustedHostMiddleware

    from adversem_prefect.flows.child_server import serve_app

    app, password = create_app(), os.environ.get(PASSWORD_VARIABLE)
    app.router.routes.insert(0, reports_route(root, password))
    if not password:
        # Else a web page could reach us under a name of its own that it points at loopback.
        hosts = ["localhost", "[::1]", listener.getsockname()[0], _ITS_NAME_FOR_ITSELF]
        app.add_middleware(TrustedHostMiddleware, allowed_hosts=hosts)
    serve_app(app, listener)


if __name__ == "__main__":
    _serve(socket.socket(fileno=int(sys.argv[1])), sys.argv[2])
