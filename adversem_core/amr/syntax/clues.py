"""Clues from a claim's evidence for finding its names: page titles and capitalisation."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

_TITLED = re.compile(r"(?P<title>[^\s:][^\n]{0,119}?): (?P<body>\S.*)", re.DOTALL)
_MAX_TITLE_WORDS = 14


def split_title(passage: str) -> tuple[str | None, str]:
    """Split a passage written "Title: text" into its page title, if any, and its text.

    >>> split_title("Alien (film): It opened in 1979."), split_title("It opened in 1979.")
    (('Alien (film)', 'It opened in 1979.'), (None, 'It opened in 1979.'))
    >>> split_title("Star Trek: Nemesis: Star Trek: Nemesis is a film.")[0]
    'Star Trek: Nemesis'
    """
    match = _TITLED.fullmatch(passage)
    if match is None or len(match["title"].split()) > _MAX_TITLE_WORDS or "? " in match["title"]:
        return None, passage
    title, body = match["title"], match["body"]
    # A title may hold a colon itself. Its second part is short and has no verb of the text in it.
    inner = _TITLED.fullmatch(body)
    if inner and not body.startswith(strip_disambiguator(title)) and _is_subtitle(inner["title"]):
        return f"{title}: {inner['title']}", inner["body"]
    return title, body


def _is_subtitle(text: str) -> bool:
    return all(not word[0].islower() or len(word) <= 4 for word in text.split()) and not re.search(
        r"\b(is|was|are|were|has|had|said)\b", text
    )


def strip_disambiguator(title: str) -> str:
    """Return a page title without its closing parenthesis: "Alien" for "Alien (film)"."""
    return re.sub(r" ?\([^()]*\)$", "", title) or title


@dataclass(frozen=True, slots=True)
class NameClues:
    """The evidence's titles (longest first) and text, which show what in a claim is a name."""

    titles: tuple[str, ...] = ()
    prose: str = ""

    @classmethod
    def from_evidence(cls, evidence: Sequence[str]) -> "NameClues":
        """Collect the clues from passages, each of which may be written "Title: text"."""
        passages = [split_title(passage) for passage in evidence]
        titles = {
            form for title, _ in passages if title for form in (title, strip_disambiguator(title))
        }
        longest_first = sorted(titles, key=lambda title: (-len(title), title))
        return cls(tuple(longest_first), "\n".join(body for _, body in passages))

    def has_capitalised(self, phrase: str) -> bool:
        """Return whether the evidence has *phrase*, with its capitals, in mid-sentence."""
        return self._contains(phrase, rf"[a-z,] [\"“]?{re.escape(phrase)}\b")

    def has_lowercase(self, word: str) -> bool:
        """Return whether the evidence has *word*, or its plural, in lower case."""
        return self._contains(word.lower(), rf"\b{re.escape(word.lower())}s?\b")

    def _contains(self, words: str, pattern: str) -> bool:
        """Search the prose for *pattern*, which is compiled only if *words* occur in it."""
        return words in self.prose and bool(re.search(pattern, self.prose))
