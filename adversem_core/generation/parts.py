"""One sentence of a longer response: taking it out for an attack, and putting the result back."""

import re
from dataclasses import dataclass

from adversem_core.semantics.discourse import Utterance
from adversem_core.semantics.english import capitalised, is_dictionary_word, words
from adversem_core.sentences import CITATION

_ENDING = re.compile(rf"(?:\s?{CITATION}){{0,9}}(?:\s?[.!])?(?:\s?{CITATION}){{0,9}}$")
_EMPHASIS = re.compile(r"(\*{1,3})(?=[^\s*])([^*]{1,200}?)(?<=\S)\1")
_CITED = re.compile(rf"{CITATION}\s?[.!]?$")
_ANSWERING = re.compile(r"(?:yes|no|sure),", re.IGNORECASE)
_QUOTED_STOPS = ('."', ".”")
_SMALL_WORDS = words("a an the it in on at by to for from of as not no there what according")


def is_dressed(utterance: Utterance) -> bool:
    """Whether a lone sentence has what a chat model adds to it, and a parser trips over."""
    has_extras = _CITED.search(utterance.body) or _EMPHASIS.search(utterance.body)
    return not utterance.obstacle and bool(has_extras or _ANSWERING.match(utterance.opening))


@dataclass(frozen=True, slots=True)
class Part:
    response: str
    utterance: Utterance
    number: int
    of: int
    #: The next sentence, whose pronouns may lean on this one.
    following: str

    @property
    def place(self) -> str:
        return f"sentence {self.number} of {self.of}"

    @property
    def is_all_that_is_said(self) -> bool:
        return self.of == 1 and not self.utterance.opening

    @property
    def text(self) -> str:
        """As a claim of its own: with no opening, citations at its end or Markdown emphasis."""
        text = capitalised(" ".join(self._words_and_ending()[0].split()))
        return text if text.endswith(_QUOTED_STOPS) else f"{text}."

    def put(self, text: str, evidence: str = "") -> str:
        """The response with *text* in this sentence's place, and every other character as it was."""
        if text == self.text:
            return self.response
        utterance, (old, ending) = self.utterance, self._words_and_ending()
        if text.endswith("?"):
            ending = ending.replace(".", "?").replace("!", "?") if ending else "?"
        elif old.endswith(_QUOTED_STOPS) and text.endswith("."):
            ending = f".{ending}"
        new = text[:-1] if text.endswith((".", "?")) else text
        if new.endswith((".", *_QUOTED_STOPS)):
            ending = ending.removeprefix(".")
        if old[:1].islower() or utterance.opening.rstrip()[-1:] not in ("", *"*:-–—"):
            new = _in_mid_sentence(new, old, evidence)
        for mark, phrase in dict.fromkeys(_EMPHASIS.findall(utterance.body)):
            if found := re.search(rf"(?<![\w*]){re.escape(phrase)}(?![\w*])", new):
                new = f"{new[: found.start()]}{mark}{phrase}{mark}{new[found.end() :]}"
        start = utterance.start + len(utterance.opening)
        return self.response[:start] + new + ending + self.response[utterance.end :]

    def _words_and_ending(self) -> tuple[str, str]:
        plain = _EMPHASIS.sub(r"\2", self.utterance.body)
        ending = _ENDING.search(plain)
        assert ending  # it matches the empty string
        return plain[: ending.start()], ending[0]


def _in_mid_sentence(text: str, old: str, evidence: str) -> str:
    """*text* without its capital, unless it opens with a name, going by the other two texts."""
    first, *others = text.split()
    word = first.rstrip(",")
    is_known = word in re.findall(r"[\w'’-]+", old) or " ".join([first, *others[:1]]) in evidence
    is_plain = word.lower() in _SMALL_WORDS or word.lower() in old.split()
    is_name = not is_plain and (is_known or not is_dictionary_word(word))
    keeps_capital = is_name or (len(word) > 1 and not word.istitle())
    return text if keeps_capital else text[0].lower() + text[1:]
