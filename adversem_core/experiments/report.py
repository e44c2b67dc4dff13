"""An experiment's report and its tables, published as HTML, Markdown, JSON, CSV and LaTeX."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from adversem_core.analysis.trials import ORIGINAL
from adversem_core.experiments.cells import CellResult
from adversem_core.experiments.estimates import Estimate
from adversem_core.experiments.scores import BALANCED, MACRO, REFERENCE, ScoreRow, get_dataset_name
from adversem_core.report.exports import render_csv, render_json, render_latex
from adversem_core.report.findings import Finding
from adversem_core.report.rendering import load_report_template
from adversem_core.report.tables import (
    NEUTRAL,
    ROW_NAMES,
    ReportEntry,
    ReportRow,
    ReportTable,
    drop_empty_rows,
    to_count_entry,
)
from adversem_core.store.base import Store

REPORT_VERSION = 1

#: Rows of scores, by the heading that they stand under.
RowGroups = Mapping[str, Sequence[ScoreRow]]

BASIS_NAMES = {"sound": "sound variants", "all": "all variants"}

_MEASURES_NOTE = (
    " Macro counts each attack once, and micro each variant. Balanced takes only the attacks where "
    "both labels occur, and counts each label of each once, so a cue alone earns 50."
)
_MEASURE_NAMES = {
    ORIGINAL: "on original claims",
    MACRO: "macro on {variants}",
    BALANCED: "balanced",
}
STAR_NOTE = "A star marks a 95% interval that leaves out zero, with no correction for the number of figures."
#: The change in accuracy at which a table entry is fully shaded.
_FULL_TONE_AT = 0.25


@dataclass(frozen=True)
class LearningCurves:
    """A chart of accuracy against the amount of training data, drawn by curves.html.j2."""

    title: str
    #: By judge, a figure at each number of training claims.
    points: Mapping[str, Sequence[tuple[int, Estimate]]]

    @property
    def sizes(self) -> list[int]:
        return sorted({size for own in self.points.values() for size, _ in own})

    @property
    def ticks(self) -> list[int]:
        """The vertical axis's ticks, in per cent, at round steps that cover every interval."""
        figures = [figure for own in self.points.values() for _, figure in own]
        low, high = 100 * min(f.low for f in figures), 100 * max(f.high for f in figures)
        step = next(step for step in (1, 2, 5, 10, 20) if high - low <= 6 * step)
        return list(range(step * math.floor(low / step), step * math.ceil(high / step) + 1, step))


@dataclass(frozen=True)
class ReportSection:
    """A titled part of an experiment's report, with its tables and charts."""

    title: str
    tables: Sequence[ReportTable]
    #: The figures behind its tables, for report.json.
    groups: RowGroups = field(default_factory=dict)
    curves: Sequence[LearningCurves] = ()


@dataclass(frozen=True)
class ExperimentReport:
    """The content of an experiment's report, in no particular format."""

    title: str
    #: What was done, in a sentence or two.
    method: str
    findings: Sequence[Finding]
    sections: Sequence[ReportSection]
    notes: Sequence[str] = ()
    #: More entries for report.json.
    extras: Mapping[str, Any] = field(default_factory=dict)


def tabulate_accuracy(name: str, groups: RowGroups, title: str = "Per cent right") -> ReportTable:
    """Return a table of accuracies, with a row for each measure and a column for each judge."""
    has_means = any(line.measure == MACRO for lines in groups.values() for line in lines)
    caption = f"The mean over seeds, with its 95% interval.{_MEASURES_NOTE * has_means}"
    return _build_table(name, title, caption, groups, lambda line: line.accuracy, format_accuracy)


def tabulate_changes(name: str, groups: RowGroups) -> ReportTable:
    """Return a table of each judge's change in accuracy from the reference judge."""
    title = f"Change from {REFERENCE}, in points"
    caption = f"Paired by sentence and by seed. {STAR_NOTE}"
    return _build_table(
        f"{name}-change", title, caption, groups, lambda line: line.change, format_change
    )


def format_accuracy(estimate: Estimate, is_small: bool) -> ReportEntry:
    """Return an accuracy and its interval as a table entry, in per cent."""
    interval = f"{100 * estimate.low:.1f}–{100 * estimate.high:.1f}"
    hint = _format_seeds(estimate, lambda share: f"{100 * share:.1f}")
    return ReportEntry(f"{100 * estimate.value:.1f}", interval, hint, estimate.value, is_small)


def format_points(change: float) -> str:
    """Return a change in accuracy as signed percentage points.

    >>> format_points(0.1234), format_points(-0.05), format_points(-0.0001)
    ('+12.3', '−5.0', '0.0')
    """
    points = round(100 * change, 1)
    return f"{'−' if points < 0 else '+' if points else ''}{abs(points):.1f}"


def describe_changes(judge: str, lines: Sequence[ScoreRow], reference: str = REFERENCE) -> str:
    """Return the judge's changes from *reference* in words, to follow its name in a finding."""
    clauses = [
        f"{format_points(change.value)} points ({format_interval(change)}) "
        + _MEASURE_NAMES[line.measure].format(variants=BASIS_NAMES[line.basis])
        for line in lines
        if (change := line.change.get(judge)) and line.measure in _MEASURE_NAMES
    ]
    return f"against {reference}: {'; '.join(clauses)}."


def format_change(estimate: Estimate, is_small: bool) -> ReportEntry:
    """Return a change as a table entry, shaded by size and starred if its interval excludes 0."""
    direction = max(-1.0, min(1.0, estimate.value / _FULL_TONE_AT))
    tone = NEUTRAL + direction * (1 - NEUTRAL if direction > 0 else NEUTRAL)
    is_clear = estimate.low > 0 or estimate.high < 0
    hint = _format_seeds(estimate, format_points)
    return ReportEntry(
        format_points(estimate.value), format_interval(estimate), hint, tone, is_small, is_clear
    )


def format_interval(change: Estimate) -> str:
    """Return the 95% interval of a change, in signed percentage points."""
    return f"{format_points(change.low)} to {format_points(change.high)}"


def _format_seeds(estimate: Estimate, show: Callable[[float], str]) -> str:
    return f"by seed: {', '.join(map(show, estimate.by_seed))}" if estimate.by_seed[1:] else ""


def _name_row(line: ScoreRow) -> str:
    if line.measure in (MACRO, BALANCED):
        return f"{line.measure}, {len(line.attacks)} attack{'s' * (len(line.attacks) > 1)}"
    return ROW_NAMES.get(line.measure, line.measure)


def _build_table(
    name: str,
    title: str,
    caption: str,
    groups: RowGroups,
    get_estimates: Callable[[ScoreRow], Mapping[str, Estimate]],
    to_entry: Callable[[Estimate, bool], ReportEntry],
) -> ReportTable:
    every = sorted((get_estimates(line) for lines in groups.values() for line in lines), key=len)
    judges = list(dict.fromkeys(judge for own in reversed(every) for judge in own))

    def make_rows() -> Iterator[ReportRow]:
        for heading, lines in groups.items():
            if heading:
                yield ReportRow(heading, kind="heading")
            for line in lines:
                if own := get_estimates(line):
                    entries = (
                        to_entry(own[j], line.is_small) if j in own else ReportEntry()
                        for j in judges
                    )
                    yield ReportRow(_name_row(line), [to_count_entry(line.n), *entries])

    return ReportTable(name, title, caption, ["n", *judges], drop_empty_rows(list(make_rows())))


def publish(
    store: Store, name: str, report: ExperimentReport, cell_results: Sequence[CellResult]
) -> str:
    """Write the report in every format to the folder *name*, and return it as Markdown."""
    cells = list(map(_describe_cell, cell_results))
    report = replace(
        report,
        sections=[*report.sections, ReportSection("Cells", [_tabulate_cells(cells, store)])],
        notes=list(dict.fromkeys([*report.notes, _describe_intervals(cell_results)])),
    )
    results = list(_flatten_results(report))
    content = {
        "format_version": REPORT_VERSION,
        "experiment": name,
        "method": report.method,
        "findings": list(map(str, report.findings)),
        "notes": report.notes,
        "results": results,
        "cells": cells,
        **report.extras,
    }
    tables = [
        replace(table, title=f"{section.title}: {table.title}")
        for section in report.sections
        for table in section.tables
        if table.rows
    ]
    with store.write_folder(f"{name}/tables") as folder:
        (folder / "results.csv").write_bytes(render_csv(results).encode())
        for number, table in enumerate(tables, 1):
            (folder / f"{number:02}-{table.name}.tex").write_bytes(render_latex(table).encode())
    store.write(f"{name}/report.json", render_json(content).encode())
    pages = {
        form: load_report_template(f"experiment.{form}.j2", form == "html", __package__).render(
            report=report
        )
        for form in ("md", "html")
    }
    for form, page in pages.items():
        store.write(f"{name}/report.{form}", page.encode())
    return pages["md"]


def _flatten_results(report: ExperimentReport) -> Iterator[dict[str, Any]]:
    for section in report.sections:
        for group, lines in section.groups.items():
            for line in lines:
                for judge in line.accuracy:
                    yield {"section": section.title, "group": group, **_to_record(line, judge)}


def _to_record(line: ScoreRow, judge: str) -> dict[str, Any]:
    accuracy, change = line.accuracy[judge], line.change.get(judge)
    return {
        "measure": line.measure,
        "basis": line.basis,
        "judge": judge,
        "n": line.n,
        "families": line.families,
        "accuracy": accuracy.value,
        "low": accuracy.low,
        "high": accuracy.high,
        "by_seed": list(accuracy.by_seed),
        "change": change and {**asdict(change), "by_seed": list(change.by_seed)},
        "attacks": list(line.attacks),
    }


def _describe_cell(result: CellResult) -> dict[str, Any]:
    cell, counts = result.cell, result.training_counts
    return {
        "name": cell.name,
        "seed": cell.seed,
        "trained_on": result.trained and get_dataset_name(result.trained),
        "claims": counts.get("claims"),
        "steps": counts.get("steps"),
        "tested_on": get_dataset_name(result.tested),
        "model": result.model,
        "run": result.tested.location,
    }


def _tabulate_cells(cells: Sequence[Mapping[str, Any]], store: Store) -> ReportTable:
    def to_entry(value: int | str | None) -> ReportEntry:
        if isinstance(value, int):
            return to_count_entry(value)
        return ReportEntry((value or "").removeprefix(f"{store.location}/"), is_count=True)

    columns = ("seed", "trained_on", "claims", "steps", "tested_on", "run")
    return ReportTable(
        "cells",
        "Each judge's run",
        "To see a judge's failures and its loss curve, run adversem report on its run folder.",
        [column.replace("_", " ") for column in columns],
        [ReportRow(cell["name"], [to_entry(cell[column]) for column in columns]) for cell in cells],
    )


def _describe_intervals(cell_results: Sequence[CellResult]) -> str:
    seeds = len({result.cell.seed for result in cell_results if result.trained})
    if seeds > 1:
        return f"Intervals reflect both the test families and the {seeds} training seeds."
    return (
        "With one seed, intervals reflect only the test families. Another seed may give a "
        "figure outside them."
    )
