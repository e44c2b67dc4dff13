"""The sentences that can be reviewed: the test split's claims and their kept variants."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import chain, zip_longest

from adversem_core.analysis.trials import CONTROL, ORIGINAL
from adversem_core.errors import AdversemError
from adversem_core.hashing import content_key, seeded_random
from adversem_core.labels import Label
from adversem_core.records import Claim, Split, Status, Variant
from adversem_core.store.run import CLAIMS, VARIANTS, Run


@dataclass(frozen=True, slots=True)
class Item:
    claim: Claim
    variant: Variant | None = None

    @property
    def attack(self) -> str:
        return self.variant.attack if self.variant else ORIGINAL

    @property
    def sentence(self) -> str:
        return (self.variant.text if self.variant else None) or self.claim.claim

    @property
    def evidence(self) -> tuple[str, ...]:
        return (self.variant.evidence if self.variant else None) or self.claim.evidence

    @property
    def label(self) -> Label | None:
        return (self.variant or self.claim).label

    @property
    def key(self) -> str:
        """Gives nothing away, changes if the text does, and looks like no number to a spreadsheet."""
        return (
            "item-"
            + content_key(self.claim.claim_id, self.attack, self.sentence, self.evidence)[:10]
        )


def reviewable_items(run: Run) -> list[Item]:
    """Only the test split's, on which this run never trains."""
    run.finished("generate")
    claims = {claim.claim_id: claim for claim in run.read(CLAIMS) if claim.split is Split.TEST}
    variants = (
        Item(claims[variant.claim_id], variant)
        for variant in run.read(VARIANTS)
        if variant.claim_id in claims and variant.status is Status.KEPT
        if variant.attack != CONTROL or variant.text != claims[variant.claim_id].claim
    )
    return [*map(Item, claims.values()), *variants]


def sample_items(run: Run, per_attack: int, seed: int, sound_only: bool = False) -> list[Item]:
    """*per_attack* of each attack and of the originals, evenly across labels, in a shuffled order."""
    if per_attack < 1:
        raise AdversemError("--per-attack must be at least 1.")
    strata: dict[str, dict[Label | None, list[Item]]] = defaultdict(lambda: defaultdict(list))
    for item in sorted(reviewable_items(run), key=lambda item: content_key(seed, item.key)):
        if not sound_only or item.variant is None or item.variant.is_sound:
            strata[item.attack][item.label].append(item)
    if not strata:
        raise AdversemError(f"The test split of {run.location} has no claims. Ingest more of them.")
    chosen = []
    for by_label in strata.values():
        in_turn = filter(None, chain.from_iterable(zip_longest(*by_label.values())))
        chosen += list(in_turn)[:per_attack]
    seeded_random(seed).shuffle(chosen)
    return chosen
