"""Running an experiment's jobs in turn, or in parallel child processes that end with this one."""

import os
import subprocess
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from contextvars import copy_context
from functools import partial

from adversem_core.cpus import count_cpus
from adversem_core.errors import AdversemError, Paused
from adversem_core.experiments.cells import CellJob, do_job
from adversem_core.processes import ChildProcess, ParentConnection
from adversem_core.progress import log_progress

#: Takes a job's name and its work, and calls the work, as an orchestrator's task would.
JobWrapper = Callable[[str, Callable[[], None]], None]


def call_directly(name: str, work: Callable[[], None]) -> None:
    """Do a job's work with no orchestrator around it."""
    work()


def do_jobs(jobs: Sequence[CellJob], parallel: int, wrap_job: JobWrapper = call_directly) -> None:
    """Run the jobs, *parallel* at a time, and raise at the end if any failed.

    A job that fails does not stop the others, whose work the next try then finds done.
    """
    failures: list[tuple[str, AdversemError]] = []
    cost_lock = threading.Lock()  # jobs that share a cost cap take turns

    def attempt(number: int, job: CellJob, work: Callable[[CellJob], None]) -> None:
        log_progress(f"cell {number} of {len(jobs)}: {job.name}")
        try:
            is_capped = job.paid_from and job.tests[0].settings.llm.max_cost is not None
            with cost_lock if is_capped else nullcontext():
                wrap_job(job.name, partial(work, job))
        except AdversemError as error:
            log_progress(f"  {job.name} stopped: {error}")
            failures.append((job.name, error))

    if parallel == 1:
        for number, job in enumerate(jobs, 1):
            attempt(number, job, partial(do_job, apart=wrap_job is not call_directly))
    else:
        processes, pool = _JobProcesses(parallel), ThreadPoolExecutor(parallel)
        try:
            pending = [
                pool.submit(copy_context().run, attempt, number, job, processes.run)
                for number, job in enumerate(jobs, 1)
            ]
            for each in pending:
                each.result()
        finally:
            pool.shutdown(wait=False, cancel_futures=True)
            processes.stop()
            pool.shutdown()
    if failures:
        name, error = failures[0]
        kind = Paused if all(isinstance(each, Paused) for _, each in failures) else AdversemError
        raise kind(
            f"{len(failures)} of {len(jobs)} cells did not finish; the others are kept. "
            f"In {name}: {error}"
        ) from error


class _Stopped(Exception):
    """The experiment was interrupted, so how this job ended says nothing."""


class _JobProcesses:
    """Runs each job in a child process, and can kill them all."""

    def __init__(self, parallel: int) -> None:
        threads = max(1, count_cpus() // parallel)
        # The safe path is -P for the processes that a job starts in turn.
        self._environment = {"OMP_NUM_THREADS": str(threads), **os.environ, "PYTHONSAFEPATH": "1"}
        self._started: list[ChildProcess] = []
        self._lock, self._is_stopped = threading.Lock(), False

    def run(self, job: CellJob) -> None:
        child, error = self._start(), None
        relay = threading.Thread(target=copy_context().run, args=[_relay_output, child, job.name])
        relay.start()
        with child:
            child.send(job)
            try:
                list(child)
            except AdversemError as raised:
                error = raised
            relay.join()
            status = child.process.wait()
        if self._is_stopped:
            raise _Stopped
        if error:
            raise error
        if status:
            raise AdversemError(
                f"Its process ended with status {status}. If it ran out of memory, "
                "lower --parallel. The same command resumes from its last checkpoint."
            )

    def stop(self) -> None:
        with self._lock:
            self._is_stopped = True
            for child in self._started:
                child.process.kill()

    def _start(self) -> ChildProcess:
        with self._lock:
            if self._is_stopped:
                raise _Stopped
            child = ChildProcess(
                ["-m", __name__],
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                errors="replace",
                env=self._environment,
            )
            self._started.append(child)
            return child


def _relay_output(child: ChildProcess, name: str) -> None:
    assert child.process.stdout
    with child.process.stdout as lines:
        for line in lines:
            log_progress(f"  [{name}] {line.strip()}")


if __name__ == "__main__":
    with ParentConnection() as parent:
        do_job(next(iter(parent)))
