"""The ingest stage: a dataset becomes the claims table and the table of rows set aside."""

import time
from collections import Counter
from collections.abc import Mapping
from dataclasses import astuple, dataclass
from pathlib import Path

from adversem_core.config import Settings
from adversem_core.errors import AdversemError
from adversem_core.hashing import content_key, file_key, source_key
from adversem_core.ingest.dataset import SAMPLE, Dataset, read_dataset
from adversem_core.ingest.families import Dealt, deal
from adversem_core.progress import tell
from adversem_core.records import Assignment, SetAside, Split
from adversem_core.stages.common import unchanged, within_limit
from adversem_core.store.manifest import StageRecord
from adversem_core.store.run import ASSIGNMENTS, CLAIMS, MANIFEST, SET_ASIDE, Run


@dataclass(frozen=True, slots=True)
class Reading:
    dataset: Dataset
    dealt: Dealt
    set_aside: list[SetAside]


def read_claims(
    settings: Settings,
    dataset: str | Path | None = None,
    wiki: str | Path | None = None,
    inherited: Mapping[str, Split] | None = None,
) -> Reading:
    """What ingest would make of a dataset, with nothing written."""
    dataset, wiki = (Path(each) if each else None for each in (dataset, wiki))
    if dataset and (dataset / MANIFEST).is_file():
        raise AdversemError(
            f"{dataset} is a run or a frozen test set, not a dataset. "
            f"To test a judge on it: adversem evaluate {dataset} --judge SPEC"
        )
    read = read_dataset(dataset or SAMPLE, settings.ingest, wiki)
    entries = within_limit(read.entries, settings, lambda entry: entry.claim_id)
    dealt = deal(entries, settings.ingest, settings.seed, inherited or {})
    chosen = {entry.row for entry in entries}
    beyond = [
        SetAside(entry.row, entry.claim_id, entry.claim, "it is beyond the limit on claims")
        for entry in read.entries
        if entry.row not in chosen
    ]
    return Reading(
        read, dealt, sorted([*read.set_aside, *beyond, *dealt.set_aside], key=lambda r: r.row)
    )


def ingest(
    run: Run, settings: Settings, dataset: str | Path | None = None, wiki: str | Path | None = None
) -> StageRecord:
    """Read *dataset*, or the bundled sample; *wiki* resolves FEVER's pointers."""
    dataset, wiki = (Path(each) if each else None for each in (dataset, wiki))
    with run.store.lease():
        run.require_not_frozen("ingest")
        started = time.monotonic()
        inputs = _input_keys(dataset or SAMPLE, wiki)
        key = content_key(
            inputs, settings.model_dump(mode="json", include={"seed", "limit", "ingest"})
        )
        if record := unchanged(run, "ingest", key):
            return record
        reading = read_claims(settings, dataset, wiki, inherited_splits(run))
        claims = reading.dealt.claims
        splits = Counter(claim.split for claim in claims)
        counts = {
            "rows": len(claims) + len(reading.set_aside),
            "claims": len(claims),
            "set_aside": len(reading.set_aside),
            "families": len({claim.family_id for claim in claims}),
            **{split.value: splits[split] for split in Split},
        }
        details = {
            "dataset": dataset.name if dataset else "the bundled sample",
            "is_sample": dataset is None,
            "format": reading.dataset.format,
            "columns": reading.dataset.columns,
            "claims_key": content_key([astuple(claim) for claim in claims]),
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
                counts=counts,
                details=details,
                seconds=time.monotonic() - started,
            )
            run.record("ingest", record, settings)
    tell(
        f"ingest: {counts['claims']:,} claims from {counts['rows']:,} rows "
        f"({', '.join(f'{splits[split]:,} {split}' for split in Split)})"
    )
    for reason, rows in Counter(row.reason for row in reading.set_aside).most_common():
        tell(f"  {rows:,} set aside: {reason}")
    return record


def inherited_splits(run: Run) -> dict[str, Split]:
    if not run.store.exists(ASSIGNMENTS.file):
        return {}
    return {assignment.tie: assignment.split for assignment in run.read(ASSIGNMENTS)}


def _input_keys(dataset: Path, wiki: str | Path | None) -> dict[str, str]:
    keys = {"code": source_key("adversem_core.ingest")}
    for name, path in (("dataset", dataset), ("wiki", wiki)):
        try:
            keys |= {name: file_key(path)} if path else {}
        except OSError as error:
            raise AdversemError(f"Cannot read {path}: {error.strerror}. Check the path.") from None
    return keys
