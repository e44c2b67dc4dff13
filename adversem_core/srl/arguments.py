"""PropBank-style roles for what depends on a predicate, by rules on the embedded parser's tree."""

from collections.abc import Iterator

from adversem_core.amr.syntax.clauses import SUBJECTS
from adversem_core.amr.syntax.repairs import REPORTING_VERBS
from adversem_core.amr.syntax.words import Kind, Word
from adversem_core.srl import lexicon
from adversem_core.srl.predicates import Predicate, object_of

_NUMBERED = ("ARG1", "ARG2", "ARG3", "ARG4")
_COMPLEMENTS = ("dobj", "attr", "acomp", "oprd", "ccomp", "xcomp")


def arguments_of(predicate: Predicate) -> dict[Word, str]:
    """The role of the top word of each argument."""
    verb = predicate.verb
    if _is_auxiliary_in_effect(verb):
        return {}
    roles = dict(_core(predicate))
    for child in verb.children:
        if child not in roles and (role := _modifier(verb, child, roles)):
            roles[child] = role
    roles |= _shared_modal(verb)
    return _through_pronoun(predicate, roles)


def _is_auxiliary_in_effect(verb: Word) -> bool:
    """As in "has to go" and "is going to go", where the second verb has the arguments."""
    content = verb.dependent("xcomp")
    is_next = content is not None and content.index == verb.index + 2
    return is_next and (verb.lemma == "have" or verb.lower in {"going", "gon"})


def _core(predicate: Predicate) -> Iterator[tuple[Word, str]]:
    verb, subject = predicate.verb, predicate.subject
    complements = [word for word in verb.dependents(*_COMPLEMENTS) if not _is_spliced(word, verb)]
    has_clause = any(word.dep in {"ccomp", "xcomp"} for word in complements)
    subject_role = _subject_role(predicate, has_clause)
    if subject is not None:
        yield subject, subject_role
    free = [role for role in _NUMBERED if subject is None or role != subject_role]
    if subject is None and subject_role == "ARG1" and not verb.dependent("expl"):
        free.remove("ARG1")
    for word in verb.dependents("dative")[:1]:
        if "ARG2" in free:
            yield word, free.pop(free.index("ARG2"))
    for word in complements:
        is_hearer = word.dep == "dobj" and verb.lemma in lexicon.TELLING
        if is_hearer and (has_clause or word.tag == "PRP") and "ARG2" in free:
            yield word, free.pop(free.index("ARG2"))
        elif free and (word.dep != "ccomp" or free[0] == "ARG1" or subject_role == "ARG1"):
            yield word, free.pop(0)
    for word in verb.dependents("agent"):
        yield word, "ARG0"


def _is_spliced(clause: Word, verb: Word) -> bool:
    """Whether a clause only stands before this one, which spaCy cannot tell from a quotation."""
    is_before = clause.dep == "ccomp" and clause.index < verb.index
    return is_before and verb.lemma not in REPORTING_VERBS


def _subject_role(predicate: Predicate, has_clause: bool) -> str:
    verb = predicate.verb
    if predicate.is_passive:
        is_receiver = verb.lemma in lexicon.TELLING or verb.dependent("dobj")
        return "ARG2" if is_receiver and (has_clause or verb.dependent("dobj")) else "ARG1"
    if verb.lemma in lexicon.CONTAINING:
        return "ARG2"
    becomes = verb.lemma in lexicon.BECOMING and verb.dependent("acomp")
    if becomes or verb.lemma in lexicon.LINKING:
        return "ARG1"
    is_affected = verb.lemma in lexicon.UNACCUSATIVE and not verb.dependent("dobj", "xcomp")
    return "ARG1" if is_affected else "ARG0"


def _modifier(verb: Word, word: Word, taken: dict[Word, str]) -> str | None:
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
            return _clause_role(verb, word, taken)
        case "prep":
            return _phrase_role(verb, word, taken)
    return None


def _clause_role(verb: Word, clause: Word, taken: dict[Word, str]) -> str:
    opening = (clause.dependent("mark") or clause.subtree()[0]).lower
    if opening == "to" and verb.lemma in lexicon.URGING and "ARG2" not in taken.values():
        return "ARG2"
    return lexicon.CLAUSE_ROLES.get(opening, "ARGM-ADV")


def _phrase_role(verb: Word, preposition: Word, taken: dict[Word, str]) -> str:
    name, target = preposition.lower, object_of(preposition)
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


def _shared_modal(verb: Word) -> dict[Word, str]:
    """The "will" of "will sing and dance" belongs to both."""
    if verb.dep != "conj" or verb.head is None or verb.dependent("aux", *SUBJECTS):
        return {}
    modals = [word for word in verb.head.dependents("aux") if word.tag == "MD"]
    return dict.fromkeys(modals, "ARGM-MOD") if verb.tag == verb.head.tag else {}


def _through_pronoun(predicate: Predicate, roles: dict[Word, str]) -> dict[Word, str]:
    """Give a described noun the role of its "who" or "which", which becomes a reference to it."""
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
