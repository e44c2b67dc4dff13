"""Freezing reviewed sentences as a test set: a run folder that never changes, with a dataset card."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import astuple, dataclass, replace
from datetime import UTC, datetime

from adversem_core.config.settings import Settings
from adversem_core.errors import AdversemError
from adversem_core.hashing import content_key
from adversem_core.labels import Basis, Label, Relation
from adversem_core.records import Claim, Split, Variant
from adversem_core.report.rendering import load_markdown_templates
from adversem_core.review.agreement import (
    AGREEMENT_COLUMNS,
    compare_reviewers,
    measure_label_agreement,
    split_by_blinding,
)
from adversem_core.review.reviews import ReviewedItem, count_reviewed_labels, read_current_reviews
from adversem_core.store.manifest import Manifest, StageRecord
from adversem_core.store.run import CLAIMS, REVIEWS, SET_ASIDE, VARIANTS, RunFolder


class _LeftOut(Exception):
    """Raised with the reason why a reviewed sentence is left out of the test set."""


def freeze_reviewed(
    run: RunFolder,
    location: str,
    name: str,
    version: str,
    source: str | None = None,
    licence: str | None = None,
) -> RunFolder:
    """Write the test split's reviewed sentences to a new, frozen run at *location*, and return it."""
    run.require_finished("generate")
    manifest = run.manifest()
    reviewed = [each for each in read_current_reviews(run) if each.item.claim.split is Split.TEST]
    provenance = _resolve_provenance(manifest, source, licence)
    if RunFolder.find(location):
        raise AdversemError(
            f"{location} is in use, and a version never changes. Name a new folder."
        )
    claims, variants, left_out = _apply_majority_answers(reviewed)
    if not variants:
        raise AdversemError("The reviewers have settled no variant, so there is nothing to freeze.")
    frozen = RunFolder.create(location)
    with frozen.store.lease():
        frozen.write(CLAIMS, claims)
        frozen.write(SET_ASIDE, [])
        frozen.write(VARIANTS, variants)
        frozen.write(REVIEWS, (review for each in reviewed for review in each.reviews))
        card = _render_dataset_card(
            name, version, provenance, manifest, reviewed, claims, variants, left_out
        )
        with frozen.store.open_write("README.md") as stream:
            stream.write(card.encode())
        frozen.freeze(name, version)
        _record_stages(frozen, manifest, f"{name} {version}", claims, variants)
    return frozen


def _apply_majority_answers(
    reviewed: list[ReviewedItem],
) -> tuple[list[Claim], list[Variant], Counter[str]]:
    claims: dict[str, Claim] = {}
    variants, dropped_claims, left_out = [], set[str](), Counter[str]()
    for each in sorted(reviewed, key=lambda each: each.item.variant is not None):
        claim, variant = each.item.claim, each.item.variant
        try:
            if claim.claim_id in dropped_claims:
                raise _LeftOut("its original claim was left out")
            sentence, label = _find_majority_answer(each)
        except _LeftOut as why:
            left_out[str(why)] += 1
            if variant is None:
                dropped_claims.add(claim.claim_id)
            continue
        if variant is None:
            claims[claim.claim_id] = replace(claim, claim=sentence, label=label)
            continue
        if sentence != variant.text:  # the graph and the relation were those of the old sentence
            variant = replace(variant, text=sentence, graph_after=None, relation=Relation.UNKNOWN)
        claims.setdefault(claim.claim_id, claim)
        variants.append(replace(variant, label=label, basis=Basis.REVIEWED))
    return list(claims.values()), variants, left_out


def _find_majority_answer(reviewed: ReviewedItem) -> tuple[str, Label]:
    """Return the sentence and label that more than half of the reviewers gave, or raise `_LeftOut`."""
    reviews = reviewed.reviews
    votes = Counter((review.corrected, review.label) for review in reviews)
    (corrected, label), count = votes.most_common(1)[0]
    if 2 * count <= len(reviews):
        raise _LeftOut("no answer had a majority")
    if label is None:
        raise _LeftOut("the reviewers dropped it")
    ungrammatical = sum(review.grammatical is False for review in reviews)
    if corrected is None and 2 * ungrammatical >= len(reviews):
        raise _LeftOut("it was marked ungrammatical and not corrected")
    return corrected or reviewed.item.sentence, label


def _record_stages(
    frozen: RunFolder, source: Manifest, title: str, claims: list[Claim], variants: list[Variant]
) -> None:
    ingest, generate = source.stages["ingest"], source.stages["generate"]
    key = content_key(list(map(astuple, claims)), list(map(astuple, variants)))
    settings = Settings.model_validate({**source.settings, "seed": generate.seed, "limit": None})
    size = len(claims)
    counts = {"rows": size, "claims": size, "set_aside": 0, "train": 0, "dev": 0, "test": size}
    details = {
        **ingest.details,
        "dataset": title,
        "claims_key": key,
        "reviewed": count_reviewed_labels(claims),
    }
    frozen.record(
        "ingest",
        StageRecord(key=key, inputs=ingest.inputs, counts=counts, details=details),
        settings,
    )
    kept = {"kept": len(variants), "sound": len(variants)}
    frozen.record("generate", generate.model_copy(update={"key": key, "counts": kept}), settings)


@dataclass(frozen=True, slots=True)
class Provenance:
    """Where a dataset's claims came from, and their licence."""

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


def get_known_provenance(manifest: Manifest) -> Provenance:
    """Return the provenance of a well-known dataset, or an empty one for the user's own data."""
    details = manifest.stages["ingest"].details
    return (
        _SAMPLE if details["is_sample"] else _BY_FORMAT.get(details["format"], Provenance("", ""))
    )


def _resolve_provenance(manifest: Manifest, source: str | None, licence: str | None) -> Provenance:
    known = get_known_provenance(manifest)
    provenance = Provenance(source or known.source, licence or known.licence)
    if not (provenance.source and provenance.licence):
        raise AdversemError(
            "The card must say where the claims came from. Add --source and --licence."
        )
    return provenance


def _render_dataset_card(
    name: str,
    version: str,
    provenance: Provenance,
    manifest: Manifest,
    reviewed: Sequence[ReviewedItem],
    claims: Sequence[Claim],
    variants: Sequence[Variant],
    left_out: Counter[str],
) -> str:
    environment = load_markdown_templates(str(__package__))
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
        agreement={
            title: measure_label_agreement(own)
            for title, own in split_by_blinding(reviewed).items()
        },
        not_blind=sum(not review.blind for each in reviewed for review in each.reviews),
        pairs=compare_reviewers(reviewed),
        left_out=left_out,
    )
