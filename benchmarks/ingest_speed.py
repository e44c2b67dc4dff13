"""Time and peak memory of `adversem ingest` on many claims, from the command to its exit.

    python benchmarks/ingest_speed.py DATA [--claims 100000]

The rows are Fool Me Twice's, each numbered apart, with its gold and retrieved sentences as evidence.
"""

import argparse
import json
import tempfile
from itertools import cycle, islice
from pathlib import Path

import pandas as pd
from demo_cost import measured


def rows_like(data, count):
    lines = (data / "other/fool-me-twice-dev.jsonl").read_text(encoding="utf-8").splitlines()
    for number, row in enumerate(islice(cycle(map(json.loads, lines)), count)):
        passages = [*row["gold_evidence"], *row["retrieved_evidence"][:2]]
        yield {
            "id": number,
            "claim": f"{row['text']} ({number})",
            "evidence": [f"{passage['text']} ({number // 2})" for passage in passages],
            "label": row["label"],
            "category": row["category"],
        }


def main():
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("data", type=Path)
    options.add_argument("--claims", type=int, default=100_000)
    arguments = options.parse_args()
    frame = pd.DataFrame(rows_like(arguments.data, arguments.claims))
    savers = {
        "jsonl": lambda path: frame.to_json(path, orient="records", lines=True),
        "csv": lambda path: frame.to_csv(path, index=False),
        "parquet": frame.to_parquet,
        "unlabelled.parquet": frame.drop(columns="label").to_parquet,
    }
    print("| File | Size | Seconds | Peak memory |\n|---|--:|--:|--:|")
    for suffix, save in savers.items():
        with tempfile.TemporaryDirectory() as folder:
            save(path := Path(folder) / f"claims.{suffix}")
            seconds, peak, _ = measured("ingest", path, "--out", f"{folder}/run")
            print(
                f"| {suffix} | {path.stat().st_size / 1e6:.0f} MB | {seconds:.0f} | {peak:.2f} GB |"
            )


if __name__ == "__main__":
    main()
