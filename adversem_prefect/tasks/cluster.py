"""Shards on Dask, each as a Prefect task. Only `workers_for` imports this, as Dask is an extra."""

import logging
import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cached_property, partial
from queue import Empty, SimpleQueue
from typing import Any
from urllib.parse import urlsplit

import dask
from dask.system import CPU_COUNT
from distributed import Future, KilledWorker, LocalCluster
from distributed.client import FutureCancelledError
from prefect import task
from prefect.cache_policies import NO_CACHE
from prefect.settings import get_current_settings
from prefect_dask.client import PrefectDaskClient
from prefect_dask.task_runners import DaskTaskRunner

from adversem_core.config.settings import DaskSettings
from adversem_core.errors import AdversemError
from adversem_core.progress import tell
from adversem_core.workers import Made, Row, unload
from adversem_prefect import is_loopback

SECONDS_WITHOUT_WORKERS = 120.0
SECONDS_TO_CONNECT = 30.0
_SECONDS_BETWEEN_LOOKS = 1.0
# Enough that no worker waits for us, and few enough that a large run is not all in memory twice.
_SHARDS_FOR_EACH_WORKER = 3
_THREAD_VARIABLES = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS")


@task(cache_policy=NO_CACHE, persist_result=False, task_run_name="{name}")
def do_shard(name: str, work: Callable[[], Made]) -> Made:
    return work()


class Cluster:
    """Cheap to make: nothing starts or connects until there are shards."""

    def __init__(self, settings: DaskSettings, closing: ExitStack) -> None:
        self._settings, self._closing = settings, closing
        self._name = settings.scheduler or "this machine"

    def each(
        self, name: str, work: Callable[[Sequence[Row]], Made], shards: Sequence[Sequence[Row]]
    ) -> Iterator[tuple[int, Made]]:
        waiting, started = list(enumerate(shards))[::-1], dict[Future[Any], int]()
        finished, last_manned = SimpleQueue[Future[Any]](), time.monotonic()
        while waiting or started:
            with self._explaining_errors():
                if workers := len(self.client.nthreads()):
                    last_manned = time.monotonic()
                elif time.monotonic() - last_manned > SECONDS_WITHOUT_WORKERS:
                    raise self._error("has no workers", "Start some")
                while waiting and len(started) < _SHARDS_FOR_EACH_WORKER * workers:
                    place, shard = waiting.pop()
                    # As one callable, or Prefect and Dask would search every row for futures.
                    future = self._submit(f"{name}, shard {place + 1}", partial(work, shard))
                    future.add_done_callback(finished.put)
                    started[future] = place
                try:
                    future = finished.get(timeout=_SECONDS_BETWEEN_LOOKS)
                    made = self._result(future)
                except Empty:
                    continue
                except TimeoutError:  # its worker died with the rows, which another makes again
                    finished.put(future)
                    continue
            yield started.pop(future), made

    @cached_property
    def client(self) -> PrefectDaskClient:
        # They would log a traceback of each fault that we explain.
        for logger in ("distributed", "distributed.client"):
            self._closing.enter_context(_quiet(logger))
        client_options = {"timeout": SECONDS_TO_CONNECT}
        if workers := self._settings.workers:
            cluster = self._closing.enter_context(_local_cluster(workers))
            runner = DaskTaskRunner(cluster=cluster, client_kwargs=client_options)
        else:
            runner = DaskTaskRunner(address=self._settings.scheduler, client_kwargs=client_options)
        with self._explaining_errors():
            client: PrefectDaskClient = self._closing.enter_context(runner).client
        if not workers:
            self._closing.callback(_unload, client)
            if not client.nthreads():
                tell(f"Waiting for a worker to join the Dask scheduler at {self._name}.")
        return client

    def _result(self, future: Future[Made]) -> Made:
        error = future.exception() if future.status == "error" else None
        if error and not isinstance(error, AdversemError | KilledWorker):
            reason = f"{type(error).__name__}: {error}".partition("\n")[0][:300]
            mend = "Check that its scheduler and workers have this AdvERSEM, and enough memory"
            raise self._error(f"failed on a shard ({reason})", mend) from error
        return future.result(timeout=_SECONDS_BETWEEN_LOOKS)

    def _submit(self, name: str, work: Callable[[], object]) -> Future[Any]:
        is_shown = self._settings.workers or not _is_only_here(get_current_settings().api.url)
        call = (do_shard, name, work) if is_shown else (work,)
        future: Future[Any] = self.client.submit(*call, pure=False)
        return future

    @contextmanager
    def _explaining_errors(self) -> Iterator[None]:
        try:
            yield
        except KilledWorker:
            raise self._error(
                "lost one worker after another on the same shard",
                "Give them more memory, or lower generate.shard_size",
            ) from None
        except (OSError, FutureCancelledError) as error:
            mend = "Check dask.scheduler and the network"
            raise self._error(f"does not answer ({type(error).__name__})", mend) from None

    def _error(self, what: str, mend: str) -> AdversemError:
        return AdversemError(
            f"The Dask cluster at {self._name} {what}. {mend}; finished work is kept."
        )


@contextmanager
def _local_cluster(workers: int) -> Iterator[LocalCluster]:
    threads = os.environ.get(_THREAD_VARIABLES[0], str(max(1, CPU_COUNT // workers)))
    variables = {
        f"distributed.nanny.pre-spawn-environ.{name}": threads for name in _THREAD_VARIABLES
    }
    before = dict(os.environ)
    try:
        with (
            dask.config.set(variables),
            LocalCluster(
                n_workers=workers,
                threads_per_worker=1,
                memory_limit=0,  # Dask's limit would count the models, and pause a worker for good
                host="127.0.0.1",
                security=True,  # with keys of its own, or any user of the machine could run code
                dashboard_address="127.0.0.1:0",
                scheduler_kwargs={"dashboard": False},
                silence_logs=logging.CRITICAL,
            ) as cluster,
        ):
            yield cluster
    finally:  # Dask sets its workers' variables in this process, where training would inherit them
        for name in dask.config.get("distributed.nanny.pre-spawn-environ"):
            os.environ.pop(name, None)
        os.environ.update(before)


@contextmanager
def _quiet(library: str) -> Iterator[None]:
    logger = logging.getLogger(library)
    level = logger.level
    logger.setLevel(logging.CRITICAL)
    try:
        yield
    finally:
        logger.setLevel(level)


def _unload(client: PrefectDaskClient) -> None:
    """A cluster that outlives the stage gets its memory back."""
    if client.status == "running":
        with suppress(OSError):
            client.run(unload, on_error="ignore")


def _is_only_here(api: str | None) -> bool:
    """Whether workers on other machines could not report their tasks to Prefect's server."""
    return is_loopback(urlsplit(api or "").hostname or "localhost")
