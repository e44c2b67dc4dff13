"""What ingest makes of a dataset, before anything is written."""

import atexit
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from adversem_core.config.settings import Settings, with_section
from adversem_core.errors import AdversemError
from adversem_core.hashing import content_key
from adversem_core.ingest.dataset import SAMPLE, Dataset, read_source
from adversem_core.ingest.families import Dealt, deal, text_key
from adversem_core.ingest.files.sources import Source, opened
from adversem_core.ingest.gathering import gather
from adversem_core.ingest.paper import deal_as_the_paper
from adversem_core.ingest.profile import Profile, profile_of
from adversem_core.records import SetAside, SourceLink, Split
from adversem_core.store.locations import cache_beside
from adversem_core.store.run import ASSIGNMENTS, CLAIMS, Run
from adversem_core.subsets import within_limit
from adversem_core.text.counting import counted


class NoLinks(AdversemError):
    """Evidence is to be fetched for a dataset that cites nothing."""


@dataclass(frozen=True, slots=True)
class Reading:
    dataset: Dataset
    dealt: Dealt
    set_aside: list[SetAside]
    links: list[SourceLink] = field(default_factory=list)
    failed_links: int = 0

    def profile(self) -> Profile:
        return profile_of(self.dealt.claims, self.set_aside)


def read_claims(
    settings: Settings, dataset: str | Path | None = None, wiki: str | Path | None = None
) -> Reading:
    """What ingest would make of a dataset in a new run."""
    with opened(dataset or SAMPLE, wiki, settings.ingest.knowledge_store) as source:
        return with_evidence(dealt_out(settings, source, {}), settings, source)


def with_page_cache(settings: Settings, run: str) -> Settings:
    """A run on S3 keeps its pages there too, unless a cache is set."""
    cache = settings.scrape.cache or cache_beside(run, "page-cache")
    return with_section(settings, "scrape", cache=cache)


def dealt_out(settings: Settings, source: Source, inherited: Mapping[str, Split]) -> Reading:
    if earlier := settings.ingest.splits_from:
        inherited = {**inherited_splits(Run.open(earlier)), **inherited}
    read = read_source(source, settings.ingest)
    if settings.ingest.scrape and not any(c.url for e in read.entries for c in e.citations):
        raise NoLinks(f"{source.address} holds no links to fetch. Leave --scrape out.")
    entries = within_limit(read.entries, settings, lambda entry: entry.claim_id)
    if settings.ingest.method == "paper":
        dealt = deal_as_the_paper(
            entries, read.format, settings.ingest, settings.seed, inherited, read.warnings
        )
    else:
        dealt = deal(entries, settings.ingest, settings.seed, inherited)
    if not dealt.claims:
        raise AdversemError(f"No row of {source.address} is left: {dealt.set_aside[0].reason}.")
    chosen = {entry.claim_id for entry in entries}
    beyond = [
        entry.set_aside("it is beyond the limit on claims")
        for entry in read.entries
        if entry.claim_id not in chosen
    ]
    set_aside = [*read.set_aside, *beyond, *dealt.set_aside]
    return Reading(read, dealt, _in_order(set_aside))


def with_evidence(reading: Reading, settings: Settings, source: Source) -> Reading:
    """After the splits are dealt, so that these depend on the dataset and not on the web."""
    gathered = gather(
        reading.dealt.claims, reading.dataset.entries, settings, source.knowledge_store
    )
    if not gathered.claims:
        first = gathered.set_aside[0]
        raise AdversemError(
            f"No claim has evidence. In row {first.row}, {first.detail}. See docs/datasets.md."
        )
    reading.dataset.warnings += gathered.warnings
    return Reading(
        reading.dataset,
        replace(reading.dealt, claims=gathered.claims),
        _in_order([*reading.set_aside, *gathered.set_aside]),
        gathered.links,
        gathered.failed,
    )


def _in_order(rows: list[SetAside]) -> list[SetAside]:
    return sorted(rows, key=lambda row: (row.file or "", row.row))


def inherited_splits(run: Run | None) -> dict[str, Split]:
    if run is None or not run.store.exists(ASSIGNMENTS.file):
        return {}
    return {assignment.tie: assignment.split for assignment in run.read(ASSIGNMENTS)}


@dataclass(slots=True)
class Opened:
    """A dataset that has been fetched, unpacked and hashed, and its last reading."""

    source: Source
    stamps: list[tuple[int, int] | None]
    keys: dict[str, str]
    _last: tuple[str, Reading] | None = None

    def reading(self, settings: Settings, run: Run | None) -> Reading:
        """What ingest would make of it in *run*, but with nothing fetched or selected."""
        inherited = inherited_splits(run)
        concerned = settings.model_dump(mode="json", include={"seed", "limit", "ingest"})
        key = content_key(concerned, inherited)
        if self._last is None or self._last[0] != key:
            self._last = key, dealt_out(settings, self.source, inherited)
        return self._last[1]


# The checks before a run open the dataset just before its ingest stage does. Once is enough.
_kept_open: dict[tuple[str, ...], Opened] = {}
_closing = ExitStack()
atexit.register(_closing.close)


@contextmanager
def opened_ahead(
    settings: Settings, dataset: str | Path | None, wiki: str | Path | None
) -> Iterator[Opened]:
    """For the checks. If they pass, the dataset stays open for the ingest stage."""
    _closing.close()
    with ExitStack() as stack:
        found = stack.enter_context(opened_once(settings, dataset, wiki))
        yield found
        _kept_open[_name(settings, dataset, wiki)] = found
        _closing.push(stack.pop_all())
        _closing.callback(_kept_open.clear)


@contextmanager
def opened_once(
    settings: Settings, dataset: str | Path | None, wiki: str | Path | None
) -> Iterator[Opened]:
    """As the checks left it, if they did and its files have not changed since."""
    with _closing.pop_all():
        kept = _kept_open.get(_name(settings, dataset, wiki))
        if kept and kept.stamps == _stamps(kept.source):
            yield kept
            return
    with opened(dataset or SAMPLE, wiki, settings.ingest.knowledge_store) as source:
        yield Opened(source, _stamps(source), source.keys())


def read_into(run: Run, settings: Settings, dataset: Opened) -> Reading:
    reading = dataset.reading(settings, run)
    return with_evidence(reading, with_page_cache(settings, run.location), dataset.source)


def _name(
    settings: Settings, dataset: str | Path | None, wiki: str | Path | None
) -> tuple[str, ...]:
    return str(dataset), str(wiki), str(settings.ingest.knowledge_store)


def _stamps(source: Source) -> list[tuple[int, int] | None]:
    found = (file.path.stat() if file.path.exists() else None for file in source.files)
    return [each and (each.st_size, each.st_mtime_ns) for each in found]


def require_related(run: Run, settings: Settings, dataset: Opened) -> None:
    """Raise unless at least half of the smaller of the two datasets is in the other."""
    record = run.manifest().stages.get("ingest")
    if record is None or settings.replace or dataset.keys.items() <= record.inputs.items():
        return
    try:
        old = [claim for claim in run.read(CLAIMS) if claim.made_from is None]
    except AdversemError:  # the table is lost, and ingest is how it is made again
        return
    new = dataset.reading(settings, run).dataset.entries
    before, after = ({text_key(row.claim) for row in rows} for rows in (old, new))
    shared = len(before & after)
    if record.details["dataset"] == dataset.source.title:  # its claims may have been reworded
        evidence = {entry.evidence for entry in new if entry.evidence}
        shared = max(shared, sum(claim.evidence in evidence for claim in old))
    if 2 * shared < min(len(before), len(after)):
        raise AdversemError(
            f"{run.location} holds {counted(len(before), 'claim')} from {record.details['dataset']}, "
            f"and {dataset.source.address} has only {shared:,} of them. Nothing was changed. Name "
            "a new folder with --out, or give --replace to discard this run's claims and results."
        )
