"""The records in a JSON document, however a library has arranged them."""

from pathlib import Path
from typing import Any

from adversem_core.errors import AdversemError
from adversem_core.ingest.files.row import HeaderTest
from adversem_core.ingest.split_names import split_named


def records_in(path: Path, document: Any, is_header: HeaderTest) -> list[Any]:
    match document:
        case list():
            return document
        case {"columns": [*names], "data": [*rows]} if _all(rows, list) and _all(names, str):
            return [dict(zip(names, row, strict=False)) for row in rows]
        case dict() if is_header(list(document)):
            return _by_column(path, document)
        case dict() if lists := _lists_of_records(document, is_header):
            return _wrapped(path, lists)
        case dict() if _all(document.values(), dict):
            if all(is_header(list(row)) for row in document.values()):
                return [{"id": key, **row} for key, row in document.items()]
    return [document]


def _all(values: Any, kind: type) -> bool:
    return bool(values) and all(isinstance(value, kind) for value in values)


def _by_column(path: Path, document: dict[str, Any]) -> list[Any]:
    """A list or an object for each column, as Ragas and pandas write them; or else one record."""
    columns = list(document.values())
    if _all(columns, dict) and all(column.keys() == columns[0].keys() for column in columns):
        return [{name: column[key] for name, column in document.items()} for key in columns[0]]
    if not _all(columns, list):
        return [document]
    if len(set(map(len, columns))) > 1:
        lengths = ", ".join(f"{name} {len(column):,}" for name, column in document.items())
        raise AdversemError(f"{path}: its columns differ in length ({lengths}). Even them out.")
    return [dict(zip(document, values, strict=True)) for values in zip(*columns, strict=True)]


def _lists_of_records(document: dict[str, Any], is_header: HeaderTest) -> dict[str, list[Any]]:
    lists = {
        name: value
        for name, value in document.items()
        if isinstance(value, list) and value and isinstance(value[0], dict)
    }
    return {name: rows for name, rows in lists.items() if is_header(list(rows[0]))} or lists


def _wrapped(path: Path, lists: dict[str, list[Any]]) -> list[Any]:
    if len(lists) == 1:
        return next(iter(lists.values()))
    if not all(map(split_named, lists)):
        raise AdversemError(
            f"{path}: {' and '.join(map(repr, lists))} could each be its list of rows. "
            "Keep one, or name them train, dev and test."
        )
    return [
        {"split": name, **row} if isinstance(row, dict) else row
        for name, rows in lists.items()
        for row in rows
    ]
