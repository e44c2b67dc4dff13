"""Running jobs in processes of their own, which end when we do.

A job that exhausts memory then takes only itself down, and gives the GPU back when it is done.
"""

import json
import os
import pickle
import signal
import subprocess
import sys
import tempfile
from collections.abc import Generator, Sequence
from contextlib import suppress
from pathlib import Path

import psutil

from adversem_core.errors import AdversemError
from adversem_core.training.plan import OUT_OF_MEMORY, Job, Progress

#: Opens each line of a process's output that is meant for us.
MARK = "\x1eadversem "

_WORKER = "adversem_core.training.worker"


def run_jobs(jobs: Sequence[Job], apart: bool) -> Generator[Progress]:
    """Each in turn: in this process, unless they are to run *apart* or need several."""
    settings = jobs[0].settings
    if settings.processes != 1 or settings.fsdp:
        from adversem_core.training.devices import count_processes

        yield from _launched(jobs, _under_torchrun(count_processes(settings)))
    elif apart:
        yield from _launched(jobs, [])
    else:
        from adversem_core.training.job import train_judge

        for job in jobs:
            yield from train_judge(job)


def _under_torchrun(processes: int) -> list[str]:
    # `accelerate launch` would start one process on a CPU, however many it was asked for.
    meeting = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    return ["-m", "torch.distributed.run", f"--nproc-per-node={processes}", *meeting]


def _launched(jobs: Sequence[Job], launcher: list[str]) -> Generator[Progress]:
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("w+") as log:
        orders = Path(folder, "jobs.pickle")
        orders.write_bytes(pickle.dumps(list(jobs)))
        loopback = "lo0" if sys.platform == "darwin" else "lo"
        child = subprocess.Popen(
            [sys.executable, *launcher, "-m", _WORKER, str(orders)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            text=True,
            errors="replace",
            # The safe path keeps a folder in the working directory from standing in for a package.
            env={"GLOO_SOCKET_IFNAME": loopback, **os.environ, "PYTHONSAFEPATH": "1"},
            start_new_session=True,
        )
        with child:
            assert child.stdout is not None
            try:
                for line in child.stdout:
                    if message := line.partition(MARK)[2]:
                        if isinstance(said := json.loads(message), str):
                            raise AdversemError(said)
                        yield Progress(*said)
                if child.wait():
                    log.seek(0)
                    raise _failure(child.returncode, log.read())
            finally:
                _stop(child)


def _failure(status: int, log: str) -> AdversemError:
    if status == -signal.SIGKILL or "SIGKILL" in log:
        return AdversemError(
            f"Training was killed, most likely for want of memory. {OUT_OF_MEMORY}"
        )
    lines = log.strip().splitlines() or [f"status {status}"]
    # Under torchrun the worker's own error comes before the launcher's account of it.
    reason = next((line for line in lines if "Error: " in line), lines[-1])
    return AdversemError(
        f"Training stopped: {reason[:500]}. The same command goes on from its last checkpoint."
    )


def _stop(child: "subprocess.Popen[str]") -> None:
    if child.poll() is None:
        with suppress(psutil.NoSuchProcess):
            for process in psutil.Process(child.pid).children(recursive=True):
                process.kill()
        child.kill()
