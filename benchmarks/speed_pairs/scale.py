"""Ingest, generate and report on 10,000 claims, beside a random tenth of them.

The claims are FEVER's, of dev and train, that come with evidence. Every attack is on. The
entailment check is off: it is linear, would take an hour, and its model's memory would flatter the
ratio. For the same reason Prefect is left out, and each stage is called in a fresh process, which is
timed whole. A judge that answers at once is tested on every claim and variant, so that the report
has them all; that stage has rows of its own and is not in the totals.

Start-up is the time of the same stages on ten claims. One row takes it off both sides, so that it
cannot hide a part that grows faster than the claims.
"""

import ast
import csv
import json
import random
import sys

from process_cost import measured

from speed_pairs import Ratio

CLAIMS = 10_000
COUNTED = ("ingest", "generate", "report")
JUDGE = """
from zlib import crc32

def judge(claims, evidence):
    return [crc32(claim.encode()) % 100 / 100 for claim in claims]
"""
STAGE = """
import sys
from adversem_core import stages

stage, *dataset = sys.argv[1:]
settings = stages.Settings(
    generate={"entailment_model": None},
    evaluate={"judges": ["python:instant:judge"], "split": "all", "first_check": False},
)
getattr(stages, stage)(stages.RunFolder.create("run"), settings, *dataset)
"""


def claims_with_evidence(data):
    with (data / "fever/dev-with-text.jsonl").open(encoding="utf-8") as lines:
        rows = list(map(json.loads, lines))
    with (data / "fever/train-with-text.csv").open(encoding="utf-8", newline="") as lines:
        labels = {"1": "SUPPORTS", "2": "REFUTES"}
        rows += [
            row | {"evidence": ast.literal_eval(row["evidence"]), "label": labels[row["label"]]}
            for row in csv.DictReader(lines)
            if row["label"] in labels
        ]
    distinct = {row["claim"].casefold(): row for row in rows if row["evidence"]}
    chosen = random.Random(0).sample(list(distinct.values()), CLAIMS)
    return [{name: row[name] for name in ("claim", "evidence", "label")} for row in chosen]


def costs_of(rows, folder):
    folder.mkdir()
    (folder / "instant.py").write_text(JUDGE)
    (folder / "claims.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    stages = {"ingest": ["claims.jsonl"], "generate": [], "evaluate": [], "report": []}
    return {
        stage: measured([sys.executable, "-c", STAGE, stage, *dataset], folder)
        for stage, dataset in stages.items()
    }


def measure(data, scratch, size):
    rows = claims_with_evidence(data)[: round(CLAIMS * size)]
    tenth = rows[: len(rows) // 10]
    costs_of(rows[:10], scratch / "warm-up")
    parts = {"start-up": rows[:10], "tenth": tenth, "all": rows}
    least, few, many = (costs_of(part, scratch / name) for name, part in parts.items())

    def seconds(costs):
        return sum(costs[stage].seconds for stage in COUNTED)

    def peak(costs):
        return max(costs[stage].megabytes for stage in COUNTED)

    def row(work, ours, theirs, unit, at_most=None):
        return Ratio(work, ours, f"{len(tenth):,} claims", theirs, unit, at_most=at_most)

    work, start_up = f"Ingest, generate and report on {len(rows):,} claims", seconds(least)
    return [
        row(f"{work}: time", seconds(many), seconds(few), "s", at_most=11),
        row(f"{work}: peak memory", peak(many), peak(few), "MB", at_most=1.5),
        row("… time less start-up", seconds(many) - start_up, seconds(few) - start_up, "s"),
        *(row(f"… {s}: time", many[s].seconds, few[s].seconds, "s") for s in many),
        *(row(f"… {s}: memory", many[s].megabytes, few[s].megabytes, "MB") for s in many),
    ]
