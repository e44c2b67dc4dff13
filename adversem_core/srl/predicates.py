"""Which words are predicates, and the subject that each has, shares or takes from a noun."""

from dataclasses import dataclass

from adversem_core.amr.syntax.clauses import RELATIVE_PRONOUNS, SUBJECTS
from adversem_core.amr.syntax.words import Sentence, Word
from adversem_core.srl.lexicon import CONTROLLED_AFTER

_ON_A_NOUN = ("acl", "relcl")


@dataclass(frozen=True, slots=True)
class Predicate:
    verb: Word
    subject: Word | None
    is_passive: bool
    #: The noun that the verb's clause describes, if it does.
    antecedent: Word | None
    #: The word that stands for the antecedent inside the clause, such as "which".
    pronoun: Word | None


def predicates_in(sentence: Sentence) -> list[Predicate]:
    """One for each verb that is no auxiliary or adjective. Verbs inside names and titles are none."""
    return [_predicate(word) for word in sentence.words if _is_predicate(word)]


def object_of(preposition: Word) -> Word | None:
    inner = preposition.dependent("pobj") or preposition.dependent("pcomp", "prep")
    return object_of(inner) if inner and inner.tag == "IN" else inner


def is_infinitive(verb: Word) -> bool:
    return any(word.tag == "TO" for word in verb.dependents("aux"))


def _is_predicate(word: Word) -> bool:
    if not word.tag.startswith("VB") or word.is_punctuation:
        return False
    return word.dep not in {"aux", "auxpass", "amod", "compound"} and word.lower != "according"


def _first_conjunct(verb: Word) -> Word:
    while verb.dep == "conj" and verb.head is not None and verb.head.is_verb:
        verb = verb.head
    return verb


def _predicate(verb: Word) -> Predicate:
    first = _first_conjunct(verb)
    antecedent = first.head if first.dep in _ON_A_NOUN else None
    subject, pronoun = _subject(verb), None
    if antecedent is not None:
        opening = (word for word in first.subtree() if word.index < first.index)
        pronoun = next(
            (w for w in opening if w.lower in RELATIVE_PRONOUNS and w.dep != "mark"), None
        )
        if verb is not first and subject is not pronoun and subject is not antecedent:
            antecedent = pronoun = None
    return Predicate(verb, subject, _is_passive(verb), antecedent, pronoun)


def _subject(verb: Word) -> Word | None:
    if own := verb.dependents(*SUBJECTS):
        return own[-1]
    head = verb.head
    if head is None or verb.dependent("expl"):
        return None
    if verb.dep in _ON_A_NOUN:
        owner = head.head if is_infinitive(verb) and head.dep == "dobj" else None
        return _referent(owner) if owner else head
    if verb.dep == "conj":
        return _subject(head) if head.is_verb else None
    if verb.dep == "xcomp" and (controller := head.dependent("dobj")):
        return controller
    if verb.dep == "prep" and head.is_noun:
        return head  # "awards, including two Oscars"
    is_adjunct = verb.dep == "pcomp" and head.lower in CONTROLLED_AFTER
    if is_adjunct or verb.dep in {"xcomp", "advcl", "acomp"}:
        governor = next((word for word in verb.ancestors() if word.is_verb), None)
        return _referent(governor) if governor else None
    return None


def _referent(verb: Word) -> Word | None:
    """The verb's subject, or the noun that it stands for."""
    subject, first = _subject(verb), _first_conjunct(verb)
    is_relative = subject and subject.lower in RELATIVE_PRONOUNS and first.dep == "relcl"
    return first.head if is_relative else subject


def _is_passive(verb: Word) -> bool:
    if verb.dependent("auxpass", "agent"):
        return True
    if verb.tag != "VBN" or verb.lemma == "be" or verb.dependent("aux"):
        return False
    if verb.dep == "conj" and verb.head is not None and verb.head.is_verb:
        return _is_passive(verb.head) or verb.head.lemma == "be"
    return not verb.dependent("dobj") and verb.dep != "ROOT"
