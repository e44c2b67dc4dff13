"""The ingest stage: a dataset becomes the claims table and the table of rows set aside."""

import hashlib
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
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
from adversem_core.ingest.paper import deal_as_the_paper
from adversem_core.ingest.profile import Profile, profile_of
from adversem_core.progress import tell
from adversem_core.records import Assignment, Claim, SetAside, Split
from adversem_core.review.labelling import labels_by_kind, stored_reviews, with_reviewed_labels
from adversem_core.stages.common import unchanged, within_limit
from adversem_core.store.manifest import StageRecord
from adversem_core.store.run import ASSIGNMENTS, CLAIMS, SET_ASIDE, Run

_CODE = ("ingest", "sentences", "semantics.discourse", "generation.made_claims")


@dataclass(frozen=True, slots=True)
class Reading:
    dataset: Dataset
    dealt: Dealt
    set_aside: list[SetAside]

    def profile(self) -> Profile:
        return profile_of(self.dealt.claims, self.set_aside)


def read_claims(
    settings: Settings,
    dataset: str | Path | None = None,
    wiki: str | Path | None = None,
    inherited: Mapping[str, Split] | None = None,
) -> Reading:
    """What ingest would make of a dataset, with nothing written."""
    with opened(dataset or SAMPLE, wiki) as source:
        return _reading(settings, source, {**_splits_to_keep(settings), **(inherited or {})})


def _reading(settings: Settings, source: Source, inherited: Mapping[str, Split]) -> Reading:
    read = read_source(source, settings.ingest)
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
    return Reading(read, dealt, sorted(set_aside, key=lambda row: (row.file or "", row.row)))


def ingest(
    run: Run, settings: Settings, dataset: str | Path | None = None, wiki: str | Path | None = None
) -> StageRecord:
    """Read *dataset*, or the bundled sample; *wiki* resolves FEVER's pointers."""
    with run.store.lease():
        run.require_not_frozen("ingest")
        started = time.monotonic()
        with opened(dataset or SAMPLE, wiki) as source:
            inputs = _input_keys(source, settings)
            key = content_key(
                inputs,
                settings.model_dump(mode="json", include={"seed", "limit", "ingest"}),
                settings.generate.claims_from_evidence,
            )
            if record := unchanged(run, "ingest", key):
                return record
            inherited = {**_splits_to_keep(settings), **inherited_splits(run)}
            reading = _reading(settings, source, inherited)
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


def _input_keys(source: Source, settings: Settings) -> dict[str, str]:
    code = [source_key(f"adversem_core.{module}") for module in _CODE]
    keys = {"code": content_key(code), "dataset": source.key()}
    if source.wiki:
        keys["wiki"] = Dump.at(source.wiki, "--wiki", source.scratch).key()
    return keys


def _key_of(claims: Sequence[Claim]) -> str:
    values, digest = attrgetter(*(field.name for field in fields(Claim))), hashlib.sha256()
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
