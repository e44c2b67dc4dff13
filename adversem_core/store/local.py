"""A store in a folder on this machine."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO
from urllib.parse import quote, unquote
from uuid import uuid4

from filelock import FileLock, Timeout

from adversem_core.errors import AdversemError, Busy
from adversem_core.store.base import SCRATCH
from adversem_core.text.files import expanded

# A folder cannot be renamed over another, so it waits under this name while the old one goes.
_READY = "ready-"

_leased: set[Path] = set()


class LocalStore:
    def __init__(self, root: Path) -> None:
        self._root = expanded(str(root)).resolve()

    @property
    def location(self) -> str:
        return str(self._root)

    @property
    def is_leased(self) -> bool:
        return self._root in _leased

    def address(self, name: str) -> str:
        return str(self._root / name)

    def presigned(self, name: str, seconds: int) -> None:
        return None

    def exists(self, name: str) -> bool:
        with self._explaining_errors("read"):
            return (self._root / name).exists()

    def names(self, folder: str = "") -> list[str]:
        if not self.exists(folder):
            return []
        with self._explaining_errors("read"):
            paths = [path for path in (self._root / folder).iterdir() if path.name != SCRATCH]
        return sorted(path.relative_to(self._root).as_posix() for path in paths)

    def read(self, name: str) -> bytes | None:
        with self._explaining_errors("read"):
            try:
                return (self._root / name).read_bytes()
            except FileNotFoundError:
                return None

    def write(self, name: str, content: bytes) -> None:
        # Called twice for each reply of a model, so the usual case does without `_draft_of`'s care.
        draft = self._root / SCRATCH / f"draft-{uuid4().hex}"
        try:
            draft.write_bytes(content)
            draft.replace(self._root / name)
        except OSError:
            with suppress(OSError):
                draft.unlink()
            with self._draft_of(name) as draft:
                draft.write_bytes(content)

    def reading(self, name: str) -> BinaryIO:
        with self._explaining_errors("read"):
            return (self._root / name).open("rb")

    @contextmanager
    def writing(self, name: str) -> Iterator[BinaryIO]:
        with self._draft_of(name) as draft, draft.open("w+b") as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())

    def reading_folder(self, name: str) -> Path:
        return self._root / name

    @contextmanager
    def writing_folder(self, name: str) -> Iterator[Path]:
        ready = f"{SCRATCH}/{_READY}{quote(name, safe='')}"
        with self._draft_of(ready) as draft:
            draft.mkdir()
            yield draft
            for path in filter(Path.is_file, draft.rglob("*")):
                with path.open("rb") as stream:
                    os.fsync(stream.fileno())
            self.delete(ready)
        self._put_in_place(self._root / ready)

    def delete(self, name: str) -> None:
        path = self._root / name
        with self._explaining_errors("write to"):
            # Moved first, so that a kill never leaves half a folder under the old name.
            _remove(path.rename(self._scratch_path()) if path.is_dir() else path)

    @contextmanager
    def lease(self) -> Iterator[None]:
        # The system frees a file lock when its holder dies, so no lease is ever left stale.
        with self._explaining_errors("write to"):
            path = self._scratch_path().with_name("lease")
            lock = FileLock(path, is_singleton=True, thread_local=False)
            try:
                lock.acquire(blocking=False)
            except Timeout:
                raise Busy(
                    f"Another process is working in {self._root}. "
                    "Wait for it to end, or use another run folder."
                ) from None
        try:
            if lock.lock_counter == 1:
                _leased.add(self._root)
                self._tidy_up()
            yield
        finally:
            if lock.lock_counter == 1:
                _leased.discard(self._root)
            lock.release()

    def _tidy_up(self) -> None:
        """Finish or undo what a killed process left."""
        with self._explaining_errors("write to"):
            for draft in (self._root / SCRATCH).glob("draft-*"):
                _remove(draft)
            for ready in (self._root / SCRATCH).glob(f"{_READY}*"):
                self._put_in_place(ready)

    def _put_in_place(self, ready: Path) -> None:
        target, old = self._root / unquote(ready.name.removeprefix(_READY)), self._scratch_path()
        with self._explaining_errors("write to"):
            target.parent.mkdir(parents=True, exist_ok=True)
            with suppress(FileNotFoundError):
                target.rename(old)
            ready.rename(target)
            _remove(old)

    def _scratch_path(self) -> Path:
        scratch = self._root / SCRATCH
        scratch.mkdir(parents=True, exist_ok=True)
        return scratch / f"draft-{uuid4().hex}"

    @contextmanager
    def _draft_of(self, name: str) -> Iterator[Path]:
        with self._explaining_errors("write to"):
            draft, target = self._scratch_path(), self._root / name
            try:
                yield draft
                target.parent.mkdir(parents=True, exist_ok=True)
                draft.replace(target)
            finally:
                _remove(draft)

    @contextmanager
    def _explaining_errors(self, action: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise AdversemError(
                f"Cannot {action} the folder {self._root}: {error.strerror or error}. "
                "Check its path, its permissions and the free space, or name another folder."
            ) from error


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)
