"""Graphs for noun phrases, adjectives, adverbs and prepositional phrases."""

from abc import ABC, abstractmethod

from adversem_core.amr.gazetteer import COUNTRY_BY_ADJECTIVE
from adversem_core.amr.parser import lexicon
from adversem_core.amr.parser.nodes import Nodes
from adversem_core.amr.syntax.words import Kind, Word
from adversem_core.amr.values import read_date, read_ordinal

_SILENT_DETERMINERS = frozenset({"a", "an", "the", "no", "which", "whose"})


class PhraseBuilder(Nodes, ABC):
    def __init__(self) -> None:
        super().__init__()
        self._pronouns: dict[str, str] = {}
        #: What each relative pronoun stands for.
        self.antecedents: dict[Word, str] = {}

    @abstractmethod
    def clause(self, verb: Word, subject: str | None = None) -> str:
        """The node of a verb and those coordinated with it; *subject* serves if it has none."""

    @abstractmethod
    def relative(self, noun: str, verb: Word) -> None:
        """Attach a relative clause or a participle to *noun*."""

    def phrase(self, word: Word) -> str:
        if word.is_verb:
            return self.clause(word)
        conjuncts = word.conjuncts()
        if len(conjuncts) == 1:
            return self._single(word)
        return self.coordination(conjuncts, [self._single(conjunct) for conjunct in conjuncts])

    def coordination(self, conjuncts: list[Word], nodes: list[str]) -> str:
        connectives = [cc for word in conjuncts for cc in word.dependents("cc")]
        word = connectives[-1] if connectives else conjuncts[0]
        is_contrast = word.lower in {"but", "yet"} and len(nodes) == 2
        concept = "contrast-01" if is_contrast else "or" if word.lower in {"or", "nor"} else "and"
        node = self.new(concept, word)
        for position, conjunct in enumerate(nodes, start=1):
            self.link(node, f":ARG{position}" if is_contrast else f":op{position}", conjunct)
        return node

    def _single(self, word: Word) -> str:
        if word in self.antecedents:
            return self.antecedents[word]
        node = self._head(word)
        for child in word.children:
            self.modify(node, child)
        return node

    def _head(self, word: Word) -> str:
        if word.is_name:
            return self.name(word)
        if word.text in COUNTRY_BY_ADJECTIVE:
            return self.nationality(word)
        if is_date(word) and (date := read_date(word.text)):
            return self.date(date, word)
        if word.kind is Kind.NUMBER:
            signs = [lexicon.CURRENCY_SIGNS.get(child.text) for child in word.children]
            unit = next(filter(None, signs), None)
            return self._quantity("monetary-quantity" if unit else "thing", word, word, unit)
        if (number := word.dependent("nummod")) and (quantity := _quantity_concept(word)):
            unit = None if quantity == "percentage-entity" else word.lemma
            return self._quantity(quantity, word, number, unit)
        return self._concept(word)

    def _quantity(self, concept: str, word: Word, number: Word, unit: str | None) -> str:
        node = self.new(concept, word)
        self.link(
            node, ":value" if concept == "percentage-entity" else ":quant", self.amount(number)
        )
        self.link(node, ":unit", self.new(unit, word) if unit else None)
        return node

    def _concept(self, word: Word) -> str:
        pronoun = lexicon.PRONOUNS.get(word.lower, word.lower)
        if pronoun in lexicon.PERSONAL_PRONOUNS:
            if pronoun not in self._pronouns:
                self._pronouns[pronoun] = self.new(pronoun, word)
            return self._pronouns[pronoun]
        if word.tag in {"WP", "WRB", "WDT"}:
            return self.new("amr-unknown", word)
        if word.tag.startswith(("JJ", "RB")):
            return self.new(adjective_concept(word), word)
        lemma = lexicon.PRONOUNS.get(word.lemma, word.lemma)
        return self.new(lexicon.NOUN_FRAMES.get(lemma, lemma), word)

    def modify(self, node: str, word: Word) -> None:
        """Attach *word* to the node of its head, unless it has no place in a graph."""
        match word.dep:
            case _ if word.is_punctuation or word.lower in {"not", "n't", "never"}:
                return
            case "det" | "predet" if word.lower not in _SILENT_DETERMINERS:
                self._determine(node, word)
            case "amod" | "compound" | "nmod" | "nummod" if not _is_part_of_amount(word):
                self._qualify(node, word)
            case "poss":
                self.link(node, ":poss", self.phrase(word))
            case "appos":
                self.link(node, ":mod", self.phrase(word))
            case "relcl" | "acl":
                self.relative(node, word)
            case "prep" | "agent" | "dative" if word.tag in {"IN", "TO", "VBG"}:
                self.preposition(node, word)
            case "advmod" | "npadvmod" if not _is_part_of_amount(word):
                self._adverb(node, word)

    def _determine(self, node: str, word: Word) -> None:
        determiner = self._concept(word)
        self.link(node, ":quant" if word.lower in lexicon.QUANTITY_WORDS else ":mod", determiner)
        siblings = [*word.children, *(word.head.children if word.head else [])]
        if any(other.lower == "not" and other.index == word.index - 1 for other in siblings):
            self.negate(determiner)

    def _qualify(self, node: str, word: Word) -> None:
        if is_date(word):
            self.link(node, ":time", self.phrase(word))
        elif word.kind is Kind.NUMBER:
            if not self.has(node, ":quant") and not self.has(node, ":value"):
                self.link(node, ":quant", self.amount(word))
        elif ordinal := read_ordinal(word.lower):
            self.link(node, ":ord", self.ordinal(ordinal, word))
        elif word.lower in lexicon.QUANTITY_WORDS:
            self.link(node, ":quant", self.phrase(word))
        elif word.is_verb:
            self.relative(node, word)
        elif word.lemma in lexicon.ADJECTIVE_FRAMES and not word.dependent("conj"):
            self.link(self.phrase(word), ":ARG1", node)
        else:
            self.link(node, ":mod", self.phrase(word))

    def _adverb(self, node: str, word: Word) -> None:
        roles = (
            (":time", lexicon.TIME_WORDS),
            (":frequency", lexicon.FREQUENCY_WORDS),
            (":degree", lexicon.DEGREE_WORDS),
            (":location", lexicon.PLACE_WORDS),
            (":direction", lexicon.DIRECTION_WORDS),
        )
        if word.tag == "WRB" and word.head is not None and word.head.dep in {"advcl", "relcl"}:
            return
        role = next((role for role, members in roles if word.lemma in members), None)
        if role is None and adjective_concept(word) in lexicon.ADJECTIVE_FRAMES.values():
            self.link(self.phrase(word), ":ARG1", node)
            return
        is_manner = word.lower.endswith("ly") and word.lower != "only"
        default = ":time" if is_date(word) else ":manner" if is_manner else ":mod"
        self.link(node, role or default, self.phrase(word))

    def preposition(self, node: str, word: Word) -> None:
        for preposition in word.conjuncts():
            while not object_of(preposition) and (inner := preposition.dependent("prep")):
                preposition = inner
            if target := object_of(preposition):
                self._relate(node, word, preposition, target)

    def _relate(self, node: str, opening: Word, preposition: Word, target: Word) -> None:
        filler = self.phrase(target)
        if opening.lower in {"because", "due"}:
            self.cause(filler, node, opening)
        elif role := lexicon.RELATIONAL_PREPOSITIONS.get(preposition.lower):
            relation = self.new(preposition.lower, preposition)
            self.link(node, ":time" if is_date(target) else role, relation)
            self.link(relation, ":op1", filler)
        else:
            self.link(node, self._role(node, opening, preposition, target), filler)

    def _role(self, node: str, opening: Word, preposition: Word, target: Word) -> str:
        if opening.lower == "according":
            return ":source"
        if is_date(target) or target.lemma in lexicon.TIME_WORDS:
            return ":duration" if preposition.lower == "for" else ":time"
        if preposition.dep == "agent":
            return ":ARG0"
        role = lexicon.PREPOSITION_ROLES.get(preposition.lower, ":mod")
        governor = opening.head
        if governor is None or not (governor.is_verb or governor.tag == "JJ"):
            return ":mod" if role == ":ARG2" else role
        is_core = preposition.lower in {"of", "about", "at", "for", "with", "to"}
        if is_core and not self.has(node, ":ARG1") and not governor.dependent("dobj", "ccomp"):
            is_goal = preposition.lower == "to"
            if not is_goal and not target.is_name:
                return ":ARG1"
        if preposition.lower == "to" and governor.lemma in {"go", "come", "return"}:
            return ":ARG4"
        return ":ARG2" if role == ":poss" else role

    def cause(self, reason: str, effect: str, word: Word) -> None:
        node = self.new("cause-01", word)
        self.link(node, ":ARG1", effect)
        self.link(node, ":ARG0", reason)


def object_of(preposition: Word) -> Word | None:
    return preposition.dependent("pobj", "pcomp") if not _is_double(preposition) else None


def _is_double(preposition: Word) -> bool:
    inner = preposition.dependent("pcomp")
    return inner is not None and inner.tag == "IN" and not preposition.dependent("pobj")


def is_date(word: Word) -> bool:
    """A full date, or a year: four digits that count nothing."""
    if word.kind is not Kind.NUMBER or read_date(word.text) is None:
        return word.kind is Kind.DATE
    counts = word.dep == "nummod" and word.head is not None and word.head.tag == "NNS"
    is_described = word.head is not None and word.head.dependent("det", "poss") is not None
    return (not counts or is_described) and not word.dependent("quantmod", "nmod")


def adjective_concept(word: Word) -> str:
    lemma = word.lemma
    if word.tag == "RB" and lemma.endswith("ly") and lemma not in {"only", "early", "hardly"}:
        lemma = lemma.removesuffix("ly")
        lemma = lemma[:-1] + "y" if lemma.endswith("i") else lemma
        lemma += "le" if lemma.endswith(("ab", "ib", "mp")) else ""
    return lexicon.ADJECTIVE_FRAMES.get("good" if lemma == "well" else lemma, lemma)


def _quantity_concept(word: Word) -> str | None:
    if word.lower in {"%", "percent"}:
        return "percentage-entity"
    return next((concept for concept, units in lexicon.UNITS.items() if word.lemma in units), None)


def _is_part_of_amount(word: Word) -> bool:
    return word.head is not None and word.head.kind is Kind.NUMBER and word.index < word.head.index
