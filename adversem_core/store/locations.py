"""From a folder's path or an s3:// address to its store."""

import re
from pathlib import Path

from adversem_core.errors import AdversemError
from adversem_core.store.base import Store
from adversem_core.store.local import LocalStore


def is_on_s3(location: str | Path) -> bool:
    return str(location).startswith("s3://")


def store_at(location: str | Path) -> Store:
    if is_on_s3(location):
        from adversem_core.store.s3 import S3Store

        return S3Store(str(location))
    # A Path has already folded the two slashes of an address into one.
    if re.match(r"s3:/|[a-z0-9]+://", str(location), re.IGNORECASE):
        raise AdversemError(
            f"Cannot keep files at {location}: name a folder on this machine, or s3://BUCKET/PREFIX."
        )
    return LocalStore(Path(location))
