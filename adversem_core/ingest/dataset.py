"""Reading a dataset's files into entries. Each row is checked, and then kept or set aside."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from adversem_core.config.settings import ColumnRole, IngestSettings
from adversem_core.errors import AdversemError
from adversem_core.ingest.cells import is_blank, unquote_columns
from adversem_core.ingest.columns import RawTable, get_first_filled, is_header
from adversem_core.ingest.entries import DatasetEntry, Format, UnusableRow
from adversem_core.ingest.files.readers import read_rows
from adversem_core.ingest.files.rows import NoTable
from adversem_core.ingest.files.sources import (
    TABLE_SUFFIXES,
    DatasetFile,
    DatasetSource,
    open_source,
)
from adversem_core.ingest.files.unpacking import PACKED_SUFFIXES
from adversem_core.ingest.formats import NOT_IN_THE_DUMP, Fever, recognise_format
from adversem_core.ingest.label_names import UNKNOWN_LABEL
from adversem_core.ingest.messages import read_answer, read_messages
from adversem_core.ingest.row_reader import (
    EMPTY_CLAIM,
    MISPLACED_SPAN,
    NO_EVIDENCE,
    NO_LABEL,
    UNKNOWN_SPLIT,
    RowReader,
)
from adversem_core.ingest.splits import infer_file_splits
from adversem_core.ingest.traces import NO_ANSWER, TRACE_COLUMNS, join_traces
from adversem_core.ingest.transcripts import find_transcript_columns
from adversem_core.ingest.wikipedia import Wikipedia
from adversem_core.labels import Label
from adversem_core.records import SetAside, Split
from adversem_core.text.files import open_text

SAMPLE = Path(__file__).parent / "sample" / "claims.jsonl"

_MAX_FAULTY_SHARE = 0.1
_EMPTY_ROWS_ALWAYS_ALLOWED = 20
_SAME_ID = "the id is that of an earlier row"
_FIXES = {
    NOT_IN_THE_DUMP: "Check that --wiki names the whole of FEVER's dump.",
    NO_ANSWER: "Export whole traces, with their root spans and each span's input and output.",
    NO_LABEL: "Fill the labels in, or do without them all: --label-column none.",
    MISPLACED_SPAN: "Count start and end in characters, as Python does, or rename that column.",
    UNKNOWN_SPLIT: "Fix those rows, or have new splits assigned: --split-column none.",
    _SAME_ID: "Name another column with --id-column, or have ids made: --id-column none.",
}
_CONTENT = attrgetter("claim", "evidence", "label")
_PARTITION = re.compile(r"([^/=]+)=(?!__HIVE_DEFAULT)([^/]*)/")


@dataclass(slots=True)
class Dataset:
    """The rows of a dataset that were kept or set aside, and how its files were read."""

    format: str = ""
    columns: dict[ColumnRole, str] = field(default_factory=dict)
    entries: list[DatasetEntry] = field(default_factory=list)
    set_aside: list[SetAside] = field(default_factory=list)
    files: int = 0
    warnings: list[str] = field(default_factory=list)


class NoPointers(AdversemError):
    """A Wikipedia dump is named for a dataset that has no use for one."""


class _ClaimTable(NamedTuple):
    file: DatasetFile
    table: RawTable
    format: Format


def read_dataset(
    dataset: str | Path, settings: IngestSettings, wiki: str | Path | None = None
) -> Dataset:
    """Read the dataset at a path, address or public name. *wiki* is FEVER's Wikipedia dump."""
    with open_source(dataset, wiki) as source:
        return read_source(source, settings)


def read_source(
    source: DatasetSource, settings: IngestSettings, keeps_repeats: bool = False
) -> Dataset:
    """Read an open dataset, or raise if too many of its rows cannot be used."""
    if not source.files:
        raise NoTable(f"{source.address} has only documents, and no table of claims or answers.")
    unread = source.list_unread(source.files)
    why = "was passed over: its extension is not that of a table."
    dataset = Dataset(warnings=[f"{name} {why}" for name in unread])
    tables = _recognise_tables(source, settings, dataset.warnings)
    formats = [each.format for each in tables]
    dataset.format = " and ".join(dict.fromkeys(format.name for format in formats))
    dataset.files = len(tables)
    for role in dict.fromkeys(role for format in formats for role in format.columns):
        names = (name for format in formats for name in format.columns.get(role, ()))
        dataset.columns[role] = ", ".join(dict.fromkeys(names)).encode(errors="replace").decode()
    splits = _find_file_splits(tables, settings)
    for (file, table, format), split in zip(tables, splits, strict=True):
        _add_rows(dataset, replace(file, split=split), table, format, settings)
    if not dataset.entries:
        raise _make_unusable_rows_error(source.address, dataset.set_aside, len(dataset.set_aside))
    if keeps_repeats:
        return dataset
    dataset.entries, repeats = _deduplicate(dataset.entries, dataset.warnings)
    dataset.set_aside += repeats
    for file, table, _ in tables:
        clashes = [
            row for row in repeats if row.reason == _SAME_ID and (row.file or "") == file.name
        ]
        _require_few_faults(file, clashes, len(table.rows))
    return dataset


def _find_file_splits(tables: list[_ClaimTable], settings: IngestSettings) -> list[Split | None]:
    """Return each file's split: the one that it is published as, or else the one in its name."""
    if settings.columns.get("split", "").casefold() == "none":
        return [None] * len(tables)
    named = infer_file_splits([each.file.name for each in tables])
    return [each.file.split or split for each, split in zip(tables, named, strict=True)]


def _add_rows(
    dataset: Dataset, file: DatasetFile, table: RawTable, format: Format, settings: IngestSettings
) -> None:
    reader, unused, faults = RowReader(file, table, format, settings), [], []
    if not reader.is_labelled and "label" not in settings.columns:
        dataset.warnings.append(
            f"{file.name or 'The dataset'} has no labels. If a column holds them, name it with "
            "--label-column."
        )
    for position, row in enumerate(table.rows):
        try:
            dataset.entries.append(reader.read_entry(row, position))
        except UnusableRow as unusable:
            unused.append(reader.set_aside(row, unusable))
            if unusable.is_fault:
                faults.append(unused[-1])
    dataset.set_aside += unused
    _require_few_faults(file, faults, len(table.rows))
    # Valid files have some empty evidence: FEVER has none for a third of its claims.
    empty = [row for row in unused if row.reason in (NO_EVIDENCE, EMPTY_CLAIM)]
    if len(empty) > max(_EMPTY_ROWS_ALWAYS_ALLOWED, len(table.rows) / 2):
        raise _make_unusable_rows_error(file.address, empty, len(table.rows))


def _require_few_faults(file: DatasetFile, faults: list[SetAside], rows: int) -> None:
    if len(faults) > max(1, _MAX_FAULTY_SHARE * rows):
        raise _make_unusable_rows_error(file.address, faults, rows)


def _make_unusable_rows_error(address: str, unused: list[SetAside], rows: int) -> AdversemError:
    ((reason, _),) = Counter(row.reason for row in unused).most_common(1)
    first = next(row for row in unused if row.reason == reason)
    detail = f" ({first.detail})" if first.detail else ""
    fix = _FIXES.get(reason, "Fix or remove those rows.")
    if reason == UNKNOWN_LABEL:
        names = sorted({(row.label or "")[:30] for row in unused if row.reason == reason})
        pairs = ",".join(f"{name}=LABEL" for name in names[:6])
        fix = f"Say what each means with --labels {pairs!r}, from {', '.join(Label)}."
    return AdversemError(
        f"{address}: {len(unused):,} of its {rows:,} rows cannot be used. In row {first.row}, "
        f"{reason}{detail}. {fix}"
    )


def _recognise_tables(
    source: DatasetSource, settings: IngestSettings, warnings: list[str]
) -> list[_ClaimTable]:
    """Read the files that hold claims, and recognise the format of each.

    All are recognised before any entry is made, so that the Wikipedia dump is read only once.
    """
    errors: list[NoTable] = []

    @contextmanager
    def skip_if_not_a_table(file: DatasetFile) -> Iterator[None]:
        try:
            with file.use_address_in_errors():
                yield
        except NoTable as error:
            if len(source.files) == 1 or not _may_skip(file, settings.encoding):
                raise
            errors.append(error)
            warnings.append(f"{file.name} was passed over: it holds no claims with evidence.")

    tables, found = {}, []
    for file in source.files:
        with skip_if_not_a_table(file):
            tables[file] = _read_table(file, settings, warnings)
    tables = _decode_tables(tables)
    # A column that the user names may be in only some files. The others go by the usual names.
    present = {
        role for table in tables.values() for role in settings.columns if table.has_chosen(role)
    }
    wikipedia = Wikipedia(source.wiki) if source.wiki else None
    for file, table in tables.items():
        chosen = {
            role: name
            for role, name in settings.columns.items()
            if role not in present or table.has_chosen(role)
        }
        with skip_if_not_a_table(file):
            own = table.with_chosen(chosen)
            found.append(_ClaimTable(file, own, recognise_format(own, settings, wikipedia)))
    if not found:
        raise errors[0]
    if wikipedia and not any(isinstance(each.format, Fever) for each in found):
        raise NoPointers(
            f"{source.address} holds no FEVER pointers for --wiki to resolve. Leave --wiki out."
        )
    return found


def _decode_tables(tables: dict[DatasetFile, RawTable]) -> dict[DatasetFile, RawTable]:
    """Join spans into traces, and read columns of JSON strings as text."""
    joined = dict(zip(tables, join_traces([*tables.values()]), strict=True))
    for table in joined.values():
        if not table.holds_traces:
            unquote_columns([row.fields for row in table.rows])
    return {file: table for file, table in joined.items() if table.rows}


def _may_skip(file: DatasetFile, encoding: str | None) -> bool:
    """Return whether the file may be notes, a README, settings, or an export with no rows."""
    if file.sheet or file.name.lower().endswith(".txt"):
        return True
    with file.use_address_in_errors():
        try:
            rows = iter(read_rows(file.path, lambda names: True, encoding=encoding))
            return next(rows, None) is None or (file.name.endswith(".json") and not any(rows))
        except NoTable:
            return True


def _read_table(file: DatasetFile, settings: IngestSettings, warnings: list[str]) -> RawTable:
    def warn(how_read: str) -> None:
        name = file.name or "The dataset"
        warnings.append(f"{name} {how_read}. If that is wrong, name its encoding with --encoding.")

    header_test = partial(is_header, chosen=settings.columns)
    rows = list(read_rows(file.path, header_test, file.sheet, settings.encoding, warn))
    if not rows:
        raise NoTable(f"{file.path} has no rows. It needs rows with a claim and its evidence.")
    if all(row.fault for row in rows):
        raise NoTable(f"{file.path}, row {rows[0].number}: {rows[0].fault}. No row can be read.")
    for name, value in _PARTITION.findall(file.name):
        for row in rows:
            row.fields.setdefault(unquote(name), unquote(value))
    return RawTable(file.path, rows, settings.columns)


def _deduplicate(
    entries: Sequence[DatasetEntry], warnings: list[str]
) -> tuple[list[DatasetEntry], list[SetAside]]:
    """Return entries with unique ids, and the repeated rows that were set aside.

    Files often each number their rows from 1, so an id that an earlier file has used is prefixed
    with its own file's name.
    """
    kept: dict[int, DatasetEntry] = {}
    by_id: dict[str, list[DatasetEntry]] = {}
    set_aside, renamed = [], []
    # If a row appears in two splits, the test split keeps its copy.
    order: dict[Split | None, int] = {Split.TEST: 0, Split.DEV: 1}
    for position, entry in sorted(enumerate(entries), key=lambda pair: order.get(pair[1].split, 2)):
        earlier = by_id.setdefault(entry.claim_id, [])
        if same := next((other for other in earlier if _CONTENT(other) == _CONTENT(entry)), None):
            place = _describe_position(same, entry)
            set_aside.append(entry.set_aside("the row repeats an earlier one", place))
        elif same := next((other for other in earlier if other.file == entry.file), None):
            set_aside.append(entry.set_aside(_SAME_ID, _describe_position(same, entry)))
        else:
            if earlier:
                renamed.append(f"{entry.file}:{entry.claim_id}")
            kept[position] = replace(entry, claim_id=renamed[-1]) if earlier else entry
            earlier.append(entry)
    if renamed:
        warnings.append(
            f"Files give the same id to different rows, so {len(renamed):,} ids begin with their "
            f"file's name, as in {renamed[0]}."
        )
    return [kept[position] for position in sorted(kept)], set_aside


def _describe_position(entry: DatasetEntry, seen_from: DatasetEntry) -> str:
    return f"row {entry.row}" + (f" of {entry.file}" if entry.file != seen_from.file else "")


def read_texts(
    path: Path, claim_column: str | None = None, encoding: str | None = None
) -> list[str]:
    """Return the claims of a table, or the lines of any other file, without the blank ones.

    This serves commands that need no evidence and no label.
    """
    texts: list[str] = []
    if claim_column or path.suffix.lower() in (TABLE_SUFFIXES | PACKED_SUFFIXES) - {".txt"}:
        with open_source(path) as source:
            for file in source.files:
                with file.use_address_in_errors():
                    texts += _read_claims(file, claim_column, encoding)
    else:
        with open_text(path, encoding) as stream:
            texts += stream
    return [" ".join(text.split()) for text in texts if text.strip()]


def _read_claims(file: DatasetFile, column: str | None, encoding: str | None) -> Iterator[str]:
    chosen: dict[ColumnRole, str] = {"claim": column} if column else {}
    chosen |= {"label": "none", "id": "none", "split": "none"}
    rows = list(read_rows(file.path, partial(is_header, chosen=chosen), file.sheet, encoding))
    if broken := next((row for row in rows if row.fault), None):
        raise AdversemError(f"{file.path}, row {broken.number}: {broken.fault}. Fix it there.")
    for table in _decode_tables({file: RawTable(file.path, rows, chosen)}).values():
        known = TRACE_COLUMNS if table.holds_traces else find_transcript_columns(table)
        columns = table.with_chosen(known | chosen).assign_roles(evidence=())["claim"]
        for row in table.rows:
            claim = get_first_filled(row.fields, columns)
            if not isinstance(claim, list) or read_messages(claim):
                try:
                    claim = read_answer(claim)
                except UnusableRow as unusable:
                    raise AdversemError(
                        f"{file.path}, row {row.number}: the claim is not text ({unusable.detail})."
                    ) from None
            if is_blank(claim):
                continue
            if not isinstance(claim, str):
                raise AdversemError(
                    f"{file.path}, row {row.number}: the claim is not text. "
                    "Name the column with the text, as in --claim-column COLUMN.KEY."
                )
            yield claim
