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
from adversem_core.text.files import expand_user

# A folder cannot be renamed over another, so it waits under this name while the old one goes.
_READY = "ready-"

_leased: set[Path] = set()


class LocalStore:
    """`LocalStore` implements `Store` on a local disk, with renames and a file lock."""

    def __init__(self, root: Path) -> None:
        self._root = expand_user(str(root)).resolve()

    @property
    def location(self) -> str:
        return str(self._root)

    @property
    def is_leased(self) -> bool:
        return self._root in _leased

    def address(self, name: str) -> str:
        return str(self._root / name)

    def presign(self, name: str, seconds: int) -> None:
        return None

    def exists(self, name: str) -> bool:
        with self._translate_errors("read"):
            return (self._root / name).exists()

    def list_folder(self, folder: str = "") -> list[str]:
        if not self.exists(folder):
            return []
        with self._translate_errors("read"):
            paths = [path for path in (self._root / folder).iterdir() if path.name != SCRATCH]
        return sorted(path.relative_to(self._root).as_posix() for path in paths)

    def read(self, name: str) -> bytes | None:
        with self._translate_errors("read"):
            try:
                return (self._root / name).read_bytes()
            except FileNotFoundError:
                return None

    def write(self, name: str, content: bytes) -> None:
        # This runs twice for each LLM reply, so first try without creating any folders.
        draft = self._root / SCRATCH / f"draft-{uuid4().hex}"
        try:
            draft.write_bytes(content)
            draft.replace(self._root / name)
        except OSError:
            with suppress(OSError):
                draft.unlink()
            with self._write_draft(name) as draft:
                draft.write_bytes(content)

    def open_read(self, name: str) -> BinaryIO:
        with self._translate_errors("read"):
            return (self._root / name).open("rb")

    @contextmanager
    def open_write(self, name: str) -> Iterator[BinaryIO]:
        with self._write_draft(name) as draft, draft.open("w+b") as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())

    def fetch_folder(self, name: str) -> Path:
        return self._root / name

    @contextmanager
    def write_folder(self, name: str) -> Iterator[Path]:
        ready = f"{SCRATCH}/{_READY}{quote(name, safe='')}"
        with self._write_draft(ready) as draft:
            draft.mkdir()
            yield draft
            for path in filter(Path.is_file, draft.rglob("*")):
                with path.open("rb") as stream:
                    os.fsync(stream.fileno())
            self.delete(ready)
        self._move_into_place(self._root / ready)

    def delete(self, name: str) -> None:
        path = self._root / name
        with self._translate_errors("write to"):
            # Moved first, so that a kill never leaves half a folder under the old name.
            _remove(path.rename(self._make_draft_path()) if path.is_dir() else path)

    @contextmanager
    def lease(self) -> Iterator[None]:
        # The system frees a file lock when its holder dies, so no lease is ever left stale.
        with self._translate_errors("write to"):
            path = self._make_draft_path().with_name("lease")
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
                self._recover()
            yield
        finally:
            if lock.lock_counter == 1:
                _leased.discard(self._root)
            lock.release()

    def _recover(self) -> None:
        """Finish or undo what a killed process left."""
        with self._translate_errors("write to"):
            for draft in (self._root / SCRATCH).glob("draft-*"):
                _remove(draft)
            for ready in (self._root / SCRATCH).glob(f"{_READY}*"):
                self._move_into_place(ready)

    def _move_into_place(self, ready: Path) -> None:
        target, old = self._root / unquote(ready.name.removeprefix(_READY)), self._make_draft_path()
        with self._translate_errors("write to"):
            target.parent.mkdir(parents=True, exist_ok=True)
            with suppress(FileNotFoundError):
                target.rename(old)
            ready.rename(target)
            _remove(old)

    def _make_draft_path(self) -> Path:
        scratch = self._root / SCRATCH
        scratch.mkdir(parents=True, exist_ok=True)
        return scratch / f"draft-{uuid4().hex}"

    @contextmanager
    def _write_draft(self, name: str) -> Iterator[Path]:
        """Yield a scratch path that is renamed to *name* if the block succeeds."""
        with self._translate_errors("write to"):
            draft, target = self._make_draft_path(), self._root / name
            try:
                yield draft
                target.parent.mkdir(parents=True, exist_ok=True)
                draft.replace(target)
            finally:
                _remove(draft)

    @contextmanager
    def _translate_errors(self, action: str) -> Iterator[None]:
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
