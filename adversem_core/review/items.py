"""The sentences that can be reviewed, and sampling them for a review sheet."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from adversem_core.analysis.label_model import LabelModel
from adversem_core.analysis.log_scores import LogRows
from adversem_core.analysis.trials import CONTROL, ORIGINAL, interleave, read_trials
from adversem_core.errors import AdversemError
from adversem_core.hashing import content_key, make_rng
from adversem_core.labels import Label
from adversem_core.records import Claim, Split, Status, Variant
from adversem_core.store.run import CLAIMS, VARIANTS, RunFolder

MADE = "made claim"


@dataclass(frozen=True, slots=True)
class ReviewItem:
    """A sentence to review: an original claim, or one of its variants."""

    claim: Claim
    variant: Variant | None = None

    @property
    def attack(self) -> str:
        if self.variant:
            return self.variant.attack
        return MADE if self.claim.made_from else ORIGINAL

    @property
    def needs_label(self) -> bool:
        """Whether it is an original whose only label can be the reviewers'."""
        return self.variant is None and self.claim.came_unlabelled

    @property
    def sentence(self) -> str:
        return (self.variant.text if self.variant else None) or self.claim.claim

    @property
    def evidence(self) -> tuple[str, ...]:
        return (self.variant.evidence if self.variant else None) or self.claim.evidence

    @property
    def label(self) -> Label | None:
        """The label proposed to reviewers, which is never one that reviewers gave."""
        return None if self.needs_label else (self.variant or self.claim).label

    @property
    def key(self) -> str:
        """An id that hides the attack and changes with the text. Its prefix keeps it text in Excel."""
        # A label from review must outlive a new export in which the row has another id.
        owner = None if self.needs_label else self.claim.claim_id
        return f"item-{content_key(owner, self.attack, self.sentence, self.evidence)[:10]}"


def list_reviewable_items(run: RunFolder) -> list[ReviewItem]:
    """Return the test split's claims and kept variants, and every claim that came unlabelled.

    Variants come only from the test split, since the run never trains on it.
    """
    run.require_finished("ingest")
    every = list(run.read(CLAIMS))
    claims = {claim.claim_id: claim for claim in every if claim.split is Split.TEST}
    unlabelled = [
        claim for claim in every if claim.came_unlabelled and claim.claim_id not in claims
    ]
    has_variants = "generate" in run.manifest().stages
    if not any(claim.came_unlabelled for claim in every):
        run.require_finished("generate")
    variants = (
        ReviewItem(claims[variant.claim_id], variant)
        for variant in (run.read(VARIANTS) if has_variants else ())
        if variant.claim_id in claims and variant.status is Status.KEPT
        if variant.attack != CONTROL or variant.text != claims[variant.claim_id].claim
    )
    return [*map(ReviewItem, [*claims.values(), *unlabelled]), *variants]


def sample_originals(run: RunFolder, size: int, seed: int) -> list[ReviewItem]:
    """Return claims with no label for a reviewer, in a random order.

    Judged ones come first, spread evenly from the likeliest to be faithful to the least. Each has
    the same chance, so figures on them are unbiased. Taking only the doubtful ones taught no more.
    """
    if size < 1:
        raise AdversemError("--originals must be at least 1.")
    items = _shuffle_distinct(
        (item for item in list_reviewable_items(run) if item.needs_label), seed
    )
    if not (unlabelled := [item for item in items if item.claim.label is None]):
        raise AdversemError(
            f"Every claim in {run.location} has a label. To check some, leave out --originals."
        )
    risks, rng = _find_risks(run), make_rng(seed)
    judged = [item for item in unlabelled if item.claim.claim_id in risks]
    judged.sort(key=lambda item: risks[item.claim.claim_id])
    chosen = [judged[n] for n in spread_evenly(len(judged), size, rng.random())]
    rng.shuffle(chosen)
    return [*chosen, *(item for item in unlabelled if item.claim.claim_id not in risks)][:size]


def spread_evenly(total: int, size: int, start: float) -> list[int]:
    """Return a systematic sample of up to *size* places among *total*. *start* is from 0 to 1.

    >>> spread_evenly(10, 3, 0.5), spread_evenly(2, 3, 0.9)
    ([1, 5, 8], [0, 1])
    """
    size = min(size, total)
    return [int((n + start) * total / size) for n in range(size)]


def _find_risks(run: RunFolder) -> dict[str, float]:
    """Return each judged answer's probability of being unfaithful."""
    trials = read_trials(run) if "evaluate" in run.manifest().stages else []
    if not (rows := LogRows.select(trials)).answers:
        return {}
    risks = LabelModel.fit(rows.collect_scores(trials)).risks.tolist()
    return dict(zip((trial.claim.claim_id for trial in rows.answers), risks, strict=True))


def sample_items(
    run: RunFolder, per_attack: int, seed: int, sound_only: bool = False
) -> list[ReviewItem]:
    """Sample *per_attack* items of each attack and of the originals, balanced by label and shuffled."""
    if per_attack < 1:
        raise AdversemError("--per-attack must be at least 1.")
    strata: dict[str, dict[Label | None, list[ReviewItem]]] = defaultdict(lambda: defaultdict(list))
    for item in _shuffle_distinct(list_reviewable_items(run), seed):
        if not sound_only or item.variant is None or item.variant.is_sound:
            strata[item.attack][item.label].append(item)
    if not strata:
        raise AdversemError(f"The test split of {run.location} has no claims. Ingest more of them.")
    chosen = []
    for by_label in strata.values():
        chosen += list(interleave(by_label.values()))[:per_attack]
    make_rng(seed).shuffle(chosen)
    return chosen


def _shuffle_distinct(items: Iterable[ReviewItem], seed: int) -> list[ReviewItem]:
    """Return the items in a seeded order, keeping one of those that have the same key."""
    by_key = {item.key: item for item in items}
    return [by_key[key] for key in sorted(by_key, key=lambda key: content_key(seed, key))]
