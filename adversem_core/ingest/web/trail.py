"""One try at an address: where it has led, and how much of its time and redirects is left."""

import asyncio
import hashlib
import time
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager, suppress
from datetime import UTC, datetime
from urllib.parse import urljoin

import httpx2

from adversem_core.ingest.web.addresses import (
    as_captured,
    is_home_page,
    original_of,
    without_password,
)
from adversem_core.ingest.web.download import Reply
from adversem_core.ingest.web.guard import web_url
from adversem_core.ingest.web.pages import Outcome, Page, Unusable, Visit


class Trail:
    def __init__(self, url: httpx2.URL, seconds: float, redirects: int) -> None:
        self.url = url
        self.reply: Reply | None = None  # from `url`
        self._start = str(url)
        self._aliases = [self._start]
        self._seconds = self._seconds_left = seconds
        self._redirects = self._redirects_left = redirects

    @property
    def has_moved(self) -> bool:
        return self._redirects_left < self._redirects

    @property
    def was_sent_home(self) -> bool:
        return is_home_page(str(self.url)) and not is_home_page(self._start)

    @asynccontextmanager
    async def timed(self) -> AsyncIterator[None]:
        """The clock runs only in here, so that waiting our turn costs a page nothing."""
        start = time.monotonic()
        try:
            async with asyncio.timeout(self._seconds_left):
                yield
        except TimeoutError:
            raise Unusable(Outcome.TIMED_OUT, f"not downloaded in {self._seconds:g} s") from None
        finally:
            self._seconds_left -= time.monotonic() - start

    def follow(self, location: str) -> None:
        if not self._redirects_left:
            raise Unusable(Outcome.TOO_MANY_REDIRECTS, f"over {self._redirects} redirects")
        self._redirects_left -= 1
        try:
            target = str(self.url.join(location).copy_with(fragment=None))
        except (httpx2.InvalidURL, ValueError):
            raise Unusable(Outcome.DEAD, "redirected to an address that is not valid") from None
        self._aliases.append(target)
        self.url, self.reply = web_url(as_captured(target)), None

    def also_known_as(self, addresses: Iterable[str]) -> None:
        for address in addresses:
            with suppress(ValueError):
                self._aliases.append(urljoin(original_of(str(self.url)), address))

    def ended(
        self,
        outcome: Outcome,
        detail: str | None = None,
        title: str | None = None,
        text: str | None = None,
    ) -> Visit:
        reply = self.reply
        is_whole = reply and reply.body and not reply.is_cut
        page = Page(
            url=without_password(self._start),
            outcome=outcome,
            detail=detail,
            final_url=without_password(str(self.url)),
            status=reply.status if reply else None,
            fetched_at=datetime.now(UTC).isoformat(timespec="seconds"),
            archived_at=reply.archived_at if reply else None,
            content_type=(reply.content_type or None) if reply else None,
            sha256=hashlib.sha256(reply.body).hexdigest() if reply and is_whole else None,
            title=title,
            text=text,
        )
        return Visit(page, tuple(map(without_password, self._aliases)))
