"""A report for other programs: `report.json`, and the files of `tables/`."""

import csv
import io
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from typing import Any

from adversem_core.analysis.rates import SMALL_CELL
from adversem_core.report.latex import as_latex
from adversem_core.report.layout import Layout
from adversem_core.text.escaping import spreadsheet_text

REPORT_VERSION = 1


def as_content(layout: Layout) -> dict[str, Any]:
    """What `report.json` holds."""
    report = layout.report
    parts = [asdict(figures) for figures in report.parts]
    leading = next((part for part in parts if part["results"]), parts[0])
    return {
        "format_version": REPORT_VERSION,
        **report.run,
        "judges": report.judges,
        "findings": list(map(str, layout.findings)),
        "notes": layout.notes,
        "dataset_warnings": report.dataset_warnings,
        "small_cell": SMALL_CELL,
        **{name: leading[name] for name in ("part", "results", "overall")},
        "parts": parts,
        "conduct": list(map(asdict, report.conduct.values())),
        "generation": list(map(asdict, report.funnels)),
        "profile": asdict(report.profile),
        "set_aside": report.set_aside,
        "llm": report.llm_usage,
    }


def as_json(content: Mapping[str, Any]) -> str:
    return json.dumps(content, indent=2, ensure_ascii=False) + "\n"


def as_files(layout: Layout, content: Mapping[str, Any]) -> dict[str, str]:
    """By name: each list of `report.json` as CSV, unrounded, and each table of the page as LaTeX."""
    lists: dict[str, list[dict[str, Any]]] = {}
    for part in content["parts"]:
        for name, rows in part.items():
            if isinstance(rows, list):
                lists.setdefault(name, []).extend({"part": part["part"], **row} for row in rows)
    lists |= {name: content[name] for name in ("conduct", "generation", "llm")}
    lists |= {"profile": content["profile"]["shares"], "cues": content["profile"]["cues"]}
    return {f"{name}.csv": as_csv(rows) for name, rows in lists.items() if rows} | {
        f"{table.name}.tex": as_latex(table) for table in layout.tables()
    }


def as_csv(rows: Sequence[Mapping[str, Any]]) -> str:
    """A nested field is named by its path, and one that is null in every row has no column."""
    flat = [dict(_flattened(row)) for row in rows]
    names = dict.fromkeys(name for row in sorted(flat, key=len, reverse=True) for name in row)
    text = io.StringIO()
    writer = csv.DictWriter(text, list(names))
    writer.writeheader()
    writer.writerows(flat)
    return f"\ufeff{text.getvalue()}"  # the mark tells Excel that it is UTF-8


def _flattened(row: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in row.items():
        if isinstance(value, list) or name.endswith("reasons"):
            yield prefix + name, json.dumps(value, ensure_ascii=False)
        elif isinstance(value, Mapping):
            yield from _flattened(value, f"{prefix}{name}.")
        elif value is not None:
            yield prefix + name, spreadsheet_text(value) if isinstance(value, str) else value
