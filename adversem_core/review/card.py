"""The dataset card of a frozen test set."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from adversem_core.errors import AdversemError
from adversem_core.records import Claim, Variant
from adversem_core.report.markdown_templates import markdown_templates
from adversem_core.review.agreement import (
    AGREEMENT_COLUMNS,
    between_reviewers,
    split_by_blinding,
    with_labels,
)
from adversem_core.review.reviews import Reviewed
from adversem_core.store.manifest import Manifest


@dataclass(frozen=True, slots=True)
class Provenance:
    source: str
    licence: str


_SAMPLE = Provenance("AdvERSEM's bundled sample, model-written and model-labelled", "Apache 2.0")
_BY_FORMAT = {
    "FEVER": Provenance(
        "FEVER (Thorne et al. 2018, 2019), labelled by its annotators, with evidence from Wikipedia",
        "CC BY-SA 3.0",
    ),
    "AVeriTeC": Provenance(
        "AVeriTeC (Schlichtkrull, Guo and Vlachos 2023), labelled by its annotators", "CC BY-NC 4.0"
    ),
    "Fool Me Twice": Provenance(
        "Fool Me Twice (Eisenschlos et al. 2021), written by its players, with evidence from Wikipedia",
        "Apache 2.0",
    ),
}


def known_provenance(manifest: Manifest) -> Provenance:
    """Empty for data of the user's own."""
    details = manifest.stages["ingest"].details
    return (
        _SAMPLE if details["is_sample"] else _BY_FORMAT.get(details["format"], Provenance("", ""))
    )


def provenance_of(manifest: Manifest, source: str | None, licence: str | None) -> Provenance:
    known = known_provenance(manifest)
    provenance = Provenance(source or known.source, licence or known.licence)
    if not (provenance.source and provenance.licence):
        raise AdversemError(
            "The card must say where the claims came from. Add --source and --licence."
        )
    return provenance


def dataset_card(
    name: str,
    version: str,
    provenance: Provenance,
    manifest: Manifest,
    reviewed: Sequence[Reviewed],
    claims: Sequence[Claim],
    variants: Sequence[Variant],
    left_out: Counter[str],
) -> str:
    environment = markdown_templates(str(__package__))
    checked = {each.item.claim.claim_id for each in reviewed if each.item.variant is None}
    return environment.get_template("card.md.j2").render(
        name=name,
        version=version,
        today=datetime.now(UTC).date(),
        provenance=provenance,
        manifest=manifest,
        claims=len(claims),
        claims_reviewed=sum(claim.claim_id in checked for claim in claims),
        claims_unlabelled=sum(claim.label is None for claim in claims),
        claims_made=sum(claim.made_from is not None for claim in claims),
        by_attack=Counter(variant.attack for variant in variants),
        reviewers=Counter((r.reviewer, r.reviewer_kind) for each in reviewed for r in each.reviews),
        columns=AGREEMENT_COLUMNS,
        agreement={title: with_labels(own) for title, own in split_by_blinding(reviewed).items()},
        not_blind=sum(not review.blind for each in reviewed for review in each.reviews),
        pairs=between_reviewers(reviewed),
        left_out=left_out,
    )
