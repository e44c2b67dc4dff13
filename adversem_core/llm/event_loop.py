"""An event loop on its own thread, so that plain code can use it, in a notebook too."""

import asyncio
import atexit
from collections.abc import Awaitable, Callable, Coroutine, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from functools import cached_property
from itertools import islice
from queue import SimpleQueue
from typing import Any, TypeVar

from anyio.from_thread import BlockingPortal, start_blocking_portal

from adversem_core.store.base import Store
from adversem_core.store.locations import is_on_s3

Item = TypeVar("Item")
Result = TypeVar("Result")

_THREADS_FOR_STORAGE = 32


class BackgroundLoop:
    """The loop runs coroutines through an anyio portal, which starts when it is first used."""

    @property
    def is_running(self) -> bool:
        return "portal" in vars(self)

    @cached_property
    def portal(self) -> BlockingPortal:
        stack = ExitStack()
        portal = stack.enter_context(start_blocking_portal())
        stack.callback(portal.call, portal.stop, True)
        self._close = atexit.register(stack.close)  # an open portal would hang Python's exit
        self._portal_tasks = portal.call(asyncio.all_tasks)
        loop = portal.call(asyncio.get_running_loop)
        loop.set_default_executor(ThreadPoolExecutor(_THREADS_FOR_STORAGE))
        return portal

    def map_unordered(
        self,
        work: Callable[[Item], Coroutine[Any, Any, Result]],
        items: Iterable[Item],
        at_once: int,
    ) -> Iterator[tuple[Item, Result]]:
        """Yield each item with its result as it finishes, with *at_once* of them under way."""
        remaining, loop = iter(items), None
        started: dict[Future[Result], Item] = {}
        finished: SimpleQueue[Future[Result]] = SimpleQueue()
        while True:
            for item in islice(remaining, at_once - len(started)):
                loop = loop or self.portal.call(asyncio.get_running_loop)
                # The portal's start_task_soon would wait for the loop once for each item.
                future = asyncio.run_coroutine_threadsafe(work(item), loop)
                started[future] = item
                future.add_done_callback(finished.put)
            if not started:
                return
            future = finished.get()
            yield started.pop(future), future.result()

    def stop(self, last_step: Callable[[], Awaitable[None]]) -> None:
        """If the loop has started, cancel all that is running, run *last_step*, and end it."""
        if self.is_running:
            try:
                self.portal.call(self._cancel_tasks)
                self.portal.call(last_step)
            finally:
                del self.portal
                atexit.unregister(self._close)
                self._close()

    async def _cancel_tasks(self) -> None:
        while others := asyncio.all_tasks() - {asyncio.current_task(), *self._portal_tasks}:
            for task in others:
                task.cancel()
            await asyncio.gather(*others, return_exceptions=True)


async def run_store_io(store: Store, action: Callable[..., Result], *arguments: Any) -> Result:
    """Call *action*, on a thread if *store* is on S3. A disk is faster than the thread switch."""
    if is_on_s3(store.location):
        return await asyncio.to_thread(action, *arguments)
    return action(*arguments)
