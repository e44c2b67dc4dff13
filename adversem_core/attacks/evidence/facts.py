"""Facts that have one value only, such as a date of birth, so that another value clashes with them.

The same rules read a claim and its evidence, which is how we know that two values share a role.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from adversem_core.amr.gazetteer import COUNTRY_BY_ADJECTIVE
from adversem_core.amr.parser import Parse
from adversem_core.amr.parser.phrases import is_date
from adversem_core.amr.syntax.clauses import subject_of
from adversem_core.amr.syntax.words import Word
from adversem_core.amr.values import find_dates
from adversem_core.attacks.evidence import Evidence
from adversem_core.attacks.evidence.nouns import PLACE_NOUNS, THING_NOUNS
from adversem_core.attacks.evidence.statements import Statement

Role = Literal["time", "place", "agent", "nationality"]

_EVENTS = {
    verb: event
    for event, verbs in {
        "birth": "bear",
        "death": "die",
        "founding": "found establish form",
        "release": "release publish",
        "premiere": "premiere debut",
        "opening": "open",
        "completion": "complete",
        "invention": "invent",
        "discovery": "discover",
        "start": "begin start launch",
        "end": "end dissolve disband",
        "location": "locate situate headquarter",
        "direction": "direct",
    }.items()
    for verb in verbs.split()
}
_HAS_ONE_PLACE = frozenset({"birth", "death", "location", "founding"})
_DATED_WORKS = frozenset({"film", "movie", "novel", "album", "song", "book", "game", "documentary"})
_PLACE_ENTITIES = frozenset({"GPE", "LOC"})


@dataclass(frozen=True, slots=True)
class Fact:
    """One role of something that happened to, or holds of, the sentence's subject."""

    event: str
    role: Role
    value: Word
    #: The preposition, such as "in" or "before", and the verb that names the event.
    preposition: Word | None = None
    verb: Word | None = None


def facts_in(parse: Parse) -> list[Fact]:
    if parse.doubt or not parse.scope.asserts_parts or not _is_definite(parse.clause.subject):
        return []
    verbs = [v for v in parse.clause.verb.conjuncts() if v.head is None or not subject_of(v)]
    return [fact for verb in verbs for fact in _of_predicate(verb)]


def _is_definite(subject: Word) -> bool:
    if subject.dependent("conj") or subject.dep == "expl" or subject.tag == "NNS":
        return False
    is_specified = subject.dependent("poss") or any(w.lower == "the" for w in subject.children)
    return bool(subject.is_name or subject.tag == "PRP" or is_specified)


def _of_predicate(verb: Word) -> Iterator[Fact]:
    if verb.lemma == "be":
        complement = verb.dependent("attr", "acomp")
        if complement is None or complement.lemma in PLACE_NOUNS:
            yield from _places("location", verb, None)
        if complement is not None:
            yield from _of_complement(complement)
    elif (event := _EVENTS.get(verb.lemma)) and not verb.dependent("dobj", "xcomp", "prt"):
        is_passive = verb.tag == "VBN"
        if is_passive or event not in {"birth", "direction", "founding", "release"}:
            yield from _of_event(event, verb)


def _of_complement(noun: Word) -> Iterator[Fact]:
    if noun.is_verb:
        yield from _of_predicate(noun)
        return
    for word in (noun, *noun.dependents("amod", "nummod", "nmod", "compound")):
        if word.text in COUNTRY_BY_ADJECTIVE and not word.children and noun.lemma != "speaker":
            yield Fact("origin", "nationality", word)
        elif is_date(word) and word is not noun and noun.lemma in _DATED_WORKS:
            yield Fact("release", "time", word)
    if noun.lemma in PLACE_NOUNS:
        yield from _places("location", noun, None)
    for clause in noun.dependents("acl", "relcl"):
        own_subject = subject_of(clause)
        if own_subject is None or own_subject.tag.startswith("W"):
            for verb in clause.conjuncts():
                yield from _of_predicate(verb) if verb.lemma != "be" else ()


def _of_event(event: str, verb: Word) -> Iterator[Fact]:
    for preposition, value in _prepositional_objects(verb):
        is_time = is_date(value) and preposition.lower in {"in", "on", "before", "after"}
        if is_time and event not in {"location", "direction"}:
            yield Fact(event, "time", value, preposition, verb)
        elif event == "direction" and preposition.dep == "agent" and value.is_name:
            yield Fact(event, "agent", value, preposition, verb)
    if event in _HAS_ONE_PLACE:
        yield from _places(event, verb, verb)


def _places(event: str, head: Word, verb: Word | None) -> Iterator[Fact]:
    for preposition, value in _prepositional_objects(head):
        is_place = (
            value.is_name and value.entity in _PLACE_ENTITIES and value.text not in THING_NOUNS
        )
        is_within = preposition.lower == "in" or (preposition.lower == "of" and head.is_noun)
        if is_place and is_within and preposition.head is head:
            yield Fact(event, "place", value, preposition, verb)


def _prepositional_objects(head: Word) -> Iterator[tuple[Word, Word]]:
    """Those of *head*, and a date that spaCy has hung on one of them: "in Rome in 1950"."""
    for preposition in head.dependents("prep", "agent"):
        value = preposition.dependent("pobj")
        if value is None or value.dependent("conj") or preposition.dependent("conj"):
            continue
        yield preposition, value
        if value.is_name:
            yield from ((p, v) for p, v in _prepositional_objects(value) if is_date(v))


def stated_values(evidence: Evidence, name: str, like: Fact) -> Iterator[tuple[str, Statement]]:
    """The values that the evidence gives *name* in the role of the fact *like*."""
    for statement in evidence.about(name):
        for fact in facts_in(statement.parse):
            is_exact = fact.preposition is None or fact.preposition.lower not in {"before", "after"}
            if (fact.event, fact.role) == (like.event, like.role) and is_exact:
                article = "the " if any(w.lower == "the" for w in fact.value.children) else ""
                yield article + fact.value.text, statement
        if like.role == "time" and (date := _life_dates(statement.aside).get(like.event)):
            yield date, statement


def _life_dates(aside: str) -> dict[str, str]:
    """
    >>> _life_dates("born 4 May 1950"), _life_dates("4 May 1950 – 1 June 1999")["death"]
    ({'birth': '4 May 1950'}, '1 June 1999')
    """
    dates = [(start, end) for start, end, date in find_dates(aside) if date.year]
    if len(dates) == 2 and aside[dates[0][1] : dates[1][0]].strip() in {"-", "–", "--", "—"}:
        return {"birth": aside[slice(*dates[0])], "death": aside[slice(*dates[1])]}
    if years := re.fullmatch(r"(\d{4}) ?[-–—] ?(\d{4})", aside):
        return {"birth": years[1], "death": years[2]}
    if year := re.fullmatch(r"born (?:in )?(\d{4})", aside):
        return {"birth": year[1]}
    if len(dates) == 1 and re.search(r"\bborn\b[^–-]*$", aside[: dates[0][0]]):
        return {"birth": aside[slice(*dates[0])]}
    return {}
