"""What is known of a text's predicates, whichever labeller found it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

VERB = "V"


class Span(NamedTuple):
    """Characters of a text that play one role."""

    role: str
    start: int
    end: int

    def moved(self, by: int) -> "Span":
        return Span(self.role, self.start + by, self.end + by)


#: One predicate and its arguments, in the text's order and never overlapping. In a triple the
#: relation is V, the subject ARG0 and the rest ARG1, ARG2 and so on. One with no V means "is".
Proposition = tuple[Span, ...]


@dataclass(frozen=True, slots=True)
class Annotation:
    roles: tuple[Proposition, ...] = ()
    triples: tuple[Proposition, ...] = ()
    #: Sentences that were too long to analyse, and so have no propositions.
    skipped: int = 0


class Labeller(Protocol):
    def __call__(self, texts: Sequence[str]) -> list[Annotation]: ...


def moved(propositions: Sequence[Proposition], by: int) -> tuple[Proposition, ...]:
    return tuple(tuple(span.moved(by) for span in each) for each in propositions)


def bracketed(text: str, proposition: Proposition) -> str:
    """
    >>> bracketed("Then Ada wrote.", (Span("ARG0", 5, 8), Span("V", 9, 14)))
    'Then [ARG0: Ada] [V: wrote].'
    """
    parts, at = [], 0
    for role, start, end in proposition:
        parts.append(f"{text[at:start]}[{role}: {text[start:end]}]")
        at = end
    return "".join(parts) + text[at:]


def triple_parts(text: str, triple: Proposition) -> list[str]:
    """The subject, the relation, and each further argument.

    >>> triple_parts("Ada, a poet", (Span("ARG0", 0, 3), Span("ARG1", 5, 11)))
    ['Ada', 'is', 'a poet']
    """
    roles = ["ARG0", VERB, *sorted({span.role for span in triple} - {"ARG0", VERB})]
    parts = [" ".join(text[s.start : s.end] for s in triple if s.role == role) for role in roles]
    return [parts[0], parts[1] or "is", *parts[2:]]
