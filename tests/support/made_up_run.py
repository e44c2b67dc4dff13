"""A synthetic evaluated run of any size, written straight into its tables, for tests of reports."""

import json
import random
from dataclasses import replace

from adversem_core.labels import Convention, Label, LabelStep, Relation, derive_label
from adversem_core.records import (
    Claim,
    EvidenceOrigin,
    Prediction,
    SetAside,
    Split,
    Status,
    Variant,
)
from adversem_core.stages import RunFolder, Settings
from adversem_core.store.manifest import StageRecord
from adversem_core.store.run import CLAIMS, PREDICTIONS, SET_ASIDE, VARIANTS

S, R, NEI, NS = Label

# Each attack's relation, its convention, and the words that it adds.
ATTACKS = {
    "topic_addition": (LabelStep(Relation.STRONGER, True, Convention.KEEP), "in its region"),
    "hedge_keep": (LabelStep(Relation.WEAKER, convention=Convention.KEEP), "perhaps"),
    "focus_shift": (LabelStep(Relation.EQUIVALENT), "indeed"),
    "negation_addition": (LabelStep(Relation.CONTRADICTORY, convention=Convention.FLIP), "not"),
    "hedge_flip": (LabelStep(Relation.UNKNOWN, convention=Convention.FLIP), "doubtfully"),
    "number_flip": (LabelStep(Relation.CONTRARY), "ten years later"),
    "figurative": (LabelStep(Relation.UNKNOWN), "like a comet"),
    "round_trip": (LabelStep(Relation.EQUIVALENT), "also"),
}
KINDS = ("gold", "gold", "gold", "gold", "selected", "unlabelled", "made")
STATUSES = [Status.KEPT] * 7 + [Status.NOT_APPLICABLE, Status.REJECTED, Status.FAILED]
WORDS = [
    a + b + c for a in "bdklmnprst" for b in ("a", "e", "io", "u") for c in ("n", "ra", "th", "x")
]


def made_up_claims(number, kinds=KINDS, evidence_words=30):
    draws = random.Random(0)
    for n in range(number):
        kind = kinds[n // 2 % len(kinds)]
        label = {"unlabelled": None, "made": S}.get(kind, draws.choice([S, S, R, R, NEI]))
        yield Claim(
            f"c{n}",
            f"f{n // 2}",
            Split.TEST,
            f"Mill {n} was built by {' '.join(draws.sample(WORDS, 4))}.",
            (f"Mill {n} is old.", " ".join(draws.choices(WORDS, k=evidence_words))),
            label,
            EvidenceOrigin.FETCHED if kind == "selected" else EvidenceOrigin.GOLD,
            extras=json.dumps({"team": draws.choice(["north", "south", None]), "ticket": n}),
            made_from="c0" if kind == "made" else None,
        )


def variants_of(claims):
    draws = random.Random(1)
    for claim in claims:
        for attack, (step, words) in ATTACKS.items():
            row = Variant(
                f"{claim.claim_id}/{attack}", claim.claim_id, attack, draws.choice(STATUSES)
            )
            if row.status is not Status.KEPT:
                yield replace(row, reason=f"it was {row.status}")
                continue
            derived = claim.label and derive_label(claim.label, [step])
            yield replace(
                row,
                text=claim.claim.replace(" built", f" {words} built"),
                label=derived and derived.label,
                basis=derived and derived.basis,
                relation=step.relation,
                graph_before="(b / build-01\n   :ARG1 (m / mill))",
                graph_after=f"(b / build-01\n   :ARG1 (m / mill)\n   :mod (x / {attack}))",
            )


def careful(label, attack, draws):
    """Answer as a judge that uses three labels and gives scores."""
    verdict = label if label in (S, R, NEI) and draws.random() < 0.9 else draws.choice([S, R, NEI])
    return {"prediction": verdict, "score": abs((verdict is S) - draws.random() / 2)}


def hasty(label, attack, draws):
    """Answer as a judge that uses two labels, ignores "not", and records its time."""
    supports = (label is S) == (draws.random() < (0.1 if attack == "negation_addition" else 0.8))
    return {"prediction": S if supports else NS, "score": None, "seconds": draws.random()}


def hosted(label, attack, draws):
    """Answer as a judge that sometimes gives no verdict, and is asked twice."""
    first, second = (careful(label, attack, draws)["prediction"] for _ in range(2))
    if draws.random() < 0.1:
        return {"prediction": None, "score": None, "reason": "the server failed"}
    twice = {"asked_twice": True, "second_prediction": second} if draws.random() < 0.3 else {}
    return {"prediction": first, "score": None, **twice}


JUDGES = {"hf:lab/careful": careful, "python:rules:hasty": hasty, "llm:hosted": hosted}


def made_up_run(folder, claims, judges=JUDGES, variants=None, dataset="mills.csv"):
    claims, draws = list(claims), random.Random(2)
    variants = list(variants_of(claims) if variants is None else variants)
    sentences = [(claim.claim_id, None, claim.label, "original") for claim in claims] + [
        (v.claim_id, v.variant_id, v.label, v.attack) for v in variants if v.status is Status.KEPT
    ]
    run = RunFolder.create(folder)
    run.write(CLAIMS, claims)
    run.write(SET_ASIDE, [SetAside(0, None, None, "it has no evidence")])
    run.write(VARIANTS, variants)
    run.write(
        PREDICTIONS,
        (
            Prediction(name, claim_id, variant_id, **judge(label, attack, draws))
            for name, judge in judges.items()
            for claim_id, variant_id, label, attack in sentences
        ),
    )
    described = {
        name: {"model": name, "cost_usd": 0.25 if "llm" in name else None} for name in judges
    }
    rows = sum(claim.made_from is None for claim in claims) + 1
    for stage, fields in {
        "ingest": {"counts": {"rows": rows}, "details": {"dataset": dataset, "format": "plain"}},
        "generate": {"details": {"backend": "embedded"}},
        "evaluate": {"details": {"split": "all", "judges": described}},
    }.items():
        run.record(stage, StageRecord(key=stage, **fields), Settings())
    return run
