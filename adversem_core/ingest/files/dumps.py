"""Large JSON Lines collections, read line by line: a zip, a folder or one file, here or on S3."""

import io
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from adversem_core.errors import AdversemError
from adversem_core.hashing import content_key, file_key
from adversem_core.ingest.files.places import files_at, is_hidden
from adversem_core.ingest.files.unpacking import DAMAGED, decompressor, files_in_zip, start_of

_ENDINGS = (".jsonl", ".json", ".jsonl.gz", ".json.gz", ".zip")
_MOST_LINE_BYTES = 200_000_000


@dataclass(frozen=True)
class Dump:
    address: str
    flag: str
    files: dict[str, Path]

    @classmethod
    def at(cls, address: str, flag: str, scratch: Path) -> "Dump":
        files = files_at(address, scratch, _shards_among)
        if not files or not all(path.is_file() for path in files.values()):
            raise AdversemError(f"There is no JSON Lines file at {address}. Check {flag}.")
        return cls(address, flag, files)

    @cached_property
    def key(self) -> str:
        return content_key([(name, file_key(path)) for name, path in self.files.items()])

    def lines(self) -> Iterator[tuple[str, int, bytes]]:
        """Each line that is not blank, after its file's name and its number."""
        try:
            for name, path in self.files.items():
                for shard, stream in _shards(f"{self.address}/{name}".rstrip("/"), path):
                    yield from _numbered(shard, stream)
        except DAMAGED as error:
            raise AdversemError(
                f"Cannot read {self.address}: {error}. Check {self.flag}."
            ) from None


def _shards_among(names: Sequence[str]) -> list[str]:
    return [name for name in names if name.lower().endswith(_ENDINGS) and not is_hidden(name)]


def _shards(address: str, path: Path) -> Iterator[tuple[str, io.BufferedIOBase]]:
    if start_of(path).startswith(b"PK"):
        with zipfile.ZipFile(path) as archive:
            for name in _shards_among([member.filename for member in files_in_zip(archive)]):
                with io.BufferedReader(archive.open(name), 1 << 20) as stream:  # type: ignore[type-var]
                    yield f"{address}/{name}", stream
    else:
        opener = decompressor(path)
        with path.open("rb") as stored:
            yield address, io.BufferedReader(opener(stored)) if opener else stored


def _numbered(shard: str, stream: io.BufferedIOBase) -> Iterable[tuple[str, int, bytes]]:
    for number, line in enumerate(iter(lambda: stream.readline(_MOST_LINE_BYTES), b""), start=1):
        if len(line) == _MOST_LINE_BYTES:
            raise AdversemError(f"{shard}, line {number}: it is over 200 MB. Is this JSON Lines?")
        if not line.isspace():
            yield shard, number, line
