"""The report stage's time and memory, and its page's size, on a large made-up run of three judges.

PYTHONPATH=tests/support python benchmarks/large_report.py
"""

import argparse
import resource
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from made_up_run import made_up_claims, made_up_run

from adversem_core.stages import RunFolder, Settings, report
from adversem_core.store.run import PREDICTIONS


def make(folder, claims):
    made_up_run(folder, made_up_claims(claims, evidence_words=400))


def main():
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("--claims", type=int, default=10_000)
    claims = options.parse_args().claims
    with tempfile.TemporaryDirectory() as folder:
        with ProcessPoolExecutor(1) as elsewhere:  # so that its memory is not counted
            elsewhere.submit(make, folder, claims).result()
        run, before = RunFolder.open(folder), resource.getrusage(resource.RUSAGE_SELF)
        seconds = report(run, Settings()).seconds
        after = resource.getrusage(resource.RUSAGE_SELF)
        print(
            f"{claims:,} claims, {sum(1 for _ in run.read(PREDICTIONS)):,} predictions: "
            f"{seconds:.0f} s ({after.ru_utime - before.ru_utime:.0f} s of CPU), "
            f"{after.ru_maxrss / 1024:,.0f} MB of memory, "
            f"a page of {(Path(folder) / 'report.html').stat().st_size / 1e6:.1f} MB"
        )


if __name__ == "__main__":
    main()
