"""The steps of ingest in order (open, read, split, gather evidence), with nothing written."""

import atexit
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from adversem_core.config.settings import Settings, with_section
from adversem_core.errors import AdversemError
from adversem_core.hashing import content_key
from adversem_core.ingest.dataset import SAMPLE, Dataset
from adversem_core.ingest.documents import read_tables_or_documents
from adversem_core.ingest.evidence import gather_evidence
from adversem_core.ingest.files.sources import DatasetSource, open_source
from adversem_core.ingest.profile import DatasetProfile, profile_dataset
from adversem_core.ingest.splits import (
    AssignedClaims,
    assign_paper_splits,
    assign_splits,
    hash_text,
)
from adversem_core.records import SetAside, SourceLink, Split
from adversem_core.store.locations import locate_shared_cache
from adversem_core.store.run import ASSIGNMENTS, CLAIMS, RunFolder
from adversem_core.subsets import sample_to_limit
from adversem_core.text.formatting import format_count


class NoLinks(AdversemError):
    """Evidence is to be fetched for a dataset that cites nothing."""


@dataclass(frozen=True, slots=True)
class IngestResult:
    """The claims that ingest made of a dataset, the rows set aside, and the links fetched."""

    dataset: Dataset
    assigned: AssignedClaims
    set_aside: list[SetAside]
    links: list[SourceLink] = field(default_factory=list)
    failed_links: int = 0

    def profile(self) -> DatasetProfile:
        """Return the claims' lengths, duplicates and warnings."""
        return profile_dataset(self.assigned.claims, self.set_aside)


def read_claims(
    settings: Settings, dataset: str | Path | None = None, wiki: str | Path | None = None
) -> IngestResult:
    """Return what ingest would make of a dataset, or of the bundled sample, in a new run."""
    with open_source(dataset or SAMPLE, wiki, settings.ingest.knowledge_store) as source:
        return _add_evidence(_read_and_split(settings, source, {}), settings, source)


def set_page_cache(settings: Settings, run: str) -> Settings:
    """Return settings in which a run on S3 caches its pages there too, unless a cache is set."""
    cache = settings.scrape.cache or locate_shared_cache(run, "page-cache")
    return with_section(settings, "scrape", cache=cache)


def _read_and_split(
    settings: Settings, source: DatasetSource, inherited: Mapping[str, Split]
) -> IngestResult:
    if earlier := settings.ingest.splits_from:
        inherited = {**_read_assignments(RunFolder.open(earlier)), **inherited}
    dataset = read_tables_or_documents(source, settings.ingest)
    if settings.ingest.scrape and not any(c.url for e in dataset.entries for c in e.citations):
        raise NoLinks(f"{source.address} holds no links to fetch. Leave --scrape out.")
    entries = sample_to_limit(dataset.entries, settings, lambda entry: entry.claim_id)
    if settings.ingest.method == "paper":
        assigned = assign_paper_splits(
            entries, dataset.format, settings.ingest, settings.seed, inherited, dataset.warnings
        )
    else:
        assigned = assign_splits(entries, settings.ingest, settings.seed, inherited)
    if not assigned.claims:
        raise AdversemError(f"No row of {source.address} is left: {assigned.set_aside[0].reason}.")
    chosen = {entry.claim_id for entry in entries}
    over_limit = [
        entry.set_aside("it is beyond the limit on claims")
        for entry in dataset.entries
        if entry.claim_id not in chosen
    ]
    set_aside = [*dataset.set_aside, *over_limit, *assigned.set_aside]
    return IngestResult(dataset, assigned, _sort_by_position(set_aside))


def _add_evidence(result: IngestResult, settings: Settings, source: DatasetSource) -> IngestResult:
    """Gather evidence. This follows splitting, so that the splits do not depend on the web."""
    gathered = gather_evidence(
        result.assigned.claims, result.dataset.entries, settings, source.knowledge_store
    )
    if not gathered.claims:
        first = gathered.set_aside[0]
        raise AdversemError(
            f"No claim has evidence. In row {first.row}, {first.detail}. See docs/datasets.md."
        )
    result.dataset.warnings += gathered.warnings
    return IngestResult(
        result.dataset,
        replace(result.assigned, claims=gathered.claims),
        _sort_by_position([*result.set_aside, *gathered.set_aside]),
        gathered.links,
        gathered.failed,
    )


def _sort_by_position(rows: list[SetAside]) -> list[SetAside]:
    return sorted(rows, key=lambda row: (row.file or "", row.row))


def _read_assignments(run: RunFolder | None) -> dict[str, Split]:
    if run is None or not run.store.exists(ASSIGNMENTS.file):
        return {}
    return {assignment.tie: assignment.split for assignment in run.read(ASSIGNMENTS)}


@dataclass(slots=True)
class OpenDataset:
    """A dataset that has been fetched, unpacked and hashed. It remembers its last result."""

    source: DatasetSource
    file_stats: list[tuple[int, int] | None]
    keys: dict[str, str]
    _last_result: tuple[str, IngestResult] | None = None

    def read(self, settings: Settings, run: RunFolder | None) -> IngestResult:
        """Return the claims and splits that *run* would get, with no evidence gathered yet."""
        inherited = _read_assignments(run)
        relevant = settings.model_dump(mode="json", include={"seed", "limit", "ingest"})
        key = content_key(relevant, inherited)
        if self._last_result is None or self._last_result[0] != key:
            self._last_result = key, _read_and_split(settings, self.source, inherited)
        return self._last_result[1]


# The checks before a run open the dataset just before its ingest stage does. Once is enough.
_kept_open: dict[tuple[str, ...], OpenDataset] = {}
_closing = ExitStack()
atexit.register(_closing.close)


@contextmanager
def open_for_checks(
    settings: Settings, dataset: str | Path | None, wiki: str | Path | None
) -> Iterator[OpenDataset]:
    """Open a dataset for the preflight checks. If they pass, it stays open for the ingest stage."""
    _closing.close()
    with ExitStack() as stack:
        found = stack.enter_context(open_or_reuse(settings, dataset, wiki))
        yield found
        _kept_open[_make_dataset_key(settings, dataset, wiki)] = found
        _closing.push(stack.pop_all())
        _closing.callback(_kept_open.clear)


@contextmanager
def open_or_reuse(
    settings: Settings, dataset: str | Path | None, wiki: str | Path | None
) -> Iterator[OpenDataset]:
    """Open a dataset, or reuse the one that the checks left open if its files are unchanged."""
    with _closing.pop_all():
        kept = _kept_open.get(_make_dataset_key(settings, dataset, wiki))
        if kept and kept.file_stats == _stat_files(kept.source):
            yield kept
            return
    with open_source(dataset or SAMPLE, wiki, settings.ingest.knowledge_store) as source:
        yield OpenDataset(source, _stat_files(source), source.hash_contents())


def read_for_run(run: RunFolder, settings: Settings, dataset: OpenDataset) -> IngestResult:
    """Return the claims that *run* gets from the dataset, with their evidence gathered."""
    result = dataset.read(settings, run)
    return _add_evidence(result, set_page_cache(settings, run.location), dataset.source)


def _make_dataset_key(
    settings: Settings, dataset: str | Path | None, wiki: str | Path | None
) -> tuple[str, ...]:
    return str(dataset), str(wiki), str(settings.ingest.knowledge_store)


def _stat_files(source: DatasetSource) -> list[tuple[int, int] | None]:
    found = (file.path.stat() if file.path.exists() else None for file in source.files)
    return [each and (each.st_size, each.st_mtime_ns) for each in found]


def require_related(run: RunFolder, settings: Settings, dataset: OpenDataset) -> None:
    """Raise if *run* holds the claims of another dataset, which ingest would overwrite.

    Two datasets are related if at least half of the smaller is in the other.
    """
    record = run.manifest().stages.get("ingest")
    if record is None or settings.replace or dataset.keys.items() <= record.inputs.items():
        return
    try:
        old = [claim for claim in run.read(CLAIMS) if claim.is_row]
    except AdversemError:  # the table is lost, and ingest is how it is made again
        return
    new = dataset.read(settings, run).dataset.entries
    before, after = ({hash_text(row.claim) for row in rows} for rows in (old, new))
    shared = len(before & after)
    address_key = content_key(dataset.source.address)
    is_same_file = record.details["dataset"] == dataset.source.title and (
        record.details.get("address_key", address_key) == address_key  # release 0.1.0 kept none
    )
    if is_same_file:  # its claims may have been reworded
        evidence = {entry.evidence for entry in new if entry.evidence}
        shared = max(shared, sum(claim.evidence in evidence for claim in old))
    if 2 * shared < min(len(before), len(after)):
        raise AdversemError(
            f"{run.location} holds {format_count(len(before), 'claim')} from {record.details['dataset']}, "
            f"and {dataset.source.address} has only {shared:,} of them. Nothing was changed. Name "
            "a new folder with --out, or give --replace to discard this run's claims and results."
        )
