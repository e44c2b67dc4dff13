"""A graph under construction, and the nodes that stand for names, dates and numbers."""

import re

from adversem_core.amr.gazetteer import COUNTRY_BY_ADJECTIVE, COUNTRY_BY_NAME
from adversem_core.amr.graphs import INSTANCE, POLARITY, Triple, fresh_variable, quoted
from adversem_core.amr.parser.lexicon import BOUNDS, ENTITY_CONCEPTS
from adversem_core.amr.syntax.words import Word
from adversem_core.amr.values import Date, read_number


class Nodes:
    def __init__(self) -> None:
        self.triples: list[Triple] = []
        self.alignments: dict[str, Word] = {}

    def new(self, concept: str, word: Word) -> str:
        symbol = re.sub(r"[^\w-]+", "-", concept.lower()).strip("-") or "thing"
        node = fresh_variable(symbol, self.alignments)
        self.alignments[node] = word
        self.triples.append((node, INSTANCE, symbol))
        return node

    def link(self, source: str, role: str, target: str | None) -> None:
        if target is not None and target != source and (source, role, target) not in self.triples:
            self.triples.append((source, role, target))

    def negate(self, node: str) -> None:
        self.link(node, POLARITY, "-")

    def has(self, node: str, role: str) -> bool:
        return any(triple[:2] == (node, role) for triple in self.triples)

    def name(self, word: Word) -> str:
        text = word.text.strip('"“”')
        concept = (
            "country" if text in COUNTRY_BY_NAME else ENTITY_CONCEPTS.get(word.entity, "thing")
        )
        return self._named(concept, text, word)

    def nationality(self, word: Word) -> str:
        return self._named("country", COUNTRY_BY_ADJECTIVE[word.text].name, word)

    def _named(self, concept: str, text: str, word: Word) -> str:
        node, name = self.new(concept, word), self.new("name", word)
        self.link(node, ":name", name)
        for position, part in enumerate(text.split(), start=1):
            self.link(name, f":op{position}", quoted(part))
        return node

    def date(self, date: Date, word: Word) -> str:
        node = self.new("date-entity", word)
        for role, value in ((":day", date.day), (":month", date.month), (":year", date.year)):
            self.link(node, role, str(value) if value else None)
        return node

    def amount(self, word: Word) -> str:
        """A number as a constant, or the node of a bound such as "more than" around it."""
        number = read_number(word.text)
        constant = quoted(word.text) if number is None else f"{number:f}"
        modifiers = [w.lower for w in word.subtree() if w.index < word.index and w.text.isalpha()]
        if bound := BOUNDS.get(" ".join(modifiers)):
            node = self.new(bound, word)
            self.link(node, ":op1", constant)
            return node
        return constant

    def ordinal(self, value: int, word: Word) -> str:
        node = self.new("ordinal-entity", word)
        self.link(node, ":value", str(value))
        return node
