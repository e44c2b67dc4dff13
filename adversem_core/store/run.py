"""A run folder: its tables, its manifest, its finished stages, and the settings that it keeps."""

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

from adversem_core.config.settings import SearchSettings, Settings
from adversem_core.errors import AdversemError, Damaged, refuse_if_newer
from adversem_core.progress import log_progress
from adversem_core.records import (
    Assignment,
    Claim,
    Explanation,
    Guess,
    Prediction,
    Record,
    Review,
    Search,
    SearchStep,
    Sentence,
    SentencePrediction,
    SetAside,
    SourceLink,
    TextRoles,
    Variant,
    build_schema,
    from_table,
    to_table,
)
from adversem_core.store.base import Store
from adversem_core.store.checksums import UNREADABLE, open_verified, write_checksum
from adversem_core.store.locations import open_store
from adversem_core.store.manifest import (
    FORMAT_VERSION,
    STAGES,
    Frozen,
    Manifest,
    SearchRecord,
    StageName,
    StageRecord,
    read_installed_versions,
)
from adversem_core.store.series import resolve_latest

MANIFEST = "manifest.json"
REPORT_PAGE = "report.html"
REPORT_JSON = "report.json"
GATE_SUMMARY = "gate.md"
_ROWS_PER_GROUP = 5_000
_TO_RETRY = ("failed", "unanswered")
#: The settings, by section, that hold for one command only. The ledger keeps the cost cap.
_NOT_CARRIED = {
    "llm": {"delivery", "offline_folder", "confirmed", "max_cost"},
    "post": {"enabled"},
    "evaluate": {"afresh"},
    "dask": {"workers", "scheduler"},
    "search": set(SearchSettings.model_fields),
}


@dataclass(frozen=True, slots=True)
class StoredTable(Generic[Record]):
    """A table is a folder with one Parquet file, so that one rename replaces all of it."""

    folder: str
    kind: type[Record]
    #: Columns that are left at their defaults, for a reader that has no use for them.
    unread: tuple[str, ...] = ()

    @property
    def file(self) -> str:
        return f"{self.folder}/part-0.parquet"


CLAIMS = StoredTable("claims", Claim)
SENTENCES = StoredTable("sentences", Sentence)
SET_ASIDE = StoredTable("set_aside", SetAside)
SOURCES = StoredTable("sources", SourceLink)
ASSIGNMENTS = StoredTable("splits", Assignment)
VARIANTS = StoredTable("variants", Variant)
VARIANTS_WITHOUT_GRAPHS = StoredTable("variants", Variant, unread=("graph_before", "graph_after"))
ROLES = StoredTable("roles", TextRoles)
PREDICTIONS = StoredTable("predictions", Prediction)
SENTENCE_PREDICTIONS = StoredTable("sentence_predictions", SentencePrediction)
EXPLANATIONS = StoredTable("explanations", Explanation)
CLAIM_ONLY = StoredTable("claim_only", Guess)
SEARCHES = StoredTable("searches", Search)
SEARCH_STEPS = StoredTable("search_steps", SearchStep)
SEARCH_PREDICTIONS = StoredTable("search_predictions", Prediction)
REVIEWS = StoredTable("reviews", Review)

# A stage's outputs are deleted when an earlier stage changes.
# Models stay: they are costly, carry their own keys, and count only when the manifest lists them.
_OUTPUTS: dict[StageName, tuple[str, ...]] = {
    "ingest": (CLAIMS.file, SENTENCES.file, SET_ASIDE.file),
    "generate": (VARIANTS.file,),
    "train": (),
    "evaluate": (PREDICTIONS.file, SENTENCE_PREDICTIONS.file, EXPLANATIONS.file),
    "report": (REPORT_PAGE, "report.md", REPORT_JSON, "tables/conduct.csv", CLAIM_ONLY.file),
}
#: Every name that the report gives a file in `tables/`.
EXPORTS = re.compile(
    r"tables/((results|overall|averages|measures|contradictions|confusion|calibration|comparisons"
    r"|claim_only|slices|capabilities|not_bias|profile_slices|baselines"
    r"|ranking|thresholds|agreement|blind_spots|suspects|disputed"
    r"|conduct|generation|llm|profile|cues|worst_case|recipes)\.csv"
    r"|(accuracy|summary|attack_success|fall|false_support|false_refusal|contradictions|harm|averages"
    r"|claim_only|comparisons|slices|capabilities|not_bias|profile_slices|generation|conduct|llm"
    r"|profile|cues|ranking|thresholds|agreement|worst_case|carry_over)(-(gold|selected|unlabelled|made))?\.tex)"
)


class RunFolder:
    """`RunFolder` reads and writes a run's tables and manifest. The public `Run` wraps it."""

    def __init__(self, store: Store) -> None:
        self.store = store

    @classmethod
    def open(cls, location: str | Path) -> "RunFolder":
        """Open the run at *location*, which must exist."""
        run = cls(open_store(resolve_latest(location)))
        if not run.store.exists(MANIFEST):
            raise AdversemError(
                f"There is no run in {run.location}. "
                "Start one with: adversem ingest DATASET --out FOLDER"
            )
        run.manifest()
        return run

    @classmethod
    def find(cls, location: str | Path) -> "RunFolder | None":
        """Open the run at *location*, or return None if the folder is missing or empty."""
        run = cls(open_store(location))
        if run.store.exists(MANIFEST):
            return cls.open(location)
        if run.store.list_folder():
            raise AdversemError(
                f"{run.location} holds other files and is not an AdvERSEM run. "
                "Nothing was changed. Name a new or empty folder."
            )
        return None

    @classmethod
    def create(cls, location: str | Path) -> "RunFolder":
        """Open the run at *location*, or start one if the folder is missing or empty."""
        run = cls.find(location) or cls(open_store(location))
        with run.store.lease():
            if not run.store.exists(MANIFEST):
                run._save(Manifest(product="adversem", format_version=FORMAT_VERSION))
        return run

    @property
    def location(self) -> str:
        return self.store.location

    def manifest(self) -> Manifest:
        """Read the manifest, or raise if it is invalid or from a later release."""
        try:
            with self.store.open_read(MANIFEST) as stream:
                refuse_if_newer(self.location, stored := stream.read(), FORMAT_VERSION)
            return Manifest.model_validate_json(stored)
        except ValidationError:
            raise AdversemError(
                f"{self.store.address(MANIFEST)} is not the manifest of an AdvERSEM run. "
                "Nothing was changed. Name a new or empty folder."
            ) from None

    def report(self) -> dict[str, Any]:
        """Read `report.json`, or raise `Damaged`."""
        try:
            return dict(json.loads(self.store.read(REPORT_JSON) or b""))
        except (ValueError, TypeError):
            raise Damaged(
                f"{self.store.address(REPORT_JSON)} is missing or damaged. "
                f"Delete it, and run: adversem report {self.location}"
            ) from None

    def require_finished(self, stage: StageName) -> StageRecord:
        """Return the record of *stage*, or raise if the stage has not finished."""
        if record := self.manifest().stages.get(stage):
            return record
        arguments = "DATASET --out " if stage == "ingest" else ""
        raise AdversemError(
            f"The {stage} stage has not finished in {self.location}. "
            f"Run it first: adversem {stage} {arguments}{self.location}"
        )

    def require_not_frozen(self, stage: StageName) -> None:
        """Raise if the run is a frozen test set, which *stage* would change."""
        if frozen := self.manifest().frozen:
            raise AdversemError(
                f"{self.location} is the frozen test set {frozen.name} {frozen.version}, so {stage} "
                f"is refused. To test a judge on it: adversem evaluate {self.location} --judge SPEC"
            )

    def _hash_file(self, name: str) -> str:
        with self.store.open_read(name) as stream:
            return hashlib.sha256(stream.read()).hexdigest()

    def verify_if_frozen(self) -> None:
        """Raise if the run is a frozen test set whose tables have changed."""
        frozen = self.manifest().frozen
        for name, digest in frozen.tables.items() if frozen else ():
            if self._hash_file(name) != digest:
                raise AdversemError(
                    f"{self.store.address(name)} has changed since the set was frozen. "
                    "Use an untouched copy, or freeze a new version."
                )

    def freeze(self, name: str, version: str) -> None:
        """Mark the run as a frozen test set, and record the hashes of its claims and variants."""
        tables = {file: self._hash_file(file) for file in (CLAIMS.file, VARIANTS.file)}
        frozen = Frozen(name=name, version=version, tables=tables)
        self._save(self.manifest().model_copy(update={"frozen": frozen}))

    def find_current_record(self, stage: StageName, key: str) -> StageRecord | None:
        """Return the stage's record if there is nothing to redo, or else None.

        The stage must have finished with this *key*, with no rows to retry and its outputs intact.
        """
        record = self.manifest().stages.get(stage)
        if record is None or record.key != key or any(map(record.counts.get, _TO_RETRY)):
            return None
        return record if self.is_intact(*_OUTPUTS[stage]) else None

    def is_intact(self, *names: str) -> bool:
        """Tell whether each of these files exists, and if it is a table, is undamaged."""
        return all(map(self._is_intact, names))

    def _is_intact(self, name: str) -> bool:
        if not self.store.exists(name):
            return False
        try:
            if name.endswith(".parquet"):
                with self.store.open_read(name) as stream:
                    open_verified(stream)
        except UNREADABLE:
            log_progress(f"Warning: {self.store.address(name)} is damaged, so it is made again.")
            return False
        return True

    @contextmanager
    def replace_outputs(self, stage: StageName) -> Iterator[None]:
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
            self.store.delete(GATE_SUMMARY)
            if stage in ("ingest", "generate"):
                self.store.delete(ROLES.file)
            if stage != "report":
                self.store.delete(SEARCH_PREDICTIONS.file)
            if stage == "ingest":
                self.delete_searches()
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
            "versions": read_installed_versions(),
        }
        self._save(manifest.model_copy(update=update))
        return record

    def record_searches(self, records: list[SearchRecord]) -> None:
        """Declare which searches the run holds."""
        self._save(self.manifest().model_copy(update={"searches": records}))

    def delete_searches(self) -> None:
        """Delete the searches, whose claims have changed. Their verdicts stay cached."""
        if self.manifest().searches:
            log_progress("  The run's searches are outdated, and removed. Their verdicts are kept.")
            self.record_searches([])
        for table in (SEARCHES, SEARCH_STEPS, SEARCH_PREDICTIONS):
            self.store.delete(table.file)

    def save_given_settings(self, given: Mapping[str, Mapping[str, Any]]) -> None:
        """Store the settings, by section, that no stage has run with yet."""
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
        for name in filter(EXPORTS.fullmatch, self.store.list_folder("tables")):
            self.store.delete(name)
        self.store.delete("tables/.index.json")  # on S3, release 0.1.0 listed them there

    def read(self, table: StoredTable[Record]) -> Iterator[Record]:
        """Yield the rows of *table*, or raise `Damaged`."""
        columns = [name for name in build_schema(table.kind).names if name not in table.unread]
        try:
            with self.store.open_read(table.file) as stream:
                parquet = open_verified(stream)
                for batch in parquet.iter_batches(
                    _ROWS_PER_GROUP, None, columns, use_threads=False
                ):
                    yield from from_table(table.kind, batch)
        except UNREADABLE as error:
            raise Damaged(
                f"{self.store.address(table.file)} is damaged ({error}). "
                "Delete it and run its stage again."
            ) from error

    def read_if_stored(self, table: StoredTable[Record]) -> Iterator[Record]:
        """Yield the rows of a table that a run may lack, as one from an earlier release does."""
        if self.store.exists(table.file):
            yield from self.read(table)

    def write(self, table: StoredTable[Record], rows: Iterable[Record]) -> None:
        """Replace *table* with *rows* atomically."""
        remaining = iter(rows)
        with self.store.open_write(table.file) as stream:
            with pq.ParquetWriter(stream, build_schema(table.kind), compression="zstd") as writer:
                while group := list(islice(remaining, _ROWS_PER_GROUP)):
                    writer.write_table(to_table(table.kind, group))
            write_checksum(stream)

    def _save(self, manifest: Manifest) -> None:
        now = datetime.now(UTC).isoformat(timespec="seconds")
        text = manifest.model_copy(update={"updated_at": now}).model_dump_json(indent=2)
        with self.store.open_write(MANIFEST) as stream:
            stream.write(f"{text}\n".encode())


def save_carried_settings(
    run: RunFolder, settings: Settings, stage: StageName | None = None
) -> None:
    """Store the explicit *settings* for later commands. *stage* stores its own once it has run."""
    named = settings.model_dump(mode="json", exclude_unset=True, exclude=_NOT_CARRIED)
    run.save_given_settings(
        {s: values for s, values in named.items() if isinstance(values, dict) and s != stage}
    )


def load_carried_settings(run: RunFolder | None) -> dict[str, Any]:
    """Return the settings that *run* has stored, except those that hold for one command only."""
    manifest = run and run.manifest()
    stored: dict[str, Any] = {**manifest.settings, "limit": None} if manifest else {}
    for section, values in manifest.given_settings.items() if manifest else ():
        stored[section] = {**stored.get(section, {}), **values}
    for section, names in _NOT_CARRIED.items():
        stored[section] = {k: v for k, v in stored.get(section, {}).items() if k not in names}
    if run and stored["evaluate"].get("split") == "all" and _has_untested_judges(run):
        # The split `all` would test the run's own judges on their training data.
        stored["evaluate"]["split"] = None
    return stored


def _has_untested_judges(run: RunFolder) -> bool:
    stages = run.manifest().stages
    return "train" in stages and not (
        "evaluate" in stages and stages["train"].details.keys() <= stages["evaluate"].inputs.keys()
    )
