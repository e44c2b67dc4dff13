"""Shards run on Dask as Prefect tasks. Only `open_workers` imports this, as Dask is an extra."""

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
from adversem_core.progress import log_progress
from adversem_core.workers import Made, Row, unload_models
from adversem_prefect import is_loopback

SECONDS_WITHOUT_WORKERS = 120.0
SECONDS_TO_CONNECT = 30.0
_POLL_SECONDS = 1.0
# Enough that no worker waits for us, and few enough that a large run is not all in memory twice.
_SHARDS_PER_WORKER = 3
_THREAD_VARIABLES = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS")


@task(cache_policy=NO_CACHE, persist_result=False, task_run_name="{name}")
def do_shard(name: str, work: Callable[[], Made]) -> Made:
    """Run one shard's work as a Prefect task called *name*."""
    return work()


class DaskCluster:
    """Workers on a local or remote Dask cluster. Nothing starts or connects until there are shards."""

    def __init__(self, settings: DaskSettings, closing: ExitStack) -> None:
        self._settings, self._closing = settings, closing
        self._name = settings.scheduler or "this machine"

    def map_unordered(
        self, name: str, work: Callable[[Sequence[Row]], Made], shards: Sequence[Sequence[Row]]
    ) -> Iterator[tuple[int, Made]]:
        """Run *work* on each shard, and yield each shard's index and result as it finishes."""
        waiting, started = list(enumerate(shards))[::-1], dict[Future[Any], int]()
        finished, last_worker_seen = SimpleQueue[Future[Any]](), time.monotonic()
        while waiting or started:
            with self._translate_errors():
                if workers := len(self.client.nthreads()):
                    last_worker_seen = time.monotonic()
                elif time.monotonic() - last_worker_seen > SECONDS_WITHOUT_WORKERS:
                    raise self._make_error("has no workers", "Start some")
                while waiting and len(started) < _SHARDS_PER_WORKER * workers:
                    index, shard = waiting.pop()
                    # As one callable, or Prefect and Dask would search every row for futures.
                    future = self._submit(f"{name}, shard {index + 1}", partial(work, shard))
                    future.add_done_callback(finished.put)
                    started[future] = index
                try:
                    future = finished.get(timeout=_POLL_SECONDS)
                    made = self._fetch_result(future)
                except Empty:
                    continue
                except TimeoutError:  # its worker died with the result, so another redoes it
                    finished.put(future)
                    continue
            yield started.pop(future), made

    @cached_property
    def client(self) -> PrefectDaskClient:
        # They would log a traceback for each error that we report ourselves.
        for logger in ("distributed", "distributed.client"):
            self._closing.enter_context(_silence_logger(logger))
        client_options = {"timeout": SECONDS_TO_CONNECT}
        if workers := self._settings.workers:
            cluster = self._closing.enter_context(_start_local_cluster(workers))
            runner = DaskTaskRunner(cluster=cluster, client_kwargs=client_options)
        else:
            runner = DaskTaskRunner(address=self._settings.scheduler, client_kwargs=client_options)
        with self._translate_errors():
            client: PrefectDaskClient = self._closing.enter_context(runner).client
        if not workers:
            self._closing.callback(_unload, client)
            if not client.nthreads():
                log_progress(f"Waiting for a worker to join the Dask scheduler at {self._name}.")
        return client

    def _fetch_result(self, future: Future[Made]) -> Made:
        error = future.exception() if future.status == "error" else None
        if error and not isinstance(error, AdversemError | KilledWorker):
            reason = f"{type(error).__name__}: {error}".partition("\n")[0][:300]
            remedy = "Check that its scheduler and workers have this AdvERSEM, and enough memory"
            raise self._make_error(f"failed on a shard ({reason})", remedy) from error
        return future.result(timeout=_POLL_SECONDS)

    def _submit(self, name: str, work: Callable[[], object]) -> Future[Any]:
        is_shown = self._settings.workers or not _is_local_server(get_current_settings().api.url)
        call = (do_shard, name, work) if is_shown else (work,)
        future: Future[Any] = self.client.submit(*call, pure=False)
        return future

    @contextmanager
    def _translate_errors(self) -> Iterator[None]:
        try:
            yield
        except KilledWorker:
            raise self._make_error(
                "lost one worker after another on the same shard",
                "Give them more memory, or lower generate.shard_size",
            ) from None
        except (OSError, FutureCancelledError) as error:
            remedy = "Check dask.scheduler and the network"
            raise self._make_error(f"does not answer ({type(error).__name__})", remedy) from None

    def _make_error(self, what: str, remedy: str) -> AdversemError:
        return AdversemError(
            f"The Dask cluster at {self._name} {what}. {remedy}; finished work is kept."
        )


@contextmanager
def _start_local_cluster(workers: int) -> Iterator[LocalCluster]:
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
def _silence_logger(library: str) -> Iterator[None]:
    logger = logging.getLogger(library)
    level = logger.level
    logger.setLevel(logging.CRITICAL)
    try:
        yield
    finally:
        logger.setLevel(level)


def _unload(client: PrefectDaskClient) -> None:
    """Free the workers' models, since the cluster outlives the stage."""
    if client.status == "running":
        with suppress(OSError):
            client.run(unload_models, on_error="ignore")


def _is_local_server(api: str | None) -> bool:
    """Return whether Prefect's server is on loopback, where remote workers cannot report to it."""
    return is_loopback(urlsplit(api or "").hostname or "localhost")
