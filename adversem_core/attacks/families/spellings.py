"""Saying a number or a date in another way that keeps the verdict."""

from collections.abc import Iterator
from decimal import Decimal
from random import Random

from adversem_core.amr.declined import Declined
from adversem_core.amr.parser.phrases import is_date
from adversem_core.amr.syntax.words import Kind, Word
from adversem_core.amr.values import SCALES, in_digits, in_words, read_date, spell_ordinal
from adversem_core.attacks.base import Example, Group, Target, WordEdit, attack
from adversem_core.attacks.evidence.amounts import amounts_in, ordinals_in
from adversem_core.labels import Convention, Relation

_SAME_BOUNDS = {
    "more than": "over",
    "fewer than": "under",
    "less than": "under",
    "at least": "no less than",
    "at most": "no more than",
    "approximately": "roughly",
}
_SHORT_IN_WORDS = frozenset([*range(2, 100), *range(100, 1001, 100)])
_SMALLER_UNITS = {
    "kilometres": (1000, "metres"),
    "kilometers": (1000, "meters"),
    "kilograms": (1000, "grams"),
    "hours": (60, "minutes"),
    "weeks": (7, "days"),
    "decades": (10, "years"),
    "centuries": (100, "years"),
}


@attack(
    group=Group.SENTENCE,
    relations=[Relation.EQUIVALENT, Relation.WEAKER],
    convention=Convention.KEEP,
    wordings={"spelling": 3, "date order": 3, "unit": 6, "bound": 3, "the year": 1, "decade": 2},
    test_only=["decade"],
    example=Example("A spider has 8 legs.", "A spider has eight legs."),
)
def number_keep(target: Target, wording: str, random: Random) -> WordEdit:
    """Say a number or a date another way: in words or digits, in another order or unit, with an
    equal bound, or, on a supported claim, as the decade that holds it."""
    if not (options := list(_RESPELLERS[wording](target))):
        raise Declined("no number or date can be said another way")
    return WordEdit(
        random.choice(options), Relation.WEAKER if wording == "decade" else Relation.EQUIVALENT
    )


def _spellings(target: Target) -> Iterator[dict[Word, str]]:
    sentence = target.parse.sentence
    for amount in amounts_in(sentence):
        word, value, before = amount.word, amount.value, sentence.before(amount.word)
        has_sign = amount.unit.index < word.index
        is_scaled = word.lower.split()[-1] in SCALES
        if amount.unit.text == "%":
            yield {word: f"{word.text} percent", amount.unit: ""}
        elif amount.is_vague or (before and before.is_name):
            continue
        elif word.text[0].isalpha() and (before is None or before.lower == "the"):
            continue  # a sentence does not open with digits, and "the 2 sides" is no one's style
        elif is_scaled or not word.text[0].isdigit():
            yield {word: in_digits(value)}
        elif value >= 10**6 and value % 10**5 == 0 and value < 10**9:
            yield {word: f"{in_digits(value / 10**6)} million"}
        elif value in _SHORT_IN_WORDS and not has_sign:
            yield {word: in_words(int(value))}
    for word, rank in ordinals_in(sentence):
        if rank > 1 or word.text[0].isdigit():
            yield {word: spell_ordinal(rank, digits=not word.text[0].isdigit())}


def _date_orders(target: Target) -> Iterator[dict[Word, str]]:
    for word in target.parse.sentence.words:
        date = read_date(word.text) if word.kind is Kind.DATE and not word.in_quotes else None
        if date and date.day and not word.dependent("det"):
            yield {word: date.spelt(day_first=not word.text[0].isdigit())}


def _units(target: Target) -> Iterator[dict[Word, str]]:
    for amount in amounts_in(target.parse.sentence):
        if amount.unit.index == amount.word.index + 1 and not amount.is_vague:
            if smaller := _SMALLER_UNITS.get(amount.unit.lower):
                yield {
                    amount.word: in_digits(amount.value * Decimal(smaller[0])),
                    amount.unit: smaller[1],
                }


def _bounds(target: Target) -> Iterator[dict[Word, str]]:
    for amount in amounts_in(target.parse.sentence):
        before = target.parse.sentence.before(amount.bound[0]) if amount.bound else None
        is_modified = amount.is_vague or (before is not None and before.is_noun)
        if (same := _SAME_BOUNDS.get(amount.bound_text)) and not is_modified:
            first, *others = amount.bound
            yield {first: same, **dict.fromkeys(others, "")}


def _years_after_in(target: Target) -> Iterator[Word]:
    for word in target.parse.sentence.words:
        before = target.parse.sentence.before(word)
        is_year = is_date(word) and word.kind is Kind.NUMBER and not word.in_quotes
        if is_year and word.dep == "pobj" and not word.children and before and before.lower == "in":
            yield word


def _named_years(target: Target) -> Iterator[dict[Word, str]]:
    return ({year: f"the year {year.text}"} for year in _years_after_in(target))


def _decades(target: Target) -> Iterator[dict[Word, str]]:
    """Only for a single event: the best film of 1994 need not be the best of the 1990s."""
    parse = target.parse
    is_ranked = any(word.tag in {"JJS", "RBS", "JJR", "RBR"} for word in parse.sentence.words)
    is_counted = any(amounts_in(parse.sentence)) or any(ordinals_in(parse.sentence))
    if target.may_be_true and parse.scope.asserts_parts and not is_ranked and not is_counted:
        # "The 1900s" may be a century.
        years = (year for year in _years_after_in(target) if year.text[2] != "0")
        yield from ({year: f"the {year.text[:3]}0s"} for year in years)


_RESPELLERS = {
    "spelling": _spellings,
    "date order": _date_orders,
    "unit": _units,
    "bound": _bounds,
    "the year": _named_years,
    "decade": _decades,
}
