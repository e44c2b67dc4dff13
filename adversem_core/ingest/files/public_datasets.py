"""Public datasets by name: downloaded once, checked, and kept in the user's cache."""

import hashlib
import tempfile
import zipfile
from dataclasses import dataclass
from pathlib import Path

from platformdirs import user_cache_path

from adversem_core.errors import AdversemError
from adversem_core.progress import log_progress, track
from adversem_core.records import Split

_FEVER = "https://fever.ai/download"
_AVERITEC = "https://raw.githubusercontent.com/MichSchli/AVeriTeC/main/data"
_MEGABYTE = 1 << 20


@dataclass(frozen=True, slots=True)
class PublishedFile:
    """A published file, verified by its hash, else by its line count, else only as a zip."""

    url: str
    split: Split | None = None
    sha256: str | None = None
    lines: int | None = None

    @property
    def name(self) -> str:
        return self.url.rpartition("/")[2]

    def is_intact(self, path: Path) -> bool:
        """Return whether *path* holds a complete copy of this file."""
        if not path.is_file():
            return False
        with path.open("rb") as stream:
            if self.sha256:
                return hashlib.file_digest(stream, "sha256").hexdigest() == self.sha256
            if self.lines:
                return sum(line.rstrip().endswith(b"}") for line in stream) == self.lines
            return zipfile.is_zipfile(stream)


WIKIPEDIA = PublishedFile(f"{_FEVER}/fever/wiki-pages.zip")
DATASETS = {
    "fever": (
        PublishedFile(f"{_FEVER}/fever/train.jsonl", Split.TRAIN, lines=145_449),
        PublishedFile(
            f"{_FEVER}/fever/paper_dev.jsonl",
            Split.DEV,
            "41158707810008747946bf23471e82df53e77a513524b9e3ec1c2e674ef5ef8c",
        ),
        PublishedFile(f"{_FEVER}/fever/paper_test.jsonl", Split.TEST, lines=9_999),
    ),
    "fever2": (
        PublishedFile(
            f"{_FEVER}/fever2.0/fever2-fixers-dev.jsonl",
            sha256="43c3df77cf9bf6022b9356ed1d66df6d8a9a0126c4e4b8d155742e3a9988c814",
        ),
    ),
    # Its test labels are not public, so its dev file serves as the test split.
    "averitec": (
        PublishedFile(
            f"{_AVERITEC}/train.json",
            Split.TRAIN,
            "ae5eda7c42ddf1695ef185a7ba1bc716928f5adf57103e4f78aae5f9afe00f9c",
        ),
        PublishedFile(
            f"{_AVERITEC}/dev.json",
            Split.TEST,
            "499793726b4a5406780928a3d9dedc48d6dd53de778f22437d129cacdb08e300",
        ),
    ),
}


def fetch_file(dataset: str, file: PublishedFile) -> Path:
    """Return the path of a dataset's file in the user's cache, downloading it if need be."""
    path = user_cache_path("adversem") / "datasets" / dataset / file.name
    if file.is_intact(path):
        return path
    import httpx2

    log_progress(f"Downloading {file.url}; this happens once.")
    fix = f"Save it yourself as {path}, or give the path of your own copy."
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
            _download(file.url, copy := Path(scratch) / file.name)
            if not file.is_intact(copy):
                raise AdversemError(f"{file.url} did not give the published file. {fix}")
            copy.replace(path)
    except (httpx2.HTTPError, OSError) as error:
        reason = str(error).partition("\n")[0] or type(error).__name__
        raise AdversemError(f"Cannot download {file.url} ({reason}). {fix}") from None
    return path


def _download(url: str, path: Path) -> None:
    import httpx2

    with httpx2.stream("GET", url, follow_redirects=True, timeout=30) as reply:
        megabytes = int(reply.raise_for_status().headers.get("content-length", 0)) // _MEGABYTE
        with path.open("wb") as stream, track("megabytes", megabytes + 1) as advance:
            for block in reply.iter_bytes(_MEGABYTE):
                stream.write(block)
                advance(1)
