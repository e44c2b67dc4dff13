"""Changing how a claim's clauses are tied together, and what they take for granted."""

from collections.abc import Iterator
from dataclasses import dataclass
from random import Random

from adversem_core.amr.declined import Declined
from adversem_core.amr.graphs import Amr
from adversem_core.amr.parser.lexicon import TIME_WORDS
from adversem_core.amr.syntax.clauses import finite_word
from adversem_core.amr.syntax.words import FINITE_TAGS, Word
from adversem_core.amr.verbalizer import Hints
from adversem_core.attacks.base import Change, Example, GraphEdit, Target, attack
from adversem_core.labels import Relation

_PRESUPPOSING_ADVERBS = frozenset({"still", "again", "also", "already"})
# Not "before": what something came before need never have happened.
_LINKS = {"cause-01": ":ARG0", "after": ":op1"}


@attack(
    relations=[Relation.WEAKER],
    changes=[Change.REMOVAL],
    example=Example("Pluto, which was found in 1930, orbits the Sun.", "Pluto orbits the Sun."),
)
def presupposition_removal(target: Target, wording: str, random: Random) -> GraphEdit:
    """Delete something that the claim takes for granted: an aside between commas, or a word like
    "still" or "again"."""
    parse, graph = target.parse, target.graph
    options = []
    for word in parse.sentence.words:
        is_adverb = word.lower in _PRESUPPOSING_ADVERBS and word.head is parse.clause.verb
        if (is_adverb and parse.scope.asserts_parts) or _is_aside_on_a_name(target, word):
            under = [
                node for node, aligned in parse.alignments.items() if aligned in word.subtree()
            ]
            options += [under] if under else []
    if not options:
        raise Declined("the claim takes nothing for granted that can be cut out")
    for node in random.choice(options):
        graph = graph.without(node) if node in graph.concepts and node != graph.root else graph
    return GraphEdit(graph, Relation.WEAKER)


def _is_aside_on_a_name(target: Target, word: Word) -> bool:
    if word.dep not in {"appos", "relcl", "acl"} or word.head is None or not word.head.is_name:
        return False
    # A bare name after a name is more often the rest of a list or an address.
    if word.is_name or word.tag == "CD" or word.in_quotes:
        return False
    first = next(w for w in word.subtree() if w.text != ",")
    before = target.parse.sentence.before(first)
    return before is not None and before.text == "," and before.index == word.head.index + 1


@attack(
    relations=[Relation.WEAKER, Relation.EQUIVALENT],
    changes=[Change.ADDITION, Change.REMOVAL],
    example=Example(
        "The Titanic sank because it hit an iceberg.",
        "The Titanic sank, and it hit an iceberg.",
    ),
)
def implicature_disruption(target: Target, wording: str, random: Random) -> GraphEdit:
    """Replace a link of cause, order or contrast between two clauses with a flat "and"."""
    for split in _linked_clauses(target):
        return GraphEdit(_side_by_side("(a / and :op1 FIRST :op2 SECOND)", split), split.relation)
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
def parataxis(target: Target, wording: str, random: Random) -> GraphEdit:
    """Flatten the claim into two clauses side by side: a relative clause, a second verb phrase or
    a "because" clause comes to stand alone."""
    hints = Hints(words=";" if wording == "semicolon" else "; in addition,")
    for split in (*_linked_clauses(target), *_joined_clauses(target)):
        pattern = "(m / multi-sentence :snt1 FIRST :snt2 SECOND)"
        return GraphEdit(_side_by_side(pattern, split), split.relation, hints)
    raise Declined("the claim has no second clause that can stand alone")


@dataclass(frozen=True, slots=True)
class _Split:
    graph: Amr
    #: The node that joins the two clauses, if any does.
    link: str | None
    first: str
    second: str
    relation: Relation


def _side_by_side(pattern: str, split: _Split) -> Amr:
    joint = split.graph.wrapped(pattern, FIRST=split.first, SECOND=split.second)
    return joint.without(split.link) if split.link else joint


def _can_be_split(target: Target) -> bool:
    """Each half must be asserted, and say the same of the same subject when it stands alone."""
    parse = target.parse
    subject = parse.clause.subject
    is_plain_subject = not any(word in subject.subtree() for word in parse.scope.outscoping)
    return parse.scope.asserts_parts and is_plain_subject and subject.subtree()[0].index == 0


def _opens_a_clause(target: Target, link: Word) -> bool:
    """Unlike "after" in "two days after she left" or "named after"."""
    is_first = link.dep == "mark" and link.head is not None and link.head.subtree()[0] is link
    before = target.parse.sentence.before(link)
    is_measured = before is not None and (
        before.lemma in TIME_WORDS | {"name"} or before.tag == "RB"
    )
    return is_first and not is_measured


def _linked_clauses(target: Target) -> Iterator[_Split]:
    graph, top = target.graph, target.graph.root
    if not _can_be_split(target):
        return
    first, second = graph.value(top, ":ARG1"), graph.value(top, ":ARG2")
    if graph.concepts[top] == "contrast-01" and first and second:
        yield _Split(graph, top, first, second, Relation.EQUIVALENT)
    for link in [node for node, _ in graph.holders(top)] + [node for _, node in graph.roles(top)]:
        role = _LINKS.get(graph.concepts.get(link, ""))
        word = target.parse.alignments.get(link)
        joins_clauses = word is None or _opens_a_clause(target, word)
        if role and joins_clauses and (other := graph.value(link, role)) and other != top:
            yield _Split(graph, link, top, other, Relation.WEAKER)


def _is_plainly_second(target: Target, verb: Word) -> bool:
    """With no other verb before it that it might be coordinated with instead."""
    main = target.parse.clause.verb
    between = target.parse.sentence.words[main.index + 1 : verb.subtree()[0].index]
    has_rival = any(word.tag in FINITE_TAGS or word.dep in {"xcomp", "advcl"} for word in between)
    may_share_auxiliary = finite_word(main) is not main and finite_word(verb) is verb
    return verb.is_verb and bool(finite_word(verb)) and not has_rival and not may_share_auxiliary


def _joined_clauses(target: Target) -> Iterator[_Split]:
    graph, top, parse = target.graph, target.graph.root, target.parse
    if not _can_be_split(target):
        return
    verbs = parse.clause.verb.conjuncts()
    first, second = graph.value(top, ":op1"), graph.value(top, ":op2")
    # In "wrote and directed X", the first verb has nothing of its own to stand on.
    is_complete = verbs[0].dependent("dobj", "attr", "acomp", "prep", "agent") is not None
    is_joined_by_and = any(word.lower == "and" for word in verbs[0].dependents("cc"))
    if (
        len(verbs) == 2
        and is_complete
        and is_joined_by_and
        and _is_plainly_second(target, verbs[1])
        and first
        and second
    ):
        yield _Split(graph, top, first, second, Relation.EQUIVALENT)
    for word in parse.sentence.words:
        if word.dep == "relcl" and _is_aside_on_a_name(target, word) and len(verbs) == 1:
            if node := parse.node_of(word.dependent("attr", "acomp") or word):
                yield _Split(graph, None, top, node, Relation.EQUIVALENT)
