"""The rows of a file of any kind, before anything is known of their meaning."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from adversem_core.errors import AdversemError
from adversem_core.ingest.files.binary_tables import is_parquet, parquet_rows, sheet_rows, sheets_of
from adversem_core.ingest.files.row import HeaderTest, Row, within_limits
from adversem_core.ingest.files.text_tables import text_rows
from adversem_core.ingest.files.unpacking import is_workbook, start_of


def read_rows(
    path: Path,
    is_header: HeaderTest,
    sheet: str | None = None,
    encoding: str | None = None,
    warn: Callable[[str], None] | None = None,
) -> Iterator[Row]:
    """Rows by the file's content, whatever its name. Blank lines are no rows.

    Of a workbook, they are those of *sheet*, or else of each sheet that has the header.
    A text file is opened with *encoding* and *warn*, as `open_text` takes them.
    """
    rows = _binary_rows(path, is_header, sheet)
    if rows is None:
        rows = text_rows(path, is_header, encoding, warn)
    return (within_limits(path, row) for row in rows)


def _binary_rows(path: Path, is_header: HeaderTest, sheet: str | None) -> Iterable[Row] | None:
    if sheet is not None:
        return sheet_rows(path, sheet, is_header)
    if is_workbook(path):
        sheets = (sheet_rows(path, name, is_header) for name in sheets_of(path))
        return [row for rows in sheets if rows and is_header([*rows[0].fields]) for row in rows]
    if is_parquet(path):
        return parquet_rows(path)
    if start_of(path).startswith(b"\xd0\xcf\x11\xe0"):
        raise AdversemError(f"{path} is an old or locked Excel file. Save it as xlsx or CSV.")
    return None
