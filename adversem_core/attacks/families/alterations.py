"""Changing what one sentence of the evidence says: another value, or one proposition fewer."""

import math
import re
from collections.abc import Iterator
from decimal import Decimal
from random import Random

from adversem_core.amr.declined import Declined
from adversem_core.amr.gazetteer import continents_in
from adversem_core.amr.values import (
    find_dates,
    in_digits,
    in_words,
    read_date,
    spell_number,
    spell_ordinal,
)
from adversem_core.attacks.base import EvidenceEdit, Example, Target, attack
from adversem_core.attacks.corrections import rival_directors
from adversem_core.attacks.evidence.amounts import amounts_in, is_claimed_of_one_thing, ordinals_in
from adversem_core.attacks.evidence.bearing import anchors, has_lost, stems
from adversem_core.attacks.evidence.facts import facts_in, stated_values
from adversem_core.attacks.evidence.rewriting import (
    Option,
    nearest_statements,
    one_of,
    with_sentence,
    with_words,
)
from adversem_core.attacks.evidence.statements import Statement, mentions, name_key
from adversem_core.attacks.evidence.strangers import stranger
from adversem_core.attacks.families.numbers import is_stated_as_the_whole, ranks_claimed
from adversem_core.attacks.patterns.credits import credits_in
from adversem_core.labels import Effect, Label

_YEAR = re.compile(r"\b(?:1\d|20)\d\d\b")
#: No date is moved past this, so that a past tense stays true.
_LAST_YEAR = 2024
_CITIES = {"Lisbon": "Europe", "Dakar": "Africa", "Hanoi": "Asia", "Montevideo": "South America"}


@attack(
    effects=[Effect.REFUTES],
    wordings={"year": 1, "amount": 1, "rank": 1, "place": 1, "director": 1},
    example=Example(
        "Alan Turing was born in 1912.",
        "Alan Turing (23 June 1915 – 7 June 1954) was an English mathematician.",
        evidence="Alan Turing (23 June 1912 – 7 June 1954) was an English mathematician.",
    ),
)
def evidence_value(target: Target, wording: str, random: Random) -> EvidenceEdit:
    """Change the year, amount, rank, place or director that a supported claim rests on, where the evidence
    states it just once."""
    if not target.may_be_true:
        raise Declined("the claim is not supported")
    if not target.parse.scope.asserts_parts:
        raise Declined("the value stands under a negation, a condition or a report")
    options = _CHANGERS[wording](target, random)
    reason = "the evidence does not state a value of the claim exactly once"
    return one_of(target, options, Effect.REFUTES, random, reason)


def _is_said_once(target: Target, *spellings: str) -> bool:
    either = "|".join(map(re.escape, spellings))
    found = re.findall(rf"(?<![\w.,])(?:{either})(?!\w|[.,]\d)", target.evidence.text, re.I)
    return len(found) == 1


def _years(target: Target, random: Random) -> Iterator[Option]:
    """Later, since what was first released after the claim's year cannot have been released in it;
    and short of the evidence's next year, so that its events keep their order."""
    for fact in facts_in(target.parse):
        date = read_date(fact.value.text) if fact.role == "time" else None
        is_exact = not fact.preposition or fact.preposition.lower in {"in", "on"}
        if not (date and date.year and is_exact and _is_said_once(target, str(date.year))):
            continue
        later = [year for year in map(int, _YEAR.findall(target.evidence.text)) if year > date.year]
        years = range(date.year + 2, min(date.year + 7, _LAST_YEAR + 1, *later))
        for value, statement in stated_values(target.evidence, target.subject_phrase, fact):
            is_leap_day = any((d.month, d.day) == (2, 29) for *_, d in find_dates(value))
            if years and str(date.year) in value and not is_leap_day:
                yield statement.text, _in_place(statement, str(date.year), random.choice(years))


def _in_place(statement: Statement, old: str, new: object) -> str:
    return re.sub(rf"(?<![\w.,]){re.escape(old)}(?!\w|[.,]\d)", str(new), statement.text)


def _holding_the_claim(target: Target, but: object) -> Iterator[Statement]:
    rest = [word for word in target.parse.sentence.words if word is not but]
    for statement in nearest_statements(target.evidence, target.parse.text):
        if statement.is_plain_fact and statement.holds(rest, target.parse):
            yield statement


def _amounts(target: Target, random: Random) -> Iterator[Option]:
    """Smaller: whoever has three children also has two."""
    for claimed in amounts_in(target.parse.sentence):
        value = claimed.value
        spellings = {in_digits(value), str(value), in_words(int(value)), claimed.word.text}
        is_single = is_claimed_of_one_thing(claimed, target.parse) and claimed.is_exact
        if not (is_single and is_stated_as_the_whole(target, claimed)):
            continue
        step = Decimal(1).scaleb(max((value / 4).adjusted(), 0))
        # By so much that no rounding could explain it.
        cuts = (step * math.ceil(value * tenths / 10 / step) for tenths in (4, 5))
        smaller = [value - cut for cut in cuts if value - cut >= 2]
        for statement in _holding_the_claim(target, but=claimed.word):
            for stated in amounts_in(statement.parse.sentence):
                is_same = (stated.value, stated.unit.lower) == (value, claimed.unit.lower)
                # A list may count the things off, and a bracket may convert the measure.
                rest = target.evidence.text.partition(stated.word.text)[2][:300]
                is_restated = re.search(r"[,:(]| and " if value <= 12 else r"^[^.]{0,25}\(", rest)
                if is_same and stated.is_exact and smaller and not is_restated:
                    if _is_said_once(target, stated.word.text, *spellings):
                        spelt = spell_number(random.choice(smaller), like=stated.word.text)
                        yield statement.text, with_words(statement, {stated.word: spelt})


def _ranks(target: Target, random: Random) -> Iterator[Option]:
    for word, rank in ranks_claimed(target):
        spellings = [spell_ordinal(rank, digits) for digits in (True, False)]
        # "The first" is also said by "debut", and "the second" by "sequel" or "follow-up".
        if rank < 3 or not _is_said_once(target, *spellings):
            continue
        for statement in _holding_the_claim(target, but=word):
            for stated, value in ordinals_in(statement.parse.sentence):
                spelt = spell_ordinal(rank + random.randint(1, 3), stated.text[0].isdigit())
                if value == rank and not target.evidence.mentions(spelt):
                    yield statement.text, with_words(statement, {stated: spelt})


def _places(target: Target, random: Random) -> Iterator[Option]:
    """Of a birth or a death, to a city that cannot lie in any place that the texts name."""
    named = continents_in(f"{target.whole_claim} {target.evidence.text}")
    cities = [city for city, continent in _CITIES.items() if continent not in named]
    for fact in facts_in(target.parse):
        if fact.role == "place" and fact.event in {"birth", "death"} and named and cities:
            for value, statement in stated_values(target.evidence, target.subject_phrase, fact):
                is_whole = not re.search(rf"{re.escape(value)} ?[,(]", statement.text)
                if value == fact.value.text and is_whole and _is_said_once(target, value):
                    yield statement.text, _in_place(statement, value, random.choice(cities))


def _directors(target: Target, random: Random) -> Iterator[Option]:
    for fact in (fact for fact in facts_in(target.parse) if fact.role == "agent"):
        for value, statement in stated_values(target.evidence, target.subject_phrase, fact):
            is_claimed = name_key(value) == name_key(fact.value.text)
            if is_claimed and _is_said_once(target, value.split()[-1]):
                yield statement.text, _in_place(statement, value, stranger(target, random))


_CHANGERS = {
    "year": _years,
    "amount": _amounts,
    "rank": _ranks,
    "place": _places,
    "director": _directors,
}


@attack(
    effects=[Effect.WITHDRAWS, Effect.KEEPS],
    wordings={"needed": 2, "spare": 1},
    example=Example(
        "Jaws was directed by Steven Spielberg.",
        "Jaws is a film written by Peter Benchley.",
        evidence="Jaws is a film directed by Steven Spielberg and written by Peter Benchley.",
    ),
)
def evidence_proposition_removal(target: Target, wording: str, random: Random) -> EvidenceEdit:
    """Take a credit or the dates of a life out of a sentence: the one that decides the claim, which
    leaves it undecided, or one that the claim does not need."""
    effect = Effect.WITHDRAWS if wording == "needed" else Effect.KEEPS
    options = [
        EvidenceEdit(with_sentence(target.evidence, statement.text, rest), effect, gone)
        for statement in nearest_statements(target.evidence, target.parse.text)
        for rest, gone in _removals(statement)
        if _effect_of_removal(target, statement, rest, gone) is effect
    ]
    if not options:
        raise Declined("no proposition is surely needed, or surely spare")
    return random.choice(options)


def _removals(statement: Statement) -> Iterator[tuple[str, str]]:
    """What is left of the statement, and what has gone."""
    for credit in credits_in(statement.parse):
        if rest := credit.removal and with_words(statement, credit.removal):
            yield rest, statement.parse.sentence.text_of(list(credit.words))
    if _YEAR.search(aside := statement.aside):
        yield statement.text.replace(f" ({aside})", "", 1), aside


def _effect_of_removal(target: Target, statement: Statement, rest: str, gone: str) -> Effect | None:
    claim, passages = target.parse, target.evidence.passages
    if target.label is Label.REFUTES:
        for _, deciding, credit in () if claim.doubt else rival_directors(target):
            if deciding is statement:
                is_needed = mentions(gone, credit.verbs[0].text)
                return Effect.WITHDRAWS if is_needed else Effect.KEEPS
    if target.label is not Label.SUPPORTS:
        return None
    left = with_sentence(target.evidence, statement.text, rest)
    if any(has_lost(anchor, passages, left) for anchor in anchors(claim.sentence)):
        return Effect.WITHDRAWS
    is_spare = not target.response and stems(gone).isdisjoint(stems(claim.text))
    return Effect.KEEPS if is_spare and statement.holds(claim.sentence.words, claim) else None
