"""Find a sentence's predicates, and the subject that each has, shares or takes from a noun."""

from dataclasses import dataclass

from adversem_core.amr.syntax.clauses import RELATIVE_PRONOUNS, SUBJECTS, find_relative_pronoun
from adversem_core.amr.syntax.words import ParsedSentence, Word
from adversem_core.srl.lexicon import CONTROLLED_AFTER

_ADNOMINAL = ("acl", "relcl")


@dataclass(frozen=True, slots=True)
class Predicate:
    """A verb that takes arguments, with its subject, whether overt or understood."""

    verb: Word
    subject: Word | None
    is_passive: bool
    #: The noun that the verb's clause describes, if it does.
    antecedent: Word | None
    #: The word that stands for the antecedent inside the clause, such as "which".
    pronoun: Word | None


def find_predicates(sentence: ParsedSentence) -> list[Predicate]:
    """Return each verb that is not an auxiliary, an adjective, or part of a name or title."""
    return [_build_predicate(word) for word in sentence.words if _is_predicate(word)]


def find_preposition_object(preposition: Word) -> Word | None:
    """Return the object of a preposition, looking through a second one, as in "out of"."""
    inner = preposition.find_child("pobj") or preposition.find_child("pcomp", "prep")
    return find_preposition_object(inner) if inner and inner.tag == "IN" else inner


def is_infinitive(verb: Word) -> bool:
    """Return whether *verb* is a to-infinitive."""
    return any(word.tag == "TO" for word in verb.find_children("aux"))


def _is_predicate(word: Word) -> bool:
    if not word.tag.startswith("VB") or word.is_punctuation:
        return False
    return word.dep not in {"aux", "auxpass", "amod", "compound"} and word.lower != "according"


def _find_first_conjunct(verb: Word) -> Word:
    while verb.dep == "conj" and verb.head is not None and verb.head.is_verb:
        verb = verb.head
    return verb


def _build_predicate(verb: Word) -> Predicate:
    first = _find_first_conjunct(verb)
    antecedent = first.head if first.dep in _ADNOMINAL else None
    subject, pronoun = _resolve_subject(verb), None
    if antecedent is not None:
        opening = (word for word in first.get_subtree() if word.index < first.index)
        pronoun = find_relative_pronoun(opening)
        if verb is not first and subject is not pronoun and subject is not antecedent:
            antecedent = pronoun = None
    return Predicate(verb, subject, _is_passive(verb), antecedent, pronoun)


def _resolve_subject(verb: Word) -> Word | None:
    if own := verb.find_children(*SUBJECTS):
        return own[-1]
    head = verb.head
    if head is None or verb.find_child("expl"):
        return None
    if verb.dep in _ADNOMINAL:
        owner = head.head if is_infinitive(verb) and head.dep == "dobj" else None
        return _resolve_referent(owner) if owner else head
    if verb.dep == "conj":
        return _resolve_subject(head) if head.is_verb else None
    if verb.dep == "xcomp" and (controller := head.find_child("dobj")):
        return controller
    if verb.dep == "prep" and head.is_noun:
        return head  # "awards, including two Oscars"
    is_adjunct = verb.dep == "pcomp" and head.lower in CONTROLLED_AFTER
    if is_adjunct or verb.dep in {"xcomp", "advcl", "acomp"}:
        governor = next((word for word in verb.get_ancestors() if word.is_verb), None)
        return _resolve_referent(governor) if governor else None
    return None


def _resolve_referent(verb: Word) -> Word | None:
    """Return the verb's subject, or its antecedent if it is a relative pronoun."""
    subject, first = _resolve_subject(verb), _find_first_conjunct(verb)
    is_relative = subject and subject.lower in RELATIVE_PRONOUNS and first.dep == "relcl"
    return first.head if is_relative else subject


def _is_passive(verb: Word) -> bool:
    if verb.find_child("auxpass", "agent"):
        return True
    if verb.tag != "VBN" or verb.lemma == "be" or verb.find_child("aux"):
        return False
    if verb.dep == "conj" and verb.head is not None and verb.head.is_verb:
        return _is_passive(verb.head) or verb.head.lemma == "be"
    return not verb.find_child("dobj") and verb.dep != "ROOT"
