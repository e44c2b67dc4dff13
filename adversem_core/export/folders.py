"""Creating an export's folder so that it appears complete or not at all."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

from adversem_core.errors import AdversemError
from adversem_core.text.files import expand_user


def require_empty_folder(out: str | Path) -> Path:
    """Return *out* as an absolute path, or raise unless it is local and is absent or empty."""
    if ":/" in str(out):
        raise AdversemError(
            f"Cannot export to {out}. Name a folder on this machine, and copy that."
        )
    folder = expand_user(out).resolve()
    with _explain_os_errors(folder):
        if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            raise AdversemError(f"{out} already exists, and is left alone. Name a new folder.")
    return folder


@contextmanager
def write_folder_atomically(folder: Path) -> Iterator[Path]:
    """Yield a temporary folder, which is renamed to *folder* if the block succeeds."""
    draft = folder.with_name(f".{folder.name}-{uuid4().hex}")
    with _explain_os_errors(folder):
        try:
            draft.mkdir(parents=True)
            yield draft
            if folder.exists():
                folder.rmdir()
            draft.rename(folder)
        finally:
            shutil.rmtree(draft, ignore_errors=True)


@contextmanager
def _explain_os_errors(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise AdversemError(
            f"Cannot write {folder}: {error.strerror or error}. Check its permissions and the free "
            "space, or name another folder."
        ) from None
