"""Freezing reviewed sentences as a test set: a run folder whose claims and variants never change."""

from collections import Counter
from dataclasses import astuple, replace

from adversem_core.config.settings import Settings
from adversem_core.errors import AdversemError
from adversem_core.hashing import content_key
from adversem_core.labels import Basis, Label, Relation
from adversem_core.records import Claim, Split, Variant
from adversem_core.review.card import dataset_card, provenance_of
from adversem_core.review.labelling import labels_by_kind
from adversem_core.review.reviews import Reviewed, current_reviews
from adversem_core.store.manifest import Manifest, StageRecord
from adversem_core.store.run import CLAIMS, REVIEWS, SET_ASIDE, VARIANTS, Run


class _LeftOut(Exception):
    pass


def freeze_reviewed(
    run: Run,
    location: str,
    name: str,
    version: str,
    source: str | None = None,
    licence: str | None = None,
) -> Run:
    run.finished("generate")
    manifest = run.manifest()
    reviewed = [each for each in current_reviews(run) if each.item.claim.split is Split.TEST]
    provenance = provenance_of(manifest, source, licence)
    if Run.find(location):
        raise AdversemError(
            f"{location} is in use, and a version never changes. Name a new folder."
        )
    claims, variants, left_out = _settled(reviewed)
    if not variants:
        raise AdversemError("The reviewers have settled no variant, so there is nothing to freeze.")
    frozen = Run.create(location)
    with frozen.store.lease():
        frozen.write(CLAIMS, claims)
        frozen.write(SET_ASIDE, [])
        frozen.write(VARIANTS, variants)
        frozen.write(REVIEWS, (review for each in reviewed for review in each.reviews))
        card = dataset_card(
            name, version, provenance, manifest, reviewed, claims, variants, left_out
        )
        with frozen.store.writing("README.md") as stream:
            stream.write(card.encode())
        frozen.freeze(name, version)
        _record_stages(frozen, manifest, f"{name} {version}", claims, variants)
    return frozen


def _settled(reviewed: list[Reviewed]) -> tuple[list[Claim], list[Variant], Counter[str]]:
    claims: dict[str, Claim] = {}
    variants, dropped_claims, left_out = [], set[str](), Counter[str]()
    for each in sorted(reviewed, key=lambda each: each.item.variant is not None):
        claim, variant = each.item.claim, each.item.variant
        try:
            if claim.claim_id in dropped_claims:
                raise _LeftOut("its original claim was left out")
            sentence, label = _verdict(each)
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


def _verdict(reviewed: Reviewed) -> tuple[str, Label]:
    """The sentence and label that more than half of its reviewers gave."""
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
    frozen: Run, source: Manifest, title: str, claims: list[Claim], variants: list[Variant]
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
        "reviewed": labels_by_kind(claims),
    }
    frozen.record(
        "ingest",
        StageRecord(key=key, inputs=ingest.inputs, counts=counts, details=details),
        settings,
    )
    kept = {"kept": len(variants), "sound": len(variants)}
    frozen.record("generate", generate.model_copy(update={"key": key, "counts": kept}), settings)
