"""The cost of a command in a process of its own."""

import os
import subprocess
import sys
import tempfile
import time
from typing import NamedTuple


class Cost(NamedTuple):
    seconds: float
    megabytes: float  # the peak of its largest process
    console: str


def measured(command, folder):
    with tempfile.TemporaryFile("w+") as console:
        started = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, stdout=console, stderr=console)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        console.seek(0)
        if process.returncode:
            raise RuntimeError(console.read())
        unit = 1 if sys.platform == "darwin" else 1024
        return Cost(seconds, usage.ru_maxrss * unit / 1e6, console.read())
