"""A table as a reader sees it, whether in HTML, Markdown or LaTeX."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from adversem_core.analysis.accuracy import Average
from adversem_core.analysis.rates import SMALL_CELL, Rate
from adversem_core.analysis.trials import ALL_ATTACKS, ORIGINAL
from adversem_core.text.counting import counted

#: The tone of a figure that is neither good nor bad. The worst is 0 and the best is 1.
NEUTRAL = 0.75

BASIS_NAMES = {"sound": "Sound variants", "all": "All variants"}
ROW_NAMES = {ORIGINAL: "original claims", ALL_ATTACKS: ALL_ATTACKS}

_ON_SMALL_CELLS = f"† Rests, wholly or in part, on a cell of fewer than {SMALL_CELL} sentences."


@dataclass(frozen=True, slots=True)
class Entry:
    """What a cell shows. The default is an empty cell."""

    text: str = ""
    aside: str = ""
    hint: str = ""
    tone: float | None = None
    is_small: bool = False
    is_starred: bool = False
    is_count: bool = False
    #: The filter that lists the failures behind it.
    failures: Mapping[str, str] | None = None

    @property
    def marks(self) -> str:
        return "*" * self.is_starred + "†" * self.is_small


@dataclass(frozen=True, slots=True)
class Row:
    name: str
    entries: Sequence[Entry] = ()
    kind: Literal["plain", "total", "heading"] = "plain"

    @property
    def is_empty(self) -> bool:
        return not any(entry.text for entry in self.entries)


@dataclass(frozen=True, slots=True)
class Table:
    name: str
    title: str
    caption: str
    columns: Sequence[str]
    rows: Sequence[Row]
    #: Heads over equal shares of the columns.
    bands: Sequence[str] = ()
    corner: str = ""

    @property
    def band_width(self) -> int:
        return len(self.columns) // max(len(self.bands), 1)

    @property
    def footnote(self) -> str:
        has_small = any(entry.is_small for row in self.rows for entry in row.entries)
        return _ON_SMALL_CELLS if has_small else ""


def filled(rows: Sequence[Row]) -> list[Row]:
    """Without the empty rows, and the headings that then head nothing."""
    kept = [row for row in rows if row.kind == "heading" or not row.is_empty]
    following = [*kept[1:], Row("", kind="heading")]
    return [
        row
        for row, next_row in zip(kept, following, strict=False)
        if row.kind != "heading" or next_row.kind != "heading"
    ]


def percent(share: float) -> str:
    """Only all and none are shown as 100 and 0.

    >>> [percent(share) for share in (0, 0.001, 0.847, 0.999, 1)]
    ['0', '0.1', '85', '99.9', '100']
    """
    if 0 < share <= 0.005 or 0.995 <= share < 1:
        return f"{min(max(100 * share, 0.1), 99.9):.1f}"
    return f"{100 * share:.0f}"


def points(difference: float, plus: str = "") -> str:
    """
    >>> points(0.123), points(-0.05), points(-0.001), points(0.02, plus="+")
    ('12', '−5', '0', '+2')
    """
    rounded = round(100 * difference)
    return f"{'−' if rounded < 0 else plus if rounded else ''}{abs(rounded)}"


def interval(rate: Rate) -> str:
    return f"{100 * rate.low:.0f}–{100 * rate.high:.0f}"


def success_entry(rate: Rate | None, failures: Mapping[str, str] | None = None) -> Entry:
    if rate is None:
        return Entry()
    return _entry(rate, rate.share, failures if rate.count < rate.n else None)


def failure_entry(rate: Rate | None, failures: Mapping[str, str] | None = None) -> Entry:
    if rate is None:
        return Entry()
    return _entry(rate, tone_of_loss(rate.share), failures if rate.count else None)


def _entry(rate: Rate, tone: float, failures: Mapping[str, str] | None) -> Entry:
    hint = f"{rate.count:,} of {rate.n:,}"
    return Entry(percent(rate.share), interval(rate), hint, tone, rate.is_small, failures=failures)


def macro_entry(average: Average | None) -> Entry:
    if average is None:
        return Entry()
    hint = f"over {counted(average.attacks, 'attack')}, {average.small_attacks} of them with few variants"
    return Entry(percent(average.macro), "", hint, average.macro, average.small_attacks > 0)


def unanswered_entry(rate: Rate | None) -> Entry:
    if rate is None:
        return Entry()
    counts = f"{rate.count:,} of {rate.n:,}"
    return Entry(f"{percent(rate.share)}%", counts) if rate.count else count_entry(0)


def count_entry(count: int) -> Entry:
    return Entry(f"{count:,}", is_count=True)


def tone_of_loss(loss: float) -> float:
    return min(1.0, NEUTRAL * (1 - loss))


def shortened(text: str) -> str:
    return text if len(text) <= 80 else f"{text[:79]}…"
