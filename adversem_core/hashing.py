"""Content keys: the same inputs give the same key in any process, on any machine."""

import hashlib
import json
import random
import time
from functools import cache, lru_cache
from importlib.util import find_spec
from pathlib import Path

_KEY_LENGTH = 32
_ENCODER = json.JSONEncoder(sort_keys=True, check_circular=False)
_SOURCE_SUFFIXES = {".py", ".j2", ".css", ".js"}
# A younger file may change and keep its timestamp, as some file systems count whole seconds.
_SECONDS_TO_SETTLE = 3


def content_key(*parts: object) -> str:
    """Return a hexadecimal hash of any values that JSON can hold."""
    return hashlib.sha256(_ENCODER.encode(parts).encode()).hexdigest()[:_KEY_LENGTH]


def file_key(path: Path) -> str:
    """Return a hash of a file's bytes, or of the names and bytes of all files under a folder."""
    if path.is_dir():
        files = sorted(file for file in path.rglob("*") if file.is_file())
        return content_key([(file.relative_to(path).as_posix(), file_key(file)) for file in files])
    status = path.stat()
    if time.time() - status.st_ctime < _SECONDS_TO_SETTLE:
        return _hash_bytes(path)
    return _hash_bytes_cached(
        path, (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    )


@lru_cache(maxsize=4096)
def _hash_bytes_cached(path: Path, stamp: tuple[int, ...]) -> str:
    """Hash a file once for each *stamp*, as several checks ask about the same large weights."""
    return _hash_bytes(path)


def _hash_bytes(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()[:_KEY_LENGTH]


@cache
def source_key(module: str) -> str:
    """Hash a module's or package's source, so that changed code redoes its work."""
    spec = find_spec(module)
    if spec is None or spec.origin is None:
        # A stale name must not switch invalidation off in silence.
        raise ModuleNotFoundError(f"There is no source to hash for {module}.", name=module)
    origin = Path(spec.origin)
    if not spec.submodule_search_locations:
        return file_key(origin)
    files = sorted(file for file in origin.parent.rglob("*") if file.suffix in _SOURCE_SUFFIXES)
    return content_key([file_key(file) for file in files])


def make_rng(*parts: object) -> random.Random:
    """Return a random generator seeded by *parts* alone, so that no row affects another's draws."""
    return random.Random(content_key(*parts))
