"""The main comparison of mixes, on the data that they were trained on or out of domain."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from typing import get_args

from adversem_core.analysis.trials import ORIGINAL, PART_NAMES, Part
from adversem_core.config.settings import Mix
from adversem_core.errors import AdversemError, unknown_name
from adversem_core.experiments.bench import Bench, Experiment, Outcomes
from adversem_core.experiments.cells import Cell, Outcome
from adversem_core.experiments.publishing import Report, Section
from adversem_core.experiments.scores import (
    BALANCED,
    CLAIM_ONLY,
    MACRO,
    MICRO,
    REFERENCE,
    Line,
    Scores,
    scores_of,
    title_of,
    wordings_taught,
)
from adversem_core.experiments.tables import (
    VARIANTS,
    accuracy_table,
    change_table,
    changes_in_words,
)
from adversem_core.labels import agrees
from adversem_core.records import Split
from adversem_core.report.findings import Finding
from adversem_core.store.run import CLAIMS, Run

ALL_MIXES: tuple[Mix, ...] = ("regular", "adversarial", "proportional", "mined")
TWO_MIXES: tuple[Mix, ...] = ("regular", "adversarial")
NEW_WORDINGS = "in wordings that training lacks"

ON_CLAIM_ONLY = (
    f"The {CLAIM_ONLY} judge never sees the evidence. It is cross-validated on the test sentences, "
    "so it shows how much their wording gives away."
)


def comparison(
    bench: Bench, datasets: Sequence[Run], mixes: Sequence[str] = ALL_MIXES
) -> Experiment:
    """On each dataset: a judge for each mix and seed, beside the base model."""
    distinct = {data.location: data for data in datasets}.values()
    lineups = [lineup(bench, data, mixes) for data in distinct]
    method = f"{trained_from(bench)} Each is tested on the dataset that it was trained on."
    report = partial(report_on, bench, "Mixes compared", method, lineups)
    return Experiment("comparison", [cell for cells in lineups for cell in cells], report)


def out_of_domain(
    bench: Bench, source: Run, target: Run, mixes: Sequence[str] = TWO_MIXES
) -> Experiment:
    """Judges trained on *source*, and tested on *target*."""
    if source.finished("generate").key == target.finished("generate").key:
        raise AdversemError(
            "Out of domain needs two datasets, and both are the same. Name another."
        )
    cells = lineup(bench, source, mixes, target)
    method = f"{trained_from(bench)} They learn from {title_of(source)} alone."
    report = partial(report_on, bench, "Out of domain", method, [cells])
    return Experiment("out-of-domain", cells, report)


def mixes_named(names: Sequence[str]) -> list[str]:
    """With the reference first, whether it is named or not."""
    for name in names:
        if name not in get_args(Mix):
            raise unknown_name("mix", name, get_args(Mix))
    return list(dict.fromkeys([REFERENCE, *names]))


def lineup(
    bench: Bench, data: Run, mixes: Sequence[str], test_data: Run | None = None
) -> list[Cell]:
    names, steps = mixes_named(mixes), bench.steps(data)
    trained = (bench.trained(mix, mix, data, test_data, steps=steps) for mix in names)
    return [*bench.untrained(test_data or data), *(cell for cells in trained for cell in cells)]


def trained_from(bench: Bench) -> str:
    seeds = f"{len(bench.seeds)} seed{'s' * (len(bench.seeds) > 1)}"
    model = bench.settings.train.base_model
    return f"Judges are trained from {model} with {seeds}, and compared at equal steps."


def subject_of(scores: Scores, outcome: Outcome) -> str:
    """The data that they are of."""
    split = outcome.tested.finished("evaluate").details["split"]
    part = "" if scores.part is Part.GOLD else f", {PART_NAMES[scores.part]}"
    return f"{title_of(outcome.tested)}{'' if split == 'test' else f', {split} split'}{part}"


def report_on(
    bench: Bench, title: str, method: str, lineups: Sequence[Sequence[Cell]], outcomes: Outcomes
) -> Report:
    """A section for each lineup, whose cells share their test. Any cells will do."""
    sections, findings, notes, uses = [], [], [], Counter[str]()
    for cells in lineups:
        own, trained = [outcomes[cell] for cell in cells], [c for c in cells if c.is_trained]
        taught = wordings_taught(trained[0].data)
        for scores in scores_of(own, bench.settings.seed):
            subject, summary = subject_of(scores, own[0]), _summary(scores, taught)
            uses[subject] += 1  # two datasets may both be called dev.json
            subject += f" ({uses[subject]})" * (uses[subject] > 1)
            sections.append(_section(subject, scores, summary))
            lead = [line for lines in list(summary.values())[:2] for line in lines]
            findings += [
                Finding(name, f"on {subject}, {changes_in_words(name, lead)}")
                for name in dict.fromkeys(cell.name for cell in trained)
                if lead and name in lead[0].change
            ]
            notes += [f"{subject}: {note}" for note in (*scores.notes, *_caveats(scores, trained))]
    return Report(title, method, findings, sections, [*notes, ON_CLAIM_ONLY])


def _summary(scores: Scores, taught: set[tuple[str, str | None]]) -> dict[str, list[Line]]:
    lead, means = scores.bases[0], (MACRO, BALANCED, MICRO)
    new = scores.where(
        lambda t: t.variant is not None and (t.attack, t.variant.wording) not in taught
    )
    heading = VARIANTS[lead].capitalize()
    return {
        "": scores.lines([ORIGINAL], lead),
        heading: scores.lines(means, lead),
        f"{heading} {NEW_WORDINGS}": new.lines(means, lead),
        **{VARIANTS[basis].capitalize(): scores.lines(means, basis) for basis in scores.bases[1:]},
    }


def _section(subject: str, scores: Scores, summary: dict[str, list[Line]]) -> Section:
    by_attack = {
        f"{VARIANTS[basis].capitalize()} of each attack": scores.lines(scores.attacks, basis)
        for basis in scores.bases
    }
    tables = [
        accuracy_table("summary", summary),
        change_table("summary", summary),
        accuracy_table("attacks", by_attack, title="Per cent right, attack by attack"),
    ]
    return Section(subject, tables, summary | by_attack)


def _caveats(scores: Scores, trained: Sequence[Cell]) -> Iterator[str]:
    if not scores.attacks:
        yield "no variant has a label, so only the originals are scored."
    elif "sound" not in scores.bases:
        yield "no variant is sound, so every variant's label is a convention."
    taught = {c.label for c in trained[0].data.read(CLAIMS) if c.label and c.split is Split.TRAIN}
    originals = [trial.claim.label for trial in scores.sentences if trial.variant is None]
    strange = [own for own in originals if own and not any(agrees(own, each) for each in taught)]
    if strange:
        yield (
            f"{len(strange):,} of {len(originals):,} claims have a label that no training claim "
            f"has ({', '.join(sorted(set(strange)))})."
        )
