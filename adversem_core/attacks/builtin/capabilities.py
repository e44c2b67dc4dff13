"""Capability tests of whether a judge follows a claim's order, roles and propositions."""

from collections.abc import Iterator
from random import Random

from adversem_core.amr.declined import Declined
from adversem_core.amr.parser import Parse
from adversem_core.amr.syntax.words import get_phrase, is_contiguous
from adversem_core.attacks.base import Example, Group, ParsedTarget, WordEdit, attack
from adversem_core.attacks.movable_phrases import (
    REORDER_WORDINGS,
    Replacements,
    find_credits,
    find_name_relation,
    find_reorderings,
    replace_span,
)
from adversem_core.attacks.nouns import PERSON_NOUNS
from adversem_core.labels import Relation


@attack(
    group=Group.CAPABILITY,
    relations=[Relation.EQUIVALENT],
    wordings=REORDER_WORDINGS,
    example=Example(
        "Jaws was directed by Steven Spielberg and written by Peter Benchley.",
        "Jaws was written by Peter Benchley and directed by Steven Spielberg.",
    ),
)
def order_swap(target: ParsedTarget, wording: str, random: Random) -> WordEdit:
    """Exchange two propositions, two items of a list, or a time and a place."""
    if not (options := find_reorderings(target.parse, wording)):
        raise Declined("no two parts can change places")
    return WordEdit(random.choice(options), Relation.EQUIVALENT)


@attack(
    group=Group.CAPABILITY,
    relations=[Relation.EQUIVALENT, Relation.CONTRARY],
    wordings={"symmetric": 1, "converse": 1, "one-way": 1},
    example=Example("Marie Curie married Pierre Curie.", "Pierre Curie married Marie Curie."),
)
def argument_swap(target: ParsedTarget, wording: str, random: Random) -> WordEdit:
    """Exchange the two names in a relation. A symmetric one means the same, and so does a comparison
    that is turned round with them; one that runs only one way becomes false."""
    if related := find_name_relation(target.parse):
        if wording == "symmetric" and related.is_symmetric:
            return WordEdit(related.swap, Relation.EQUIVALENT)
        if wording == "converse" and related.converse:
            return WordEdit(related.converse, Relation.EQUIVALENT)
        if wording == "one-way" and related.is_one_way and target.may_be_true:
            if _is_same_entity_type(related.swap):
                return WordEdit(related.swap, Relation.CONTRARY)
    raise Declined("the claim is no relation between two names that can change places")


def _is_same_entity_type(names: Replacements) -> bool:
    """Rule out swaps that give nonsense and not falsehood, such as a film that "was in" an actor."""
    return len({"GPE" if name.entity == "LOC" else name.entity for name in names}) == 1


@attack(
    group=Group.CAPABILITY,
    relations=[Relation.WEAKER],
    example=Example("Marie Curie was a physicist and chemist.", "Marie Curie was a physicist."),
)
def proposition_removal(target: ParsedTarget, wording: str, random: Random) -> WordEdit:
    """Drop one of several things that a supported claim says of its subject."""
    if not target.may_be_true:
        raise Declined("the part that goes may be the false one")
    parse = target.parse
    options = [credit.removal for credit in find_credits(parse) if credit.removal]
    if not (options := options or list(_drop_last_conjunct(parse))):
        raise Declined("the claim has no proposition that can be dropped")
    return WordEdit(random.choice(options), Relation.WEAKER)


def _drop_last_conjunct(parse: Parse) -> Iterator[Replacements]:
    """Yield removals of the end of "is a poet and painter" or "was born in Rome and died in Paris"."""
    verb, tokens = parse.clause.verb, parse.sentence.words
    if not parse.scope.asserts_parts or any(w.lower in {"both", "between"} for w in tokens):
        return
    noun = verb.find_child("attr")
    is_role = noun and all(each.lower in PERSON_NOUNS for each in noun.get_conjuncts())
    # In "wrote and directed Jaws" the first verb would lose its object.
    is_whole = any(
        verb.index < w.index for w in verb.find_children("dobj", "attr", "prep", "agent")
    )
    is_whole = is_whole and not any(
        w.is_verb and w.dep[:3] != "aux" for w in verb.children if w.index < verb.index
    )
    for first in filter(None, (noun if is_role else None, verb if is_whole else None)):
        joint, items = first.find_child("cc"), first.get_conjuncts()
        if len(items) == 2 and joint and joint.lower == "and" and items[1].tag[0] == first.tag[0]:
            last = [joint, *get_phrase(items[1])]
            ending = [word.text for word in tokens[last[-1].index + 1 :]]
            before = tokens[joint.index - 1]
            if is_contiguous(last) and ending in ([], ["."]) and before.tag not in {"IN", "TO"}:
                yield replace_span([before, *last] if before.text == "," else last)
