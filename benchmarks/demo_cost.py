"""The time and memory of `make demo`, of running it again, of the pipeline on claims, and of `--help`.

python benchmarks/demo_cost.py
"""

import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

COMMAND = Path(sys.executable).with_name("adversem")


def measured(*arguments):
    """Seconds, the peak memory in GB of the process and its children, and all that it printed."""
    with tempfile.TemporaryFile("w+") as console:
        started, peak = time.perf_counter(), 0
        process = psutil.Popen([COMMAND, *arguments], stdout=console, stderr=console)
        while process.poll() is None:
            with suppress(psutil.Error):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(each.memory_info().rss for each in family))
            with suppress(psutil.TimeoutExpired):
                process.wait(timeout=0.5)
        console.seek(0)
        if process.returncode:
            raise SystemExit(console.read())
        return time.perf_counter() - started, peak / 1e9, console.read()


def seconds_for_help():
    started = time.perf_counter()
    subprocess.run([COMMAND, "--help"], check=True, capture_output=True)
    return time.perf_counter() - started


def main():
    demo = "run examples/labelled_log.jsonl --config examples/demo.yaml --show 1"
    with tempfile.TemporaryDirectory() as log, tempfile.TemporaryDirectory() as claims:
        for name, line, folder in (
            ("Demo", demo, log),
            ("Again", demo, log),
            ("Claims", "run", claims),
        ):
            seconds, memory, console = measured(*line.split(), "--out", folder)
            skipped = console.count("up to date")
            print(f"{name}: {seconds:.0f} s, {memory:.1f} GB, {skipped} of 5 stages up to date")
    print(f"--help: {statistics.median(seconds_for_help() for _ in range(9)):.2f} s")


if __name__ == "__main__":
    main()
