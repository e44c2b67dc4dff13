"""The held-out experiment: does training on some attacks make a judge resist others?"""

from collections.abc import Mapping, Sequence
from functools import partial

from adversem_core.analysis.trials import CONTROL, ORIGINAL
from adversem_core.attacks.catalogue import load_catalogue
from adversem_core.errors import AdversemError, unknown_name_error
from adversem_core.experiments.cells import ExperimentCell
from adversem_core.experiments.comparison import (
    CLAIM_ONLY_NOTE,
    describe_test_data,
    describe_training,
)
from adversem_core.experiments.report import (
    ExperimentReport,
    ReportSection,
    describe_changes,
    tabulate_accuracy,
    tabulate_changes,
)
from adversem_core.experiments.runner import CellResults, Experiment, ExperimentRunner
from adversem_core.experiments.scores import (
    BALANCED,
    MACRO,
    REFERENCE,
    JudgeScores,
    ScoreRow,
    get_dataset_name,
    score_cells,
)
from adversem_core.records import Status
from adversem_core.report.findings import Finding
from adversem_core.store.run import VARIANTS, RunFolder

#: Attacks that share a cue are held out together, or one would teach the other.
KINDS = {
    "additions": ("topic_addition", "source_addition", "subevent_addition"),
    "structure": (
        "structure_reversal",
        "focus_shift",
        "argument_swap",
        "evidence_voice",
        "evidence_symmetry",
    ),
    "hedges": ("hedge_keep", "hedge_flip", "modality_shift"),
    "negation": (
        "negation_addition",
        "negation_removal",
        "scalar_adverb_negation",
        "scalar_negation",
        "evidence_negation",
    ),
    "entities": ("entity_keep", "entity_flip", "evidence_value"),
    "numbers": (
        "number_keep",
        "number_flip",
        "quantifier_alteration",
        "evidence_number",
        "evidence_value",
    ),
}

_MIX, _HELD_OUT, _TRAINED_ON = "adversarial", "held out", "trained on"


def plan_held_out(
    runner: ExperimentRunner, data: RunFolder, hold_out: Sequence[str] = ()
) -> Experiment:
    """Plan to train without each group of attacks in turn, and to test on that group.

    Each of *hold_out* is a kind of attack, or attacks separated by commas. The default is each
    kind.
    """
    groups, steps = _find_groups_in_data(data, hold_out), runner.count_steps(data)
    shared = [
        *runner.plan_untrained(data),
        *runner.plan_trained(REFERENCE, REFERENCE, data, steps=steps),
        *runner.plan_trained(_MIX, _MIX, data, steps=steps),
    ]
    cells = list(shared)
    for name, attacks in groups.items():
        leave_out = sorted({*attacks, *runner.settings.train.leave_out})
        cells += runner.plan_trained(
            _name_judge(name), _MIX, data, steps=steps, leave_out=leave_out
        )
    return Experiment("held-out", cells, partial(_build_report, runner, groups, shared, cells))


def _name_judge(group: str) -> str:
    return f"{_MIX} without {group}"


def parse_groups(groups: Sequence[str]) -> dict[str, list[str]]:
    """Return the attacks of each comma-separated group, or of each kind if none is given.

    >>> parse_groups(["entities,hedge_keep"])
    {'entities, hedge_keep': ['entity_keep', 'entity_flip', 'evidence_value', 'hedge_keep']}
    """
    known, attacks = [*KINDS, *load_catalogue()], {}
    for group in groups or KINDS:
        names = [name.strip() for name in group.split(",")]
        for name in names:
            if name not in known:
                raise unknown_name_error("attack or kind", name, known)
        attacks[", ".join(names)] = [each for name in names for each in KINDS.get(name, [name])]
    return attacks


def _find_groups_in_data(data: RunFolder, named: Sequence[str]) -> dict[str, list[str]]:
    """Return the named groups, with only the attacks that have labelled variants in *data*."""
    kept = (v for v in data.read(VARIANTS) if v.status is Status.KEPT and v.label)
    present = {part for variant in kept for part in variant.attack.split("+")} - {CONTROL}
    groups = {
        name: [attack for attack in attacks if attack in present]
        for name, attacks in parse_groups(named).items()
    }
    lacking = [name for name, attacks in groups.items() if not attacks]
    if lacking and (named or len(lacking) == len(groups)):
        raise AdversemError(
            f"{get_dataset_name(data)} has no labelled variant of {'; '.join(lacking)}. "
            f"Hold out some of: {', '.join(sorted(present))}."
        )
    return {name: attacks for name, attacks in groups.items() if attacks}


def _build_report(
    runner: ExperimentRunner,
    groups: Mapping[str, Sequence[str]],
    shared: Sequence[ExperimentCell],
    cells: Sequence[ExperimentCell],
    results: CellResults,
) -> ExperimentReport:
    cell_results = [results[cell] for cell in cells]
    names = {cell.name: _TRAINED_ON if cell.name == _MIX else cell.name for cell in shared}
    sections, findings, notes = [], [], []
    for scores in score_cells(cell_results, runner.settings.seed):
        subject, lines = describe_test_data(scores, cell_results[0]), {}
        notes += [f"{subject}: {note}" for note in scores.notes]
        for name, attacks in groups.items():
            own = _score_group(
                scores.select_judges({**names, _name_judge(name): _HELD_OUT}), attacks
            )
            if own[0].measure == ORIGINAL:
                notes.append(f"{subject}: no test variant is of {name}, so that has no figure.")
                continue
            lines[f"Without {name}{'' if own[0].basis == 'sound' else ' (none is sound)'}"] = own
            rest = f"held out of {subject}, {describe_changes(_HELD_OUT, own[:2])}"
            findings.append(Finding(name, rest))
        tables = [tabulate_accuracy("held-out", lines), tabulate_changes("held-out", lines)]
        sections.append(ReportSection(subject, tables, lines))
    method = (
        f"{describe_training(runner)} The judge called {_HELD_OUT} learns from the {_MIX} mix without one "
        f"group of attacks, and is tested on that group. The one called {_TRAINED_ON} had them all."
    )
    return ExperimentReport(
        "Attacks held out of training", method, findings, sections, [*notes, CLAIM_ONLY_NOTE]
    )


def _score_group(scores: JudgeScores, attacks: Sequence[str]) -> list[ScoreRow]:
    own = scores.filter(lambda t: not t.variant or not set(t.attack.split("+")).isdisjoint(attacks))
    return own.score_measures([MACRO, BALANCED, *own.attacks, ORIGINAL], own.bases[0])
