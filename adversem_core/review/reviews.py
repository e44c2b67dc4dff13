"""Reviewers' answers: importing them from a sheet, and labelling unlabelled claims with them."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from adversem_core.config.settings import Settings
from adversem_core.errors import AdversemError
from adversem_core.generation.outcomes import relabel_variant
from adversem_core.hashing import content_key
from adversem_core.ingest.files.rows import RawRow
from adversem_core.labels import Label, parse_label
from adversem_core.progress import log_progress
from adversem_core.records import Claim, Review, Status
from adversem_core.review.items import ReviewItem, list_reviewable_items
from adversem_core.review.sheets import DROP, is_blind, read_sheet
from adversem_core.store.manifest import StageName
from adversem_core.store.run import CLAIMS, REVIEWS, VARIANTS, RunFolder

_YES_OR_NO = {
    "": None,
    "yes": True,
    "y": True,
    "true": True,
    "no": False,
    "n": False,
    "false": False,
}


@dataclass(frozen=True, slots=True)
class ReviewedItem:
    """A sentence with all its reviewers' answers."""

    item: ReviewItem
    reviews: list[Review]


def import_sheet(run: RunFolder, path: Path, reviewer: str, kind: str) -> tuple[int, int]:
    """Store all of a sheet's answers or none, and return the numbers of answered and blank rows."""
    if not reviewer.strip():
        raise AdversemError("--reviewer is empty. Say who or what filled in the sheet.")
    with run.store.lease():
        items = {item.key: item for item in list_reviewable_items(run)}
        rows = read_sheet(path)
        answers: dict[tuple[str, str], Review] = {}
        for row in rows:
            try:
                review = _parse_review(row, items, reviewer.strip(), kind)
                if review and answers.setdefault((review.reviewer, review.item), review) != review:
                    raise ValueError("an earlier row answers the same item differently. Keep one")
            except ValueError as fault:
                raise AdversemError(
                    f"{path}, row {row.number}: {fault}. Nothing was stored."
                ) from None
        if not answers:
            raise AdversemError(f"{path} has nothing under your_label. Fill it in and save it.")
        earlier = {(review.reviewer, review.item): review for review in read_stored_reviews(run)}
        for key in answers.keys() & earlier.keys():
            if earlier[key].blind is False:  # a label once seen stays seen
                answers[key] = replace(answers[key], blind=False)
        run.write(REVIEWS, (earlier | answers).values())
        _relabel_run(run)
    return len(answers), sum(not row.fields["your_label"] for row in rows)


def _parse_review(
    row: RawRow, items: dict[str, ReviewItem], reviewer: str, kind: str
) -> Review | None:
    answer, grammatical, corrected, note = (
        row.fields.get(name, "")
        for name in ("your_label", "grammatical", "corrected_sentence", "note")
    )
    if not answer and (grammatical or corrected):
        raise ValueError("it is partly answered. Fill in your_label too")
    if not answer:
        return None
    if (item := items.get(row.fields["item"].lower())) is None:
        raise ValueError(
            f"the run has no sentence {row.fields['item'][:30]!r}. Import into the run that the "
            "sheet came from, generated with the same settings"
        )
    shown = row.fields.get("sentence", item.sentence)
    if _keep_alphanumerics(shown) != _keep_alphanumerics(item.sentence):
        raise ValueError("its sentence was changed. Put the new one under corrected_sentence")
    if (label := parse_label(answer)) is None and answer.upper() != DROP:
        raise ValueError(f"unknown label {answer[:30]!r}. Use {', '.join(Label)} or {DROP}")
    if grammatical.lower() not in _YES_OR_NO:
        raise ValueError(f"grammatical is {grammatical[:30]!r}. Use yes or no")
    rewritten = corrected if corrected and corrected != item.sentence else None
    is_grammatical, blind = _YES_OR_NO[grammatical.lower()], is_blind(row, item)
    return Review(reviewer, kind, item.key, label, is_grammatical, rewritten, note or None, blind)


def _keep_alphanumerics(text: str) -> str:
    """Keep only the characters that survive a spreadsheet's change of encoding or spacing."""
    return "".join(character for character in text if character.isascii() and character.isalnum())


def read_current_reviews(run: RunFolder) -> list[ReviewedItem]:
    """Return the answers on sentences that the run still holds, or raise if there are none."""
    reviewed = {item.key: ReviewedItem(item, []) for item in list_reviewable_items(run)}
    stored = read_stored_reviews(run)
    for review in stored:
        if review.item in reviewed:
            reviewed[review.item].reviews.append(review)
    if outdated := sum(review.item not in reviewed for review in stored):
        log_progress(f"{outdated:,} stored answers are on sentences that the run no longer holds.")
    if answered := [each for each in reviewed.values() if each.reviews]:
        return answered
    raise AdversemError(f"{run.location} holds no reviews. See: adversem review import --help")


def read_stored_reviews(run: RunFolder) -> list[Review]:
    """Return every answer stored in the run, even those on sentences that it has since lost."""
    return list(run.read_if_stored(REVIEWS))


def apply_reviewed_labels(claims: Iterable[Claim], reviews: Sequence[Review]) -> list[Claim]:
    """Return *claims*, each that came unlabelled with the label that most of its reviewers gave."""
    answers = defaultdict(list)
    for review in reviews:
        answers[review.item].append(review)
    return [
        _apply_majority_label(claim, answers[ReviewItem(claim).key])
        if reviews and claim.came_unlabelled
        else claim
        for claim in claims
    ]


def _apply_majority_label(claim: Claim, reviews: list[Review]) -> Claim:
    # The label beside a corrected sentence is that sentence's, not the claim's.
    votes = Counter(review.label for review in reviews if not review.corrected)
    for label, count in votes.items():
        if label and 2 * count > len(reviews):
            kinds = {r.reviewer_kind for r in reviews if r.label is label and not r.corrected}
            return replace(claim, label=label, reviewed_by=" and ".join(sorted(kinds)))
    return replace(claim, label=None, reviewed_by=None)


def count_reviewed_labels(claims: Iterable[Claim]) -> dict[str, int]:
    """Return how many of the claims' labels each kind of reviewer gave."""
    return dict(Counter(claim.reviewed_by for claim in claims if claim.reviewed_by))


def _relabel_run(run: RunFolder) -> None:
    """Update the labels of the run's claims and variants. No text changes, so predictions stay valid."""
    manifest, before = run.manifest(), list(run.read(CLAIMS))
    claims = apply_reviewed_labels(before, read_stored_reviews(run))
    changed = {new.claim_id: new for old, new in zip(before, claims, strict=True) if new != old}
    if manifest.frozen or not changed:
        return
    change = [(claim.claim_id, claim.label) for claim in changed.values()]

    def amend(stage: StageName, **update: Any) -> None:
        record = manifest.stages[stage]
        settings = Settings.model_validate({**manifest.settings, "seed": record.seed})
        run.record(stage, record.model_copy(update=update), settings)

    # The claims are written last, so that after a crash the next import still finds them outdated.
    with run.replace_outputs("report"):
        # A find may have taken its label from the old one.
        if any(
            old.label
            for old in before
            if old.claim_id in changed and old.label is not changed[old.claim_id].label
        ):
            run.delete_searches()
        if generate := manifest.stages.get("generate"):
            variants = [
                relabel_variant(variant, changed[variant.claim_id])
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
        amend(
            "ingest",
            details={**details, "claims_key": key, "reviewed": count_reviewed_labels(claims)},
        )
        run.write(CLAIMS, claims)
