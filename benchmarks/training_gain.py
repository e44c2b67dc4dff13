"""The gain over `regular` on sound variants, and whether test wordings are absent from training.

python benchmarks/training_gain.py OUT/comparison/report.json

It reads the cells of a finished comparison on one dataset, and needs none of their models.
"""

import argparse
import json
import re
from collections import Counter
from pathlib import Path

from adversem_core.analysis.rates import SMALL_CELL
from adversem_core.analysis.trials import ORIGINAL, group_by
from adversem_core.config.settings import Settings
from adversem_core.experiments.cells import CellResult, ExperimentCell
from adversem_core.experiments.report import format_points
from adversem_core.experiments.scores import BALANCED, MACRO, find_training_wordings, score_cells
from adversem_core.labels import Label
from adversem_core.stages.training import build_training_rows
from adversem_core.store.run import RunFolder

LEAST_GAIN, MOST_LOSS = 0.10, 0.01


def outcomes_in(report):
    for cell in json.loads(report.read_text(encoding="utf-8"))["cells"]:
        run = RunFolder.open(report.parent.parent / "cells" / Path(cell["run"]).name)
        trained = None if cell["seed"] is None else run
        yield CellResult(
            ExperimentCell(cell["name"], cell["name"], run, cell["seed"]), trained, run
        )


def wording_of(trial):
    return trial.attack, trial.variant.wording


def new_wordings(scores, run):
    """Those that training lacks by name, and whose words no attack has added to a training row."""
    taught = find_training_wordings(run)
    rows = build_training_rows(run, Settings.model_validate(run.manifest().settings), "adversarial")
    own = {row.claim_id: " ".join([row.claim, *row.evidence]) for row in rows if not row.attack}
    sound = [trial for trial in scores.sentences if trial.is_attack and trial.is_sound]
    new = set()
    print("Wordings that training lacks by name\n")
    print("| Attack | Wording | Sound variants | With its words | Training rows given its words |")
    print("|---|---|--:|--:|--:|")
    for (attack, wording), trials in group_by(sound, wording_of).items():
        if (attack, wording) in taught:
            continue
        phrases = "|".join(map(re.escape, wording.split(", ")))
        has_words = re.compile(rf"\b(?:{phrases})\b", re.IGNORECASE).search
        given = sum(
            bool(
                has_words(" ".join([row.claim, *row.evidence]))
                and not has_words(own.get(row.claim_id, ""))
            )
            for row in rows
        )
        literal = sum(bool(has_words(trial.text)) for trial in trials)
        print(f"| {attack} | {wording} | {len(trials):,} | {literal:,} | {given:,} |")
        new |= set() if given else {(attack, wording)}
    count = sum(wording_of(trial) in new for trial in sound)
    print(
        f"\n{count:,} of {len(sound):,} sound test variants have a wording that passes both checks.\n"
    )
    return new


def with_enough(scores):
    """An attack with one variant counts as much in a macro figure as one with thousands."""
    sizes = Counter(
        scores.sentences[n].attack for n in scores.chosen if scores.sentences[n].is_sound
    )
    return scores.filter(lambda trial: sizes[trial.attack] >= SMALL_CELL)


def with_enough_of_both_labels(scores):
    """A label with a handful of variants counts as much in a balanced figure as one with thousands."""
    trials = (scores.sentences[n] for n in scores.chosen)
    sizes = Counter((t.attack, t.label is Label.SUPPORTS) for t in trials if t.is_sound)
    return scores.filter(lambda t: min(sizes[t.attack, True], sizes[t.attack, False]) >= SMALL_CELL)


def lines_of(scores, new):
    unseen = scores.filter(lambda trial: trial.variant and wording_of(trial) in new)
    yield "Originals", scores.score_measure(ORIGINAL, "sound")
    for name, own in (("New wordings", unseen), ("All wordings", scores)):
        yield f"{name}, macro", own.score_measure(MACRO, "sound")
        yield f"{name}, macro, {SMALL_CELL} or more", with_enough(own).score_measure(MACRO, "sound")
        yield f"{name}, balanced", own.score_measure(BALANCED, "sound")
        title = f"{name}, balanced, {SMALL_CELL} or more of each label"
        yield title, with_enough_of_both_labels(own).score_measure(BALANCED, "sound")


def verdict(line, change):
    bar = -MOST_LOSS if line.measure == ORIGINAL else LEAST_GAIN
    return (
        "met" if change.low >= bar else "met by the mean only" if change.value >= bar else "missed"
    )


def show(title, lines, figures, cell):
    judges = list(figures(lines[0][1]))
    print(f"| {title} | Attacks | n | {' | '.join(judges)} |\n|---{'|--:' * (len(judges) + 2)}|")
    for name, line in lines:
        cells = " | ".join(cell(line, figures(line)[judge]) for judge in judges)
        print(f"| {name} | {len(line.attacks) or ''} | {line.n:,} | {cells} |")
    print()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("report", type=Path)
    outcomes = list(outcomes_in(parser.parse_args().report))
    run = next(outcome.trained for outcome in outcomes if outcome.trained)
    scores = score_cells(outcomes, run.manifest().settings["seed"])[0]
    lines = [(name, line) for name, line in lines_of(scores, new_wordings(scores, run)) if line]
    show(
        "Per cent right",
        lines,
        lambda line: line.accuracy,
        lambda _, each: f"{100 * each.value:.1f} ({100 * each.low:.1f}–{100 * each.high:.1f})",
    )
    show(
        "Change from regular",
        lines,
        lambda line: {name: each for name, each in line.change.items() if name != "base"},
        lambda line, each: (
            f"{format_points(each.value)} "
            f"({format_points(each.low)} to {format_points(each.high)}) {verdict(line, each)}"
        ),
    )


if __name__ == "__main__":
    main()
