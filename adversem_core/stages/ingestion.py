"""The ingest stage: a dataset becomes the claims table and the table of rows set aside."""

import hashlib
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import fields
from operator import attrgetter
from pathlib import Path

from adversem_core.config.settings import Settings
from adversem_core.generation.made_claims import with_made_claims
from adversem_core.hashing import content_key, source_key
from adversem_core.ingest.reading import Opened, Reading, opened_once, read_into, require_related
from adversem_core.progress import tell
from adversem_core.records import Assignment, Claim, Split
from adversem_core.review.labelling import labels_by_kind, stored_reviews, with_reviewed_labels
from adversem_core.stages.common import remember_settings, unchanged
from adversem_core.store.manifest import StageRecord
from adversem_core.store.run import ASSIGNMENTS, CLAIMS, SET_ASIDE, SOURCES, Run
from adversem_core.text.counting import counted

_CODE = ("ingest", "text", "amr.discourse", "generation.made_claims")


def ingest(
    run: Run, settings: Settings, dataset: str | Path | None = None, wiki: str | Path | None = None
) -> StageRecord:
    """Read *dataset*, or the bundled sample; *wiki* resolves FEVER's pointers."""
    with run.store.lease():
        run.require_not_frozen("ingest")
        started = time.monotonic()
        with opened_once(settings, dataset, wiki) as found:
            inputs, key = _inputs(found), _key(settings, found)
            if record := unchanged(run, "ingest", key):
                remember_settings(run, settings, "ingest")
                return record
            require_related(run, settings, found)
            remember_settings(run, settings, "ingest")
            reading = read_into(run, settings, found)
        claims = _claims_of(reading, settings, run)
        details = {
            "dataset": found.source.title if dataset else "the bundled sample",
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


def _inputs(found: Opened) -> dict[str, str]:
    code = content_key([source_key(f"adversem_core.{module}") for module in _CODE])
    return {"code": code, **found.keys}


def _key(settings: Settings, found: Opened) -> str:
    concerned = settings.model_dump(mode="json", include={"seed", "limit", "ingest", "scrape"})
    return content_key(_inputs(found), concerned, settings.generate.claims_from_evidence)


def expected_claims(found: Opened, settings: Settings, run: Run | None) -> list[Claim]:
    """What ingest would leave in *run*. The dataset is read only if that would change."""
    if run and run.current("ingest", _key(settings, found)):
        return list(run.read(CLAIMS))
    if run:
        require_related(run, settings, found)
    return _claims_of(found.reading(settings, run), settings, run)


def _claims_of(reading: Reading, settings: Settings, run: Run | None) -> list[Claim]:
    """The rows with any labels from review, and the claims made for those that came with none."""
    dealt, per_row = reading.dealt, settings.generate.claims_from_evidence
    claims = with_made_claims(dealt.claims, per_row, settings.seed, dealt.assignments)
    return with_reviewed_labels(claims, stored_reviews(run) if run else [])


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
        f"ingest: {counted(counts['claims'], 'claim')} from {counted(counts['rows'], 'row')} "
        f"({', '.join(f'{counts[split]:,} {split}' for split in Split)})"
    )
    if counts["made"]:
        made = counted(counts["made"], "supported claim")
        tell(f"  {made} made from the evidence of rows with no label")
    if reviewed := sum(record.details["reviewed"].values()):
        tell(f"  {counted(reviewed, 'claim')} labelled by review")
    for reason, rows in Counter(row.reason for row in reading.set_aside).most_common():
        tell(f"  {rows:,} set aside: {reason}")
    for warning in record.details["warnings"]:
        tell(f"  warning: {warning}")
