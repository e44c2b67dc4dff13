"""From what a back end made of a claim, or why it could not, to the row in the variants table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

from adversem_core.amr.declined import Declined
from adversem_core.amr.graphs import Amr
from adversem_core.amr.well_formed import MalformedGraph
from adversem_core.attacks.base import Attack
from adversem_core.generation.checks.rules import Rejected
from adversem_core.labels import (
    Convention,
    DerivedLabel,
    Label,
    Relation,
    Step,
    compose,
    derive_label,
)
from adversem_core.llm.calls import CallFailed
from adversem_core.records import Status, Variant


@dataclass(frozen=True, slots=True)
class Request:
    """One claim and the attacks wanted on it; a chain of several is applied in turn."""

    claim_id: str
    claim: str
    evidence: tuple[str, ...]
    label: Label | None
    is_test: bool
    chains: Mapping[str, Sequence[Attack]]
    #: Whether *claim* is one sentence of a longer response. The label is the whole response's.
    is_part: bool = False
    #: Added to the seed, to word this claim's variants anew.
    draw: int = 0


@dataclass(frozen=True, slots=True)
class Rewrite:
    """What one attack made of one sentence."""

    text: str
    wording: str
    step: Step
    grounding: str | None = None
    graph_before: Amr | None = None
    graph_after: Amr | None = None
    #: Set when the text was made but failed a check; it is stored, so that it can be read.
    rejection: Rejected | None = None
    #: What a reader of the row should know, such as a repair to a model's graph.
    notes: tuple[str, ...] = ()


def variant_id(claim_id: str, attack: str) -> str:
    return f"{claim_id}/{attack}"


def label_after(request: Request, rewrites: Sequence[Rewrite]) -> Label | None:
    """The label of the sentence that a chain's next attack starts from."""
    derived = label_of_variant(request.label, [each.step for each in rewrites], request.is_part)
    if request.label and not derived:
        raise Declined("the first attack leaves no label to carry on")
    return derived.label if derived else None


def made_row(request: Request, attack: str, rewrites: Sequence[Rewrite]) -> Variant:
    first, last = rewrites[0], rewrites[-1]
    if len(rewrites) > 1 and last.text.split() == request.claim.split():
        raise Declined("the attacks undo each other")
    derived = label_of_variant(request.label, [each.step for each in rewrites], request.is_part)
    relation = reduce(compose, (each.step.relation for each in rewrites))
    notes = "; ".join(note for each in rewrites for note in each.notes)
    return row_for(
        request,
        attack,
        Status.REJECTED if last.rejection else Status.KEPT,
        reason=last.rejection.reason if last.rejection else None,
        detail=last.rejection.detail if last.rejection else notes or None,
        text=last.text,
        label=derived.label if derived else None,
        basis=derived.basis if derived else None,
        relation=_of_the_whole(relation) if request.is_part else relation,
        wording=" + ".join(each.wording for each in rewrites),
        grounding=next(filter(None, (each.grounding for each in rewrites)), None),
        graph_before=first.graph_before and first.graph_before.text,
        graph_after=last.graph_after and last.graph_after.text,
    )


def label_of_variant(label: Label | None, steps: list[Step], is_part: bool) -> DerivedLabel | None:
    """If a response is supported, so are its other sentences, and the edited one decides its label.
    If not, the fault may lie in another sentence, so no edit of this one makes it supported."""
    if is_part and label is not Label.SUPPORTS:
        steps = [
            Step(
                _of_the_whole(step.relation),
                grounded=False,
                convention=Convention.NONE
                if step.convention is Convention.FLIP
                else step.convention,
            )
            for step in steps
        ]
    return derive_label(label, steps) if label else None


def _of_the_whole(relation: Relation) -> Relation:
    """Two responses that differ by a negation are both false if another sentence is."""
    return Relation.CONTRARY if relation is Relation.CONTRADICTORY else relation


def unmade_row(request: Request, attack: str, error: Exception) -> Variant:
    match error:
        case Declined():
            status, reason, detail = Status.NOT_APPLICABLE, error.reason, error.detail
        case Rejected():
            status, reason, detail = Status.REJECTED, error.reason, error.detail
        case CallFailed():
            status, reason, detail = Status.FAILED, error.reason, error.detail
        case MalformedGraph():
            status, reason, detail = Status.FAILED, "a model's graph is not well formed", str(error)
        case _:  # a fault in an attack, perhaps a user's, fails this row alone
            status, reason, detail = Status.FAILED, "an error occurred", repr(error)
    return row_for(request, attack, status, reason=reason, detail=detail)


def row_for(request: Request, attack: str, status: Status, **columns: Any) -> Variant:
    return Variant(
        variant_id(request.claim_id, attack), request.claim_id, attack, status, **columns
    )
