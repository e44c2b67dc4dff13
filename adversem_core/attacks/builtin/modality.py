"""Attacks that change a claim's strength through hedges, modals and quantifiers."""

from random import Random

from adversem_core.amr.declined import Declined
from adversem_core.amr.graphs import Amr
from adversem_core.amr.parser.lexicon import BOUNDS
from adversem_core.amr.syntax.clauses import find_determiner_no, find_modal
from adversem_core.amr.syntax.words import Word
from adversem_core.amr.verbalizer import Hints
from adversem_core.attacks.amounts import find_amounts, is_single_valued
from adversem_core.attacks.base import Change, Example, GraphEdit, Group, ParsedTarget, attack
from adversem_core.attacks.builtin.negation import is_negated
from adversem_core.labels import Convention, Relation

_POSSIBLE = "(p / possible-01 :ARG1 CLAIM)"
_LIKELY = "(l / likely-01 :ARG1 CLAIM)"
_MILD_HEDGES = {
    "might": (_POSSIBLE, Hints(words="might", place="inside")),
    "may": (_POSSIBLE, Hints(words="may", place="inside")),
    "probably": (_LIKELY, Hints(words="probably", place="inside")),
    "perhaps": (_POSSIBLE, Hints(words="perhaps", place="before")),
    "it is possible that": (_POSSIBLE, Hints()),
    "it seems that": ("(s / seem-01 :ARG1 CLAIM)", Hints()),
    "it is conceivable that": (_POSSIBLE, Hints(words="conceivable")),
}
_STRONG_HEDGES = {
    "people doubt that": "(d / doubt-01 :ARG0 (p / person) :ARG1 CLAIM)",
    "experts doubt that": "(d / doubt-01 :ARG0 (e / expert) :ARG1 CLAIM)",
    "it is doubtful that": "(d / doubtful :ARG1 CLAIM)",
    "it is not likely that": "(l / likely-01 :polarity - :ARG1 CLAIM)",
    "researchers dispute that": "(d / dispute-01 :ARG0 (r / researcher) :ARG1 CLAIM)",
}


@attack(
    group=Group.KEPT,
    relations=[Relation.WEAKER],
    convention=Convention.KEEP,
    changes=[Change.ADDITION],
    wordings={**dict.fromkeys(_MILD_HEDGES, 1), "might": 3, "may": 2},
    test_only=["it seems that", "it is conceivable that"],
    example=Example(
        "Gustave Eiffel designed a bridge.", "Gustave Eiffel might have designed a bridge."
    ),
)
def hedge_keep(target: ParsedTarget, wording: str, random: Random) -> GraphEdit:
    """Add mild uncertainty, with "might" or "it is possible that". The claim entails the result."""
    pattern, hints = _MILD_HEDGES[wording]
    if target.graph.concepts[target.graph.root] == "possible-01":
        raise Declined("the claim is already hedged")
    if hints.place == "inside":
        _require_modal_scope(target)
    return GraphEdit(target.graph.wrapped(pattern), Relation.WEAKER, hints)


@attack(
    group=Group.FLIPPED,
    relations=[Relation.UNKNOWN],
    convention=Convention.FLIP,
    changes=[Change.ADDITION, Change.POLARITY],
    wordings=dict.fromkeys(_STRONG_HEDGES, 1),
    test_only=["researchers dispute that"],
    example=Example("Honey is made by bees.", "People doubt that honey is made by bees."),
)
def hedge_flip(target: ParsedTarget, wording: str, random: Random) -> GraphEdit:
    """Add strong doubt, with "people doubt that" or "it is doubtful that"."""
    return GraphEdit(target.graph.wrapped(_STRONG_HEDGES[wording]), Relation.UNKNOWN)


def _require_modal_scope(target: ParsedTarget) -> None:
    """Decline unless a modal on the verb would cover the whole claim, with nothing outscoping it."""
    clause = target.parse.clause
    no = find_determiner_no(clause.verb)
    earlier = [word for word in (*target.parse.scope.outscoping, no) if word]
    end_of_verbs = max(word.index for word in (clause.verb, clause.negator) if word)
    if find_modal(clause.verb) or any(word.index <= end_of_verbs + 1 for word in earlier):
        raise Declined("a modal on the verb would not reach the whole claim")


_WEAKER = {
    "all": "some",
    "most": "some",
    "many": "some",
    "always": "sometimes",
    "often": "sometimes",
}
_STRONGER = {"some": "all", "most": "all", "many": "all", "sometimes": "always", "often": "always"}
_IS_FLOOR = {"more-than": True, "at-least": True, "less-than": False, "at-most": False}
_CONTENT_ROLE = {"possible-01": ":ARG1", "recommend-01": ":ARG1", "obligate-01": ":ARG2"}


@attack(
    relations=[Relation.UNKNOWN, Relation.WEAKER, Relation.STRONGER],
    changes=[Change.CONCEPT, Change.ADDITION, Change.REATTACHMENT],
    wordings={"shift": 1, "must": 1, "it is certain that": 1},
    test_only=["it is certain that"],
    last_resort=["must", "it is certain that"],
    example=Example("Smoking may cause cancer.", "Smoking must cause cancer."),
)
def modality_shift(target: ParsedTarget, wording: str, random: Random) -> GraphEdit:
    """Strengthen or weaken the speaker's commitment: "may" to "must", "must" to "may", "will" to
    "could", or a plain claim to "must"."""
    graph, top = target.graph, target.graph.root
    concept = graph.concepts[top]
    if wording == "it is certain that":
        return GraphEdit(graph.wrapped("(c / certain :ARG1 CLAIM)"), Relation.UNKNOWN)
    if is_negated(target):
        raise Declined("a negated modal has no plain place on the scale")
    if wording == "must":
        _require_modal_scope(target)
        must = graph.wrapped("(o / obligate-01 :ARG2 CLAIM)")
        return GraphEdit(must, Relation.UNKNOWN, Hints(words="must", place="inside"))
    if target.parse.clause.finite.lower == "will" and not target.parse.scope.outscoping:
        could = graph.wrapped("(p / possible-01 :ARG1 CLAIM)")
        return GraphEdit(could, Relation.WEAKER, Hints(words="could", place="inside"))
    if concept not in _CONTENT_ROLE or not (content := graph.value(top, _CONTENT_ROLE[concept])):
        raise Declined("the claim has no modal")
    new = "obligate-01" if concept == "possible-01" else "possible-01"
    shifted = graph.renaming(top, new).copy_without((top, _CONTENT_ROLE[concept], content))
    shifted = shifted.copy_with((top, _CONTENT_ROLE[new], content))
    # "Can" and "could" may speak of ability, which "must" does not entail.
    modal = target.parse.clause.finite.lower
    relations = {"may": Relation.STRONGER, "might": Relation.STRONGER, "must": Relation.WEAKER}
    is_plain = not target.parse.scope.outscoping
    return GraphEdit(
        shifted, relations.get(modal, Relation.UNKNOWN) if is_plain else Relation.UNKNOWN
    )


@attack(
    relations=[Relation.WEAKER, Relation.STRONGER],
    changes=[Change.CONCEPT, Change.VALUE],
    wordings={"quantifier": 1, "bound": 1},
    example=Example("All mammals breathe air.", "Some mammals breathe air."),
)
def quantifier_alteration(target: ParsedTarget, wording: str, random: Random) -> GraphEdit:
    """Move a quantifier or a bound along its scale: "all" to "some", or "more than 100" to "more
    than 50". A supported claim is weakened and any other strengthened, so that the label holds."""
    relation = Relation.WEAKER if target.may_be_true else Relation.STRONGER
    move = _shift_quantifier if wording == "quantifier" else _shift_bound
    return GraphEdit(move(target, relation is Relation.WEAKER), relation)


def _shift_quantifier(target: ParsedTarget, weaken: bool) -> Amr:
    scope, negator = target.parse.scope, target.parse.clause.negator
    if len(scope.outscoping) != 1 or not _is_quantifying(word := scope.outscoping[0], target):
        raise Declined("the claim has no quantifier that stands alone")
    # Under a negation the stronger word makes the weaker claim.
    is_under_negation = negator is not None and negator.index < word.index
    if not (scope.asserts_parts or (is_under_negation and word.dep == "advmod")):
        raise Declined("the quantifier's scope is unclear")
    new = (_WEAKER if weaken != is_under_negation else _STRONGER).get(word.lower)
    node = next((n for n, concept in target.graph.concepts.items() if concept == word.lower), None)
    if node is None or new is None or (is_under_negation and new == "sometimes"):
        raise Declined("the quantifier is at the end of its scale")
    return target.graph.renaming(node, new)


def _shift_bound(target: ParsedTarget, weaken: bool) -> Amr:
    graph, parse = target.graph, target.parse
    for amount in find_amounts(parse.sentence) if parse.scope.asserts_parts else ():
        concept = BOUNDS.get(amount.bound_text, "")
        if concept not in _IS_FLOOR or not is_single_valued(amount, parse):
            continue
        new = amount.value / 2 if _IS_FLOOR[concept] == weaken else amount.value * 2
        splits_a_unit = amount.value % 1 == 0 and new % 1 != 0
        if new < 2 or splits_a_unit or (amount.is_percentage and new >= 100):
            continue
        for node in graph.concepts:
            old = (node, ":op1", f"{amount.value:f}")
            if graph.concepts[node] == concept and old in graph.facts:
                return graph.copy_without(old).copy_with((node, ":op1", f"{new:f}"))
    raise Declined("the claim has no bound that can be moved")


def _is_quantifying(word: Word, target: ParsedTarget) -> bool:
    clause = target.parse.clause
    if word.lower in {"always", "often", "sometimes"}:
        return word.head is clause.verb and all(w is clause.negator for w in word.children)
    noun = word.head
    if word.lower not in _WEAKER.keys() | _STRONGER.keys() or noun is None or word.children:
        return False
    determiners = noun.find_children("det", "predet", "poss", "nummod")
    is_bare_plural = noun.tag == "NNS" and len(determiners) <= (word.dep == "det")
    # As an object, "many" counts: who won many awards did not win "some of all awards".
    is_placed = noun is clause.subject or (word.lower == "all" and noun.head is clause.verb)
    return is_bare_plural and is_placed and not clause.is_existential
