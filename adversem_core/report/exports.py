"""A report for other programs: `report.json`, and the CSV and LaTeX files of `tables/`."""

import csv
import io
import json
import textwrap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict
from typing import Any

from adversem_core.analysis.rates import SMALL_CELL
from adversem_core.analysis.worst_case import WorstCase
from adversem_core.report.layout import Layout
from adversem_core.report.tables import ReportEntry, ReportRow, ReportTable
from adversem_core.report.worst_case import describe_recipe
from adversem_core.text.formatting import escape_latex, escape_spreadsheet

REPORT_VERSION = 1
_HEADER_WIDTH = 14
_AUDIT_LISTS = ("agreement", "blind_spots", "suspects", "disputed")


def to_report_dict(layout: Layout) -> dict[str, Any]:
    """Return the content of `report.json`."""
    report = layout.report
    parts = [asdict(figures) for figures in report.parts]
    leading = next((part for part in parts if part["results"]), parts[0])
    return {
        "format_version": REPORT_VERSION,
        **report.run,
        "judges": report.judges,
        **_export_audit(layout),
        "worst_case": list(map(_export_search, report.worst_cases)),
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


def _export_audit(layout: Layout) -> dict[str, Any]:
    audit, advice = layout.report.audit, layout.advice
    baseline, rate = audit.ranking.baseline, audit.ranking.hallucination_rate
    sentences = filter(None, [advice.headline, advice.figures, *advice.comparisons])
    return {
        "recommendation": {
            "judge": advice.judge and advice.judge.judge,
            "summary": list(sentences),
            "cautions": advice.cautions,
            "steps": list(map(asdict, advice.steps)),
        },
        "ranking": list(map(asdict, audit.ranking.judges)),
        "overlap": baseline and asdict(baseline),
        "false_alarm_budget": layout.report.false_alarms,
        "hallucination_rate": rate and asdict(rate),
        **{name: list(map(asdict, getattr(audit, name))) for name in _AUDIT_LISTS},
    }


def _export_search(case: WorstCase) -> dict[str, Any]:
    recipes = [
        {
            "steps": list(each.steps),
            "description": describe_recipe(each.steps),
            "error": each.error,
            "finds": each.finds,
            "claim_id": each.example.claim_id,
        }
        for each in case.recipes
    ]
    return asdict(case) | {"recipes": recipes}


def render_json(content: Mapping[str, Any]) -> str:
    """Return *content* as the text of an indented JSON file."""
    return json.dumps(content, indent=2, ensure_ascii=False) + "\n"


def render_table_files(layout: Layout, content: Mapping[str, Any]) -> dict[str, str]:
    """Return texts by file name: each list of `report.json` as CSV, and each table as LaTeX."""
    lists: dict[str, list[dict[str, Any]]] = {}
    for part in content["parts"]:
        for name, rows in part.items():
            if isinstance(rows, list):
                lists.setdefault(name, []).extend({"part": part["part"], **row} for row in rows)
    lists |= {name: content[name] for name in ("conduct", "generation", "llm", *_AUDIT_LISTS)}
    ranking = content["ranking"]
    lists["ranking"] = [{k: v for k, v in row.items() if k != "curve"} for row in ranking]
    lists["thresholds"] = [{"judge": row["judge"], **p} for row in ranking for p in row["curve"]]
    for case in content["worst_case"]:
        search = {name: case[name] for name in ("judge", "goal", "split")}
        lists.setdefault("worst_case", []).append({k: v for k, v in case.items() if k != "recipes"})
        lists.setdefault("recipes", []).extend(search | recipe for recipe in case["recipes"])
    lists |= {"profile": content["profile"]["shares"], "cues": content["profile"]["cues"]}
    return {f"{name}.csv": render_csv(rows) for name, rows in lists.items() if rows} | {
        f"{table.name}.tex": render_latex(table) for table in layout.list_tables()
    }


def render_csv(rows: Sequence[Mapping[str, Any]]) -> str:
    """Return *rows* as CSV, unrounded. Nested fields get dotted names, and all-null ones no column."""
    flat = [dict(_flatten(row)) for row in rows]
    names = dict.fromkeys(name for row in sorted(flat, key=len, reverse=True) for name in row)
    text = io.StringIO()
    writer = csv.DictWriter(text, list(names))
    writer.writeheader()
    writer.writerows(flat)
    return f"\ufeff{text.getvalue()}"  # the mark tells Excel that it is UTF-8


def _flatten(row: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in row.items():
        if isinstance(value, list) or name.endswith("reasons"):
            yield prefix + name, json.dumps(value, ensure_ascii=False)
        elif isinstance(value, Mapping):
            yield from _flatten(value, f"{prefix}{name}.")
        elif value is not None:
            yield prefix + name, escape_spreadsheet(value) if isinstance(value, str) else value


def render_latex(table: ReportTable) -> str:
    """Return *table* as a LaTeX float that shrinks to the width of the page."""
    caption = f"{table.title}. {table.caption} {table.footnote}"
    lines = [
        r"% Needs \usepackage{booktabs,graphicx}",
        r"\begin{table*}",
        r"\centering",
        rf"\caption{{{escape_latex(caption)}}}\medskip",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{l{'r' * len(table.columns)}}}",
        r"\toprule",
        *_render_bands(table),
        _join_cells(map(_render_header, (table.corner, *table.columns))),
        r"\midrule",
        *(_render_row(row, len(table.columns) + 1) for row in table.rows),
        r"\bottomrule",
        r"\end{tabular}}",
        r"\end{table*}",
    ]
    return "\n".join(lines) + "\n"


def _render_bands(table: ReportTable) -> Iterator[str]:
    if table.bands:
        width = table.band_width
        heads = (rf"\multicolumn{{{width}}}{{c}}{{{escape_latex(band)}}}" for band in table.bands)
        yield _join_cells(["", *heads])
        starts = range(2, len(table.columns) + 2, width)
        yield " ".join(rf"\cmidrule(lr){{{start}-{start + width - 1}}}" for start in starts)


def _render_header(name: str) -> str:
    """Wrap a column header, so that a long name does not shrink the whole table."""
    lines = (f"{{{escape_latex(line)}}}" for line in textwrap.wrap(name, _HEADER_WIDTH))
    return r"\shortstack[r]{" + r"\\".join(lines) + "}"


def _render_row(row: ReportRow, width: int) -> str:
    if row.kind == "heading":
        return (
            rf"\addlinespace \multicolumn{{{width}}}{{l}}{{\emph{{{escape_latex(row.name)}}}}} \\"
        )
    # Without the braces, the line break before a name would take its opening [ or * for an option.
    return _join_cells([f"{{{escape_latex(row.name)}}}", *map(_render_entry, row.entries)])


def _render_entry(entry: ReportEntry) -> str:
    aside = rf" {{\scriptsize ({escape_latex(entry.aside)})}}" if entry.aside else ""
    return escape_latex(entry.text + entry.marks) + aside


def _join_cells(cells: Iterable[str]) -> str:
    return " & ".join(cells) + r" \\"
