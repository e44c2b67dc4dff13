"""Whether training on some attacks makes a judge resist others."""

from collections.abc import Mapping, Sequence
from functools import partial

from adversem_core.analysis.trials import CONTROL, ORIGINAL
from adversem_core.attacks.catalogue import catalogue
from adversem_core.errors import AdversemError, unknown_name
from adversem_core.experiments.bench import Bench, Experiment, Outcomes
from adversem_core.experiments.cells import Cell
from adversem_core.experiments.comparison import ON_CLAIM_ONLY, subject_of, trained_from
from adversem_core.experiments.publishing import Report, Section
from adversem_core.experiments.scores import (
    BALANCED,
    MACRO,
    REFERENCE,
    Line,
    Scores,
    scores_of,
    title_of,
)
from adversem_core.experiments.tables import accuracy_table, change_table, changes_in_words
from adversem_core.records import Status
from adversem_core.report.findings import Finding
from adversem_core.store.run import VARIANTS, Run

#: Attacks that share a cue go out together, or one would teach the other.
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


def held_out(bench: Bench, data: Run, hold_out: Sequence[str] = ()) -> Experiment:
    """Each of *hold_out* is a kind of attack, or attacks separated by commas. The default is each kind."""
    groups, steps = _groups(data, hold_out), bench.steps(data)
    shared = [
        *bench.untrained(data),
        *bench.trained(REFERENCE, REFERENCE, data, steps=steps),
        *bench.trained(_MIX, _MIX, data, steps=steps),
    ]
    cells = list(shared)
    for name, attacks in groups.items():
        leave_out = sorted({*attacks, *bench.settings.train.leave_out})
        cells += bench.trained(_without(name), _MIX, data, steps=steps, leave_out=leave_out)
    return Experiment("held-out", cells, partial(_report, bench, groups, shared, cells))


def _without(group: str) -> str:
    return f"{_MIX} without {group}"


def groups_named(groups: Sequence[str]) -> dict[str, list[str]]:
    """
    >>> groups_named(["entities,hedge_keep"])
    {'entities, hedge_keep': ['entity_keep', 'entity_flip', 'evidence_value', 'hedge_keep']}
    """
    known, attacks = [*KINDS, *catalogue()], {}
    for group in groups or KINDS:
        names = [name.strip() for name in group.split(",")]
        for name in names:
            if name not in known:
                raise unknown_name("attack or kind", name, known)
        attacks[", ".join(names)] = [each for name in names for each in KINDS.get(name, [name])]
    return attacks


def _groups(data: Run, named: Sequence[str]) -> dict[str, list[str]]:
    """With only the attacks that have labelled variants in the data."""
    kept = (v for v in data.read(VARIANTS) if v.status is Status.KEPT and v.label)
    present = {part for variant in kept for part in variant.attack.split("+")} - {CONTROL}
    groups = {
        name: [attack for attack in attacks if attack in present]
        for name, attacks in groups_named(named).items()
    }
    lacking = [name for name, attacks in groups.items() if not attacks]
    if lacking and (named or len(lacking) == len(groups)):
        raise AdversemError(
            f"{title_of(data)} has no labelled variant of {'; '.join(lacking)}. "
            f"Hold out some of: {', '.join(sorted(present))}."
        )
    return {name: attacks for name, attacks in groups.items() if attacks}


def _report(
    bench: Bench,
    groups: Mapping[str, Sequence[str]],
    shared: Sequence[Cell],
    cells: Sequence[Cell],
    outcomes: Outcomes,
) -> Report:
    every = [outcomes[cell] for cell in cells]
    names = {cell.name: _TRAINED_ON if cell.name == _MIX else cell.name for cell in shared}
    sections, findings, notes = [], [], []
    for scores in scores_of(every, bench.settings.seed):
        subject, lines = subject_of(scores, every[0]), {}
        notes += [f"{subject}: {note}" for note in scores.notes]
        for name, attacks in groups.items():
            own = _lines(scores.of_judges({**names, _without(name): _HELD_OUT}), attacks)
            if own[0].measure == ORIGINAL:
                notes.append(f"{subject}: no test variant is of {name}, so that has no figure.")
                continue
            lines[f"Without {name}{'' if own[0].basis == 'sound' else ' (none is sound)'}"] = own
            rest = f"held out of {subject}, {changes_in_words(_HELD_OUT, own[:2])}"
            findings.append(Finding(name, rest))
        tables = [accuracy_table("held-out", lines), change_table("held-out", lines)]
        sections.append(Section(subject, tables, lines))
    method = (
        f"{trained_from(bench)} The judge called {_HELD_OUT} learns from the {_MIX} mix without one "
        f"group of attacks, and is tested on that group. The one called {_TRAINED_ON} had them all."
    )
    return Report(
        "Attacks held out of training", method, findings, sections, [*notes, ON_CLAIM_ONLY]
    )


def _lines(scores: Scores, attacks: Sequence[str]) -> list[Line]:
    own = scores.where(lambda t: not t.variant or not set(t.attack.split("+")).isdisjoint(attacks))
    return own.lines([MACRO, BALANCED, *own.attacks, ORIGINAL], own.bases[0])
