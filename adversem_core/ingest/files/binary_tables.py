"""Rows of Parquet files and Excel workbooks."""

import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from adversem_core.errors import AdversemError
from adversem_core.ingest.files.row import (
    MOST_TITLE_ROWS,
    HeaderTest,
    Row,
    cell_text,
    under_header,
)
from adversem_core.ingest.files.unpacking import check_unpacked_size, start_of

_MERGE = re.compile(rb'mergeCell ref="([A-Z]+)(\d+):[A-Z]+(\d+)"')
_ROWS_AT_ONCE = 64  # few, since a long text that repeats is stored once and grows when read


def is_parquet(path: Path) -> bool:
    return start_of(path).startswith(b"PAR1")


def parquet_rows(path: Path) -> Iterator[Row]:
    number = unpacked = 0
    try:
        with pq.ParquetFile(path) as file:
            groups = map(file.metadata.row_group, range(file.num_row_groups))
            check_unpacked_size(path, sum(group.total_byte_size for group in groups))
            for batch in file.iter_batches(_ROWS_AT_ONCE):
                unpacked += batch.nbytes
                check_unpacked_size(path, unpacked)
                for fields in batch.to_pylist(maps_as_pydicts="lossy"):
                    number += 1
                    fields.pop("__index_level_0__", None)  # pandas's own
                    yield Row(number, fields)
    except (pa.ArrowException, OSError, ValueError, OverflowError) as error:
        raise AdversemError(f"Cannot read {path} as Parquet ({error}). Export it again.") from None


@contextmanager
def _workbook(path: Path) -> Iterator[Any]:
    from openpyxl import load_workbook

    with zipfile.ZipFile(path) as archive:
        check_unpacked_size(path, sum(member.file_size for member in archive.infolist()))
    try:
        with (
            warnings.catch_warnings(action="ignore"),  # about styles, which we do not read
            path.open("rb") as stream,
            closing(load_workbook(stream, read_only=True, data_only=True)) as book,
        ):
            yield book
    except AdversemError:
        raise
    except Exception as error:  # openpyxl raises whatever its XML and zip readers do
        raise AdversemError(
            f"Cannot read {path} as xlsx ({error!r}). Save it again, or as CSV."
        ) from None


def sheets_of(path: Path) -> list[str]:
    with _workbook(path) as book:
        return [sheet.title for sheet in book.worksheets]


def sheet_rows(path: Path, name: str, is_header: HeaderTest) -> list[Row]:
    with _workbook(path) as book:
        book[name].reset_dimensions()  # some programs record them wrongly
        filled = (
            (number, cells) for number, cells in _cells(book[name]) if any(map(cell_text, cells))
        )
        opening = list(islice(filled, MOST_TITLE_ROWS))
        headers = (i for i, (_, row) in enumerate(opening) if is_header([*map(cell_text, row)]))
        return list(under_header(path, chain(opening[next(headers, 0) :], filled)))


def _cells(sheet: Any) -> Iterator[tuple[int, list[Any]]]:
    """A cell that is merged with those below it has its value in each of their rows."""
    merges = _downward_merges(sheet)
    running: dict[int, tuple[int, Any]] = {}
    for number, values in enumerate(sheet.iter_rows(values_only=True), start=1):
        cells = [_unescaped(value) for value in values]
        running = {column: run for column, run in running.items() if run[0] >= number}
        for column, (_, value) in running.items() if any(map(cell_text, cells)) else ():
            cells += [None] * (column + 1 - len(cells))
            cells[column] = value
        for column, value in enumerate(cells):
            if last := merges.get((number, column)):
                running[column] = (last, value)
        yield number, cells


def _downward_merges(sheet: Any) -> dict[tuple[int, int], int]:
    """By its first row and column, the last row of each. openpyxl does not stream these."""
    from openpyxl.utils import column_index_from_string

    merges, tail = {}, b""
    with sheet._get_source() as stream:
        while block := stream.read(1 << 20):
            for letters, first, last in _MERGE.findall(tail + block):
                merges[int(first), column_index_from_string(letters.decode()) - 1] = int(last)
            tail = block[-100:]
    return merges


def _unescaped(cell: Any) -> Any:
    return cell.replace("_x000D_", "\r") if isinstance(cell, str) else cell
