"""Which of a dataset's files are tables of claims, and in what format."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple
from urllib.parse import unquote

from adversem_core.config.settings import IngestSettings
from adversem_core.errors import AdversemError
from adversem_core.ingest.columns import Table, is_header
from adversem_core.ingest.entries import Format
from adversem_core.ingest.files.reading import read_rows
from adversem_core.ingest.files.row import NoTable
from adversem_core.ingest.files.sources import File, Source
from adversem_core.ingest.formats import recognise
from adversem_core.ingest.formats.fever import Fever
from adversem_core.ingest.wikipedia import Wikipedia

_PARTITION = re.compile(r"([^/=]+)=(?!__HIVE_DEFAULT)([^/]*)/")


class NoPointers(AdversemError):
    """A Wikipedia dump is named for a dataset that has no use for one."""


class Recognised(NamedTuple):
    file: File
    table: Table
    format: Format


def recognised(source: Source, settings: IngestSettings, warnings: list[str]) -> list[Recognised]:
    """All files come first, so that the Wikipedia dump is read once for them all."""
    errors: list[NoTable] = []

    @contextmanager
    def unless_it_is_no_data(file: File) -> Iterator[None]:
        try:
            with file.named_in_errors():
                yield
        except NoTable as error:
            if len(source.files) == 1 or not _may_be_no_data(file, settings.encoding):
                raise
            errors.append(error)
            warnings.append(f"{file.name} was passed over: it holds no claims with evidence.")

    tables, found = {}, []
    for file in source.files:
        with unless_it_is_no_data(file):
            tables[file] = _table(file, settings, warnings)
    # A column that is named need be in only some of the files. The others have their usual names.
    present = {role for table in tables.values() for role in settings.columns if table.has(role)}
    wikipedia = Wikipedia(source.wiki) if source.wiki else None
    for file, table in tables.items():
        chosen = {
            role: name
            for role, name in settings.columns.items()
            if role not in present or table.has(role)
        }
        with unless_it_is_no_data(file):
            own = Table(file.path, table.rows, chosen)
            found.append(Recognised(file, own, recognise(own, settings, wikipedia)))
    if not found:
        raise errors[0]
    if wikipedia and not any(isinstance(each.format, Fever) for each in found):
        raise NoPointers(
            f"{source.address} holds no FEVER pointers for --wiki to resolve. Leave --wiki out."
        )
    return found


def _may_be_no_data(file: File, encoding: str | None) -> bool:
    """A sheet of notes, a README, a file of settings, or the export of a week with no rows."""
    if file.sheet or file.name.lower().endswith(".txt"):
        return True
    with file.named_in_errors():
        try:
            rows = iter(read_rows(file.path, lambda names: True, encoding=encoding))
            return next(rows, None) is None or (file.name.endswith(".json") and not any(rows))
        except NoTable:
            return True


def _table(file: File, settings: IngestSettings, warnings: list[str]) -> Table:
    def warn(reading: str) -> None:
        name = file.name or "The dataset"
        warnings.append(f"{name} {reading}. If that is wrong, name its encoding with --encoding.")

    header_test = partial(is_header, chosen=settings.columns)
    rows = list(read_rows(file.path, header_test, file.sheet, settings.encoding, warn))
    if not rows:
        raise NoTable(f"{file.path} has no rows. It needs rows with a claim and its evidence.")
    if all(row.fault for row in rows):
        raise NoTable(f"{file.path}, row {rows[0].number}: {rows[0].fault}. No row can be read.")
    for name, value in _PARTITION.findall(file.name):
        for row in rows:
            row.fields.setdefault(unquote(name), unquote(value))
    return Table(file.path, rows, settings.columns)
