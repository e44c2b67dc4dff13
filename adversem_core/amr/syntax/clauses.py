"""The parts of a clause that negation, modals and questions act on."""

from dataclasses import dataclass

from adversem_core.amr.english import words
from adversem_core.amr.syntax.words import FINITE_TAGS, Word

SUBJECTS = ("nsubj", "nsubjpass", "csubj", "csubjpass")
RELATIVE_PRONOUNS = words("who whom which that")
_NEGATORS = words("not n't never")


def subject_of(verb: Word) -> Word | None:
    return verb.dependent("expl") or verb.dependent(*SUBJECTS)


def finite_word(verb: Word) -> Word | None:
    """The word that carries the clause's tense: its first auxiliary, or else the verb itself."""
    first = min([verb, *verb.dependents("aux", "auxpass")], key=lambda word: word.index)
    return first if first.tag in FINITE_TAGS else None


def negator_of(verb: Word) -> Word | None:
    """The "not" or "never" of this verb, wherever among its neighbours spaCy has hung it."""
    finite = finite_word(verb) or verb
    for child in verb.children:
        for word in (child, *child.children):
            is_near = word.index < verb.index or word.index <= finite.index + 2
            is_own = word.head is verb or (word.index == finite.index + 1 and not child.is_verb)
            if word.lower in _NEGATORS and is_own and is_near and word.index >= finite.index - 1:
                return word
    return None


def negative_determiner(verb: Word) -> Word | None:
    """The "no" of the verb's subject or object."""
    arguments = verb.dependents("nsubj", "nsubjpass", "dobj", "attr")
    return next((w for noun in arguments for w in noun.dependents("det") if w.lower == "no"), None)


def modal_of(verb: Word) -> Word | None:
    return next((word for word in verb.dependents("aux") if word.tag == "MD"), None)


@dataclass(frozen=True, slots=True)
class MainClause:
    verb: Word
    subject: Word
    finite: Word
    negator: Word | None

    @classmethod
    def of(cls, verb: Word) -> "MainClause | None":
        subject, finite = subject_of(verb), finite_word(verb)
        if subject is None or finite is None:
            return None
        return cls(verb, subject, finite, negator_of(verb))

    @property
    def is_coordinated(self) -> bool:
        return self.verb.dependent("conj") is not None

    @property
    def is_passive(self) -> bool:
        return self.verb.dependent("auxpass") is not None

    @property
    def is_existential(self) -> bool:
        return self.subject.dep == "expl"

    @property
    def is_past(self) -> bool:
        return self.finite.tag == "VBD"
