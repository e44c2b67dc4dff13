"""A stacked judge's examples: the statements of real answers, and those that attacks made."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum

from adversem_core.amr.discourse import AnswerSentence, AnswerSplitter, list_statements
from adversem_core.attacks.base import Group
from adversem_core.attacks.catalogue import load_catalogue
from adversem_core.hashing import content_key
from adversem_core.judges.verdicts import Question
from adversem_core.labels import Effect, Label, Relation
from adversem_core.records import Claim, Sentence, Variant
from adversem_core.text.ranking import find_stems
from adversem_core.training.mixes import FINDS
from adversem_core.training.stacking.holdout import HeldOutText

# A dozen weights need few examples, and each costs a reading by the base model.
_MAX_ANSWERS, _MAX_LABELLED = 300, 500
_STATEMENTS_OF_AN_ATTACK, _STATEMENTS_OF = 50, {"fusion": 150, FINDS: 150}
#: These change only the evidence. They cost time, and made the judge no better on people's labels.
NEAR_PAIRS = ("support_removal", "fusion_gap", "support_addition")


class Kind(StrEnum):
    """Where an example's label comes from."""

    #: Errors that attacks made: content that the evidence lacks, and content that goes against it.
    ADDITION = "additions"
    CONFLICT = "conflicts"
    #: Supported by construction.
    MADE_FAITHFUL = "made_faithful"
    #: A statement of an answer with no label. Most are supported.
    PRESUMED = "presumed_faithful"
    LABELLED_FAITHFUL = "labelled_faithful"
    LABELLED_UNFAITHFUL = "labelled_unfaithful"

    @property
    def is_error(self) -> bool:
        return self in (Kind.ADDITION, Kind.CONFLICT, Kind.LABELLED_UNFAITHFUL)

    @property
    def is_labelled(self) -> bool:
        return self in (Kind.LABELLED_FAITHFUL, Kind.LABELLED_UNFAITHFUL)


@dataclass(frozen=True, slots=True)
class Example:
    """A statement that a variant changed, or all the statements of an answer."""

    kind: Kind
    claim: Claim
    statements: tuple[Question, ...]
    is_answer: bool = False
    #: For each statement, whether people marked an error in it. Empty if they marked none.
    marks: tuple[bool, ...] = ()


class ExampleBuilder:
    """Draws a bounded sample of examples, with no text of a test document, and counts those lost to that."""

    def __init__(self, splitter: AnswerSplitter, test: HeldOutText, seed: int) -> None:
        self._splitter, self._test, self._seed = splitter, test, seed
        self.resting_on_test = 0

    def from_answers(self, claims: Sequence[Claim], sentences: Iterable[Sentence]) -> list[Example]:
        """Return an example for each of a sample of *claims*."""
        marked = defaultdict(list)
        for each in sentences:
            if each.label is Label.NOT_SUPPORTED:
                marked[each.claim_id].append((each.start, each.end))
        taken, examples = Counter[Kind](), []
        for claim in sorted(claims, key=lambda each: content_key(self._seed, each.claim)):
            kind = _find_kind_of_answer(claim)
            if taken[kind] == (_MAX_LABELLED if kind.is_labelled else _MAX_ANSWERS):
                continue
            stated = self._split(claim.claim, claim)
            read = self._read(stated, claim.evidence)
            # With a statement left out, the error may have gone too.
            if read and (len(read) == len(stated) or not kind.is_error):
                marks = tuple(each.overlaps(marked[claim.claim_id]) for each in stated)
                marks = marks if kind.is_error and any(marks) else ()
                examples.append(Example(kind, claim, read, is_answer=True, marks=marks))
                taken[kind] += 1
        return examples

    def from_variants(self, claims: Sequence[Claim], variants: Iterable[Variant]) -> list[Example]:
        """Return the statements that a sample of each attack's variants of *claims* changed."""
        by_id = {claim.claim_id: claim for claim in claims}
        usable = [(v, kind) for v in variants if v.claim_id in by_id and (kind := _find_kind(v))]
        usable.sort(key=lambda pair: content_key(self._seed, pair[0].variant_id))
        taken, examples = Counter[str](), dict[Question, Example]()
        for variant, kind in usable:
            source = FINDS if variant.is_find else variant.attack
            if taken[source] >= _STATEMENTS_OF.get(source, _STATEMENTS_OF_AN_ATTACK):
                continue
            claim = by_id[variant.claim_id]
            changed = self._find_changed(claim, variant, kind)
            if len(changed) == 1 or not kind.is_error:
                for statement in self._read(changed, variant.evidence or claim.evidence):
                    taken[source] += statement not in examples
                    examples.setdefault(statement, Example(kind, claim, (statement,)))
        return list(examples.values())

    def _split(self, text: str, claim: Claim) -> list[AnswerSentence]:
        return list_statements(text, self._splitter.split(text, claim.question))

    def _read(
        self, stated: Sequence[AnswerSentence], evidence: tuple[str, ...]
    ) -> tuple[Question, ...]:
        read = [self._test.remove_from(Question(each.text, evidence)) for each in stated]
        self.resting_on_test += read.count(None)
        return tuple(filter(None, read))

    def _find_changed(self, claim: Claim, variant: Variant, kind: Kind) -> list[AnswerSentence]:
        """Return the statements of *variant* that its label may be owed to."""
        found = self._split(variant.text or claim.claim, claim)
        if variant.start is not None and variant.end is not None:
            found = [each for each in found if each.overlaps([(variant.start, variant.end)])]
        if not kind.is_error or len(found) < 2:
            return found
        if variant.evidence:  # its grounding is then the words that the evidence lost
            lost = set(find_stems(variant.grounding or ""))
            found = [each for each in found if lost <= set(find_stems(each.text))]
        old = {each.text for each in self._split(claim.claim, claim)}
        return [each for each in found if each.text not in old] or found


def _find_kind_of_answer(claim: Claim) -> Kind:
    if claim.made_from is not None:
        return Kind.MADE_FAITHFUL
    if claim.label is None:
        return Kind.PRESUMED
    return Kind.LABELLED_FAITHFUL if claim.label is Label.SUPPORTS else Kind.LABELLED_UNFAITHFUL


def _find_kind(variant: Variant) -> Kind | None:
    """Return what *variant* is an example of, or None if it teaches nothing that its source does not."""
    *earlier, attack = map(load_catalogue().get, variant.attack.split("+"))
    if variant.is_find:
        if variant.label is Label.SUPPORTS:
            return Kind.MADE_FAITHFUL
        is_wrong = any(each and each.group is Group.WRONG for each in (*earlier, attack))
        return Kind.CONFLICT if is_wrong or variant.label is Label.REFUTES else Kind.ADDITION
    if attack is None or attack.group is Group.FORM or attack.name in NEAR_PAIRS:
        return None
    if variant.label is None:  # an error if its source is supported, as most are
        is_opposite = variant.relation in (Relation.CONTRADICTORY, Relation.CONTRARY)
        return Kind.CONFLICT if is_opposite else None
    if not variant.is_sound or (variant.effect is Effect.KEEPS and not attack.sets_label):
        return None
    if variant.label is Label.SUPPORTS:
        return Kind.MADE_FAITHFUL
    is_conflict = variant.label is Label.REFUTES or attack.group is Group.WRONG
    return Kind.CONFLICT if is_conflict else Kind.ADDITION


def hide_labels(examples: Iterable[Example]) -> Iterator[Example]:
    """Yield *examples* as they would be if no answer had a label."""
    for each in examples:
        yield replace(each, kind=Kind.PRESUMED, marks=()) if each.kind.is_labelled else each
