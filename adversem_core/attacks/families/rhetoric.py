"""Figures of speech, whose literal truth is not their point. Their variants have no label."""

from random import Random

from adversem_core.amr.declined import Declined
from adversem_core.amr.graphs import lemma_of
from adversem_core.amr.verbalizer import Hints
from adversem_core.attacks.base import Change, Example, GraphEdit, Target, attack
from adversem_core.attacks.families.negation import is_negated
from adversem_core.labels import Relation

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
def rhetorical_question(target: Target, wording: str, random: Random) -> GraphEdit:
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
def figurative(target: Target, wording: str, random: Random) -> GraphEdit:
    """Replace the main verb with a metaphor or an idiom."""
    graph, clause = target.graph, target.parse.clause
    node = target.parse.predicate or graph.root
    metaphors = (
        _WITH_OBJECT if clause.is_passive or clause.verb.dependent("dobj") else _WITHOUT_OBJECT
    )
    metaphor = metaphors.get(lemma_of(graph.concepts[node]))
    if metaphor is None or clause.verb.dependent("xcomp", "ccomp", "prt", "acomp"):
        raise Declined("there is no metaphor for the main verb")
    return GraphEdit(graph.renaming(node, f"{metaphor}-01"), Relation.UNKNOWN)
