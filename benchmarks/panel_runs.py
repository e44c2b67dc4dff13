"""The runs that benchmarks/ranking.py judges: each set as a log of its own, with its labels hidden."""

import json
import random
from collections import Counter
from dataclasses import replace
from pathlib import Path

from answer_attacks import write_log
from panel import add_flawed, score_with_model
from real_answers import load_half

from adversem_core import (
    Group,
    Run,
    Settings,
    evaluate_judges,
    generate_variants,
    ingest_claims,
    write_report,
)
from adversem_core.attacks.catalogue import load_catalogue
from adversem_core.store.run import VARIANTS, RunFolder

CATALOGUE = load_catalogue()
OWN = [n for n, a in CATALOGUE.items() if a.group in (Group.UNSUPPORTED, Group.WRONG)] + ["fusion"]
#: The paper's attacks that turn a claim's label.
PAPER = [n for n, a in CATALOGUE.items() if a.group is Group.FLIPPED] + [
    "entity_flip",
    "number_flip",
]
# A panel cannot judge all of the variants on two cores, so this many are kept of each attack.
SAMPLE = {"statement_addition": 45, "detail_addition": 45, "support_removal": 20, "fusion": 20}
OF_OTHERS, OF_PAPER, DEV_ROWS = 12, 40, 120


def load_rows(data, name, half):
    rows = load_half(data, name, half)
    return random.Random(0).sample(rows, min(DEV_ROWS, len(rows))) if half == "dev" else rows


def prepare_run(folder, rows):
    """Ingest *rows* without their labels, attack them, and keep a random sample of the variants."""
    if (folder / "ready").exists():
        return Run.open(folder / "run")
    folder.mkdir(parents=True, exist_ok=True)
    run = Run.create(folder / "run")
    settings = Settings(generate={"attacks": OWN + PAPER, "claims_from_evidence": 0})
    ingest_claims(run, write_log(folder / "log.jsonl", rows), settings=settings)
    generate_variants(run, settings=settings)
    kept = [each for each in run.variants() if each.status == "kept"]
    random.Random(0).shuffle(kept)
    taken, sample = Counter(), []
    for each in kept:
        kind = "paper" if each.attack in PAPER else each.attack
        taken[kind] += 1
        if taken[kind] <= (SAMPLE | {"paper": OF_PAPER}).get(kind, OF_OTHERS):
            sample.append(each)
    RunFolder.open(run.location).write(VARIANTS, sample)
    (folder / "ready").touch()
    return run


def judge_run(run, models):
    """Have the panel judge the run, by way of files of predictions, and write its report."""
    folder, claims = (
        Path(run.location).parent,
        {c.claim_id: c for c in run.claims() if c.statements},
    )
    variants = [each for each in run.variants() if each.claim_id in claims]
    ids = [{"claim_id": each} for each in claims] + [{"variant_id": v.variant_id} for v in variants]
    rows = list(claims.values())
    for each in variants:
        claim = claims[each.claim_id]
        rows.append(replace(claim, claim=each.text, evidence=each.evidence or claim.evidence))
    specs = ["overlap:share", "overlap:count"]
    (files := folder / "judges").mkdir(exist_ok=True)
    for name, scores in add_flawed(
        {m: score_with_model(m, rows, folder) for m in models}, rows
    ).items():
        lines = (
            json.dumps(key | {"prediction" if isinstance(score, bool) else "score": score})
            for key, score in zip(ids, scores, strict=True)
        )
        (files / f"{name}.jsonl").write_text("\n".join(lines))
        (files / f"{name}.yaml").write_text(json.dumps({"judge": f"file:{name}.jsonl"}))
        specs.append(str(files / f"{name}.yaml"))
    settings = Settings(evaluate={"judges": specs})
    evaluate_judges(run, settings=settings)
    write_report(run, settings=settings)
