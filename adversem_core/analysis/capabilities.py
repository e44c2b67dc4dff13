"""Attacks read as tests of what a judge can do, and its bias against sentences that hold "not"."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Literal

from adversem_core.analysis.measures import attack_success
from adversem_core.analysis.rates import Rate, accuracy
from adversem_core.analysis.trials import Trial, by_judge, grouped, labelled
from adversem_core.labels import Label

Side = Literal["claim", "evidence"]
SIDES: tuple[Side, ...] = ("claim", "evidence")

#: The attacks that test each capability. A slash names just one of an attack's wordings.
CAPABILITIES = {
    "order": "order_swap evidence_order",
    "symmetric relations": "argument_swap evidence_symmetry",
    "active and passive": "focus_shift/voice evidence_voice",
    "numbers and dates": "number_keep number_flip evidence_number",
    "removed propositions": "proposition_removal presupposition_removal evidence_proposition_removal",
    "negation": "negation_addition negation_removal evidence_negation",
    "a changed value": "evidence_value",
    "shuffled evidence": "evidence_shuffle",
    "distracting evidence": "evidence_distractor",
    "a retrieval miss": "evidence_removal",
}
_TESTED_BY = {test: name for name, tests in CAPABILITIES.items() for test in tests.split()}
_NOT = re.compile(r"n['’]t\b|\b(?:not|cannot|never)\b", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Capability:
    """Over sound variants."""

    judge: str
    capability: str
    side: Side
    accuracy: Rate
    attack_success: Rate | None


@dataclass(frozen=True, slots=True)
class NotBias:
    """Accuracy on supported sentences and on the others, with a "not" on this side and without."""

    judge: str
    side: Side
    supported_with: Rate | None
    supported_without: Rate | None
    others_with: Rate | None
    others_without: Rate | None
    #: Whether it accepts supported sentences less often with a "not", beyond both intervals.
    is_biased: bool


def capabilities_of(trials: Sequence[Trial]) -> Iterator[Capability]:
    for judge, own in by_judge(labelled(trials, "sound")).items():
        tests = grouped(own, lambda trial: (_capability(trial), _side(trial)))
        for name, side in ((name, side) for side in SIDES for name in CAPABILITIES):
            members = tests.get((name, side), [])
            if right := accuracy(members):
                yield Capability(judge, name, side, right, attack_success(members))


def _capability(trial: Trial) -> str | None:
    wording = trial.variant.wording if trial.variant else None
    return _TESTED_BY.get(trial.attack) or _TESTED_BY.get(f"{trial.attack}/{wording}")


def _side(trial: Trial) -> Side:
    return "evidence" if trial.variant and trial.variant.evidence else "claim"


def not_biases_of(trials: Sequence[Trial]) -> Iterator[NotBias]:
    """Over the originals, and the sound variants that edit the side in question."""
    for judge, own in by_judge(labelled(trials, "sound")).items():
        biases = (_not_bias(judge, side, own) for side in SIDES)
        yield from (each for each in biases if each.supported_with or each.others_with)


def _not_bias(judge: str, side: Side, trials: Sequence[Trial]) -> NotBias:
    relevant = (t for t in trials if not t.variant or (_side(t) == side and t.is_attack))
    if side == "evidence":  # a denial there often goes with one in the claim
        relevant = (trial for trial in relevant if not _has_not(trial, "claim"))
    cells = grouped(relevant, lambda t: (t.label is Label.SUPPORTS, _has_not(t, side)))
    with_not, without, others_with, others_without = (
        accuracy(cells.get(cell, ())) for cell in product((True, False), (True, False))
    )
    is_biased = with_not and without and not with_not.is_small and with_not.high < without.low
    return NotBias(judge, side, with_not, without, others_with, others_without, bool(is_biased))


def _has_not(trial: Trial, side: Side) -> bool:
    return any(map(_NOT.search, trial.evidence if side == "evidence" else [trial.text]))
