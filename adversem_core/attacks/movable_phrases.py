"""Phrases that can be reordered or dropped: credits, list items, settings and related names.

They are found in the same way in a claim and in its evidence.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from adversem_core.amr.declined import Declined
from adversem_core.amr.english import to_word_set
from adversem_core.amr.gazetteer import COUNTRY_BY_ADJECTIVE, COUNTRY_BY_NAME
from adversem_core.amr.parser import Parse
from adversem_core.amr.parser.phrases import is_date
from adversem_core.amr.syntax.words import ParsedSentence, Word
from adversem_core.attacks.nouns import PERSON_NOUNS

Replacements = dict[Word, str]


def replace_span(old: Sequence[Word], text: str = "") -> Replacements:
    """Return replacements that put *text* in place of the words, or delete them if it is empty."""
    return {word: "" if place else text for place, word in enumerate(old)}


def swap_spans(
    sentence: ParsedSentence, one: Sequence[Word], other: Sequence[Word]
) -> Replacements:
    """Return replacements that exchange two spans of the sentence."""
    return replace_span(one, sentence.get_text(list(other))) | replace_span(
        other, sentence.get_text(list(one))
    )


_CREDITS = to_word_set(
    "directed written produced composed edited created developed published distributed hosted "
    "designed illustrated performed recorded co-written co-produced co-directed narrated scored"
)
_LETTERS = {"by": "b", "and": "&", ",": ",", ".": ".", "starring": "S", "based": "S"}
# Matched against one letter per word: V is a verb above, N a name, and S another participle.
_CREDIT = re.compile(
    r"(?P<joint>,?&?)(?P<verbs>V(?:,V)*(?:,?&V)?)b(?P<names>N(?:(?:,N)*,?&N)?)"
    r"(?=(?P<onward>,&|,|&)[VS]|\.?$)"
)


@dataclass(frozen=True, slots=True)
class Credit:
    """One credit of a work, such as "directed by Ann Lee" in "is a film directed by Ann Lee"."""

    words: tuple[Word, ...]
    verbs: tuple[Word, ...]
    names: tuple[Word, ...]
    #: The noun that it describes; None if it follows "was".
    noun: Word | None
    #: The replacements that delete it, or None if nothing would be left to say.
    removal: Replacements | None

    @property
    def is_direction(self) -> bool:
        return [verb.lower for verb in self.verbs] == ["directed"]


def find_credits(parse: Parse) -> list[Credit]:
    """Return the asserted credits that follow one another after the main "was" or "is a film"."""
    clause, tokens = parse.clause, parse.sentence.words
    noun = clause.verb.find_child("attr")
    is_described = noun and any(word.lower in {"a", "an"} for word in noun.children)
    if clause.finite.lemma != "be" or (noun and not is_described) or not parse.scope.asserts_parts:
        return []
    shape, at = "".join(map(_encode_word, tokens)), (noun or clause.finite).index + 1
    found: list[Credit] = []
    while match := _CREDIT.match(shape, at):
        joint, own = tokens[slice(*match.span("joint"))], tokens[match.start("verbs") : match.end()]
        removal: Replacements | None = replace_span([*joint, *own])
        if not found and match["onward"]:
            removal = replace_span(tokens[match.start("verbs") : match.end("onward")])
        elif not found and not noun:
            removal = None
        verbs, names = (tokens[slice(*match.span(part))] for part in ("verbs", "names"))
        found.append(Credit(own, verbs, names, noun, removal))
        at = match.end()
    return found


def _encode_word(word: Word) -> str:
    if word.is_name:
        return "N"
    return "V" if word.lower in _CREDITS else _LETTERS.get(word.lower, "x")


#: Where a text has one of these, the order of a list may be what it is about.
_ORDERING = to_word_set(
    "respectively order former latter then followed following first second last before after "
    "between successively ranked top later earlier"
)
_NAMING = to_word_set("as called titled entitled named playing")
_ONE_TIME_AND_PLACE = to_word_set("bear die found establish form premiere hold")


def require_order_independence(claim: str) -> None:
    """Decline if the claim has a word, such as "first", that may depend on the evidence's order."""
    if ordering := _ORDERING.intersection(re.findall(r"\w+", claim.lower())):
        raise Declined("the claim may rest on the order of the evidence", min(ordering))


def find_reorderings(parse: Parse, kind: str) -> list[Replacements]:
    """Return the swaps that keep the sentence's meaning. *kind* is a key of `REORDER_WORDINGS`."""
    if parse.doubt or any(word.lower in _ORDERING for word in parse.sentence.words):
        return []
    return list(_SWAP_FINDERS[kind](parse))


def _swap_credits(parse: Parse) -> Iterator[Replacements]:
    for one, other in pairwise(find_credits(parse)):
        yield swap_spans(parse.sentence, one.words, other.words)


def _swap_list_items(parse: Parse) -> Iterator[Replacements]:
    for first in parse.sentence.words:
        items = first.get_conjuncts()
        if first.dep == "conj" or len(items) < 2 or first.in_quotes:
            continue
        joints = [word.lower for item in items for word in item.find_children("cc")]
        # "Known as A and B" is a name, and "A and B as C and D" pairs them off.
        beside = parse.sentence.get_previous(first), parse.sentence.get_next(items[-1])
        is_fixed = any(word and word.lower in _NAMING for word in beside)
        if joints == ["and"] and _is_uniform_list(items) and not is_fixed:
            for one, other in pairwise(items):
                if _is_bare(one, parse) and _is_bare(other, parse):
                    yield swap_spans(parse.sentence, [one], [other])


def _is_uniform_list(items: list[Word]) -> bool:
    """Rule out lists like "Paris, France and Rome", and names like "Simon and Garfunkel"."""
    return (
        all(item.lower in PERSON_NOUNS for item in items)
        or all(item.text in COUNTRY_BY_NAME for item in items)
        or all(item.is_name and item.entity == "PERSON" and " " in item.text for item in items)
    )


def _is_bare(item: Word, parse: Parse) -> bool:
    """Return whether the item has no modifier of its own, such as "former" or "of Spain"."""
    before, after = parse.sentence.get_previous(item), parse.sentence.get_next(item)
    opens = before is None or before.lower in {",", "and", "a", "an"} or before.tag == "IN"
    if before and not opens:
        opens = before.is_verb if item.is_name else before.text in COUNTRY_BY_ADJECTIVE
    closes = after is None or after.lower in {",", "and", "."} or after is parse.clause.finite
    has_own_article = item.dep == "conj" and item.find_child("det")
    is_described = item.find_child("appos", "relcl", "acl", "prep", "poss", "compound")
    is_qualified = any(w.text not in COUNTRY_BY_ADJECTIVE for w in item.find_children("amod"))
    return opens and closes and not (has_own_article or is_described or is_qualified)


def _swap_time_and_place(parse: Parse) -> Iterator[Replacements]:
    """Yield the swap for a sentence that ends like "born in Warsaw in 1867"."""
    tokens = parse.sentence.words
    for verb in tokens[: max(0, len(tokens) - 4)]:
        one, other = (
            tokens[verb.index + 1 : verb.index + 3],
            tokens[verb.index + 3 : verb.index + 5],
        )
        rest = [word.lower for word in tokens[verb.index + 5 :]]
        if verb.is_verb and verb.lemma in _ONE_TIME_AND_PLACE and rest in ([], ["."]):
            if {_classify_setting(*one), _classify_setting(*other)} == {"time", "place"}:
                yield swap_spans(parse.sentence, one, other)


def _classify_setting(preposition: Word, value: Word) -> str | None:
    if preposition.lower in {"in", "on"} and is_date(value):
        return "time"
    return "place" if preposition.lower == "in" and value.is_name else None


_SWAP_FINDERS = {
    "propositions": _swap_credits,
    "list": _swap_list_items,
    "time and place": _swap_time_and_place,
}
REORDER_WORDINGS = {"propositions": 4, "list": 1, "time and place": 2}


_SYMMETRIC = re.compile(
    r"(?:(?:is|was|has been|got)(?: not| never)? (?:(?:married|engaged|related|similar|adjacent|next)"
    r" to|divorced from|friends with|in a relationship with|bordered by|(?:a|the) (?:sibling|cousin|"
    r"spouse|twin|colleague|contemporary|neighbou?r|teammate) of))"
    r"|(?:(?:has |has not |has never |did not |does not |never )?(?:marry|married|meet|met|dated?|"
    r"borders?|shares? a border with|(?:work|collaborate|merge|co-star|costar)(?:s|d|ed|red)? with|"
    r"(?:star|act|appear|perform|work|play)(?:s|ed|red)? (?:alongside|opposite)))"
)
_PAIRS = (
    *(("larger", "smaller"), ("bigger", "smaller"), ("older", "younger"), ("taller", "shorter")),
    *(("longer", "shorter"), ("heavier", "lighter"), ("higher", "lower"), ("faster", "slower")),
    *(("north", "south"), ("east", "west"), ("before", "after")),
)
_OPPOSITES = {b: a for a, b in reversed(_PAIRS)} | dict(_PAIRS)
_EITHER = "|".join(_OPPOSITES)
_COMPARED = re.compile(
    rf"(?:is|was|lies) (?:{_EITHER}) (?:than|of)|(?:was born|died) (?:{_EITHER})"
)
_ONE_WAY = re.compile(
    r"(?:is|was) (?:(?:the|a) (?:father|mother|son|daughter|parent|child|capital|subsidiary) of|"
    r"(?:a )?part of|(?:located |situated )?in|owned by|named after)"
)


@dataclass(frozen=True, slots=True)
class NameRelation:
    """A relation between two names, with the replacements that exchange them."""

    swap: Replacements
    #: The words between the two names.
    link: tuple[Word, ...]

    @property
    def is_symmetric(self) -> bool:
        return bool(_SYMMETRIC.fullmatch(self._words))

    @property
    def is_one_way(self) -> bool:
        """Whether the relation cannot hold in both directions."""
        return bool(_COMPARED.fullmatch(self._words) or _ONE_WAY.fullmatch(self._words))

    @property
    def converse(self) -> Replacements | None:
        """The replacements that state a comparison from the other side, or None for other relations."""
        opposite = {w: _OPPOSITES[w.lower] for w in self.link if w.lower in _OPPOSITES}
        return self.swap | opposite if _COMPARED.fullmatch(self._words) else None

    @property
    def _words(self) -> str:
        return " ".join(word.lower for word in self.link).replace(" - ", "-")


def find_name_relation(parse: Parse) -> NameRelation | None:
    """Return the relation if the sentence is a name, a link and a name, then at most a date or a work."""
    tokens = parse.sentence.words
    names = [word for word in tokens if word.is_name]
    if parse.doubt or len(names) < 2 or names[0].index > 0 or names[0].text == names[1].text:
        return None
    related = NameRelation(
        swap_spans(parse.sentence, names[:1], names[1:2]), tokens[1 : names[1].index]
    )
    rest = [word for word in tokens[names[1].index + 1 :] if word.text != "."]
    is_setting = len(rest) == 2 and rest[0].lower in {"in", "on", "since"}
    if rest and not (is_setting and (is_date(rest[1]) or rest[1].is_name) and related.is_symmetric):
        return None
    has_article = any(name.text.startswith("The ") for name in names[:2])
    return None if has_article else related
