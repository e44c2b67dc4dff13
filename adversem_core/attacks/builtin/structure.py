"""Attacks that state the same facts with a new focus or structure, and the round-trip control.

The control shows what parsing and verbalizing do by themselves.
"""

from random import Random

from adversem_core.amr.declined import Declined
from adversem_core.amr.english import to_word_set
from adversem_core.amr.gazetteer import COUNTRY_BY_ADJECTIVE
from adversem_core.amr.graphs import Amr, strip_sense
from adversem_core.amr.syntax.words import Kind, Word
from adversem_core.amr.verbalizer import Hints
from adversem_core.attacks.base import Change, Example, GraphEdit, Group, ParsedTarget, attack
from adversem_core.attacks.builtin.negation import is_negated
from adversem_core.attacks.evidence.statements import has_phrase
from adversem_core.attacks.facts import find_facts
from adversem_core.attacks.nouns import PERSON_NOUNS, THING_NOUNS
from adversem_core.labels import Convention, Relation

_NEED_THEIR_PLACE = to_word_set(
    "be base lie live locate originate remain reside set situate stay headquarter"
)


@attack(
    group=Group.KEPT,
    relations=[Relation.EQUIVALENT],
    convention=Convention.KEEP,
    changes=[Change.FOCUS],
    wordings={"voice": 6, "inversion": 3, "an example of": 1, "fronting": 2, "cleft": 2},
    test_only=["an example of"],
    example=Example(
        "Mary Shelley wrote Frankenstein.", "Frankenstein was written by Mary Shelley."
    ),
)
def focus_shift(target: ParsedTarget, wording: str, random: Random) -> GraphEdit:
    """Make another participant the focus, by voice, fronting or inversion, or by a cleft when it
    is the only one in its role. Who did what to whom stays the same."""
    graph = target.graph
    require_free_order(target)
    predicate = target.parse.predicate or graph.root
    if wording == "voice":
        is_passive = target.parse.clause.is_passive
        focus, hints = graph.value(predicate, ":ARG0" if is_passive else ":ARG1"), Hints()
    elif wording == "fronting":
        focus = _find_frontable_setting(target, predicate) if not is_negated(target) else None
        hints = Hints(focus="fronting")
    elif wording == "cleft":
        focus, hints = _find_cleft_focus(target)
    else:
        focus = graph.value(predicate, ":domain")
        hints = Hints(focus="inversion", words=None if wording == "inversion" else wording)
    if focus is None or focus not in graph.concepts:
        raise Declined("no participant can take the focus")
    return GraphEdit(graph.rooted_at(focus), Relation.EQUIVALENT, hints)


def require_free_order(target: ParsedTarget) -> None:
    """Decline if reordering could change the scope of a quantifier or of a word like "only"."""
    clause = target.parse.clause
    fixed = [
        word
        for word in target.parse.scope.outscoping
        if not (
            word.dep in {"cc", "conj"} and word.index > clause.verb.index and not clause.negator
        )
    ]
    if fixed or (is_negated(target) and not clause.negator):
        raise Declined("a change of order would change the scope", fixed[0].text if fixed else "no")


def _find_frontable_setting(target: ParsedTarget, predicate: str) -> str | None:
    graph = target.graph
    time, place = graph.value(predicate, ":time"), graph.value(predicate, ":location")
    if time and graph.concepts.get(time) == "date-entity":
        return time
    is_setting = target.parse.clause.verb.lemma not in _NEED_THEIR_PLACE
    return place if is_setting and graph.concepts.get(place or "") in {"city", "country"} else None


def _find_cleft_focus(target: ParsedTarget) -> tuple[str | None, Hints]:
    """Return a participant whose role has only one filler, since a cleft says that there is no other."""
    parse = target.parse
    for fact in find_facts(parse):
        if fact.verb is parse.clause.verb and fact.role in {"time", "place"}:
            return parse.find_node(fact.value), Hints(focus="cleft")
    noun = parse.clause.verb.find_child("attr")
    is_unique = noun and noun.tag == "NN" and any(word.lower == "the" for word in noun.children)
    if noun and is_unique and not is_negated(target) and parse.clause.subject.is_name:
        is_person = noun.lower in PERSON_NOUNS or target.evidence.is_person(target.subject_name)
        return parse.find_node(parse.clause.subject), Hints(focus="cleft", person=bool(is_person))
    raise Declined("no participant is the only one in its role")


@attack(
    group=Group.KEPT,
    relations=[Relation.EQUIVALENT, Relation.STRONGER],
    convention=Convention.KEEP,
    changes=[Change.ADDITION, Change.REATTACHMENT, Change.REMOVAL, Change.FOCUS],
    wordings={
        "a noun that": 4,
        "adjective": 6,
        "there is": 20,
        "someone who": 2,
        "the year in which": 3,
    },
    test_only=["the year in which"],
    example=Example("Chopin was a Polish composer.", "Chopin was a composer who was Polish."),
)
def structure_reversal(target: ParsedTarget, wording: str, random: Random) -> GraphEdit:
    """Reverse which part of the claim hangs on which: the predicate becomes a relative clause on
    its own argument, a modifier becomes a predicate, or "there is an N called X" becomes "X is an N"."""
    if wording == "adjective":
        return _unfold_adjective(target)
    if wording == "there is":
        return _rewrite_existential(target)
    if wording == "the year in which":
        return _relativize_year(target)
    name, clause = target.subject_name, target.parse.clause
    subject = _find_node(target, clause.subject)
    if wording == "someone who":
        if not (target.evidence.is_person(name) or clause.verb.lemma == "bear"):
            raise Declined("the subject is not known to be a person")
        graph = _insert_type_noun(target.graph, subject, "someone")
        return GraphEdit(graph, Relation.EQUIVALENT, Hints(person=True))
    kind = target.evidence.find_type_noun(name)
    if kind is None or clause.verb.find_child("attr") or has_phrase(target.text, kind[0].text):
        raise Declined("the evidence gives no new noun for the subject")
    noun, statement = kind
    hints = Hints(person=noun.lower in PERSON_NOUNS, past=statement.parse.clause.is_past)
    return GraphEdit(
        _insert_type_noun(target.graph, subject, noun.lower),
        Relation.STRONGER,
        hints,
        statement.titled_text,
    )


def _find_node(target: ParsedTarget, word: Word) -> str:
    """Return the word's node, or decline. In another parser's graph, only a name can be found."""
    graph = target.graph
    named = (node for node in graph.concepts if word.is_name and graph.get_name(node) == word.text)
    if node := target.parse.find_node(word) or next(named, None):
        return node
    raise Declined("the graph has no node for the word", word.text)


def _insert_type_noun(graph: Amr, entity: str, noun: str) -> Amr:
    """Return the graph with a new *noun* that is said of *entity* and takes over all its roles."""
    described = graph.wrapped(f"(n / {noun} :domain ENTITY)", ENTITY=entity)
    roles = [(holder, role, entity) for holder, role in graph.find_parents(entity)]
    return described.copy_without(*roles).copy_with(
        *((h, role, described.root) for h, role, _ in roles)
    )


def _unfold_adjective(target: ParsedTarget) -> GraphEdit:
    graph, noun = target.graph, target.parse.clause.verb.find_child("attr")
    adjectives = (
        [w for w in noun.find_children("amod") if w.text in COUNTRY_BY_ADJECTIVE] if noun else []
    )
    # Only a nationality means the same apart from its noun: a former king is not "former".
    if noun is None or not adjectives or noun.lower not in PERSON_NOUNS | THING_NOUNS:
        raise Declined("no adjective can stand apart from its noun")
    if not any(word.lower in {"a", "an"} for word in noun.children) or noun.find_child("conj"):
        raise Declined("no adjective can stand apart from its noun")
    head, modifier = _find_node(target, noun), _find_node(target, adjectives[0])
    unfolded = graph.copy_without((head, ":mod", modifier)).wrapped(
        "(h / have-mod-91 :ARG1 NOUN :ARG2 MODIFIER)", NOUN=head, MODIFIER=modifier
    )
    hints = Hints(person=noun.lower in PERSON_NOUNS)
    return GraphEdit(unfolded.rooted_at(graph.root), Relation.EQUIVALENT, hints)


def _rewrite_existential(target: ParsedTarget) -> GraphEdit:
    graph, top = target.graph, target.graph.root
    namings = [
        h
        for h, role in graph.find_parents(top)
        if strip_sense(graph.concepts[h]) in {"call", "name"}
    ]
    entity = graph.value(namings[0], ":ARG2") if namings else None
    if not target.parse.clause.is_existential or entity is None or not graph.get_name(entity):
        raise Declined("the claim does not say that a named thing exists")
    is_mentioned = target.evidence.mentions(str(graph.get_name(entity)))
    if not is_mentioned or any(word.dep != "conj" for word in target.parse.scope.outscoping):
        raise Declined("the name may not be that of the thing in the evidence")
    return GraphEdit(
        graph.copy_with((top, ":domain", entity)).without(namings[0]), Relation.EQUIVALENT
    )


def _relativize_year(target: ParsedTarget) -> GraphEdit:
    require_free_order(target)
    for fact in find_facts(target.parse):
        is_year = fact.role == "time" and fact.value.kind is Kind.NUMBER
        if is_year and fact.preposition and fact.preposition.lower == "in":
            graph = _insert_type_noun(target.graph, _find_node(target, fact.value), "year")
            return GraphEdit(graph, Relation.EQUIVALENT, Hints(past=True))
    raise Declined("the claim dates no once-only event")


@attack(
    group=Group.CONTROL,
    relations=[Relation.EQUIVALENT],
    convention=Convention.KEEP,
    example=Example("Marie Curie was born in Warsaw.", "Marie Curie was born in Warsaw."),
)
def round_trip(target: ParsedTarget, wording: str, random: Random) -> GraphEdit:
    """Parse the claim and verbalize its graph again, with no edit."""
    return GraphEdit(target.graph, Relation.EQUIVALENT)
