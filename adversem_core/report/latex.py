"""A table as LaTeX."""

import textwrap
from collections.abc import Iterable, Iterator

from adversem_core.report.tables import Entry, Row, Table
from adversem_core.text.escaping import latex_text

_HEAD_WIDTH = 14


def as_latex(table: Table) -> str:
    caption = f"{table.title}. {table.caption} {table.footnote}"
    lines = [
        r"% Needs \usepackage{booktabs,graphicx}",
        r"\begin{table*}",
        r"\centering",
        rf"\caption{{{latex_text(caption)}}}\medskip",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{l{'r' * len(table.columns)}}}",
        r"\toprule",
        *_bands(table),
        _line(map(_head, (table.corner, *table.columns))),
        r"\midrule",
        *(_row(row, len(table.columns) + 1) for row in table.rows),
        r"\bottomrule",
        r"\end{tabular}}",
        r"\end{table*}",
    ]
    return "\n".join(lines) + "\n"


def _bands(table: Table) -> Iterator[str]:
    if table.bands:
        width = table.band_width
        heads = (rf"\multicolumn{{{width}}}{{c}}{{{latex_text(band)}}}" for band in table.bands)
        yield _line(["", *heads])
        starts = range(2, len(table.columns) + 2, width)
        yield " ".join(rf"\cmidrule(lr){{{start}-{start + width - 1}}}" for start in starts)


def _head(name: str) -> str:
    """Wrapped, so that a long name does not shrink the whole table."""
    lines = (f"{{{latex_text(line)}}}" for line in textwrap.wrap(name, _HEAD_WIDTH))
    return r"\shortstack[r]{" + r"\\".join(lines) + "}"


def _row(row: Row, width: int) -> str:
    if row.kind == "heading":
        return rf"\addlinespace \multicolumn{{{width}}}{{l}}{{\emph{{{latex_text(row.name)}}}}} \\"
    # Without the braces, the line break before a name would take its opening [ or * for an option.
    return _line([f"{{{latex_text(row.name)}}}", *map(_entry, row.entries)])


def _entry(entry: Entry) -> str:
    aside = rf" {{\scriptsize ({latex_text(entry.aside)})}}" if entry.aside else ""
    return latex_text(entry.text + entry.marks) + aside


def _line(cells: Iterable[str]) -> str:
    return " & ".join(cells) + r" \\"
