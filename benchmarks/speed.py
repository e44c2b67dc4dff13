"""Each part of AdvERSEM beside what it should keep up with, and the ratio of the two.

python benchmarks/speed.py DATA [--only NAME ...] [--size 0.1]

Run it on an idle machine. Each module of speed_pairs/ states its method.
"""

import argparse
import importlib
import pkgutil
import tempfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import speed_pairs

NAMES = [module.name for module in pkgutil.iter_modules(speed_pairs.__path__)]


def measure(name, data, size):
    with tempfile.TemporaryDirectory() as scratch:
        return importlib.import_module(f"speed_pairs.{name}").measure(data, Path(scratch), size)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path, help="the folder of public datasets")
    parser.add_argument("--only", nargs="+", choices=NAMES, default=NAMES)
    parser.add_argument("--size", type=float, default=1, help="a share of the work, for a trial")
    options = parser.parse_args()
    print("| Work | Ours | Beside | Theirs | Ratio | Target | |\n|---|--:|---|--:|--:|--:|---|")
    for name in options.only:
        # A process for each, so that none finds the models or the memory of another.
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            for ratio in process.submit(
                measure, name, options.data.resolve(), options.size
            ).result():
                print(ratio, flush=True)


if __name__ == "__main__":
    main()
