"""An event loop on its own thread, so that plain code can use it, in a notebook too."""

import asyncio
import threading
from collections.abc import Callable, Coroutine, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from queue import SimpleQueue
from typing import Any, TypeVar

from adversem_core.store.base import Store
from adversem_core.store.locations import is_on_s3

Item = TypeVar("Item")
Result = TypeVar("Result")

_THREADS_FOR_STORAGE = 32


class BackgroundLoop:
    def __init__(self) -> None:
        self._running: tuple[asyncio.AbstractEventLoop, threading.Thread] | None = None

    @property
    def is_running(self) -> bool:
        return self._running is not None

    def run(self, coroutine: Coroutine[Any, Any, Result]) -> Result:
        return self._start(coroutine).result()

    def each(
        self,
        work: Callable[[Item], Coroutine[Any, Any, Result]],
        items: Iterable[Item],
        at_once: int,
    ) -> Iterator[tuple[Item, Result]]:
        remaining = iter(items)
        started: dict[Future[Result], Item] = {}
        finished: SimpleQueue[Future[Result]] = SimpleQueue()
        while True:
            for item in islice(remaining, at_once - len(started)):
                future = self._start(work(item))
                started[future] = item
                future.add_done_callback(finished.put)
            if not started:
                return
            future = finished.get()
            yield started.pop(future), future.result()

    def stop(self, last_step: Coroutine[Any, Any, None]) -> None:
        """Cancel all that is running, run *last_step*, and end the thread."""
        assert self._running is not None
        loop, thread = self._running
        try:
            self.run(_cancel_the_rest())
            self.run(last_step)
            self.run(loop.shutdown_asyncgens())
        finally:
            loop.call_soon_threadsafe(loop.stop)
            thread.join()
            loop.close()
            self._running = None

    def _start(self, coroutine: Coroutine[Any, Any, Result]) -> Future[Result]:
        if self._running is None:
            loop = asyncio.new_event_loop()
            loop.set_default_executor(ThreadPoolExecutor(_THREADS_FOR_STORAGE))
            self._running = loop, threading.Thread(target=loop.run_forever, daemon=True)
            self._running[1].start()
        return asyncio.run_coroutine_threadsafe(coroutine, self._running[0])


async def using(store: Store, action: Callable[..., Result], *arguments: Any) -> Result:
    """S3 is waited for on a thread. A disk is quicker than the handing over would be."""
    if is_on_s3(store.location):
        return await asyncio.to_thread(action, *arguments)
    return action(*arguments)


async def _cancel_the_rest() -> None:
    while others := asyncio.all_tasks() - {asyncio.current_task()}:
        for task in others:
            task.cancel()
        await asyncio.gather(*others, return_exceptions=True)
