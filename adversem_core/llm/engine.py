"""The one door to language models: the cache first, then the chosen way of delivery.

Work is written as coroutines that `ask`. When calls travel in batches, `ask` raises `Waiting`
instead, and the work is done again once the replies are in the cache:

    while True:
        for item, result in engine.each(work, unfinished): ...
        if not engine.deliver():
            break
"""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable, Coroutine, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, TypeVar

from adversem_core.config.settings import LlmSettings
from adversem_core.errors import AdversemError
from adversem_core.llm.cache import REPLIES, ReplyCache, former_cache
from adversem_core.llm.calls import Call, CallFailed, Reply, Waiting
from adversem_core.llm.ledger import Ledger
from adversem_core.llm.loop import BackgroundLoop
from adversem_core.llm.offline import OfflineFolder
from adversem_core.llm.orders import Order, OrderDesk
from adversem_core.llm.prompting import Prompts
from adversem_core.llm.server import Server
from adversem_core.llm.usage import Usage, usage_of
from adversem_core.store.base import Store

if TYPE_CHECKING:
    from openai import AsyncOpenAI

    from adversem_core.llm.batch_api import BatchSender
    from adversem_core.llm.live import LiveSender

Item = TypeVar("Item")
Result = TypeVar("Result")

_ITEMS_PER_SLOT = 3


class Engine:
    """Cheap to make: nothing starts or connects until there is work."""

    def __init__(self, settings: LlmSettings, run: Store | None, is_dry: bool = False) -> None:
        self.settings, self._is_dry = settings, is_dry
        #: That of the run which it works for.
        self.store = run
        self._loop, self._closing = BackgroundLoop(), ExitStack()
        self._asking: dict[str, asyncio.Task[Reply]] = {}
        self._orders: dict[str, Order] = {}
        self._waiting: dict[str, Order] = {}
        self._hits: dict[str, tuple[str, str]] = {}

    @property
    def cache_hits(self) -> Counter[tuple[str, str]]:
        """By step and model, the replies used that another run had paid for."""
        return Counter(self._hits.values())

    @cached_property
    def server(self) -> Server:
        return Server(self.settings)

    @cached_property
    def prompts(self) -> Prompts:
        return Prompts(self.settings.prompts)

    @cached_property
    def desk(self) -> OrderDesk:
        return OrderDesk(self.server, Ledger(self.store, self.settings), self.settings)

    def check(self, models: Iterable[str]) -> None:
        """Raise for whatever would stop calls to *models*, as far as shows without sending one."""
        self.desk.ledger.require_prices(set(models))
        if self.settings.delivery == "batch" and not self.server.provider.has_batch_api:
            raise AdversemError(
                f"{self.server.provider_name} has no Batch API that the OpenAI SDK can use. "
                "Leave out --batch, or write batch files with --offline FOLDER."
            )
        if self._sends:
            self.server.require_key()

    def each(
        self, work: Callable[[Item], Coroutine[Any, Any, Result]], items: Iterable[Item]
    ) -> Iterator[tuple[Item, Result]]:
        """Each item with its result, as they finish."""
        return self._loop.each(work, items, _ITEMS_PER_SLOT * self.server.concurrency)

    async def ask(self, call: Call) -> Reply:
        """Raises `CallFailed` for this call alone, `Waiting`, or `AdversemError` to stop the run."""
        key = self.server.call_key(call)
        if key not in self._asking:
            self._asking[key] = asyncio.create_task(self._answer(key, call))
            self._asking[key].add_done_callback(lambda task: self._forget(key))
        return await asyncio.shield(self._asking[key])

    def deliver(self) -> bool:
        """Have the waiting calls answered. False if there were none."""
        waiting, self._waiting = self._waiting, {}
        if waiting:
            self._loop.portal.call(self._deliver, waiting)
        return bool(waiting)

    def usage(self, is_wanted: Callable[[str], bool]) -> list[Usage]:
        """For the steps wanted, what the run has used over all its commands."""
        rows = usage_of(self.desk.ledger.books, self.cache_hits)
        return [row for row in rows if is_wanted(row.step)]

    def close(self, wait_for_replies: bool) -> None:
        with self._closing:
            if self._loop.is_running:
                try:
                    if wait_for_replies and "_live" in vars(self):
                        self._loop.portal.call(self._live.finish)
                finally:
                    self._loop.stop(self._tidy_up)

    async def _answer(self, key: str, call: Call) -> Reply:
        entry = await self._cache.get(key)
        if entry is None and self._sends and await self._earlier_batches:
            entry = await self._cache.get(key)
        if entry is not None:
            # To a dry run, all that is cached is a saving.
            if self._is_dry or entry.payer != self.desk.ledger.books.id:
                self._hits[key] = (call.step, call.model)
            self._orders.pop(key, None)
            return entry.reply
        self._require_room(call)
        order = self._orders.setdefault(key, Order(key, call))
        if order.failure:
            raise CallFailed(order.failure.reason, order.failure.detail)
        if self._is_dry or self.settings.delivery in ("batch", "offline"):
            self._waiting[key] = order
            raise Waiting(call)
        if self.settings.delivery == "replay":
            raise CallFailed("the call is not in the cache")
        reply = await self._live.send(order)
        del self._orders[key]
        return reply

    def _forget(self, key: str) -> None:
        task = self._asking.pop(key)
        if not task.cancelled():
            task.exception()  # seen, even if all who asked have been cancelled

    def _require_room(self, call: Call) -> None:
        window = self.server.context_window
        if window and call.prompt_tokens + call.reply_tokens > window:
            detail = f"about {call.prompt_tokens:,} tokens, and llm.context_window is {window:,}"
            raise CallFailed("the prompt is too long for the model", detail)

    async def _deliver(self, waiting: dict[str, Order]) -> None:
        if self.settings.delivery == "batch":
            await self._batches.deliver(waiting)
        else:
            folder = Path(str(self.settings.offline_folder))
            await OfflineFolder(folder, self.desk, self._cache).deliver(waiting)

    async def _tidy_up(self) -> None:
        if "_client" in vars(self):
            await self._client.close()
        await self.desk.ledger.save()

    @property
    def _sends(self) -> bool:
        return self.settings.delivery in ("live", "batch") and not self._is_dry

    @cached_property
    def _earlier_batches(self) -> Awaitable[bool]:
        """Whether there were any. They are paid for, so no call is made before they are in."""

        async def collect() -> bool:
            from adversem_core.llm.batch_api import SENT_BATCHES

            if has_any := bool(self.store and self.store.names(SENT_BATCHES)):
                await self._batches.attach()
            return has_any

        return asyncio.create_task(collect())

    @cached_property
    def _cache(self) -> ReplyCache:
        books = self.desk.ledger.books
        if self.settings.cache or self.store is None:
            place = self.settings.cache or self._closing.enter_context(TemporaryDirectory())
            return ReplyCache(place, books.id)
        former = None if books.keeps_replies else former_cache(self.store.location)
        return ReplyCache(self.store.address(REPLIES), books.id, former)

    @cached_property
    def _client(self) -> "AsyncOpenAI":
        return self.server.connect()

    @cached_property
    def _live(self) -> "LiveSender":
        from adversem_core.llm.live import LiveSender

        return LiveSender(self._client, self.desk, self._cache)

    @cached_property
    def _batches(self) -> "BatchSender":
        from adversem_core.llm.batch_api import BatchSender

        if self.store is None:
            raise AdversemError("Batches are recorded in a run folder, so use adversem generate.")
        return BatchSender(self._client, self.desk, self._cache, self.store)


@contextmanager
def open_engine(
    settings: LlmSettings, run: Store | None = None, is_dry: bool = False
) -> Iterator[Engine]:
    """Only the holder of *run*'s lease may send, which is what makes the cap hold for the run."""
    engine, is_interrupted = Engine(settings, run, is_dry), False
    try:
        yield engine
    except BaseException as error:
        is_interrupted = not isinstance(error, Exception)
        raise
    finally:
        engine.close(wait_for_replies=not is_interrupted)
