"""Download a published model into the user's cache, atomically."""

import hashlib
import subprocess
import tarfile
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

import httpx2
from platformdirs import user_cache_path

from adversem_core.errors import AdversemError
from adversem_core.progress import log_progress


def get_cache_path(name: str) -> Path:
    """Return where the user's cache keeps the model *name*."""
    return user_cache_path("adversem") / name


def fetch_model_folder(
    name: str, marker: str, sources: Sequence[Callable[[Path], None]]
) -> Path | None:
    """Return the model's folder in the cache, downloading it if need be; None if that fails.

    The *sources* are tried in order until one yields a file that matches *marker*.
    """
    destination = get_cache_path(name)
    if any(destination.glob("*")):  # a fetch by hand that failed leaves an empty folder
        return destination
    log_progress(f"Downloading {destination.name}; this happens once.")
    for download in sources:
        try:
            destination.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=destination.parent) as scratch:
                download(Path(scratch))
                found = next(Path(scratch).rglob(marker), None)
                if found and not any(destination.glob("*")):  # another process may be quicker
                    found.parent.rename(destination)
        except (OSError, EOFError, httpx2.HTTPError, tarfile.TarError, subprocess.SubprocessError):
            continue
        if any(destination.glob("*")):
            return destination
    return None


def unpack_archive(url: str, sha256: str, folder: Path) -> None:
    """Download an archive, and unpack it into *folder* only if it has the hash *sha256*.

    A wrong hash raises `AdversemError`, so that `fetch_model_folder` does not try another source.
    """
    with tempfile.TemporaryFile(dir=folder) as copy:
        headers = {"Accept-Encoding": "identity"}  # the hash is of the packed bytes
        with httpx2.stream("GET", url, headers=headers, follow_redirects=True, timeout=15) as reply:
            copy.writelines(reply.raise_for_status().iter_raw())
        copy.seek(0)
        if (found := hashlib.file_digest(copy, "sha256").hexdigest()) != sha256:
            raise AdversemError(
                f"{url} did not give the published file: its SHA-256 is {found}, not {sha256}. "
                "Nothing was unpacked. Check whether a proxy answers in its place, or install the "
                "model from a source that you trust."
            )
        copy.seek(0)
        with tarfile.open(fileobj=copy, mode="r:gz") as archive:
            archive.extractall(folder, filter="data")
