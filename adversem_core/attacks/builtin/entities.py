"""Attacks that replace a name with an alias, or with another name that changes the label."""

import re
from collections.abc import Iterator
from random import Random

from adversem_core.amr.declined import Declined
from adversem_core.amr.english import to_word_set
from adversem_core.amr.gazetteer import COUNTRIES, find_continents
from adversem_core.amr.syntax.clues import strip_disambiguator
from adversem_core.amr.syntax.words import Word
from adversem_core.attacks.base import Example, Group, ParsedTarget, WordEdit, attack
from adversem_core.attacks.evidence.statements import ParsedEvidence, Statement, normalize_name
from adversem_core.attacks.facts import Fact, find_corrections, find_facts, find_stated_values
from adversem_core.labels import Convention, Label, Relation

# A claim about a name itself does not survive a change of name.
_ABOUT_NAMES = to_word_set(
    "name call know title nickname alias spell abbreviate abbreviation acronym refer word letter "
    "stand pseudonym surname initial term rename credit pronounce"
)
_NAME = r"[A-Z][\w'’.-]*(?: (?:(?:of|the|de|van|von) )*[A-Z][\w'’.-]*){0,5}"
_KNOWN_AS = re.compile(
    rf"(?:also|better|commonly|professionally|popularly|simply) (?:known|called)(?: \w+ly)?(?: as)? "
    rf"(?:the )?(?P<alias>{_NAME})(?=[,;)]| or |$)"
)
_TAKES_ARTICLE = to_word_set("United Netherlands Philippines")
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
def entity_keep(target: ParsedTarget, wording: str, random: Random) -> WordEdit:
    """Replace a name with another that the evidence gives for the same person or thing."""
    claim = target.words
    if any(word.lemma in _ABOUT_NAMES for word in claim if not word.is_name):
        raise Declined("the claim is about a name")
    options = [
        (word, alias, statement)
        for word in claim
        if word.is_name
        and word.dep not in {"compound", "appos"}
        and not word.find_child("compound")
        for alias, statement in (_find_aliases if wording == "alias" else _find_surnames)(
            target.evidence, word
        )
        if normalize_name(alias) != normalize_name(word.text)
        and alias not in target.text.replace(word.text, "")
    ]
    if not options:
        raise Declined("the evidence gives no other name")
    word, alias, statement = random.choice(options)
    return WordEdit({word: alias}, Relation.EQUIVALENT, statement.titled_text)


def _find_aliases(evidence: ParsedEvidence, name: Word) -> Iterator[tuple[str, Statement]]:
    for statement in evidence.statements:
        names = list(_find_subject_names(statement))
        if normalize_name(name.text) in map(normalize_name, names):
            # Names differ in whether they take "the", and only a person's surely takes none.
            has_article = name.find_child("det") is not None or name.text.startswith("The ")
            takes_article = statement.subject and statement.subject.find_child("det")
            if not has_article and not takes_article:
                yield from (
                    (other, statement) for other in names if " " in other or other.isupper()
                )


def _find_subject_names(statement: Statement) -> Iterator[str]:
    subject = statement.subject
    if subject is None or not subject.is_name or not statement.text.startswith(subject.text):
        return
    yield subject.text
    if statement.title and normalize_name(statement.title) in statement.subject_keys:
        yield strip_disambiguator(statement.title)
    verb = subject.head.text if subject.head else ""
    apposition = statement.text[len(subject.text) :].partition(f" {verb} ")[0]
    yield from (match["alias"].rstrip(".") for match in _KNOWN_AS.finditer(apposition))
    if re.fullmatch(r"[A-Z]{2,6}", statement.aside):
        yield statement.aside


def _find_surnames(evidence: ParsedEvidence, name: Word) -> Iterator[tuple[str, Statement]]:
    parts = name.text.split()
    for statement in evidence.find_statements(name.text) if len(parts) == 2 else ():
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
def entity_flip(target: ParsedTarget, wording: str, random: Random) -> WordEdit:
    """Replace a name in a role that has only one filler, such as a birthplace. A supported claim
    gets a name that the evidence rules out; a refuted one gets the name that the evidence gives."""
    facts = [fact for fact in find_facts(target.parse) if fact.role != "time"]
    if not facts:
        raise Declined("no name fills a role that has only one filler")
    if not target.may_be_true:
        for fact, value, statement in find_corrections(target, facts):
            return WordEdit(
                _replace_name(fact.value, value), Relation.CONTRARY, statement.titled_text
            )
        raise Declined("the evidence gives no other name in that role")
    random.shuffle(facts)
    for fact in facts:
        if (rivals := _list_ruled_out_names(target, fact)) and _is_unmodified(fact.value):
            return WordEdit(_replace_name(fact.value, random.choice(rivals)), Relation.CONTRARY)
    raise Declined("no name is surely ruled out")


def _is_unmodified(name: Word) -> bool:
    return all(word.lower == "the" or word.dep == "prep" for word in name.children)


def _replace_name(word: Word, value: str) -> dict[Word, str]:
    return {**dict.fromkeys(word.find_children("det"), ""), word: value}


def _is_stated(target: ParsedTarget, fact: Fact) -> bool:
    """Return whether the evidence gives the fact's value, which alone rules out other values."""
    if fact.role == "place":
        return target.evidence.mentions(fact.value.text)
    subject = target.subject_phrase
    return any(
        value == fact.value.text for value, _ in find_stated_values(target.evidence, subject, fact)
    )


def _list_ruled_out_names(target: ParsedTarget, fact: Fact) -> list[str]:
    evidence = target.evidence
    if evidence.passages and not _is_stated(target, fact):
        return []
    if fact.role == "agent":
        return [name for name in _DIRECTORS if not evidence.mentions(name.split()[-1])]
    # Choose from a continent that the text does not name: Scotland does not rule out Britain.
    near = find_continents(f"{target.text} {evidence.text}")
    far = [
        c for c in COUNTRIES if c.continent not in near and c.name.split()[0] not in _TAKES_ARTICLE
    ]
    if not near:
        return []
    return [country.adjective if fact.role == "nationality" else country.name for country in far]
