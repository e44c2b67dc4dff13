"""One sentence of evidence, and whom it is about."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from adversem_core.amr.english import words
from adversem_core.amr.parser import Parse
from adversem_core.amr.syntax.clauses import subject_of
from adversem_core.amr.syntax.clues import bare_title
from adversem_core.amr.syntax.words import Word, phrase_of
from adversem_core.attacks.evidence.nouns import THING_NOUNS

_BRACKETS = re.compile(r" ?[(\[]([^()\[\]]*)[)\]]")
_FUNCTION_WORDS = words(
    "a an the is are was were be been has have had of in on at by that who which and"
)


def without_brackets(text: str) -> str:
    while (shorter := _BRACKETS.sub("", text)) != text:
        text = shorter
    return text


def name_key(name: str) -> str:
    """What two spellings of one name share.

    >>> name_key('"The Wire"') == name_key("Wire (TV series)")
    True
    """
    return bare_title(name).strip('"“”').casefold().removeprefix("the ")


def mentions(text: str, phrase: str) -> bool:
    if phrase.isascii() and text.isascii() and phrase.lower() not in text.lower():
        return False  # at once, since compiling a pattern for each phrase is slow
    return bool(re.search(rf"(?<![\w-]){re.escape(phrase)}(?![\w-]|[.,]\d)", text, re.IGNORECASE))


@dataclass(frozen=True)
class Statement:
    title: str | None
    text: str
    #: Of the text less its brackets, which a parser reads better.
    parse: Parse

    @property
    def cited(self) -> str:
        return f"{self.title}: {self.text}" if self.title else self.text

    @property
    def is_plain_fact(self) -> bool:
        return self.parse.doubt is None and self.parse.scope.asserts_parts

    @cached_property
    def subject(self) -> Word | None:
        roots = self.parse.sentence.roots
        subject = subject_of(roots[0]) if roots else None
        return subject if subject and not subject.dependent("conj", "poss", "prep") else None

    @cached_property
    def subject_keys(self) -> frozenset[str]:
        """The keys of the names that its subject goes by, the page's title among them."""
        subject, title = self.subject, name_key(self.title or "")
        if subject is None:
            return frozenset()
        if not subject.is_name:
            is_page = subject.lower in {"he", "she", "it", title} or (
                subject.lower in THING_NOUNS and [w.lower for w in subject.children] == ["the"]
            )
            phrase = self.parse.sentence.text_of(phrase_of(subject))
            described = [name_key(phrase)] if phrase.lower().startswith("the ") else []
            return frozenset([*described, title] if is_page and title else described)
        own = name_key(subject.text)
        return frozenset([own, title] if title and _is_same_entity(own, title) else [own])

    @cached_property
    def aside(self) -> str:
        """What stands in brackets straight after the subject: dates of life, other names."""
        if self.subject is None or (start := self.text.find(self.subject.text)) < 0:
            return ""
        brackets = _BRACKETS.match(self.text, start + len(self.subject.text))
        return brackets[1] if brackets else ""

    def holds(self, claim_words: Iterable[Word], parse: Parse) -> bool:
        """Whether it has each of these words, and each name behind the same preposition."""
        for word in claim_words:
            if word.is_punctuation or word.lower in _FUNCTION_WORDS:
                continue
            before = parse.sentence.before(word)
            is_governed = word.is_name and before is not None and before.tag == "IN"
            phrase = f"{before.text} {word.text}" if before and is_governed else word.text
            if not mentions(self.cited, bare_title(phrase)):
                return False
        return True


def _is_same_entity(subject: str, title: str) -> bool:
    """A fuller name or a surname: "timothy simon roth" and "roth" on the page "tim roth"."""
    own, titled = subject.split(), title.split()
    if not own or not titled or own[-1] != titled[-1]:
        return False
    return len(own) == 1 or (len(own) > len(titled) and own[0][0] == titled[0][0])
