"""How often a knowledge store is accepted for its own AVeriTeC file, and for the other split's.

    python benchmarks/knowledge_store_check.py DATA

The stores are stand-ins. A claim's pages are its answers, each with its question as the query,
among ten times as many answers of other claims.
"""

import argparse
import json
import random
from pathlib import Path

from adversem_core.errors import AdversemError
from adversem_core.ingest.entries import DatasetEntry
from adversem_core.ingest.knowledge_store import StoreCheck


def list_pages(row):
    return [
        (asked["question"], f"{answer['answer']} {answer.get('boolean_explanation', '')}")
        for asked in row["questions"]
        for answer in asked["answers"]
    ]


def is_accepted(rows, stored, others, chance):
    entries = [DatasetEntry(n, str(n), row["claim"], (), None) for n, row in enumerate(rows)]
    check = StoreCheck("store", entries)
    try:
        for entry, row in zip(entries, stored, strict=True):
            pages = list_pages(row)
            check.add(entry, "shard", pages + chance.sample(others, 10 * len(pages)))
        check.require_match()
    except AdversemError:
        return False
    return True


def main():
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("data", type=Path)
    folder = options.parse_args().data / "averitec"
    dev, train = (json.loads((folder / f"{s}.json").read_bytes()) for s in ("dev", "train"))
    others, chance = [page for row in train for page in list_pages(row)], random.Random(0)
    print("| Claims | Trials | Own store accepted | Other split's accepted |\n|--:|--:|--:|--:|")
    for size, trials in ((3, 100), (10, 100), (50, 40), (500, 5)):
        own = other = 0
        for _ in range(trials):
            numbers = sorted(chance.sample(range(len(dev)), size))
            rows = [dev[n] for n in numbers]
            own += is_accepted(rows, rows, others, chance)
            other += is_accepted(rows, [train[n] for n in numbers], others, chance)
        print(f"| {size} | {trials} | {own} | {other} |")


if __name__ == "__main__":
    main()
