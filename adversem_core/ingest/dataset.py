"""From files to entries: each row is read, checked, and kept or set aside."""

from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path

from adversem_core.config.settings import ColumnRole, IngestSettings
from adversem_core.errors import AdversemError
from adversem_core.ingest.columns import Table
from adversem_core.ingest.entries import Entry, Format, Unusable
from adversem_core.ingest.files.sources import File, Source, opened
from adversem_core.ingest.formats.fever import NOT_IN_THE_DUMP
from adversem_core.ingest.label_names import UNKNOWN_LABEL
from adversem_core.ingest.repeats import SAME_ID, without_repeats
from adversem_core.ingest.row_reader import NO_EVIDENCE, NO_LABEL, ODD_SPLIT, RowReader
from adversem_core.ingest.split_names import splits_of_files
from adversem_core.ingest.tables import Recognised, recognised
from adversem_core.labels import Label
from adversem_core.records import SetAside, Split

SAMPLE = Path(__file__).parent / "sample" / "claims.jsonl"

_MOST_FAULTY_SHARE = 0.1
_ANY_NUMBER_OF_EMPTY_UP_TO = 20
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
    tables = recognised(source, settings, dataset.warnings)
    formats = [each.format for each in tables]
    dataset.format = " and ".join(dict.fromkeys(format.name for format in formats))
    dataset.files = len(tables)
    for role in dict.fromkeys(role for format in formats for role in format.columns):
        names = (name for format in formats for name in format.columns.get(role, ()))
        dataset.columns[role] = ", ".join(dict.fromkeys(names)).encode(errors="replace").decode()
    for (file, table, format), split in zip(tables, _splits(tables, settings), strict=True):
        _add_rows(dataset, replace(file, split=split), table, format, settings)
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


def _splits(tables: list[Recognised], settings: IngestSettings) -> list[Split | None]:
    """Of each file as a whole: the one that it is published as, or else the one in its name."""
    if settings.columns.get("split", "").casefold() == "none":
        return [None] * len(tables)
    named = splits_of_files([each.file.name for each in tables])
    return [each.file.split or split for each, split in zip(tables, named, strict=True)]


def _add_rows(
    dataset: Dataset, file: File, table: Table, format: Format, settings: IngestSettings
) -> None:
    reader, lost, faults = RowReader(file, table, format, settings), [], []
    if not reader.is_labelled and "label" not in settings.columns:
        dataset.warnings.append(
            f"{file.name or 'The dataset'} has no labels. If a column holds them, name it with "
            "--label-column."
        )
    for position, row in enumerate(table.rows):
        try:
            dataset.entries.append(reader.entry(row, position))
        except Unusable as unusable:
            lost.append(reader.set_aside(row, unusable))
            if unusable.is_fault:
                faults.append(lost[-1])
    dataset.set_aside += lost
    _require_few(file, faults, len(table.rows))
    # Sound files have some: FEVER has none for a third of its claims.
    empty = [row for row in lost if row.reason == NO_EVIDENCE]
    if len(empty) > max(_ANY_NUMBER_OF_EMPTY_UP_TO, len(table.rows) / 2):
        raise _too_little_left(file.address, empty, len(table.rows))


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
