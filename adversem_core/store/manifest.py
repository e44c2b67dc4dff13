"""`manifest.json`: what a run folder holds and how it came to be."""

import platform
from importlib import metadata
from typing import Any, Literal, get_args

from pydantic import BaseModel, ConfigDict, field_validator

FORMAT_VERSION = 1

StageName = Literal["ingest", "generate", "train", "evaluate", "report"]
#: The stages, in the order in which they run.
STAGES: tuple[StageName, ...] = get_args(StageName)

_RECORDED_PACKAGES = ("adversem", "spacy", "penman", "torch", "transformers", "peft", "accelerate")


class StageRecord(BaseModel):
    """`StageRecord` records a finished stage."""

    model_config = ConfigDict(frozen=True)

    key: str  # of everything that decides the stage's output: the same key means nothing to redo
    inputs: dict[str, str] = {}  # hashes of the files, models and code that it used
    counts: dict[str, int] = {}
    details: dict[str, Any] = {}
    seed: int = 0
    seconds: float = 0.0
    cost_usd: float = 0.0


class SearchRecord(StageRecord):
    """`SearchRecord` records a finished search against one judge."""

    judge: str
    goal: str
    split: str
    budget: int
    threshold: float | None


class Frozen(BaseModel):
    """`Frozen` marks a folder as a reviewed test set, whose claims and variants never change."""

    name: str
    version: str
    #: The hash of each table's file.
    tables: dict[str, str]


class Manifest(BaseModel):
    """`Manifest` is the content of `manifest.json`."""

    model_config = ConfigDict(frozen=True)

    product: Literal["adversem"]
    format_version: int
    updated_at: str | None = None
    versions: dict[str, str] = {}
    #: What each stage ran with.
    settings: dict[str, Any] = {}
    #: Settings, by section, that a command was given and that no stage has run with yet.
    given_settings: dict[str, dict[str, Any]] = {}
    stages: dict[StageName, StageRecord] = {}
    #: No stage waits for them, and only new claims outdate them.
    searches: list[SearchRecord] = []
    frozen: Frozen | None = None

    @field_validator("settings")
    @classmethod
    def _drop_unasked_link(cls, settings: dict[str, Any]) -> dict[str, Any]:
        """Drop `link_days: 7`, the default that release 0.1.0 stored as if it had been set."""
        if settings.get("post", {}).get("link_days") == 7:
            del settings["post"]["link_days"]
        return settings


def read_installed_versions() -> dict[str, str]:
    """Return the versions of Python and of the main packages that are installed."""
    versions = {"python": platform.python_version()}
    for package in _RECORDED_PACKAGES:
        try:
            versions[package] = metadata.version(package)
        except metadata.PackageNotFoundError:
            continue
    return versions
