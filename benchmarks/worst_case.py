"""How often a search fools a judge, beside sound variants drawn at random.

    PYTHONPATH=benchmarks python benchmarks/worst_case.py DATA FOLDER --set fever|answers [--half dev]

FEVER's rows are claims of its dev set; the answers come in turn from the sets with natural errors,
without their labels. The policy was developed on the half "dev". The random search draws single edits,
of any wording and place, and chains only when those run out. It passes the same checks, and its
queries are counted in the same way. Finds and verdicts are kept in FOLDER, so a rerun is quick.
"""

import argparse
import json
import logging
import random
import re
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

from answer_attacks import write_log
from held_out import BUILDING_SHARE, WIKI
from real_answers import GROUPS, keep_stating, load_half

from adversem_core import Run, Settings, ingest_claims, search_judges
from adversem_core.config.settings import IngestSettings
from adversem_core.hashing import content_key, make_rng
from adversem_core.ingest.dataset import read_dataset
from adversem_core.ingest.splits import hash_text
from adversem_core.judges.judge_file import JudgeFile
from adversem_core.search import row, searcher
from adversem_core.search.plan import SearchPlan
from adversem_core.search.policy import Policy

BUDGET = 20
JUDGES = ("hf:cross-encoder/nli-deberta-v3-small", "overlap:share", "python:prompted_judge:judge")
LOG_SIZE = 100
HEADER = """| Judge | | Rows | Never fooled: 1 | 2 | 5 | 10 | 20 | To a find | In all | Steps | Pass, flag |
|---|---|--:|--:|--:|--:|--:|--:|--:|--:|--:|--:|"""


def write_fever(data, folder, half, rows):
    entries = read_dataset(data / "fever/paper_dev.jsonl", IngestSettings(), data / WIKI).entries
    chosen = [
        {"claim": e.claim, "evidence": e.evidence, "label": e.label}
        for e in entries
        if (make_rng("half", hash_text(e.claim)).random() < BUILDING_SHARE) == (half == "dev")
    ]
    path = folder / "claims.jsonl"
    path.write_text("".join(f"{json.dumps(c)}\n" for c in random.Random(0).sample(chosen, rows)))
    return path


def write_answers(data, folder, half, rows):
    chosen = []
    for name in GROUPS["natural errors"]:
        own = load_half(data / "answers", name, half)
        own = random.Random(0).sample(own, min(LOG_SIZE, len(own)))
        chosen += [each | {"id": f"{name}-{each['id']}"} for each in keep_stating(own)]
    return write_log(folder / "log.jsonl", chosen)


def prepare_run(arguments):
    folder = arguments.folder / f"{arguments.set}-{arguments.half}"
    if not (folder / "run").exists():
        folder.mkdir(parents=True, exist_ok=True)
        write = write_fever if arguments.set == "fever" else write_answers
        dataset = write(arguments.data, folder, arguments.half, 500)
        settings = Settings(ingest={"test_share": 1, "dev_share": 0})
        ingest_claims(Run.create(folder / "run"), dataset, settings=settings)
    return Run.open(folder / "run")


@dataclass
class RandomPolicy(Policy):
    def start(self, origin, lean):
        return RandomRow(random.Random(origin.text))


@dataclass
class RandomRow:
    """Prefers any single edit to any chain, and learns nothing."""

    random: random.Random

    def rate(self, chain):
        return self.random.random() - 2 * len(chain.steps)

    def rate_unmade(self, chain, attack, is_faithful):
        return self.rate(chain)

    def rate_as_parent(self, chain):
        return self.rate(chain)

    def learn(self, chain, lean, is_fooled):
        pass


def search_at_random(run, settings):
    """Search with a policy that draws an attack, and then one of its wordings and places."""
    with patch.object(searcher, "Policy", RandomPolicy), patch.object(row, "_ATTACKS_COMPARED", 1):
        search_judges(run, settings=settings)


def read_rows(run, judge, goal):
    rows = run.table("searches").to_pylist()
    return [each for each in rows if (each["judge"], each["goal"]) == (judge, goal)]


def write_finds(run, rows, spec, goal, kind="search"):
    """Write *rows* with their originals, for worst_case_audit.py."""
    claims, name = {c.claim_id: c for c in run.claims()}, re.split("[/:]", spec)[-1]
    folder = Path(run.location).parent
    with (folder / f"{kind}-{folder.name}-{name}-{goal}.jsonl").open("w") as lines:
        for each in rows:
            claim = claims[each["claim_id"]]
            original = {
                "claim": claim.claim,
                "claim_evidence": claim.evidence,
                "claim_label": claim.label,
            }
            original["is_owed_to_evidence"] = each.get("start") is None
            print(json.dumps(each | original), file=lines)


def summarize(rows):
    finds = [each for each in rows if each["fooled"]]
    never = [1 - sum(f["found_at"] <= n for f in finds) / len(rows) for n in (1, 2, 5, 10, BUDGET)]
    to_find = sum(each["found_at"] or each["queries"] for each in rows) / len(rows)
    return [
        len(rows),
        *(f"{100 * share:.0f}" for share in never),
        f"{to_find:.1f}",
        f"{sum(each['queries'] for each in rows) / len(rows):.1f}",
        f"{sum(len(f['steps']) for f in finds) / max(1, len(finds)):.1f}",
        f"{sum(f['label'] != 'SUPPORTS' for f in finds)}, {sum(f['label'] == 'SUPPORTS' for f in finds)}",
    ]


def main():
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("data", type=Path)
    options.add_argument("folder", type=Path)
    options.add_argument("--set", choices=["fever", "answers"], required=True)
    options.add_argument("--half", choices=["dev", "report"], default="report")
    options.add_argument("--rows", type=int, default=100)
    options.add_argument("--goal", default="either")
    options.add_argument("--judge", nargs="+", default=JUDGES)
    arguments = options.parse_args()
    logging.getLogger("adversem").setLevel(logging.WARNING)
    run = prepare_run(arguments)
    print(HEADER)
    for spec in arguments.judge:
        wanted = {"judges": [spec], "budget": BUDGET, "split": "all", "goal": arguments.goal}
        settings = Settings(search=wanted, limit=arguments.rows)
        name = JudgeFile.from_spec(spec).title
        kept = Path(run.location).parent / f"random-{content_key(wanted, arguments.rows)}.json"
        if not kept.exists():
            # Under another key, or the search would take these results for its own.
            with patch.object(SearchPlan, "compute_key", return_value=kept.name):
                search_at_random(run, settings)
            kept.write_text(json.dumps(read_rows(run, name, arguments.goal)))
        search_judges(run, settings=settings)
        searched = read_rows(run, name, arguments.goal)
        write_finds(run, searched, spec, arguments.goal)
        for kind, rows in (("random", json.loads(kept.read_text())), ("search", searched)):
            print("|", " | ".join(map(str, [name, kind, *summarize(rows)])), "|", flush=True)


if __name__ == "__main__":
    main()
