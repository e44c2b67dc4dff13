"""Fetching a published model into the user's cache, whole or not at all."""

import subprocess
import tarfile
import tempfile
import urllib.request
from collections.abc import Callable, Sequence
from http.client import HTTPException
from pathlib import Path

from platformdirs import user_cache_path

from adversem_core.progress import tell


def cached_folder(name: str, marker: str, sources: Sequence[Callable[[Path], None]]) -> Path | None:
    """The model's folder, from the first of *sources* that yields a file matching *marker*."""
    destination = user_cache_path("adversem") / name
    if destination.is_dir():
        return destination
    tell(f"Downloading {destination.name}; this happens once.")
    for download in sources:
        try:
            destination.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=destination.parent) as scratch:
                download(Path(scratch))
                found = next(Path(scratch).rglob(marker), None)
                if found and not destination.exists():  # another process may have been quicker
                    found.parent.rename(destination)
        except (OSError, EOFError, HTTPException, tarfile.TarError, subprocess.SubprocessError):
            continue
        if destination.is_dir():
            return destination
    return None


def unpack_archive(url: str, folder: Path) -> None:
    with (
        urllib.request.urlopen(url, timeout=15) as reply,
        tarfile.open(fileobj=reply, mode="r|gz") as archive,
    ):
        archive.extractall(folder, filter="data")
