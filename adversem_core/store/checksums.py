"""Checksums inside Parquet files, so that damage raises an error and never changes a value.

Parquet's page checksums leave out its headers and footer, where one changed bit can turn a value
into a null. Ours lies between the data and the footer, where other readers do not look.
"""

import hashlib
import io
from typing import BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

_MARK = b"adversem-seal-1:"
_LENGTH = len(_MARK) + hashlib.sha256().digest_size
_BLOCK = 1 << 20


class ChecksumMismatch(Exception):
    """A file's bytes do not match its checksum."""


UNREADABLE = (ChecksumMismatch, pa.ArrowException, OSError, UnicodeError)


def write_checksum(stream: BinaryIO) -> None:
    """Insert a checksum into the complete Parquet file in *stream*."""
    start, footer = _read_footer(stream)
    mark = _compute_checksum(stream, start, footer)
    stream.seek(start)
    stream.write(mark + footer)


def open_verified(stream: BinaryIO) -> pq.ParquetFile:
    """Open a Parquet file, or raise one of `UNREADABLE` if it is damaged.

    A file with no checksum, such as another program's, is accepted.
    """
    start, footer = _read_footer(stream)
    stream.seek(end_of_data := max(0, start - _LENGTH))
    found = stream.read(_LENGTH)
    if found.startswith(_MARK) and found != _compute_checksum(stream, end_of_data, footer):
        raise ChecksumMismatch("it has changed since it was written")
    return pq.ParquetFile(stream)


def _read_footer(stream: BinaryIO) -> tuple[int, bytes]:
    """Return the footer's offset and bytes. A file ends with its length and four magic bytes."""
    end = stream.seek(max(0, stream.seek(0, io.SEEK_END) - 8))
    start = stream.seek(max(0, end - int.from_bytes(stream.read(4), "little")))
    return start, stream.read()


def _compute_checksum(stream: BinaryIO, end_of_data: int, footer: bytes) -> bytes:
    digest = hashlib.sha256()
    stream.seek(0)
    for position in range(0, end_of_data, _BLOCK):
        digest.update(stream.read(min(_BLOCK, end_of_data - position)))
    digest.update(footer)
    return _MARK + digest.digest()
