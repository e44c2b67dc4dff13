"""What each mix makes of a share of the training data."""

import re
from collections.abc import Mapping, Sequence
from fractions import Fraction
from functools import partial
from statistics import fmean

from adversem_core.analysis.trials import ORIGINAL
from adversem_core.errors import AdversemError
from adversem_core.experiments.bench import Bench, Experiment, Outcomes
from adversem_core.experiments.cells import BASE, Cell
from adversem_core.experiments.comparison import (
    ON_CLAIM_ONLY,
    TWO_MIXES,
    mixes_named,
    subject_of,
    trained_from,
)
from adversem_core.experiments.curves import Curves
from adversem_core.experiments.publishing import Report, Section
from adversem_core.experiments.scores import BALANCED, MACRO, Line, Scores, scores_of
from adversem_core.experiments.tables import (
    VARIANTS,
    accuracy_table,
    change_table,
    changes_in_words,
)
from adversem_core.report.findings import Finding
from adversem_core.store.run import Run

SHARES = ("1/3", "1/2", "1")

_SHARE = re.compile(r"\d{1,6}(/[1-9]\d{0,5})?|\d?\.\d{1,6}")
_CURVES = {
    MACRO: "Macro, on {variants}",
    BALANCED: "Balanced, on {variants}",
    ORIGINAL: "Original claims",
}


def shares_named(names: Sequence[str]) -> list[Fraction]:
    """
    >>> [str(share) for share in shares_named(["1", "0.25", "1/3", "2/8"])]
    ['1/4', '1/3', '1']
    """
    is_legible = all(_SHARE.fullmatch(name.strip()) for name in names)
    shares = sorted(set(map(Fraction, names))) if is_legible else []
    if not shares or not 0 < shares[0] <= shares[-1] <= 1:
        raise AdversemError(
            f"Cannot use the shares {','.join(names)!r}. Give fractions over 0 and up to 1, such as "
            "1/3,0.5,1."
        )
    return shares


def sample_efficiency(
    bench: Bench, data: Run, shares: Sequence[str] = SHARES, mixes: Sequence[str] = TWO_MIXES
) -> Experiment:
    """A judge for each share of the train families, mix and seed. All meet the whole test."""
    by_share = {share: cells_at(bench, data, share, mixes) for share in shares_named(shares)}
    untrained = bench.untrained(data)
    cells = [*untrained, *(cell for own in by_share.values() for cell in own)]
    return Experiment(
        "sample-efficiency", cells, partial(report_by_share, bench, untrained, by_share)
    )


def cells_at(bench: Bench, data: Run, share: Fraction, mixes: Sequence[str]) -> list[Cell]:
    part = float(share) * bench.settings.train.share
    steps = bench.steps(data, share=part)
    return [
        cell
        for mix in mixes_named(mixes)
        for cell in bench.trained(f"{mix}, {of_data(share)}", mix, data, share=part, steps=steps)
    ]


def at_share(scores: Scores, cells: Sequence[Cell]) -> Scores:
    """Of those cells alone, with each trained judge called by its mix."""
    return scores.of_judges({c.name: c.judge if c.is_trained else c.name for c in cells})


def of_data(share: Fraction) -> str:
    return f"{'all' if share == 1 else share} of the data"


def report_by_share(
    bench: Bench,
    untrained: Sequence[Cell],
    by_share: Mapping[Fraction, Sequence[Cell]],
    outcomes: Outcomes,
) -> Report:
    every = [outcomes[cell] for cells in (untrained, *by_share.values()) for cell in cells]
    mixes = list(dict.fromkeys(each.cell.judge for each in every if each.trained))
    sizes = {
        share: round(fmean(outcomes[cell].training_counts["claims"] for cell in cells))
        for share, cells in by_share.items()
    }
    sections, findings, notes = [], [], []
    for scores in scores_of(every, bench.settings.seed):
        subject = subject_of(scores, every[0])
        lines = {
            share: at_share(scores, [*untrained, *cells]).lines(_CURVES, scores.bases[0])
            for share, cells in by_share.items()
        }
        groups = {
            f"{of_data(share).capitalize()}: {sizes[share]:,} claims": own
            for share, own in lines.items()
        }
        curves = [
            _curves(dict(zip(sizes.values(), same, strict=True)), mixes)
            for same in zip(*lines.values(), strict=True)
        ]
        tables = [accuracy_table("shares", groups), change_table("shares", groups)]
        sections.append(Section(subject, tables, groups, curves))
        findings += [
            Finding(mix, f"with {of_data(share)}, on {subject}, {changes_in_words(mix, own)}")
            for mix in mixes
            for share, own in lines.items()
            if mix in own[0].change
        ]
        notes += [f"{subject}: {note}" for note in scores.notes]
    method = (
        f"{trained_from(bench)} Each seed draws its own families, a larger share keeps those of a "
        "smaller, and only their variants are trained on."
    )
    return Report("Sample efficiency", method, findings, sections, [*notes, ON_CLAIM_ONLY])


def _curves(by_size: Mapping[int, Line], mixes: Sequence[str]) -> Curves:
    first = next(iter(by_size.values()))
    start = [(0, first.accuracy[BASE])] if BASE in first.accuracy else []
    return Curves(
        _CURVES[first.measure].format(variants=VARIANTS[first.basis]),
        {
            mix: start + [(n, line.accuracy[mix]) for n, line in by_size.items()]
            for mix in mixes
            if all(mix in line.accuracy for line in by_size.values())
        },
    )
