"""Fetching the files at a local path, an s3:// address or an hf: name, and streaming large dumps."""

import io
import re
import tempfile
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath

import pyarrow as pa
import pyarrow.parquet as pq

from adversem_core.errors import AdversemError
from adversem_core.hashing import content_key, file_key
from adversem_core.imports import require_extra
from adversem_core.ingest.files.unpacking import (
    ARCHIVE_ERRORS,
    find_decompressor,
    list_zip_files,
    read_first_bytes,
)
from adversem_core.store.locations import is_on_s3
from adversem_core.store.run import CLAIMS, MANIFEST
from adversem_core.text.files import expand_user

#: Picks the files to take from the names under a folder.
Chooser = Callable[[Sequence[str]], list[str]]

_DUMP_SUFFIXES = (".jsonl", ".json", ".jsonl.gz", ".json.gz", ".zip")
_MAX_LINE_BYTES = 200_000_000


def is_hidden(name: str) -> bool:
    """Return whether it is a system file: .DS_Store, __MACOSX, Spark's _SUCCESS, an Excel lock."""
    return any(part.startswith((".", "_", "~$")) and part != ".." for part in name.split("/"))


def find_run_prefixes(names: Sequence[str]) -> tuple[str, ...]:
    """Return the prefixes of *names* that are AdvERSEM run folders."""
    listed = set(names)
    prefixes = (name.removesuffix(MANIFEST) for name in names if name.endswith(MANIFEST))
    return tuple(prefix for prefix in prefixes if prefix + CLAIMS.file in listed)


def fetch_files(location: str, scratch: Path, choose: Chooser) -> dict[str, Path]:
    """Return local paths of the files that *choose* takes, by their names under *location*.

    The name is "" if *location* is itself a file. Files on S3 are downloaded to *scratch*.
    """
    if is_on_s3(location):
        return _download_from_s3(location, scratch, choose)
    if re.match(r"s3:/|[a-z0-9]+://", location, re.IGNORECASE):
        raise AdversemError(
            f"Cannot read {location}: name a file or folder on this machine, or s3://BUCKET/KEY."
        )
    root = expand_user(location)
    if not root.is_dir():
        return {"": root}
    names = sorted(file.relative_to(root).as_posix() for file in _walk(root, set()))
    return {name: root / name for name in choose(names)}


def _walk(folder: Path, seen: set[Path]) -> Iterator[Path]:
    """Yield the files under *folder*, following each link to a folder once."""
    seen.add(folder.resolve())
    try:
        paths = sorted(folder.iterdir())
    except OSError as error:
        raise AdversemError(
            f"Cannot read {folder}: {error.strerror}. Check its permissions."
        ) from None
    for path in paths:
        if not path.is_dir():
            yield path
        elif path.resolve() not in seen and not is_hidden(path.name):
            yield from _walk(path, seen)


def _download_from_s3(location: str, scratch: Path, choose: Chooser) -> dict[str, Path]:
    require_extra("s3", "An s3:// address")
    from adversem_core.store.bucket import Bucket

    bucket = Bucket(location)
    keys = {name: bucket.key(name) for name in choose(bucket.list_folder("", whole_tree=True))}
    files = {}
    with bucket.client("read") as s3:
        if not keys and (key := bucket.key("").rstrip("/")):
            listing = s3.list_objects_v2(Bucket=bucket.name, Prefix=key, MaxKeys=1)
            if any(each["Key"] == key for each in listing.get("Contents", [])):
                keys = {"": key}
        for name, key in keys.items():
            # A key may hold anything, so only its suffixes go into the copy's name.
            suffixes = re.sub(r"[^\w.]", "", "".join(PurePosixPath(key).suffixes[-2:]))[-20:]
            with tempfile.NamedTemporaryFile(dir=scratch, suffix=suffixes, delete=False) as copy:
                s3.download_fileobj(bucket.name, key, copy)
            files[name] = Path(copy.name)
    return files


def save_hub_splits(spec: str, folder: Path) -> dict[str, Path]:
    """Save each split of hf:NAME[:CONFIG] in *folder* as Parquet, with classes by name."""
    require_extra("datasets", spec)
    import datasets

    name, _, config = spec.removeprefix("hf:").partition(":")
    datasets.disable_progress_bars()
    try:
        loaded = datasets.load_dataset(name, config or None)
    except Exception as error:  # the library raises what its many back ends do
        raise AdversemError(
            f"Cannot load {spec}: {' '.join(str(error).split())[:400]} "
            "Check the name, write hf:NAME:CONFIG for a config, and set HF_TOKEN for a gated one."
        ) from None
    paths = {}
    for number, (split, rows) in enumerate(loaded.items()):
        table = rows.with_format("arrow")[:]
        for position, (column, feature) in enumerate(rows.features.items()):
            if isinstance(feature, datasets.ClassLabel):
                names = dict(enumerate(feature.names))  # -1 stands for a hidden label
                named = pa.array(map(names.get, table[column].to_pylist()), pa.string())
                table = table.set_column(position, column, named)
        paths[str(split)] = folder / f"split-{number}.parquet"
        pq.write_table(table, paths[str(split)])
    return paths


@dataclass(frozen=True)
class Dump:
    """A large JSON Lines collection that is read line by line: a zip, a folder or one file."""

    address: str
    flag: str
    files: dict[str, Path]

    @classmethod
    def from_address(cls, address: str, flag: str, scratch: Path) -> "Dump":
        """Find or download the dump at *address*. Errors name the command-line *flag*."""
        files = fetch_files(address, scratch, _choose_shards)
        if not files or not all(path.is_file() for path in files.values()):
            raise AdversemError(f"There is no JSON Lines file at {address}. Check {flag}.")
        return cls(address, flag, files)

    @cached_property
    def key(self) -> str:
        """A hash of the names and contents of the files."""
        return content_key([(name, file_key(path)) for name, path in self.files.items()])

    def read_lines(self) -> Iterator[tuple[str, int, bytes]]:
        """Yield the file name, line number and bytes of each line that is not blank."""
        try:
            for name, path in self.files.items():
                for shard, stream in _open_shards(f"{self.address}/{name}".rstrip("/"), path):
                    yield from _number_lines(shard, stream)
        except ARCHIVE_ERRORS as error:
            raise AdversemError(
                f"Cannot read {self.address}: {error}. Check {self.flag}."
            ) from None


def _choose_shards(names: Sequence[str]) -> list[str]:
    return [name for name in names if name.lower().endswith(_DUMP_SUFFIXES) and not is_hidden(name)]


def _open_shards(address: str, path: Path) -> Iterator[tuple[str, io.BufferedIOBase]]:
    if read_first_bytes(path).startswith(b"PK"):
        with zipfile.ZipFile(path) as archive:
            for name in _choose_shards([member.filename for member in list_zip_files(archive)]):
                with io.BufferedReader(archive.open(name), 1 << 20) as stream:  # type: ignore[type-var]
                    yield f"{address}/{name}", stream
    else:
        opener = find_decompressor(path)
        with path.open("rb") as stored:
            yield address, io.BufferedReader(opener(stored)) if opener else stored


def _number_lines(shard: str, stream: io.BufferedIOBase) -> Iterable[tuple[str, int, bytes]]:
    for number, line in enumerate(iter(lambda: stream.readline(_MAX_LINE_BYTES), b""), start=1):
        if len(line) == _MAX_LINE_BYTES:
            raise AdversemError(f"{shard}, line {number}: it is over 200 MB. Is this JSON Lines?")
        if not line.isspace():
            yield shard, number, line
