"""Reading a model's replies in the forms that the prompts ask for, and in no other."""

import json
import re
from contextlib import suppress
from typing import NamedTuple

from adversem_core.amr.declined import Declined
from adversem_core.amr.graphs import Amr
from adversem_core.amr.repair import repaired_graph
from adversem_core.labels import Relation

_DECLINE = re.compile(r"[*`]*DECLINE[*`]*(?:[:.][*`]*\s*(.*)|$)", re.DOTALL)
_NUMBERED = re.compile(r"\**(\d{1,4})[.):]\**\s+(.+)")
_RELATIONS = {
    "same": Relation.EQUIVALENT,
    "opposite": Relation.CONTRADICTORY,
    "clash": Relation.CONTRARY,
    "stronger": Relation.STRONGER,
    "weaker": Relation.WEAKER,
    "other": Relation.UNKNOWN,
}
_LONGEST_SENTENCE = 3000


class Unreadable(ValueError):
    """A reply that is not in the form asked for. The message goes back to the model."""


class Finding(NamedTuple):
    relation: Relation
    is_fluent: bool


def graph_or_decline(text: str) -> tuple[Amr, list[str]]:
    _raise_if_declined(text)
    return repaired_graph(text)


def sentence_or_decline(text: str) -> str:
    """
    >>> sentence_or_decline("SENTENCE: DECLINE: that is what the sign says.")
    'DECLINE: that is what the sign says.'
    """
    _raise_if_declined(text)
    if match := re.fullmatch(r"\**SENTENCE\**:\**\s*(.+)", "\n".join(_lines(text))):
        return sentence(match[1])
    raise Unreadable("it must be one line that starts with SENTENCE: or DECLINE:")


def sentence(text: str) -> str:
    """A model that is shown sentences as JSON may answer so too."""
    if "\n" in text.strip() or _holds_a_graph(text) or len(text) > _LONGEST_SENTENCE:
        raise Unreadable("a sentence must be plain English on one line")
    with suppress(ValueError):
        if text.startswith('"'):
            text = json.loads(text).encode().decode()
    if not any(character.isalnum() for character in text):
        raise Unreadable("a sentence is missing")
    return " ".join(text.split())


def sentences(text: str, count: int) -> list[str]:
    return list(map(sentence, _numbered(text, count)))


def findings(text: str, count: int) -> list[Finding]:
    """
    >>> [(str(f.relation), f.is_fluent) for f in findings("1. Clash, fluent\\n2. same garbled.", 2)]
    [('contrary', True), ('equivalent', False)]
    """
    found = []
    for line in _numbered(text, count):
        match re.findall(r"\w+", line.lower()):
            case [relation, "fluent" | "garbled" as grammar] if relation in _RELATIONS:
                found.append(Finding(_RELATIONS[relation], grammar == "fluent"))
            case _:
                raise Unreadable(
                    f"each line must hold one of {', '.join(_RELATIONS)}, and then fluent or garbled"
                )
    return found


def truth(text: str) -> bool:
    if (word := text.strip("*`'\". ").lower()) in ("true", "false"):
        return word == "true"
    raise Unreadable("it must be the one word True or False")


def _raise_if_declined(text: str) -> None:
    if match := _DECLINE.match(text):
        raise Declined(
            "the model finds that the attack does not fit", (match[1] or "")[:200] or None
        )


def _holds_a_graph(text: str) -> bool:
    return re.match(r"\(\w+ / ", text) is not None


def _lines(text: str) -> list[str]:
    return [
        line for line in map(str.strip, text.split("\n")) if line and not line.startswith("```")
    ]


def _numbered(text: str, count: int) -> list[str]:
    """Each number must be there once and in order, or an answer could go to the wrong variant."""
    lines = _lines(text)
    matches = [match for match in map(_NUMBERED.fullmatch, lines) if match]
    if len(matches) < len(lines) or [int(m[1]) for m in matches] != list(range(1, count + 1)):
        wanted = "one line, numbered 1" if count == 1 else f"{count} lines, numbered 1 to {count}"
        raise Unreadable(f"it must be exactly {wanted}")
    return [match[2] for match in matches]
