"""Tables ready for display in HTML, Markdown or LaTeX, and the formatting of their entries."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from adversem_core.analysis.accuracy import Average
from adversem_core.analysis.rates import SMALL_CELL, Rate
from adversem_core.analysis.trials import ALL_ATTACKS, ORIGINAL
from adversem_core.judges.judge_file import to_rating
from adversem_core.text.formatting import format_count

#: The tone of a figure that is neither good nor bad. The worst is 0 and the best is 1.
NEUTRAL = 0.75

BASIS_NAMES = {"sound": "Sound variants", "all": "All variants"}
ROW_NAMES = {ORIGINAL: "original claims", ALL_ATTACKS: ALL_ATTACKS}

_SMALL_CELL_FOOTNOTE = (
    f"† Rests, wholly or in part, on a cell of fewer than {SMALL_CELL} sentences."
)


@dataclass(frozen=True, slots=True)
class ReportEntry:
    """What one cell of a table shows. The default is an empty cell."""

    text: str = ""
    aside: str = ""
    hint: str = ""
    tone: float | None = None
    is_small: bool = False
    is_starred: bool = False
    is_count: bool = False
    #: The filter that makes the page list the failures behind this figure.
    failures: Mapping[str, str] | None = None

    @property
    def marks(self) -> str:
        return "*" * self.is_starred + "†" * self.is_small


@dataclass(frozen=True, slots=True)
class ReportRow:
    """A named row of entries, or a heading over the rows that follow."""

    name: str
    entries: Sequence[ReportEntry] = ()
    kind: Literal["plain", "total", "heading"] = "plain"

    @property
    def is_empty(self) -> bool:
        return not any(entry.text for entry in self.entries)


@dataclass(frozen=True, slots=True)
class ReportTable:
    """A captioned table whose figures are already formatted as text."""

    name: str
    title: str
    caption: str
    columns: Sequence[str]
    rows: Sequence[ReportRow]
    #: Headers that each span an equal share of the columns.
    bands: Sequence[str] = ()
    corner: str = ""

    @property
    def band_width(self) -> int:
        return len(self.columns) // max(len(self.bands), 1)

    @property
    def footnote(self) -> str:
        has_small = any(entry.is_small for row in self.rows for entry in row.entries)
        return _SMALL_CELL_FOOTNOTE if has_small else ""


def drop_empty_rows(rows: Sequence[ReportRow]) -> list[ReportRow]:
    """Return *rows* without the empty ones, and without headings that are left with no rows."""
    kept = [row for row in rows if row.kind == "heading" or not row.is_empty]
    following = [*kept[1:], ReportRow("", kind="heading")]
    return [
        row
        for row, next_row in zip(kept, following, strict=False)
        if row.kind != "heading" or next_row.kind != "heading"
    ]


def format_percent(share: float) -> str:
    """Return a share as a percentage, showing 0 and 100 only when it is exactly that.

    >>> [format_percent(share) for share in (0, 0.001, 0.847, 0.999, 1)]
    ['0', '0.1', '85', '99.9', '100']
    """
    if 0 < share <= 0.005 or 0.995 <= share < 1:
        return f"{min(max(100 * share, 0.1), 99.9):.1f}"
    return f"{100 * share:.0f}"


def format_points(difference: float, plus: str = "") -> str:
    """Return a difference of shares in whole percentage points, with *plus* before a gain.

    >>> format_points(0.123), format_points(-0.05), format_points(-0.001), format_points(0.02, plus="+")
    ('12', '−5', '0', '+2')
    """
    rounded = round(100 * difference)
    return f"{'−' if rounded < 0 else plus if rounded else ''}{abs(rounded)}"


def format_threshold(threshold: float | None, scale: Sequence[float] | None = None) -> str:
    """Return a threshold on its judge's *scale*, with all its digits: rounded, it may flag other answers.

    >>> format_threshold(0.5), format_threshold(0.0000125), format_threshold(0.99999987)
    ('0.5', '0.0000125', '0.99999987')
    """
    if threshold is None:
        return "none"
    return np.format_float_positional(to_rating(threshold, scale), trim="-")


def format_success(rate: Rate | None, failures: Mapping[str, str] | None = None) -> ReportEntry:
    """Return the entry for a rate where higher is better, linked to its *failures* if it has any."""
    if rate is None:
        return ReportEntry()
    return _format_rate(rate, rate.share, failures if rate.count < rate.n else None)


def format_failure(rate: Rate | None, failures: Mapping[str, str] | None = None) -> ReportEntry:
    """Return the entry for a rate where lower is better, linked to its *failures* if it has any."""
    if rate is None:
        return ReportEntry()
    return _format_rate(rate, loss_to_tone(rate.share), failures if rate.count else None)


def _format_rate(rate: Rate, tone: float, failures: Mapping[str, str] | None) -> ReportEntry:
    hint, interval = f"{rate.count:,} of {rate.n:,}", f"{100 * rate.low:.0f}–{100 * rate.high:.0f}"
    return ReportEntry(
        format_percent(rate.share), interval, hint, tone, rate.is_small, failures=failures
    )


def format_macro(average: Average | None) -> ReportEntry:
    """Return the entry for a macro average, marked if any of its attacks has few variants."""
    if average is None:
        return ReportEntry()
    hint = (
        f"over {format_count(average.attacks, 'attack')}, {average.small_attacks} of them "
        "with few variants"
    )
    return ReportEntry(
        format_percent(average.macro), "", hint, average.macro, average.small_attacks > 0
    )


def format_unanswered(rate: Rate | None) -> ReportEntry:
    """Return the entry for the share of sentences that got no verdict."""
    if rate is None:
        return ReportEntry()
    counts = f"{rate.count:,} of {rate.n:,}"
    return (
        ReportEntry(f"{format_percent(rate.share)}%", counts) if rate.count else to_count_entry(0)
    )


def to_count_entry(count: int) -> ReportEntry:
    """Return the entry for a plain count."""
    return ReportEntry(f"{count:,}", is_count=True)


def loss_to_tone(loss: float) -> float:
    """Return the tone of a loss: neutral for none, the worst for all, and better for a gain."""
    return min(1.0, NEUTRAL * (1 - loss))


def shorten_text(text: str) -> str:
    """Cut *text* to 80 characters, ending it with an ellipsis if it was longer."""
    return text if len(text) <= 80 else f"{text[:79]}…"
