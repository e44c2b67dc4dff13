"""`adversem profile` counts a dataset's claims by the reasoning that they need."""

from typing import TYPE_CHECKING

from adversem_cli.inspect import summarize_set_aside
from adversem_cli.options import CommonOptions, IngestOptions
from adversem_cli.terminal import show, show_table

if TYPE_CHECKING:
    from adversem_core.report.tables import ReportTable


def profile(
    dataset: str,
    /,
    *,
    ingestion: IngestOptions = IngestOptions(),
    common: CommonOptions = CommonOptions(),
) -> None:
    """Count a dataset's claims by predicates, time and arithmetic, and list words that reveal labels.

    Args:
        dataset: A file, folder or s3:// address, hf:NAME, fever, fever2 or averitec.
    """
    from adversem_core.analysis.profile import profile_claims
    from adversem_core.ingest.pipeline import read_claims
    from adversem_core.report.capability_tables import build_cue_table, build_trait_table
    from adversem_core.srl.annotator import Annotator

    settings = common.load_settings(ingest=ingestion.overrides)
    reading = read_claims(settings, dataset, ingestion.wiki)
    claims = reading.assigned.claims
    found, _ = profile_claims(claims, Annotator.from_settings(settings), settings.seed)
    _show(build_trait_table(found))
    show()
    if found.cues:
        _show(build_cue_table(found))
    elif any(claim.label for claim in claims):
        show("No word was found to give a label away.")
    else:
        show("The claims have no labels for a word to give away.")
    for line in summarize_set_aside(reading.set_aside):
        show(f"Set aside {line}")


def _show(table: "ReportTable") -> None:
    show(f"{table.title}. {table.caption}\n")
    rows = (
        [row.name, *[""] * len(table.columns)]
        if row.kind == "heading"
        else [
            f"  {row.name}",
            *(e.text + "*" * e.is_starred + f" ({e.aside})" * bool(e.aside) for e in row.entries),
        ]
        for row in table.rows
    )
    show_table(["", *table.columns], rows)
