"""The same facts in another shape: a new focus, or a predicate hung on its own argument."""

from random import Random

from adversem_core.amr.declined import Declined
from adversem_core.amr.english import words
from adversem_core.amr.gazetteer import COUNTRY_BY_ADJECTIVE
from adversem_core.amr.graphs import Amr, lemma_of
from adversem_core.amr.syntax.words import Kind, Word
from adversem_core.amr.verbalizer import Hints
from adversem_core.attacks.base import Change, Example, GraphEdit, Group, Target, attack
from adversem_core.attacks.evidence.facts import facts_in
from adversem_core.attacks.evidence.nouns import PERSON_NOUNS, THING_NOUNS
from adversem_core.attacks.evidence.statements import mentions
from adversem_core.attacks.families.negation import is_negated
from adversem_core.labels import Convention, Relation

_NEED_THEIR_PLACE = words(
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
def focus_shift(target: Target, wording: str, random: Random) -> GraphEdit:
    """Make another participant the focus, by voice, fronting or inversion, or by a cleft when it
    is the only one in its role. Who did what to whom stays the same."""
    graph = target.graph
    require_free_order(target)
    predicate = target.parse.predicate or graph.root
    if wording == "voice":
        is_passive = target.parse.clause.is_passive
        focus, hints = graph.value(predicate, ":ARG0" if is_passive else ":ARG1"), Hints()
    elif wording == "fronting":
        focus = _setting(target, predicate) if not is_negated(target) else None
        hints = Hints(focus="fronting")
    elif wording == "cleft":
        focus, hints = _sole_filler(target)
    else:
        focus = graph.value(predicate, ":domain")
        hints = Hints(focus="inversion", words=None if wording == "inversion" else wording)
    if focus is None or focus not in graph.concepts:
        raise Declined("no participant can take the focus")
    return GraphEdit(graph.rooted_at(focus), Relation.EQUIVALENT, hints)


def require_free_order(target: Target) -> None:
    """Quantifiers and words like "only" take their scope from the order of the words."""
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


def _setting(target: Target, predicate: str) -> str | None:
    graph = target.graph
    time, place = graph.value(predicate, ":time"), graph.value(predicate, ":location")
    if time and graph.concepts.get(time) == "date-entity":
        return time
    is_setting = target.parse.clause.verb.lemma not in _NEED_THEIR_PLACE
    return place if is_setting and graph.concepts.get(place or "") in {"city", "country"} else None


def _sole_filler(target: Target) -> tuple[str | None, Hints]:
    """A cleft says that nothing else fills the role, so the role must have room for only one."""
    parse = target.parse
    for fact in facts_in(parse):
        if fact.verb is parse.clause.verb and fact.role in {"time", "place"}:
            return parse.node_of(fact.value), Hints(focus="cleft")
    noun = parse.clause.verb.dependent("attr")
    is_unique = noun and noun.tag == "NN" and any(word.lower == "the" for word in noun.children)
    if noun and is_unique and not is_negated(target) and parse.clause.subject.is_name:
        is_person = noun.lower in PERSON_NOUNS or target.evidence.is_person(target.subject_name)
        return parse.node_of(parse.clause.subject), Hints(focus="cleft", person=bool(is_person))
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
def structure_reversal(target: Target, wording: str, random: Random) -> GraphEdit:
    """Reverse which part of the claim hangs on which: the predicate becomes a relative clause on
    its own argument, a modifier becomes a predicate, or "there is an N called X" becomes "X is an N"."""
    if wording == "adjective":
        return _unfolded_adjective(target)
    if wording == "there is":
        return _named_existent(target)
    if wording == "the year in which":
        return _dated(target)
    name, clause = target.subject_name, target.parse.clause
    subject = _node(target, clause.subject)
    if wording == "someone who":
        if not (target.evidence.is_person(name) or clause.verb.lemma == "bear"):
            raise Declined("the subject is not known to be a person")
        graph = _described(target.graph, subject, "someone")
        return GraphEdit(graph, Relation.EQUIVALENT, Hints(person=True))
    kind = target.evidence.kind_of(name)
    if kind is None or clause.verb.dependent("attr") or mentions(target.parse.text, kind[0].text):
        raise Declined("the evidence gives no new noun for the subject")
    noun, statement = kind
    hints = Hints(person=noun.lower in PERSON_NOUNS, past=statement.parse.clause.is_past)
    return GraphEdit(
        _described(target.graph, subject, noun.lower), Relation.STRONGER, hints, statement.cited
    )


def _node(target: Target, word: Word) -> str:
    """The node of a word; in another parser's graph, only a name can be found."""
    graph = target.graph
    named = (node for node in graph.concepts if word.is_name and graph.name_of(node) == word.text)
    if node := target.parse.node_of(word) or next(named, None):
        return node
    raise Declined("the graph has no node for the word", word.text)


def _described(graph: Amr, entity: str, noun: str) -> Amr:
    """The graph with a new *noun* said of *entity*, and standing for it in all its roles."""
    described = graph.wrapped(f"(n / {noun} :domain ENTITY)", ENTITY=entity)
    roles = [(holder, role, entity) for holder, role in graph.holders(entity)]
    return described.removing(*roles).adding(*((h, role, described.root) for h, role, _ in roles))


def _unfolded_adjective(target: Target) -> GraphEdit:
    graph, noun = target.graph, target.parse.clause.verb.dependent("attr")
    adjectives = (
        [w for w in noun.dependents("amod") if w.text in COUNTRY_BY_ADJECTIVE] if noun else []
    )
    # Only a nationality means the same apart from its noun: a former king is not "former".
    if noun is None or not adjectives or noun.lower not in PERSON_NOUNS | THING_NOUNS:
        raise Declined("no adjective can stand apart from its noun")
    if not any(word.lower in {"a", "an"} for word in noun.children) or noun.dependent("conj"):
        raise Declined("no adjective can stand apart from its noun")
    head, modifier = _node(target, noun), _node(target, adjectives[0])
    unfolded = graph.removing((head, ":mod", modifier)).wrapped(
        "(h / have-mod-91 :ARG1 NOUN :ARG2 MODIFIER)", NOUN=head, MODIFIER=modifier
    )
    hints = Hints(person=noun.lower in PERSON_NOUNS)
    return GraphEdit(unfolded.rooted_at(graph.root), Relation.EQUIVALENT, hints)


def _named_existent(target: Target) -> GraphEdit:
    graph, top = target.graph, target.graph.root
    namings = [
        h for h, role in graph.holders(top) if lemma_of(graph.concepts[h]) in {"call", "name"}
    ]
    entity = graph.value(namings[0], ":ARG2") if namings else None
    if not target.parse.clause.is_existential or entity is None or not graph.name_of(entity):
        raise Declined("the claim does not say that a named thing exists")
    is_mentioned = target.evidence.mentions(str(graph.name_of(entity)))
    if not is_mentioned or any(word.dep != "conj" for word in target.parse.scope.outscoping):
        raise Declined("the name may not be that of the thing in the evidence")
    return GraphEdit(
        graph.adding((top, ":domain", entity)).without(namings[0]), Relation.EQUIVALENT
    )


def _dated(target: Target) -> GraphEdit:
    require_free_order(target)
    for fact in facts_in(target.parse):
        is_year = fact.role == "time" and fact.value.kind is Kind.NUMBER
        if is_year and fact.preposition and fact.preposition.lower == "in":
            graph = _described(target.graph, _node(target, fact.value), "year")
            return GraphEdit(graph, Relation.EQUIVALENT, Hints(past=True))
    raise Declined("the claim dates no once-only event")
