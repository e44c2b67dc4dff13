"""A run folder holds one dataset, which may grow and be edited. Another must not take its place."""

from adversem_core.config import Settings
from adversem_core.counting import counted
from adversem_core.errors import AdversemError
from adversem_core.ingest.families import text_key
from adversem_core.stages.opening import Opened
from adversem_core.store.run import CLAIMS, Run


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
