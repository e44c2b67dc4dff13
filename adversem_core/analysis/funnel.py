"""How each attack's rows ended, and its applicability before and after validation."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from adversem_core.analysis.accuracy import in_order
from adversem_core.records import Status, Variant


@dataclass(frozen=True, slots=True)
class Funnel:
    """Over all splits, whichever were tested."""

    attack: str
    statuses: dict[str, int]
    applicable: float  # the paper's TA: the share of claims of which a variant was made
    validated: float  # its TAv: the share whose variant was kept
    sound: int
    unlabelled: int
    reasons: dict[str, int]


def funnels_of(variants: Iterable[Variant]) -> list[Funnel]:
    tallies: dict[str, Counter[str]] = defaultdict(Counter)
    reasons: dict[str, Counter[str]] = defaultdict(Counter)
    for variant in variants:
        tally = tallies[variant.attack]
        tally[variant.status] += 1
        if variant.status is Status.KEPT:
            tally["sound"] += variant.is_sound
            tally["unlabelled"] += variant.label is None
        else:
            reasons[variant.attack][variant.reason or ""] += 1
    return [_funnel(attack, tallies[attack], reasons[attack]) for attack in in_order(tallies)]


def _funnel(attack: str, tally: Counter[str], reasons: Counter[str]) -> Funnel:
    statuses = {status.value: tally[status] for status in Status}
    claims = sum(statuses.values())
    return Funnel(
        attack,
        statuses,
        applicable=(tally[Status.KEPT] + tally[Status.REJECTED]) / claims,
        validated=tally[Status.KEPT] / claims,
        sound=tally["sound"],
        unlabelled=tally["unlabelled"],
        reasons=dict(reasons.most_common()),
    )
