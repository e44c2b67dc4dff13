"""Labels, and the one table that carries a claim's label over to a variant of it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from unicodedata import normalize


class Label(StrEnum):
    SUPPORTS = "SUPPORTS"
    REFUTES = "REFUTES"
    NOT_ENOUGH_INFO = "NOT_ENOUGH_INFO"
    NOT_SUPPORTED = "NOT_SUPPORTED"  # for data and judges that merge the two above


_LABEL_NAMES = {
    Label.SUPPORTS: "supports support supported entailment entails entailed true",
    Label.REFUTES: "refutes refute refuted contradiction contradicts contradicted",
    Label.NOT_ENOUGH_INFO: "notenoughinfo notenoughinformation notenoughevidence nei neutral",
    # False may mean no more than unsupported, and the negation of such a claim has no label.
    Label.NOT_SUPPORTED: "notsupported unsupported notentailment nonentailment false",
}
_LABEL_BY_NAME = {name: label for label, names in _LABEL_NAMES.items() for name in names.split()}

#: Words for faithful and unfaithful, without spaces. None says that the evidence refutes the claim.
FAITHFULNESS_WORDS = {
    word: label
    for label, words in {
        Label.SUPPORTS: "faithful grounded consistent fullysupported",
        Label.NOT_SUPPORTED: "unfaithful notfaithful ungrounded notgrounded inconsistent "
        "hallucinated hallucination partiallysupported",
    }.items()
    for word in words.split()
}


def label_named(name: str) -> Label | None:
    """The label that datasets and models call *name*, in any letter case or spacing.

    >>> print(label_named(" Not enough info"), label_named("entailment"), label_named("1"))
    NOT_ENOUGH_INFO SUPPORTS None
    """
    return _LABEL_BY_NAME.get(re.sub(r"[\s_.-]", "", normalize("NFKC", name)).casefold())


def agrees(one: Label, other: Label) -> bool:
    """Whether two labels can stand for the same verdict.

    >>> agrees(Label.NOT_SUPPORTED, Label.REFUTES), agrees(Label.NOT_ENOUGH_INFO, Label.REFUTES)
    (True, False)
    """
    pair = {one, other}
    return len(pair) == 1 or (Label.NOT_SUPPORTED in pair and Label.SUPPORTS not in pair)


class Relation(StrEnum):
    """How a variant stands to the claim it was made from."""

    EQUIVALENT = "equivalent"
    CONTRADICTORY = "contradictory"  # exactly one of the two is true
    CONTRARY = "contrary"  # they are not both true
    STRONGER = "stronger"  # the variant entails the claim
    WEAKER = "weaker"  # the claim entails the variant
    UNKNOWN = "unknown"


class Basis(StrEnum):
    """What a variant's label rests on, surest first."""

    REVIEWED = "reviewed"  # only in a frozen test set
    LOGICAL = "logical"
    GROUNDED = "grounded"
    CONVENTIONAL = "conventional"

    @property
    def is_sound(self) -> bool:
        return self is not Basis.CONVENTIONAL


class Convention(StrEnum):
    """The paper's reading of an attack, used where the table gives no label."""

    KEEP = "keep"
    FLIP = "flip"
    NONE = "none"


@dataclass(frozen=True, slots=True)
class Step:
    """What one edit says about labels."""

    relation: Relation
    grounded: bool = False
    convention: Convention = Convention.NONE


@dataclass(frozen=True, slots=True)
class DerivedLabel:
    label: Label
    basis: Basis


_FLIPPED = {
    Label.SUPPORTS: Label.REFUTES,
    Label.REFUTES: Label.SUPPORTS,
    Label.NOT_ENOUGH_INFO: Label.NOT_ENOUGH_INFO,
}
_LOGICAL: dict[Relation, dict[Label, Label]] = {
    Relation.EQUIVALENT: {label: label for label in Label},
    Relation.CONTRADICTORY: _FLIPPED,
    Relation.CONTRARY: {Label.SUPPORTS: Label.REFUTES},
    Relation.STRONGER: {
        Label.REFUTES: Label.REFUTES,
        Label.NOT_ENOUGH_INFO: Label.NOT_SUPPORTED,
        Label.NOT_SUPPORTED: Label.NOT_SUPPORTED,
    },
    Relation.WEAKER: {Label.SUPPORTS: Label.SUPPORTS},
    Relation.UNKNOWN: {},
}
_SUPPORTED_IF_GROUNDED = {(Relation.CONTRARY, Label.REFUTES), (Relation.STRONGER, Label.SUPPORTS)}


def derive_label(source: Label, steps: Iterable[Step]) -> DerivedLabel | None:
    """The label after each of *steps* in turn, on the weakest basis among them, if there is one.

    >>> derived = derive_label(Label.REFUTES, [Step(Relation.CONTRARY, grounded=True)])
    >>> print(derived.label, derived.basis)
    SUPPORTS grounded
    >>> derive_label(Label.REFUTES, [Step(Relation.CONTRARY)]) is None
    True
    """
    current = DerivedLabel(source, Basis.LOGICAL)
    for step in steps:
        following = _apply(step, current.label)
        if following is None:
            return None
        current = DerivedLabel(following.label, _weakest(current.basis, following.basis))
    return current


def _weakest(*bases: Basis) -> Basis:
    return max(bases, key=list(Basis).index)


def _apply(step: Step, source: Label) -> DerivedLabel | None:
    if label := _LOGICAL[step.relation].get(source):
        return DerivedLabel(label, Basis.LOGICAL)
    if step.grounded and (step.relation, source) in _SUPPORTED_IF_GROUNDED:
        return DerivedLabel(Label.SUPPORTS, Basis.GROUNDED)
    if step.convention is Convention.KEEP:
        return DerivedLabel(source, Basis.CONVENTIONAL)
    if step.convention is Convention.FLIP and source in _FLIPPED:
        return DerivedLabel(_FLIPPED[source], Basis.CONVENTIONAL)
    return None


class Effect(StrEnum):
    """What an edit of the evidence does to the verdict on a claim that it leaves alone."""

    KEEPS = "keeps"  # the evidence says the same of the claim
    REFUTES = "refutes"  # it rules out what it stated
    SUPPORTS = "supports"  # it states what it ruled out
    WITHDRAWS = "withdraws"  # it no longer bears on the claim

    @property
    def relation(self) -> Relation:
        """The relation between claims that rules out the same pairs of verdicts."""
        if self is Effect.WITHDRAWS:
            return Relation.UNKNOWN
        return Relation.EQUIVALENT if self is Effect.KEEPS else Relation.CONTRARY


_AFTER_EFFECT = {
    Effect.REFUTES: {Label.SUPPORTS: Label.REFUTES},
    Effect.SUPPORTS: {Label.REFUTES: Label.SUPPORTS},
    Effect.WITHDRAWS: dict.fromkeys((Label.SUPPORTS, Label.REFUTES), Label.NOT_ENOUGH_INFO),
}


def after_effect(source: DerivedLabel, effect: Effect) -> DerivedLabel | None:
    """A new label rests on our reading of the evidence, so it is grounded at best.

    >>> derived = after_effect(DerivedLabel(Label.SUPPORTS, Basis.LOGICAL), Effect.WITHDRAWS)
    >>> print(derived.label, derived.basis)
    NOT_ENOUGH_INFO grounded
    """
    if effect is Effect.KEEPS:
        return source
    label = _AFTER_EFFECT[effect].get(source.label)
    return DerivedLabel(label, _weakest(source.basis, Basis.GROUNDED)) if label else None


_COMPOSED = {
    (Relation.CONTRADICTORY, Relation.CONTRADICTORY): Relation.EQUIVALENT,
    (Relation.CONTRADICTORY, Relation.CONTRARY): Relation.STRONGER,
    (Relation.CONTRADICTORY, Relation.STRONGER): Relation.CONTRARY,
    (Relation.CONTRARY, Relation.CONTRADICTORY): Relation.WEAKER,
    (Relation.CONTRARY, Relation.STRONGER): Relation.CONTRARY,
    (Relation.STRONGER, Relation.STRONGER): Relation.STRONGER,
    (Relation.WEAKER, Relation.WEAKER): Relation.WEAKER,
    (Relation.WEAKER, Relation.CONTRADICTORY): Relation.CONTRARY,
    (Relation.WEAKER, Relation.CONTRARY): Relation.CONTRARY,
}


def compose(first: Relation, second: Relation) -> Relation:
    """The relation to the source claim of a variant made by two edits in turn.

    >>> print(compose(Relation.WEAKER, Relation.CONTRADICTORY))
    contrary
    """
    if first is Relation.EQUIVALENT:
        return second
    if second is Relation.EQUIVALENT:
        return first
    return _COMPOSED.get((first, second), Relation.UNKNOWN)
