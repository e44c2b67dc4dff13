"""An experiment's report: as HTML, Markdown and JSON, and its tables as CSV and LaTeX."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from adversem_core.experiments.cells import Outcome
from adversem_core.experiments.curves import Curves
from adversem_core.experiments.scores import Line, title_of
from adversem_core.experiments.tables import Groups
from adversem_core.report.exports import as_csv, as_json
from adversem_core.report.findings import Finding
from adversem_core.report.latex import as_latex
from adversem_core.report.rendering import template
from adversem_core.report.tables import Entry, Row, Table, count_entry
from adversem_core.store.base import Store

REPORT_VERSION = 1


@dataclass(frozen=True)
class Section:
    title: str
    tables: Sequence[Table]
    #: The figures behind its tables, for report.json.
    groups: Groups = field(default_factory=dict)
    curves: Sequence[Curves] = ()


@dataclass(frozen=True)
class Report:
    title: str
    #: What was done, in a sentence or two.
    method: str
    findings: Sequence[Finding]
    sections: Sequence[Section]
    notes: Sequence[str] = ()
    #: More entries for report.json.
    extras: Mapping[str, Any] = field(default_factory=dict)


def publish(store: Store, name: str, report: Report, outcomes: Sequence[Outcome]) -> str:
    """Into the folder *name*. Returns the report as Markdown."""
    cells = list(map(_described, outcomes))
    report = replace(
        report,
        sections=[*report.sections, Section("Cells", [_table_of(cells, store)])],
        notes=list(dict.fromkeys([*report.notes, *_on_intervals(outcomes)])),
    )
    results = list(_results(report))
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
    with store.writing_folder(f"{name}/tables") as folder:
        (folder / "results.csv").write_bytes(as_csv(results).encode())
        for number, table in enumerate(tables, 1):
            (folder / f"{number:02}-{table.name}.tex").write_bytes(as_latex(table).encode())
    store.write(f"{name}/report.json", as_json(content).encode())
    pages = {
        form: template(f"experiment.{form}.j2", form == "html", __package__).render(report=report)
        for form in ("md", "html")
    }
    for form, page in pages.items():
        store.write(f"{name}/report.{form}", page.encode())
    return pages["md"]


def _results(report: Report) -> Iterator[dict[str, Any]]:
    for section in report.sections:
        for group, lines in section.groups.items():
            for line in lines:
                for judge in line.accuracy:
                    yield {"section": section.title, "group": group, **_result(line, judge)}


def _result(line: Line, judge: str) -> dict[str, Any]:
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


def _described(outcome: Outcome) -> dict[str, Any]:
    cell, counts = outcome.cell, outcome.training_counts
    return {
        "name": cell.name,
        "seed": cell.seed,
        "trained_on": outcome.trained and title_of(outcome.trained),
        "claims": counts.get("claims"),
        "steps": counts.get("steps"),
        "tested_on": title_of(outcome.tested),
        "model": outcome.model,
        "run": outcome.tested.location,
    }


def _table_of(cells: Sequence[Mapping[str, Any]], store: Store) -> Table:
    def entry(value: int | str | None) -> Entry:
        if isinstance(value, int):
            return count_entry(value)
        return Entry((value or "").removeprefix(f"{store.location}/"), is_count=True)

    columns = ("seed", "trained_on", "claims", "steps", "tested_on", "run")
    return Table(
        "cells",
        "Each judge's run",
        "To see a judge's failures and its loss curve, run adversem report on its run folder.",
        [column.replace("_", " ") for column in columns],
        [Row(cell["name"], [entry(cell[column]) for column in columns]) for cell in cells],
    )


def _on_intervals(outcomes: Sequence[Outcome]) -> Iterator[str]:
    seeds = len({outcome.cell.seed for outcome in outcomes if outcome.trained})
    if seeds > 1:
        yield f"Intervals reflect both the test families and the {seeds} training seeds."
    else:
        yield (
            "With one seed, intervals reflect only the test families. Another seed may give a "
            "figure outside them."
        )
