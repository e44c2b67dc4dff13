"""The main experiment, which compares training mixes in domain or out of domain."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from typing import get_args

from adversem_core.analysis.trials import ORIGINAL, PART_NAMES, Part
from adversem_core.config.settings import Mix
from adversem_core.errors import AdversemError, unknown_name_error
from adversem_core.experiments.cells import CellResult, ExperimentCell
from adversem_core.experiments.report import (
    BASIS_NAMES,
    ExperimentReport,
    ReportSection,
    describe_changes,
    tabulate_accuracy,
    tabulate_changes,
)
from adversem_core.experiments.runner import CellResults, Experiment, ExperimentRunner
from adversem_core.experiments.scores import (
    BALANCED,
    CLAIM_ONLY,
    MACRO,
    MICRO,
    REFERENCE,
    JudgeScores,
    ScoreRow,
    find_training_wordings,
    get_dataset_name,
    score_cells,
)
from adversem_core.labels import labels_agree
from adversem_core.records import Split
from adversem_core.report.findings import Finding
from adversem_core.store.run import CLAIMS, RunFolder

ALL_MIXES: tuple[Mix, ...] = ("regular", "adversarial", "proportional", "mined")
TWO_MIXES: tuple[Mix, ...] = ("regular", "adversarial")
NEW_WORDINGS = "in wordings that training lacks"

CLAIM_ONLY_NOTE = (
    f"The {CLAIM_ONLY} judge never sees the evidence. It is cross-validated on the test sentences, "
    "so it shows how much their wording gives away."
)


def plan_comparison(
    runner: ExperimentRunner, datasets: Sequence[RunFolder], mixes: Sequence[str] = ALL_MIXES
) -> Experiment:
    """Plan to compare, on each dataset, a judge for each mix and seed with the base model."""
    distinct = {data.location: data for data in datasets}.values()
    cell_groups = [plan_mix_cells(runner, data, mixes) for data in distinct]
    method = f"{describe_training(runner)} Each is tested on the dataset that it was trained on."
    report = partial(_build_report, runner, "Mixes compared", method, cell_groups)
    return Experiment("comparison", [cell for cells in cell_groups for cell in cells], report)


def plan_out_of_domain(
    runner: ExperimentRunner, source: RunFolder, target: RunFolder, mixes: Sequence[str] = TWO_MIXES
) -> Experiment:
    """Plan to train judges on *source* and test them on *target*."""
    if source.require_finished("generate").key == target.require_finished("generate").key:
        raise AdversemError(
            "Out of domain needs two datasets, and both are the same. Name another."
        )
    cells = plan_mix_cells(runner, source, mixes, target)
    method = f"{describe_training(runner)} They learn from {get_dataset_name(source)} alone."
    report = partial(_build_report, runner, "Out of domain", method, [cells])
    return Experiment("out-of-domain", cells, report)


def parse_mixes(names: Sequence[str]) -> list[str]:
    """Return the mixes with the reference first, named or not. Raise on an unknown name."""
    for name in names:
        if name not in get_args(Mix):
            raise unknown_name_error("mix", name, get_args(Mix))
    return list(dict.fromkeys([REFERENCE, *names]))


def plan_mix_cells(
    runner: ExperimentRunner,
    data: RunFolder,
    mixes: Sequence[str],
    test_data: RunFolder | None = None,
) -> list[ExperimentCell]:
    """Return cells for the untrained judges, and for each mix and seed at equal steps."""
    names, steps = parse_mixes(mixes), runner.count_steps(data)
    trained = (runner.plan_trained(mix, mix, data, test_data, steps=steps) for mix in names)
    return [
        *runner.plan_untrained(test_data or data),
        *(cell for cells in trained for cell in cells),
    ]


def describe_training(runner: ExperimentRunner) -> str:
    """Return a sentence for the report on the base model and the number of seeds."""
    seeds = f"{len(runner.seeds)} seed{'s' * (len(runner.seeds) > 1)}"
    model = runner.settings.train.base_model
    return f"Judges are trained from {model} with {seeds}, and compared at equal steps."


def describe_test_data(scores: JudgeScores, result: CellResult) -> str:
    """Name the dataset that *scores* are of, with its split and evidence if they are unusual."""
    split = result.tested.require_finished("evaluate").details["split"]
    part = "" if scores.part is Part.GOLD else f", {PART_NAMES[scores.part]}"
    return f"{get_dataset_name(result.tested)}{'' if split == 'test' else f', {split} split'}{part}"


def _build_report(
    runner: ExperimentRunner,
    title: str,
    method: str,
    cell_groups: Sequence[Sequence[ExperimentCell]],
    results: CellResults,
) -> ExperimentReport:
    """Build a report with a section for each group of cells that share a test set."""
    sections, findings, notes, uses = [], [], [], Counter[str]()
    for cells in cell_groups:
        own, trained = [results[cell] for cell in cells], [c for c in cells if c.is_trained]
        seen = find_training_wordings(trained[0].data)
        for scores in score_cells(own, runner.settings.seed):
            subject, summary = describe_test_data(scores, own[0]), _summarize(scores, seen)
            uses[subject] += 1  # two datasets may both be called dev.json
            subject += f" ({uses[subject]})" * (uses[subject] > 1)
            sections.append(_build_section(subject, scores, summary))
            lead = [line for lines in list(summary.values())[:2] for line in lines]
            findings += [
                Finding(name, f"on {subject}, {describe_changes(name, lead)}")
                for name in dict.fromkeys(cell.name for cell in trained)
                if lead and name in lead[0].change
            ]
            notes += [
                f"{subject}: {note}" for note in (*scores.notes, *_list_caveats(scores, trained))
            ]
    return ExperimentReport(title, method, findings, sections, [*notes, CLAIM_ONLY_NOTE])


def _summarize(scores: JudgeScores, seen: set[tuple[str, str | None]]) -> dict[str, list[ScoreRow]]:
    lead, means = scores.bases[0], (MACRO, BALANCED, MICRO)
    new = scores.filter(
        lambda t: t.variant is not None and (t.attack, t.variant.wording) not in seen
    )
    heading = BASIS_NAMES[lead].capitalize()
    return {
        "": scores.score_measures([ORIGINAL], lead),
        heading: scores.score_measures(means, lead),
        f"{heading} {NEW_WORDINGS}": new.score_measures(means, lead),
        **{
            BASIS_NAMES[basis].capitalize(): scores.score_measures(means, basis)
            for basis in scores.bases[1:]
        },
    }


def _build_section(
    subject: str, scores: JudgeScores, summary: dict[str, list[ScoreRow]]
) -> ReportSection:
    by_attack = {
        f"{BASIS_NAMES[basis].capitalize()} of each attack": scores.score_measures(
            scores.attacks, basis
        )
        for basis in scores.bases
    }
    tables = [
        tabulate_accuracy("summary", summary),
        tabulate_changes("summary", summary),
        tabulate_accuracy("attacks", by_attack, title="Per cent right, attack by attack"),
    ]
    return ReportSection(subject, tables, summary | by_attack)


def _list_caveats(scores: JudgeScores, trained: Sequence[ExperimentCell]) -> Iterator[str]:
    if not scores.attacks:
        yield "no variant has a label, so only the originals are scored."
    elif "sound" not in scores.bases:
        yield "no variant is sound, so every variant's label is a convention."
    seen = {c.label for c in trained[0].data.read(CLAIMS) if c.label and c.split is Split.TRAIN}
    originals = [trial.claim.label for trial in scores.sentences if trial.variant is None]
    unseen = [own for own in originals if own and not any(labels_agree(own, each) for each in seen)]
    if unseen:
        yield (
            f"{len(unseen):,} of {len(originals):,} claims have a label that no training claim "
            f"has ({', '.join(sorted(set(unseen)))})."
        )
