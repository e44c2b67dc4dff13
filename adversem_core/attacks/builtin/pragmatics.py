"""Attacks on pragmatics: presuppositions, links between clauses, and figures of speech.

Variants with a figure of speech have no label, because their literal truth is not their point.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from random import Random

from adversem_core.amr.declined import Declined
from adversem_core.amr.graphs import Amr, strip_sense
from adversem_core.amr.parser.lexicon import TIME_WORDS
from adversem_core.amr.syntax.clauses import find_finite_verb
from adversem_core.amr.syntax.words import FINITE_TAGS, Word
from adversem_core.amr.verbalizer import Hints
from adversem_core.attacks.base import Change, Example, GraphEdit, ParsedTarget, attack
from adversem_core.attacks.builtin.negation import is_negated
from adversem_core.labels import Relation

_PRESUPPOSING_ADVERBS = frozenset({"still", "again", "also", "already"})
# Not "before": what something came before need never have happened.
_LINKS = {"cause-01": ":ARG0", "after": ":op1"}


@attack(
    relations=[Relation.WEAKER],
    changes=[Change.REMOVAL],
    example=Example("Pluto, which was found in 1930, orbits the Sun.", "Pluto orbits the Sun."),
)
def presupposition_removal(target: ParsedTarget, wording: str, random: Random) -> GraphEdit:
    """Delete something that the claim takes for granted: an aside between commas, or a word like
    "still" or "again"."""
    parse, graph = target.parse, target.graph
    options = []
    for word in parse.sentence.words:
        is_adverb = word.lower in _PRESUPPOSING_ADVERBS and word.head is parse.clause.verb
        if (is_adverb and parse.scope.asserts_parts) or _is_aside_on_a_name(target, word):
            under = [
                node for node, aligned in parse.alignments.items() if aligned in word.get_subtree()
            ]
            options += [under] if under else []
    if not options:
        raise Declined("the claim takes nothing for granted that can be cut out")
    for node in random.choice(options):
        graph = graph.without(node) if node in graph.concepts and node != graph.root else graph
    return GraphEdit(graph, Relation.WEAKER)


def _is_aside_on_a_name(target: ParsedTarget, word: Word) -> bool:
    if word.dep not in {"appos", "relcl", "acl"} or word.head is None or not word.head.is_name:
        return False
    # A bare name after a name is more often the rest of a list or an address.
    if word.is_name or word.tag == "CD" or word.in_quotes:
        return False
    first = next(w for w in word.get_subtree() if w.text != ",")
    before = target.parse.sentence.get_previous(first)
    return before is not None and before.text == "," and before.index == word.head.index + 1


@attack(
    relations=[Relation.WEAKER, Relation.EQUIVALENT],
    changes=[Change.ADDITION, Change.REMOVAL],
    example=Example(
        "The Titanic sank because it hit an iceberg.",
        "The Titanic sank, and it hit an iceberg.",
    ),
)
def implicature_disruption(target: ParsedTarget, wording: str, random: Random) -> GraphEdit:
    """Replace a link of cause, order or contrast between two clauses with a flat "and"."""
    for pair in _find_linked_clauses(target):
        return GraphEdit(_join_clauses("(a / and :op1 FIRST :op2 SECOND)", pair), pair.relation)
    raise Declined("the claim has no two clauses linked by cause, order or contrast")


@attack(
    relations=[Relation.EQUIVALENT, Relation.WEAKER],
    changes=[Change.ADDITION, Change.REMOVAL],
    wordings={"semicolon": 2, "in addition": 1},
    test_only=["in addition"],
    example=Example(
        "Darwin studied finches and wrote books.", "Darwin studied finches; Darwin wrote books."
    ),
)
def parataxis(target: ParsedTarget, wording: str, random: Random) -> GraphEdit:
    """Flatten the claim into two clauses side by side: a relative clause, a second verb phrase or
    a "because" clause comes to stand alone."""
    hints = Hints(words=";" if wording == "semicolon" else "; in addition,")
    for pair in (*_find_linked_clauses(target), *_find_joined_clauses(target)):
        pattern = "(m / multi-sentence :snt1 FIRST :snt2 SECOND)"
        return GraphEdit(_join_clauses(pattern, pair), pair.relation, hints)
    raise Declined("the claim has no second clause that can stand alone")


@dataclass(frozen=True, slots=True)
class _ClausePair:
    graph: Amr
    #: The node that joins the two clauses, if any does.
    link: str | None
    first: str
    second: str
    relation: Relation


def _join_clauses(pattern: str, pair: _ClausePair) -> Amr:
    joint = pair.graph.wrapped(pattern, FIRST=pair.first, SECOND=pair.second)
    return joint.without(pair.link) if pair.link else joint


def _can_be_split(target: ParsedTarget) -> bool:
    """Return whether each clause is asserted, and would say the same of its subject standing alone."""
    parse = target.parse
    subject = parse.clause.subject
    is_plain_subject = not any(word in subject.get_subtree() for word in parse.scope.outscoping)
    return parse.scope.asserts_parts and is_plain_subject and subject.get_subtree()[0].index == 0


def _is_clause_opener(target: ParsedTarget, link: Word) -> bool:
    """Rule out links like the "after" of "two days after she left" or "named after"."""
    is_first = link.dep == "mark" and link.head is not None and link.head.get_subtree()[0] is link
    before = target.parse.sentence.get_previous(link)
    is_measured = before is not None and (
        before.lemma in TIME_WORDS | {"name"} or before.tag == "RB"
    )
    return is_first and not is_measured


def _find_linked_clauses(target: ParsedTarget) -> Iterator[_ClausePair]:
    graph, top = target.graph, target.graph.root
    if not _can_be_split(target):
        return
    first, second = graph.value(top, ":ARG1"), graph.value(top, ":ARG2")
    if graph.concepts[top] == "contrast-01" and first and second:
        yield _ClausePair(graph, top, first, second, Relation.EQUIVALENT)
    for link in [node for node, _ in graph.find_parents(top)] + [
        node for _, node in graph.roles(top)
    ]:
        role = _LINKS.get(graph.concepts.get(link, ""))
        word = target.parse.alignments.get(link)
        joins_clauses = word is None or _is_clause_opener(target, word)
        if role and joins_clauses and (other := graph.value(link, role)) and other != top:
            yield _ClausePair(graph, link, top, other, Relation.WEAKER)


def _is_main_conjunct(target: ParsedTarget, verb: Word) -> bool:
    """Return whether no verb in between could be the one that *verb* is coordinated with."""
    main = target.parse.clause.verb
    between = target.words[main.index + 1 : verb.get_subtree()[0].index]
    has_rival = any(word.tag in FINITE_TAGS or word.dep in {"xcomp", "advcl"} for word in between)
    may_share_auxiliary = find_finite_verb(main) is not main and find_finite_verb(verb) is verb
    return (
        verb.is_verb and bool(find_finite_verb(verb)) and not has_rival and not may_share_auxiliary
    )


def _find_joined_clauses(target: ParsedTarget) -> Iterator[_ClausePair]:
    graph, top, parse = target.graph, target.graph.root, target.parse
    if not _can_be_split(target):
        return
    verbs = parse.clause.verb.get_conjuncts()
    first, second = graph.value(top, ":op1"), graph.value(top, ":op2")
    # In "wrote and directed X", the first verb has no complement of its own.
    is_complete = verbs[0].find_child("dobj", "attr", "acomp", "prep", "agent") is not None
    is_joined_by_and = any(word.lower == "and" for word in verbs[0].find_children("cc"))
    if (
        len(verbs) == 2
        and is_complete
        and is_joined_by_and
        and _is_main_conjunct(target, verbs[1])
        and first
        and second
    ):
        yield _ClausePair(graph, top, first, second, Relation.EQUIVALENT)
    for word in parse.sentence.words:
        if word.dep == "relcl" and _is_aside_on_a_name(target, word) and len(verbs) == 1:
            if node := parse.find_node(word.find_child("attr", "acomp") or word):
                yield _ClausePair(graph, None, top, node, Relation.EQUIVALENT)


_WITH_OBJECT = {
    "defeat": "crush",
    "beat": "steamroll",
    "win": "scoop",
    "write": "pen",
    "direct": "helm",
    "release": "unleash",
    "criticize": "slam",
    "criticise": "slam",
    "cut": "slash",
    "reduce": "slash",
    "buy": "swallow",
    "acquire": "swallow",
    "cancel": "axe",
    "cause": "ignite",
    "create": "hatch",
    "invent": "hatch",
    "earn": "bag",
    "discover": "unearth",
    "destroy": "bulldoze",
}
_WITHOUT_OBJECT = {
    "die": "kick-the-bucket",
    "increase": "skyrocket",
    "rise": "skyrocket",
    "grow": "mushroom",
    "fall": "nosedive",
    "decrease": "nosedive",
    "decline": "nosedive",
    "retire": "bow-out",
    "fail": "go-up-in-smoke",
    "premiere": "see-the-light-of-day",
}


@attack(
    relations=[Relation.UNKNOWN],
    changes=[Change.ADDITION],
    wordings={"really": 2, "is it really true that": 1, "is it really the case that": 1},
    test_only=["is it really the case that"],
    example=Example("Vikings reached America.", "Did Vikings really reach America?"),
)
def rhetorical_question(target: ParsedTarget, wording: str, random: Random) -> GraphEdit:
    """Turn the claim into a question that implies doubt."""
    graph = target.graph
    if wording != "really":
        graph = graph.wrapped("(t / true-01 :ARG1 CLAIM)")
    elif is_negated(target) or target.parse.scope.outscoping or target.parse.scope.backgrounded:
        raise Declined("the claim is too involved to be inverted")
    elif target.parse.clause.finite.lower == "may":
        raise Declined("an opening may would ask for permission")
    graph = graph.attaching(graph.root, ":mod", "(r / real-04)")
    question = graph.attaching(graph.root, ":polarity", "(a / amr-unknown)")
    return GraphEdit(
        question, Relation.UNKNOWN, Hints(words="the case" if "case" in wording else None)
    )


@attack(
    relations=[Relation.UNKNOWN],
    changes=[Change.CONCEPT],
    example=Example("Rome defeated Carthage.", "Rome crushed Carthage."),
)
def figurative(target: ParsedTarget, wording: str, random: Random) -> GraphEdit:
    """Replace the main verb with a metaphor or an idiom."""
    graph, clause = target.graph, target.parse.clause
    node = target.parse.predicate or graph.root
    metaphors = (
        _WITH_OBJECT if clause.is_passive or clause.verb.find_child("dobj") else _WITHOUT_OBJECT
    )
    metaphor = metaphors.get(strip_sense(graph.concepts[node]))
    if metaphor is None or clause.verb.find_child("xcomp", "ccomp", "prt", "acomp"):
        raise Declined("there is no metaphor for the main verb")
    return GraphEdit(graph.renaming(node, f"{metaphor}-01"), Relation.UNKNOWN)
