"""Single-valued facts, such as a date of birth, which any other value contradicts.

The same rules read a claim and its evidence, which is how we know that two values share a role.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from adversem_core.amr.gazetteer import COUNTRY_BY_ADJECTIVE
from adversem_core.amr.parser import Parse
from adversem_core.amr.parser.phrases import is_date
from adversem_core.amr.syntax.clauses import find_subject
from adversem_core.amr.syntax.words import Word
from adversem_core.amr.values import find_dates
from adversem_core.attacks.base import ParsedTarget
from adversem_core.attacks.evidence.relevance import stem_text
from adversem_core.attacks.evidence.statements import ParsedEvidence, Statement, normalize_name
from adversem_core.attacks.movable_phrases import Credit, find_credits
from adversem_core.attacks.nouns import PLACE_NOUNS, THING_NOUNS
from adversem_core.labels import Label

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
    """One role, such as the time or place, of an event or property of the sentence's subject."""

    event: str
    role: Role
    value: Word
    #: The preposition, such as "in" or "before", and the verb that names the event.
    preposition: Word | None = None
    verb: Word | None = None


def find_facts(parse: Parse) -> list[Fact]:
    """Return the single-valued facts that the sentence asserts about a definite subject."""
    if parse.doubt or not parse.scope.asserts_parts or not _is_definite(parse.clause.subject):
        return []
    verbs = [v for v in parse.clause.verb.get_conjuncts() if v.head is None or not find_subject(v)]
    return [fact for verb in verbs for fact in _read_predicate(verb)]


def _is_definite(subject: Word) -> bool:
    if subject.find_child("conj") or subject.dep == "expl" or subject.tag == "NNS":
        return False
    is_specified = subject.find_child("poss") or any(w.lower == "the" for w in subject.children)
    return bool(subject.is_name or subject.tag == "PRP" or is_specified)


def _read_predicate(verb: Word) -> Iterator[Fact]:
    if verb.lemma == "be":
        complement = verb.find_child("attr", "acomp")
        if complement is None or complement.lemma in PLACE_NOUNS:
            yield from _read_places("location", verb, None)
        if complement is not None:
            yield from _read_complement(complement)
    elif (event := _EVENTS.get(verb.lemma)) and not verb.find_child("dobj", "xcomp", "prt"):
        is_passive = verb.tag == "VBN"
        if is_passive or event not in {"birth", "direction", "founding", "release"}:
            yield from _read_event(event, verb)


def _read_complement(noun: Word) -> Iterator[Fact]:
    if noun.is_verb:
        yield from _read_predicate(noun)
        return
    for word in (noun, *noun.find_children("amod", "nummod", "nmod", "compound")):
        if word.text in COUNTRY_BY_ADJECTIVE and not word.children and noun.lemma != "speaker":
            yield Fact("origin", "nationality", word)
        elif is_date(word) and word is not noun and noun.lemma in _DATED_WORKS:
            yield Fact("release", "time", word)
    if noun.lemma in PLACE_NOUNS:
        yield from _read_places("location", noun, None)
    for clause in noun.find_children("acl", "relcl"):
        own_subject = find_subject(clause)
        if own_subject is None or own_subject.tag.startswith("W"):
            for verb in clause.get_conjuncts():
                yield from _read_predicate(verb) if verb.lemma != "be" else ()


def _read_event(event: str, verb: Word) -> Iterator[Fact]:
    for preposition, value in _find_prepositional_objects(verb):
        is_time = is_date(value) and preposition.lower in {"in", "on", "before", "after"}
        if is_time and event not in {"location", "direction"}:
            yield Fact(event, "time", value, preposition, verb)
        elif event == "direction" and preposition.dep == "agent" and value.is_name:
            yield Fact(event, "agent", value, preposition, verb)
    if event in _HAS_ONE_PLACE:
        yield from _read_places(event, verb, verb)


def _read_places(event: str, head: Word, verb: Word | None) -> Iterator[Fact]:
    for preposition, value in _find_prepositional_objects(head):
        is_place = (
            value.is_name and value.entity in _PLACE_ENTITIES and value.text not in THING_NOUNS
        )
        is_within = preposition.lower == "in" or (preposition.lower == "of" and head.is_noun)
        if is_place and is_within and preposition.head is head:
            yield Fact(event, "place", value, preposition, verb)


def _find_prepositional_objects(head: Word) -> Iterator[tuple[Word, Word]]:
    """Yield those of *head*, and any date that spaCy attached to one of them: "in Rome in 1950"."""
    for preposition in head.find_children("prep", "agent"):
        value = preposition.find_child("pobj")
        if value is None or value.find_child("conj") or preposition.find_child("conj"):
            continue
        yield preposition, value
        if value.is_name:
            yield from ((p, v) for p, v in _find_prepositional_objects(value) if is_date(v))


def find_stated_values(
    evidence: ParsedEvidence, name: str, like: Fact
) -> Iterator[tuple[str, Statement]]:
    """Yield the values that the evidence gives *name* in the same event and role as the fact *like*."""
    for statement in evidence.find_statements(name):
        for fact in find_facts(statement.parse):
            is_exact = fact.preposition is None or fact.preposition.lower not in {"before", "after"}
            if (fact.event, fact.role) == (like.event, like.role) and is_exact:
                article = "the " if any(w.lower == "the" for w in fact.value.children) else ""
                yield article + fact.value.text, statement
        if like.role == "time" and (date := _read_life_dates(statement.aside).get(like.event)):
            yield date, statement


def _read_life_dates(aside: str) -> dict[str, str]:
    """Return the dates of birth and death in the bracketed text after a name.

    >>> _read_life_dates("born 4 May 1950"), _read_life_dates("4 May 1950 – 1 June 1999")["death"]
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


def find_corrections(
    target: ParsedTarget, facts: Iterable[Fact]
) -> Iterator[tuple[Fact, str, Statement]]:
    """Yield each fact of a refuted claim with the value that would make it true, and its source.

    One evidence sentence must state the whole corrected claim.
    """
    if target.label is not Label.REFUTES:
        return
    for fact in facts:
        for value, statement in find_stated_values(target.evidence, target.subject_phrase, fact):
            replaced = [fact.value, fact.preposition, fact.verb]
            if normalize_name(value) != normalize_name(fact.value.text) and is_rest_stated(
                target, statement, replaced
            ):
                yield fact, value, statement


def is_rest_stated(target: ParsedTarget, statement: Statement, replaced: list[Word | None]) -> bool:
    """Return whether the statement has all the claim's other words, so that no other part is false."""
    clause = target.parse.clause
    rest = [w for w in target.words if w is not clause.subject and w not in replaced]
    return statement.has_words(rest, target.parse)


def find_wrong_directors(target: ParsedTarget) -> Iterator[tuple[str, Statement, Credit]]:
    """Yield the director that a refuted claim names, with the statement and credit that refute it.

    That credit must be all that the evidence says about directing.
    """
    facts = [fact for fact in find_facts(target.parse) if fact.role == "agent"]
    if target.response or target.evidence.text.lower().count("direct") != 1:
        return
    for fact, _, statement in find_corrections(target, facts):
        for credit in find_credits(statement.parse):
            if credit.is_direction and len(credit.names) == 1:
                if stem_text(fact.value.text).isdisjoint(stem_text(credit.names[0].text)):
                    yield fact.value.text, statement, credit
