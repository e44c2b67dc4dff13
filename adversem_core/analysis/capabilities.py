"""Capability tests (attacks grouped by the skill that they probe), and a judge's negation bias."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Literal

from adversem_core.analysis.metrics import compute_attack_success
from adversem_core.analysis.rates import Rate, compute_accuracy
from adversem_core.analysis.trials import Trial, group_by, group_by_judge, select_labelled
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
_NEGATION = re.compile(r"n['’]t\b|\b(?:not|cannot|never)\b", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Capability:
    """A judge's results on the sound variants that test one capability."""

    judge: str
    capability: str
    side: Side
    accuracy: Rate
    attack_success: Rate | None


@dataclass(frozen=True, slots=True)
class NegationBias:
    """A judge's accuracy on supported sentences and on the rest, with a "not" in *side* and without."""

    judge: str
    side: Side
    supported_with: Rate | None
    supported_without: Rate | None
    others_with: Rate | None
    others_without: Rate | None
    #: Whether it accepts supported sentences less often with a "not", beyond both intervals.
    is_biased: bool


def measure_capabilities(trials: Sequence[Trial]) -> Iterator[Capability]:
    """Yield each judge's results on each capability, for edits of the claim and of the evidence."""
    for judge, own in group_by_judge(select_labelled(trials, "sound")).items():
        tests = group_by(own, lambda trial: (_get_capability(trial), _get_edited_side(trial)))
        for name, side in ((name, side) for side in SIDES for name in CAPABILITIES):
            members = tests.get((name, side), [])
            if right := compute_accuracy(members):
                yield Capability(judge, name, side, right, compute_attack_success(members))


def _get_capability(trial: Trial) -> str | None:
    wording = trial.variant.wording if trial.variant else None
    return _TESTED_BY.get(trial.attack) or _TESTED_BY.get(f"{trial.attack}/{wording}")


def _get_edited_side(trial: Trial) -> Side:
    return "evidence" if trial.variant and trial.variant.evidence else "claim"


def measure_negation_biases(trials: Sequence[Trial]) -> Iterator[NegationBias]:
    """Yield each judge's negation bias, over the originals and the sound variants that edit each side."""
    for judge, own in group_by_judge(select_labelled(trials, "sound")).items():
        biases = (_measure_negation_bias(judge, side, own) for side in SIDES)
        yield from (each for each in biases if each.supported_with or each.others_with)


def _measure_negation_bias(judge: str, side: Side, trials: Sequence[Trial]) -> NegationBias:
    relevant = (t for t in trials if not t.variant or (_get_edited_side(t) == side and t.is_attack))
    if side == "evidence":  # a negation there often comes with one in the claim
        relevant = (trial for trial in relevant if not _has_negation(trial, "claim"))
    cells = group_by(relevant, lambda t: (t.label is Label.SUPPORTS, _has_negation(t, side)))
    with_not, without, others_with, others_without = (
        compute_accuracy(cells.get(cell, ())) for cell in product((True, False), (True, False))
    )
    is_biased = with_not and without and not with_not.is_small and with_not.high < without.low
    return NegationBias(
        judge, side, with_not, without, others_with, others_without, bool(is_biased)
    )


def _has_negation(trial: Trial, side: Side) -> bool:
    return any(map(_NEGATION.search, trial.evidence if side == "evidence" else [trial.text]))
