"""Finders for the amounts and ordinals in a sentence, with the bounds around them."""

from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal

from adversem_core.amr.english import to_word_set
from adversem_core.amr.parser import Parse
from adversem_core.amr.parser.lexicon import BOUNDS, UNITS
from adversem_core.amr.parser.phrases import is_date
from adversem_core.amr.syntax.words import Kind, ParsedSentence, Word
from adversem_core.amr.values import read_number, read_ordinal

# Limits count as vague: what is done "within 14 days" is also done within 15.
_VAGUE = to_word_set(
    "between to or some roughly than estimated and from of plus as "
    "within above below beyond until before after exceed exceeds exceeded exceeding"
)
_SOFTENING = frozenset({"no", "not", "little", "just", "slightly", "well", "far", "much"})
_PER_CENT = frozenset({"%", "percent", "cent"})
_PERIODS = UNITS["temporal-quantity"]
_RANKING = frozenset({"top", "first", "last", "next", "past", "number", "no."})


@dataclass(frozen=True, slots=True)
class Amount:
    """A number with its unit and any bound, such as "more than 3 films"."""

    word: Word
    value: Decimal
    #: The noun that it counts or measures.
    unit: Word
    #: The words of a bound such as "more than".
    bound: tuple[Word, ...]
    #: Whether it is part of a range or an estimate, or has a modified bound such as "just over".
    is_vague: bool

    @property
    def bound_text(self) -> str:
        return " ".join(word.lower for word in self.bound)

    @property
    def is_percentage(self) -> bool:
        return self.unit.lower in _PER_CENT

    @property
    def is_exact(self) -> bool:
        return not self.bound and not self.is_vague


def find_amounts(sentence: ParsedSentence) -> Iterator[Amount]:
    """Yield the numbers that count or measure something, skipping dates, labels and rankings."""
    for word in sentence.words:
        value = read_number(word.text) if word.kind is Kind.NUMBER else None
        if value is None or is_date(word) or word.in_quotes or word.lower == "one":
            continue
        before = [w for w in sentence.words[max(word.index - 3, 0) : word.index] if w.tag != "$"]
        bounds = (before[-2:], before[-1:])
        bound = next((b for b in bounds if " ".join(w.lower for w in b) in BOUNDS), [])
        after = sentence.get_next(word)
        neighbours = [w.lower for w in (*before[-1:], after) if w is not None]
        unit = _find_unit(word, sentence)
        opening = sentence.get_previous(bound[0]) if bound else None
        is_softened = opening is not None and opening.lower in _SOFTENING
        is_vague = is_softened if bound else not _VAGUE.isdisjoint(neighbours)
        # Without a unit it may be a label, as in "Season 2"; "top 3" is true of the top 4 too.
        if unit is not None and not _RANKING.intersection(neighbours):
            yield Amount(word, value, unit, tuple(bound), is_vague)


def is_single_valued(amount: Amount, parse: Parse) -> bool:
    """Return whether the amount describes one definite thing, so that another value contradicts it.

    Another length does not contradict "a film that runs two hours": it may be another film's.
    """
    clause, number = parse.clause, amount.word
    if amount.is_vague or (amount.bound_text == "over" and amount.unit.lemma in _PERIODS):
        return False  # "over ten years" may mean during them
    for above in (*number.get_ancestors(), clause.subject):
        is_indefinite = any(
            word.lower in {"a", "an", "some"} for word in above.find_children("det")
        )
        is_measure = above.dep == "attr" or above.lemma in {"population", "total", "area"}
        if above.dep in {"advcl", "ccomp", "acl"} or (is_indefinite and not is_measure):
            return False
    return not clause.is_existential or number.head is clause.verb.find_child("attr")


def _find_unit(number: Word, sentence: ParsedSentence) -> Word | None:
    sign, noun = sentence.get_previous(number), number.head
    if sign is not None and sign.tag == "$":
        return sign
    if number.dep != "nummod" or noun is None or noun.index < number.index:
        return None
    is_counted = noun.tag == "NNS" or noun.lower in _PER_CENT or noun.text.endswith("s")
    return noun if is_counted and noun.lower != "'s" else None


def find_ordinals(sentence: ParsedSentence) -> Iterator[tuple[Word, int]]:
    """Yield the ordinals that pick out one thing: "the second album", but not "a second chance"."""
    for word in sentence.words:
        value, noun = read_ordinal(word.lower), word.head
        if value and noun and word.dep == "amod" and not word.in_quotes and not word.children:
            is_definite = noun.find_child("poss") or any(w.lower == "the" for w in noun.children)
            if is_definite and noun.tag == "NN":
                yield word, value
