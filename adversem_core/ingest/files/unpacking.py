"""Compressed files and archives, known by their first bytes and unpacked within limits."""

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

MOST_UNPACKED_BYTES = 2_000_000_000
# Text shrinks five- or tenfold. A file that shrank far more is refused long before the limit.
_MOST_GROWTH, _ANY_GROWTH_UP_TO = 200, 256_000_000
_MOST_LAYERS = 3
_MOST_MEMBERS = 10_000
_BLOCK = 1 << 20
_OPENERS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d(1AY&SY|\x17rE8P)": bz2.open,
    rb"\xfd7zXZ": lzma.open,
    rb"\x28\xb5\x2f\xfd": lambda packed: pa.input_stream(packed, compression="zstd"),
}
PACKED_SUFFIXES = {".gz", ".bz2", ".xz", ".zst", ".zip", ".tar", ".tgz"}
# RuntimeError is zipfile's word for a password, or a method that it lacks.
DAMAGED = (
    OSError,
    EOFError,
    RuntimeError,
    UnicodeDecodeError,
    zlib.error,
    lzma.LZMAError,
    tarfile.TarError,
    zipfile.BadZipFile,
)

#: How far a stream that declares no size has got in its file.
_Position = Callable[[], int] | None


def start_of(path: Path) -> bytes:
    try:
        with path.open("rb") as stream:
            return stream.read(512)
    except FileNotFoundError:
        raise AdversemError(f"There is no file {path}. Check the path.") from None
    except OSError as error:
        raise AdversemError(f"Cannot read {path}: {error.strerror}. Check the path.") from None


def check_unpacked_size(path: Path, size: int, packed: int | None = None) -> None:
    """*size* bytes have come out of *packed* bytes of the file, or out of the whole of it."""
    if size > MOST_UNPACKED_BYTES:
        raise AdversemError(f"{path} unpacks to over 2 GB. Split it into several files.")
    if size > max(_ANY_GROWTH_UP_TO, _MOST_GROWTH * (packed or path.stat().st_size)):
        raise AdversemError(
            f"{path} unpacks to over 256 MB and over {_MOST_GROWTH} times its size. "
            "If it is sound, save it as plain JSON Lines or CSV."
        )


def is_workbook(path: Path) -> bool:
    if not start_of(path).startswith(b"PK"):
        return False
    try:
        with zipfile.ZipFile(path) as archive:
            return "xl/workbook.xml" in archive.namelist()
    except DAMAGED:
        return False


def decompressor(path: Path) -> Callable[[IO[bytes]], Any] | None:
    start = start_of(path)
    return next((opener for mark, opener in _OPENERS.items() if re.match(mark, start)), None)


def files_in_zip(archive: zipfile.ZipFile) -> list[zipfile.ZipInfo]:
    """The index has no checksum. Damaged, it can pass a file off as a folder, or as a comment."""
    members = archive.infolist()
    if any(b"PK\1\2" in member.comment for member in members):
        raise zipfile.BadZipFile("its index is damaged")
    return [member for member in members if member.file_size or not member.filename.endswith("/")]


def _is_end_of_tar(path: Path, offset: int) -> bool:
    """tarfile stops silently at a cut, damaged or blank header. The true end is all zeros."""
    with path.open("rb") as stream:
        stream.seek(offset)
        is_blank = not any(block.strip(b"\0") for block in iter(partial(stream.read, _BLOCK), b""))
        return is_blank and stream.tell() >= offset + tarfile.BLOCKSIZE


class Unpacker:
    """Unpacks one file into *scratch*, under names of its own making."""

    def __init__(self, path: Path, scratch: Path) -> None:
        self._path, self._scratch = path, scratch
        self._bytes = self._members = 0

    def files(self) -> list[tuple[str, Path]]:
        """Each plain file within, by its name in the archive. That is "" where there is no archive."""
        try:
            return list(self._files("", self._path, 0))
        except DAMAGED as error:
            raise AdversemError(
                f"Cannot unpack {self._path} ({error}). Copy it again, or unpack it yourself."
            ) from None

    def _files(self, name: str, path: Path, layer: int) -> Iterator[tuple[str, Path]]:
        is_plain = True
        for member, stream, position in self._members_of(path):
            is_plain = False
            if layer == _MOST_LAYERS:
                raise AdversemError(f"{self._path} is packed over {layer} times. Unpack it first.")
            with stream:
                copy = self._copy(stream, PurePosixPath(member or path.stem).suffix, position)
            yield from self._files("/".join(filter(None, [name, member])), copy, layer + 1)
        if is_plain:
            yield name, path

    def _members_of(self, path: Path) -> Iterator[tuple[str, IO[bytes], _Position]]:
        start = start_of(path)
        if opener := decompressor(path):
            with path.open("rb") as packed:
                yield "", opener(packed), packed.tell if path == self._path else None
        elif start.startswith(b"PK\3\4") and not is_workbook(path):
            with zipfile.ZipFile(path) as archive:
                members = files_in_zip(archive)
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
        if self._members > _MOST_MEMBERS:
            raise AdversemError(f"{self._path} holds over {_MOST_MEMBERS:,} files. Join them.")
        with tempfile.NamedTemporaryFile(
            dir=self._scratch, suffix=suffix[:9], delete=False
        ) as copy:
            while block := stream.read(_BLOCK):
                self._bytes += len(block)
                check_unpacked_size(self._path, self._bytes, position() if position else None)
                copy.write(block)
        return Path(copy.name)
