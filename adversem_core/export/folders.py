"""A new folder that appears whole or not at all."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

from adversem_core.errors import AdversemError
from adversem_core.text.files import expanded


def free_folder(out: str | Path) -> Path:
    if ":/" in str(out):
        raise AdversemError(
            f"Cannot export to {out}. Name a folder on this machine, and copy that."
        )
    folder = expanded(out).resolve()
    with _explaining_errors(folder):
        if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            raise AdversemError(f"{out} is there already, and is left alone. Name a new folder.")
    return folder


@contextmanager
def drafting(folder: Path) -> Iterator[Path]:
    draft = folder.with_name(f".{folder.name}-{uuid4().hex}")
    with _explaining_errors(folder):
        try:
            draft.mkdir(parents=True)
            yield draft
            if folder.exists():
                folder.rmdir()
            draft.rename(folder)
        finally:
            shutil.rmtree(draft, ignore_errors=True)


@contextmanager
def _explaining_errors(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise AdversemError(
            f"Cannot write {folder}: {error.strerror or error}. Check its permissions and the free "
            "space, or name another folder."
        ) from None
