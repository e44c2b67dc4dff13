"""The credits of a work, as in "is a film directed by Ann Lee and written by Bo Ray"."""

import re
from dataclasses import dataclass

from adversem_core.amr.english import words
from adversem_core.amr.parser import Parse
from adversem_core.amr.syntax.words import Word
from adversem_core.attacks.patterns import Replacements, replacing

_CREDITS = words(
    "directed written produced composed edited created developed published distributed hosted "
    "designed illustrated performed recorded co-written co-produced co-directed narrated scored"
)
_LETTERS = {"by": "b", "and": "&", ",": ",", ".": ".", "starring": "S", "based": "S"}
# Over a letter for each word: V is one of the verbs above, N a name, and S another participle.
_CREDIT = re.compile(
    r"(?P<joint>,?&?)(?P<verbs>V(?:,V)*(?:,?&V)?)b(?P<names>N(?:(?:,N)*,?&N)?)"
    r"(?=(?P<onward>,&|,|&)[VS]|\.?$)"
)


@dataclass(frozen=True, slots=True)
class Credit:
    words: tuple[Word, ...]
    verbs: tuple[Word, ...]
    names: tuple[Word, ...]
    #: The noun that it describes; None if it follows "was".
    noun: Word | None
    #: The sentence without it; None if nothing would be left to say.
    removal: Replacements | None

    @property
    def is_direction(self) -> bool:
        return [verb.lower for verb in self.verbs] == ["directed"]


def credits_in(parse: Parse) -> list[Credit]:
    """Those that follow one another from the main clause's "was" or "is a film", each a plain fact."""
    clause, every = parse.clause, parse.sentence.words
    noun = clause.verb.dependent("attr")
    is_described = noun and any(word.lower in {"a", "an"} for word in noun.children)
    if clause.finite.lemma != "be" or (noun and not is_described) or not parse.scope.asserts_parts:
        return []
    shape, at = "".join(map(_letter, every)), (noun or clause.finite).index + 1
    found: list[Credit] = []
    while match := _CREDIT.match(shape, at):
        joint, own = every[slice(*match.span("joint"))], every[match.start("verbs") : match.end()]
        removal: Replacements | None = replacing([*joint, *own])
        if not found and match["onward"]:
            removal = replacing(every[match.start("verbs") : match.end("onward")])
        elif not found and not noun:
            removal = None
        verbs, names = (every[slice(*match.span(part))] for part in ("verbs", "names"))
        found.append(Credit(own, verbs, names, noun, removal))
        at = match.end()
    return found


def _letter(word: Word) -> str:
    if word.is_name:
        return "N"
    return "V" if word.lower in _CREDITS else _LETTERS.get(word.lower, "x")
