"""One row of a file, and the limits on it."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from adversem_core.errors import AdversemError

MOST_ROW_CHARACTERS = 5_000_000
MOST_NESTING = 50
MOST_TITLE_ROWS = 20

HeaderTest = Callable[[list[str]], bool]


class NoTable(AdversemError):
    """The file holds nothing like a dataset. Among other files, it can be passed over."""


@dataclass(frozen=True, slots=True)
class Row:
    #: The line on which it starts, or its position in a JSON array or a Parquet file.
    number: int
    fields: dict[str, Any]
    #: Why it could not be read.
    fault: str | None = None


def too_long(path: Path, number: int) -> AdversemError:
    return AdversemError(
        f"{path}, row {number}: the row is over {MOST_ROW_CHARACTERS:,} characters. "
        "Put each row on a line of its own, or shorten its evidence."
    )


def too_deep(path: Path, number: int) -> AdversemError:
    return AdversemError(
        f"{path}, row {number}: lists or objects are nested over {MOST_NESTING} deep. Flatten them."
    )


def within_limits(path: Path, row: Row) -> Row:
    level, characters = list(row.fields.values()), 0
    for _ in range(MOST_NESTING):
        below: list[Any] = []
        for value in level:
            if isinstance(value, str):
                characters += len(value)
            elif isinstance(value, list | dict):
                below += value.values() if isinstance(value, dict) else value
        if characters > MOST_ROW_CHARACTERS:
            raise too_long(path, row.number)
        if not below:
            return row
        level = below
    raise too_deep(path, row.number)


def under_header(
    path: Path, lines: Iterable[tuple[int, Sequence[Any]]], overflow: str | None = None
) -> Iterator[Row]:
    """Rows of numbered cells, of which the first is the header. *overflow* is a long row's fault."""
    remaining = iter(lines)
    _, names = next(remaining, (0, []))
    header = [cell_text(name) for name in names]
    if repeated := [name for name, uses in Counter(header).items() if name and uses > 1]:
        raise AdversemError(f"{path}: two columns are named {repeated[0]!r}. Rename one.")
    for number, cells in remaining:
        texts = [cell_text(cell) for cell in cells]
        if any(texts) and texts != header:
            fields = dict(zip(header, [*cells, *[""] * len(header)], strict=False))
            fields.pop("", None)
            yield Row(number, fields, overflow if any(texts[len(header) :]) else None)


def cell_text(cell: Any) -> str:
    return "" if cell is None else str(cell).strip().removeprefix("\ufeff")
