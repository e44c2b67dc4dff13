"""A sentence as a dependency tree in which each name, date and number is a single word."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, auto

FINITE_TAGS = frozenset({"VBD", "VBZ", "VBP", "MD"})


class Kind(Enum):
    """Whether a word is plain, or a whole name, date or number."""

    PLAIN = auto()
    NAME = auto()
    DATE = auto()
    NUMBER = auto()


@dataclass(eq=False, slots=True)
class Word:
    """A node of the dependency tree: a plain word, or a whole name, date or number.

    Tags are the Penn Treebank's, and dependency labels those of spaCy's English pipelines.
    """

    index: int
    text: str
    start: int
    end: int
    kind: Kind
    entity: str
    lemma: str
    tag: str
    dep: str
    in_quotes: bool = False
    head: "Word | None" = field(default=None, repr=False)
    children: "list[Word]" = field(default_factory=list, repr=False)
    #: The lower-case text, for matching word lists. It is empty for a name, so that none matches.
    lower: str = field(init=False, repr=False)

    def __post_init__(self) -> None:
        self.lower = "" if self.kind is Kind.NAME else self.text.lower().replace("’", "'")

    @property
    def is_name(self) -> bool:
        return self.kind is Kind.NAME

    @property
    def is_verb(self) -> bool:
        return self.tag.startswith("VB") or self.tag == "MD"

    @property
    def is_noun(self) -> bool:
        return self.tag.startswith("NN")

    @property
    def is_punctuation(self) -> bool:
        return not any(map(str.isalnum, self.text)) and self.text not in "%$€£&"

    def find_children(self, *deps: str) -> "list[Word]":
        """Return the children that have one of the dependency labels *deps*."""
        return [child for child in self.children if child.dep in deps]

    def find_child(self, *deps: str) -> "Word | None":
        """Return the first child that has one of the dependency labels *deps*, or None."""
        for child in self.children:
            if child.dep in deps:
                return child
        return None

    def get_subtree(self) -> "list[Word]":
        """Return this word and its descendants, in the sentence's order."""
        found = [self]
        for word in found:
            found += word.children
        return sorted(found, key=lambda word: word.index)

    def get_ancestors(self) -> "Iterator[Word]":
        """Yield the word's head, that word's head, and so on up to the root."""
        word = self.head
        while word is not None:
            yield word
            word = word.head

    def get_conjuncts(self) -> "list[Word]":
        """Return this word and those coordinated after it."""
        return [self, *(w for child in self.find_children("conj") for w in child.get_conjuncts())]

    def attach(self, head: "Word | None", dep: str) -> None:
        """Move this word under *head* with the label *dep*. None makes it a root."""
        if self.head is not None:
            self.head.children.remove(self)
        self.head, self.dep = head, dep
        if head is not None:
            head.children.append(self)
            head.children.sort(key=lambda child: child.index)


@dataclass(frozen=True, slots=True)
class ParsedSentence:
    """A text with its dependency tree. If it holds several sentences, it has a root for each."""

    text: str
    words: tuple[Word, ...]

    @property
    def roots(self) -> list[Word]:
        return [word for word in self.words if word.head is None]

    def get_previous(self, word: Word) -> Word | None:
        """Return the word before *word*, or None at the start."""
        return self.words[word.index - 1] if word.index else None

    def get_next(self, word: Word) -> Word | None:
        """Return the word after *word*, or None at the end."""
        return self.words[word.index + 1] if word.index + 1 < len(self.words) else None

    def get_text(self, words: list[Word]) -> str:
        """Return the original text from the first of *words* to the last."""
        return self.text[words[0].start : words[-1].end] if words else ""


def get_phrase(head: Word) -> list[Word]:
    """Return the words under *head*, without the punctuation at their edges."""
    return trim_punctuation(head.get_subtree())


def trim_punctuation(words: list[Word]) -> list[Word]:
    """Remove commas, colons, semicolons, full stops and exclamation marks from both ends."""
    inner = [i for i, word in enumerate(words) if word.text not in {",", ";", ":", ".", "!"}]
    return words[inner[0] : inner[-1] + 1] if inner else []


def is_contiguous(words: list[Word]) -> bool:
    """Return whether *words*, which are in order, are not empty and have no gap."""
    return bool(words) and words[-1].index - words[0].index + 1 == len(words)
