"""The roles stage: semantic role labelling (SRL) of every text that a judge may be shown."""

from adversem_core.config.settings import Settings
from adversem_core.progress import log_progress
from adversem_core.records import Status
from adversem_core.srl.annotator import Annotator, to_roles_record
from adversem_core.stages.common import remember_settings
from adversem_core.store.run import CLAIMS, ROLES, VARIANTS_WITHOUT_GRAPHS, RunFolder
from adversem_core.subsets import get_row_id, sample_to_limit
from adversem_core.text.formatting import format_count


def label_roles(run: RunFolder, settings: Settings) -> dict[str, int]:
    """Publish the `roles` table, and return its counts. Only new texts are labelled."""
    with run.store.lease():
        run.require_finished("ingest")
        claims = sample_to_limit(list(run.read(CLAIMS)), settings, get_row_id)
        texts = [text for claim in claims for text in (claim.claim, *claim.evidence)]
        ids = {claim.claim_id for claim in claims}
        variants = run.read(VARIANTS_WITHOUT_GRAPHS) if "generate" in run.manifest().stages else ()
        for variant in variants:
            if variant.status is Status.KEPT and variant.text and variant.claim_id in ids:
                texts += (variant.text, *(variant.evidence or ()))
        found = Annotator.from_settings(settings, run.store)(texts)
        rows = [to_roles_record(text, each) for text, each in found.items()]
        run.write(ROLES, rows)
        remember_settings(run, settings)
    counts = {
        "texts": len(rows),
        "propositions": sum(len(row.roles) for row in rows),
        "triples": sum(len(row.triples) for row in rows),
        "without_predicate": sum(not row.roles for row in rows),
        "sentences_skipped": sum(row.skipped for row in rows),
    }
    log_progress(
        f"roles: {format_count(counts['propositions'], 'proposition')} and "
        f"{format_count(counts['triples'], 'triple')} in {format_count(len(rows), 'text')}; "
        f"{format_count(counts['without_predicate'], 'text has', 'texts have')} no predicate, and "
        f"{format_count(counts['sentences_skipped'], 'sentence was', 'sentences were')} too long to analyse"
    )
    return counts
