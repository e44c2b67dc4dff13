"""The embedded labeller assigns PropBank-style roles by rules over the dependency tree."""

import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from adversem_core.amr.parser import MAX_PARSE_CHARACTERS, MAX_PARSE_WORDS
from adversem_core.amr.syntax.analyzer import Analyzer
from adversem_core.amr.syntax.clauses import REPORTING_VERBS, SUBJECTS
from adversem_core.amr.syntax.clues import NameClues
from adversem_core.amr.syntax.words import Kind, ParsedSentence, Word
from adversem_core.srl import lexicon
from adversem_core.srl.predicates import Predicate, find_predicates, find_preposition_object
from adversem_core.srl.propositions import (
    VERB,
    Annotation,
    Proposition,
    expand_phrase,
    shift_spans,
    sort_spans,
    to_spans,
)
from adversem_core.srl.triples import extract_triples
from adversem_core.text.sentences import find_sentence_spans

#: Returns a sentence's propositions, or None for a sentence that is too long for it.
RoleFinder = Callable[[ParsedSentence], list[Proposition] | None]


def find_propositions(sentence: ParsedSentence) -> list[Proposition]:
    """Return the role labels of each predicate of a parsed sentence, in the order of their verbs."""
    return [_build_proposition(predicate) for predicate in find_predicates(sentence)]


def _build_proposition(predicate: Predicate) -> Proposition:
    verb, roles = predicate.verb, label_arguments(predicate)
    apart = {verb, *roles, *verb.get_ancestors()}
    found = [
        span for top, role in roles.items() for span in to_spans(role, expand_phrase(top, apart))
    ]
    return sort_spans([*to_spans(VERB, [verb]), *found])


class SentenceLabeller:
    """Annotates texts a sentence at a time. *find_roles* may replace the rules for roles."""

    def __init__(self, pipeline: Path, find_roles: RoleFinder = find_propositions) -> None:
        self._analyzer, self._find_roles = Analyzer(pipeline), find_roles

    def __call__(self, texts: Sequence[str]) -> list[Annotation]:
        pieces = [
            [
                (start, re.sub(r"\s", " ", text[start:end]))
                for start, end in find_sentence_spans(text)
            ]
            for text in texts
        ]
        fitting = list(
            {piece: None for each in pieces for _, piece in each if _is_short_enough(piece)}
        )
        sentences = self._analyzer.analyze(fitting, [NameClues()] * len(fitting))
        roles = dict(zip(fitting, map(self._find_roles, sentences), strict=True))
        triples = dict(zip(fitting, map(extract_triples, sentences), strict=True))
        return [
            Annotation(
                tuple(
                    p for start, piece in each for p in shift_spans(roles.get(piece) or (), start)
                ),
                tuple(
                    p for start, piece in each for p in shift_spans(triples.get(piece, ()), start)
                ),
                skipped=sum(roles.get(piece) is None for _, piece in each),
            )
            for each in pieces
        ]


def _is_short_enough(sentence: str) -> bool:
    """Check the parser's limits, not counting punctuation, which FEVER sets apart with spaces."""
    return (
        len(sentence) <= MAX_PARSE_CHARACTERS
        and len(re.findall(r"\w\S*", sentence)) <= MAX_PARSE_WORDS
    )


_NUMBERED = ("ARG1", "ARG2", "ARG3", "ARG4")
_COMPLEMENTS = ("dobj", "attr", "acomp", "oprd", "ccomp", "xcomp")


def label_arguments(predicate: Predicate) -> dict[Word, str]:
    """Map the head word of each argument of *predicate* to its PropBank role."""
    verb = predicate.verb
    if _is_semi_auxiliary(verb):
        return {}
    roles = dict(_label_core_arguments(predicate))
    for child in verb.children:
        if child not in roles and (role := _label_modifier(verb, child, roles)):
            roles[child] = role
    roles |= _label_shared_modal(verb)
    return _label_antecedent(predicate, roles)


def _is_semi_auxiliary(verb: Word) -> bool:
    """Detect "has to go" and "is going to go", where the second verb has the arguments."""
    content = verb.find_child("xcomp")
    is_next = content is not None and content.index == verb.index + 2
    return is_next and (verb.lemma == "have" or verb.lower in {"going", "gon"})


def _label_core_arguments(predicate: Predicate) -> Iterator[tuple[Word, str]]:
    verb, subject = predicate.verb, predicate.subject
    complements = [
        word for word in verb.find_children(*_COMPLEMENTS) if not _is_spliced(word, verb)
    ]
    has_clause = any(word.dep in {"ccomp", "xcomp"} for word in complements)
    subject_role = _label_subject(predicate, has_clause)
    if subject is not None:
        yield subject, subject_role
    free = [role for role in _NUMBERED if subject is None or role != subject_role]
    if subject is None and subject_role == "ARG1" and not verb.find_child("expl"):
        free.remove("ARG1")
    for word in verb.find_children("dative")[:1]:
        if "ARG2" in free:
            yield word, free.pop(free.index("ARG2"))
    for word in complements:
        is_hearer = word.dep == "dobj" and verb.lemma in lexicon.TELLING
        if is_hearer and (has_clause or word.tag == "PRP") and "ARG2" in free:
            yield word, free.pop(free.index("ARG2"))
        elif free and (word.dep != "ccomp" or free[0] == "ARG1" or subject_role == "ARG1"):
            yield word, free.pop(0)
    for word in verb.find_children("agent"):
        yield word, "ARG0"


def _is_spliced(clause: Word, verb: Word) -> bool:
    """Detect a comma splice, which spaCy cannot tell from reported speech before its verb."""
    is_before = clause.dep == "ccomp" and clause.index < verb.index
    return is_before and verb.lemma not in REPORTING_VERBS


def _label_subject(predicate: Predicate, has_clause: bool) -> str:
    verb = predicate.verb
    if predicate.is_passive:
        is_receiver = verb.lemma in lexicon.TELLING or verb.find_child("dobj")
        return "ARG2" if is_receiver and (has_clause or verb.find_child("dobj")) else "ARG1"
    if verb.lemma in lexicon.CONTAINING:
        return "ARG2"
    becomes = verb.lemma in lexicon.BECOMING and verb.find_child("acomp")
    if becomes or verb.lemma in lexicon.LINKING:
        return "ARG1"
    is_affected = verb.lemma in lexicon.UNACCUSATIVE and not verb.find_child("dobj", "xcomp")
    return "ARG1" if is_affected else "ARG0"


def _label_modifier(verb: Word, word: Word, taken: dict[Word, str]) -> str | None:
    match word.dep:
        case "aux":
            return "ARGM-MOD" if word.tag == "MD" else None
        case "neg":
            return "ARGM-NEG"
        case "cc" if word.index < verb.index:
            return "ARGM-DIS"
        case "intj":
            return "ARGM-DIS"
        case "npadvmod":
            return "ARGM-TMP" if _is_time(word) else None
        case "advmod":
            default = (
                "ARGM-MNR" if word.index > verb.index - 2 and verb.lemma != "be" else "ARGM-ADV"
            )
            return lexicon.ADVERB_ROLES.get(word.lower, default)
        case "advcl":
            return _label_clause(verb, word, taken)
        case "prep":
            return _label_prepositional_phrase(verb, word, taken)
    return None


def _label_clause(verb: Word, clause: Word, taken: dict[Word, str]) -> str:
    opening = (clause.find_child("mark") or clause.get_subtree()[0]).lower
    if opening == "to" and verb.lemma in lexicon.URGING and "ARG2" not in taken.values():
        return "ARG2"
    return lexicon.CLAUSE_ROLES.get(opening, "ARGM-ADV")


def _label_prepositional_phrase(verb: Word, preposition: Word, taken: dict[Word, str]) -> str:
    name, target = preposition.lower, find_preposition_object(preposition)
    if target is not None and _is_time(target):
        return "ARGM-TMP"
    free = next((role for role in _NUMBERED if role not in taken.values()), "ARGM-ADV")
    if preposition.index < verb.index:
        role = lexicon.PREPOSITION_ROLES.get(name)
        is_place = role == "ARGM-LOC" and target is not None and target.is_name
        return role if role and (is_place or role in {"ARGM-TMP", "ARGM-CAU"}) else "ARGM-ADV"
    is_linked = verb.lemma in lexicon.LINKING and free == "ARG2"
    if (
        is_linked
        or (name == "like" and free == "ARG1")
        or verb.lemma in lexicon.GOVERNED.get(name, ())
    ):
        return free
    if verb.lemma in lexicon.MOVING and name in {"to", "into", "from"}:
        return "ARG3" if name == "from" else "ARG4"
    if name in {"to", "from", "into", "as"} and "ARG2" not in taken.values():
        return "ARG2"
    return lexicon.PREPOSITION_ROLES.get(name, free)


def _is_time(word: Word) -> bool:
    is_named = word.lemma.lower() in lexicon.TIME_NOUNS or word.entity in {"DATE", "TIME"}
    return word.kind is Kind.DATE or is_named


def _label_shared_modal(verb: Word) -> dict[Word, str]:
    """Label a modal that conjuncts share, as the "will" of "will sing and dance"."""
    if verb.dep != "conj" or verb.head is None or verb.find_child("aux", *SUBJECTS):
        return {}
    modals = [word for word in verb.head.find_children("aux") if word.tag == "MD"]
    return dict.fromkeys(modals, "ARGM-MOD") if verb.tag == verb.head.tag else {}


def _label_antecedent(predicate: Predicate, roles: dict[Word, str]) -> dict[Word, str]:
    """Give an antecedent the role of its relative pronoun, which becomes a reference ("R-")."""
    noun, pronoun = predicate.antecedent, predicate.pronoun
    if noun is None or noun in roles:
        return roles
    if pronoun is not None and pronoun in roles:
        return roles | {noun: roles[pronoun], pronoun: f"R-{roles[pronoun]}"}
    for word, role in roles.items():
        holds_pronoun = word.dep == "prep" and pronoun in word.children
        if holds_pronoun or word.lower in {"where", "when", "why"}:
            return roles | {noun: role, word: f"R-{role}"}
    is_object = predicate.verb.dep == "relcl" and "ARG1" not in roles.values()
    return roles | {noun: "ARG1"} if is_object else roles
