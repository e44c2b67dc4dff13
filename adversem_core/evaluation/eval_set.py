"""The evaluation set: which claims and variants the judges are tested on."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from adversem_core.amr.discourse import AnswerSplitter, load_splitter
from adversem_core.attacks.catalogue import edits_answer, is_log
from adversem_core.config.settings import Settings, SplitChoice
from adversem_core.errors import AdversemError
from adversem_core.hashing import content_key
from adversem_core.ingest.splits import hash_text
from adversem_core.judges.base import Judge
from adversem_core.judges.verdicts import Question
from adversem_core.labels import Basis, Label
from adversem_core.records import QUESTION_COLUMNS, Claim, Split, Status, Variant
from adversem_core.store.run import CLAIMS, RunFolder
from adversem_core.store.searches import read_finds
from adversem_core.subsets import get_row_id, sample_to_limit
from adversem_core.text.formatting import format_count
from adversem_core.training.choices import can_train

#: By default, the answers of a log whose variants are all judged.
ATTACKED_ANSWERS, _MIN_OF_AN_ATTACK = 120, 30
_MAX_DEV_CLAIMS = 1000
_SHARE_ASKED_TWICE, _MIN_ASKED_TWICE, _MAX_ASKED_TWICE = 0.1, 20, 200


@dataclass(frozen=True, slots=True)
class EvalItem:
    """One sentence to be judged: a claim, or a variant of it."""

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

    def to_question(self, columns: Sequence[str] = (), salt: str = "") -> Question | None:
        """Return the item as a question, or None if its row has no value in one of *columns*."""
        values = {name: self.get_column(name) for name in columns}
        if any(value is None for value in values.values()):
            return None
        return Question(self.text, self.evidence, json.dumps(values), salt, self.claim.question)

    def get_column(self, column: str) -> Any:
        """Return the row's value in *column*, in any letter case. "question" has several aliases."""
        ours = {"claim_id": self.claim.claim_id, "variant_id": self.variant_id or ""}
        theirs = self.claim.other_columns
        row = {name.casefold(): value for name, value in theirs.items()} | theirs | ours
        names = (column, column.casefold(), *(QUESTION_COLUMNS if column == "question" else ()))
        return next((row[name] for name in names if row.get(name) is not None), None)


@dataclass(frozen=True)
class EvalSet:
    """The items that every judge is tested on, and the dev items that thresholds are tuned on."""

    settings: Settings
    #: All of the run's claims, whether or not they are tested.
    claims: Sequence[Claim]
    items: list[EvalItem]
    #: The originals that thresholds are tuned on; empty if no judge tunes one.
    dev: list[EvalItem]
    #: How many of the split's answers are not tested, as they make no statement.
    without_statement: int = 0
    #: How many kept variants of those answers are left out by a sample.
    variants_left_out: int = 0
    #: What searches found. Judges are asked these too, and they count in no accuracy.
    finds: Sequence[EvalItem] = ()

    @classmethod
    def from_claims(
        cls, claims: Sequence[Claim], variants: Iterable[Variant], settings: Settings, tunes: bool
    ) -> "EvalSet":
        """Select the items to test. With *tunes*, dev is set aside for tuning thresholds."""
        dev = _select_dev_items(claims, settings) if tunes else []
        chosen = _select_test_claims(claims, settings, tunes)
        if not (tested := [claim for claim in chosen if claim.statements != 0]):
            raise AdversemError(
                "No answer that is to be tested makes a statement, so nothing can be concluded about "
                "any judge; sentences/ says why. If they are refusals, give a log with real answers. "
                "If not, check that --claim-column names the answers, and not the questions."
            )
        by_id = {claim.claim_id: claim for claim in tested}
        kept = [
            EvalItem(by_id[variant.claim_id], variant)
            for variant in variants
            if variant.status is Status.KEPT and variant.text and variant.claim_id in by_id
        ]
        items = _select_items(tested, kept, settings)
        left_out = len(kept) - sum(item.variant is not None for item in items)
        return cls(settings, claims, items, dev, len(chosen) - len(tested), left_out)

    @property
    def splitter(self) -> AnswerSplitter:
        return load_splitter(self.settings.generate.spacy_model)

    @cached_property
    def indices_to_repeat(self) -> list[int]:
        """The items to ask twice. They are drawn by content, so a run that grows keeps most of them."""
        share = round(_SHARE_ASKED_TWICE * len(self.items))
        usual = min(_MAX_ASKED_TWICE, max(_MIN_ASKED_TWICE, share))
        wanted, seed = self.settings.evaluate.ask_twice, self.settings.seed
        draws = [content_key(seed, "twice", item.text, item.claim.claim_id) for item in self.items]
        indices = sorted(range(len(draws)), key=draws.__getitem__)
        return indices[: usual if wanted is None else wanted]


def list_find_items(run: RunFolder, claims: Sequence[Claim]) -> list[EvalItem]:
    """Return the finds of the run's searches, unless its claims are about to be replaced by *claims*."""
    if not run.manifest().searches or list(run.read(CLAIMS)) != list(claims):
        return []
    by_id = {claim.claim_id: claim for claim in claims}
    return [EvalItem(by_id[find.claim_id], find) for find in read_finds(run, claims)]


def choose_test_split(
    claims: Sequence[Claim], settings: Settings, judges: Iterable[Judge] = ()
) -> SplitChoice:
    """Return the split that is set, else `test` if this run or a judge trained on *claims*, else `all`."""
    if settings.evaluate.split:
        return settings.evaluate.split
    is_held_out = can_train(settings, claims) or any(_was_trained_on_any(j, claims) for j in judges)
    return "test" if is_held_out else "all"


def _was_trained_on_any(judge: Judge, claims: Iterable[Claim]) -> bool:
    """Tell whether the judge was trained on any of *claims*, or has an example with its evidence."""
    trained_on = set(judge.training_record.get("claim_keys", ()))
    shown = {tuple(example.evidence) for example in judge.file.examples}
    return bool(trained_on or shown) and any(
        claim.evidence in shown or hash_text(claim.claim) in trained_on for claim in claims
    )


def _select_test_claims(claims: Sequence[Claim], settings: Settings, tunes: bool) -> list[Claim]:
    split = choose_test_split(claims, settings)
    if tunes and split == "dev":
        raise AdversemError(
            "A threshold that is chosen on dev cannot be tested on dev. Set --split."
        )
    chosen = [claim for claim in claims if split in ("all", claim.split)]
    if not chosen:
        raise AdversemError(
            f"The {split} split has no claims. Give more claims, or use --split all."
        )
    sample = sample_to_limit(chosen, settings, get_row_id)
    if tested := [claim for claim in sample if not (tunes and claim.split is Split.DEV)]:
        return tested
    raise AdversemError(
        "Only dev claims are left, and they choose the threshold. Give more claims."
    )


def _select_dev_items(claims: Sequence[Claim], settings: Settings) -> list[EvalItem]:
    labelled = (claim for claim in claims if claim.has_own_label and claim.statements != 0)
    dev = [EvalItem(claim) for claim in labelled if claim.split is Split.DEV]
    chosen = _shuffle_by_claim(dev, settings.seed)[:_MAX_DEV_CLAIMS]
    if len({item.claim.label is Label.SUPPORTS for item in chosen}) < 2:
        raise AdversemError(
            "To choose a threshold, the dev split needs supported claims and others, and it has "
            f"{format_count(len(chosen), 'labelled claim')}. Give more, or set the threshold to a number."
        )
    return chosen


def _select_items(
    claims: Sequence[Claim], kept: list[EvalItem], settings: Settings
) -> list[EvalItem]:
    """Return the claims and their kept variants, or a sample per attack with its originals."""
    originals = list(map(EvalItem, claims))
    if not isinstance(most := settings.evaluate.per_attack, int):
        return originals + (kept if most else _sample_log_variants(claims, kept, settings.seed))
    taken, chosen = Counter[str](), set()
    for item in _shuffle_by_claim(kept or originals, settings.seed):
        attack = item.variant.attack if item.variant else ""
        taken[attack] += 1
        if taken[attack] <= most:
            chosen |= {(item.claim.claim_id, item.variant_id), (item.claim.claim_id, None)}
    return [item for item in originals + kept if (item.claim.claim_id, item.variant_id) in chosen]


def _sample_log_variants(
    claims: Sequence[Claim], kept: list[EvalItem], seed: int
) -> list[EvalItem]:
    """Return the variants of a sample of a large log's answers, and more of the attacks that are rare.

    An answer's variants cost four times what it does, so they would be most of a large audit.
    """
    rows = [claim for claim in claims if claim.is_row]
    variants = [item.variant for item in kept if item.variant]
    is_frozen = any(variant.basis is Basis.REVIEWED for variant in variants)
    if len(rows) <= ATTACKED_ANSWERS or is_frozen or not is_log(rows):
        return kept
    if not any(map(edits_answer, {variant.attack for variant in variants})):
        return kept
    ids = sorted((row.claim_id for row in rows), key=lambda name: content_key(seed, "sample", name))
    places, taken, chosen = {name: n for n, name in enumerate(ids)}, Counter[str](), set()
    for place, attack, variant_id in sorted(
        (places.get(get_row_id(item.claim), 0), variant.attack, variant.variant_id)
        for item, variant in zip(kept, variants, strict=True)
    ):
        if place < ATTACKED_ANSWERS or taken[attack] < _MIN_OF_AN_ATTACK:
            taken[attack] += 1
            chosen.add(variant_id)
    return [item for item in kept if item.variant_id in chosen]


def _shuffle_by_claim(items: Sequence[EvalItem], seed: int) -> list[EvalItem]:
    """Shuffle by claim id, so that the attacks' samples share as many originals as they can."""
    return sorted(items, key=lambda item: content_key(seed, "sample", item.claim.claim_id))
