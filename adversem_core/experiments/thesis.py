"""The thesis's comparison of models, and whether roles make a judge harder to fool."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from functools import partial
from typing import Any

from adversem_core.analysis.trials import ORIGINAL
from adversem_core.config.loading import load_settings
from adversem_core.config.settings import Settings
from adversem_core.errors import unknown_name
from adversem_core.experiments.bench import Bench, Experiment, Outcomes
from adversem_core.experiments.cells import Cell
from adversem_core.experiments.comparison import ON_CLAIM_ONLY, subject_of, trained_from
from adversem_core.experiments.folder import own_copy
from adversem_core.experiments.publishing import Report, Section
from adversem_core.experiments.scores import BALANCED, MACRO, Line, Scores, scores_of
from adversem_core.experiments.tables import (
    VARIANTS,
    accuracy_entry,
    accuracy_table,
    change_entry,
    changes_in_words,
)
from adversem_core.report.findings import Finding
from adversem_core.report.tables import Entry, Row, Table
from adversem_core.stages.roles import label_roles
from adversem_core.stages.training import find_base, steps_for
from adversem_core.store.run import Run

#: The two that also train on the adversarial mix. The second is the thesis's best.
BASELINE, WITH_ROLES = "baseline", "sembert-tags1"

#: Each model's train settings.
MODELS: dict[str, dict[str, Any]] = {
    BASELINE: {"architecture": "baseline"},
    "vote": {"architecture": "vote"},
    **{
        f"{prefix}-{tags}": {"architecture": "sembert", "join": join, "tags": tags}
        for prefix, join in (("sembert", "linear"), ("sembert-attention", "attention"))
        for tags in ("all", "tags1", "dream", "triples")
    },
}
#: Label accuracy on FEVER's dev set, from the thesis's Table 3.
PUBLISHED = {
    BASELINE: 73.82,
    "sembert-all": 75.06,
    "sembert-tags1": 75.37,
    "sembert-dream": 75.12,
    "sembert-attention-tags1": 74.92,
    "sembert-triples": 74.34,
}

_ON_PUBLISHED = (
    "The thesis's figures are for BERT base, trained on all of FEVER and tested on its dev set with "
    "five retrieved sentences. On other data, compare the gaps between models and not the levels."
)
_ON_CHANGES = (
    "Changes are in points, paired by sentence and by seed. A star marks a 95% interval that leaves "
    "out zero, with no correction for the number of figures."
)


def _hardened(model: str) -> str:
    return f"{model}, adversarial"


#: Each effect, as the judge without it and the judge with it.
_EFFECTS = {
    "roles, without adversarial training": (BASELINE, WITH_ROLES),
    "roles, with adversarial training": (_hardened(BASELINE), _hardened(WITH_ROLES)),
    "adversarial training, without roles": (BASELINE, _hardened(BASELINE)),
    "adversarial training, with roles": (WITH_ROLES, _hardened(WITH_ROLES)),
}


def models_named(names: Sequence[str]) -> list[str]:
    """All, if none is named. The two that train on both mixes are always among them."""
    for name in names:
        if name not in MODELS:
            raise unknown_name("model", name, MODELS)
    return [name for name in MODELS if not names or name in (BASELINE, WITH_ROLES, *names)]


def check(settings: Settings, models: Sequence[str]) -> None:
    """What would stop it, found before any data is made."""
    models_named(models)
    find_base(load_settings(overrides={"train": MODELS[WITH_ROLES]}, base=settings))


def thesis(bench: Bench, data: Run, models: Sequence[str] = ()) -> Experiment:
    names = models_named(models)
    data.require_not_frozen("train")
    # The thesis's epochs are over the original claims.
    steps, data = steps_for(data, bench.settings, "regular"), own_copy(bench.store, data)
    label_roles(data, bench.settings)
    trainings = [
        *((name, "regular", name) for name in names),
        *((_hardened(name), "adversarial", name) for name in (BASELINE, WITH_ROLES)),
    ]
    cells = [
        cell
        for title, mix, name in trainings
        for cell in bench.trained(title, mix, data, steps=steps, **MODELS[name])
    ]
    untrained = bench.untrained(data)
    names += [cell.name for cell in untrained]
    return Experiment(
        "thesis", cells + untrained, partial(_report, bench, names, cells + untrained)
    )


def _report(
    bench: Bench, models: Sequence[str], cells: Sequence[Cell], outcomes: Outcomes
) -> Report:
    every = [outcomes[cell] for cell in cells]
    sections, findings, notes = [], [], []
    effects: list[dict[str, Any]] = []
    for scores in scores_of(every, bench.settings.seed):
        subject = subject_of(scores, every[0])
        changes = {name: _changes(scores, *pair) for name, pair in _EFFECTS.items()}
        sections += [_of_models(subject, scores, models), _of_effects(subject, scores, changes)]
        findings += [
            Finding(after, f"on {subject}, {changes_in_words(after, changes[name], before)}")
            for name, (before, after) in _EFFECTS.items()
        ]
        notes += [f"{subject}: {note}" for note in scores.notes]
        effects += _effects(subject, changes)
    method = (
        f"{trained_from(bench)} Every model learns from the original claims, and {BASELINE} and "
        f"{WITH_ROLES} from the adversarial mix as well."
    )
    notes += [_ON_PUBLISHED, ON_CLAIM_ONLY]
    extras = {"published": PUBLISHED, "effects": effects}
    return Report("Semantic roles", method, findings, sections, notes, extras)


def _changes(scores: Scores, before: str, *after: str) -> list[Line]:
    """On originals and over the attacks, with each change taken from *before*."""
    chosen = replace(scores.of_judges({name: name for name in (before, *after)}), reference=before)
    return chosen.lines([ORIGINAL, MACRO, BALANCED], scores.bases[0])


def _heading(line: Line) -> str:
    return (
        "original claims" if line.measure == ORIGINAL else f"{VARIANTS[line.basis]}, {line.measure}"
    )


def _of_models(subject: str, scores: Scores, models: Sequence[str]) -> Section:
    lines = _changes(scores, *models)[:2]

    def entries(model: str) -> Iterator[Entry]:
        yield Entry(f"{PUBLISHED[model]:.2f}" if model in PUBLISHED else "", is_count=True)
        for line in lines:
            yield accuracy_entry(line.accuracy[model], line.is_small)
            yield (
                change_entry(line.change[model], line.is_small) if model in line.change else Entry()
            )

    columns = [name for line in lines for name in (f"{_heading(line)} (n = {line.n:,})", "change")]
    table = Table(
        "models",
        "Per cent right, and change from the baseline",
        f"The mean over seeds, with its 95% interval. {_ON_CHANGES}",
        ["thesis", *columns],
        [Row(model, list(entries(model))) for model in models],
    )
    return Section(f"{subject}: the models", [table], {"": lines})


def _of_effects(subject: str, scores: Scores, changes: Mapping[str, Sequence[Line]]) -> Section:
    four = scores.of_judges({name: name for pair in _EFFECTS.values() for name in pair})
    basis = scores.bases[0]
    groups = {
        "": four.lines([ORIGINAL], basis),
        VARIANTS[basis].capitalize(): four.lines([MACRO, BALANCED, *scores.attacks], basis),
    }
    rows = [
        Row(name, [change_entry(line.change[_EFFECTS[name][1]], line.is_small) for line in lines])
        for name, lines in changes.items()
    ]
    columns = list(map(_heading, next(iter(changes.values()))))
    tables = [
        Table("effects", "What each adds", _ON_CHANGES, columns, rows),
        accuracy_table("four", groups),
    ]
    return Section(f"{subject}: roles and adversarial training", tables, groups)


def _effects(subject: str, changes: Mapping[str, Sequence[Line]]) -> Iterator[dict[str, Any]]:
    for name, lines in changes.items():
        for line in lines:
            change = asdict(line.change[_EFFECTS[name][1]])
            yield {
                "data": subject,
                "effect": name,
                "measure": line.measure,
                "basis": line.basis,
            } | change
