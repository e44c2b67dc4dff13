"""The scope of negation: what a change to the main clause would, and would not, reach.

AMR leaves scope and definiteness open, so these facts are read from the words.
"""

from dataclasses import dataclass

from adversem_core.amr.english import to_word_set
from adversem_core.amr.gazetteer import COUNTRY_BY_ADJECTIVE
from adversem_core.amr.syntax.clauses import MainClause, find_determiner_no, find_modal
from adversem_core.amr.syntax.words import Kind, ParsedSentence, Word, get_phrase

_NEGATIVES = to_word_set(
    "not n't never no none nobody nothing nowhere neither nor without hardly barely"
)
_QUANTIFIERS = to_word_set(
    "all both each every everyone everybody everything few fewer less many more most much several "
    "some someone somebody something somewhere sometime least half majority various numerous "
    "multiple certain dozens hundreds thousands millions lot lots"
)
_FOCUS_PARTICLES = to_word_set(
    "only just even also too still already again solely exclusively alone merely either but "
    "almost nearly virtually "
    "anymore yet until till longer according because due despite rather instead except "
    "always often sometimes usually mostly rarely seldom once twice"
)
_ABOVE_NEGATION = _NEGATIVES | _FOCUS_PARTICLES
# "Does not think that P" is heard as "thinks that not P".
_NEG_RAISERS = to_word_set(
    "appear believe expect intend plan seem suppose tend think want wish use"
)
# "Did not stop smoking" and "does not regret that P" still say that she smoked, and that P.
_PRESUPPOSING_VERBS = to_word_set(
    "admit cease continue discover forget know learn notice quit realise realize regret remember "
    "resume stop"
)
_HARMLESS_ADVERBS = to_word_set("definitely certainly really actually ever")
_SCENE_SETTERS = to_word_set("in on at during by from between since throughout")
_BACKGROUND_MARKS = to_word_set(
    "after before when while whilst although though since as once whereas"
)
# Inside these, a part of a claim is not asserted: "born in 1960" is no fact in "denied being born in 1960".
_NOT_ASSERTING = _NEGATIVES | to_word_set(
    "if unless whether or only except other than instead rather yet almost nearly any "
    "may might could can should would must possibly allegedly reportedly "
    "perhaps maybe probably supposedly apparently purportedly presumably "
    "deny refuse fail avoid lack reject decline incapable unable prevent stop doubt miss "
    "outside mistakenly falsely wrongly devoid unrelated unassociated disassociate exclude"
)


@dataclass(frozen=True, slots=True)
class Scope:
    """What escapes a negation of the main clause, and whether the claim entails its parts."""

    #: Words that a "not" on the verb would fail to cover, so that both claims could be true or false.
    outscoping: tuple[Word, ...]
    #: Presupposed phrases, which survive any negation, even "it is false that".
    backgrounded: tuple[tuple[Word, ...], ...]
    #: Whether the claim states each of its parts as a fact, so that loosening one loosens the whole.
    asserts_parts: bool


def analyze_scope(sentence: ParsedSentence, clause: MainClause) -> Scope:
    """Find the words that outscope a negation of *clause*, and the phrases that it presupposes."""
    return Scope(
        outscoping=tuple(word for word in sentence.words if _outscopes(word, sentence, clause)),
        backgrounded=tuple(
            tuple(get_phrase(word))
            for word in sentence.words
            if _is_backgrounded(word, sentence, clause)
        ),
        asserts_parts=asserts_parts(sentence),
    )


def asserts_parts(sentence: ParsedSentence) -> bool:
    """Return whether the sentence states each of its parts as a fact."""
    return not any(
        word.lower in _NOT_ASSERTING or (word.is_verb and word.lemma in _NOT_ASSERTING)
        for word in sentence.words
        if not _is_numeric_bound(word, sentence)
    ) and not any(root.find_child("ccomp") for root in sentence.roots)


def _is_numeric_bound(word: Word, sentence: ParsedSentence) -> bool:
    following = sentence.get_next(word)
    return word.lower == "than" and following is not None and following.kind is Kind.NUMBER


def _outscopes(word: Word, sentence: ParsedSentence, clause: MainClause) -> bool:
    verb, following = clause.verb, sentence.get_next(word)
    if word.lower == "no" and following and following.lower in {"one", "other", "single"}:
        return True
    if word in (clause.negator, find_determiner_no(verb)) or word.is_punctuation or word.in_quotes:
        return word.dep == "cc"
    if word is verb:
        takes_clause = verb.find_child("xcomp", "ccomp") is not None
        return takes_clause and verb.lemma in _NEG_RAISERS
    if word is find_modal(verb):
        return word.lemma in {"should", "ought", "shall", "need", "dare"}
    ancestors = list(word.get_ancestors())
    if any(above.dep in {"relcl", "acl", "ccomp"} for above in ancestors):
        return False
    if word.lower in _QUANTIFIERS:
        is_degree = word.dep == "advmod" and word.head is not None and word.head.dep == "amod"
        return not is_degree
    if word.lower in _ABOVE_NEGATION or word.dep in {"cc", "conj", "quantmod", "advcl"}:
        return True
    if word.lower in _HARMLESS_ADVERBS:
        return False
    return _is_indefinite_subject(word, clause) or _modifies_from_above(word, sentence, clause)


def _is_indefinite_subject(word: Word, clause: MainClause) -> bool:
    subject = clause.subject
    if word is not subject and word.head is not subject:
        return False
    is_counted = word.tag == "CD" and not any(w.lower == "the" for w in subject.children)
    return is_counted or word.lower in {"a", "an", "another", "any", "anyone", "anything"}


def _modifies_from_above(word: Word, sentence: ParsedSentence, clause: MainClause) -> bool:
    """Detect an adverb in the verb group, as in "was originally", or an opening "Reportedly,"."""
    opening = clause.subject.get_subtree()[0].index
    if word.index < opening:
        return word.head is clause.verb and word.lower not in _SCENE_SETTERS
    after_verb = clause.finite.index + (2 if clause.negator else 1)
    last = max(clause.verb.index, after_verb if clause.verb.lemma == "be" else 0)
    is_in_verb_group = clause.subject.get_subtree()[-1].index < word.index <= last
    is_degree = word.head is not None and word.head.tag.startswith("JJ") and word.lower == "very"
    return word.tag.startswith("RB") and is_in_verb_group and not is_degree


def _describes_known_subject(word: Word, clause: MainClause) -> bool:
    """Detect a nationality or year on a named subject: "the French painter Ann Lee"."""
    subject = clause.subject
    is_detail = word.text in COUNTRY_BY_ADJECTIVE or (
        word.kind is Kind.NUMBER and word.dep == "nummod"
    )
    names_one = subject.is_name or any(other.is_name for other in subject.find_children("appos"))
    return is_detail and names_one and subject in word.get_ancestors()


def _is_backgrounded(word: Word, sentence: ParsedSentence, clause: MainClause) -> bool:
    if (
        word.head is None
        or word.is_punctuation
        or word.in_quotes
        or not (phrase := get_phrase(word))
    ):
        return False
    if word.dep == "appos" or _describes_known_subject(word, clause):
        return True
    if word.dep in {"ccomp", "xcomp"} and word.head.lemma in _PRESUPPOSING_VERBS:
        return True
    if word.dep == "advcl" and phrase[0].lower in _BACKGROUND_MARKS:
        return True
    if word.dep == "prep" and word.lower in {"despite", "like", "unlike", "besides"}:
        return word.lower == "despite" or word.index < clause.subject.index
    if word.dep in {"relcl", "acl"}:
        is_in_subject = clause.subject in (word.head, *word.head.get_ancestors())
        is_definite = any(w.lower == "the" or w.dep == "poss" for w in word.head.children)
        if (word.head.is_name or (is_in_subject and is_definite)) and not clause.is_existential:
            return True
    if word.head is clause.verb and word.index < clause.subject.index:
        is_setting = (
            phrase[-1].kind is not Kind.PLAIN and len(phrase) <= 3 and word.lower != "after"
        )
        return word.dep in {"prep", "advcl"} and not is_setting and word.lower != "according"
    before = sentence.get_previous(phrase[0])
    is_set_off = before is not None and before.text in {",", "(", "-", "–", "—"}
    is_aside = word.dep in {"relcl", "acl", "advcl", "prep", "npadvmod", "parataxis"}
    return (is_set_off and is_aside) or phrase[0].text == "("
