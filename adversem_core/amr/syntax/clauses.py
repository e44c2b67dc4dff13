"""Find the parts of a clause that negation, modals and questions act on."""

from collections.abc import Iterable
from dataclasses import dataclass

from adversem_core.amr.english import to_word_set
from adversem_core.amr.syntax.words import FINITE_TAGS, Word

SUBJECTS = ("nsubj", "nsubjpass", "csubj", "csubjpass")
RELATIVE_PRONOUNS = to_word_set("who whom which that")
REPORTING_VERBS = to_word_set(
    "add admit agree allege announce answer argue ask assert believe claim conclude confirm cry "
    "declare demand deny estimate exclaim explain find indicate insist note repeat reply report "
    "respond retort reveal say show state suggest tell think tweet warn write"
)
_NEGATORS = to_word_set("not n't never")


def find_subject(verb: Word) -> Word | None:
    """Return the verb's subject, which is "there" in an existential clause."""
    return verb.find_child("expl") or verb.find_child(*SUBJECTS)


def find_finite_verb(verb: Word) -> Word | None:
    """Return the word that carries the tense, if any: the first auxiliary, or else the verb."""
    first = min([verb, *verb.find_children("aux", "auxpass")], key=lambda word: word.index)
    return first if first.tag in FINITE_TAGS else None


def find_negator(verb: Word) -> Word | None:
    """Return the verb's "not" or "never", even if spaCy attached it to a neighbour."""
    finite = find_finite_verb(verb) or verb
    for child in verb.children:
        for word in (child, *child.children):
            is_near = word.index < verb.index or word.index <= finite.index + 2
            is_own = word.head is verb or (word.index == finite.index + 1 and not child.is_verb)
            if word.lower in _NEGATORS and is_own and is_near and word.index >= finite.index - 1:
                return word
    return None


def find_determiner_no(verb: Word) -> Word | None:
    """Return the determiner "no" of the verb's subject or object, if there is one."""
    arguments = verb.find_children("nsubj", "nsubjpass", "dobj", "attr")
    return next(
        (w for noun in arguments for w in noun.find_children("det") if w.lower == "no"), None
    )


def find_relative_pronoun(words: Iterable[Word]) -> Word | None:
    """Return the first relative pronoun among *words*. The complementizer "that" is not one."""
    return next((w for w in words if w.lower in RELATIVE_PRONOUNS and w.dep != "mark"), None)


def find_modal(verb: Word) -> Word | None:
    """Return the verb's modal auxiliary, if it has one."""
    return next((word for word in verb.find_children("aux") if word.tag == "MD"), None)


@dataclass(frozen=True, slots=True)
class MainClause:
    """The head verb of a sentence, with its subject, finite verb and negator."""

    verb: Word
    subject: Word
    finite: Word
    negator: Word | None

    @classmethod
    def from_verb(cls, verb: Word) -> "MainClause | None":
        """Return the clause that *verb* heads, or None if it lacks a subject or a tense."""
        subject, finite = find_subject(verb), find_finite_verb(verb)
        if subject is None or finite is None:
            return None
        return cls(verb, subject, finite, find_negator(verb))

    @property
    def is_coordinated(self) -> bool:
        return self.verb.find_child("conj") is not None

    @property
    def is_passive(self) -> bool:
        return self.verb.find_child("auxpass") is not None

    @property
    def is_existential(self) -> bool:
        return self.subject.dep == "expl"

    @property
    def is_past(self) -> bool:
        return self.finite.tag == "VBD"
