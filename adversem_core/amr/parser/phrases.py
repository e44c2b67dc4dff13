"""Build the graphs of names, dates, numbers, noun phrases, modifiers and prepositional phrases."""

import re
from abc import ABC, abstractmethod

from adversem_core.amr.gazetteer import COUNTRY_BY_ADJECTIVE, COUNTRY_BY_NAME
from adversem_core.amr.graphs import INSTANCE, POLARITY, Triple, choose_variable, quote_constant
from adversem_core.amr.parser import lexicon
from adversem_core.amr.parser.lexicon import BOUNDS, ENTITY_CONCEPTS
from adversem_core.amr.syntax.words import Kind, Word
from adversem_core.amr.values import Date, read_date, read_number, read_ordinal


class NodeBuilder:
    """A graph under construction. Each `add_` method that makes a node returns its variable."""

    def __init__(self) -> None:
        self.triples: list[Triple] = []
        self.alignments: dict[str, Word] = {}

    def add_node(self, concept: str, word: Word) -> str:
        """Add a node for *concept*, aligned to *word*."""
        symbol = re.sub(r"[^\w-]+", "-", concept.lower()).strip("-") or "thing"
        node = choose_variable(symbol, self.alignments)
        self.alignments[node] = word
        self.triples.append((node, INSTANCE, symbol))
        return node

    def link(self, source: str, role: str, target: str | None) -> None:
        """Add an edge, unless it has no target, is a loop, or is there already."""
        if target is not None and target != source and (source, role, target) not in self.triples:
            self.triples.append((source, role, target))

    def negate(self, node: str) -> None:
        """Add `:polarity -` to *node*."""
        self.link(node, POLARITY, "-")

    def has_role(self, node: str, role: str) -> bool:
        """Return whether *node* has an edge with *role*."""
        return any(triple[:2] == (node, role) for triple in self.triples)

    def add_name(self, word: Word) -> str:
        """Add the named entity for a name."""
        text = word.text.strip('"“”')
        concept = (
            "country" if text in COUNTRY_BY_NAME else ENTITY_CONCEPTS.get(word.entity, "thing")
        )
        return self._add_entity(concept, text, word)

    def add_nationality(self, word: Word) -> str:
        """Add the country for an adjective such as "French"."""
        return self._add_entity("country", COUNTRY_BY_ADJECTIVE[word.text].name, word)

    def _add_entity(self, concept: str, text: str, word: Word) -> str:
        node, name = self.add_node(concept, word), self.add_node("name", word)
        self.link(node, ":name", name)
        for position, part in enumerate(text.split(), start=1):
            self.link(name, f":op{position}", quote_constant(part))
        return node

    def add_date(self, date: Date, word: Word) -> str:
        """Add a `date-entity` with the parts that *date* has."""
        node = self.add_node("date-entity", word)
        for role, value in ((":day", date.day), (":month", date.month), (":year", date.year)):
            self.link(node, role, str(value) if value else None)
        return node

    def add_amount(self, word: Word) -> str:
        """Return a number as a constant, or the node of a bound such as "more than" around it."""
        number = read_number(word.text)
        constant = quote_constant(word.text) if number is None else f"{number:f}"
        modifiers = [
            w.lower for w in word.get_subtree() if w.index < word.index and w.text.isalpha()
        ]
        if bound := BOUNDS.get(" ".join(modifiers)):
            node = self.add_node(bound, word)
            self.link(node, ":op1", constant)
            return node
        return constant

    def add_ordinal(self, value: int, word: Word) -> str:
        """Add an `ordinal-entity` with *value*."""
        node = self.add_node("ordinal-entity", word)
        self.link(node, ":value", str(value))
        return node


_DETERMINERS_WITHOUT_NODE = frozenset({"a", "an", "the", "no", "which", "whose"})


class PhraseBuilder(NodeBuilder, ABC):
    """Builds the graphs of phrases, and leaves the clauses inside them to a subclass."""

    def __init__(self) -> None:
        super().__init__()
        self._pronouns: dict[str, str] = {}
        #: What each relative pronoun stands for.
        self.antecedents: dict[Word, str] = {}

    @abstractmethod
    def add_clause(self, verb: Word, subject: str | None = None) -> str:
        """Add a verb and those coordinated with it. *subject* serves a verb that has none."""

    @abstractmethod
    def add_relative(self, noun: str, verb: Word) -> None:
        """Attach a relative clause or a participle to *noun*."""

    def add_phrase(self, word: Word) -> str:
        """Add the phrase or clause that *word* heads, with its conjuncts."""
        if word.is_verb:
            return self.add_clause(word)
        conjuncts = word.get_conjuncts()
        if len(conjuncts) == 1:
            return self._add_conjunct(word)
        return self.add_coordination(conjuncts, [self._add_conjunct(each) for each in conjuncts])

    def add_coordination(self, conjuncts: list[Word], nodes: list[str]) -> str:
        """Add the `and`, `or` or `contrast-01` over the *nodes* of *conjuncts*."""
        connectives = [cc for word in conjuncts for cc in word.find_children("cc")]
        word = connectives[-1] if connectives else conjuncts[0]
        is_contrast = word.lower in {"but", "yet"} and len(nodes) == 2
        concept = "contrast-01" if is_contrast else "or" if word.lower in {"or", "nor"} else "and"
        node = self.add_node(concept, word)
        for position, conjunct in enumerate(nodes, start=1):
            self.link(node, f":ARG{position}" if is_contrast else f":op{position}", conjunct)
        return node

    def _add_conjunct(self, word: Word) -> str:
        if word in self.antecedents:
            return self.antecedents[word]
        node = self._add_head(word)
        for child in word.children:
            self.add_modifier(node, child)
        return node

    def _add_head(self, word: Word) -> str:
        if word.is_name:
            return self.add_name(word)
        if word.text in COUNTRY_BY_ADJECTIVE:
            return self.add_nationality(word)
        if is_date(word) and (date := read_date(word.text)):
            return self.add_date(date, word)
        if word.kind is Kind.NUMBER:
            signs = [lexicon.CURRENCY_SIGNS.get(child.text) for child in word.children]
            unit = next(filter(None, signs), None)
            return self._add_quantity("monetary-quantity" if unit else "thing", word, word, unit)
        if (number := word.find_child("nummod")) and (quantity := _get_quantity_concept(word)):
            unit = None if quantity == "percentage-entity" else word.lemma
            return self._add_quantity(quantity, word, number, unit)
        return self._add_concept(word)

    def _add_quantity(self, concept: str, word: Word, number: Word, unit: str | None) -> str:
        node = self.add_node(concept, word)
        role = ":value" if concept == "percentage-entity" else ":quant"
        self.link(node, role, self.add_amount(number))
        self.link(node, ":unit", self.add_node(unit, word) if unit else None)
        return node

    def _add_concept(self, word: Word) -> str:
        pronoun = lexicon.PRONOUNS.get(word.lower, word.lower)
        if pronoun in lexicon.PERSONAL_PRONOUNS:
            if pronoun not in self._pronouns:
                self._pronouns[pronoun] = self.add_node(pronoun, word)
            return self._pronouns[pronoun]
        if word.tag in {"WP", "WRB", "WDT"}:
            return self.add_node("amr-unknown", word)
        if word.tag.startswith(("JJ", "RB")):
            return self.add_node(get_adjective_concept(word), word)
        lemma = lexicon.PRONOUNS.get(word.lemma, word.lemma)
        return self.add_node(lexicon.NOUN_FRAMES.get(lemma, lemma), word)

    def add_modifier(self, node: str, word: Word) -> None:
        """Attach *word* to the node of its head, unless it has no place in a graph."""
        match word.dep:
            case _ if word.is_punctuation or word.lower in {"not", "n't", "never"}:
                return
            case "det" | "predet" if word.lower not in _DETERMINERS_WITHOUT_NODE:
                self._add_determiner(node, word)
            case "amod" | "compound" | "nmod" | "nummod" if not _is_part_of_amount(word):
                self._add_premodifier(node, word)
            case "poss":
                self.link(node, ":poss", self.add_phrase(word))
            case "appos":
                self.link(node, ":mod", self.add_phrase(word))
            case "relcl" | "acl":
                self.add_relative(node, word)
            case "prep" | "agent" | "dative" if word.tag in {"IN", "TO", "VBG"}:
                self._add_preposition(node, word)
            case "advmod" | "npadvmod" if not _is_part_of_amount(word):
                self._add_adverb(node, word)

    def _add_determiner(self, node: str, word: Word) -> None:
        determiner = self._add_concept(word)
        self.link(node, ":quant" if word.lower in lexicon.QUANTITY_WORDS else ":mod", determiner)
        siblings = [*word.children, *(word.head.children if word.head else [])]
        if any(other.lower == "not" and other.index == word.index - 1 for other in siblings):
            self.negate(determiner)

    def _add_premodifier(self, node: str, word: Word) -> None:
        if is_date(word):
            self.link(node, ":time", self.add_phrase(word))
        elif word.kind is Kind.NUMBER:
            if not self.has_role(node, ":quant") and not self.has_role(node, ":value"):
                self.link(node, ":quant", self.add_amount(word))
        elif ordinal := read_ordinal(word.lower):
            self.link(node, ":ord", self.add_ordinal(ordinal, word))
        elif word.lower in lexicon.QUANTITY_WORDS:
            self.link(node, ":quant", self.add_phrase(word))
        elif word.is_verb:
            self.add_relative(node, word)
        elif word.lemma in lexicon.ADJECTIVE_FRAMES and not word.find_child("conj"):
            self.link(self.add_phrase(word), ":ARG1", node)
        else:
            self.link(node, ":mod", self.add_phrase(word))

    def _add_adverb(self, node: str, word: Word) -> None:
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
        if role is None and get_adjective_concept(word) in lexicon.ADJECTIVE_FRAMES.values():
            self.link(self.add_phrase(word), ":ARG1", node)
            return
        is_manner = word.lower.endswith("ly") and word.lower != "only"
        default = ":time" if is_date(word) else ":manner" if is_manner else ":mod"
        self.link(node, role or default, self.add_phrase(word))

    def _add_preposition(self, node: str, word: Word) -> None:
        for preposition in word.get_conjuncts():
            while not find_object(preposition) and (inner := preposition.find_child("prep")):
                preposition = inner
            if target := find_object(preposition):
                self._add_relation(node, word, preposition, target)

    def _add_relation(self, node: str, opening: Word, preposition: Word, target: Word) -> None:
        filler = self.add_phrase(target)
        if opening.lower in {"because", "due"}:
            self.add_cause(filler, node, opening)
        elif role := lexicon.RELATIONAL_PREPOSITIONS.get(preposition.lower):
            relation = self.add_node(preposition.lower, preposition)
            self.link(node, ":time" if is_date(target) else role, relation)
            self.link(relation, ":op1", filler)
        else:
            self.link(node, self._choose_role(node, opening, preposition, target), filler)

    def _choose_role(self, node: str, opening: Word, preposition: Word, target: Word) -> str:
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
        is_core = preposition.lower in {"of", "about", "at", "for", "with"}
        has_object = self.has_role(node, ":ARG1") or governor.find_child("dobj", "ccomp")
        if is_core and not has_object and not target.is_name:
            return ":ARG1"
        if preposition.lower == "to" and governor.lemma in {"go", "come", "return"}:
            return ":ARG4"
        return ":ARG2" if role == ":poss" else role

    def add_cause(self, reason: str, effect: str, word: Word) -> None:
        """Add a `cause-01` from the node *reason* to the node *effect*."""
        node = self.add_node("cause-01", word)
        self.link(node, ":ARG1", effect)
        self.link(node, ":ARG0", reason)


def find_object(preposition: Word) -> Word | None:
    """Return the object of a preposition, or None if it has none or governs another preposition."""
    return None if _is_double_preposition(preposition) else preposition.find_child("pobj", "pcomp")


def _is_double_preposition(preposition: Word) -> bool:
    inner = preposition.find_child("pcomp")
    return inner is not None and inner.tag == "IN" and not preposition.find_child("pobj")


def is_date(word: Word) -> bool:
    """Return whether *word* is a full date, or a year: four digits that count nothing."""
    if word.kind is not Kind.NUMBER or read_date(word.text) is None:
        return word.kind is Kind.DATE
    counts = word.dep == "nummod" and word.head is not None and word.head.tag == "NNS"
    is_described = word.head is not None and word.head.find_child("det", "poss") is not None
    return (not counts or is_described) and not word.find_child("quantmod", "nmod")


def get_adjective_concept(word: Word) -> str:
    """Return the concept of an adjective, or of the adjective that an adverb derives from."""
    lemma = word.lemma
    if word.tag == "RB" and lemma.endswith("ly") and lemma not in {"only", "early", "hardly"}:
        lemma = lemma.removesuffix("ly")
        lemma = lemma[:-1] + "y" if lemma.endswith("i") else lemma
        lemma += "le" if lemma.endswith(("ab", "ib", "mp")) else ""
    return lexicon.ADJECTIVE_FRAMES.get("good" if lemma == "well" else lemma, lemma)


def _get_quantity_concept(word: Word) -> str | None:
    if word.lower in {"%", "percent"}:
        return "percentage-entity"
    return next((concept for concept, units in lexicon.UNITS.items() if word.lemma in units), None)


def _is_part_of_amount(word: Word) -> bool:
    return word.head is not None and word.head.kind is Kind.NUMBER and word.index < word.head.index
