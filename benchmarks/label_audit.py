"""A blind audit of sound labels and of grammar.

    python benchmarks/label_audit.py draw DATA FOLDER --round 1
    (auditors answer each FOLDER/sheet-N.jsonl in a FOLDER/answers-N.tsv, as AUDIT_BRIEF.md says)
    python benchmarks/label_audit.py score FOLDER

An auditor sees evidence and one sentence, and never meets a claim and its variant on one sheet.
For a fresh draw after mending, --avoid leaves out the claims of earlier rounds.
"""

import argparse
import json
from collections import Counter, defaultdict
from pathlib import Path

from held_out import held_out_claims

from adversem_core.analysis.rates import compute_clustered_interval
from adversem_core.attacks.catalogue import load_catalogue, resolve_chains
from adversem_core.config.settings import GenerateSettings
from adversem_core.generation.checks.entailment import find_vetoes
from adversem_core.generation.generator import load_generator
from adversem_core.generation.outcomes import Request
from adversem_core.hashing import content_key, make_rng
from adversem_core.labels import Label, labels_agree, parse_label
from adversem_core.records import Status

DATASETS = ("FEVER 2.0", "AVeriTeC", "Fool Me Twice")
RESERVE = "FEVER"  # tops up the attacks that are too rare in the others
PER_ATTACK = 50
LONGEST_EVIDENCE = 2500
ORIGINAL = "original"


def read_lines(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def write_lines(path, rows):
    text = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)
    path.write_text(text, encoding="utf-8")


def sound_variants(arguments, avoided):
    """By attack, each dataset's sound variants before the entailment check, with their claims."""
    data, seed = arguments.data, arguments.round
    generator = load_generator(GenerateSettings(entailment_model=None), seed)
    found = defaultdict(lambda: defaultdict(list))
    attacks = [
        n
        for n, each in load_catalogue().items()
        if n != "round_trip" and each.is_by_rule == arguments.capabilities
    ]
    for name in (*DATASETS, RESERVE):
        if name == RESERVE:
            attacks = [
                a for a in attacks if sum(map(len, found[a].values())) < arguments.per_attack
            ]
        chains = resolve_chains(attacks)
        claims = [
            claim
            for claim in held_out_claims(data, name)
            if claim.claim not in avoided and sum(map(len, claim.evidence)) <= LONGEST_EVIDENCE
        ]
        # One order for all attacks, so that common attacks share claims and need fewer originals.
        make_rng(seed, name).shuffle(claims)
        claims = claims[: arguments.claims]
        requests = [Request(c.claim_id, c.claim, c.evidence, c.label, True, chains) for c in claims]
        for claim, variants in zip(claims, generator.generate(requests), strict=True):
            for variant in variants:
                if variant.status is Status.KEPT and variant.is_sound:
                    found[variant.attack][name].append((name, claim, variant))
    return found


def draw(arguments):
    avoided = {
        row["claim"] for folder in arguments.avoid for row in read_lines(folder / "key.jsonl")
    }
    found = sound_variants(arguments, avoided)
    checker = load_generator(GenerateSettings(), arguments.round).entailment_model
    rows, originals = [], {}
    for attack, by_dataset in found.items():
        ranked = [(rank, each) for pool in by_dataset.values() for rank, each in enumerate(pool)]
        in_turn = [
            each for _, each in sorted(ranked, key=lambda pair: (pair[1][0] == RESERVE, pair[0]))
        ]
        candidates = in_turn[: arguments.per_attack + 10]
        vetoes = find_vetoes(checker, [(claim.claim, variant) for _, claim, variant in candidates])
        kept = 0
        for (dataset, claim, variant), veto in zip(candidates, vetoes, strict=True):
            if kept == arguments.per_attack:
                break
            is_vetoed = veto is not None
            kept += not is_vetoed
            shared = {"dataset": dataset, "claim": claim.claim, "evidence": claim.evidence}
            original = {"attack": ORIGINAL, "sentence": claim.claim, "label": claim.label}
            originals[claim.claim] = {**shared, **original, "vetoed": False}
            made = {"attack": attack, "sentence": variant.text, "label": variant.label}
            made["evidence"] = variant.evidence or claim.evidence
            rows.append({**shared, **made, "wording": variant.wording, "vetoed": is_vetoed})
    rows += originals.values()
    for row in rows:
        row["id"] = content_key(row["claim"], row["attack"])[:6]
    assert len({row["id"] for row in rows}) == len(rows)
    write_sheets(arguments.folder, rows, arguments.sheets)
    print(Counter(row["attack"] for row in rows))


def write_sheets(folder, rows, count):
    folder.mkdir(parents=True)
    write_lines(folder / "key.jsonl", rows)
    for number, sheet in enumerate(assign_to_sheets(rows, count), start=1):
        shown = [{key: row[key] for key in ("id", "evidence", "sentence")} for row in sheet]
        write_lines(folder / f"sheet-{number}.jsonl", sorted(shown, key=lambda row: row["id"]))


def assign_to_sheets(rows, count):
    """Each claim's original goes to one sheet, and its variants to the others."""
    sheets, home = [[] for _ in range(count)], {}
    for row in sorted(rows, key=lambda row: (row["attack"] != ORIGINAL, row["claim"])):
        allowed = [n for n in range(count) if n != home.get(row["claim"])]
        chosen = min(allowed, key=lambda n: len(sheets[n]))
        sheets[chosen].append(row)
        home.setdefault(row["claim"], chosen)
    return sheets


def share(rows, field):
    if not rows:
        return "–"
    low, high = compute_clustered_interval((row["claim"], row[field]) for row in rows)
    hits = sum(row[field] for row in rows)
    return f"{hits}/{len(rows)}, {100 * hits / len(rows):.0f}% ({100 * low:.0f}–{100 * high:.0f})"


def audited(folder):
    """The key's rows by id, with the auditors' answers."""
    rows = {row["id"]: row for row in read_lines(folder / "key.jsonl")}
    for path in sorted(folder.glob("answers-*.tsv")):
        for line in path.read_text(encoding="utf-8").splitlines():
            key, label, grammatical = line.split()
            answer = parse_label(label)
            rows[key] |= {
                "answer": answer,
                "right": labels_agree(answer, Label(rows[key]["label"])),
                "fluent": grammatical == "yes",
            }
    if unanswered := [key for key, row in rows.items() if "answer" not in row]:
        raise SystemExit(f"{len(unanswered)} rows have no answer, such as {unanswered[0]}")
    return rows


def score(arguments):
    rows = audited(arguments.folder)
    originals = {row["claim"]: row for row in rows.values() if row["attack"] == ORIGINAL}
    made = [row for row in rows.values() if row["attack"] != ORIGINAL]
    kept = [row for row in made if not row["vetoed"]]
    groups = {
        "originals": list(originals.values()),
        "all sound variants": kept,
        **{
            f"from {name}": [row for row in kept if row["dataset"] == name]
            for name in (*DATASETS, RESERVE)
        },
        **{
            f"`{name}`": [row for row in kept if row["attack"] == name] for name in load_catalogue()
        },
        "vetoed by the entailment check": [row for row in made if row["vetoed"]],
    }
    print(
        "| | Label agreed | … where the original's was | Grammatical | … where the original was |"
    )
    print("|---|--:|--:|--:|--:|")
    for name, group in groups.items():
        cells = [
            share(subset, field)
            for field in ("right", "fluent")
            for subset in (
                group,
                [r for r in group if r["attack"] != ORIGINAL and originals[r["claim"]][field]],
            )
        ]
        if group:
            print(f"| {name} | {' | '.join(cells)} |")
    for row in kept if arguments.faults else ():
        original = originals[row["claim"]]
        if (original["right"] and not row["right"]) or (original["fluent"] and not row["fluent"]):
            verdict = f"{row['label']}, auditor {row['answer']}, fluent {row['fluent']}"
            print(f"\n{row['attack']}: {verdict}\n  {row['claim']}\n  {row['sentence']}")
            if not row["right"]:
                print(f"  evidence: {' '.join(row['evidence'])[:400]}")


def main():
    options = argparse.ArgumentParser(description=__doc__)
    commands = options.add_subparsers(required=True)
    drawing, scoring = commands.add_parser("draw"), commands.add_parser("score")
    drawing.add_argument("data", type=Path)
    drawing.add_argument("folder", type=Path)
    drawing.add_argument("--round", type=int, required=True, help="seeds the draw")
    drawing.add_argument(
        "--avoid", type=Path, nargs="*", default=[], help="earlier rounds' folders"
    )
    drawing.add_argument("--per-attack", type=int, default=PER_ATTACK)
    drawing.add_argument("--capabilities", action="store_true", help="those tests, not the attacks")
    drawing.add_argument("--claims", type=int, help="the most to try of each dataset")
    drawing.add_argument("--sheets", type=int, default=6)
    drawing.set_defaults(command=draw)
    scoring.add_argument("folder", type=Path)
    scoring.add_argument("--faults", action="store_true", help="list the disagreements")
    scoring.set_defaults(command=score)
    arguments = options.parse_args()
    arguments.command(arguments)


if __name__ == "__main__":
    main()
