"""What AMR leaves open, and an edit may settle."""

from dataclasses import dataclass
from typing import Literal

Focus = Literal["voice", "fronting", "cleft", "inversion"]


@dataclass(frozen=True, slots=True)
class Hints:
    #: The word or words for a new node, where its concept allows several: "might", "in no way".
    words: str | None = None
    #: Contract a negation: "isn't".
    contract: bool = False
    #: Where added material goes: before the clause, inside it, or after it.
    place: Literal["before", "inside", "after"] = "after"
    #: How a new top is brought into focus.
    focus: Focus = "voice"
    #: A new copula is "was".
    past: bool = False
    #: A new relative clause is about a person.
    person: bool = False
