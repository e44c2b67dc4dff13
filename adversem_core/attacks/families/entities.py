"""Replacing a name: with another for the same thing, or with one that changes the verdict."""

import re
from collections.abc import Iterator
from random import Random

from adversem_core.amr.declined import Declined
from adversem_core.amr.english import words
from adversem_core.amr.gazetteer import COUNTRIES, continents_in
from adversem_core.amr.syntax.clues import bare_title
from adversem_core.amr.syntax.words import Word
from adversem_core.attacks.base import Example, Group, Target, WordEdit, attack
from adversem_core.attacks.corrections import corrections
from adversem_core.attacks.evidence import Evidence
from adversem_core.attacks.evidence.facts import Fact, facts_in, stated_values
from adversem_core.attacks.evidence.statements import Statement, name_key
from adversem_core.labels import Convention, Label, Relation

# A claim about a name itself does not survive a change of name.
_ABOUT_NAMES = words(
    "name call know title nickname alias spell abbreviate abbreviation acronym refer word letter "
    "stand pseudonym surname initial term rename credit pronounce"
)
_NAME = r"[A-Z][\w'’.-]*(?: (?:(?:of|the|de|van|von) )*[A-Z][\w'’.-]*){0,5}"
_KNOWN_AS = re.compile(
    rf"(?:also|better|commonly|professionally|popularly|simply) (?:known|called)(?: \w+ly)?(?: as)? "
    rf"(?:the )?(?P<alias>{_NAME})(?=[,;)]| or |$)"
)
_TAKES_ARTICLE = words("United Netherlands Philippines")
_DIRECTORS = ("Akira Kurosawa", "Agnès Varda", "Satyajit Ray", "Jane Campion", "Ingmar Bergman")


@attack(
    group=Group.SENTENCE,
    relations=[Relation.EQUIVALENT],
    convention=Convention.KEEP,
    wordings={"alias": 4, "surname": 1},
    test_only=["surname"],
    example=Example(
        "Mark Twain was a writer.",
        "Samuel Langhorne Clemens was a writer.",
        evidence="Samuel Langhorne Clemens, better known as Mark Twain, was an American writer.",
    ),
)
def entity_keep(target: Target, wording: str, random: Random) -> WordEdit:
    """Replace a name with another that the evidence gives for the same person or thing."""
    claim = target.parse.sentence.words
    if any(word.lemma in _ABOUT_NAMES for word in claim if not word.is_name):
        raise Declined("the claim is about a name")
    options = [
        (word, alias, statement)
        for word in claim
        if word.is_name and word.dep not in {"compound", "appos"} and not word.dependent("compound")
        for alias, statement in (_aliases if wording == "alias" else _surnames)(
            target.evidence, word
        )
        if name_key(alias) != name_key(word.text)
        and alias not in target.parse.text.replace(word.text, "")
    ]
    if not options:
        raise Declined("the evidence gives no other name")
    word, alias, statement = random.choice(options)
    return WordEdit({word: alias}, Relation.EQUIVALENT, statement.cited)


def _aliases(evidence: Evidence, name: Word) -> Iterator[tuple[str, Statement]]:
    for statement in evidence.statements:
        names = list(_names_of_subject(statement))
        if name_key(name.text) in map(name_key, names):
            # Names differ in whether they take "the", and only a person's surely takes none.
            has_article = name.dependent("det") is not None or name.text.startswith("The ")
            takes_article = statement.subject and statement.subject.dependent("det")
            if not has_article and not takes_article:
                yield from (
                    (other, statement) for other in names if " " in other or other.isupper()
                )


def _names_of_subject(statement: Statement) -> Iterator[str]:
    subject = statement.subject
    if subject is None or not subject.is_name or not statement.text.startswith(subject.text):
        return
    yield subject.text
    if statement.title and name_key(statement.title) in statement.subject_keys:
        yield bare_title(statement.title)
    verb = subject.head.text if subject.head else ""
    apposition = statement.text[len(subject.text) :].partition(f" {verb} ")[0]
    yield from (match["alias"].rstrip(".") for match in _KNOWN_AS.finditer(apposition))
    if re.fullmatch(r"[A-Z]{2,6}", statement.aside):
        yield statement.aside


def _surnames(evidence: Evidence, name: Word) -> Iterator[tuple[str, Statement]]:
    parts = name.text.split()
    for statement in evidence.about(name.text) if len(parts) == 2 else ():
        is_personal = name.entity == "PERSON" and evidence.is_person(name.text) is not False
        if is_personal and statement.subject and statement.subject.text == parts[1]:
            yield parts[1], statement


@attack(
    group=Group.SENTENCE,
    relations=[Relation.CONTRARY],
    convention=Convention.FLIP,
    example=Example(
        "Marie Curie was born in Vienna.",
        "Marie Curie was born in Warsaw.",
        evidence="Marie Curie was born in Warsaw.",
        label=Label.REFUTES,
    ),
)
def entity_flip(target: Target, wording: str, random: Random) -> WordEdit:
    """Replace a name in a role that has only one filler, such as a birthplace. A supported claim
    gets a name that the evidence rules out; a refuted one gets the name that the evidence gives."""
    facts = [fact for fact in facts_in(target.parse) if fact.role != "time"]
    if not facts:
        raise Declined("no name fills a role that has only one filler")
    if not target.may_be_true:
        for fact, value, statement in corrections(target, facts):
            return WordEdit(_replacing(fact.value, value), Relation.CONTRARY, statement.cited)
        raise Declined("the evidence gives no other name in that role")
    random.shuffle(facts)
    for fact in facts:
        if (rivals := _ruled_out(target, fact)) and _stands_alone(fact.value):
            return WordEdit(_replacing(fact.value, random.choice(rivals)), Relation.CONTRARY)
    raise Declined("no name is surely ruled out")


def _stands_alone(name: Word) -> bool:
    return all(word.lower == "the" or word.dep == "prep" for word in name.children)


def _replacing(word: Word, value: str) -> dict[Word, str]:
    return {**dict.fromkeys(word.dependents("det"), ""), word: value}


def _is_stated(target: Target, fact: Fact) -> bool:
    """The evidence rules out a rival only by giving the role's filler itself."""
    if fact.role == "place":
        return target.evidence.mentions(fact.value.text)
    subject = target.subject_phrase
    return any(
        value == fact.value.text for value, _ in stated_values(target.evidence, subject, fact)
    )


def _ruled_out(target: Target, fact: Fact) -> list[str]:
    evidence = target.evidence
    if evidence.passages and not _is_stated(target, fact):
        return []
    if fact.role == "agent":
        return [name for name in _DIRECTORS if not evidence.mentions(name.split()[-1])]
    # Another continent than any in the text: Scotland does not rule out Britain.
    near = continents_in(f"{target.parse.text} {evidence.text}")
    far = [
        c for c in COUNTRIES if c.continent not in near and c.name.split()[0] not in _TAKES_ARTICLE
    ]
    if not near:
        return []
    return [country.adjective if fact.role == "nationality" else country.name for country in far]
