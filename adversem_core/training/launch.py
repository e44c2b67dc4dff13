"""Running training jobs, in this process or in child processes that end with it.

In a child, a job that exhausts memory takes only itself down, and frees the GPU when it is done.
"""

import gc
import os
import pickle
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Generator, Sequence
from pathlib import Path

from adversem_core.errors import AdversemError
from adversem_core.processes import ChildProcess, ParentConnection
from adversem_core.training.job import MEMORY_ADVICE, Progress, TrainingJob


def run_jobs(jobs: Sequence[TrainingJob], apart: bool) -> Generator[Progress]:
    """Train the jobs in turn, and yield their progress.

    They run in this process, unless *apart* is set or the settings ask for several processes.
    """
    settings = jobs[0].settings
    if settings.processes != 1 or settings.fsdp:
        from adversem_core.training.devices import count_processes

        yield from _run_in_child(jobs, _make_torchrun_args(count_processes(settings)))
    elif apart:
        yield from _run_in_child(jobs, [])
    else:
        from adversem_core.training.loop import train_judge

        for job in jobs:
            yield from train_judge(job)


def _make_torchrun_args(processes: int) -> list[str]:
    # `accelerate launch` would start one process on a CPU, however many it was asked for.
    rendezvous = ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    return ["-m", "torch.distributed.run", f"--nproc-per-node={processes}", *rendezvous]


def _run_in_child(jobs: Sequence[TrainingJob], launcher: list[str]) -> Generator[Progress]:
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("w+") as log:
        # In a file, since torchrun's ranks share one connection and each needs the jobs.
        jobs_file = Path(folder, "jobs.pickle")
        jobs_file.write_bytes(pickle.dumps(list(jobs)))
        loopback = "lo0" if sys.platform == "darwin" else "lo"
        with ChildProcess(
            [*launcher, "-m", __name__, str(jobs_file)],
            stdout=subprocess.DEVNULL,
            stderr=log,
            # The safe path is -P for torchrun's ranks.
            env={"GLOO_SOCKET_IFNAME": loopback, **os.environ, "PYTHONSAFEPATH": "1"},
        ) as child:
            yield from child
        if child.process.returncode:
            log.seek(0)
            raise _explain_failure(child.process.returncode, log.read())


def _explain_failure(status: int, log: str) -> AdversemError:
    if status == -signal.SIGKILL or "SIGKILL" in log:
        return AdversemError(
            f"Training was killed, most likely for lack of memory. {MEMORY_ADVICE}"
        )
    lines = log.strip().splitlines() or [f"status {status}"]
    # Under torchrun the worker's own error comes before the launcher's summary.
    reason = next((line for line in lines if "Error: " in line), lines[-1])
    return AdversemError(
        f"Training stopped: {reason[:500]}. The same command resumes from its last checkpoint."
    )


def _train_for_parent(jobs_file: Path) -> None:
    with ParentConnection(lambda: shutil.rmtree(jobs_file.parent, ignore_errors=True)) as parent:
        gc.disable()  # it would take a quarter of the imports' time, and find nothing
        from adversem_core.training.loop import train_judge

        gc.freeze()
        gc.enable()
        for job in pickle.loads(jobs_file.read_bytes()):
            for progress in train_judge(job):
                if os.environ.get("RANK", "0") == "0":
                    parent.send(progress)


if __name__ == "__main__":
    _train_for_parent(Path(sys.argv[1]))
