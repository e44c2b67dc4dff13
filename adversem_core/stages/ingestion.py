"""The ingest stage: a dataset becomes the claims table and the table of rows set aside."""

import hashlib
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from operator import attrgetter
from pathlib import Path

from adversem_core.config import Settings
from adversem_core.errors import AdversemError
from adversem_core.generation.made_claims import with_made_claims
from adversem_core.hashing import content_key, source_key
from adversem_core.ingest.dataset import SAMPLE, Dataset, read_source
from adversem_core.ingest.families import Dealt, deal
from adversem_core.ingest.files.dumps import Dump
from adversem_core.ingest.files.sources import Source, opened
from adversem_core.ingest.gathering import gather
from adversem_core.ingest.paper import deal_as_the_paper
from adversem_core.ingest.profile import Profile, profile_of
from adversem_core.progress import tell
from adversem_core.records import Assignment, Claim, SetAside, SourceLink, Split
from adversem_core.review.labelling import labels_by_kind, stored_reviews, with_reviewed_labels
from adversem_core.stages.common import unchanged, within_limit
from adversem_core.store.manifest import StageRecord
from adversem_core.store.run import ASSIGNMENTS, CLAIMS, SET_ASIDE, SOURCES, Run

_CODE = ("ingest", "sentences", "semantics.discourse", "generation.made_claims")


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
    settings: Settings,
    dataset: str | Path | None = None,
    wiki: str | Path | None = None,
    inherited: Mapping[str, Split] | None = None,
    quickly: bool = False,
) -> Reading:
    """What ingest would make of a dataset. *quickly* leaves the evidence as the dataset has it."""
    with opened(dataset or SAMPLE, wiki) as source:
        store = _knowledge_store(settings, source)
        reading = _reading(settings, source, {**_splits_to_keep(settings), **(inherited or {})})
        return reading if quickly else _with_evidence(reading, settings, store)


def _reading(settings: Settings, source: Source, inherited: Mapping[str, Split]) -> Reading:
    read = read_source(source, settings.ingest)
    if settings.ingest.scrape and not any(c.url for e in read.entries for c in e.citations):
        raise AdversemError(f"{source.address} holds no links to fetch. Leave --scrape out.")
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


def _with_evidence(reading: Reading, settings: Settings, store: Dump | None) -> Reading:
    """After the splits are dealt, so that these depend on the dataset and not on the web."""
    gathered = gather(reading.dealt.claims, reading.dataset.entries, settings, store)
    if not gathered.claims:
        first = gathered.set_aside[0]
        raise AdversemError(
            f"No claim has evidence. In row {first.row}, {first.detail}. See docs/scraping.md."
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


def _knowledge_store(settings: Settings, source: Source) -> Dump | None:
    address = settings.ingest.knowledge_store
    return Dump.at(address, "--knowledge-store", source.scratch) if address else None


def ingest(
    run: Run, settings: Settings, dataset: str | Path | None = None, wiki: str | Path | None = None
) -> StageRecord:
    """Read *dataset*, or the bundled sample; *wiki* resolves FEVER's pointers."""
    with run.store.lease():
        run.require_not_frozen("ingest")
        started = time.monotonic()
        with opened(dataset or SAMPLE, wiki) as source:
            store = _knowledge_store(settings, source)
            inputs = _input_keys(source, store)
            key = content_key(
                inputs,
                settings.model_dump(mode="json", include={"seed", "limit", "ingest", "scrape"}),
                settings.generate.claims_from_evidence,
            )
            if record := unchanged(run, "ingest", key):
                return record
            inherited = {**_splits_to_keep(settings), **inherited_splits(run)}
            reading = _with_evidence(_reading(settings, source, inherited), settings, store)
        claims = claims_of(reading, settings, run)
        details = {
            "dataset": source.title if dataset else "the bundled sample",
            "is_sample": dataset is None,
            "format": reading.dataset.format,
            "columns": reading.dataset.columns,
            "warnings": [*reading.dataset.warnings, *reading.profile().warnings],
            "reviewed": labels_by_kind(claims),
            "claims_key": _key_of(claims),
        }
        with run.replacing("ingest"):
            run.write(
                ASSIGNMENTS, (Assignment(*pair) for pair in reading.dealt.assignments.items())
            )
            run.write(SET_ASIDE, reading.set_aside)
            if reading.links:
                run.write(SOURCES, reading.links)
            else:
                run.store.delete(SOURCES.folder)
            run.write(CLAIMS, claims)
            record = StageRecord(
                key=key,
                inputs=inputs,
                counts={**_counts(reading), "made": len(claims) - len(reading.dealt.claims)},
                details=details,
                seconds=time.monotonic() - started,
            )
            run.record("ingest", record, settings)
    _tell_of(record, reading)
    return record


def claims_of(reading: Reading, settings: Settings, run: Run | None) -> list[Claim]:
    """The rows with any labels from review, and the claims made for those that came with none."""
    dealt, per_row = reading.dealt, settings.generate.claims_from_evidence
    claims = with_made_claims(dealt.claims, per_row, settings.seed, dealt.assignments)
    return with_reviewed_labels(claims, stored_reviews(run) if run else [])


def inherited_splits(run: Run) -> dict[str, Split]:
    if not run.store.exists(ASSIGNMENTS.file):
        return {}
    return {assignment.tie: assignment.split for assignment in run.read(ASSIGNMENTS)}


def _splits_to_keep(settings: Settings) -> dict[str, Split]:
    earlier = settings.ingest.splits_from
    return inherited_splits(Run.open(earlier)) if earlier else {}


def _input_keys(source: Source, store: Dump | None) -> dict[str, str]:
    code = [source_key(f"adversem_core.{module}") for module in _CODE]
    keys = {"code": content_key(code), "dataset": source.key()}
    if source.wiki:
        keys["wiki"] = Dump.at(source.wiki, "--wiki", source.scratch).key()
    return keys | ({"knowledge_store": store.key()} if store else {})


def _key_of(claims: Sequence[Claim]) -> str:
    values, digest = attrgetter(*(each.name for each in fields(Claim))), hashlib.sha256()
    for claim in claims:
        digest.update(content_key(values(claim)).encode())
    return content_key(digest.hexdigest())


def _counts(reading: Reading) -> dict[str, int]:
    claims = reading.dealt.claims
    splits = Counter(claim.split for claim in claims)
    return {
        "rows": len(claims) + len(reading.set_aside),
        "claims": len(claims),
        "set_aside": len(reading.set_aside),
        **({"links": len(reading.links), "failed": reading.failed_links} if reading.links else {}),
        "families": len({claim.family_id for claim in claims}),
        **{split.value: splits[split] for split in Split},
    }


def _tell_of(record: StageRecord, reading: Reading) -> None:
    counts = record.counts
    tell(
        f"ingest: {counts['claims']:,} claims from {counts['rows']:,} rows "
        f"({', '.join(f'{counts[split]:,} {split}' for split in Split)})"
    )
    if counts["made"]:
        tell(f"  {counts['made']:,} supported claims made from the evidence of rows with no label")
    if reviewed := sum(record.details["reviewed"].values()):
        tell(f"  {reviewed:,} claims labelled by review")
    for reason, rows in Counter(row.reason for row in reading.set_aside).most_common():
        tell(f"  {rows:,} set aside: {reason}")
    for warning in record.details["warnings"]:
        tell(f"  warning: {warning}")
