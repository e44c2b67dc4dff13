"""Parquet files that carry their own hash, so that damage is an error and never another value.

Parquet's page checksums leave out its headers and footer, where one changed bit can turn a value
into a null. The seal lies between the data and the footer, where other readers do not look.
"""

import hashlib
import io
from typing import BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

_MARK = b"adversem-seal-1:"
_LENGTH = len(_MARK) + hashlib.sha256().digest_size
_BLOCK = 1 << 20


class BrokenSeal(Exception):
    pass


UNREADABLE = (BrokenSeal, pa.ArrowException, OSError, UnicodeError)


def seal(stream: BinaryIO) -> None:
    """Call once the Parquet file in *stream* is complete."""
    start, footer = _footer(stream)
    mark = _seal_of(stream, start, footer)
    stream.seek(start)
    stream.write(mark + footer)


def unsealed(stream: BinaryIO) -> pq.ParquetFile:
    """Raises one of `UNREADABLE` if it is damaged. Another program's file is taken as it is."""
    start, footer = _footer(stream)
    stream.seek(end_of_data := max(0, start - _LENGTH))
    found = stream.read(_LENGTH)
    if found.startswith(_MARK) and found != _seal_of(stream, end_of_data, footer):
        raise BrokenSeal("it has changed since it was written")
    return pq.ParquetFile(stream)


def _footer(stream: BinaryIO) -> tuple[int, bytes]:
    """Where it starts, and its bytes. A file ends with the footer's length and four magic bytes."""
    end = stream.seek(max(0, stream.seek(0, io.SEEK_END) - 8))
    start = stream.seek(max(0, end - int.from_bytes(stream.read(4), "little")))
    return start, stream.read()


def _seal_of(stream: BinaryIO, end_of_data: int, footer: bytes) -> bytes:
    digest = hashlib.sha256()
    stream.seek(0)
    for position in range(0, end_of_data, _BLOCK):
        digest.update(stream.read(min(_BLOCK, end_of_data - position)))
    digest.update(footer)
    return _MARK + digest.digest()
