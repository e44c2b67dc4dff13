"""One request to an address that has been checked, with a bound on what is read."""

import gzip
import io
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from importlib.metadata import version

import httpx2

from adversem_core.ingest.web.guard import Address
from adversem_core.ingest.web.pages import Outcome, Unusable

AGENT = "AdvERSEM"

_HEADERS = {
    "User-Agent": f"{AGENT}/{version('adversem')} (fetches the sources that a dataset cites)",
    "Accept": "text/html,application/xhtml+xml,application/pdf,text/plain;q=0.9,*/*;q=0.1",
    "Accept-Encoding": "gzip",
    "Accept-Language": "en",
}
_SECONDS_BEFORE_THE_NEXT_ADDRESS = 5
_NEVER_TEXT = ("image/", "video/", "audio/", "font/")


@dataclass(frozen=True, slots=True)
class Reply:
    status: int
    headers: httpx2.Headers
    body: bytes = b""  # read only from a success that may hold text
    is_cut: bool = False  # whether there was more than the limit

    @property
    def is_success(self) -> bool:
        return self.status in (200, 203)

    @property
    def location(self) -> str | None:
        is_redirect = self.status in (301, 302, 303, 307, 308)
        return self.headers.get("location") if is_redirect else None

    @property
    def content_type(self) -> str:
        return str(self.headers.get("content-type", ""))

    @property
    def archived_at(self) -> str | None:
        try:
            return parsedate_to_datetime(self.headers.get("memento-datetime", "")).isoformat()
        except (ValueError, OverflowError):
            return None

    def raise_for_status(self) -> None:
        detail = f"HTTP {self.status}"
        if self.is_success:
            return
        if self.archived_at:
            raise Unusable(Outcome.DEAD, f"the archived copy is itself an {detail}")
        if self.status == 429:
            raise Unusable(Outcome.RATE_LIMITED, detail, is_worth_retrying=True)
        if self.status in (401, 402, 403, 451, 999):
            raise Unusable(Outcome.DENIED, detail)
        if self.status in (202, 206, 408, 425) or self.status >= 500:
            raise Unusable(Outcome.SERVER_ERROR, detail, is_worth_retrying=True)
        raise Unusable(Outcome.DEAD, detail)


class Downloader:
    """A bare transport has no cookies, proxies or redirects of its own."""

    def __init__(self) -> None:
        # Connections are pooled by IP address, so a kept one could serve another host's name.
        limits = httpx2.Limits(max_connections=None, max_keepalive_connections=0)
        self._transport = httpx2.AsyncHTTPTransport(limits=limits)

    async def get(self, url: httpx2.URL, addresses: Sequence[Address], max_bytes: int) -> Reply:
        try:
            response = await self._connect(url, addresses)
            try:
                return await _read(response, max_bytes)
            finally:
                await response.aclose()
        except (httpx2.TransportError, OSError, EOFError) as error:
            detail = f"{type(error).__name__}: {error}".removesuffix(": ")
            raise Unusable(Outcome.UNREACHABLE, detail[:200], is_worth_retrying=True) from None

    async def close(self) -> None:
        await self._transport.aclose()

    async def _connect(self, url: httpx2.URL, addresses: Sequence[Address]) -> httpx2.Response:
        first, *others = addresses
        request = httpx2.Request(
            "GET",
            url.copy_with(host=str(first)),
            headers={"Host": url.netloc.decode("ascii"), **_HEADERS},
            extensions={
                "sni_hostname": url.raw_host.decode("ascii"),
                "timeout": {"connect": _SECONDS_BEFORE_THE_NEXT_ADDRESS if others else None},
            },
        )
        try:
            return await self._transport.handle_async_request(request)
        except (httpx2.ConnectError, httpx2.ConnectTimeout):
            if not others:
                raise
        return await self._connect(url, others)


async def _read(response: httpx2.Response, max_bytes: int) -> Reply:
    status, headers = response.status_code, response.headers
    reply = Reply(status, headers)
    if not reply.is_success or reply.content_type.lower().startswith(_NEVER_TEXT):
        return reply
    body = bytearray()
    async for chunk in response.aiter_raw():
        body += chunk
        if len(body) > max_bytes:
            return Reply(status, headers, bytes(body[:max_bytes]), is_cut=True)
    unpacked = _unpacked(bytes(body), headers.get("content-encoding", "").lower(), max_bytes + 1)
    return Reply(status, headers, unpacked[:max_bytes], is_cut=len(unpacked) > max_bytes)


def _unpacked(body: bytes, encoding: str, most: int) -> bytes:
    """At most *most* bytes. Gzip is known by its first bytes, as archives replay wrong headers."""
    try:
        if body.startswith(b"\x1f\x8b"):
            return gzip.GzipFile(fileobj=io.BytesIO(body)).read(most)
        if encoding == "deflate":
            has_header = int.from_bytes(body[:2]) % 31 == 0
            stream = zlib.decompressobj(15 if has_header else -15)
            unpacked = stream.decompress(body, most)
            if len(unpacked) < most and not stream.eof:
                raise EOFError("the compressed body ends early")
            return unpacked
    except (zlib.error, gzip.BadGzipFile):
        raise Unusable(Outcome.UNREADABLE, "the compressed body is damaged") from None
    if encoding in ("br", "zstd", "compress"):
        raise Unusable(Outcome.UNREADABLE, f"compressed with {encoding}, which was not asked for")
    return body
