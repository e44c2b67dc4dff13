"""Whether a gain carries to text that people wrote: FEVER 2.0, Symmetric FEVER, negated RTE, NaN-NLI.

python benchmarks/transfer.py prepare DATA --trained-on RUN --out pairs.jsonl
python benchmarks/transfer.py score pairs.jsonl --half improve --judges regular=A,B adversarial=C,D

Each set is cut in two by a fixed hash of the family. Mixes are improved on one half, and the other
is reported. Every verdict is scored as supported or not.
"""

import argparse
import csv
import json
import re
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict, replace
from multiprocessing import get_context
from pathlib import Path

import numpy as np

from adversem_core.config.settings import IngestSettings, Settings
from adversem_core.evaluation.verdict_cache import CachedJudge
from adversem_core.experiments.estimates import StratifiedMean
from adversem_core.hashing import content_key, make_rng
from adversem_core.ingest.dataset import read_dataset
from adversem_core.ingest.entries import DatasetEntry
from adversem_core.ingest.splits import assign_splits, hash_text
from adversem_core.judges import judge_from_spec
from adversem_core.judges.verdicts import Question, Verdict
from adversem_core.labels import Label
from adversem_core.llm.engine import open_engine
from adversem_core.records import Split
from adversem_core.store.locations import open_store
from adversem_core.store.run import CLAIMS, RunFolder
from adversem_core.store.work import WorkCache

HALVES = ("improve", "report")
ALL_SETS = "mean of the sets"


def fever2(data):
    file, wiki = data / "fever2/fever2-fixers-dev.jsonl", data / "fever/wiki-pages-partial.jsonl"
    return read_dataset(file, IngestSettings(skip_flagged=True), wiki).entries


def symmetric(data):
    """A rewritten pair has the id of FEVER's claim, then 0000002, 0000003 or 0000004."""
    for line in (data / "fever/symmetric-dev.jsonl").read_text(encoding="utf-8").splitlines():
        row = json.loads(line)
        source = re.sub(r"000000[234]$", "", row["id"])
        yield pair(row["id"], row["claim"], row["evidence"], row["label"] == "SUPPORTS", source)


def negated_rte(data):
    """Each three rows negate one pair of RTE."""
    with (data / "pairs/negation-rte.txt").open(encoding="cp1252", newline="") as stream:
        for row in csv.DictReader(stream, delimiter="\t", quoting=csv.QUOTE_NONE):
            source, entails = f"rte-{int(row['index']) // 3}", row["gold_label"] == "entailment"
            yield pair(row["index"], row["Hypothesis"], row["Text"], entails, source)


def nan_nli(data):
    with (data / "pairs/nan-nli.csv").open(encoding="utf-8", newline="") as stream:
        for number, row in enumerate(csv.DictReader(stream)):
            yield pair(number, row["hypothesis"], row["premise"], row["label"] == "entailment")


SETS = {
    "FEVER 2.0": fever2,
    "Symmetric FEVER": symmetric,
    "negated RTE": negated_rte,
    "NaN-NLI": nan_nli,
}


def pair(name, claim, evidence, is_supported, source=None):
    label = Label.SUPPORTS if is_supported else Label.NOT_SUPPORTED
    return DatasetEntry(0, str(name), claim, (evidence,), label, source)


def ties(claim, evidence, source):
    """Stricter than a family: one shared sentence is enough, with or without its page's title."""
    texts = [claim, *evidence, *(passage.partition(": ")[2] for passage in evidence)]
    plain = (re.sub(r"-(?:[LR][RSC]B|COLON)-", " ", text) for text in texts if text.strip())
    return {*map(hash_text, plain), source} - {None}


def prepare(options):
    seen = {
        tie
        for run in options.trained_on
        for claim in RunFolder.open(run).read(CLAIMS)
        if claim.split is not Split.TEST
        for tie in ties(claim.claim, claim.evidence, claim.claim_id)
    }
    entries = [
        replace(entry, claim_id=f"{name}/{entry.claim_id}", split=None)
        for name, read in SETS.items()
        for entry in read(options.data)
    ]
    # Dealt together, so that a FEVER claim behind two sets lies in the same half of both.
    family = {
        c.claim_id: c.family_id for c in assign_splits(entries, IngestSettings(), 0, {}).claims
    }
    learnt = {family[e.claim_id] for e in entries if seen & ties(e.claim, e.evidence, e.source_id)}
    counts = Counter()
    with options.out.open("w", encoding="utf-8") as stream:
        for entry in entries:
            name, own = entry.claim_id.partition("/")[0], family[entry.claim_id]
            half = HALVES[make_rng("transfer", own).random() >= 0.5]
            counts[name, "seen in training" if own in learnt else half] += 1
            if own not in learnt:
                row = {"set": name, "half": half, "family": own, "claim": entry.claim}
                row |= {"evidence": entry.evidence, "supported": entry.label is Label.SUPPORTS}
                stream.write(json.dumps(row) + "\n")
    for name in SETS:
        parts = (f"{counts[name, part]} {part}" for part in (*HALVES, "seen in training"))
        print(f"{name}: {', '.join(parts)}")


def rows_of(options):
    lines = options.pairs.read_text(encoding="utf-8").splitlines()
    rows = [row for row in map(json.loads, lines) if row["half"] == options.half]
    rows.sort(key=lambda row: content_key(row["family"]))
    return [
        row
        for name in SETS
        for row in [row for row in rows if row["set"] == name][: options.per_set]
    ]


def marks_of(model, rows, cache):
    """An unanswered pair counts as wrong."""
    questions = [Question(row["claim"], tuple(row["evidence"])) for row in rows]
    with open_engine(Settings().llm) as engine:
        judge = judge_from_spec(f"hf:{model}", engine, (Label.SUPPORTS, Label.REFUTES))
        kept = WorkCache(open_store(cache), "verdicts", Verdict)
        verdicts = [
            verdict.decide(None) for verdict in CachedJudge(judge, kept, engine).ask(questions)
        ]
    return [
        verdict is not None and (verdict is Label.SUPPORTS) == row["supported"]
        for verdict, row in zip(verdicts, rows, strict=True)
    ]


def models_of(options):
    """By judge, a model for each seed."""
    models = {}
    if options.experiment:
        for cell in json.loads(options.experiment.read_text(encoding="utf-8"))["cells"]:
            models.setdefault(cell["name"], []).append(cell["model"])
    for judge in options.judges:
        name, _, folders = judge.rpartition("=")
        models[name or folders] = folders.split(",")
    return models


def measures_of(rows):
    for name in (*SETS, ALL_SETS):
        own = [(n, row) for n, row in enumerate(rows) if name in (row["set"], ALL_SETS)]
        yield name, "accuracy", StratifiedMean((n, r["family"], r["set"]) for n, r in own)
        yield (
            name,
            "balanced",
            StratifiedMean((n, r["family"], (r["set"], r["supported"])) for n, r in own),
        )


def shown(estimate, sign=""):
    value, low, high = (100 * each for each in (estimate.value, estimate.low, estimate.high))
    return f"{value:{sign}.1f} ({low:{sign}.1f} to {high:{sign}.1f})"


def score(options):
    rows, models = rows_of(options), models_of(options)
    cache = options.pairs.with_suffix(".cache")
    with ProcessPoolExecutor(options.parallel, mp_context=get_context("spawn")) as pool:
        pending = {
            name: [pool.submit(marks_of, model, rows, cache) for model in own]
            for name, own in models.items()
        }
        marks = {name: np.array([each.result() for each in own]) for name, own in pending.items()}
    against = options.against or ("regular" if "regular" in marks else next(iter(marks)))
    print(f"Per cent right on the {options.half} half, and the change from {against}\n")
    print("| Set | Measure | Pairs | Families | Judge | Right | Change |\n" + "|---" * 7 + "|")
    results = []
    for name, kind, measure in measures_of(rows):
        for judge, own in marks.items():
            right = measure.estimate(own)
            change = None if judge == against else measure.estimate_change(marks[against], own)
            place = {"set": name, "measure": kind, "n": measure.n, "families": measure.families}
            line = [*place.values(), judge, shown(right), shown(change, "+") if change else ""]
            print(f"| {' | '.join(map(str, line))} |")
            figures = {"right": asdict(right), "change": change and asdict(change)}
            results.append({**place, "judge": judge, **figures})
    if options.json:
        options.json.write_text(json.dumps(results, indent=1), encoding="utf-8")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True)
    preparing = commands.add_parser("prepare", help="Cut the sets in halves, into one small file.")
    preparing.add_argument("data", type=Path)
    preparing.add_argument("--trained-on", nargs="+", required=True, help="Run folders.")
    preparing.add_argument("--out", type=Path, required=True)
    preparing.set_defaults(command=prepare)
    scoring = commands.add_parser("score", help="Score judges on one half.")
    scoring.add_argument("pairs", type=Path)
    scoring.add_argument("--half", choices=HALVES, required=True)
    scoring.add_argument("--judges", nargs="+", default=[], help="MODEL or NAME=MODEL,MODEL,…")
    scoring.add_argument("--experiment", type=Path, help="Also the judges of this report.json.")
    scoring.add_argument("--against", help="By default regular, or else the first judge.")
    scoring.add_argument("--per-set", type=int, help="At most so many pairs of each set.")
    scoring.add_argument("--parallel", type=int, default=1)
    scoring.add_argument("--json", type=Path)
    scoring.set_defaults(command=score)
    options = parser.parse_args()
    options.command(options)


if __name__ == "__main__":
    main()
