"""What a run on a log costs, as ratios that are measured side by side.

    python benchmarks/run_cost.py DATA/answers startup|audit|busy|scale

startup  Each stage as a command, against the same stage from Python, on 120 answers.
audit    `run` with one local judge on 200 answers, against `check` on them.
busy     A run that tunes and tests a judge, alone and beside one busy process. It wants two cores.
scale    Each stage on 100 answers and on 1,000, with word overlap as the judge that is tested.

The answers are drawn in turn from the sets with people's labels, without those labels.
"""

import argparse
import os
import random
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from answer_attacks import write_log
from demo_cost import COMMAND
from process_cost import measured
from real_answers import GROUPS, load_half

from adversem_core.analysis.trials import interleave

JUDGE = "hf:cross-encoder/nli-deberta-v3-small"
FROM_PYTHON = """
from adversem_core import *
run, settings = Run.create("python"), Settings(evaluate={"judges": ["overlap:share"]})
"""
CALLS = {
    "ingest log.jsonl --out command": "ingest_claims(run, 'log.jsonl')",
    "generate command": "generate_variants(run)",
    "evaluate command --judge overlap:share": "[stage(run, settings=settings) "
    "for stage in (evaluate_judges, write_report, post_report)]",
}


def draw_log(data, folder, size):
    sets = [load_half(data, name, "report") for names in GROUPS.values() for name in names]
    rows = list(interleave(random.Random(0).sample(each, len(each)) for each in sets))
    return write_log(folder / "log.jsonl", rows[:size])


def run_command(line, folder):
    return measured([COMMAND, *line.split()], folder)


def measure_startup(data, folder):
    draw_log(data, folder, 120)
    for line, call in CALLS.items():
        command, python = (
            run_command(line, folder),
            measured([sys.executable, "-c", FROM_PYTHON + call], folder),
        )
        print(
            f"{line.split()[0]}: {command.seconds:.1f} s as a command, {python.seconds:.1f} s from Python"
        )


def measure_audit(data, folder):
    draw_log(data, folder, 200)
    check = run_command(f"check log.jsonl --judge {JUDGE} --fail-under 0", folder)
    audit = run_command(f"run log.jsonl --out run --judge {JUDGE}", folder)
    print(
        f"check {check.seconds:.0f} s, audit {audit.seconds:.0f} s: {audit.seconds / check.seconds:.1f} times"
    )


def measure_busy(data, folder):
    def time_run():
        shutil.rmtree(folder / "run", ignore_errors=True)
        flags = "--limit 40 --steps 6 --mixes adversarial --attacks negation_addition,hedge_keep"
        return run_command(f"run --out run {flags}", folder).seconds

    alone, busy = time_run(), subprocess.Popen([sys.executable, "-c", "while True: pass"])
    try:
        beside = time_run()
    finally:
        busy.kill()
    print(f"alone {alone:.0f} s, beside a busy process {beside:.0f} s: {beside / alone:.2f} times")


def measure_scale(data, folder):
    costs = {}
    for size in (100, 1000):
        draw_log(data, folder, size)
        lines = [f"ingest log.jsonl --out {size}", f"generate {size}"]
        lines += [f"evaluate {size} --judge overlap:share", f"report {size} --false-alarms 20%"]
        lines += [f"search {size} --split test --budget 5", f"train {size}"]
        for line in lines:
            costs.setdefault(line.split()[0], []).append(run_command(line, folder))
    for stage, (small, large) in costs.items():
        print(
            f"{stage}: {small.seconds:.0f} to {large.seconds:.0f} s ({large.seconds / small.seconds:.1f}), "
            f"{small.megabytes:.0f} to {large.megabytes:.0f} MB ({large.megabytes / small.megabytes:.2f})"
        )


def main():
    measures = {
        "startup": measure_startup,
        "audit": measure_audit,
        "busy": measure_busy,
        "scale": measure_scale,
    }
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("data", type=Path)
    options.add_argument("measure", choices=measures)
    options.add_argument("--keep", type=Path, help="a new folder to leave the runs in")
    arguments = options.parse_args()
    os.environ.pop("PREFECT_API_URL", None)
    with tempfile.TemporaryDirectory() as temporary:
        (folder := arguments.keep or Path(temporary)).mkdir(exist_ok=True)
        measures[arguments.measure](arguments.data, folder)


if __name__ == "__main__":
    main()
