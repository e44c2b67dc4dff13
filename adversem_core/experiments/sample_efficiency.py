"""The sample-efficiency experiment, which trains each mix on growing shares of the data."""

import re
from collections.abc import Mapping, Sequence
from fractions import Fraction
from functools import partial
from statistics import fmean

from adversem_core.analysis.trials import ORIGINAL
from adversem_core.errors import AdversemError
from adversem_core.experiments.cells import BASE, ExperimentCell
from adversem_core.experiments.comparison import (
    CLAIM_ONLY_NOTE,
    TWO_MIXES,
    describe_test_data,
    describe_training,
    parse_mixes,
)
from adversem_core.experiments.report import (
    BASIS_NAMES,
    ExperimentReport,
    LearningCurves,
    ReportSection,
    describe_changes,
    tabulate_accuracy,
    tabulate_changes,
)
from adversem_core.experiments.runner import CellResults, Experiment, ExperimentRunner
from adversem_core.experiments.scores import BALANCED, MACRO, JudgeScores, ScoreRow, score_cells
from adversem_core.report.findings import Finding
from adversem_core.store.run import RunFolder

SHARES = ("1/3", "1/2", "1")

_SHARE = re.compile(r"\d{1,6}(/[1-9]\d{0,5})?|\d?\.\d{1,6}")
_CURVES = {
    MACRO: "Macro, on {variants}",
    BALANCED: "Balanced, on {variants}",
    ORIGINAL: "Original claims",
}


def parse_shares(names: Sequence[str]) -> list[Fraction]:
    """Return the distinct shares in ascending order, or raise unless all are in (0, 1].

    >>> [str(share) for share in parse_shares(["1", "0.25", "1/3", "2/8"])]
    ['1/4', '1/3', '1']
    """
    is_valid = all(_SHARE.fullmatch(name.strip()) for name in names)
    shares = sorted(set(map(Fraction, names))) if is_valid else []
    if not shares or not 0 < shares[0] <= shares[-1] <= 1:
        raise AdversemError(
            f"Cannot use the shares {','.join(names)!r}. Give fractions over 0 and up to 1, such as "
            "1/3,0.5,1."
        )
    return shares


def plan_sample_efficiency(
    runner: ExperimentRunner,
    data: RunFolder,
    shares: Sequence[str] = SHARES,
    mixes: Sequence[str] = TWO_MIXES,
) -> Experiment:
    """Plan a judge for each share of the train families, mix and seed, tested on all test data."""
    by_share = {
        share: plan_share_cells(runner, data, share, mixes) for share in parse_shares(shares)
    }
    untrained = runner.plan_untrained(data)
    cells = [*untrained, *(cell for own in by_share.values() for cell in own)]
    return Experiment(
        "sample-efficiency", cells, partial(build_share_report, runner, untrained, by_share)
    )


def plan_share_cells(
    runner: ExperimentRunner, data: RunFolder, share: Fraction, mixes: Sequence[str]
) -> list[ExperimentCell]:
    """Return a cell for each mix and seed, trained on *share* of the train families."""
    part = float(share) * runner.settings.train.share
    steps = runner.count_steps(data, share=part)
    return [
        cell
        for mix in parse_mixes(mixes)
        for cell in runner.plan_trained(
            f"{mix}, {describe_share(share)}", mix, data, share=part, steps=steps
        )
    ]


def select_cells(scores: JudgeScores, cells: Sequence[ExperimentCell]) -> JudgeScores:
    """Return the scores of *cells* alone, with each trained judge renamed to its mix."""
    return scores.select_judges({c.name: c.judge if c.is_trained else c.name for c in cells})


def describe_share(share: Fraction) -> str:
    """Return a share in words, such as "1/3 of the data"."""
    return f"{'all' if share == 1 else share} of the data"


def build_share_report(
    runner: ExperimentRunner,
    untrained: Sequence[ExperimentCell],
    by_share: Mapping[Fraction, Sequence[ExperimentCell]],
    results: CellResults,
) -> ExperimentReport:
    """Build the report, with learning curves and tables of accuracy at each share."""
    cell_results = [results[cell] for cells in (untrained, *by_share.values()) for cell in cells]
    mixes = list(dict.fromkeys(each.cell.judge for each in cell_results if each.trained))
    sizes = {
        share: round(fmean(results[cell].training_counts["claims"] for cell in cells))
        for share, cells in by_share.items()
    }
    sections, findings, notes = [], [], []
    for scores in score_cells(cell_results, runner.settings.seed):
        subject = describe_test_data(scores, cell_results[0])
        lines = {
            share: select_cells(scores, [*untrained, *cells]).score_measures(
                _CURVES, scores.bases[0]
            )
            for share, cells in by_share.items()
        }
        groups = {
            f"{describe_share(share).capitalize()}: {sizes[share]:,} claims": own
            for share, own in lines.items()
        }
        curves = [
            _build_curves(dict(zip(sizes.values(), same, strict=True)), mixes)
            for same in zip(*lines.values(), strict=True)
        ]
        tables = [tabulate_accuracy("shares", groups), tabulate_changes("shares", groups)]
        sections.append(ReportSection(subject, tables, groups, curves))
        findings += [
            Finding(
                mix, f"with {describe_share(share)}, on {subject}, {describe_changes(mix, own)}"
            )
            for mix in mixes
            for share, own in lines.items()
            if mix in own[0].change
        ]
        notes += [f"{subject}: {note}" for note in scores.notes]
    method = (
        f"{describe_training(runner)} Each seed draws its own families, a larger share keeps those of a "
        "smaller, and only their variants are trained on."
    )
    return ExperimentReport(
        "Sample efficiency", method, findings, sections, [*notes, CLAIM_ONLY_NOTE]
    )


def _build_curves(by_size: Mapping[int, ScoreRow], mixes: Sequence[str]) -> LearningCurves:
    first = next(iter(by_size.values()))
    start = [(0, first.accuracy[BASE])] if BASE in first.accuracy else []
    return LearningCurves(
        _CURVES[first.measure].format(variants=BASIS_NAMES[first.basis]),
        {
            mix: start + [(n, line.accuracy[mix]) for n, line in by_size.items()]
            for mix in mixes
            if all(mix in line.accuracy for line in by_size.values())
        },
    )
