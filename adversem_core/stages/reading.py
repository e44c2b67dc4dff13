"""What ingest makes of a dataset, before anything is written."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from adversem_core.config import Settings, with_section
from adversem_core.errors import AdversemError
from adversem_core.ingest.dataset import SAMPLE, Dataset, read_source
from adversem_core.ingest.families import Dealt, deal
from adversem_core.ingest.files.sources import Source, opened
from adversem_core.ingest.gathering import gather
from adversem_core.ingest.paper import deal_as_the_paper
from adversem_core.ingest.profile import Profile, profile_of
from adversem_core.records import SetAside, SourceLink, Split
from adversem_core.stages.common import within_limit
from adversem_core.store.locations import cache_beside
from adversem_core.store.run import ASSIGNMENTS, Run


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
