"""Attacks that add or remove a negation whose scope is the whole claim."""

from random import Random

from adversem_core.amr.declined import Declined
from adversem_core.amr.graphs import Amr
from adversem_core.amr.syntax.clauses import find_determiner_no
from adversem_core.amr.syntax.words import Word
from adversem_core.amr.verbalizer import Hints
from adversem_core.attacks.base import Change, Example, GraphEdit, Group, ParsedTarget, attack
from adversem_core.labels import Convention, Relation

_DENIALS = {
    "it is not true that": ("(t / true-01 :polarity - :ARG1 CLAIM)", "true"),
    "it is false that": ("(f / false-01 :ARG1 CLAIM)", "false"),
    "it is not the case that": ("(t / true-01 :polarity - :ARG1 CLAIM)", "the case"),
    "it is incorrect to say that": ("(f / false-01 :ARG1 CLAIM)", "incorrect to say"),
}
_POSITIVE_ITEMS = {
    "any": "some",
    "anything": "something",
    "anyone": "someone",
    "anybody": "somebody",
    "anywhere": "somewhere",
}
_EMPHASES = {"definitely": "(d / definite)", "certainly": "(c / certain)"}


@attack(
    group=Group.FLIPPED,
    relations=[Relation.CONTRADICTORY, Relation.CONTRARY],
    convention=Convention.FLIP,
    changes=[Change.POLARITY, Change.ADDITION],
    wordings={"not": 8, "n't": 3, "not all, no": 12, **dict.fromkeys(_DENIALS, 1)},
    test_only=["it is not the case that", "it is incorrect to say that"],
    example=Example("Alfred Nobel invented dynamite.", "Alfred Nobel did not invent dynamite."),
)
def negation_addition(target: ParsedTarget, wording: str, random: Random) -> GraphEdit:
    """Negate the whole claim. Where "not" on the verb would miss a quantifier, a modal or a
    conjunct, negate that instead, or deny the claim from outside."""
    graph = target.graph
    if is_negated(target) and not _find_outscoping_words(target):
        raise Declined("the claim is already negated")
    relation = _infer_negation_relation(target)
    if wording in _DENIALS:
        pattern, adjective = _DENIALS[wording]
        return GraphEdit(graph.wrapped(pattern), relation, Hints(words=adjective))
    node = (
        _find_subject_quantifier(target)
        if wording == "not all, no"
        else _find_negatable_root(target)
    )
    return GraphEdit(graph.toggling_polarity(node), relation, Hints(contract=wording == "n't"))


@attack(
    group=Group.FLIPPED,
    relations=[Relation.CONTRADICTORY, Relation.CONTRARY],
    convention=Convention.FLIP,
    changes=[Change.POLARITY, Change.REMOVAL, Change.CONCEPT],
    example=Example("Penguins do not live in the Arctic.", "Penguins live in the Arctic."),
)
def negation_removal(target: ParsedTarget, wording: str, random: Random) -> GraphEdit:
    """Remove the negation that covers the whole claim, with words like "ever" that lean on it."""
    return GraphEdit(_remove_negation(target), _infer_negation_relation(target))


@attack(
    group=Group.FLIPPED,
    relations=[Relation.CONTRADICTORY, Relation.CONTRARY],
    convention=Convention.FLIP,
    changes=[Change.POLARITY, Change.ADDITION, Change.REMOVAL, Change.CONCEPT],
    wordings={"definitely": 2, "certainly": 2, "in no way": 1, "by no means": 1},
    test_only=["by no means"],
    example=Example("The Nile is a river.", "The Nile is definitely not a river."),
)
def scalar_adverb_negation(target: ParsedTarget, wording: str, random: Random) -> GraphEdit:
    """Reverse the claim with an adverb from the end of a scale: "definitely not" or "in no way"
    on a positive claim, "definitely" in place of the negation on a negative one."""
    graph, relation = target.graph, _infer_negation_relation(target)
    if any(word.lower in _EMPHASES for word in target.words):
        raise Declined("the claim is already emphatic")
    if graph.concepts[graph.root] == "obligate-01":
        raise Declined("an obligation takes no emphasis when it is negated")
    if wording in _EMPHASES:
        flipped = (
            _remove_negation(target)
            if is_negated(target)
            else graph.toggling_polarity(_find_negatable_root(target))
        )
        return GraphEdit(flipped.attaching(graph.root, ":mod", _EMPHASES[wording]), relation)
    top, clause = _find_negatable_root(target), target.parse.clause
    if clause.verb.lemma != "be" or clause.is_existential or clause.finite is not clause.verb:
        raise Declined("only a description comes in degrees")
    negated = graph.toggling_polarity(top).attaching(top, ":extent", "(a / at-all)")
    return GraphEdit(negated, relation, Hints(words=wording))


@attack(
    group=Group.FLIPPED,
    relations=[Relation.UNKNOWN],
    convention=Convention.FLIP,
    changes=[Change.ADDITION],
    wordings={"hardly": 3, "barely": 1, "scarcely": 1},
    test_only=["scarcely"],
    example=Example("Venice is a large city.", "Venice is hardly a large city."),
)
def scalar_negation(target: ParsedTarget, wording: str, random: Random) -> GraphEdit:
    """Put a near-negation such as "hardly" on a claim that has no negation."""
    top = _find_negatable_root(target)
    if target.parse.clause.finite.lower in {"may", "might", "must"}:
        raise Declined("the modal takes no near-negation")
    if wording == "barely" and target.parse.clause.verb.lemma != "be":
        raise Declined("what barely happened still happened")
    return GraphEdit(target.graph.attaching(top, ":degree", f"(h / {wording})"), Relation.UNKNOWN)


def is_negated(target: ParsedTarget) -> bool:
    """Return whether the main clause is negated on its verb, a determiner or a quantifier."""
    clause = target.parse.clause
    return bool(
        clause.negator or find_determiner_no(clause.verb) or _find_negated_quantifier(target.graph)
    )


def _find_negated_quantifier(graph: Amr) -> str | None:
    universal = (node for node, concept in graph.concepts.items() if concept in {"all", "every"})
    return next(filter(graph.is_negated, universal), None)


def _find_outscoping_words(target: ParsedTarget) -> list[Word]:
    """Return the words outside a negation's scope. An opening "not all" is itself the negation."""
    words = list(target.parse.scope.outscoping)
    is_not_all = [word.lower for word in words if word.index < 2] in (
        ["not", "all"],
        ["not", "every"],
    )
    return words[2:] if is_not_all and not target.parse.clause.negator else words


def _require_full_scope(outscoping: list[Word]) -> None:
    if outscoping:
        raise Declined("a negation on the verb would not reach the whole claim", outscoping[0].text)


def _find_negatable_root(target: ParsedTarget) -> str:
    if is_negated(target):
        raise Declined("the claim is already negated")
    _require_full_scope(_find_outscoping_words(target))
    return target.graph.root


def _find_subject_quantifier(target: ParsedTarget) -> str:
    first = target.words[0]
    node = target.parse.find_node(first) if first.lower in {"all", "every", "some"} else None
    is_subjects = first.head is target.parse.clause.subject
    if (
        node is None
        or not is_subjects
        or is_negated(target)
        or target.parse.clause.finite.tag == "MD"
    ):
        raise Declined("the subject has no quantifier to negate")
    _require_full_scope([word for word in _find_outscoping_words(target) if word is not first])
    return node


def _remove_negation(target: ParsedTarget) -> Amr:
    graph, clause = target.graph, target.parse.clause
    if not is_negated(target):
        raise Declined("the claim has no negation to remove")
    _require_full_scope(_find_outscoping_words(target))
    if clause.negator and find_determiner_no(clause.verb):
        raise Declined("the claim has two negations")
    node = _find_negated_quantifier(graph) or graph.root
    if not graph.is_negated(node):
        raise Declined("a modal stands outside the negation", clause.finite.text)
    graph = graph.toggling_polarity(node)
    for item, concept in target.graph.concepts.items():
        if concept == "ever":
            graph = graph.without(item)
        elif concept in _POSITIVE_ITEMS and item in graph.concepts:
            graph = graph.renaming(item, _POSITIVE_ITEMS[concept])
    return graph


def _infer_negation_relation(target: ParsedTarget) -> Relation:
    """Return contradictory, or contrary if an aside that may be false survives the negation."""
    for aside in target.parse.scope.backgrounded:
        is_verbless = not any(word.is_verb for word in aside)
        statements = target.evidence.statements if is_verbless else []
        if not any(s.is_plain_fact and s.has_words(aside, target.parse) for s in statements):
            if not target.may_be_true:
                detail = target.parse.sentence.get_text(list(aside))
                raise Declined("the false part may be one that no negation reaches", detail)
            return Relation.CONTRARY
    return Relation.CONTRADICTORY
