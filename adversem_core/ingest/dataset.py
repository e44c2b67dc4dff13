"""From files to entries: each row is read, checked, and kept or set aside."""

from collections import Counter
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from adversem_core.config.ingest import ColumnRole, IngestSettings
from adversem_core.errors import AdversemError
from adversem_core.ingest.cells import as_code
from adversem_core.ingest.columns import Table, first_filled, is_header
from adversem_core.ingest.entries import Entry, Format, Unusable
from adversem_core.ingest.files.row import NoTable
from adversem_core.ingest.files.sources import File, Source, opened
from adversem_core.ingest.formats import recognise
from adversem_core.ingest.formats.fever import NOT_IN_THE_DUMP, Fever
from adversem_core.ingest.label_names import UNKNOWN_LABEL
from adversem_core.ingest.repeats import SAME_ID, without_repeats
from adversem_core.ingest.row_reader import NO_LABEL, ODD_SPLIT, RowReader
from adversem_core.ingest.rows import read_rows
from adversem_core.ingest.split_names import splits_of_files
from adversem_core.ingest.wikipedia import Wikipedia
from adversem_core.labels import Label
from adversem_core.records import SetAside

SAMPLE = Path(__file__).parent / "sample" / "claims.jsonl"

_MOST_FAULTY_SHARE = 0.1
_MENDS = {
    NOT_IN_THE_DUMP: "Check that --wiki names the whole of FEVER's dump.",
    NO_LABEL: "Fill the labels in, or do without them all: --label-column none.",
    ODD_SPLIT: "Mend those rows, or have the splits dealt anew: --split-column none.",
    SAME_ID: "Name another column with --id-column, or have ids made: --id-column none.",
}


@dataclass(slots=True)
class Dataset:
    format: str = ""
    columns: dict[ColumnRole, str] = field(default_factory=dict)
    entries: list[Entry] = field(default_factory=list)
    set_aside: list[SetAside] = field(default_factory=list)
    files: int = 0
    warnings: list[str] = field(default_factory=list)


def read_dataset(
    dataset: str | Path, settings: IngestSettings, wiki: str | Path | None = None
) -> Dataset:
    with opened(dataset, wiki) as source:
        return read_source(source, settings)


def read_source(source: Source, settings: IngestSettings) -> Dataset:
    dataset = Dataset(warnings=list(source.warnings))
    tables = _recognised(source, settings, dataset.warnings)
    formats = [format for _, _, format in tables]
    dataset.format = " and ".join(dict.fromkeys(format.name for format in formats))
    dataset.files = len(tables)
    for role in dict.fromkeys(role for format in formats for role in format.columns):
        names = (name for format in formats for name in format.columns.get(role, ()))
        dataset.columns[role] = ", ".join(dict.fromkeys(names))
    splits = splits_of_files([file.name for file, _, _ in tables])
    if settings.columns.get("split", "").casefold() == "none":
        tables = [(replace(file, split=None), table, format) for file, table, format in tables]
        splits = [None] * len(tables)
    for (file, table, format), split in zip(tables, splits, strict=True):
        _add_rows(dataset, replace(file, split=file.split or split), table, format, settings)
    if not dataset.entries:
        raise _too_little_left(source.address, dataset.set_aside, len(dataset.set_aside))
    dataset.entries, repeats = without_repeats(dataset.entries, dataset.warnings)
    dataset.set_aside += repeats
    for file, table, _ in tables:
        clashes = [
            row for row in repeats if row.reason == SAME_ID and (row.file or "") == file.name
        ]
        _require_few(file, clashes, len(table.rows))
    return dataset


def _recognised(
    source: Source, settings: IngestSettings, warnings: list[str]
) -> list[tuple[File, Table, Format]]:
    """All files come first, so that the Wikipedia dump is read once for them all."""
    wikipedia = Wikipedia(source.wiki) if source.wiki else None
    tables, passed_over = [], []
    for file in source.files:
        try:
            with file.named_in_errors():
                table = _table(file, settings)
                tables.append((file, table, recognise(table, settings, wikipedia)))
        except NoTable as error:
            if len(source.files) == 1 or not _may_be_no_data(file):
                raise
            passed_over.append(error)
            warnings.append(f"{file.name} was passed over: it holds no claims or evidence.")
    if not tables:
        raise passed_over[0]
    if wikipedia and not any(isinstance(format, Fever) for _, _, format in tables):
        raise AdversemError(
            f"{source.address} holds no FEVER pointers for --wiki to resolve. Leave --wiki out."
        )
    return tables


def _may_be_no_data(file: File) -> bool:
    """A sheet of notes, a README, a file of settings, or the export of a week with no rows."""
    if file.sheet or file.name.lower().endswith(".txt"):
        return True
    with file.named_in_errors():
        try:
            rows = iter(read_rows(file.path, lambda names: True))
            return next(rows, None) is None or (file.name.endswith(".json") and not any(rows))
        except NoTable:
            return True


def _table(file: File, settings: IngestSettings) -> Table:
    rows = list(read_rows(file.path, partial(is_header, chosen=settings.columns), file.sheet))
    if not rows:
        raise NoTable(f"{file.path} has no rows. It needs rows with a claim and its evidence.")
    if all(row.fault for row in rows):
        raise NoTable(f"{file.path}, row {rows[0].number}: {rows[0].fault}. No row can be read.")
    return Table(file.path, rows, settings.columns)


def _add_rows(
    dataset: Dataset, file: File, table: Table, format: Format, settings: IngestSettings
) -> None:
    labels = format.columns.get("label", ())
    is_labelled = any(as_code(first_filled(row.fields, labels)) for row in table.rows)
    if not is_labelled and "label" not in settings.columns:
        dataset.warnings.append(
            f"{file.name or 'The dataset'} has no labels. If a column holds them, name it with "
            "--label-column."
        )
    reader, faults = RowReader(file, format, settings, is_labelled), []
    for position, row in enumerate(table.rows):
        try:
            dataset.entries.append(reader.entry(row, position))
        except Unusable as unusable:
            dataset.set_aside.append(reader.set_aside(row, unusable))
            faults += [dataset.set_aside[-1]] if unusable.is_fault else []
    _require_few(file, faults, len(table.rows))


def _require_few(file: File, faults: list[SetAside], rows: int) -> None:
    if len(faults) > max(1, _MOST_FAULTY_SHARE * rows):
        raise _too_little_left(file.address, faults, rows)


def _too_little_left(address: str, lost: list[SetAside], rows: int) -> AdversemError:
    ((reason, _),) = Counter(row.reason for row in lost).most_common(1)
    first = next(row for row in lost if row.reason == reason)
    detail = f" ({first.detail})" if first.detail else ""
    mend = _MENDS.get(reason, "Mend or remove those rows.")
    if reason == UNKNOWN_LABEL:
        names = sorted({(row.label or "")[:30] for row in lost if row.reason == reason})
        pairs = ",".join(f"{name}=LABEL" for name in names[:6])
        mend = f"Say what each means with --labels {pairs!r}, from {', '.join(Label)}."
    return AdversemError(
        f"{address}: {len(lost):,} of its {rows:,} rows cannot be used. In row {first.row}, "
        f"{reason}{detail}. {mend}"
    )
