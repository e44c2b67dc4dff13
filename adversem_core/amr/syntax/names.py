"""Finding where names and titles begin and end, by their capitals and by the evidence."""

import re

from adversem_core.amr.english import is_dictionary_word, words
from adversem_core.amr.syntax.clues import Clues
from adversem_core.amr.syntax.tokens import Tokens
from adversem_core.amr.values import MONTHS, SCALES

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
_SINGULAR_VERBS = words("is was has does stars features")
_CALENDAR = frozenset(MONTHS) | words("Monday Tuesday Wednesday Thursday Friday Saturday Sunday")
_DISAMBIGUATOR = re.compile(
    r" ?\((?!(?:an?|the|born|who|which|in|also|or) )[^(),;\s]+(?: [^(),;\s]+){0,3}\)"
)


class NameFinder:
    def __init__(self, tokens: Tokens, clues: Clues) -> None:
        self._tokens, self._clues = tokens, clues

    def sure_title(self, at: int) -> int | None:
        """The stop of a title in quotation marks, or of one that the evidence has."""
        if stop := self._quoted_title(at):
            return stop
        stop = self._known_title(at)
        return self._rest_of_name(at, stop) if stop else None

    def name(self, at: int) -> int | None:
        """The stop of a name that only its capitals show."""
        return self._rest_of_name(at, self._tokens.compound(at)) if self._starts_name(at) else None

    def _quoted_title(self, at: int) -> int | None:
        tokens = self._tokens
        stop = tokens.ending_at.get(tokens.quoted.get(tokens.starts[at], -1))
        inside = [word for word in tokens.words[at:stop] if word[0].isalpha()] if stop else []
        if inside and all(word[0].isupper() or word in _JOINS_TITLES for word in inside):
            return stop
        return None

    def _known_title(self, at: int) -> int | None:
        tokens = self._tokens
        start, word = tokens.starts[at], tokens.words[at]
        for title in self._clues.titles if not word.islower() else ():
            if tokens.text[start : start + len(title)].lower() != title.lower():
                continue
            is_sentence_case = title[1:] == title[1:].lower() and title[0].isalpha()
            if is_sentence_case and (" " not in title or self._clues.lowercases(word)):
                continue  # a common noun, or a one-word name that needs no help
            if stop := tokens.ending_at.get(start + len(title)):
                return max(stop, tokens.compound(stop - 1))
        return None

    def _starts_name(self, at: int) -> bool:
        tokens = self._tokens
        word = tokens.words[at]
        if not tokens.is_capitalised(at) or (
            word in _CALENDAR and not tokens.is_capitalised(at + 1)
        ):
            return False
        follows_mark = tokens.word(at - 1) in {'"', "“", ":", "--"}
        if not (tokens.opens_sentence(at) or follows_mark) or word[1:] != word[1:].lower():
            return True
        if word.lower() in _OPENS_SENTENCES:
            return self._opens_title(at)
        stop = tokens.compound(at)
        if self._rest_of_name(at, stop) > stop and not self._is_common_noun(at):
            return True
        if self._clues.capitalises(word):
            return True
        if self._clues.lowercases(word) and tokens.word(stop + 1) not in {"a", "an"}:
            return False
        if tokens.word(stop) in {"is", "was"} and tokens.word(stop + 1) in {"a", "an"}:
            return True  # as in "Heat is a film"; a stray capital does less harm than a lost one
        is_titled = word in self._clues.titles and tokens.word(stop) not in {"are", "were", "have"}
        return is_titled or tokens.tag(at) == "NNP" or not self._is_ordinary(at)

    def _is_ordinary(self, at: int) -> bool:
        token = self._tokens.spacy[at]
        return token.is_stop or is_dictionary_word(token.text) or self._tokens.tag(at) == "UH"

    def _is_common_noun(self, at: int) -> bool:
        """As in "Residents of Paris", where the capital is only the sentence's."""
        tokens = self._tokens
        may_be = is_dictionary_word(tokens.words[at]) and not tokens.is_capitalised(at + 1)
        return may_be and tokens.tag(at) in {"NN", "NNS"}

    def _opens_title(self, at: int) -> bool:
        """Whether a word like "The" or "No", capitalised anyway at the start, is part of a title."""
        tokens = self._tokens
        if not tokens.is_capitalised(at + 1):
            return False
        stop = self._title_end(at + 1)
        if self._clues.capitalises(tokens.span(at, at + 2)):
            return True
        if tokens.words[at] == "The":
            return tokens.entities[at] == "WORK_OF_ART"
        if tokens.entities[at + 1] == "NORP":
            return False
        return tokens.words[at].lower() in _OPENS_TITLES and tokens.word(stop) in _SINGULAR_VERBS

    def _title_end(self, at: int) -> int:
        """The end of a run of capitalised words with any small words between them."""
        tokens = self._tokens
        stop = tokens.compound(at)
        while True:
            following = stop
            while tokens.word(following) in _JOINS_TITLES:
                following += 1
            if not (tokens.is_capitalised(following) or tokens.word(following) == "I"):
                return stop
            stop = tokens.compound(following)

    def _rest_of_name(self, at: int, stop: int) -> int:
        tokens = self._tokens
        widest = self._title_end(stop - 1)
        if widest > stop and self._is_one_title(at, widest):
            stop = widest
        while (further := self._extend(stop)) > stop:
            stop = further
        if brackets := _DISAMBIGUATOR.match(tokens.text, tokens.end(stop)):
            return tokens.ending_at.get(brackets.end(), stop)
        return stop

    def _is_one_title(self, at: int, stop: int) -> bool:
        tokens = self._tokens
        inside = tokens.words[at:stop]
        if tokens.word(at - 1) in {"called", "named", "titled"} and "and" not in inside:
            return True
        if tokens.opens_sentence(at) and not {"'s", "’s"} & set(inside):
            return tokens.word(stop) in _SINGULAR_VERBS or (
                "and" not in inside and tokens.tag(stop) in {"VBZ", "VBD"}
            )
        group = tokens.spacy[at:stop]
        return all(t.ent_iob_ == "I" and t.ent_type_ == "WORK_OF_ART" for t in group[1:])

    def _extend(self, stop: int) -> int:
        tokens = self._tokens
        following = stop
        while tokens.word(following) in _JOINS_NAMES:
            following += 1
        if tokens.word(stop) in {":", "!", "."} and tokens.is_glued(stop):
            is_initial = tokens.word(stop) == "." and len(tokens.word(stop - 1)) == 1
            following += tokens.word(stop) == ":" or is_initial
        elif tokens.word(stop) == "," and self._is_qualifier(stop + 1):
            following += 1
        if tokens.is_capitalised(following) and tokens.word(following) not in _CALENDAR - {"May"}:
            return tokens.compound(following)
        if tokens.word(stop) == "I" or (tokens.word(stop).isdigit() and self._ends_name(stop)):
            return tokens.compound(stop)
        return stop

    def _is_qualifier(self, at: int) -> bool:
        """As after the comma of "Austin, Texas" or "Sammy Davis, Jr.", and not of a list."""
        tokens = self._tokens
        if tokens.word(at) in {"Jr.", "Jr", "Sr.", "Inc.", "Inc", "Ltd."}:
            return True
        if at >= len(tokens.words) or {tokens.entities[at - 2], tokens.entities[at]} != {"GPE"}:
            return False
        opens_clause = (
            tokens.words[0].lower() in _OPENS_SENTENCES - {"the"}
            and "," not in tokens.words[: at - 1]
        )
        return not opens_clause and not {"and", "or"} & set(tokens.words[at : at + 6])

    def _ends_name(self, at: int) -> bool:
        """Whether the digits at *at* belong to the name before them, as in "Apollo 11"."""
        tokens = self._tokens
        if tokens.starts[at] in tokens.dates or tokens.word(at + 1) in {"%", *SCALES}:
            return False
        may_count = tokens.word(at + 1).islower() and tokens.word(at + 1) not in _SINGULAR_VERBS
        return not (may_count and tokens.tag(at + 1) in {"NNS", "JJ", "NN"})
