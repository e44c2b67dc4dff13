"""spaCy's tokens by position, with the questions that grouping them asks."""

import re
from typing import TYPE_CHECKING

from adversem_core.amr.english import words
from adversem_core.amr.values import find_dates

if TYPE_CHECKING:
    from spacy.tokens import Doc

_CLITICS = words("n't not 're 'll 've")
_QUOTED = re.compile(r'["“]([^"“”]+)["”]')


def quotations(text: str) -> list[tuple[int, int]]:
    return [match.span() for match in _QUOTED.finditer(text)]


class Tokens:
    """A run of tokens is given by the position it is `at`, and the one before which it must `stop`."""

    def __init__(self, doc: "Doc") -> None:
        self.text = doc.text
        self.spacy = [token for token in doc if not token.is_space]
        self.words = [token.text for token in self.spacy]
        self.entities = [token.ent_type_ for token in self.spacy]
        self.starts = [token.idx for token in self.spacy]
        #: The stop of the run that ends at each character.
        self.ending_at = {token.idx + len(token): i + 1 for i, token in enumerate(self.spacy)}
        #: The end of the date, and of the quotation, that starts at each character.
        self.dates = {start: end for start, end, _ in find_dates(self.text)}
        self.quoted = dict(quotations(self.text))
        self.was_asked_for_a_tag = False

    def tag(self, at: int) -> str:
        """Empty until the tagger has run."""
        self.was_asked_for_a_tag = True
        return self.spacy[at].tag_ if at < len(self.spacy) else ""

    def word(self, at: int) -> str:
        return self.words[at] if 0 <= at < len(self.words) else ""

    def span(self, at: int, stop: int) -> str:
        return self.text[self.starts[at] : self.end(stop)]

    def end(self, stop: int) -> int:
        return self.starts[stop - 1] + len(self.words[stop - 1])

    def is_glued(self, at: int) -> bool:
        return 0 < at < len(self.words) and self.starts[at] == self.end(at)

    def compound(self, at: int) -> int:
        """The end of the word at *at*, with whatever hyphens or slashes join to it."""
        stop = at + 1
        glued = self.word(stop) if self.is_glued(stop) else ""
        if glued.isalnum() and glued != "not" and self.words[at].isalnum():
            stop += 1  # the tokenizer splits "5G", and reads "Howd" as "how'd"
        elif glued in {"'s", "’s"} and re.fullmatch(r"\d+0", self.words[at]):
            stop += 1  # "the 1970's" is no year
        elif glued.replace("’", "'") in _CLITICS and self.is_capitalised(at):
            stop += not self.opens_sentence(at)  # the "Don't" of a title
        while (
            self.word(stop) in {"-", "–", "/"} and self.is_glued(stop) and self.is_glued(stop + 1)
        ):
            stop += 2
        return stop

    def opens_sentence(self, at: int) -> bool:
        before = at - 1
        while self.word(before) in {'"', "“", "”", "(", ")"}:
            before -= 1
        if before < 0:
            return True
        ends = self.word(before) in {".", "!", "?"} and not self.is_glued(at)
        return ends and self.word(at)[0].isalnum() and not self.word(at)[0].islower()

    def is_capitalised(self, at: int) -> bool:
        word = self.word(at)
        is_dated = word and self.starts[at] in self.dates
        return word != word.lower() and word != "I" and not is_dated
