"""What a stacked judge gains on people's labels, when it is trained on a log with none.

    python benchmarks/stacking.py DATA/answers FOLDER report [--fever RUN] [--other NAME=SET=RUN ...]
    python benchmarks/stacking.py DATA/answers FOLDER ablate [--sets lfqa ...] [--base-model NAME]

The log is up to 300 answers of a set's developing half, split as usual. `report` scores the other
half. `ablate` scores the developing half, on which the design was chosen. The seed draws the
examples. Intervals are 95%, from resampling documents, of the mean over seeds. --fever is a generated
run of FEVER, and --other any further run to train on, such as one with model-written variants.
"""

import argparse
import random
from pathlib import Path
from unittest.mock import patch

import numpy as np
from real_answers import BASELINES, GROUPS, format_interval, load_half, resample, score_baseline
from real_answers import score_judge as score_with_checker
from stacking_runs import Half, Reader, prepare_run, score_features

from adversem_core import Label, Run, Settings, load_judge, train_judges
from adversem_core.judges.verdicts import Question
from adversem_core.training.stacking import fitting
from adversem_core.training.stacking.examples import Kind
from adversem_core.training.stacking.fitting import fit_judge

SETS = [name for names in GROUPS.values() for name in names]
FROM_DOCUMENTS = ("lfqa", "faithbench")
FEVER_VARIANTS = 600


def print_table(title, measured, column, against=()):
    """Print a row for each judge. *measured* holds its resamples on each set."""
    names = list(next(iter(measured.values())))
    groups = {group: own for group, own in GROUPS.items() if set(own) <= set(names)}
    print(
        f"\n| {title} | {' | '.join([*names, *groups])} |\n|---|{'--:|' * len([*names, *groups])}"
    )

    def show(judge, cells, sign=""):
        means = [
            format_interval(np.mean([cells[n] for n in own], 0), sign)
            if set(own) <= set(cells)
            else ""
            for own in groups.values()
        ]
        shown = [f"{cells[n][0]:{sign}.1f}" if n in cells else "" for n in names]
        print(f"| {judge} | {' | '.join([*shown, *means])} |")

    table = {j: {n: each[:, column] for n, each in own.items()} for j, own in measured.items()}
    for judge, cells in table.items():
        show(judge, cells)
    for first, second in against:
        gains = {n: each - table[second][n] for n, each in table[first].items()}
        show(f"{first} less {second}", gains, "+")
        print("    ", {n: format_interval(each, "+") for n, each in gains.items()})


def measure(half, designs):
    return np.mean([resample(half.rows, half.score(each)) for each in designs], 0)


def measure_calibration(half, design):
    """Return the expected calibration error in points, over five bins of equal size."""
    scores = np.array(half.score(design))[:, 0]
    errors = (scores - [row["faithful"] for row in half.rows])[np.argsort(scores)]
    return 100 * sum(abs(each.sum()) for each in np.array_split(errors, 5)) / len(errors)


def require_same_as_product(run, half, design):
    """The figures come from shared features, so they are checked against `train` and `check`."""
    train_judges(run, settings=Settings())
    with load_judge(f"hf:{run.location}/models/adversarial") as judge:
        checked = score_with_checker(judge, half.rows)
    assert np.allclose(checked, half.score(design), atol=1e-3)


def report(given, reader):
    measured, designs, pooled, halves, errors = {}, {}, {}, {}, {}
    for name in given.sets:
        dev, half = (Half.load(given.data, name, each, reader) for each in ("dev", "report"))
        rows, halves[name] = load_half(given.data, name, "dev"), half
        run = prepare_run(given.folder / name, rows)
        by_seed = [reader.load_examples(run, seed) for seed in range(given.seeds)]
        labelled, pooled[name] = list(map(dev.add_labels, by_seed)), by_seed[0]
        mixes = {
            "no labels": by_seed,
            "with labels": labelled,
            "labels alone": [[e for e in labelled[0] if e.kind.is_labelled]],
        }
        if name in FROM_DOCUMENTS:
            documents = prepare_run(given.folder / f"{name} documents", rows, as_documents=True)
            mixes["documents alone"] = [reader.load_examples(documents)]
        for title, of_set, location in (each.split("=") for each in given.other):
            if of_set == name:
                mixes[title] = [
                    reader.load_examples(Run.open(location), s) for s in range(given.seeds)
                ]
        trained = {
            t: [fit_judge(each, reader.features) for each in own] for t, own in mixes.items()
        }
        require_same_as_product(run, half, trained["no labels"][0])
        designs[name] = trained["no labels"]
        for title, own in {"base": [None], **trained}.items():
            measured.setdefault(title, {})[name] = measure(half, own)
            errors.setdefault(title, {})[name] = round(measure_calibration(half, own[0]))
        for title, rule in BASELINES.items():
            scored = score_baseline(rule, half.rows, rows)
            measured.setdefault(title, {})[name] = resample(half.rows, scored)
        print(name, "by seed:", [measure(half, [each])[0, 0].round(1) for each in designs[name]])
    for name, half in halves.items():
        others = [each for other, own in pooled.items() if other != name for each in own]
        design = fit_judge(others, reader.features)
        measured.setdefault("the other sets", {})[name] = measure(half, [design])
    against = [("no labels", each) for each in ("base", *BASELINES, "labels alone", "with labels")]
    against += [(each.split("=")[0], "no labels") for each in given.other]
    print_table("ROC AUC", measured, 0, [*against, ("the other sets", "base")])
    print_table("Balanced accuracy", measured, 1, against[:2])
    print("\nCalibration error:", *errors.items(), sep="\n")
    if "lfqa" in halves:
        print_sentences(halves["lfqa"], designs["lfqa"])
    if given.fever:
        print_fever(Run.open(given.fever), designs, reader)


def print_sentences(half, designs):
    rows = [
        {"doc": row["doc"], "faithful": not is_marked}
        for row, own in zip(half.rows, half.statements, strict=True)
        for _, is_marked in own
    ]
    print(f"\nLFQA, {len(rows)} sentences: AUC, then balanced accuracy")
    for title, own in (("base", [None]), ("no labels", designs)):
        for cut in ("its threshold", "even odds for a sentence")[: 1 + any(own)]:
            figures = []
            for design in own:
                scores = np.concatenate(half.score_statements(design))
                least = 0.5 if cut == "its threshold" else 1 / (1 + np.exp(design.intercept))
                figures.append(resample(rows, list(zip(scores, scores >= least, strict=True))))
            print(title, "at", cut, *map(format_interval, np.mean(figures, 0).T))


def print_fever(run, designs, reader):
    claims = {claim.claim_id: claim for claim in run.claims() if claim.split == "test"}
    sound = [
        v for v in run.variants() if v.claim_id in claims and v.status == "kept" and v.is_sound
    ]
    sample = random.Random(0).sample([v for v in sound if v.attack != "round_trip"], FEVER_VARIANTS)
    asked = [Question(v.text, v.evidence or claims[v.claim_id].evidence) for v in sample]
    rows = [
        {"doc": claims[v.claim_id].family_id, "faithful": v.label is Label.SUPPORTS} for v in sample
    ]
    reader.add(asked)

    def score(design):
        scores = [score_features(design, reader.features[each]) for each in asked]
        return resample(rows, [(each, each >= 0.5) for each in scores])

    base, trained = (
        score(None),
        {n: np.mean(list(map(score, own)), 0) for n, own in designs.items()},
    )
    print(
        "\nSound FEVER variants: AUC, then balanced accuracy\nbase", *map(format_interval, base.T)
    )
    for name, own in {**trained, "mean": np.mean(list(trained.values()), 0)}.items():
        print(name, "less base", *(format_interval(each, "+") for each in (own - base).T))


def list_ablations(examples, with_pairs, features):
    yield "the design", fit_judge(examples, features)
    for kind in (Kind.ADDITION, Kind.CONFLICT, Kind.MADE_FAITHFUL):
        yield f"no {kind}", fit_judge([e for e in examples if e.kind is not kind], features)
    yield "with near pairs", fit_judge(with_pairs, features)
    everything = {"is_presumed_faithful": lambda row: True}
    for title, changes in {
        "no real statements": {"is_presumed_faithful": lambda row: False},
        "no teacher": everything,
        "no pull towards the base": {"_BASE_ALONE": {}},
        "no words": everything | {"_ADDITION": ("doubt",), "_CONFLICT": ("doubt", "contradiction")},
    }.items():
        with patch.multiple(fitting, **changes):
            design = fit_judge(examples, features)
        yield title, design


def ablate(given, reader):
    measured = {}
    for name in given.sets:
        half = Half.load(given.data, name, "dev", reader)
        run = prepare_run(given.folder / name, load_half(given.data, name, "dev"))
        examples = [reader.load_examples(run)]
        with patch("adversem_core.training.stacking.examples.NEAR_PAIRS", ()):
            examples.append(reader.load_examples(run))
        own = {s: reader.features[s] for each in examples for e in each for s in e.statements}
        for title, design in [("base", None), *list_ablations(*examples, own)]:
            measured.setdefault(title, {})[name] = measure(half, [design])
    print_table("ROC AUC", measured, 0)
    print_table("Balanced accuracy", {j: measured[j] for j in ("base", "the design")}, 1)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("step", choices=["report", "ablate"])
    parser.add_argument("--sets", nargs="+", choices=SETS, default=SETS)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--base-model", default=Settings().train.base_model, help="for ablate")
    parser.add_argument("--fever")
    parser.add_argument("--other", nargs="+", default=[])
    given = parser.parse_args()
    given.folder.mkdir(exist_ok=True)
    {"report": report, "ablate": ablate}[given.step](given, Reader(given.folder, given.base_model))


if __name__ == "__main__":
    main()
