"""The generated runs that the training figures rest on: fever, fever2 and averitec.

python benchmarks/training_data.py DATA OUT [--limit 7000] [--without RUN] [--only fever]

--without keeps the claims of an earlier run out of FEVER's test split, for a test that nothing was chosen on.

The entailment check is off. It would take hours on these claims, and vetoes next to none.
"""

import argparse
import csv
import json
from pathlib import Path

from adversem_core import Run, stages

FEVER_LABELS = {"0": "NOT_ENOUGH_INFO", "1": "SUPPORTS", "2": "REFUTES"}


def fever_in_splits(data, folder, without=None):
    """The last tenth of FEVER's train file is dev, and the paper's dev claims are the test."""
    folder.mkdir(parents=True, exist_ok=True)
    with (data / "fever/train-with-text.csv").open(encoding="utf-8", newline="") as stream:
        header, *rows = csv.reader(stream)
    tenth = len(rows) // 10
    for split, own in (("train", rows[:-tenth]), ("dev", rows[-tenth:])):
        with (folder / f"{split}.csv").open("w", encoding="utf-8", newline="") as stream:
            csv.writer(stream).writerows([header, *own])
    seen = {claim.claim for claim in Run.open(without).claims()} if without else set()
    lines = (data / "fever/dev-with-text.jsonl").read_text(encoding="utf-8").splitlines(True)
    fresh = [line for line in lines if json.loads(line)["claim"].strip() not in seen]
    (folder / "test.jsonl").write_text("".join(fresh), encoding="utf-8")
    return folder


def generate(out, dataset, wiki=None, **settings):
    run = stages.RunFolder.create(out)
    settings = stages.Settings(generate={"entailment_model": None}, **settings)
    stages.ingest(run, settings, dataset, wiki)
    stages.generate(run, settings)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--limit", type=int, default=7000, help="of FEVER's rows")
    parser.add_argument("--without", type=Path)
    parser.add_argument("--only", choices=["fever", "fever2", "averitec"])
    options = parser.parse_args()
    data, out = options.data, options.out
    if options.only in (None, "fever"):
        fever = fever_in_splits(data, out / "data/fever", options.without)
        generate(out / "fever", fever, limit=options.limit, ingest={"labels": FEVER_LABELS})
    if options.only in (None, "fever2"):
        wiki = data / "fever/wiki-pages-partial.jsonl"
        generate(out / "fever2", data / "fever2/fever2-fixers-dev.jsonl", wiki)
    if options.only in (None, "averitec"):
        generate(out / "averitec", data / "averitec/train.json", limit=1500)


if __name__ == "__main__":
    main()
