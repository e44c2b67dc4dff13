"""A run folder: its public tables, its manifest, and which stages are current."""

import hashlib
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from typing import Any, Generic

import pyarrow.parquet as pq
from pydantic import ValidationError

from adversem_core.config.settings import Settings
from adversem_core.errors import AdversemError, Damaged
from adversem_core.format_versions import refuse_if_newer
from adversem_core.progress import tell
from adversem_core.records import (
    Assignment,
    Claim,
    Explanation,
    Guess,
    Prediction,
    Record,
    Review,
    SetAside,
    SourceLink,
    TextRoles,
    Variant,
    from_table,
    schema_of,
    to_table,
)
from adversem_core.store.base import Store
from adversem_core.store.locations import store_at
from adversem_core.store.manifest import (
    FORMAT_VERSION,
    STAGES,
    Frozen,
    Manifest,
    StageName,
    StageRecord,
    installed_versions,
)
from adversem_core.store.seals import UNREADABLE, seal, unsealed
from adversem_core.store.series import followed

MANIFEST = "manifest.json"
REPORT_PAGE = "report.html"
REPORT_JSON = "report.json"
_ROWS_PER_GROUP = 5_000
_TO_RETRY = ("failed", "unanswered")


@dataclass(frozen=True, slots=True)
class Table(Generic[Record]):
    """A folder that holds one Parquet file, so that one rename replaces the whole table."""

    folder: str
    kind: type[Record]
    #: Columns that are left at their defaults, for a reader that has no use for them.
    unread: tuple[str, ...] = ()

    @property
    def file(self) -> str:
        return f"{self.folder}/part-0.parquet"


CLAIMS = Table("claims", Claim)
SET_ASIDE = Table("set_aside", SetAside)
SOURCES = Table("sources", SourceLink)
ASSIGNMENTS = Table("splits", Assignment)
VARIANTS = Table("variants", Variant)
VARIANTS_WITHOUT_GRAPHS = Table("variants", Variant, unread=("graph_before", "graph_after"))
ROLES = Table("roles", TextRoles)
PREDICTIONS = Table("predictions", Prediction)
EXPLANATIONS = Table("explanations", Explanation)
CLAIM_ONLY = Table("claim_only", Guess)
REVIEWS = Table("reviews", Review)

# What a stage publishes is withdrawn when an earlier one changes.
# Models stay: they are costly, carry their own keys, and count only when the manifest lists them.
_OUTPUTS: dict[StageName, tuple[str, ...]] = {
    "ingest": (CLAIMS.file, SET_ASIDE.file),
    "generate": (VARIANTS.file,),
    "train": (),
    "evaluate": (PREDICTIONS.file, EXPLANATIONS.file),
    "report": (REPORT_PAGE, "report.md", REPORT_JSON, "tables/conduct.csv", CLAIM_ONLY.file),
}
#: Every name that the report gives a file in `tables/`.
EXPORTS = re.compile(
    r"tables/((results|overall|averages|measures|contradictions|confusion|calibration|comparisons"
    r"|claim_only|slices|capabilities|not_bias|profile_slices|conduct|generation|llm|profile|cues)\.csv"
    r"|(accuracy|summary|attack_success|fall|false_support|false_refusal|contradictions|harm|averages"
    r"|claim_only|comparisons|slices|capabilities|not_bias|profile_slices|generation|conduct|llm"
    r"|profile|cues)(-(gold|selected|unlabelled|made))?\.tex)"
)


class Run:
    def __init__(self, store: Store) -> None:
        self.store = store

    @classmethod
    def open(cls, location: str | Path) -> "Run":
        """The run at *location*, which must exist."""
        run = cls(store_at(followed(location)))
        if not run.store.exists(MANIFEST):
            raise AdversemError(
                f"There is no run in {run.location}. "
                "Start one with: adversem ingest DATASET --out FOLDER"
            )
        run.manifest()
        return run

    @classmethod
    def find(cls, location: str | Path) -> "Run | None":
        """The run at *location*; None if the folder is missing or empty, so that one can start."""
        run = cls(store_at(location))
        if run.store.exists(MANIFEST):
            return cls.open(location)
        if run.store.names():
            raise AdversemError(
                f"{run.location} holds other files and is not an AdvERSEM run. "
                "Nothing was changed. Name a new or empty folder."
            )
        return None

    @classmethod
    def create(cls, location: str | Path) -> "Run":
        """The run at *location*, started if need be."""
        run = cls.find(location) or cls(store_at(location))
        with run.store.lease():
            if not run.store.exists(MANIFEST):
                run._save(Manifest(product="adversem", format_version=FORMAT_VERSION))
        return run

    @property
    def location(self) -> str:
        return self.store.location

    def manifest(self) -> Manifest:
        try:
            with self.store.reading(MANIFEST) as stream:
                refuse_if_newer(self.location, stored := stream.read(), FORMAT_VERSION)
            return Manifest.model_validate_json(stored)
        except ValidationError:
            raise AdversemError(
                f"{self.store.address(MANIFEST)} is not the manifest of an AdvERSEM run. "
                "Nothing was changed. Name a new or empty folder."
            ) from None

    def report(self) -> dict[str, Any]:
        try:
            return dict(json.loads(self.store.read(REPORT_JSON) or b""))
        except (ValueError, TypeError):
            raise Damaged(
                f"{self.store.address(REPORT_JSON)} is missing or damaged. "
                f"Delete it, and run: adversem report {self.location}"
            ) from None

    def finished(self, stage: StageName) -> StageRecord:
        """The record of a stage that a later one needs."""
        if record := self.manifest().stages.get(stage):
            return record
        arguments = "DATASET --out " if stage == "ingest" else ""
        raise AdversemError(
            f"The {stage} stage has not finished in {self.location}. "
            f"Run it first: adversem {stage} {arguments}{self.location}"
        )

    def require_not_frozen(self, stage: StageName) -> None:
        if frozen := self.manifest().frozen:
            raise AdversemError(
                f"{self.location} is the frozen test set {frozen.name} {frozen.version}, so {stage} "
                f"is refused. To test a judge on it: adversem evaluate {self.location} --judge SPEC"
            )

    def _sha256(self, name: str) -> str:
        with self.store.reading(name) as stream:
            return hashlib.sha256(stream.read()).hexdigest()

    def verify_if_frozen(self) -> None:
        frozen = self.manifest().frozen
        for name, digest in frozen.tables.items() if frozen else ():
            if self._sha256(name) != digest:
                raise AdversemError(
                    f"{self.store.address(name)} has changed since the set was frozen. "
                    "Use an untouched copy, or freeze a new version."
                )

    def freeze(self, name: str, version: str) -> None:
        tables = {file: self._sha256(file) for file in (CLAIMS.file, VARIANTS.file)}
        frozen = Frozen(name=name, version=version, tables=tables)
        self._save(self.manifest().model_copy(update={"frozen": frozen}))

    def current(self, stage: StageName, key: str) -> StageRecord | None:
        """The stage's record if it finished with this *key*, whole, so that nothing need be redone."""
        record = self.manifest().stages.get(stage)
        if record is None or record.key != key or any(map(record.counts.get, _TO_RETRY)):
            return None
        return record if all(map(self._is_whole, _OUTPUTS[stage])) else None

    def _is_whole(self, name: str) -> bool:
        if not self.store.exists(name):
            return False
        try:
            if name.endswith(".parquet"):
                with self.store.reading(name) as stream:
                    unsealed(stream)
        except UNREADABLE:
            tell(f"Warning: {self.store.address(name)} is damaged, so it is made again.")
            return False
        return True

    @contextmanager
    def replacing(self, stage: StageName) -> Iterator[None]:
        """Wrap the writing of a stage's outputs, and call `record` as the block's last step.

        The stage and those after it leave the manifest first, so a kill at any moment leaves a
        folder that claims no more than it holds.
        """
        with self.store.lease():
            later = STAGES[STAGES.index(stage) + 1 :]
            manifest = self.manifest()
            earlier = {s: r for s, r in manifest.stages.items() if s != stage and s not in later}
            self._save(manifest.model_copy(update={"stages": earlier}))
            for outdated in later:
                for name in _OUTPUTS[outdated]:
                    self.store.delete(name)
            self._delete_exports()
            if stage in ("ingest", "generate"):
                self.store.delete(ROLES.file)
            yield

    def record(self, stage: StageName, record: StageRecord, settings: Settings) -> StageRecord:
        """Declare a stage finished, with the settings that concern it."""
        manifest, record = self.manifest(), record.model_copy(update={"seed": settings.seed})
        concerned = settings.model_dump(mode="json", include={"seed", "limit", "llm", stage})
        update = {
            "stages": {**manifest.stages, stage: record},
            "settings": {**manifest.settings, **concerned},
            "given_settings": {
                section: values
                for section, values in manifest.given_settings.items()
                if section not in concerned
            },
            "versions": installed_versions(),
        }
        self._save(manifest.model_copy(update=update))
        return record

    def remember(self, given: Mapping[str, Mapping[str, Any]]) -> None:
        """Keep settings, by section, that no stage has run with yet."""
        manifest, kept = self.manifest(), {}
        for section in {**manifest.given_settings, **given}:
            values = {**manifest.given_settings.get(section, {}), **given.get(section, {})}
            used = manifest.settings.get(section, {}).items()
            if new := {name: value for name, value in values.items() if (name, value) not in used}:
                kept[section] = new
        if kept != manifest.given_settings:
            self._save(manifest.model_copy(update={"given_settings": kept}))

    def _delete_exports(self) -> None:
        """Delete the report's files in `tables/`, and none that a user has put there."""
        for name in filter(EXPORTS.fullmatch, self.store.names("tables")):
            self.store.delete(name)
        self.store.delete("tables/.index.json")  # on S3, release 0.1.0 listed them there

    def read(self, table: Table[Record]) -> Iterator[Record]:
        columns = [name for name in schema_of(table.kind).names if name not in table.unread]
        try:
            with self.store.reading(table.file) as stream:
                parquet = unsealed(stream)
                for batch in parquet.iter_batches(
                    _ROWS_PER_GROUP, None, columns, use_threads=False
                ):
                    yield from from_table(table.kind, batch)
        except UNREADABLE as error:
            raise Damaged(
                f"{self.store.address(table.file)} is damaged ({error}). "
                "Delete it and run its stage again."
            ) from error

    def write(self, table: Table[Record], rows: Iterable[Record]) -> None:
        remaining = iter(rows)
        with self.store.writing(table.file) as stream:
            with pq.ParquetWriter(stream, schema_of(table.kind), compression="zstd") as writer:
                while group := list(islice(remaining, _ROWS_PER_GROUP)):
                    writer.write_table(to_table(table.kind, group))
            seal(stream)

    def _save(self, manifest: Manifest) -> None:
        now = datetime.now(UTC).isoformat(timespec="seconds")
        text = manifest.model_copy(update={"updated_at": now}).model_dump_json(indent=2)
        with self.store.writing(MANIFEST) as stream:
            stream.write(f"{text}\n".encode())
