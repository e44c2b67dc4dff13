"""Attacks that change what an evidence sentence says, by altering a value or dropping a proposition."""

import math
import re
from collections.abc import Iterator
from decimal import Decimal
from random import Random

from adversem_core.amr.declined import Declined
from adversem_core.amr.gazetteer import find_continents
from adversem_core.amr.values import (
    find_dates,
    read_date,
    spell_number,
    spell_ordinal,
    to_digits,
    to_words,
)
from adversem_core.attacks.amounts import find_amounts, find_ordinals, is_single_valued
from adversem_core.attacks.base import EvidenceEdit, Example, ParsedTarget, attack
from adversem_core.attacks.builtin.numbers import find_claimed_ranks, is_stated_as_total
from adversem_core.attacks.evidence.distractors import invent_name
from adversem_core.attacks.evidence.relevance import find_key_terms, is_term_lost, stem_text
from adversem_core.attacks.evidence.rewriting import (
    SentenceRewrite,
    choose_rewrite,
    replace_sentence,
    replace_words,
    select_statements,
)
from adversem_core.attacks.evidence.statements import Statement, has_phrase, normalize_name
from adversem_core.attacks.facts import find_facts, find_stated_values, find_wrong_directors
from adversem_core.attacks.movable_phrases import find_credits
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
def evidence_value(target: ParsedTarget, wording: str, random: Random) -> EvidenceEdit:
    """Change the year, amount, rank, place or director that a supported claim rests on, where the evidence
    states it just once."""
    if not target.may_be_true:
        raise Declined("the claim is not supported")
    if not target.parse.scope.asserts_parts:
        raise Declined("the value stands under a negation, a condition or a report")
    options = _CHANGERS[wording](target, random)
    reason = "the evidence does not state a value of the claim exactly once"
    return choose_rewrite(target, options, Effect.REFUTES, random, reason)


def _is_said_once(target: ParsedTarget, *spellings: str) -> bool:
    either = "|".join(map(re.escape, spellings))
    found = re.findall(rf"(?<![\w.,])(?:{either})(?!\w|[.,]\d)", target.evidence.text, re.I)
    return len(found) == 1


def _change_year(target: ParsedTarget, random: Random) -> Iterator[SentenceRewrite]:
    """Move the year later, but not past the evidence's next year, so that events keep their order.

    What was first released after the claim's year cannot have been released in it.
    """
    for fact in find_facts(target.parse):
        date = read_date(fact.value.text) if fact.role == "time" else None
        is_exact = not fact.preposition or fact.preposition.lower in {"in", "on"}
        if not (date and date.year and is_exact and _is_said_once(target, str(date.year))):
            continue
        later = [year for year in map(int, _YEAR.findall(target.evidence.text)) if year > date.year]
        years = range(date.year + 2, min(date.year + 7, _LAST_YEAR + 1, *later))
        for value, statement in find_stated_values(target.evidence, target.subject_phrase, fact):
            is_leap_day = any((d.month, d.day) == (2, 29) for *_, d in find_dates(value))
            if years and str(date.year) in value and not is_leap_day:
                yield (
                    statement.text,
                    _replace_value(statement, str(date.year), random.choice(years)),
                )


def _replace_value(statement: Statement, old: str, new: object) -> str:
    return re.sub(rf"(?<![\w.,]){re.escape(old)}(?!\w|[.,]\d)", str(new), statement.text)


def _find_supporting_statements(target: ParsedTarget, except_word: object) -> Iterator[Statement]:
    rest = [word for word in target.words if word is not except_word]
    for statement in select_statements(target.evidence, target.text):
        if statement.is_plain_fact and statement.has_words(rest, target.parse):
            yield statement


def _change_amount(target: ParsedTarget, random: Random) -> Iterator[SentenceRewrite]:
    """Make the amount smaller. A larger one would not refute: whoever has three children has two."""
    for claimed in find_amounts(target.parse.sentence):
        value = claimed.value
        spellings = {to_digits(value), str(value), to_words(int(value)), claimed.word.text}
        is_single = is_single_valued(claimed, target.parse) and claimed.is_exact
        if not (is_single and is_stated_as_total(target, claimed)):
            continue
        step = Decimal(1).scaleb(max((value / 4).adjusted(), 0))
        # Cut by 40% or 50%, which no rounding could explain.
        cuts = (step * math.ceil(value * tenths / 10 / step) for tenths in (4, 5))
        smaller = [value - cut for cut in cuts if value - cut >= 2]
        for statement in _find_supporting_statements(target, except_word=claimed.word):
            for stated in find_amounts(statement.parse.sentence):
                is_same = (stated.value, stated.unit.lower) == (value, claimed.unit.lower)
                # A list may enumerate the things, and a bracket may convert the measure.
                rest = target.evidence.text.partition(stated.word.text)[2][:300]
                is_restated = re.search(r"[,:(]| and " if value <= 12 else r"^[^.]{0,25}\(", rest)
                if is_same and stated.is_exact and smaller and not is_restated:
                    if _is_said_once(target, stated.word.text, *spellings):
                        spelt = spell_number(random.choice(smaller), like=stated.word.text)
                        yield statement.text, replace_words(statement, {stated.word: spelt})


def _change_rank(target: ParsedTarget, random: Random) -> Iterator[SentenceRewrite]:
    for word, rank in find_claimed_ranks(target):
        spellings = [spell_ordinal(rank, digits) for digits in (True, False)]
        # "The first" is also said by "debut", and "the second" by "sequel" or "follow-up".
        if rank < 3 or not _is_said_once(target, *spellings):
            continue
        for statement in _find_supporting_statements(target, except_word=word):
            for stated, value in find_ordinals(statement.parse.sentence):
                spelt = spell_ordinal(rank + random.randint(1, 3), stated.text[0].isdigit())
                if value == rank and not target.evidence.mentions(spelt):
                    yield statement.text, replace_words(statement, {stated: spelt})


def _change_place(target: ParsedTarget, random: Random) -> Iterator[SentenceRewrite]:
    """Move a birth or a death to a city that cannot lie in any place that the texts name."""
    named = find_continents(f"{target.whole_claim} {target.evidence.text}")
    cities = [city for city, continent in _CITIES.items() if continent not in named]
    for fact in find_facts(target.parse):
        if fact.role == "place" and fact.event in {"birth", "death"} and named and cities:
            for value, statement in find_stated_values(
                target.evidence, target.subject_phrase, fact
            ):
                is_whole = not re.search(rf"{re.escape(value)} ?[,(]", statement.text)
                if value == fact.value.text and is_whole and _is_said_once(target, value):
                    yield statement.text, _replace_value(statement, value, random.choice(cities))


def _change_director(target: ParsedTarget, random: Random) -> Iterator[SentenceRewrite]:
    for fact in (fact for fact in find_facts(target.parse) if fact.role == "agent"):
        for value, statement in find_stated_values(target.evidence, target.subject_phrase, fact):
            is_claimed = normalize_name(value) == normalize_name(fact.value.text)
            if is_claimed and _is_said_once(target, value.split()[-1]):
                yield statement.text, _replace_value(statement, value, invent_name(target, random))


_CHANGERS = {
    "year": _change_year,
    "amount": _change_amount,
    "rank": _change_rank,
    "place": _change_place,
    "director": _change_director,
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
def evidence_proposition_removal(
    target: ParsedTarget, wording: str, random: Random
) -> EvidenceEdit:
    """Take a credit or the dates of a life out of a sentence: the one that decides the claim, which
    leaves it undecided, or one that the claim does not need."""
    effect = Effect.WITHDRAWS if wording == "needed" else Effect.KEEPS
    options = [
        EvidenceEdit(replace_sentence(target.evidence, statement.text, rest), effect, removed)
        for statement in select_statements(target.evidence, target.text)
        for rest, removed in _find_removals(statement)
        if _classify_removal(target, statement, rest, removed) is effect
    ]
    if not options:
        raise Declined("no proposition is surely needed, or surely spare")
    return random.choice(options)


def _find_removals(statement: Statement) -> Iterator[tuple[str, str]]:
    """Yield each way to drop a proposition, as the remaining text and the removed text."""
    for credit in find_credits(statement.parse):
        if rest := credit.removal and replace_words(statement, credit.removal):
            yield rest, statement.parse.sentence.get_text(list(credit.words))
    if _YEAR.search(aside := statement.aside):
        yield statement.text.replace(f" ({aside})", "", 1), aside


def _classify_removal(
    target: ParsedTarget, statement: Statement, rest: str, removed: str
) -> Effect | None:
    claim, passages = target.parse, target.evidence.passages
    if target.label is Label.REFUTES:
        for _, deciding, credit in () if claim.doubt else find_wrong_directors(target):
            if deciding is statement:
                is_needed = has_phrase(removed, credit.verbs[0].text)
                return Effect.WITHDRAWS if is_needed else Effect.KEEPS
    if target.label is not Label.SUPPORTS:
        return None
    left = replace_sentence(target.evidence, statement.text, rest)
    if any(is_term_lost(term, passages, left) for term in find_key_terms(claim.sentence)):
        return Effect.WITHDRAWS
    is_spare = not target.response and stem_text(removed).isdisjoint(stem_text(claim.text))
    return Effect.KEEPS if is_spare and statement.has_words(claim.sentence.words, claim) else None
