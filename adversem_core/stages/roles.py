"""The roles stage: propositions and triples for every text that a judge may be shown."""

from adversem_core.config.settings import Settings
from adversem_core.progress import tell
from adversem_core.records import Status
from adversem_core.srl.annotator import Annotator, stored_form
from adversem_core.stages.common import remember_settings
from adversem_core.store.run import CLAIMS, ROLES, VARIANTS_WITHOUT_GRAPHS, Run
from adversem_core.subsets import row_id, within_limit
from adversem_core.text.counting import counted


def label_roles(run: Run, settings: Settings) -> dict[str, int]:
    """Publish the `roles` table, and return its counts. Only new texts are labelled."""
    with run.store.lease():
        run.finished("ingest")
        claims = within_limit(list(run.read(CLAIMS)), settings, row_id)
        texts = [text for claim in claims for text in (claim.claim, *claim.evidence)]
        ids = {claim.claim_id for claim in claims}
        variants = run.read(VARIANTS_WITHOUT_GRAPHS) if "generate" in run.manifest().stages else ()
        for variant in variants:
            if variant.status is Status.KEPT and variant.text and variant.claim_id in ids:
                texts += (variant.text, *(variant.evidence or ()))
        found = Annotator.of(settings, run.store)(texts)
        rows = [stored_form(text, each) for text, each in found.items()]
        run.write(ROLES, rows)
        remember_settings(run, settings)
    counts = {
        "texts": len(rows),
        "propositions": sum(len(row.roles) for row in rows),
        "triples": sum(len(row.triples) for row in rows),
        "without_predicate": sum(not row.roles for row in rows),
        "sentences_skipped": sum(row.skipped for row in rows),
    }
    tell(
        f"roles: {counted(counts['propositions'], 'proposition')} and "
        f"{counted(counts['triples'], 'triple')} in {counted(len(rows), 'text')}; "
        f"{counted(counts['without_predicate'], 'text has', 'texts have')} no predicate, and "
        f"{counted(counts['sentences_skipped'], 'sentence was', 'sentences were')} too long to analyse"
    )
    return counts
