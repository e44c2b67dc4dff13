"""Making one HTTP request to a checked IP address, with a limit on the bytes read."""

import gzip
import io
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from importlib.metadata import version

import httpx2

from adversem_core.ingest.web.guard import Address
from adversem_core.ingest.web.pages import FetchFailure, FetchOutcome

AGENT = "AdvERSEM"

_HEADERS = {
    "User-Agent": f"{AGENT}/{version('adversem')} (fetches the sources that a dataset cites)",
    "Accept": "text/html,application/xhtml+xml,application/pdf,text/plain;q=0.9,*/*;q=0.1",
    "Accept-Encoding": "gzip",
    "Accept-Language": "en",
}
_CONNECT_TIMEOUT = 5
_NEVER_TEXT = ("image/", "video/", "audio/", "font/")


@dataclass(frozen=True, slots=True)
class HttpReply:
    """The status, headers and decompressed body of a response."""

    status: int
    headers: httpx2.Headers
    body: bytes = b""  # read only from a success that may hold text
    is_cut: bool = False  # whether there was more than the limit

    @property
    def is_success(self) -> bool:
        return self.status in (200, 203)

    @property
    def location(self) -> str | None:
        """The target of a redirect, or None if this is not one."""
        is_redirect = self.status in (301, 302, 303, 307, 308)
        return self.headers.get("location") if is_redirect else None

    @property
    def content_type(self) -> str:
        return str(self.headers.get("content-type", ""))

    @property
    def archived_at(self) -> str | None:
        """When an archive captured the page, in ISO 8601, or None if it does not say."""
        try:
            return parsedate_to_datetime(self.headers.get("memento-datetime", "")).isoformat()
        except (ValueError, OverflowError):
            return None

    def raise_for_status(self) -> None:
        """Raise the `FetchFailure` that the status stands for, unless it is a success."""
        detail = f"HTTP {self.status}"
        if self.is_success:
            return
        if self.archived_at:
            raise FetchFailure(FetchOutcome.DEAD, f"the archived copy is itself an {detail}")
        if self.status == 429:
            raise FetchFailure(FetchOutcome.RATE_LIMITED, detail, is_worth_retrying=True)
        if self.status in (401, 402, 403, 451, 999):
            raise FetchFailure(FetchOutcome.DENIED, detail)
        if self.status in (202, 206, 408, 425) or self.status >= 500:
            raise FetchFailure(FetchOutcome.SERVER_ERROR, detail, is_worth_retrying=True)
        raise FetchFailure(FetchOutcome.DEAD, detail)


class Downloader:
    """Sends requests through a bare transport, which has no cookies, proxies or redirects."""

    def __init__(self) -> None:
        # Connections are pooled by IP address, so a kept one could serve another host's name.
        limits = httpx2.Limits(max_connections=None, max_keepalive_connections=0)
        self._transport = httpx2.AsyncHTTPTransport(limits=limits)

    async def get(self, url: httpx2.URL, addresses: Sequence[Address], max_bytes: int) -> HttpReply:
        """Request *url* from the first of *addresses* that connects, reading up to *max_bytes*."""
        try:
            response = await self._connect(url, addresses)
            try:
                return await _read(response, max_bytes)
            finally:
                await response.aclose()
        except (httpx2.TransportError, OSError, EOFError) as error:
            detail = f"{type(error).__name__}: {error}".removesuffix(": ")
            raise FetchFailure(
                FetchOutcome.UNREACHABLE, detail[:200], is_worth_retrying=True
            ) from None

    async def close(self) -> None:
        """Close the transport."""
        await self._transport.aclose()

    async def _connect(self, url: httpx2.URL, addresses: Sequence[Address]) -> httpx2.Response:
        first, *others = addresses
        request = httpx2.Request(
            "GET",
            url.copy_with(host=str(first)),
            headers={"Host": url.netloc.decode("ascii"), **_HEADERS},
            extensions={
                "sni_hostname": url.raw_host.decode("ascii"),
                "timeout": {"connect": _CONNECT_TIMEOUT if others else None},
            },
        )
        try:
            return await self._transport.handle_async_request(request)
        except (httpx2.ConnectError, httpx2.ConnectTimeout):
            if not others:
                raise
        return await self._connect(url, others)


async def _read(response: httpx2.Response, max_bytes: int) -> HttpReply:
    status, headers = response.status_code, response.headers
    reply = HttpReply(status, headers)
    if not reply.is_success or reply.content_type.lower().startswith(_NEVER_TEXT):
        return reply
    body = bytearray()
    async for chunk in response.aiter_raw():
        body += chunk
        if len(body) > max_bytes:
            return HttpReply(status, headers, bytes(body[:max_bytes]), is_cut=True)
    unpacked = _decompress(bytes(body), headers.get("content-encoding", "").lower(), max_bytes + 1)
    return HttpReply(status, headers, unpacked[:max_bytes], is_cut=len(unpacked) > max_bytes)


def _decompress(body: bytes, encoding: str, max_bytes: int) -> bytes:
    """Decompress a body, up to *max_bytes*.

    Gzip is recognised by its first bytes, since archives replay wrong headers.
    """
    try:
        if body.startswith(b"\x1f\x8b"):
            return gzip.GzipFile(fileobj=io.BytesIO(body)).read(max_bytes)
        if encoding == "deflate":
            has_header = int.from_bytes(body[:2]) % 31 == 0
            stream = zlib.decompressobj(15 if has_header else -15)
            unpacked = stream.decompress(body, max_bytes)
            if len(unpacked) < max_bytes and not stream.eof:
                raise EOFError("the compressed body ends early")
            return unpacked
    except (zlib.error, gzip.BadGzipFile):
        raise FetchFailure(FetchOutcome.UNREADABLE, "the compressed body is damaged") from None
    if encoding in ("br", "zstd", "compress"):
        raise FetchFailure(
            FetchOutcome.UNREADABLE, f"compressed with {encoding}, which was not asked for"
        )
    return body
