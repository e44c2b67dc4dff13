"""Giving the reviewers' labels to claims that came with none, and through them to their variants."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from adversem_core.config.settings import Settings
from adversem_core.generation.relabelling import relabelled
from adversem_core.hashing import content_key
from adversem_core.records import Claim, Review, Status
from adversem_core.review.items import Item
from adversem_core.store.manifest import StageName
from adversem_core.store.run import CLAIMS, REVIEWS, VARIANTS, Run


def stored_reviews(run: Run) -> list[Review]:
    return list(run.read(REVIEWS)) if run.store.exists(REVIEWS.file) else []


def with_reviewed_labels(claims: Iterable[Claim], reviews: Sequence[Review]) -> list[Claim]:
    """A claim with no label of its own takes the one that more than half of its reviewers gave."""
    answers = defaultdict(list)
    for review in reviews:
        answers[review.item].append(review)
    return [
        _settled(claim, answers[Item(claim).key]) if reviews and claim.came_unlabelled else claim
        for claim in claims
    ]


def _settled(claim: Claim, reviews: list[Review]) -> Claim:
    # The label beside a corrected sentence is that sentence's, not the claim's.
    votes = Counter(review.label for review in reviews if not review.corrected)
    for label, count in votes.items():
        if label and 2 * count > len(reviews):
            kinds = {r.reviewer_kind for r in reviews if r.label is label and not r.corrected}
            return replace(claim, label=label, reviewed_by=" and ".join(sorted(kinds)))
    return replace(claim, label=None, reviewed_by=None)


def labels_by_kind(claims: Iterable[Claim]) -> dict[str, int]:
    """For the manifest: how many labels each kind of reviewer gave."""
    return dict(Counter(claim.reviewed_by for claim in claims if claim.reviewed_by))


def apply_reviews(run: Run) -> None:
    """Bring the run's tables into line with its reviews. No text changes, so predictions stand."""
    manifest, before = run.manifest(), list(run.read(CLAIMS))
    claims = with_reviewed_labels(before, stored_reviews(run))
    changed = {new.claim_id: new for old, new in zip(before, claims, strict=True) if new != old}
    if manifest.frozen or not changed:
        return
    change = [(claim.claim_id, claim.label) for claim in changed.values()]

    def amend(stage: StageName, **update: Any) -> None:
        record = manifest.stages[stage]
        settings = Settings.model_validate({**manifest.settings, "seed": record.seed})
        run.record(stage, record.model_copy(update=update), settings)

    # The claims come last: after a kill, the next import still finds them out of line.
    with run.replacing("report"):
        if generate := manifest.stages.get("generate"):
            variants = [
                relabelled(variant, changed[variant.claim_id])
                if variant.claim_id in changed
                else variant
                for variant in run.read(VARIANTS)
            ]
            run.write(VARIANTS, variants)
            sound = sum(v.status is Status.KEPT and v.is_sound for v in variants)
            counts = {**generate.counts, "sound": sound}
            amend("generate", key=content_key(generate.key, change), counts=counts)
        details = manifest.stages["ingest"].details
        key = content_key(details["claims_key"], change)
        amend("ingest", details={**details, "claims_key": key, "reviewed": labels_by_kind(claims)})
        run.write(CLAIMS, claims)
