"""From a folder's path or an s3:// address to its store."""

import re
from pathlib import Path
from uuid import uuid4

from adversem_core.errors import AdversemError
from adversem_core.extras import require_extra
from adversem_core.store.base import SCRATCH, Store
from adversem_core.store.local import LocalStore


def is_on_s3(location: str | Path) -> bool:
    return str(location).startswith("s3://")


def store_at(location: str | Path) -> Store:
    if is_on_s3(location):
        require_extra("s3", "An s3:// address")
        from adversem_core.store.s3 import S3Store

        return S3Store(str(location))
    # A Path has already folded the two slashes of an address into one.
    if re.match(r"s3:/|[a-z0-9]+://", str(location), re.IGNORECASE):
        raise AdversemError(
            f"Cannot keep files at {location}: name a folder on this machine, or s3://BUCKET/PREFIX."
        )
    return LocalStore(Path(location))


def cache_beside(run: str, name: str) -> str | None:
    """For a run on S3, where it and its neighbours keep a cache that any worker can reach."""
    if not is_on_s3(run):
        return None
    run = store_at(run).location
    is_whole_bucket = run.count("/") == 2
    return f"{run if is_whole_bucket else run.rpartition('/')[0]}/{name}"


def require_access(location: str) -> None:
    """Raise unless all that a run does can be done at an s3:// address. Nothing is left there."""
    if is_on_s3(location):
        store, name = store_at(location), f"{SCRATCH}/trial-{uuid4().hex}"
        store.read(name)
        store.write(name, b"")
        store.delete(name)
