"""What a run needs of the place that holds it."""

from contextlib import AbstractContextManager
from pathlib import Path
from typing import BinaryIO, Protocol

# For the lease and unfinished files: on the same disk, so that a rename publishes them, but out of
# sight of whoever reads a table's folder.
SCRATCH = ".scratch"


class Store(Protocol):
    """Files under one root, named by relative paths with forward slashes.

    Nothing here assumes a file system, so that an object store can serve it too.
    """

    @property
    def location(self) -> str:
        """The absolute address of the root."""

    @property
    def is_leased(self) -> bool:
        """Whether this process holds the lease."""

    def address(self, name: str) -> str:
        """Where a person finds *name*."""

    def presigned(self, name: str, seconds: int) -> str | None:
        """An address that lets any browser read *name* for a time, if the store can make one."""

    def exists(self, name: str) -> bool: ...

    def names(self, folder: str = "") -> list[str]:
        """The files and folders directly in *folder*, sorted, as names under the root."""

    def read(self, name: str) -> bytes | None:
        """The whole of a small file, or None if there is none."""

    def write(self, name: str, content: bytes) -> None:
        """Replace a small file in one step. It outlives a kill at once, and a power cut soon after."""

    def reading(self, name: str) -> AbstractContextManager[BinaryIO]:
        """A seekable stream of the file."""

    def writing(self, name: str) -> AbstractContextManager[BinaryIO]:
        """A seekable stream whose bytes replace the file in one step, if the block ends without error."""

    def reading_folder(self, name: str) -> Path:
        """A local folder that holds the folder's files, for libraries that need paths.

        Do not change it. It does not exist if the folder does not. Raises `Damaged` if the store
        can tell that the files are not those that were written.
        """

    def writing_folder(self, name: str) -> AbstractContextManager[Path]:
        """An empty local folder that replaces the folder, if the block ends without error.

        After a kill at any moment, the next holder of the lease finds the old one or the new, whole.
        """

    def delete(self, name: str) -> None:
        """Remove a file or a whole folder, if it is there."""

    def lease(self) -> AbstractContextManager[None]:
        """Be the only coordinator of this run, or raise. A process may nest its own lease."""
