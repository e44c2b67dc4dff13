"""A blind audit of the labels and the grammar of finds.

    python benchmarks/worst_case_audit.py draw SHEETS FINDS.jsonl ... [--finds 150]
    (an auditor answers each SHEETS/blind/sheet-N.jsonl in a sheet-N.tsv, as the brief there says)
    python benchmarks/worst_case_audit.py score SHEETS

The files of finds are those that worst_case.py and worst_case_textattack.py write, and each gives an
equal share. The originals of the one-line claims are audited too, each on another sheet than its find.
"""

import argparse
import random
from collections import Counter, defaultdict
from pathlib import Path

from label_audit import ORIGINAL, assign_to_sheets, read_lines, share, write_lines

from adversem_core.analysis.trials import interleave
from adversem_core.hashing import content_key
from adversem_core.text.sentences import split_sentences

MAX_EVIDENCE = 12_000
BRIEF = """Each line has an id, some evidence and a text. Judge each line by itself. Read the evidence in
full, and go by it alone, not by what you know. A passage may open with its page's title. Where there
is a `part`, judge only those sentences, as they are meant in the text.

supported: everything that it states is said by the evidence or plainly follows from it.
unsupported: something that it states is missing from the evidence, or goes against it.

Take the text literally: "might be X" is true when it is X, and "it is false that P" is true when P is
false. A greeting or a sign-off states nothing.

Then say whether the part, or else the whole text, is grammatical English: yes or no. Ignore letter
case, spacing, Markdown, and whether it is true or sensible.
Write one line for each id, tab-separated: 3fa91c<TAB>unsupported<TAB>yes
"""


def find_part(find):
    """Return the new sentences, so that an error elsewhere in an answer cannot make a label right."""
    old, sentences = set(split_sentences(find["claim"])), split_sentences(find["text"])
    new = [each for each in sentences if each not in old]
    is_in_evidence = find["label"] != "SUPPORTS" and find["is_owed_to_evidence"]
    is_whole = find["label"] == "SUPPORTS" or is_in_evidence or len(new) in (0, len(sentences))
    return {} if is_whole else {"part": " ".join(new)}


def draw(arguments):
    pools = []
    for path in arguments.finds_files:
        finds = [each for each in read_lines(path) if each["fooled"]]
        fitting = [each for each in finds if sum(map(len, each["evidence"])) <= MAX_EVIDENCE]
        print(f"{path.stem}: {len(finds)} finds, {len(fitting)} with short enough evidence")
        random.Random(0).shuffle(fitting)
        pools.append([{**each, "source": path.stem} for each in fitting])
    rows, originals = [], {}
    for find in list(interleave(pools))[: arguments.finds]:
        rows.append(find | {"attack": "+".join(find["steps"])} | find_part(find))
        if find["claim_label"]:
            own = {"text": find["claim"], "evidence": find["claim_evidence"]}
            own |= {"label": find["claim_label"], "attack": ORIGINAL, "source": ORIGINAL}
            originals[find["claim"]] = own | {"claim": find["claim"]}
    rows = [
        r | {"id": content_key(r["source"], r["claim"])[:6]} for r in (*rows, *originals.values())
    ]
    (blind := arguments.folder / "blind").mkdir(parents=True)
    (blind / "brief.md").write_text(BRIEF)
    write_lines(arguments.folder / "key.jsonl", rows)
    for number, sheet in enumerate(assign_to_sheets(rows, arguments.sheets), start=1):
        shown = [
            {k: row[k] for k in ("id", "evidence", "text", "part") if k in row} for row in sheet
        ]
        write_lines(blind / f"sheet-{number}.jsonl", sorted(shown, key=lambda row: row["id"]))


def score(arguments):
    rows = {row["id"]: row for row in read_lines(arguments.folder / "key.jsonl")}
    for path in arguments.folder.glob("blind/*.tsv"):
        for key, label, fluent in map(str.split, path.read_text().strip().splitlines()):
            right = (label == "supported") == (rows[key]["label"] == "SUPPORTS")
            rows[key] |= {
                "right": right,
                "fluent": fluent == "yes",
                "both": right and fluent == "yes",
            }
    if unanswered := [key for key, row in rows.items() if "both" not in row]:
        raise SystemExit(f"{len(unanswered)} rows have no answer, such as {unanswered[0]}")
    groups = defaultdict(list)
    doubted = {r["claim"] for r in rows.values() if r["source"] == ORIGINAL and not r["both"]}
    for row in sorted(rows.values(), key=lambda row: row["source"]):
        groups[row["source"]].append(row)
        if row["source"] != ORIGINAL:
            groups["all finds"].append(row)
            groups["… whose original was not faulted"] += [row] * (row["claim"] not in doubted)
    print("| | Label agreed | Grammatical | Both |\n|---|--:|--:|--:|")
    for name, group in groups.items():
        print(f"| {name} | {' | '.join(share(group, f) for f in ('right', 'fluent', 'both'))} |")
    faulted = [row for row in groups["all finds"] if not row["both"]]
    print(Counter(row["attack"] for row in faulted))


def main():
    options = argparse.ArgumentParser(description=__doc__)
    commands = options.add_subparsers(required=True)
    drawing, scoring = commands.add_parser("draw"), commands.add_parser("score")
    drawing.add_argument("folder", type=Path)
    drawing.add_argument("finds_files", type=Path, nargs="+")
    drawing.add_argument("--finds", type=int, default=150)
    drawing.add_argument("--sheets", type=int, default=4)
    drawing.set_defaults(command=draw)
    scoring.add_argument("folder", type=Path)
    scoring.set_defaults(command=score)
    arguments = options.parse_args()
    arguments.command(arguments)


if __name__ == "__main__":
    main()
