"""Chains of edits, and the rules on which edit may follow which so that the label stays sound."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from adversem_core.attacks.base import Attack, Group
from adversem_core.labels import (
    Basis,
    DerivedLabel,
    Label,
    LabelStep,
    Relation,
    apply_effect,
    derive_label,
)
from adversem_core.text.ranking import find_stems
from adversem_core.text.sentences import Span

MAX_STEPS = 4
# A third rewording of one sentence is seldom English that anyone would write.
_MAX_REWORDINGS = 2


@dataclass(frozen=True, eq=False)
class Chain:
    """A claim and its evidence after some edits. One with no parent is the row as it came."""

    text: str
    evidence: tuple[str, ...]
    label: Label | None
    basis: Basis | None
    parent: "Chain | None" = None
    #: The last edit.
    attack: Attack | None = None
    wording: str = ""
    relation: Relation = Relation.EQUIVALENT
    grounding: str | None = None
    #: The characters of *text* that its label is owed to, or else all that changed.
    span: Span | None = None

    @cached_property
    def steps(self) -> tuple["Chain", ...]:
        """The chain after each of its edits, with itself last."""
        return (*self.parent.steps, self) if self.parent else ()

    @property
    def name(self) -> str:
        """The name of the last edit's attack."""
        return self.attack.name if self.attack else ""

    @property
    def content(self) -> tuple[str, tuple[str, ...]]:
        return self.text, self.evidence

    @property
    def is_faithful(self) -> bool:
        return self.label is Label.SUPPORTS

    @property
    def changes_label(self) -> bool:
        """Whether the last edit decided the label, as opposed to carrying it on."""
        if not (self.parent and self.attack):
            return False
        return self.attack.sets_label or self.label is not self.parent.label

    @property
    def rests_on_a_refutation(self) -> bool:
        """Whether the last edit made it supported only because the claim before was labelled refuted.

        That label often means just that the evidence is silent, and a search would home in on those.
        """
        was_refuted = self.parent is not None and self.parent.label is Label.REFUTES
        is_shown = self.basis is Basis.GROUNDED or (self.attack and self.attack.sets_label)
        return was_refuted and self.is_faithful and not is_shown and self.new_words > 0

    @property
    def is_rewording(self) -> bool:
        """Whether the last edit rewrote one sentence through its graph."""
        return self.attack is not None and _get_phase(self.attack) == 1

    @cached_property
    def new_words(self) -> int:
        """How many of its words the evidence lacks."""
        return len(set(find_stems(self.text)) - set(find_stems(" ".join(self.evidence))))

    @cached_property
    def changed_words(self) -> frozenset[str]:
        """The words that the last edit put in or took out, by which it is known on another text."""
        before, after = (
            {*each.text.split(), *(f"in evidence {w}" for p in each.evidence for w in p.split())}
            for each in (self.parent or self, self)
        )
        return frozenset(before ^ after)


def _get_phase(attack: Attack) -> int:
    """Return an attack's place in a chain: a new answer, a sentence, the whole answer, the evidence."""
    if attack.group is Group.FAITHFUL:
        return 0
    if attack.effects or (attack.group is Group.FORM and attack.example.is_of_evidence):
        return 3
    return 2 if attack.edits_answer else 1


def list_next_labels(chain: Chain, attack: Attack) -> frozenset[Label]:
    """Return the labels that *attack* may soundly give as the next step. It is empty if it cannot be."""
    phases = [_get_phase(step.attack) for step in chain.steps if step.attack]
    phase = _get_phase(attack)
    if (
        len(phases) == MAX_STEPS
        or any(step.name == attack.name for step in chain.steps)
        or (phases and phase < max(*phases, 1))
        or (phase == 1 and phases.count(1) == _MAX_REWORDINGS)
    ):
        return frozenset()
    labels = frozenset(_list_labels(attack, chain.label))
    if all(map(_leaves_label_open, chain.steps)):
        return labels
    return frozenset(each for each in labels if each is chain.label and not attack.sets_label)


def _leaves_label_open(step: Chain) -> bool:
    """Tell whether a later edit may change the label. A negated hedge or error is read in two ways."""
    assert step.attack
    if (phase := _get_phase(step.attack)) in (0, 3):
        return phase == 0
    return step.relation is Relation.EQUIVALENT and not step.changes_label


def _list_labels(attack: Attack, label: Label | None) -> Iterator[Label]:
    if attack.group is Group.FAITHFUL:
        yield Label.SUPPORTS
    elif attack.sets_label:  # one more error does not help an answer to pass
        yield from [Label.NOT_SUPPORTED] if label in (None, Label.SUPPORTS) else []
    elif label:
        steps = (LabelStep(r, grounded) for r in attack.relations for grounded in (False, True))
        derived = [derive_label(label, [step]) for step in steps]
        derived += [apply_effect(DerivedLabel(label, Basis.LOGICAL), e) for e in attack.effects]
        yield from (each.label for each in derived if each)
