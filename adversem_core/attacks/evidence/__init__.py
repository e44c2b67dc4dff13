"""A claim's evidence as attacks see it: read only when one of them asks."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from adversem_core.amr.parser import EmbeddedParser
from adversem_core.amr.syntax.clues import Clues, split_title
from adversem_core.amr.syntax.words import Word
from adversem_core.attacks.evidence.nouns import PERSON_NOUNS, THING_NOUNS
from adversem_core.attacks.evidence.statements import (
    Statement,
    mentions,
    name_key,
    without_brackets,
)
from adversem_core.text.sentences import sentences_in

_MOST_STATEMENTS = 8


class Evidence:
    def __init__(self, passages: Sequence[str], claim: str, parser: EmbeddedParser) -> None:
        self.passages, self._claim, self._parser = tuple(passages), claim, parser
        self.text = "\n".join(passages)
        self.clues = Clues.from_evidence(passages)
        self._statements: list[Statement] | None = None

    @property
    def statements(self) -> list[Statement]:
        """The sentences that share most words with the claim, parsed. Questions state nothing."""
        if self._statements is None:
            _parse_together([self])
        return self._statements or []

    def _nearest_sentences(self) -> list[tuple[str | None, str]]:
        sentences = [
            (title, sentence)
            for title, body in map(split_title, self.passages)
            for sentence in sentences_in(body)
            if not sentence.endswith("?")
        ]
        claim = _vocabulary(self._claim)
        sentences.sort(key=lambda titled: -len(claim & _vocabulary(titled[1])))
        return sentences[:_MOST_STATEMENTS]

    def mentions(self, phrase: str) -> bool:
        return mentions(self.text, phrase)

    def about(self, name: str) -> list[Statement]:
        return [s for s in self.statements if name_key(name) in s.subject_keys]

    def kind_of(self, name: str) -> tuple[Word, Statement] | None:
        """The noun in "NAME is a … noun", if it is a familiar one, and the sentence that has it."""
        for statement in self.about(name):
            if statement.is_plain_fact and statement.parse.clause.verb.lemma == "be":
                noun = statement.parse.clause.verb.dependent("attr")
                is_indefinite = noun and any(word.lower in {"a", "an"} for word in noun.children)
                if noun and is_indefinite and noun.lower in PERSON_NOUNS | THING_NOUNS:
                    if not any(
                        word.lower in {"former", "fictional", "retired"} for word in noun.children
                    ):
                        return noun, statement
        return None

    def is_person(self, name: str) -> bool | None:
        """Whether the name is a person's; None if the evidence does not show."""
        if kind := self.kind_of(name):
            return kind[0].lower in PERSON_NOUNS
        for statement in self.about(name):
            pronoun = statement.subject.lower if statement.subject else ""
            is_personal = pronoun in {"he", "she"} and not name.startswith("The ")
            if is_personal or re.search(r"\bborn\b", statement.aside):
                return True
            if pronoun == "it" or pronoun in THING_NOUNS:
                return False
        return None


def reading_ahead(batch: Sequence[Evidence]) -> Iterator[Evidence]:
    """Each in turn. Once attacks have asked for a third of them, the rest are parsed together,
    which takes about half the time."""
    asked = 0
    for done, evidence in enumerate(batch, start=1):
        yield evidence
        asked += evidence._statements is not None
        if asked > 1 and 3 * asked >= done:
            with suppress(Exception):  # it is raised again, for the claim that it concerns
                _parse_together([each for each in batch[done:] if each._statements is None])
            yield from batch[done:]
            return


def _parse_together(batch: Sequence[Evidence]) -> None:
    if not batch:
        return
    nearest = {evidence: evidence._nearest_sentences() for evidence in batch}
    texts = [without_brackets(text) for sentences in nearest.values() for _, text in sentences]
    clues = [evidence.clues for evidence, sentences in nearest.items() for _ in sentences]
    parses = iter(batch[0]._parser.parse(texts, clues))
    for evidence, sentences in nearest.items():
        evidence._statements = [Statement(*titled, next(parses)) for titled in sentences]


def _vocabulary(text: str) -> set[str]:
    return set(re.findall(r"\w{3,}", text.casefold()))
