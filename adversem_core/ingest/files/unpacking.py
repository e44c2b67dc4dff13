"""Unpacking compressed files and archives, recognised by their first bytes, within size limits."""

import bz2
import gzip
import lzma
import re
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any

import pyarrow as pa

from adversem_core.errors import AdversemError

MAX_UNPACKED_BYTES = 2_000_000_000
# Text shrinks five- or tenfold. A file that shrank far more is refused long before the limit.
_MAX_GROWTH, _BYTES_ALWAYS_ALLOWED = 200, 256_000_000
_MAX_LAYERS = 3
_MAX_MEMBERS = 10_000
_BLOCK = 1 << 20
_OPENERS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d(1AY&SY|\x17rE8P)": bz2.open,
    rb"\xfd7zXZ": lzma.open,
    rb"\x28\xb5\x2f\xfd": lambda packed: pa.input_stream(packed, compression="zstd"),
}
PACKED_SUFFIXES = {".gz", ".bz2", ".xz", ".zst", ".zip", ".tar", ".tgz"}
# RuntimeError is zipfile's word for a password, or a method that it lacks.
ARCHIVE_ERRORS = (
    OSError,
    EOFError,
    RuntimeError,
    UnicodeDecodeError,
    zlib.error,
    lzma.LZMAError,
    tarfile.TarError,
    zipfile.BadZipFile,
)

#: Returns how many packed bytes have been read, for a stream that declares no size.
_Position = Callable[[], int] | None


def read_first_bytes(path: Path) -> bytes:
    """Return the first 512 bytes of a file, which show its kind."""
    try:
        with path.open("rb") as stream:
            return stream.read(512)
    except FileNotFoundError:
        raise AdversemError(f"There is no file {path}. Check the path.") from None
    except OSError as error:
        raise AdversemError(f"Cannot read {path}: {error.strerror}. Check the path.") from None


def check_unpacked_size(path: Path, size: int, packed: int | None = None) -> None:
    """Raise if the file unpacks to too much, or grows as a decompression bomb does.

    *size* bytes have come from its first *packed* bytes, or by default from all of it.
    """
    if size > MAX_UNPACKED_BYTES:
        raise AdversemError(f"{path} unpacks to over 2 GB. Split it into several files.")
    if size > max(_BYTES_ALWAYS_ALLOWED, _MAX_GROWTH * (packed or path.stat().st_size)):
        raise AdversemError(
            f"{path} unpacks to over 256 MB and over {_MAX_GROWTH} times its size. "
            "If it is valid, save it as plain JSON Lines or CSV."
        )


def is_workbook(path: Path) -> bool:
    """Return whether the file is an xlsx workbook."""
    if not read_first_bytes(path).startswith(b"PK"):
        return False
    try:
        with zipfile.ZipFile(path) as archive:
            return "xl/workbook.xml" in archive.namelist()
    except ARCHIVE_ERRORS:
        return False


def find_decompressor(path: Path) -> Callable[[IO[bytes]], Any] | None:
    """Return the function that opens a compressed file, or None if it is not compressed."""
    start = read_first_bytes(path)
    return next((opener for mark, opener in _OPENERS.items() if re.match(mark, start)), None)


def list_zip_files(archive: zipfile.ZipFile) -> list[zipfile.ZipInfo]:
    """Return the files in a zip, or raise if its index is damaged.

    The index has no checksum, so damage can make a file look like a folder or a comment.
    """
    members = archive.infolist()
    if any(b"PK\1\2" in member.comment for member in members):
        raise zipfile.BadZipFile("its index is damaged")
    return [member for member in members if member.file_size or not member.filename.endswith("/")]


def _is_end_of_tar(path: Path, offset: int) -> bool:
    """Return whether only zeros follow *offset*, as at the true end of a tar file.

    tarfile stops silently at a truncated, damaged or blank header.
    """
    with path.open("rb") as stream:
        stream.seek(offset)
        is_blank = not any(block.strip(b"\0") for block in iter(partial(stream.read, _BLOCK), b""))
        return is_blank and stream.tell() >= offset + tarfile.BLOCKSIZE


class Unpacker:
    """Unpacks one file into *scratch*, never using the archive's own names as paths."""

    def __init__(self, path: Path, scratch: Path) -> None:
        self._path, self._scratch = path, scratch
        self._bytes = self._members = 0

    def unpack(self) -> list[tuple[str, Path]]:
        """Return the name and path of each plain file inside. Outside an archive the name is ""."""
        try:
            return list(self._unpack_layer("", self._path, 0))
        except ARCHIVE_ERRORS as error:
            raise AdversemError(
                f"Cannot unpack {self._path} ({error}). Copy it again, or unpack it yourself."
            ) from None

    def _unpack_layer(self, name: str, path: Path, layer: int) -> Iterator[tuple[str, Path]]:
        is_plain = True
        for member, stream, position in self._open_members(path):
            is_plain = False
            if layer == _MAX_LAYERS:
                raise AdversemError(f"{self._path} is packed over {layer} times. Unpack it first.")
            with stream:
                copy = self._copy(stream, PurePosixPath(member or path.stem).suffix, position)
            yield from self._unpack_layer("/".join(filter(None, [name, member])), copy, layer + 1)
        if is_plain:
            yield name, path

    def _open_members(self, path: Path) -> Iterator[tuple[str, IO[bytes], _Position]]:
        start = read_first_bytes(path)
        if opener := find_decompressor(path):
            with path.open("rb") as packed:
                yield "", opener(packed), packed.tell if path == self._path else None
        elif start.startswith(b"PK\3\4") and not is_workbook(path):
            with zipfile.ZipFile(path) as archive:
                members = list_zip_files(archive)
                check_unpacked_size(self._path, sum(member.file_size for member in members))
                yield from ((member.filename, archive.open(member), None) for member in members)
        elif start[257:263] in {b"ustar\0", b"ustar "} and 0 in start:
            with tarfile.open(path) as tar:
                for entry in tar:
                    if entry.isfile() and (stream := tar.extractfile(entry)):
                        yield entry.name.removeprefix("./"), stream, None
                if not _is_end_of_tar(path, tar.offset):
                    raise tarfile.ReadError("it is cut short or damaged, or is several joined")

    def _copy(self, stream: IO[bytes], suffix: str, position: _Position) -> Path:
        self._members += 1
        if self._members > _MAX_MEMBERS:
            raise AdversemError(f"{self._path} holds over {_MAX_MEMBERS:,} files. Join them.")
        with tempfile.NamedTemporaryFile(
            dir=self._scratch, suffix=suffix[:9], delete=False
        ) as copy:
            while block := stream.read(_BLOCK):
                self._bytes += len(block)
                check_unpacked_size(self._path, self._bytes, position() if position else None)
                copy.write(block)
        return Path(copy.name)
