"""A whole `adversem run` on FEVER 2.0 beside `run_pipeline`, and then the same command again.

Both sides have the default settings, training included, a fresh process and an empty run folder,
and are timed whole. The command starts and stops Prefect's embedded server. Beforehand the models
and libraries are read once and Prefect's database is built, as on any machine that has been used.
The command goes first, so whatever is warmer afterwards helps the other side.

Start-up is what every flow's command pays whatever its data: Python, the imports, and the server's
start and stop. It is measured as `adversem ingest` of a single row that is ingested already, and
taken off both the rerun and the first run. It and the rerun are each the median of three.
"""

import json
import math
import os
import sys
from dataclasses import replace
from pathlib import Path
from statistics import median

from process_cost import measured

from adversem_core import Run
from speed_pairs import Ratio

CLAIMS = 543  # those whose evidence is in the partial dump
COMMAND = Path(sys.executable).with_name("adversem")
WARM_UP = """
import peft, spacy, transformers
from adversem_core import Settings
from adversem_core.hashing import file_key
from adversem_core.models.model_files import find_model

for name in (Settings().generate.entailment_model, Settings().train.base_model):
    file_key(find_model(name).folder)
"""
FROM_PYTHON = """
import json, sys
from adversem_core import Run, Settings, run_pipeline

dataset, wiki, limit = sys.argv[1:]
settings = Settings(limit=json.loads(limit), post={"enabled": False})
run_pipeline(Run.create("python"), dataset, wiki=wiki, settings=settings)
"""


def agreeing_rows(ours, theirs):
    """Of the claims, variants and predictions. Scores may differ by rounding."""

    def agree(one, other):
        is_close = math.isclose(one.score or 0, other.score or 0, abs_tol=1e-4)
        return is_close and replace(one, score=None) == replace(other, score=None)

    same = [a == b for a, b in zip(ours.claims(), theirs.claims(), strict=True)]
    same += [a == b for a, b in zip(ours.variants(), theirs.variants(), strict=True)]
    same += [agree(*pair) for pair in zip(ours.predictions(), theirs.predictions(), strict=True)]
    return sum(same), len(same)


def measure(data, scratch, size):
    os.environ.pop("PREFECT_API_URL", None)
    os.environ["PREFECT_HOME"] = str(scratch / "prefect")
    dataset, wiki = data / "fever2/fever2-fixers-dev.jsonl", data / "fever/wiki-pages-partial.jsonl"
    limit = None if size == 1 else round(CLAIMS * size)
    whole_run = [COMMAND, "run", dataset, "--wiki", wiki, "--out", "command", "--no-post"]
    whole_run += ["--limit", str(limit)] if limit else []
    (scratch / "row.csv").write_text("claim,evidence,label\nOwls hunt.,Owls hunt mice.,true\n")
    one_row = [COMMAND, "ingest", "row.csv", "--out", "row"]

    measured([sys.executable, "-c", WARM_UP], scratch)
    measured(one_row, scratch)
    first = measured(whole_run, scratch).seconds
    call = [sys.executable, "-c", FROM_PYTHON, dataset, wiki, json.dumps(limit)]
    from_python = measured(call, scratch).seconds
    same, rows = agreeing_rows(Run.open(scratch / "command"), Run.open(scratch / "python"))
    turns = [(measured(whole_run, scratch), measured(one_row, scratch)) for _ in range(3)]
    for again, _ in turns:
        assert again.console.count("up to date") == 5, again.console
    rerun, start_up = (median(cost.seconds for cost in costs) for costs in zip(*turns, strict=True))
    return [
        Ratio(
            "A whole run on FEVER 2.0", first, "called from Python", from_python, "s", at_most=1.1
        ),
        Ratio("… rows that are the same", same, "all rows", rows, "rows", at_least=1),
        Ratio(
            "A rerun with nothing changed, start-up aside",
            rerun - start_up,
            "the first run",
            first - start_up,
            "s",
            at_most=0.05,
        ),
        Ratio("… with start-up", rerun, "the first run", first, "s"),
    ]
