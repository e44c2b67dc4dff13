"""A worker that takes nothing from the server but which of our flows to run, and its parameters.

Prefect's own worker runs any command, pull step or entry point that a deployment names, and
whoever can open the form can also edit a deployment. Its public `ProcessWorker.run` and `Runner`
also run the pull steps, in the worker itself, to find the hooks of a run that crashed. Only the
private executor can be given the flow, so pyproject.toml caps Prefect's version.
"""

import asyncio
import os
import shlex
import signal
import sys
import tempfile
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

import anyio
import httpx
from anyio.abc import TaskStatus
from prefect import Flow
from prefect.client.schemas.objects import FlowRun
from prefect.runner._flow_run_executor import FlowRunExecutorContext
from prefect.runner._starter_engine import EngineCommandStarter
from prefect.workers.process import ProcessJobConfiguration, ProcessWorker, ProcessWorkerResult

from adversem_core.errors import AdversemError
from adversem_prefect.deployments.plan import FLOWS

# -P keeps the working folder from standing in for a package.
_COMMAND = shlex.join([sys.executable, "-P", "-m", "prefect.engine"])

# Each signal, and the seconds to wait after it. 0 sends none, as Ctrl-C has reached the runs already.
_STOP_SIGNALS = ((0, 3), (signal.SIGTERM, 30), (signal.SIGKILL, 30))


class RestrictedWorker(ProcessWorker):
    """A Prefect process worker that runs only the flows in `FLOWS`."""

    def __init__(self, pool: str, limit: int) -> None:
        super().__init__(pool, create_pool_if_not_found=False, limit=limit)
        self._processes: set[int] = set()
        self._is_stopping = False

    @classmethod
    def __dispatch_key__(cls) -> str:
        return "adversem"  # it serves pools of type `process`, without replacing their usual worker

    async def get_and_submit_flow_runs(self) -> list[FlowRun]:
        """Take new runs from the pool, unless the worker is stopping."""
        return [] if self._is_stopping else await super().get_and_submit_flow_runs()

    async def stop_runs(self) -> None:
        """Stop the worker's runs while the server can record it, or they would block the next ones."""
        self._is_stopping = True
        for number, seconds in _STOP_SIGNALS:
            for process in self._processes if number else ():
                with suppress(ProcessLookupError):
                    os.kill(process, number)
            with anyio.move_on_after(seconds):
                while self.limiter.borrowed_tokens:
                    await anyio.sleep(0.1)

    async def run(
        self,
        flow_run: FlowRun,
        configuration: ProcessJobConfiguration,
        task_status: TaskStatus[int] | None = None,
    ) -> ProcessWorkerResult:
        """Run the flow in a child process, ignoring *configuration*, which comes from the server."""
        entrypoint = await self._read_entrypoint(flow_run)

        async def get_flow(_: FlowRun) -> Flow[Any, Any]:  # for its hooks, after a crash
            return FLOWS[entrypoint]

        with tempfile.TemporaryDirectory(prefix="adversem-") as folder:
            async with FlowRunExecutorContext() as context:
                starter = EngineCommandStarter(
                    command=_COMMAND,
                    entrypoint=entrypoint,
                    cwd=folder,
                    control_channel=context.control_channel,
                )
                executor = context.create_executor(flow_run, starter, get_flow, False)
                results = []

                async def execute(*, task_status: TaskStatus[Any]) -> None:
                    results.append(await executor.submit(task_status=task_status))

                async with anyio.create_task_group() as group:
                    process = await group.start(execute)
                    self._processes.add(process.pid)
                    if task_status:
                        task_status.started(process.pid)
                self._processes.discard(process.pid)
        code = results[0].status_code if results and results[0] else None
        return ProcessWorkerResult(
            status_code=1 if code is None else code, identifier=str(process.pid)
        )

    async def _read_entrypoint(self, flow_run: FlowRun) -> str:
        found = flow_run.deployment_id and await self.client.read_deployment(flow_run.deployment_id)
        if not found or found.entrypoint not in FLOWS:
            raise AdversemError("This worker runs only the flows that `adversem deploy` deploys.")
        return found.entrypoint


def run_workers(
    pools: Mapping[str, int], should_continue: Callable[[], bool] = lambda: True
) -> None:
    """Serve each pool, with up to its number of runs at once, until Ctrl-C, SIGTERM or SIGHUP."""

    async def run_until_stopped() -> None:
        stopped = asyncio.Event()
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            asyncio.get_running_loop().add_signal_handler(number, stopped.set)
        async with anyio.create_task_group() as group:
            workers = [RestrictedWorker(pool, limit) for pool, limit in pools.items()]
            for worker in workers:
                group.start_soon(worker.start, False, False, lambda *_: None)
            while should_continue() and not stopped.is_set():
                with suppress(TimeoutError):
                    await asyncio.wait_for(stopped.wait(), 1)
            await asyncio.gather(*(worker.stop_runs() for worker in workers if worker.is_setup))
            group.cancel_scope.cancel()

    try:
        asyncio.run(run_until_stopped())
    except ExceptionGroup as errors:
        if not errors.subgroup(_is_server_error):
            raise
        raise AdversemError(
            "Prefect's server has stopped answering this worker. Check it, PREFECT_API_URL and its "
            "password, then start the worker again; finished work is kept."
        ) from None


def _is_server_error(error: BaseException) -> bool:
    """Return whether *error* means that the server has stopped answering.

    Prefect retries for some minutes, and then raises a plain RuntimeError.
    """
    return isinstance(error, httpx.HTTPError) or "exceeded error threshold" in str(error)
