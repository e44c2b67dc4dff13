"""What it takes to verify a claim, as far as its words show: how much it says, time, arithmetic."""

import re

from adversem_core.amr.values import find_dates
from adversem_core.srl.propositions import Annotation

PREDICATES, TIME, ARITHMETIC = "predicates", "time", "arithmetic"

#: Each trait's values, from the easiest.
VALUES = {
    PREDICATES: ("0", "1", "2", "3", "4 or more", "too long to count"),
    TIME: ("none", "one date", "several dates", "a span or an order", "relative to now"),
    ARITHMETIC: ("none", "a figure", "a comparison or an operation"),
}

_YEAR = re.compile(r"(?<![\d$£€.,])\b(?:1\d|20)\d\d\b(?![.,]\d|%| (?:people|[a-z]+s)\b)")
_DATE = "\0"
_NUMBER = (
    r"(?:(?<![\w-])\d[\d,.]*(?!\d|s\b|st|nd|rd|th)|\b(?:two|three|four|five|six|seven|eight|nine|ten|eleven|"
    r"twelve|\w+teen|(?:twen|thir|for|fif|six|seven|eigh|nine)ty|(?:dozen|hundred|thousand|[mb]illion)s?)\b)"
)
_PERIOD = r"(?:minute|hour|day|week|month|year|decade|centur(?:y|ie))s?"
_RELATIVE = re.compile(
    r"\b(?:now|today|tonight|yesterday|tomorrow|currently|current|recently|ago|still|so far|to date|"
    rf"no longer|yet to|(?:this|(?<!the )(?<!his )(?<!her )last|(?<!the )next|the past) (?:\w+ )?{_PERIOD})\b"
)
_SPAN = re.compile(
    rf"\b(?:before|after|since|until|till|prior to|earlier|later|(?:older|younger) than|aged? (?:of )?\d)"
    rf"|\b\d*0s\b|\b(?:decade|century)\b|{_NUMBER}[ -]{_PERIOD}\b|\b(?:by|between) {_DATE}"
    rf"|{_DATE} ?(?:-|–|to|through) ?{_DATE}"
)
_FIGURE = re.compile(_NUMBER)
_OPERATION = re.compile(
    rf"\b(?:than|over|under|at least|at most|up to|above|below|exceed\w*|nearly|almost) \W?{_NUMBER}"
    rf"|\b(?:more|less|fewer|\w+(?<!oth)(?<!rath)er)\b[^.,;]{{0,40}}\bthan\b|{_NUMBER}(?:[ -]fold| times as)"
    r"|\b(?:twice as|half(?: of| the)|(?:third|quarter|fifth)s? of|majority|doubled|tripled|halved|"
    r"on average|an average of|in total|a total of|per capita|combined)\b"
    rf"|\b(?:increase|decrease|ris|rose|fell|fall|drop|gr[eo]w|declin|cut|reduc)\w* "
    rf"(?:\w+ ){{0,3}}(?:by|of|from) \W?{_NUMBER}"
    r"|(?:%|percent) (?:increase|decrease|rise|fall|drop|growth|decline|cut|reduction)"
)


def traits_of(claim: str, roles: Annotation | None) -> dict[str, str]:
    """Without *roles* there is no count of predicates.

    >>> traits_of("Sales rose by 12% between 2019 and 2021.", None)
    {'time': 'a span or an order', 'arithmetic': 'a comparison or an operation'}
    """
    text = _with_dates_marked(claim)
    counted = {} if roles is None else {PREDICATES: _predicates(roles)}
    return counted | {TIME: _time(text), ARITHMETIC: _arithmetic(text)}


def _with_dates_marked(text: str) -> str:
    text = text.replace(_DATE, " ")
    for start, end, _ in reversed(find_dates(text)):
        text = text[:start] + _DATE + text[end:]
    text = _YEAR.sub(_DATE, text)
    # A word with a capital inside a sentence is a name's, as in "Before Sunset" or "Ocean's Eleven".
    return re.sub(r"(?<=[^.!?] )[A-Z]\w*(?: \d{1,2}\b)?", "name", text).lower()


def _predicates(roles: Annotation) -> str:
    return VALUES[PREDICATES][-1 if roles.skipped else min(len(roles.roles), 4)]


def _time(text: str) -> str:
    hardest = (
        4 if _RELATIVE.search(text) else 3 if _SPAN.search(text) else min(text.count(_DATE), 2)
    )
    return VALUES[TIME][hardest]


def _arithmetic(text: str) -> str:
    return VALUES[ARITHMETIC][2 if _OPERATION.search(text) else bool(_FIGURE.search(text))]
