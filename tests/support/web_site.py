"""A web site on loopback whose replies are scripted by path."""

import socket
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

PROSE = (
    "The bridge at Halden was opened in May 1932, after four years of work by the town's masons. "
    "It carries the coast road over the river and has been widened twice since the war. "
    "A toll was charged until 1961, when the county took over the cost of its upkeep."
)


@dataclass
class Reply:
    body: bytes | str = ""
    status: int = 200
    headers: dict = field(default_factory=dict)
    kind: str | None = "text/plain"
    seconds_a_byte: float = 0


class Seen(NamedTuple):
    path: str
    time: float
    headers: dict


def html(body, title="Halden bridge", head=""):
    page = (
        f"<!doctype html><html><head><title>{title}</title>{head}</head><body>{body}</body></html>"
    )
    return Reply(page, kind="text/html")


def redirect(location, status=302):
    return Reply(status=status, headers={"Location": location})


class WebSite:
    def __init__(self, address="127.0.0.1", tls=None):
        self.seen, self._scripts = [], {}
        self._server = ThreadingHTTPServer((address, 0), _Handler)
        self._server.site = self
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.port = self._server.server_port
        self.url = f"{'https' if tls else 'http'}://{address}:{self.port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    def serve(self, path, *replies):
        """Return the address of *path*, which gives each reply in turn and then repeats the last."""
        self._scripts[path] = list(replies or [Reply(PROSE)])
        return self.url + path

    @property
    def paths(self):
        return [seen.path for seen in self.seen if seen.path != "/robots.txt"]

    def reply_to(self, path, headers):
        self.seen.append(Seen(path, time.monotonic(), dict(headers)))
        script = self._scripts.get(path, [Reply("Gone.", 404)])
        return script.pop(0) if len(script) > 1 else script[0]

    def close(self):
        self._server.shutdown()
        self._server.server_close()


def closed_port():
    """Return a socket whose port refuses connections for as long as the socket is kept."""
    holder = socket.socket()
    holder.bind(("127.0.0.1", 0))
    return holder


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        reply = self.server.site.reply_to(self.path, self.headers)
        body = reply.body.encode() if isinstance(reply.body, str) else reply.body
        headers = {"Content-Type": reply.kind, "Content-Length": len(body), **reply.headers}
        with suppress(OSError):  # the client may hang up
            self.send_response(reply.status)
            for name, value in headers.items():
                if value is not None:
                    self.send_header(name, value)
            self.end_headers()
            if not reply.seconds_a_byte:
                self.wfile.write(body)
                return
            for byte in body:
                self.wfile.write(bytes([byte]))
                time.sleep(reply.seconds_a_byte)

    def log_message(self, *_):
        pass
