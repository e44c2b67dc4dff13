"""Finding a spaCy pipeline, and fetching one of spaCy's own if this machine has none."""

import shutil
import subprocess
from functools import partial
from importlib.util import find_spec
from pathlib import Path

from adversem_core.amr.downloads import cached_folder, unpack_archive
from adversem_core.errors import AdversemError
from adversem_core.text.files import expanded

_VERSION = "3.8.0"
#: Each archive's SHA-256, on which spacy-models' meta/ files and conda-forge's recipe agree.
_PUBLISHED = {
    "en_core_web_sm": "14a2f31bc476af87019819ea8c9948fabdfd473a442edd6b1cba62bf0c2c0f55",
    "en_core_web_md": "504fe70715dca9464bf11e385fbe80e92ae127394df3f9c45242926082425551",
    "en_core_web_lg": "7a3c89f3243950000a102c5f124277bbbde2dec467d548eee28b23bd1938ed62",
    "en_core_web_trf": "eaed18a77cbd6fad1b0605d2535c2091010d9aaf87b6264c2080042dd394621f",
}
_RELEASES = "https://github.com/explosion/spacy-models/releases/download"


def find_spacy_model(name: str) -> Path:
    """The pipeline's folder: named, installed, cached, from spaCy's release, or from conda-forge."""
    if folder := _pipeline_in(expanded(name)) or _installed(name):
        return folder
    if name not in _PUBLISHED:
        raise AdversemError(
            f"Cannot find the spaCy pipeline {name!r}. Set generate.spacy_model to a pipeline's "
            "folder, an installed pipeline, or one of spaCy's own, such as en_core_web_sm."
        )
    release = f"{name}-{_VERSION}"
    sources = [
        partial(unpack_archive, f"{_RELEASES}/{release}/{release}.tar.gz", _PUBLISHED[name]),
        partial(_from_conda_forge, name),
    ]
    if folder := cached_folder(f"spacy/{name}", f"{release}/config.cfg", sources):
        return folder
    raise AdversemError(
        f"Cannot download the spaCy pipeline {name}, from spaCy's releases or from conda-forge. "
        f"Install it with 'python -m spacy download {name}', or set generate.spacy_model to a "
        "folder that holds it."
    )


def _pipeline_in(folder: Path) -> Path | None:
    """*folder* if it is a pipeline, or the pipeline that it holds as a package does."""
    configs = [folder / "config.cfg", *sorted(folder.glob("*/config.cfg"))]
    return next((config.parent for config in configs if config.is_file()), None)


def _installed(name: str) -> Path | None:
    spec = find_spec(name) if name.isidentifier() else None
    return _pipeline_in(Path(spec.origin).parent) if spec and spec.origin else None


def _from_conda_forge(name: str, folder: Path) -> None:
    if client := next(filter(shutil.which, ("micromamba", "mamba", "conda")), None):
        where = ["--prefix", str(folder / "env"), "--override-channels", "--channel", "conda-forge"]
        command = [client, "create", "--yes", "--no-deps", *where, f"spacy-model-{name}={_VERSION}"]
        subprocess.run(command, check=True, capture_output=True, timeout=900)
