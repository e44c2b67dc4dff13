"""The rows of a JSON Lines, JSON, CSV or TSV file, before anything is known of their meaning."""

import csv
import io
import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

from adversem_core.errors import AdversemError
from adversem_core.text_files import open_text

MOST_ROW_CHARACTERS = 5_000_000
MOST_JSON_BYTES = 500_000_000  # a JSON array is read whole
_DELIMITERS = ",\t;|"
_MOST_TITLE_ROWS = 20

HeaderTest = Callable[[list[str]], bool]


@dataclass(frozen=True, slots=True)
class Row:
    #: The line on which it starts, or its position in a JSON array.
    number: int
    fields: dict[str, Any]
    #: Why it could not be read.
    fault: str | None = None


def read_rows(path: Path, is_header: HeaderTest) -> Iterator[Row]:
    """Rows by the file's content, whatever its name. Blank lines are no rows."""
    with open_text(path) as stream:
        opening = stream.read(1 << 16).lstrip()
        stream.seek(0)
        if not opening:
            raise AdversemError(
                f"{path} is empty. It needs rows with a claim, evidence and a label."
            )
        if opening[0] == "[" and opening[1:].lstrip()[:1] in {"{", "]"}:
            yield from _json_array(path, stream)
        elif opening[0] == "{" or path.suffix.lower() in {".jsonl", ".json", ".ndjson"}:
            yield from _json_lines(path, stream)
        else:
            yield from _delimited(path, stream, is_header)


def _lines(path: Path, stream: TextIO) -> Iterator[str]:
    for number, line in enumerate(iter(lambda: stream.readline(MOST_ROW_CHARACTERS + 1), ""), 1):
        if len(line) > MOST_ROW_CHARACTERS:
            raise AdversemError(
                f"{path}, line {number}: the row is over {MOST_ROW_CHARACTERS:,} characters. "
                "Put each row on a line of its own, or shorten its evidence."
            )
        yield line


def _json_row(number: int, value: Any) -> Row:
    return Row(number, value) if isinstance(value, dict) else Row(number, {}, "not a JSON object")


def _json_lines(path: Path, stream: TextIO) -> Iterator[Row]:
    for number, line in enumerate(_lines(path, stream), start=1):
        if text := line.strip().removeprefix("\ufeff"):
            try:
                yield _json_row(number, json.loads(text))
            except (ValueError, RecursionError) as error:
                yield Row(
                    number, {}, f"not one JSON object on a line: {getattr(error, 'msg', error)}"
                )


def _json_array(path: Path, stream: TextIO) -> Iterator[Row]:
    if path.stat().st_size > MOST_JSON_BYTES:
        raise AdversemError(f"{path} is a JSON array of over 500 MB. Save it as JSON Lines.")
    try:
        values = json.load(stream)
    except (ValueError, RecursionError) as error:
        raise AdversemError(f"{path} is not valid JSON: {error}. Mend it there.") from None
    return (_json_row(number, value) for number, value in enumerate(values, start=1))


def _delimited(path: Path, stream: TextIO, is_header: HeaderTest) -> Iterator[Row]:
    csv.field_size_limit(MOST_ROW_CHARACTERS)
    lines = _lines(path, stream)
    skipped, delimiter = _find_header(list(islice(lines, _MOST_TITLE_ROWS)), is_header)
    stream.seek(0)
    reader = csv.reader(
        islice(_lines(path, stream), skipped, None),
        delimiter=delimiter,
        strict=True,
        skipinitialspace=delimiter != "\t",
    )
    start = skipped + 1
    try:
        header = [name.strip() for name in next(reader)]
        if repeated := [name for name in header if name and header.count(name) > 1]:
            raise AdversemError(f"{path}: two columns are named {repeated[0]!r}. Rename one.")
        start = skipped + reader.line_num + 1
        for cells in reader:
            if any(cell.strip() for cell in cells) and [cell.strip() for cell in cells] != header:
                is_long = any(cell.strip() for cell in cells[len(header) :])
                fault = f"more cells than columns; quote text that holds {delimiter!r}"
                fields = dict(zip(header, cells + [""] * len(header), strict=False))
                yield Row(start, fields, fault if is_long else None)
            start = skipped + reader.line_num + 1
    except csv.Error as error:
        raise AdversemError(
            f"{path}, line {start}: {error}. Put the whole cell in quotation marks, and double "
            "those inside it."
        ) from None


def _find_header(opening: list[str], is_header: HeaderTest) -> tuple[int, str]:
    """How many lines stand above the header, and what separates its names."""
    for position, line in enumerate(opening):
        for delimiter in _DELIMITERS:
            names = next(
                csv.reader(
                    io.StringIO(line.strip("\r\n")), delimiter=delimiter, skipinitialspace=True
                ),
                [],
            )
            if len(names) > 1 and is_header(names):
                return position, delimiter
    position = next((i for i, line in enumerate(opening) if line.strip()), 0)
    return position, max(_DELIMITERS, key=opening[position].count)
