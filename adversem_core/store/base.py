"""The `Store` protocol, which a local folder and S3 implement, and versioned JSON records in it."""

from contextlib import AbstractContextManager
from pathlib import Path
from typing import BinaryIO, Protocol, TypeVar

from pydantic import BaseModel, ValidationError

from adversem_core.errors import AdversemError, refuse_if_newer

# The folder for the lease and unfinished files. It is on the same disk, so that a rename publishes
# a file, but hidden from whoever reads a table's folder.
SCRATCH = ".scratch"


class Store(Protocol):
    """A store holds files under one root, named by relative paths with forward slashes.

    Nothing here assumes a file system, so that an object store can serve it too.
    """

    @property
    def location(self) -> str:
        """The absolute address of the root."""

    @property
    def is_leased(self) -> bool:
        """Whether this process holds the lease."""

    def address(self, name: str) -> str:
        """Return the full path or URL of *name*."""

    def presign(self, name: str, seconds: int) -> str | None:
        """Return a link that lets any browser read *name* for a time, or None if unsupported."""

    def exists(self, name: str) -> bool:
        """Return whether there is a file or folder called *name*."""

    def list_folder(self, folder: str = "") -> list[str]:
        """List the files and folders directly in *folder*, sorted, as names under the root."""

    def read(self, name: str) -> bytes | None:
        """Return the whole of a small file, or None if there is none."""

    def write(self, name: str, content: bytes) -> None:
        """Replace a small file atomically. It survives a kill, but is not yet synced to disk."""

    def open_read(self, name: str) -> AbstractContextManager[BinaryIO]:
        """Open the file as a seekable stream."""

    def open_write(self, name: str) -> AbstractContextManager[BinaryIO]:
        """Open a seekable stream that replaces the file atomically if the block succeeds."""

    def fetch_folder(self, name: str) -> Path:
        """Return a local folder that holds the folder's files, for libraries that need paths.

        Do not change it. It does not exist if the folder does not. Raises `Damaged` if the store
        can tell that the files are not those that were written.
        """

    def write_folder(self, name: str) -> AbstractContextManager[Path]:
        """Yield an empty local folder that replaces the folder if the block succeeds.

        After a kill at any moment, the next holder of the lease finds the old one or the new, whole.
        """

    def delete(self, name: str) -> None:
        """Remove a file or a whole folder, if it is there."""

    def lease(self) -> AbstractContextManager[None]:
        """Hold the store's exclusive lock for the block, or raise `Busy`. Leases may nest."""


class Versioned(BaseModel):
    """`Versioned` is the base of stored JSON records.

    A record whose format changes raises its default version, and must still read earlier ones.
    """

    format_version: int = 1


Model = TypeVar("Model", bound=Versioned)


def read_record(store: Store, name: str, kind: type[Model]) -> Model | None:
    """Return the record in the file *name*, or None. Raise if it is damaged or too new."""
    if (stored := store.read(name)) is None:
        return None
    refuse_if_newer(store.address(name), stored, kind.model_fields["format_version"].default)
    try:
        return kind.model_validate_json(stored)
    except ValidationError:
        raise AdversemError(
            f"{store.address(name)} is damaged. Restore it, or delete it to go on without it."
        ) from None
