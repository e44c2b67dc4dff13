"""`adversem inspect` shows how a dataset is read."""

import json
import sys
import textwrap
from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict
from typing import TYPE_CHECKING

from adversem_cli.options import CommonOptions, Flag, IngestOptions
from adversem_cli.terminal import escape_controls, show

if TYPE_CHECKING:
    from adversem_core.ingest.pipeline import IngestResult
    from adversem_core.ingest.profile import DatasetProfile, Lengths
    from adversem_core.records import SetAside


def inspect(
    dataset: str,
    /,
    *,
    jsonl: Flag = False,
    ingestion: IngestOptions = IngestOptions(),
    common: CommonOptions = CommonOptions(),
) -> None:
    """Show how a dataset is read, and write nothing.

    Args:
        dataset: A file, folder or s3:// address, hf:NAME, fever, fever2 or averitec.
        jsonl: Print the rows of the claims table instead.
    """
    from adversem_core.ingest.pipeline import read_claims

    reading = read_claims(common.load_settings(ingest=ingestion.overrides), dataset, ingestion.wiki)
    profile = reading.profile()
    warnings = [f"Warning: {text}" for text in (*reading.dataset.warnings, *profile.warnings)]
    if jsonl:
        for claim in reading.assigned.claims:
            print(json.dumps(asdict(claim)))
        reasons = [f"Set aside {line}" for line in summarize_set_aside(reading.set_aside)]
        for line in (*reasons, *warnings):
            print(escape_controls(line), file=sys.stderr)
        return
    _show_summary(reading, profile)
    for claim in reading.assigned.claims[:3]:
        show(f"\n{claim.label or 'No label'}: {textwrap.shorten(claim.claim, 300)}")
        show(f"  {textwrap.shorten(' '.join(claim.evidence)[:1000], 300)}")
    for warning in warnings:
        show(f"\n{warning}")


def _show_summary(reading: "IngestResult", profile: "DatasetProfile") -> None:
    dataset, claims = reading.dataset, reading.assigned.claims
    carried = dict.fromkeys(name for claim in claims for name in claim.other_columns)
    repeated = sum(len(group) - 1 for group in profile.duplicates)
    lines = {
        "Format": dataset.format + (f", in {dataset.files:,} files" if dataset.files > 1 else ""),
        "Columns": ", ".join(f"{role} = {name!r}" for role, name in dataset.columns.items()),
        "Carried along": textwrap.shorten(", ".join(carried), 300) or "nothing",
        "Rows": f"{len(claims) + len(reading.set_aside):,}",
        "Claims": f"{len(claims):,} in {len({claim.family_id for claim in claims}):,} families",
        "Labels": _format_counts(claim.label or "unlabelled" for claim in claims),
        "Splits": _format_counts(claim.split for claim in claims),
        "Evidence": _format_counts(claim.evidence_origin for claim in claims),
        "Claim length": _format_lengths(profile.claim_lengths),
        "Evidence length": _format_lengths(profile.evidence_lengths),
        "Duplicates": f"{repeated:,}, by claim and evidence",
        "Conflicting labels": f"{sum(map(len, profile.conflicts)):,} of the claims",
        "Set aside": f"{len(reading.set_aside):,}",
    }
    for name, text in lines.items():
        show(f"{name + ':':20}{text}")
    for line in summarize_set_aside(reading.set_aside):
        show(f"  {line}")


def summarize_set_aside(set_aside: "list[SetAside]") -> Iterable[str]:
    """Yield a line for each reason that rows were set aside, with its count and first row."""
    for reason, number in Counter(row.reason for row in set_aside).most_common():
        first = next(row for row in set_aside if row.reason == reason)
        place = f"row {first.row}" + (f" of {first.file}" if first.file else "")
        yield f"{number:,}: {reason} (first in {place}{f': {first.detail}' if first.detail else ''})"


def _format_counts(names: Iterable[str]) -> str:
    return ", ".join(f"{number:,} {name}" for name, number in Counter(names).most_common())


def _format_lengths(lengths: "Lengths") -> str:
    return f"{lengths.shortest:,} to {lengths.longest:,} words, median {lengths.median:,}"
