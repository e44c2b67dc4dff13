"""Labels, and the rules that derive an answer's from its statements' and a variant's from its claim's."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from unicodedata import normalize


class Label(StrEnum):
    """A label says whether the evidence supports a claim."""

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

#: Words for faithful and unfaithful, without spaces. No such word means that a claim is refuted.
FAITHFULNESS_WORDS = {
    word: label
    for label, words in {
        Label.SUPPORTS: "faithful grounded consistent fullysupported",
        Label.NOT_SUPPORTED: "unfaithful notfaithful ungrounded notgrounded inconsistent "
        "hallucinated hallucination partiallysupported",
    }.items()
    for word in words.split()
}


def parse_label(name: str) -> Label | None:
    """Return the label that datasets and models call *name*, in any case or spacing, or None.

    >>> print(parse_label(" Not enough info"), parse_label("entailment"), parse_label("1"))
    NOT_ENOUGH_INFO SUPPORTS None
    """
    return _LABEL_BY_NAME.get(re.sub(r"[\s_.-]", "", normalize("NFKC", name)).casefold())


def labels_agree(one: Label, other: Label) -> bool:
    """Return whether two labels can stand for the same verdict.

    >>> labels_agree(Label.NOT_SUPPORTED, Label.REFUTES), labels_agree(Label.NOT_ENOUGH_INFO, Label.REFUTES)
    (True, False)
    """
    pair = {one, other}
    return len(pair) == 1 or (Label.NOT_SUPPORTED in pair and Label.SUPPORTS not in pair)


def combine_labels(statements: Iterable[Label | None]) -> Label | None:
    """Return an answer's label from its statements'. None stands for a label that is not known.

    The answer is their conjunction, so one with no statement has no label. Two statements that the
    evidence leaves open may be ruled out together.

    >>> print(combine_labels([Label.SUPPORTS, Label.NOT_ENOUGH_INFO]), combine_labels([None, Label.REFUTES]))
    NOT_ENOUGH_INFO REFUTES
    """
    labels = list(statements)
    others = [label for label in labels if label is not Label.SUPPORTS]
    if Label.REFUTES in others:
        return Label.REFUTES
    if not any(others):
        return Label.SUPPORTS if labels and not others else None
    return others[0] if len(others) == 1 else Label.NOT_SUPPORTED


class Relation(StrEnum):
    """A relation is the logical link between a variant and the claim that it was made from."""

    EQUIVALENT = "equivalent"
    CONTRADICTORY = "contradictory"  # exactly one of the two is true
    CONTRARY = "contrary"  # they are not both true
    STRONGER = "stronger"  # the variant entails the claim
    WEAKER = "weaker"  # the claim entails the variant
    UNKNOWN = "unknown"


class Basis(StrEnum):
    """A basis is the justification of a variant's label. The members run from surest to weakest."""

    REVIEWED = "reviewed"  # only in a frozen test set
    LOGICAL = "logical"
    GROUNDED = "grounded"
    CONVENTIONAL = "conventional"

    @property
    def is_sound(self) -> bool:
        return self is not Basis.CONVENTIONAL


class Convention(StrEnum):
    """A convention is the paper's label rule for an attack, used where logic gives no label."""

    KEEP = "keep"
    FLIP = "flip"
    NONE = "none"


@dataclass(frozen=True, slots=True)
class LabelStep:
    """`LabelStep` holds what is needed to derive a label across one edit."""

    relation: Relation
    grounded: bool = False
    convention: Convention = Convention.NONE


@dataclass(frozen=True, slots=True)
class DerivedLabel:
    """`DerivedLabel` pairs a variant's label with the basis for it."""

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


def derive_label(source: Label, steps: Iterable[LabelStep]) -> DerivedLabel | None:
    """Return the label after all *steps*, on their weakest basis, or None if one gives no label.

    >>> derived = derive_label(Label.REFUTES, [LabelStep(Relation.CONTRARY, grounded=True)])
    >>> print(derived.label, derived.basis)
    SUPPORTS grounded
    >>> derive_label(Label.REFUTES, [LabelStep(Relation.CONTRARY)]) is None
    True
    """
    current = DerivedLabel(source, Basis.LOGICAL)
    for step in steps:
        following = _apply(step, current.label)
        if following is None:
            return None
        current = DerivedLabel(following.label, pick_weakest(current.basis, following.basis))
    return current


def pick_weakest(*bases: Basis) -> Basis:
    """Return the least sure of *bases*."""
    return max(bases, key=list(Basis).index)


def _apply(step: LabelStep, source: Label) -> DerivedLabel | None:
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
    """An effect is what an edit of the evidence does to the label of an unchanged claim."""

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


def apply_effect(source: DerivedLabel, effect: Effect) -> DerivedLabel | None:
    """Return the label after an edit of the evidence, or None if *effect* does not give one.

    A changed label rests on our reading of the evidence, so its basis is `grounded` at best.

    >>> derived = apply_effect(DerivedLabel(Label.SUPPORTS, Basis.LOGICAL), Effect.WITHDRAWS)
    >>> print(derived.label, derived.basis)
    NOT_ENOUGH_INFO grounded
    """
    if effect is Effect.KEEPS:
        return source
    label = _AFTER_EFFECT[effect].get(source.label)
    return DerivedLabel(label, pick_weakest(source.basis, Basis.GROUNDED)) if label else None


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


def compose_relations(first: Relation, second: Relation) -> Relation:
    """Return the relation to the source claim of a variant made by two edits in turn.

    >>> print(compose_relations(Relation.WEAKER, Relation.CONTRADICTORY))
    contrary
    """
    if first is Relation.EQUIVALENT:
        return second
    if second is Relation.EQUIVALENT:
        return first
    return _COMPOSED.get((first, second), Relation.UNKNOWN)
