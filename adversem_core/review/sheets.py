"""Writing and reading review sheets as CSV or xlsx. No cell is ever written as a formula."""

import csv
from collections.abc import Sequence
from pathlib import Path

from adversem_core.errors import AdversemError
from adversem_core.ingest.columns import normalize_name
from adversem_core.ingest.files.readers import read_rows
from adversem_core.ingest.files.rows import RawRow, to_cell_text
from adversem_core.labels import Label
from adversem_core.review.items import ReviewItem
from adversem_core.text.formatting import escape_spreadsheet

DROP = "DROP"

_SHOWN = ("item", "evidence", "sentence")
_REVEALING = ("attack", "original_claim", "proposed_label", "basis")
_ANSWERS = ("your_label", "grammatical", "corrected_sentence", "note")
_WIDTHS = {
    "evidence": 80,
    "sentence": 50,
    "question": 40,
    "original_claim": 40,
    "corrected_sentence": 40,
}
_MAX_CELL_LENGTH = 32_000  # just under Excel's limit


def write_sheet(path: Path, items: Sequence[ReviewItem], hide_labels: bool) -> None:
    """Write *items* to a new sheet in the format of its suffix. *hide_labels* makes the review blind."""
    writers = {".csv": _write_csv, ".xlsx": _write_xlsx}
    if path.suffix.lower() not in writers:
        raise AdversemError(f"Cannot tell the format of {path}. End its name in .csv or .xlsx.")
    if path.exists():
        raise AdversemError(f"{path} exists, and may hold a reviewer's work. Name a new file.")
    asked = ["question"] * any(item.claim.question for item in items)
    header = [*_SHOWN, *asked, *(() if hide_labels else _REVEALING), *_ANSWERS]
    rows = [[_to_cells(item).get(name, "") for name in header] for item in items]
    try:
        writers[path.suffix.lower()](path, [header, *rows])
    except OSError as error:
        raise AdversemError(f"Cannot write {path}: {error.strerror}. Name another file.") from None


def _to_cells(item: ReviewItem) -> dict[str, str]:
    evidence = "\n".join(item.evidence)
    if len(evidence) > _MAX_CELL_LENGTH:
        evidence = f"{evidence[:_MAX_CELL_LENGTH]} [cut here to fit a cell]"
    return {
        "item": item.key,
        "evidence": evidence,
        "sentence": item.sentence,
        "question": (item.claim.question or "")[-_MAX_CELL_LENGTH:],
        "attack": item.attack,
        "original_claim": item.claim.claim,
        "proposed_label": item.label or "",
        "basis": (item.variant.basis if item.variant else None) or "",
    }


def _write_csv(path: Path, rows: list[list[str]]) -> None:
    # The byte-order mark tells Excel that it is UTF-8.
    with path.open("w", encoding="utf-8-sig", newline="") as stream:
        csv.writer(stream).writerows(map(escape_spreadsheet, row) for row in rows)


def _write_xlsx(path: Path, rows: list[list[str]]) -> None:
    from openpyxl import Workbook
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
    from openpyxl.styles import Alignment, Font
    from openpyxl.worksheet.datavalidation import DataValidation

    book = Workbook()
    sheet = book.active
    for number, row in enumerate(rows, start=1):
        for column, text in enumerate(row, start=1):
            cell = sheet.cell(number, column, ILLEGAL_CHARACTERS_RE.sub(" ", text) or None)
            cell.data_type, cell.number_format = "s", "@"
            cell.alignment = Alignment(wrap_text=True, vertical="top")
            cell.font = Font(bold=number == 1)
    choices = {"your_label": ",".join([*Label, DROP]), "grammatical": "yes,no"}
    for cell in sheet[1]:
        sheet.column_dimensions[cell.column_letter].width = _WIDTHS.get(cell.value, 20)
        if cell.value in choices:
            menu = DataValidation(
                type="list", formula1=f'"{choices[cell.value]}"', allow_blank=True
            )
            menu.add(f"{cell.column_letter}2:{cell.column_letter}{len(rows)}")
            sheet.add_data_validation(menu)
    sheet.freeze_panes = "A2"
    book.save(path)


def read_sheet(path: Path) -> list[RawRow]:
    """Return the sheet's rows as text, under the column names that it was written with."""
    rows = list(read_rows(path, _is_header))
    known = {normalize_name(name): name for name in (*_SHOWN, *_REVEALING, *_ANSWERS)}
    if not rows or not _is_header(list(rows[0].fields)):
        raise AdversemError(
            f"{path} needs rows under the columns item and your_label. Use an exported sheet."
        )
    if broken := next((row for row in rows if row.fault), None):
        raise AdversemError(f"{path}, row {broken.number}: {broken.fault}.")
    return [
        RawRow(
            row.number,
            {known.get(normalize_name(n), n): to_cell_text(v) for n, v in row.fields.items()},
        )
        for row in rows
    ]


def is_blind(row: RawRow, item: ReviewItem) -> bool:
    """Tell whether a sheet's row hid the proposed label, and all that hints at it."""
    return item.needs_label or not any(row.fields.get(name) for name in _REVEALING)


def _is_header(names: list[str]) -> bool:
    return {"item", "yourlabel"} <= set(map(normalize_name, names))
