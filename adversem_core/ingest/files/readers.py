"""Reading the rows of a file of any kind. Parquet and Excel are read here, text in `text_tables`."""

import re
import warnings
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from itertools import chain, islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from adversem_core.errors import AdversemError
from adversem_core.ingest.files.rows import (
    MAX_TITLE_ROWS,
    HeaderTest,
    RawRow,
    check_limits,
    to_cell_text,
    zip_with_header,
)
from adversem_core.ingest.files.text_tables import read_text_rows
from adversem_core.ingest.files.unpacking import check_unpacked_size, is_workbook, read_first_bytes

_MERGE = re.compile(rb'mergeCell ref="([A-Z]+)(\d+):[A-Z]+(\d+)"')
_BATCH_SIZE = 64  # few, since a long text that repeats is stored once and grows when read


def read_rows(
    path: Path,
    is_header: HeaderTest,
    sheet: str | None = None,
    encoding: str | None = None,
    warn: Callable[[str], None] | None = None,
) -> Iterator[RawRow]:
    """Return a file's rows, telling its kind by its content. Blank lines are skipped.

    A workbook gives the rows of *sheet*, or else of every sheet that has a header.
    A text file is opened with *encoding* and *warn*, as `open_text` takes them.
    """
    rows = _read_binary_rows(path, is_header, sheet)
    if rows is None:
        rows = read_text_rows(path, is_header, encoding, warn)
    return (check_limits(path, row) for row in rows)


def _read_binary_rows(
    path: Path, is_header: HeaderTest, sheet: str | None
) -> Iterable[RawRow] | None:
    if sheet is not None:
        return _read_sheet(path, sheet, is_header)
    if is_workbook(path):
        sheets = (_read_sheet(path, name, is_header) for name in list_sheets(path))
        return [row for rows in sheets if rows and is_header([*rows[0].fields]) for row in rows]
    if _is_parquet(path):
        return _read_parquet(path)
    if read_first_bytes(path).startswith(b"\xd0\xcf\x11\xe0"):
        raise AdversemError(f"{path} is an old or locked Excel file. Save it as xlsx or CSV.")
    return None


def _is_parquet(path: Path) -> bool:
    return read_first_bytes(path).startswith(b"PAR1")


def _read_parquet(path: Path) -> Iterator[RawRow]:
    number = unpacked = 0
    try:
        with pq.ParquetFile(path) as file:
            groups = map(file.metadata.row_group, range(file.num_row_groups))
            check_unpacked_size(path, sum(group.total_byte_size for group in groups))
            for batch in file.iter_batches(_BATCH_SIZE):
                unpacked += batch.nbytes
                check_unpacked_size(path, unpacked)
                for fields in batch.to_pylist(maps_as_pydicts="lossy"):
                    number += 1
                    fields.pop("__index_level_0__", None)  # pandas's own
                    yield RawRow(number, fields)
    except (pa.ArrowException, OSError, ValueError, OverflowError) as error:
        raise AdversemError(f"Cannot read {path} as Parquet ({error}). Export it again.") from None


@contextmanager
def _open_workbook(path: Path) -> Iterator[Any]:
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


def list_sheets(path: Path) -> list[str]:
    """Return the names of a workbook's sheets."""
    with _open_workbook(path) as book:
        return [sheet.title for sheet in book.worksheets]


def _read_sheet(path: Path, name: str, is_header: HeaderTest) -> list[RawRow]:
    with _open_workbook(path) as book:
        book[name].reset_dimensions()  # some programs record them wrongly
        filled = (
            (number, cells)
            for number, cells in _read_cells(book[name])
            if any(map(to_cell_text, cells))
        )
        opening = list(islice(filled, MAX_TITLE_ROWS))
        headers = (i for i, (_, row) in enumerate(opening) if is_header([*map(to_cell_text, row)]))
        return list(zip_with_header(path, chain(opening[next(headers, 0) :], filled)))


def _read_cells(sheet: Any) -> Iterator[tuple[int, list[Any]]]:
    """Yield each row's number and cells. A vertically merged cell repeats in each of its rows."""
    merges = _find_vertical_merges(sheet)
    running: dict[int, tuple[int, Any]] = {}
    for number, values in enumerate(sheet.iter_rows(values_only=True), start=1):
        cells = [_unescape(value) for value in values]
        running = {column: run for column, run in running.items() if run[0] >= number}
        for column, (_, value) in running.items() if any(map(to_cell_text, cells)) else ():
            cells += [None] * (column + 1 - len(cells))
            cells[column] = value
        for column, value in enumerate(cells):
            if last := merges.get((number, column)):
                running[column] = (last, value)
        yield number, cells


def _find_vertical_merges(sheet: Any) -> dict[tuple[int, int], int]:
    """Map each merged range's first row and column to its last row.

    openpyxl does not give merged ranges when it streams a sheet.
    """
    from openpyxl.utils import column_index_from_string

    merges, tail = {}, b""
    with sheet._get_source() as stream:
        while block := stream.read(1 << 20):
            for letters, first, last in _MERGE.findall(tail + block):
                merges[int(first), column_index_from_string(letters.decode()) - 1] = int(last)
            tail = block[-100:]
    return merges


def _unescape(cell: Any) -> Any:
    return cell.replace("_x000D_", "\r") if isinstance(cell, str) else cell
