"""The thesis's experiment: it compares models, and asks if semantic roles add robustness."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from functools import partial
from typing import Any

from adversem_core.analysis.trials import ORIGINAL
from adversem_core.config.loading import load_settings
from adversem_core.config.settings import Settings
from adversem_core.errors import unknown_name_error
from adversem_core.experiments.cells import ExperimentCell
from adversem_core.experiments.comparison import (
    CLAIM_ONLY_NOTE,
    describe_test_data,
    describe_training,
)
from adversem_core.experiments.folder import copy_data_run
from adversem_core.experiments.report import (
    BASIS_NAMES,
    STAR_NOTE,
    ExperimentReport,
    ReportSection,
    describe_changes,
    format_accuracy,
    format_change,
    tabulate_accuracy,
)
from adversem_core.experiments.runner import CellResults, Experiment, ExperimentRunner
from adversem_core.experiments.scores import BALANCED, MACRO, JudgeScores, ScoreRow, score_cells
from adversem_core.report.findings import Finding
from adversem_core.report.tables import ReportEntry, ReportRow, ReportTable
from adversem_core.stages.roles import label_roles
from adversem_core.stages.training import count_training_steps, find_base
from adversem_core.store.run import RunFolder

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

_PUBLISHED_NOTE = (
    "The thesis's figures are for BERT base, trained on all of FEVER and tested on its dev set with "
    "five retrieved sentences. On other data, compare the gaps between models and not the levels."
)
_CHANGES_NOTE = f"Changes are in points, paired by sentence and by seed. {STAR_NOTE}"

#: What a model is called when it is trained on the adversarial mix.
_HARDENED = {model: f"{model}, adversarial" for model in (BASELINE, WITH_ROLES)}
#: Each effect, as the judge without it and the judge with it.
_EFFECTS = {
    "roles, without adversarial training": (BASELINE, WITH_ROLES),
    "roles, with adversarial training": (_HARDENED[BASELINE], _HARDENED[WITH_ROLES]),
    "adversarial training, without roles": (BASELINE, _HARDENED[BASELINE]),
    "adversarial training, with roles": (WITH_ROLES, _HARDENED[WITH_ROLES]),
}


def parse_models(names: Sequence[str]) -> list[str]:
    """Return the named models, or all if none is named, or raise on an unknown name.

    The two that train on both mixes are always included.
    """
    for name in names:
        if name not in MODELS:
            raise unknown_name_error("model", name, MODELS)
    return [name for name in MODELS if not names or name in (BASELINE, WITH_ROLES, *names)]


def check(settings: Settings, models: Sequence[str]) -> None:
    """Raise on an unknown model or an unsuitable base model, before any data is prepared."""
    parse_models(models)
    find_base(load_settings(overrides={"train": MODELS[WITH_ROLES]}, base=settings))


def plan_thesis(
    runner: ExperimentRunner, data: RunFolder, models: Sequence[str] = ()
) -> Experiment:
    """Label the data's semantic roles, and plan the cells of the thesis's *models*."""
    names = parse_models(models)
    data.require_not_frozen("train")
    # The thesis's epochs are over the original claims.
    steps, data = (
        count_training_steps(data, runner.settings, "regular"),
        copy_data_run(runner.store, data),
    )
    label_roles(data, runner.settings)
    trainings = [
        *((name, "regular", name) for name in names),
        *((title, "adversarial", name) for name, title in _HARDENED.items()),
    ]
    cells = [
        cell
        for title, mix, name in trainings
        for cell in runner.plan_trained(title, mix, data, steps=steps, **MODELS[name])
    ]
    untrained = runner.plan_untrained(data)
    names += [cell.name for cell in untrained]
    cells += untrained
    return Experiment("thesis", cells, partial(_build_report, runner, names, cells))


def _build_report(
    runner: ExperimentRunner,
    models: Sequence[str],
    cells: Sequence[ExperimentCell],
    results: CellResults,
) -> ExperimentReport:
    cell_results = [results[cell] for cell in cells]
    sections, findings, notes = [], [], []
    effects: list[dict[str, Any]] = []
    for scores in score_cells(cell_results, runner.settings.seed):
        subject = describe_test_data(scores, cell_results[0])
        changes = {name: _score_changes(scores, *pair) for name, pair in _EFFECTS.items()}
        sections += [
            _build_models_section(subject, scores, models),
            _build_effects_section(subject, scores, changes),
        ]
        findings += [
            Finding(after, f"on {subject}, {describe_changes(after, changes[name], before)}")
            for name, (before, after) in _EFFECTS.items()
        ]
        notes += [f"{subject}: {note}" for note in scores.notes]
        effects += _to_effect_records(subject, changes)
    method = (
        f"{describe_training(runner)} Every model learns from the original claims, and {BASELINE} and "
        f"{WITH_ROLES} from the adversarial mix as well."
    )
    notes += [_PUBLISHED_NOTE, CLAIM_ONLY_NOTE]
    extras = {"published": PUBLISHED, "effects": effects}
    return ExperimentReport("Semantic roles", method, findings, sections, notes, extras)


def _score_changes(scores: JudgeScores, before: str, *after: str) -> list[ScoreRow]:
    """Score the judges on originals and over the attacks, with changes taken from *before*."""
    chosen = replace(
        scores.select_judges({name: name for name in (before, *after)}), reference=before
    )
    return chosen.score_measures([ORIGINAL, MACRO, BALANCED], scores.bases[0])


def _name_column(line: ScoreRow) -> str:
    if line.measure == ORIGINAL:
        return "original claims"
    return f"{BASIS_NAMES[line.basis]}, {line.measure}"


def _build_models_section(
    subject: str, scores: JudgeScores, models: Sequence[str]
) -> ReportSection:
    lines = _score_changes(scores, *models)[:2]

    def make_entries(model: str) -> Iterator[ReportEntry]:
        yield ReportEntry(f"{PUBLISHED[model]:.2f}" if model in PUBLISHED else "", is_count=True)
        for line in lines:
            yield format_accuracy(line.accuracy[model], line.is_small)
            change = line.change.get(model)
            yield format_change(change, line.is_small) if change else ReportEntry()

    columns = [
        name for line in lines for name in (f"{_name_column(line)} (n = {line.n:,})", "change")
    ]
    table = ReportTable(
        "models",
        "Per cent right, and change from the baseline",
        f"The mean over seeds, with its 95% interval. {_CHANGES_NOTE}",
        ["thesis", *columns],
        [ReportRow(model, list(make_entries(model))) for model in models],
    )
    return ReportSection(f"{subject}: the models", [table], {"": lines})


def _build_effects_section(
    subject: str, scores: JudgeScores, changes: Mapping[str, Sequence[ScoreRow]]
) -> ReportSection:
    compared = scores.select_judges({name: name for pair in _EFFECTS.values() for name in pair})
    basis = scores.bases[0]
    groups = {
        "": compared.score_measures([ORIGINAL], basis),
        BASIS_NAMES[basis].capitalize(): compared.score_measures(
            [MACRO, BALANCED, *scores.attacks], basis
        ),
    }
    rows = [
        ReportRow(
            name, [format_change(line.change[_EFFECTS[name][1]], line.is_small) for line in lines]
        )
        for name, lines in changes.items()
    ]
    columns = list(map(_name_column, next(iter(changes.values()))))
    tables = [
        ReportTable("effects", "What each adds", _CHANGES_NOTE, columns, rows),
        tabulate_accuracy("four", groups),
    ]
    return ReportSection(f"{subject}: roles and adversarial training", tables, groups)


def _to_effect_records(
    subject: str, changes: Mapping[str, Sequence[ScoreRow]]
) -> Iterator[dict[str, Any]]:
    for name, lines in changes.items():
        for line in lines:
            record = {"data": subject, "effect": name, "measure": line.measure, "basis": line.basis}
            yield record | asdict(line.change[_EFFECTS[name][1]])
