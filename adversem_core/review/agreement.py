"""How often reviewers agree with the proposed labels, and with each other."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from itertools import combinations

from adversem_core.analysis.rates import compute_clustered_interval
from adversem_core.labels import labels_agree
from adversem_core.records import Review
from adversem_core.review.items import ReviewItem
from adversem_core.review.reviews import ReviewedItem

AGREEMENT_COLUMNS = (
    "attack",
    "answers",
    "rewritten",
    "dropped",
    "agreed",
    "% (95% interval)",
    "grammatical",
)
#: The heading for each value of `Review.blind`.
_HEADINGS = {
    True: "Blind answers",
    False: "Answers given with the proposed label in view, which inflates agreement",
    None: "Answers that may have been given with the proposed label in view",
}


@dataclass(frozen=True, slots=True)
class Agreement:
    """A row of the table of agreement: the reviewers' answers on one attack or group of attacks."""

    group: str
    answers: list[tuple[ReviewItem, Review]]

    @property
    def outcomes(self) -> list[tuple[str, bool]]:
        """Each answer's family, and whether it agrees with the proposed label.

        Rewritten sentences are left out: their label says nothing of the one that was proposed.
        """
        return [
            (item.claim.family_id, labels_agree(review.label, item.label))
            for item, review in self.answers
            if item.label and review.label and not review.corrected
        ]

    @property
    def cells(self) -> list[str]:
        """The row's text under `AGREEMENT_COLUMNS`."""
        reviews, outcomes = [review for _, review in self.answers], self.outcomes
        agreed = sum(is_agreed for _, is_agreed in outcomes)
        graded = [review.grammatical for review in reviews if review.grammatical is not None]
        share = ""
        if outcomes:
            low, high = compute_clustered_interval(outcomes)
            share = f"{100 * agreed / len(outcomes):.0f} ({100 * low:.0f}–{100 * high:.0f})"
        return [
            self.group,
            str(len(reviews)),
            str(sum(review.corrected is not None for review in reviews)),
            str(sum(review.label is None for review in reviews)),
            f"{agreed}/{len(outcomes)}" if outcomes else "",
            share,
            f"{sum(graded)}/{len(graded)}" if graded else "",
        ]


def split_by_blinding(reviewed: Sequence[ReviewedItem]) -> dict[str, list[ReviewedItem]]:
    """Group the answers by whether they were blind, under headings, so that no figure pools them."""
    groups = {
        heading: [
            ReviewedItem(each.item, own)
            for each in reviewed
            if (own := [review for review in each.reviews if review.blind is blind])
        ]
        for blind, heading in _HEADINGS.items()
    }
    return {heading: group for heading, group in groups.items() if group}


def measure_label_agreement(reviewed: Sequence[ReviewedItem]) -> list[Agreement]:
    """Return the agreement with the proposed labels on each attack, then in total.

    The totals are by whether the label was kept or flipped, and is sound or conventional.
    """
    attacks: dict[str, list[tuple[ReviewItem, Review]]] = defaultdict(list)
    totals: dict[str, list[tuple[ReviewItem, Review]]] = defaultdict(list)
    for each in reviewed:
        item, answers = each.item, [(each.item, review) for review in each.reviews]
        attacks[item.attack] += answers
        if item.variant and item.label:
            effect = "kept" if item.label is item.claim.label else "flipped"
            totals[f"all with the label {effect}"] += answers
            totals["all sound" if item.variant.is_sound else "all conventional"] += answers
    return [Agreement(*group) for group in (*sorted(attacks.items()), *sorted(totals.items()))]


@dataclass(frozen=True, slots=True)
class ReviewerPair:
    """The agreement of two reviewers on the sentences that both labelled."""

    first: str
    second: str
    shared: int
    agreed: int
    kappa: float | None
    #: Of the shared sentences, those that both are known to have answered blind.
    blind: int

    def __str__(self) -> str:
        kappa = "undefined" if self.kappa is None else f"{self.kappa:.2f}"
        sighted = self.shared - self.blind
        caution = f" On {sighted} of them, one or both may have seen the proposed label."
        return (
            f"{self.first} and {self.second} agree on {self.agreed} of {self.shared}; "
            f"Cohen's kappa is {kappa}.{caution if sighted else ''}"
        )


def compare_reviewers(reviewed: Sequence[ReviewedItem]) -> list[ReviewerPair]:
    """Return the agreement of each pair of reviewers, on the sentences that neither rewrote."""
    labels, blind = defaultdict(list), Counter[tuple[str, str]]()
    for each in reviewed:
        comparable = sorted(
            (r for r in each.reviews if r.label and not r.corrected), key=lambda r: r.reviewer
        )
        for one, other in combinations(comparable, 2):
            labels[one.reviewer, other.reviewer].append((one.label, other.label))
            blind[one.reviewer, other.reviewer] += bool(one.blind and other.blind)
    return [
        ReviewerPair(
            *names,
            len(pairs),
            sum(a == b for a, b in pairs),
            compute_cohens_kappa(pairs),
            blind[names],
        )
        for names, pairs in sorted(labels.items())
    ]


def compute_cohens_kappa(pairs: Sequence[tuple[Hashable, Hashable]]) -> float | None:
    """Return Cohen's kappa for pairs of labels, or None if only one label was ever given.

    >>> compute_cohens_kappa([("a", "a"), ("a", "b"), ("b", "b"), ("b", "b")])
    0.5
    >>> compute_cohens_kappa([("a", "a")]) is None
    True
    """
    firsts, seconds = Counter(a for a, _ in pairs), Counter(b for _, b in pairs)
    observed = sum(a == b for a, b in pairs) / len(pairs)
    by_chance = sum(firsts[label] * seconds[label] for label in firsts) / len(pairs) ** 2
    return None if by_chance == 1 else (observed - by_chance) / (1 - by_chance)
