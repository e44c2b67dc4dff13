"""A claim's evidence as parsed sentences, with the entity that each is about."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from adversem_core.amr.english import to_word_set
from adversem_core.amr.parser import EmbeddedParser, Parse
from adversem_core.amr.syntax.clauses import find_subject
from adversem_core.amr.syntax.clues import NameClues, split_title, strip_disambiguator
from adversem_core.amr.syntax.words import Word, get_phrase
from adversem_core.attacks.nouns import PERSON_NOUNS, THING_NOUNS
from adversem_core.text.sentences import split_sentences

_BRACKETS = re.compile(r" ?[(\[]([^()\[\]]*)[)\]]")
_FUNCTION_WORDS = to_word_set(
    "a an the is are was were be been has have had of in on at by that who which and"
)


def strip_brackets(text: str) -> str:
    """Remove all text in round or square brackets, nested ones included."""
    while (shorter := _BRACKETS.sub("", text)) != text:
        text = shorter
    return text


def normalize_name(name: str) -> str:
    """Return a key that is the same for different spellings of one name.

    >>> normalize_name('"The Wire"') == normalize_name("Wire (TV series)")
    True
    """
    return strip_disambiguator(name).strip('"“”').casefold().removeprefix("the ")


def has_phrase(text: str, phrase: str) -> bool:
    """Return whether the text has the phrase as whole words, ignoring case."""
    if phrase.isascii() and text.isascii() and phrase.lower() not in text.lower():
        return False  # a fast path, since compiling a pattern for each phrase is slow
    return bool(re.search(rf"(?<![\w-]){re.escape(phrase)}(?![\w-]|[.,]\d)", text, re.IGNORECASE))


@dataclass(frozen=True)
class Statement:
    """One parsed sentence of the evidence, with the title of its passage."""

    title: str | None
    text: str
    #: The parse of the text without its brackets, which confuse the parser.
    parse: Parse

    @property
    def titled_text(self) -> str:
        return f"{self.title}: {self.text}" if self.title else self.text

    @property
    def is_plain_fact(self) -> bool:
        return self.parse.doubt is None and self.parse.scope.asserts_parts

    @cached_property
    def subject(self) -> Word | None:
        roots = self.parse.sentence.roots
        subject = find_subject(roots[0]) if roots else None
        return subject if subject and not subject.find_child("conj", "poss", "prep") else None

    @cached_property
    def subject_keys(self) -> frozenset[str]:
        """The normalized names of the subject, including the page's title if that refers to it."""
        subject, title = self.subject, normalize_name(self.title or "")
        if subject is None:
            return frozenset()
        if not subject.is_name:
            is_page = subject.lower in {"he", "she", "it", title} or (
                subject.lower in THING_NOUNS and [w.lower for w in subject.children] == ["the"]
            )
            phrase = self.parse.sentence.get_text(get_phrase(subject))
            described = [normalize_name(phrase)] if phrase.lower().startswith("the ") else []
            return frozenset([*described, title] if is_page and title else described)
        own = normalize_name(subject.text)
        return frozenset([own, title] if title and _is_same_entity(own, title) else [own])

    @cached_property
    def aside(self) -> str:
        """The text in brackets straight after the subject, such as dates of life or other names."""
        if self.subject is None or (start := self.text.find(self.subject.text)) < 0:
            return ""
        brackets = _BRACKETS.match(self.text, start + len(self.subject.text))
        return brackets[1] if brackets else ""

    def has_words(self, claim_words: Iterable[Word], parse: Parse) -> bool:
        """Return whether the statement has all these words, with each name after the same preposition."""
        for word in claim_words:
            if word.is_punctuation or word.lower in _FUNCTION_WORDS:
                continue
            before = parse.sentence.get_previous(word)
            is_governed = word.is_name and before is not None and before.tag == "IN"
            phrase = f"{before.text} {word.text}" if before and is_governed else word.text
            if not has_phrase(self.titled_text, strip_disambiguator(phrase)):
                return False
        return True


def _is_same_entity(subject: str, title: str) -> bool:
    """Match a fuller name or a surname, such as "timothy simon roth" or "roth", to "tim roth"."""
    own, titled = subject.split(), title.split()
    if not own or not titled or own[-1] != titled[-1]:
        return False
    return len(own) == 1 or (len(own) > len(titled) and own[0][0] == titled[0][0])


_MAX_STATEMENTS = 8


class ParsedEvidence:
    """A claim's evidence passages, which are parsed only when an attack first needs them."""

    def __init__(self, passages: Sequence[str], claim: str, parser: EmbeddedParser) -> None:
        self.passages, self._claim, self._parser = tuple(passages), claim, parser
        self.text = "\n".join(passages)
        self.clues = NameClues.from_evidence(passages)
        self._statements: list[Statement] | None = None

    @property
    def statements(self) -> list[Statement]:
        """The parsed sentences that share the most words with the claim, excluding questions."""
        if self._statements is None:
            _parse_batch([self])
        return self._statements or []

    def _select_sentences(self) -> list[tuple[str | None, str]]:
        sentences = [
            (title, sentence)
            for title, body in map(split_title, self.passages)
            for sentence in split_sentences(body)
            if not sentence.endswith("?")
        ]
        claim = _extract_words(self._claim)
        sentences.sort(key=lambda titled: -len(claim & _extract_words(titled[1])))
        return sentences[:_MAX_STATEMENTS]

    def mentions(self, phrase: str) -> bool:
        """Return whether a passage has the phrase as whole words, ignoring case."""
        return has_phrase(self.text, phrase)

    def find_statements(self, name: str) -> list[Statement]:
        """Return the statements whose subject is the named entity."""
        return [s for s in self.statements if normalize_name(name) in s.subject_keys]

    def find_type_noun(self, name: str) -> tuple[Word, Statement] | None:
        """Return the noun of "NAME is a … noun", if it is in our lexicon, and the statement that has it."""
        for statement in self.find_statements(name):
            if statement.is_plain_fact and statement.parse.clause.verb.lemma == "be":
                noun = statement.parse.clause.verb.find_child("attr")
                is_indefinite = noun and any(word.lower in {"a", "an"} for word in noun.children)
                if noun and is_indefinite and noun.lower in PERSON_NOUNS | THING_NOUNS:
                    if not any(
                        word.lower in {"former", "fictional", "retired"} for word in noun.children
                    ):
                        return noun, statement
        return None

    def is_person(self, name: str) -> bool | None:
        """Return whether the name is a person's, or None if the evidence does not show."""
        if kind := self.find_type_noun(name):
            return kind[0].lower in PERSON_NOUNS
        for statement in self.find_statements(name):
            pronoun = statement.subject.lower if statement.subject else ""
            is_personal = pronoun in {"he", "she"} and not name.startswith("The ")
            if is_personal or re.search(r"\bborn\b", statement.aside):
                return True
            if pronoun == "it" or pronoun in THING_NOUNS:
                return False
        return None


def prefetch_evidence(batch: Sequence[ParsedEvidence]) -> Iterator[ParsedEvidence]:
    """Yield each item, and parse the rest in one batch once attacks have needed a third so far.

    Batched parsing takes about half the time.
    """
    asked = 0
    for done, evidence in enumerate(batch, start=1):
        yield evidence
        asked += evidence._statements is not None
        if asked > 1 and 3 * asked >= done:
            with suppress(Exception):  # it is raised again, for the claim that it concerns
                _parse_batch([each for each in batch[done:] if each._statements is None])
            yield from batch[done:]
            return


def _parse_batch(batch: Sequence[ParsedEvidence]) -> None:
    if not batch:
        return
    nearest = {evidence: evidence._select_sentences() for evidence in batch}
    texts = [strip_brackets(text) for sentences in nearest.values() for _, text in sentences]
    clues = [evidence.clues for evidence, sentences in nearest.items() for _ in sentences]
    parses = iter(batch[0]._parser.parse(texts, clues))
    for evidence, sentences in nearest.items():
        evidence._statements = [Statement(*titled, next(parses)) for titled in sentences]


def _extract_words(text: str) -> set[str]:
    return set(re.findall(r"\w{3,}", text.casefold()))
