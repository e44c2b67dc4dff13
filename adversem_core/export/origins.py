"""Where the data and the base model came from, and under which licences, as far as is known."""

import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Any

import yaml

from adversem_core.models.hub import ModelFiles
from adversem_core.review.card import known_provenance
from adversem_core.store.manifest import Manifest

_NON_COMMERCIAL = re.compile(r"\bNC\b|non.?commercial|research.only", re.IGNORECASE)
_SHARE_ALIKE = re.compile(r"\bSA\b|share.?alike", re.IGNORECASE)
_FRONT_MATTER = re.compile(r"\s*---\s*\n(.*?)\n---", re.DOTALL)
_LONGEST_CARD = 100_000


@dataclass(frozen=True, slots=True)
class Origin:
    #: "data" or "base model".
    kind: str
    name: str
    #: Empty if it is not known.
    licence: str
    #: What a model's own card says that it was trained on.
    trained_on: tuple[str, ...] = ()

    @property
    def caution(self) -> str | None:
        if not self.licence:
            return (
                f"The licence of the {self.kind} is not known. Find it out before you share this."
            )
        if _NON_COMMERCIAL.search(self.licence):
            return (
                f"The {self.kind} is licensed for non-commercial use only ({self.licence}). Take "
                "that to hold for anything made from it."
            )
        if _SHARE_ALIKE.search(self.licence):
            return f"The {self.kind} is share-alike ({self.licence}), which binds its adaptations."
        return None


def data_origin(manifest: Manifest, source: str | None, licence: str | None) -> Origin:
    known, dataset = known_provenance(manifest), manifest.stages["ingest"].details["dataset"]
    return Origin("data", source or known.source or dataset, licence or known.licence)


def model_origin(model: ModelFiles, licence: str | None) -> Origin:
    card = _front_matter(model)
    stated = card.get("license_name") or card.get("license")
    licence = licence or ", ".join(
        name for name in _listed(stated) if name not in ("other", "unknown")
    )
    return Origin("base model", public_name(model.name), licence, _listed(card.get("datasets")))


def public_name(model: str) -> str:
    """A name on huggingface.co as it is, and of a folder only its last part.

    >>> public_name("org/model"), public_name("/home/ada/models/mine")
    ('org/model', './mine')
    """
    is_folder = model.startswith((".", "/", "~")) or model.count("/") > 1 or Path(model).is_dir()
    return f"./{PurePath(model).name}" if is_folder else model


def _front_matter(model: ModelFiles) -> dict[str, Any]:
    """Of the model's own card; nothing if that cannot be had or read."""
    path = model.folder / "README.md"
    if model.revision and not path.is_file():
        from huggingface_hub import hf_hub_download

        with suppress(Exception):  # the hub's client raises its HTTP library's errors as well
            path = Path(hf_hub_download(model.name, path.name, revision=model.revision))
    with suppress(OSError, ValueError, yaml.YAMLError), path.open(encoding="utf-8-sig") as stream:
        head = _FRONT_MATTER.match(stream.read(_LONGEST_CARD))
        if head and isinstance(card := yaml.load(head[1], yaml.BaseLoader), dict):
            return card
    return {}


def _listed(value: Any) -> tuple[str, ...]:
    values = value if isinstance(value, list) else [value]
    return tuple(each for each in values if each and isinstance(each, str))
