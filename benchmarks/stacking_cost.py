"""The time and memory that 300 answers take from log to judge, and what that judge costs beside its base.

    python benchmarks/stacking_cost.py DATA/answers FOLDER

The log is LFQA's answers and enough of MTRAG's, the two sets with the longest. The run is left in FOLDER.
"""

import argparse
from pathlib import Path

from answer_attacks import write_log
from demo_cost import measured
from real_answers import load_half

ANSWERS, CHECKED = 300, 40


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data")
    parser.add_argument("folder", type=Path)
    given = parser.parse_args()
    given.folder.mkdir()
    halves = ((name, half) for name in ("lfqa", "mtrag") for half in ("dev", "report"))
    rows = [row for each in halves for row in load_half(given.data, *each)]
    log, run = write_log(given.folder / "log.jsonl", rows[:ANSWERS]), given.folder / "run"
    total = 0
    for command in (("ingest", log, "--out", run), ("generate", run), ("train", run)):
        seconds, memory, console = measured(*command)
        total += seconds
        print(f"{console}{command[0]}: {seconds:.0f} s, {memory:.1f} GB")
    print(f"From log to judge: {total / 60:.1f} minutes")
    new = write_log(given.folder / "new.jsonl", rows[-CHECKED:])
    base, trained = (
        measured("check", new, "--judge", judge, "--fail-under", "0")[0]
        for judge in ("base", f"hf:{run}/models/adversarial")
    )
    print(f"check: {base:.0f} s with the base, {trained:.0f} s trained, {trained / base:.2f} times")


if __name__ == "__main__":
    main()
