"""Which sentences the judges are tested on, and each as a question for one judge."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from adversem_core.config.settings import Settings, SplitChoice
from adversem_core.errors import AdversemError
from adversem_core.hashing import content_key
from adversem_core.ingest.families import text_key
from adversem_core.judges.base import Judge
from adversem_core.judges.templates import QUESTION_COLUMNS
from adversem_core.judges.verdicts import Question
from adversem_core.labels import Label
from adversem_core.records import Claim, Split, Status, Variant
from adversem_core.subsets import row_id, within_limit
from adversem_core.text.counting import counted
from adversem_core.training.decision import can_train
from adversem_core.training.mixes import has_own_label

_MOST_DEV_CLAIMS = 1000
_SHARE_ASKED_TWICE, _FEWEST_ASKED_TWICE, _MOST_ASKED_TWICE = 0.1, 20, 200


@dataclass(frozen=True, slots=True)
class Item:
    """A claim, or a variant of it."""

    claim: Claim
    variant: Variant | None = None

    @property
    def variant_id(self) -> str | None:
        return self.variant.variant_id if self.variant else None

    @property
    def text(self) -> str:
        return (self.variant and self.variant.text) or self.claim.claim

    @property
    def evidence(self) -> tuple[str, ...]:
        return (self.variant and self.variant.evidence) or self.claim.evidence

    def question(self, columns: Sequence[str] = (), asking: str = "") -> Question | None:
        """None if the row has no value for one of *columns*."""
        values = {name: self.value_in(name) for name in columns}
        if any(value is None for value in values.values()):
            return None
        return Question(self.text, self.evidence, json.dumps(values), asking)

    def value_in(self, column: str) -> Any:
        """In any letter case. The question goes by several names."""
        ours = {"claim_id": self.claim.claim_id, "variant_id": self.variant_id or ""}
        theirs = self.claim.other_columns
        row = {name.casefold(): value for name, value in theirs.items()} | theirs | ours
        names = (column, column.casefold(), *(QUESTION_COLUMNS if column == "question" else ()))
        return next((row[name] for name in names if row.get(name) is not None), None)


@dataclass(frozen=True)
class Exam:
    """What is the same for every judge."""

    settings: Settings
    #: All of the run's.
    claims: Sequence[Claim]
    items: list[Item]
    #: The originals that a threshold is chosen on; none unless one is.
    dev: list[Item]

    @classmethod
    def of(
        cls, claims: Sequence[Claim], variants: Iterable[Variant], settings: Settings, tunes: bool
    ) -> "Exam":
        """With *tunes*, a threshold is chosen on the dev split, so no judge is tested there."""
        dev = _dev_items(claims, settings) if tunes else []
        items = _items_of(_claims_to_test(claims, settings, tunes), variants, settings)
        return cls(settings, claims, items, dev)

    @cached_property
    def places_to_repeat(self) -> list[int]:
        """Drawn by content, so that a run which grows repeats mostly the same sentences."""
        share = round(_SHARE_ASKED_TWICE * len(self.items))
        usual = min(_MOST_ASKED_TWICE, max(_FEWEST_ASKED_TWICE, share))
        wanted, seed = self.settings.evaluate.ask_twice, self.settings.seed
        draws = [content_key(seed, "twice", item.text, item.claim.claim_id) for item in self.items]
        places = sorted(range(len(draws)), key=draws.__getitem__)
        return places[: usual if wanted is None else wanted]


def split_to_test(
    claims: Sequence[Claim], settings: Settings, judges: Iterable[Judge] = ()
) -> SplitChoice:
    """Hold claims out only if the run trains, or one of *judges* has learnt from some of them."""
    if settings.evaluate.split:
        return settings.evaluate.split
    is_held_out = can_train(settings, claims) or any(has_learnt(j, claims) for j in judges)
    return "test" if is_held_out else "all"


def has_learnt(judge: Judge, claims: Iterable[Claim]) -> bool:
    """Whether the judge was trained on any of *claims*, or has an example with its evidence."""
    trained_on = set(judge.training_record.get("claim_keys", ()))
    shown = {tuple(example.evidence) for example in judge.file.examples}
    return bool(trained_on or shown) and any(
        claim.evidence in shown or text_key(claim.claim) in trained_on for claim in claims
    )


def _claims_to_test(claims: Sequence[Claim], settings: Settings, spares_dev: bool) -> list[Claim]:
    split = split_to_test(claims, settings)
    if spares_dev and split == "dev":
        raise AdversemError(
            "A threshold that is chosen on dev cannot be tested on dev. Set --split."
        )
    chosen = [claim for claim in claims if split in ("all", claim.split)]
    if not chosen:
        raise AdversemError(
            f"The {split} split has no claims. Give more claims, or use --split all."
        )
    sample = within_limit(chosen, settings, row_id)
    if tested := [claim for claim in sample if not (spares_dev and claim.split is Split.DEV)]:
        return tested
    raise AdversemError(
        "Only dev claims are left, and they choose the threshold. Give more claims."
    )


def _dev_items(claims: Sequence[Claim], settings: Settings) -> list[Item]:
    dev = [Item(claim) for claim in claims if claim.split is Split.DEV and has_own_label(claim)]
    chosen = _shuffled(dev, settings.seed)[:_MOST_DEV_CLAIMS]
    if len({item.claim.label is Label.SUPPORTS for item in chosen}) < 2:
        raise AdversemError(
            "To choose a threshold, the dev split needs supported claims and others, and it has "
            f"{counted(len(chosen), 'labelled claim')}. Give more, or set the threshold to a number."
        )
    return chosen


def _items_of(
    claims: Sequence[Claim], variants: Iterable[Variant], settings: Settings
) -> list[Item]:
    """The claims, then their kept variants; or a sample of each attack's, with their originals."""
    by_id = {claim.claim_id: claim for claim in claims}
    originals = list(map(Item, claims))
    varied = [
        Item(by_id[variant.claim_id], variant)
        for variant in variants
        if variant.status is Status.KEPT and variant.text and variant.claim_id in by_id
    ]
    if (most := settings.evaluate.per_attack) is None:
        return originals + varied
    taken, chosen = Counter[str](), set()
    for item in _shuffled(varied or originals, settings.seed):
        attack = item.variant.attack if item.variant else ""
        taken[attack] += 1
        if taken[attack] <= most:
            chosen |= {(item.claim.claim_id, item.variant_id), (item.claim.claim_id, None)}
    return [item for item in originals + varied if (item.claim.claim_id, item.variant_id) in chosen]


def _shuffled(items: Sequence[Item], seed: int) -> list[Item]:
    """By claim, so that the attacks' samples share as many originals as they can."""
    return sorted(items, key=lambda item: content_key(seed, "sample", item.claim.claim_id))
