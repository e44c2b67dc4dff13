"""The share of WiCE's marked supporting sentences that selection keeps, beside plain truncation.

    python benchmarks/evidence_selection.py DATA/other/wice-dev.jsonl

Only the even rows were used to choose the weights; the odd rows are held out. Whatever either
method returns is cut at the budget by the default judge's tokenizer, and a sentence counts as found
only if all of it is left. WiCE marks several sets of sentences, each enough for its claim: "marked"
is their union, and "a whole set" is the share of claims that keep one.
"""

import argparse
import json
import time
from pathlib import Path

import numpy as np
from transformers import AutoTokenizer

from adversem_core.config.settings import TrainSettings
from adversem_core.models.model_files import find_model
from adversem_core.text.selection import select_evidence

METHODS = {
    "selection, from a list of sentences": lambda row, n: select_evidence(
        row["claim"], row["evidence"], n
    ),
    "selection, from one page": lambda row, n: select_evidence(
        row["claim"], ["\n".join(row["evidence"])], n
    ),
    "truncation": lambda row, n: row["evidence"],
}


def bare(text):
    """Without white space, and without the marks of headings and lists that start a line."""
    return "".join(text.lstrip("#*->•+ ").split())


def measured(row, passages, tokenizer, budget):
    """Marked sentences found, marked sentences, whether a set is whole, and tokens before the cut."""
    text = " ".join(passages)
    encoded = tokenizer(text, add_special_tokens=False, return_offsets_mapping=True, verbose=False)
    offsets = encoded["offset_mapping"]
    kept = "".join(text[: offsets[budget][0] if len(offsets) > budget else None].split())
    sets = [set(marks) for marks in row["supporting_sentences"] if marks]
    marked = set().union(*sets)
    found = {index for index in marked if bare(row["evidence"][index]) in kept}
    return len(found), len(marked), any(marks <= found for marks in sets), len(offsets)


def summary(counts):
    draws = np.random.default_rng(0).choice(counts, (1000, len(counts))).sum(axis=1)
    low, high = np.quantile(draws[:, 0] / draws[:, 1], [0.025, 0.975])
    found, marked, whole, _ = counts.sum(axis=0)
    return (
        f"{found / marked:.3f} of {marked:,} marked (95% interval {low:.3f} to {high:.3f}), "
        f"a whole set for {whole / len(counts):.3f} of {len(counts)} claims"
    )


def main():
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("wice", type=Path)
    options.add_argument("--budget", type=int, default=512)
    options.add_argument(
        "--rows", nargs="+", choices=["even", "odd", "all"], default=["odd", "all"]
    )
    arguments = options.parse_args()
    budget = arguments.budget
    rows = [json.loads(line) for line in arguments.wice.read_bytes().splitlines()]
    tokenizer = AutoTokenizer.from_pretrained(find_model(TrainSettings().base_model).folder)
    for part in arguments.rows:
        print(f"{part.capitalize()} rows")
        chosen = {"even": rows[::2], "odd": rows[1::2], "all": rows}[part]
        chosen = [row for row in chosen if any(row["supporting_sentences"])]
        for name, method in METHODS.items():
            counts = np.array([measured(r, method(r, budget), tokenizer, budget) for r in chosen])
            tokens = counts[:, 3]
            print(f"  {name}: {summary(counts)}")
            print(f"    median {np.median(tokens):.0f} tokens; {(tokens > budget).sum()} were cut")
    pages = ["\n".join(row["evidence"]) for row in rows]
    store = [f"Copy {number}.\n{pages[number % len(pages)]}" for number in range(1000)]
    start = time.process_time()
    select_evidence(rows[0]["claim"], store, budget)
    megabytes = sum(map(len, store)) / 1e6
    print(
        f"One claim against 1,000 pages ({megabytes:.1f} MB): {time.process_time() - start:.2f} s"
    )


if __name__ == "__main__":
    main()
