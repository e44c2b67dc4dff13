"""What a claim's evidence shows about its names: titles, and which words keep their capital."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

_TITLED = re.compile(r"(?P<title>[^\s:][^\n]{0,119}?): (?P<body>\S.*)", re.DOTALL)
_LONGEST_TITLE = 14


def split_title(passage: str) -> tuple[str | None, str]:
    """The page title and the text of a passage written "Title: text".

    >>> split_title("Alien (film): It opened in 1979."), split_title("It opened in 1979.")
    (('Alien (film)', 'It opened in 1979.'), (None, 'It opened in 1979.'))
    >>> split_title("Star Trek: Nemesis: Star Trek: Nemesis is a film.")[0]
    'Star Trek: Nemesis'
    """
    match = _TITLED.fullmatch(passage)
    if match is None or len(match["title"].split()) > _LONGEST_TITLE or "? " in match["title"]:
        return None, passage
    title, body = match["title"], match["body"]
    # A title may hold a colon itself. Its second part is short and has no verb of the text in it.
    inner = _TITLED.fullmatch(body)
    if inner and not body.startswith(bare_title(title)) and _is_subtitle(inner["title"]):
        return f"{title}: {inner['title']}", inner["body"]
    return title, body


def _is_subtitle(text: str) -> bool:
    return all(not word[0].islower() or len(word) <= 4 for word in text.split()) and not re.search(
        r"\b(is|was|are|were|has|had|said)\b", text
    )


def bare_title(title: str) -> str:
    """A title less the brackets that tell it from its namesakes."""
    return re.sub(r" ?\([^()]*\)$", "", title) or title


@dataclass(frozen=True, slots=True)
class Clues:
    titles: tuple[str, ...] = ()
    prose: str = ""

    @classmethod
    def from_evidence(cls, evidence: Sequence[str]) -> "Clues":
        passages = [split_title(passage) for passage in evidence]
        titles = {form for title, _ in passages if title for form in (title, bare_title(title))}
        longest_first = sorted(titles, key=lambda title: (-len(title), title))
        return cls(tuple(longest_first), "\n".join(body for _, body in passages))

    def capitalises(self, phrase: str) -> bool:
        """Whether the evidence writes *phrase* so in the middle of a sentence."""
        return self._has(phrase, rf"[a-z,] [\"“]?{re.escape(phrase)}\b")

    def lowercases(self, word: str) -> bool:
        return self._has(word.lower(), rf"\b{re.escape(word.lower())}s?\b")

    def _has(self, words: str, pattern: str) -> bool:
        """The first test spares most patterns their compiling."""
        return words in self.prose and bool(re.search(pattern, self.prose))
