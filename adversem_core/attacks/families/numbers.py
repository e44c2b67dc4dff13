"""Changing a date, an amount or a rank so that the verdict changes."""

import re
from collections.abc import Iterator
from decimal import Decimal
from random import Random

from adversem_core.amr.declined import Declined
from adversem_core.amr.parser.phrases import is_date
from adversem_core.amr.syntax.words import Kind, Word
from adversem_core.amr.values import read_date, spell_number, spell_ordinal
from adversem_core.attacks.base import Example, Group, Target, WordEdit, attack
from adversem_core.attacks.corrections import corrections, states_the_rest
from adversem_core.attacks.evidence.amounts import (
    Amount,
    amounts_in,
    is_claimed_of_one_thing,
    ordinals_in,
)
from adversem_core.attacks.evidence.facts import Fact, facts_in
from adversem_core.labels import Convention, Label, Relation

_OPPOSITE_BOUNDS = {
    "more than": "less than",
    "over": "under",
    "at least": "less than",
    "fewer than": "more than",
    "less than": "more than",
    "under": "over",
    "at most": "more than",
}


@attack(
    group=Group.SENTENCE,
    relations=[Relation.CONTRARY, Relation.UNKNOWN],
    convention=Convention.FLIP,
    wordings={"date": 1, "amount": 1, "bound": 1, "rank": 1, "any number": 1},
    last_resort=["any number"],
    example=Example(
        "Alan Turing was born in 1920.",
        "Alan Turing was born in 1912.",
        evidence="Alan Turing (23 June 1912 – 7 June 1954) was an English mathematician.",
        label=Label.REFUTES,
    ),
)
def number_flip(target: Target, wording: str, random: Random) -> WordEdit:
    """Change a date, an amount, a bound or a rank. A supported claim gets a value that the
    evidence rules out; a refuted one gets the value that the evidence gives."""
    if not any(word.tag == "CD" or read_date(word.text) for word in target.parse.sentence.words):
        if not any(ordinals_in(target.parse.sentence)):
            raise Declined("the claim has no number or date")
    if not target.parse.scope.asserts_parts:
        raise Declined("the number stands under a negation, a condition or a report")
    if target.may_be_true:
        edits = list(_FALSIFIERS[wording](target, random))
        reason = "no other value is surely ruled out"
    else:
        edits = list(_CORRECTORS[wording](target)) if wording in _CORRECTORS else []
        reason = "the evidence gives no other value in that role"
    if not edits:
        raise Declined(reason)
    return random.choice(edits)


def _date_facts(target: Target) -> list[Fact]:
    return [fact for fact in facts_in(target.parse) if fact.role == "time"]


def _earlier_date(target: Target, word: Word, random: Random) -> dict[Word, str]:
    """Earlier, since what is released or opened once may be so again later; never a year in the evidence."""
    date = read_date(word.text)
    if date is None or date.year is None:
        return {}
    years = [
        year
        for year in range(date.year - 12, date.year - 2)
        if not target.evidence.mentions(str(year))
    ]
    if not years or (date.month, date.day) == (2, 29):
        return {}
    return {word: word.text.replace(str(date.year), str(random.choice(years)))}


def _wrong_dates(target: Target, random: Random) -> Iterator[WordEdit]:
    for fact in _date_facts(target):
        preposition = fact.preposition
        if preposition is not None and preposition.lower in {"before", "after"}:
            opposite = "after" if preposition.lower == "before" else "before"
            yield WordEdit({preposition: opposite}, Relation.CONTRARY)
        elif replacement := _earlier_date(target, fact.value, random):
            yield WordEdit(replacement, Relation.CONTRARY)


def _other_amount(target: Target, amount: Amount, random: Random) -> dict[Word, str]:
    """A larger one: whoever has three children also has two."""
    value, step = amount.value, Decimal(1).scaleb(max((amount.value / 2).adjusted(), 0))
    larger = [value + step * k for k in (1, 2, 3)]
    if amount.is_percentage:
        larger = [number for number in larger if number < 100]
    stated = {a.value for s in target.evidence.statements for a in amounts_in(s.parse.sentence)}
    if not (fresh := [number for number in larger if number not in stated]):
        return {}
    return {amount.word: spell_number(random.choice(fresh), like=amount.word.text)}


def is_stated_as_the_whole(target: Target, amount: Amount) -> bool:
    """ "Three medals in 1988 and two in 1992" does not rule out four."""
    for statement in target.evidence.statements:
        sentence = statement.parse.sentence
        stated = [a for a in amounts_in(sentence) if a.is_exact and a.value == amount.value]
        other_units = [a.word for a in amounts_in(sentence) if a.unit.lower != amount.unit.lower]
        numbers = [w for w in sentence.words if w.kind is Kind.NUMBER and not is_date(w)]
        if stated and set(numbers) <= {stated[0].word, *other_units}:
            return True
    return False


def _wrong_amounts(target: Target, random: Random) -> Iterator[WordEdit]:
    for amount in amounts_in(target.parse.sentence):
        is_known = not target.evidence.passages or is_stated_as_the_whole(target, amount)
        if amount.is_exact and is_known and is_claimed_of_one_thing(amount, target.parse):
            if replacement := _other_amount(target, amount, random):
                yield WordEdit(replacement, Relation.CONTRARY)


def _opposite_bounds(target: Target, random: Random) -> Iterator[WordEdit]:
    for amount in amounts_in(target.parse.sentence):
        opposite = _OPPOSITE_BOUNDS.get(amount.bound_text)
        if opposite and is_claimed_of_one_thing(amount, target.parse):
            if amount.unit.tag == "NNS":
                opposite = opposite.replace("less", "fewer")
            first, *others = amount.bound
            yield WordEdit({first: opposite, **dict.fromkeys(others, "")}, Relation.CONTRARY)


def ranks_claimed(target: Target) -> list[tuple[Word, int]]:
    """Ordinals in what "is" says of the subject: a thing holds one place in a series."""
    ordinals = ordinals_in(target.parse.sentence)
    return [
        (w, n)
        for w, n in ordinals
        if w.head and w.head.head is target.parse.clause.verb and w.head.dep == "attr"
    ]


def _is_rank_stated(target: Target, word: Word, rank: int) -> bool:
    return any(
        stated == rank and other.head and word.head and other.head.lemma == word.head.lemma
        for statement in target.evidence.statements
        for other, stated in ordinals_in(statement.parse.sentence)
    )


def _wrong_ranks(target: Target, random: Random) -> Iterator[WordEdit]:
    for word, rank in ranks_claimed(target):
        other = rank + random.randint(1, 3)
        is_known = not target.evidence.passages or _is_rank_stated(target, word, rank)
        spellings = [spell_ordinal(other, digits) for digits in (True, False)]
        if is_known and not any(map(target.evidence.mentions, spellings)):
            yield WordEdit({word: spell_ordinal(other, word.text[0].isdigit())}, Relation.CONTRARY)


def _any_other_number(target: Target, random: Random) -> Iterator[WordEdit]:
    """What happened in one year may have happened in another too: the paper's label, not logic's."""
    sentence = target.parse.sentence
    for word in filter(is_date, sentence.words):
        before = sentence.before(word)
        if before and before.lower in {"in", "on"} and (new := _earlier_date(target, word, random)):
            yield WordEdit(new, Relation.UNKNOWN)
    for amount in amounts_in(sentence):
        if amount.is_exact and (new := _other_amount(target, amount, random)):
            yield WordEdit(new, Relation.UNKNOWN)


def _right_dates(target: Target) -> Iterator[WordEdit]:
    exact = [
        f for f in _date_facts(target) if not f.preposition or f.preposition.lower in {"in", "on"}
    ]
    for fact, value, statement in corrections(target, exact):
        wrong, stated = read_date(fact.value.text), read_date(value)
        right = stated.as_precise_as(wrong) if wrong and stated else None
        if right is not None and right != wrong:
            spelt = right.spelt(day_first=bool(re.match(r"\d\d?\D", fact.value.text)))
            yield WordEdit({fact.value: spelt}, Relation.CONTRARY, statement.cited)


def _right_amounts(target: Target) -> Iterator[WordEdit]:
    for wrong in amounts_in(target.parse.sentence):
        if not wrong.is_exact or target.label is not Label.REFUTES:
            continue
        for statement in target.evidence.about(target.subject_phrase):
            same_unit = [
                amount
                for amount in amounts_in(statement.parse.sentence)
                if amount.unit.lower == wrong.unit.lower
            ]
            if statement.is_plain_fact and len(same_unit) == 1 and same_unit[0].is_exact:
                if same_unit[0].value != wrong.value and states_the_rest(
                    target, statement, [wrong.word]
                ):
                    spelt = same_unit[0].word.text
                    yield WordEdit({wrong.word: spelt}, Relation.CONTRARY, statement.cited)


def _right_ranks(target: Target) -> Iterator[WordEdit]:
    for word, rank in ranks_claimed(target) if target.label is Label.REFUTES else ():
        for statement in target.evidence.about(target.subject_phrase):
            stated = list(ordinals_in(statement.parse.sentence))
            if not statement.is_plain_fact or len(stated) != 1 or stated[0][1] == rank:
                continue
            right, right_rank = stated[0]
            if _ranked(right) == _ranked(word) and states_the_rest(target, statement, [word]):
                spelt = spell_ordinal(right_rank, word.text[0].isdigit())
                yield WordEdit({word: spelt}, Relation.CONTRARY, statement.cited)


def _ranked(ordinal: Word) -> list[str]:
    """The series that an ordinal counts in: a second studio album may be a third album."""
    noun = ordinal.head or ordinal
    return [word.lower for word in noun.subtree() if ordinal.index < word.index <= noun.index]


_FALSIFIERS = {
    "date": _wrong_dates,
    "amount": _wrong_amounts,
    "bound": _opposite_bounds,
    "rank": _wrong_ranks,
    "any number": _any_other_number,
}
_CORRECTORS = {"date": _right_dates, "amount": _right_amounts, "rank": _right_ranks}
