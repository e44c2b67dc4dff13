"""The llm, hybrid and direct back ends on the same claims, with embedded beside them.

    python benchmarks/llm_backends.py claims DATA FOLDER
    python benchmarks/llm_backends.py step FOLDER       (repeat, with results put in FOLDER/results)
    python benchmarks/llm_backends.py draw FOLDER       (auditors answer, as AUDIT_BRIEF.md says)
    python benchmarks/llm_backends.py score FOLDER

Nothing is sent: `step` writes batch files to FOLDER/BACKEND/batches, for any model to answer.
"""

import argparse
import shutil
from collections import Counter
from itertools import cycle, islice
from pathlib import Path

from held_out import held_out_claims
from label_audit import LONGEST_EVIDENCE, ORIGINAL, audited, share, write_lines, write_sheets

from adversem_core.amr.declined import Declined
from adversem_core.amr.graphs import MalformedGraph
from adversem_core.attacks.catalogue import load_catalogue
from adversem_core.errors import Paused
from adversem_core.generation.prompted.questions import parse_graph_reply
from adversem_core.generation.prompted.rewriters import UNCONFIRMED
from adversem_core.hashing import content_key
from adversem_core.labels import LabelStep, Relation, derive_label
from adversem_core.llm.cache import ReplyCache
from adversem_core.records import Status
from adversem_core.stages import RunFolder, Settings, generate, ingest
from adversem_core.stages.forecast import forecast
from adversem_core.store.run import CLAIMS, VARIANTS

BACKENDS = ("llm", "hybrid", "direct", "embedded")
DATASETS = ("FEVER 2.0", "AVeriTeC")


def settings_for(folder, backend):
    calls = {"model": "offline", "cache": str(folder / "cache"), "delivery": "offline"}
    calls["offline_folder"] = str(folder / backend / "batches")
    prompted = [name for name, attack in load_catalogue().items() if not attack.is_by_rule]
    return Settings(generate={"backend": backend, "attacks": prompted}, llm=calls)


def claims(arguments):
    pools = [
        (
            c
            for c in held_out_claims(arguments.data, name)
            if len("".join(c.evidence)) <= LONGEST_EVIDENCE
        )
        for name in DATASETS
    ]
    chosen = islice(map(next, cycle(pools)), arguments.claims)
    (arguments.folder / "results").mkdir(parents=True)
    rows = [{"claim": c.claim, "evidence": c.evidence, "label": c.label} for c in chosen]
    write_lines(arguments.folder / "claims.jsonl", rows)


def step(arguments):
    folder = arguments.folder
    for backend in BACKENDS:
        settings, run = settings_for(folder, backend), RunFolder.create(folder / backend / "run")
        shutil.copytree(folder / "results", folder / backend / "batches", dirs_exist_ok=True)
        for stale in (folder / backend / "batches").glob("requests-*"):
            stale.unlink()
        ingest(run, settings, folder / "claims.jsonl")
        try:
            generate(run, settings)
        except Paused as pause:
            print(f"{backend}: {pause}")


def kept_variants(folder, backend):
    run = RunFolder.open(folder / backend / "run")
    by_id = {claim.claim_id: claim for claim in run.read(CLAIMS)}
    return [
        (by_id[variant.claim_id], variant)
        for variant in run.read(VARIANTS)
        if variant.status is Status.KEPT and variant.attack != "round_trip"
    ]


def item_id(claim, sentence):
    return content_key(claim.claim, sentence)[:8]


def draw(arguments):
    """Every labelled sentence, once, however many back ends made it."""
    rows = {}
    for backend in BACKENDS:
        for claim, variant in kept_variants(arguments.folder, backend):
            for attack, sentence in ((ORIGINAL, claim.claim), ("variant", variant.text)):
                if variant.label:
                    row = {"claim": claim.claim, "evidence": claim.evidence, "label": claim.label}
                    key = item_id(claim, sentence)
                    rows[key] = {**row, "id": key, "attack": attack, "sentence": sentence}
    write_sheets(arguments.folder / "audit", list(rows.values()), arguments.sheets)


def graph_outcomes(folder):
    outcomes = Counter()
    for _, entry in ReplyCache(settings_for(folder, "llm").llm.cache).iter_entries():
        if entry.step in ("parse", "manipulate"):
            try:
                outcome = "repaired" if parse_graph_reply(entry.text)[1] else "valid"
            except (Declined, MalformedGraph) as error:
                outcome = "declined" if isinstance(error, Declined) else "malformed"
            outcomes[f"{entry.step} {outcome}"] += 1
    return dict(sorted(outcomes.items()))


def by_checker_alone(claim, variant):
    """The label that trusting the checking model's relation would give, where no graph confirms one."""
    _, is_noted, relation = (variant.detail or "").partition(UNCONFIRMED)
    derived = is_noted and derive_label(claim.label, [LabelStep(Relation(relation))])
    return derived.label if derived else None


def score(arguments):
    folder, answers = arguments.folder, audited(arguments.folder / "audit")

    def judged(pairs, label_of=lambda claim, variant: variant.label):
        return [
            {
                "claim": claim.claim,
                "right": answer["answer"] == label,
                "fluent": answer["fluent"],
                "source_agreed": answers[item_id(claim, claim.claim)]["right"],
                "shown": f"{claim.claim} -> {variant.text} {label}, auditor {answer['answer']}",
            }
            for claim, variant in pairs
            if variant.label and (label := label_of(claim, variant))
            for answer in [answers[item_id(claim, variant.text)]]
        ]

    print(graph_outcomes(folder), "\n")
    print(
        "| For each claim | Calls | Kept | With a label | Sound | Failed rows |\n|---|--:|--:|--:|--:|--:|"
    )
    groups = {}
    for backend in BACKENDS:
        run, pairs = RunFolder.open(folder / backend / "run"), kept_variants(folder, backend)
        total, sound = (
            run.require_finished("ingest").counts["claims"],
            [p for p in pairs if p[1].is_sound],
        )
        replayed = forecast(
            None, settings_for(folder, backend), list(run.read(CLAIMS)), ["generate"]
        )
        calls = sum(each.cached + each.calls for each in replayed.steps)
        counts = (calls, len(pairs), sum(v.label is not None for _, v in pairs), len(sound))
        cells = " | ".join(f"{count / total:.1f}" for count in counts)
        print(f"| `{backend}` | {cells} | {run.require_finished('generate').counts['failed']} |")
        groups[f"`{backend}`, sound"] = judged(sound)
        groups[f"`{backend}`, all labelled"] = judged(pairs)
    trusted = judged(kept_variants(folder, "direct"), by_checker_alone)
    groups["`direct`, by the checking model's relation"] = trusted
    print("\n| | Label agreed | … where the original's was | Grammatical |\n|---|--:|--:|--:|")
    groups = {
        "originals": [
            row | {"source_agreed": False} for row in answers.values() if row["attack"] == ORIGINAL
        ],
        **groups,
    }
    for name, rows in groups.items():
        agreed = [row for row in rows if row["source_agreed"]]
        if rows:
            print(
                f"| {name} | {share(rows, 'right')} | {share(agreed, 'right')} | {share(rows, 'fluent')} |"
            )
    for name, rows in groups.items() if arguments.faults else ():
        for row in rows if "all labelled" not in name else ():
            if row["source_agreed"] and not row["right"]:
                print(name, row["shown"])


def main():
    options = argparse.ArgumentParser(description=__doc__)
    commands = options.add_subparsers(required=True)
    parsers = {each: commands.add_parser(each.__name__) for each in (claims, step, draw, score)}
    parsers[claims].add_argument("data", type=Path)
    parsers[claims].add_argument("--claims", type=int, default=20)
    parsers[draw].add_argument("--sheets", type=int, default=5)
    parsers[score].add_argument("--faults", action="store_true", help="list the disagreements")
    for command, parser in parsers.items():
        parser.add_argument("folder", type=Path)
        parser.set_defaults(command=command)
    arguments = options.parse_args()
    arguments.command(arguments)


if __name__ == "__main__":
    main()
