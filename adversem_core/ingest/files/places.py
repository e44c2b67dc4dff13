"""The files at a path, an s3:// address or an hf: name."""

import re
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path, PurePosixPath

import pyarrow as pa
import pyarrow.parquet as pq

from adversem_core.errors import AdversemError
from adversem_core.extras import require_extra
from adversem_core.store.locations import is_on_s3
from adversem_core.store.run import CLAIMS, MANIFEST
from adversem_core.text.files import expanded

#: Of the names under a folder, those to take.
Chooser = Callable[[Sequence[str]], list[str]]


def is_hidden(name: str) -> bool:
    """What systems leave beside data: .DS_Store, __MACOSX, Spark's _SUCCESS, Excel's lock files."""
    return any(part.startswith((".", "_", "~$")) and part != ".." for part in name.split("/"))


def runs_among(names: Sequence[str]) -> tuple[str, ...]:
    """The prefixes under which a run of ours lies."""
    listed = set(names)
    prefixes = (name.removesuffix(MANIFEST) for name in names if name.endswith(MANIFEST))
    return tuple(prefix for prefix in prefixes if prefix + CLAIMS.file in listed)


def files_at(location: str, scratch: Path, choose: Chooser) -> dict[str, Path]:
    """Local files by their names under *location*. The name is "" if that is itself a file."""
    if is_on_s3(location):
        return _downloaded(location, scratch, choose)
    if re.match(r"s3:/|[a-z0-9]+://", location, re.IGNORECASE):
        raise AdversemError(
            f"Cannot read {location}: name a file or folder on this machine, or s3://BUCKET/KEY."
        )
    root = expanded(location)
    if not root.is_dir():
        return {"": root}
    names = sorted(file.relative_to(root).as_posix() for file in _below(root, set()))
    return {name: root / name for name in choose(names)}


def _below(folder: Path, seen: set[Path]) -> Iterator[Path]:
    """Links to folders are followed, each once."""
    seen.add(folder.resolve())
    try:
        paths = sorted(folder.iterdir())
    except OSError as error:
        raise AdversemError(f"Cannot read {folder}: {error.strerror}. Check its rights.") from None
    for path in paths:
        if not path.is_dir():
            yield path
        elif path.resolve() not in seen and not is_hidden(path.name):
            yield from _below(path, seen)


def _downloaded(location: str, scratch: Path, choose: Chooser) -> dict[str, Path]:
    require_extra("s3", "An s3:// address")
    from adversem_core.store.bucket import Bucket

    bucket = Bucket(location)
    keys = {name: bucket.key(name) for name in choose(bucket.listed("", whole_tree=True))}
    files = {}
    with bucket.client("read") as s3:
        if not keys and (key := bucket.key("").rstrip("/")):
            listing = s3.list_objects_v2(Bucket=bucket.name, Prefix=key, MaxKeys=1)
            if any(each["Key"] == key for each in listing.get("Contents", [])):
                keys = {"": key}
        for name, key in keys.items():
            # A key may hold anything, so it gives the copy no more than its endings.
            endings = re.sub(r"[^\w.]", "", "".join(PurePosixPath(key).suffixes[-2:]))[-20:]
            with tempfile.NamedTemporaryFile(dir=scratch, suffix=endings, delete=False) as copy:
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
