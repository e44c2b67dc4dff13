"""The texts of a file, for a command that needs no evidence and no label."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from adversem_core.config.settings import ColumnRole
from adversem_core.errors import AdversemError
from adversem_core.ingest.cells import is_nothing
from adversem_core.ingest.columns import Table, first_filled, is_header
from adversem_core.ingest.files.reading import read_rows
from adversem_core.ingest.files.sources import TABLE_SUFFIXES, File, opened
from adversem_core.ingest.files.unpacking import PACKED_SUFFIXES
from adversem_core.text.files import open_text


def texts_in(path: Path, claim_column: str | None = None, encoding: str | None = None) -> list[str]:
    """The claims of a file that is named as a table, or else its lines. Blank ones are left out."""
    texts: list[str] = []
    if claim_column or path.suffix.lower() in (TABLE_SUFFIXES | PACKED_SUFFIXES) - {".txt"}:
        with opened(path) as source:
            for file in source.files:
                with file.named_in_errors():
                    texts += _claims(file, claim_column, encoding)
    else:
        with open_text(path, encoding) as stream:
            texts += stream
    return [" ".join(text.split()) for text in texts if text.strip()]


def _claims(file: File, column: str | None, encoding: str | None) -> Iterator[str]:
    chosen: dict[ColumnRole, str] = {"claim": column} if column else {}
    chosen |= {"label": "none", "id": "none", "split": "none"}
    rows = list(read_rows(file.path, partial(is_header, chosen=chosen), file.sheet, encoding))
    if broken := next((row for row in rows if row.fault), None):
        raise AdversemError(f"{file.path}, row {broken.number}: {broken.fault}. Mend it there.")
    if not rows:
        return
    columns = Table(file.path, rows, chosen).columns(evidence=())["claim"]
    for row in rows:
        if is_nothing(claim := first_filled(row.fields, columns)):
            continue
        if not isinstance(claim, str):
            raise AdversemError(
                f"{file.path}, row {row.number}: the claim is not text. "
                "Name the column with the text, as in --claim-column COLUMN.KEY."
            )
        yield claim
