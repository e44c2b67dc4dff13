"""Reviewers' answers: reading them from a sheet, and keeping them in the run."""

from dataclasses import dataclass, replace
from pathlib import Path

from adversem_core.errors import AdversemError
from adversem_core.ingest.files.row import Row
from adversem_core.labels import Label, label_named
from adversem_core.progress import tell
from adversem_core.records import Review
from adversem_core.review.items import Item, reviewable_items
from adversem_core.review.labelling import apply_reviews, stored_reviews
from adversem_core.review.sheets import DROP, is_blind, read_sheet
from adversem_core.store.run import REVIEWS, Run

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
class Reviewed:
    item: Item
    reviews: list[Review]


def import_sheet(run: Run, path: Path, reviewer: str, kind: str) -> tuple[int, int]:
    """Store all of a sheet's answers or none. Returns how many rows were answered, and how many blank."""
    if not reviewer.strip():
        raise AdversemError("--reviewer is empty. Say who or what filled in the sheet.")
    with run.store.lease():
        items = {item.key: item for item in reviewable_items(run)}
        rows = read_sheet(path)
        answers: dict[tuple[str, str], Review] = {}
        for row in rows:
            try:
                review = _review(row, items, reviewer.strip(), kind)
                if review and answers.setdefault((review.reviewer, review.item), review) != review:
                    raise ValueError("an earlier row answers the same item differently. Keep one")
            except ValueError as fault:
                raise AdversemError(
                    f"{path}, row {row.number}: {fault}. Nothing was stored."
                ) from None
        if not answers:
            raise AdversemError(f"{path} has nothing under your_label. Fill it in and save it.")
        earlier = {(review.reviewer, review.item): review for review in stored_reviews(run)}
        for key in answers.keys() & earlier.keys():
            if earlier[key].blind is False:  # a label once seen stays seen
                answers[key] = replace(answers[key], blind=False)
        run.write(REVIEWS, (earlier | answers).values())
        apply_reviews(run)
    return len(answers), sum(not row.fields["your_label"] for row in rows)


def _review(row: Row, items: dict[str, Item], reviewer: str, kind: str) -> Review | None:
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
    if _letters(shown) != _letters(item.sentence):
        raise ValueError("its sentence was changed. Put the new one under corrected_sentence")
    if (label := label_named(answer)) is None and answer.upper() != DROP:
        raise ValueError(f"unknown label {answer[:30]!r}. Use {', '.join(Label)} or {DROP}")
    if grammatical.lower() not in _YES_OR_NO:
        raise ValueError(f"grammatical is {grammatical[:30]!r}. Use yes or no")
    rewritten = corrected if corrected and corrected != item.sentence else None
    is_grammatical, blind = _YES_OR_NO[grammatical.lower()], is_blind(row, item)
    return Review(reviewer, kind, item.key, label, is_grammatical, rewritten, note or None, blind)


def _letters(text: str) -> str:
    """What survives a spreadsheet's change of encoding or spacing."""
    return "".join(character for character in text if character.isascii() and character.isalnum())


def current_reviews(run: Run) -> list[Reviewed]:
    """The answers on sentences that the run still holds."""
    reviewed = {item.key: Reviewed(item, []) for item in reviewable_items(run)}
    stored = stored_reviews(run)
    for review in stored:
        if review.item in reviewed:
            reviewed[review.item].reviews.append(review)
    if outdated := sum(review.item not in reviewed for review in stored):
        tell(f"{outdated:,} stored answers are on sentences that the run no longer holds.")
    if answered := [each for each in reviewed.values() if each.reviews]:
        return answered
    raise AdversemError(f"{run.location} holds no reviews. See: adversem review import --help")
