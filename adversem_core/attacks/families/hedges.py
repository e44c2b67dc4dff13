"""Hedges: mild ones that weaken a claim, and strong ones that cast doubt on it."""

from random import Random

from adversem_core.amr.declined import Declined
from adversem_core.amr.syntax.clauses import modal_of, negative_determiner
from adversem_core.amr.verbalizer import Hints
from adversem_core.attacks.base import Change, Example, GraphEdit, Group, Target, attack
from adversem_core.labels import Convention, Relation

_POSSIBLE = "(p / possible-01 :ARG1 CLAIM)"
_LIKELY = "(l / likely-01 :ARG1 CLAIM)"
_MILD = {
    "might": (_POSSIBLE, Hints(words="might", place="inside")),
    "may": (_POSSIBLE, Hints(words="may", place="inside")),
    "probably": (_LIKELY, Hints(words="probably", place="inside")),
    "perhaps": (_POSSIBLE, Hints(words="perhaps", place="before")),
    "it is possible that": (_POSSIBLE, Hints()),
    "it seems that": ("(s / seem-01 :ARG1 CLAIM)", Hints()),
    "it is conceivable that": (_POSSIBLE, Hints(words="conceivable")),
}
_STRONG = {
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
    wordings={**dict.fromkeys(_MILD, 1), "might": 3, "may": 2},
    test_only=["it seems that", "it is conceivable that"],
    example=Example(
        "Gustave Eiffel designed a bridge.", "Gustave Eiffel might have designed a bridge."
    ),
)
def hedge_keep(target: Target, wording: str, random: Random) -> GraphEdit:
    """Add mild uncertainty, with "might" or "it is possible that". The claim entails the result."""
    pattern, hints = _MILD[wording]
    if target.graph.concepts[target.graph.root] == "possible-01":
        raise Declined("the claim is already hedged")
    if hints.place == "inside":
        require_room_for_a_modal(target)
    return GraphEdit(target.graph.wrapped(pattern), Relation.WEAKER, hints)


@attack(
    group=Group.FLIPPED,
    relations=[Relation.UNKNOWN],
    convention=Convention.FLIP,
    changes=[Change.ADDITION, Change.POLARITY],
    wordings=dict.fromkeys(_STRONG, 1),
    test_only=["researchers dispute that"],
    example=Example("Honey is made by bees.", "People doubt that honey is made by bees."),
)
def hedge_flip(target: Target, wording: str, random: Random) -> GraphEdit:
    """Add strong doubt, with "people doubt that" or "it is doubtful that"."""
    return GraphEdit(target.graph.wrapped(_STRONG[wording]), Relation.UNKNOWN)


def require_room_for_a_modal(target: Target) -> None:
    """A modal on the verb covers the claim only if nothing before it takes wider scope."""
    clause = target.parse.clause
    no = negative_determiner(clause.verb)
    earlier = [word for word in (*target.parse.scope.outscoping, no) if word]
    end_of_verbs = max(word.index for word in (clause.verb, clause.negator) if word)
    if modal_of(clause.verb) or any(word.index <= end_of_verbs + 1 for word in earlier):
        raise Declined("a modal on the verb would not reach the whole claim")
