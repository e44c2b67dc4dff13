"""Parts of a sentence whose order says nothing."""

import re
from collections.abc import Iterator
from itertools import pairwise

from adversem_core.amr.declined import Declined
from adversem_core.amr.english import words
from adversem_core.amr.gazetteer import COUNTRY_BY_ADJECTIVE, COUNTRY_BY_NAME
from adversem_core.amr.parser import Parse
from adversem_core.amr.parser.phrases import is_date
from adversem_core.amr.syntax.words import Word
from adversem_core.attacks.evidence.nouns import PERSON_NOUNS
from adversem_core.attacks.patterns import Replacements, swapping
from adversem_core.attacks.patterns.credits import credits_in

#: Where a text has one of these, the order of a list may be what it is about.
_ORDERING = words(
    "respectively order former latter then followed following first second last before after "
    "between successively ranked top later earlier"
)
_NAMING = words("as called titled entitled named playing")
_ONE_TIME_AND_PLACE = words("bear die found establish form premiere hold")


def require_no_claim_of_order(claim: str) -> None:
    if ordering := _ORDERING.intersection(re.findall(r"\w+", claim.lower())):
        raise Declined("the claim may rest on the order of the evidence", min(ordering))


def reorderings(parse: Parse, kind: str) -> list[Replacements]:
    if parse.doubt or any(word.lower in _ORDERING for word in parse.sentence.words):
        return []
    return list(_FINDERS[kind](parse))


def _of_credits(parse: Parse) -> Iterator[Replacements]:
    for one, other in pairwise(credits_in(parse)):
        yield swapping(parse.sentence, one.words, other.words)


def _of_lists(parse: Parse) -> Iterator[Replacements]:
    for first in parse.sentence.words:
        items = first.conjuncts()
        if first.dep == "conj" or len(items) < 2 or first.in_quotes:
            continue
        joints = [word.lower for item in items for word in item.dependents("cc")]
        # "Known as A and B" is a name, and "A and B as C and D" pairs them off.
        beside = parse.sentence.before(first), parse.sentence.after(items[-1])
        is_fixed = any(word and word.lower in _NAMING for word in beside)
        if joints == ["and"] and _are_alike(items) and not is_fixed:
            for one, other in pairwise(items):
                if _is_bare(one, parse) and _is_bare(other, parse):
                    yield swapping(parse.sentence, [one], [other])


def _are_alike(items: list[Word]) -> bool:
    """Not "Paris, France and Rome", nor a name such as "Simon and Garfunkel"."""
    return (
        all(item.lower in PERSON_NOUNS for item in items)
        or all(item.text in COUNTRY_BY_NAME for item in items)
        or all(item.is_name and item.entity == "PERSON" and " " in item.text for item in items)
    )


def _is_bare(item: Word, parse: Parse) -> bool:
    """Whether no word beside it may describe it alone, as "former" or "of Spain" would."""
    before, after = parse.sentence.before(item), parse.sentence.after(item)
    opens = before is None or before.lower in {",", "and", "a", "an"} or before.tag == "IN"
    if before and not opens:
        opens = before.is_verb if item.is_name else before.text in COUNTRY_BY_ADJECTIVE
    closes = after is None or after.lower in {",", "and", "."} or after is parse.clause.finite
    has_own_article = item.dep == "conj" and item.dependent("det")
    is_described = item.dependent("appos", "relcl", "acl", "prep", "poss", "compound")
    is_qualified = any(w.text not in COUNTRY_BY_ADJECTIVE for w in item.dependents("amod"))
    return opens and closes and not (has_own_article or is_described or is_qualified)


def _of_settings(parse: Parse) -> Iterator[Replacements]:
    """As in "born in Warsaw in 1867"."""
    every = parse.sentence.words
    for verb in every[: max(0, len(every) - 4)]:
        one, other = every[verb.index + 1 : verb.index + 3], every[verb.index + 3 : verb.index + 5]
        rest = [word.lower for word in every[verb.index + 5 :]]
        if verb.is_verb and verb.lemma in _ONE_TIME_AND_PLACE and rest in ([], ["."]):
            if {_setting(*one), _setting(*other)} == {"time", "place"}:
                yield swapping(parse.sentence, one, other)


def _setting(preposition: Word, value: Word) -> str | None:
    if preposition.lower in {"in", "on"} and is_date(value):
        return "time"
    return "place" if preposition.lower == "in" and value.is_name else None


_FINDERS = {"propositions": _of_credits, "list": _of_lists, "time and place": _of_settings}
WORDINGS = {"propositions": 4, "list": 1, "time and place": 2}
