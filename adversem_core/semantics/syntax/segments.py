"""Grouping tokens into names, dates and numbers, before the sentence is parsed.

Titles are what most misleads a small parser: "Never Let Me Go" holds a negation and two verbs.
Each group is handed to it as one plain stand-in word.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from adversem_core.semantics.english import is_dictionary_word, words
from adversem_core.semantics.gazetteer import COUNTRY_BY_ADJECTIVE
from adversem_core.semantics.syntax.clues import Clues
from adversem_core.semantics.syntax.words import Kind
from adversem_core.semantics.values import MONTHS, SCALES, find_dates, read_number

if TYPE_CHECKING:
    from spacy.tokens import Doc, Token

_JOINS_NAMES = words(
    "of the de del della der den di da do dos du la le van von y al bin ibn & v v."
)
_JOINS_TITLES = _JOINS_NAMES | words("a an and at by for from in into on to with 's ’s :")
_OPENS_SENTENCES = words(
    "a an the this that these those all any both each every few fewer less many more most much no "
    "none several some only even just also not neither either about above according across after "
    "against along among around as at before between by despite during following for from in "
    "including like near of on over since through throughout to under unlike until upon with "
    "within without although and because but if once or so though unless when where whereas while "
    "yet he her his i it its my our she their there they we you your what who how why which "
    "however today yesterday now then nearly almost approximately"
)
_OPENS_TITLES = words(
    "a an all no not some in on at from into with about before after it we you i my"
)
_CLITICS = words("n't not 're 'll 've")
_SINGULAR_VERBS = words("is was has does stars features")
_CALENDAR = frozenset(MONTHS) | words("Monday Tuesday Wednesday Thursday Friday Saturday Sunday")
_QUOTED = re.compile(r'["“]([^"“”]+)["”]')
_DISAMBIGUATOR = re.compile(
    r" ?\((?!(?:an?|the|born|who|which|in|also|or) )[^(),;\s]+(?: [^(),;\s]+){0,3}\)"
)


@dataclass(frozen=True, slots=True)
class Segment:
    start: int
    end: int
    kind: Kind
    entity: str
    opens_sentence: bool


def segment(doc: "Doc", clues: Clues) -> list[Segment]:
    """The whole of *doc* in segments, given its tags and entities."""
    return list(_Segmenter(doc, clues).segments())


def quotations(text: str) -> list[tuple[int, int]]:
    return [match.span() for match in _QUOTED.finditer(text)]


class _Segmenter:
    def __init__(self, doc: "Doc", clues: Clues) -> None:
        self._text, self._clues = doc.text, clues
        self._tokens: Sequence[Token] = [token for token in doc if not token.is_space]
        self._words = [token.text for token in self._tokens]
        self._starts = [token.idx for token in self._tokens]
        self._ending_at = {t.idx + len(t): i + 1 for i, t in enumerate(self._tokens)}
        self._dates = {start: end for start, end, _ in find_dates(self._text)}
        self._quoted = dict(quotations(self._text))

    def segments(self) -> Iterator[Segment]:
        at = 0
        while at < len(self._tokens):
            stop, kind = self._next(at)
            group = self._tokens[at:stop]
            entity = next((token.ent_type_ for token in reversed(group) if token.ent_type_), "")
            end = group[-1].idx + len(group[-1])
            yield Segment(group[0].idx, end, kind, entity, self._opens_sentence(at))
            at = stop

    def _next(self, at: int) -> tuple[int, Kind]:
        if stop := self._quoted_title(at):
            return stop, Kind.NAME
        if stop := self._known_title(at):
            return self._rest_of_name(at, stop), Kind.NAME
        if stop := self._ending_at.get(self._dates.get(self._starts[at], -1)):
            return stop, Kind.DATE
        stop = self._compound(at)
        if read_number(self._span(at, stop)) is not None:
            while self._word(stop) in SCALES:
                stop += 1
            return stop, Kind.NUMBER
        if nationality := self._nationality(at):
            return nationality, Kind.PLAIN
        if self._starts_name(at):
            return self._rest_of_name(at, stop), Kind.NAME
        return stop, Kind.PLAIN

    def _word(self, at: int) -> str:
        return self._words[at] if 0 <= at < len(self._words) else ""

    def _span(self, at: int, stop: int) -> str:
        return self._text[self._starts[at] : self._end(stop)]

    def _end(self, stop: int) -> int:
        return self._starts[stop - 1] + len(self._words[stop - 1])

    def _is_glued(self, at: int) -> bool:
        return 0 < at < len(self._words) and self._starts[at] == self._end(at)

    def _compound(self, at: int) -> int:
        """The end of the word at *at*, with whatever hyphens or slashes join to it."""
        stop = at + 1
        glued = self._word(stop) if self._is_glued(stop) else ""
        if glued.isalnum() and glued != "not" and self._words[at].isalnum():
            stop += 1  # the tokenizer splits "5G", and reads "Howd" as "how'd"
        elif glued in {"'s", "’s"} and re.fullmatch(r"\d+0", self._words[at]):
            stop += 1  # "the 1970's" is no year
        elif glued.replace("’", "'") in _CLITICS and self._is_capitalised(at):
            stop += not self._opens_sentence(at)  # the "Don't" of a title
        while (
            self._word(stop) in {"-", "–", "/"}
            and self._is_glued(stop)
            and self._is_glued(stop + 1)
        ):
            stop += 2
        return stop

    def _opens_sentence(self, at: int) -> bool:
        before = at - 1
        while self._word(before) in {'"', "“", "”", "(", ")"}:
            before -= 1
        if before < 0:
            return True
        ends = self._word(before) in {".", "!", "?"} and not self._is_glued(
            before + 1 if before + 1 == at else at
        )
        return ends and self._word(at)[0].isalnum() and not self._word(at)[0].islower()

    def _is_capitalised(self, at: int) -> bool:
        word = self._word(at)
        is_dated = word and self._starts[at] in self._dates
        return word != word.lower() and word != "I" and not is_dated

    def _quoted_title(self, at: int) -> int | None:
        stop = self._ending_at.get(self._quoted.get(self._starts[at], -1))
        inside = [word for word in self._words[at:stop] if word[0].isalpha()] if stop else []
        if inside and all(word[0].isupper() or word in _JOINS_TITLES for word in inside):
            return stop
        return None

    def _known_title(self, at: int) -> int | None:
        start, word = self._starts[at], self._words[at]
        for title in self._clues.titles if not word.islower() else ():
            if self._text[start : start + len(title)].lower() != title.lower():
                continue
            is_sentence_case = title[1:] == title[1:].lower() and title[0].isalpha()
            if is_sentence_case and (" " not in title or self._clues.lowercases(word)):
                continue  # a common noun, or a one-word name that needs no help
            if stop := self._ending_at.get(start + len(title)):
                return max(stop, self._compound(stop - 1))
        return None

    def _nationality(self, at: int) -> int | None:
        """The end of an adjective such as "South African", which a parser must see as one."""
        for stop in (at + 2, self._compound(at)):
            if stop > len(self._words) or not self._word(at)[0].isupper():
                continue
            parts = self._span(at, stop).split("-")
            is_adjective = parts[0] in COUNTRY_BY_ADJECTIVE or (
                stop == at + 1
                and self._tokens[at].ent_type_ in {"NORP", "LANGUAGE"}
                and self._tokens[at].tag_ == "JJ"
                and not self._opens_sentence(at)
            )
            follows_article = self._word(at - 1) in {"a", "an"} or self._word(at - 1).isdigit()
            if is_adjective and (follows_article or not self._is_capitalised(stop)):
                return stop
        return None

    def _starts_name(self, at: int) -> bool:
        word = self._words[at]
        if not self._is_capitalised(at) or (word in _CALENDAR and not self._is_capitalised(at + 1)):
            return False
        follows_mark = self._word(at - 1) in {'"', "“", ":", "--"}
        if not (self._opens_sentence(at) or follows_mark) or word[1:] != word[1:].lower():
            return True
        if word.lower() in _OPENS_SENTENCES:
            return self._opens_title(at)
        stop = self._compound(at)
        if self._rest_of_name(at, stop) > stop and not self._is_common_noun(at):
            return True
        if self._clues.capitalises(word):
            return True
        if self._clues.lowercases(word) and self._word(stop + 1) not in {"a", "an"}:
            return False
        if self._word(stop) in {"is", "was"} and self._word(stop + 1) in {"a", "an"}:
            return True  # as in "Heat is a film"; a stray capital does less harm than a lost one
        is_titled = word in self._clues.titles and self._word(stop) not in {"are", "were", "have"}
        return is_titled or self._tokens[at].tag_ == "NNP" or not self._is_ordinary(at)

    def _is_ordinary(self, at: int) -> bool:
        token = self._tokens[at]
        return token.is_stop or token.tag_ == "UH" or is_dictionary_word(token.text)

    def _is_common_noun(self, at: int) -> bool:
        """As in "Residents of Paris", where the capital is only the sentence's."""
        is_common = self._tokens[at].tag_ in {"NN", "NNS"} and is_dictionary_word(self._words[at])
        return is_common and not self._is_capitalised(at + 1)

    def _opens_title(self, at: int) -> bool:
        """Whether a word like "The" or "No", capitalised anyway at the start, is part of a title."""
        if not self._is_capitalised(at + 1):
            return False
        stop = self._title_end(at + 1)
        if self._clues.capitalises(self._span(at, at + 2)):
            return True
        if self._words[at] == "The":
            return self._tokens[at].ent_type_ == "WORK_OF_ART"
        if self._tokens[at + 1].ent_type_ == "NORP":
            return False
        return self._words[at].lower() in _OPENS_TITLES and self._word(stop) in _SINGULAR_VERBS

    def _title_end(self, at: int) -> int:
        """The end of a run of capitalised words with any small words between them."""
        stop = self._compound(at)
        while True:
            following = stop
            while self._word(following) in _JOINS_TITLES:
                following += 1
            if not (self._is_capitalised(following) or self._word(following) == "I"):
                return stop
            stop = self._compound(following)

    def _rest_of_name(self, at: int, stop: int) -> int:
        widest = self._title_end(stop - 1)
        if widest > stop and self._is_one_title(at, widest):
            stop = widest
        while (further := self._extend(stop)) > stop:
            stop = further
        if brackets := _DISAMBIGUATOR.match(self._text, self._end(stop)):
            return self._ending_at.get(brackets.end(), stop)
        return stop

    def _is_one_title(self, at: int, stop: int) -> bool:
        inside = self._words[at:stop]
        if self._word(at - 1) in {"called", "named", "titled"} and "and" not in inside:
            return True
        if self._opens_sentence(at) and not {"'s", "’s"} & set(inside):
            is_subject = stop < len(self._words) and self._tokens[stop].tag_ in {"VBZ", "VBD"}
            return self._word(stop) in _SINGULAR_VERBS or (is_subject and "and" not in inside)
        group = self._tokens[at:stop]
        return all(t.ent_iob_ == "I" and t.ent_type_ == "WORK_OF_ART" for t in group[1:])

    def _extend(self, stop: int) -> int:
        following = stop
        while self._word(following) in _JOINS_NAMES:
            following += 1
        if self._word(stop) in {":", "!", "."} and self._is_glued(stop):
            is_initial = self._word(stop) == "." and len(self._word(stop - 1)) == 1
            following += self._word(stop) == ":" or is_initial
        elif self._word(stop) == "," and self._is_qualifier(stop + 1):
            following += 1
        if self._is_capitalised(following) and self._word(following) not in _CALENDAR - {"May"}:
            return self._compound(following)
        if self._word(stop) == "I" or (self._word(stop).isdigit() and self._ends_name(stop)):
            return self._compound(stop)
        return stop

    def _is_qualifier(self, at: int) -> bool:
        """As after the comma of "Austin, Texas" or "Sammy Davis, Jr.", and not of a list."""
        if self._word(at) in {"Jr.", "Jr", "Sr.", "Inc.", "Inc", "Ltd."}:
            return True
        if at >= len(self._tokens) or {self._tokens[i].ent_type_ for i in (at - 2, at)} != {"GPE"}:
            return False
        opens_clause = (
            self._words[0].lower() in _OPENS_SENTENCES - {"the"}
            and "," not in self._words[: at - 1]
        )
        return not opens_clause and not {"and", "or"} & set(self._words[at : at + 6])

    def _ends_name(self, at: int) -> bool:
        """Whether the digits at *at* belong to the name before them, as in "Apollo 11"."""
        if self._starts[at] in self._dates or self._word(at + 1) in {"%", *SCALES}:
            return False
        counted = self._tokens[at + 1] if at + 1 < len(self._tokens) else None
        is_count = counted and counted.is_lower and counted.tag_ in {"NNS", "JJ", "NN"}
        return not is_count or self._word(at + 1) in _SINGULAR_VERBS
