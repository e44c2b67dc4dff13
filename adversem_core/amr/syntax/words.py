"""A sentence as a dependency tree in which each name, date and number is a single word."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from enum import Enum, auto

FINITE_TAGS = frozenset({"VBD", "VBZ", "VBP", "MD"})


class Kind(Enum):
    PLAIN = auto()
    NAME = auto()
    DATE = auto()
    NUMBER = auto()


@dataclass(eq=False, slots=True)
class Word:
    """Tags are the Penn Treebank's, and dependency labels those of spaCy's English pipelines."""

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
    #: The word for comparing with lists of words; a name matches none, whatever it spells.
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

    def dependents(self, *deps: str) -> "list[Word]":
        return [child for child in self.children if child.dep in deps]

    def dependent(self, *deps: str) -> "Word | None":
        for child in self.children:
            if child.dep in deps:
                return child
        return None

    def subtree(self) -> "list[Word]":
        """This word and all below it, in the sentence's order."""
        found = [self]
        for word in found:
            found += word.children
        return sorted(found, key=lambda word: word.index)

    def ancestors(self) -> "Iterator[Word]":
        word = self.head
        while word is not None:
            yield word
            word = word.head

    def conjuncts(self) -> "list[Word]":
        """This word and those coordinated after it."""
        return [self, *(w for child in self.dependents("conj") for w in child.conjuncts())]

    def attach(self, head: "Word | None", dep: str) -> None:
        if self.head is not None:
            self.head.children.remove(self)
        self.head, self.dep = head, dep
        if head is not None:
            head.children.append(self)
            head.children.sort(key=lambda child: child.index)


@dataclass(frozen=True, slots=True)
class Sentence:
    """A claim's words. Should it hold several sentences, it has a root for each."""

    text: str
    words: tuple[Word, ...]

    @property
    def roots(self) -> list[Word]:
        return [word for word in self.words if word.head is None]

    def before(self, word: Word) -> Word | None:
        return self.words[word.index - 1] if word.index else None

    def after(self, word: Word) -> Word | None:
        return self.words[word.index + 1] if word.index + 1 < len(self.words) else None

    def text_of(self, words: list[Word]) -> str:
        return self.text[words[0].start : words[-1].end] if words else ""


def phrase_of(head: Word) -> list[Word]:
    """The words under *head*, less the commas and stops at their edges."""
    return trimmed(head.subtree())


def trimmed(words: list[Word]) -> list[Word]:
    inner = [i for i, word in enumerate(words) if word.text not in {",", ";", ":", ".", "!"}]
    return words[inner[0] : inner[-1] + 1] if inner else []


def is_contiguous(words: list[Word]) -> bool:
    return bool(words) and words[-1].index - words[0].index + 1 == len(words)
