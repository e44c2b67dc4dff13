"""Opening the store at a location, which is a folder's path or an s3:// address."""

import re
from pathlib import Path
from uuid import uuid4

from adversem_core.errors import AdversemError
from adversem_core.imports import require_extra
from adversem_core.store.base import SCRATCH, Store
from adversem_core.store.local import LocalStore


def is_on_s3(location: str | Path) -> bool:
    """Return whether *location* is an s3:// address."""
    return str(location).startswith("s3://")


def open_store(location: str | Path) -> Store:
    """Return the local or S3 store at *location*. boto3 is imported only for S3."""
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


def locate_shared_cache(run: str, name: str) -> str | None:
    """Return the cache *name* beside a run on S3, for any worker to reach, or None on a disk."""
    if not is_on_s3(run):
        return None
    run = open_store(run).location
    is_whole_bucket = run.count("/") == 2
    return f"{run if is_whole_bucket else run.rpartition('/')[0]}/{name}"


def require_access(location: str) -> None:
    """Raise unless we can read, write and delete at an s3:// address. Nothing is left there."""
    if is_on_s3(location):
        store, name = open_store(location), f"{SCRATCH}/trial-{uuid4().hex}"
        store.read(name)
        store.write(name, b"")
        store.delete(name)
