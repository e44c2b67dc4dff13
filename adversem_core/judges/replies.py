"""Finding a verdict in a chat model's reply. What is not plainly one verdict is none."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from adversem_core.labels import Label, label_named

Meaning = Callable[[str], Label | None]

_LEAD_IN = re.compile(r"(the )?(final )?(answer|verdict|label|classification)( is)?\s*:?\s*", re.I)
_EMPHASIS = re.compile(r"[*`#\"“”]")
_CLAUSE_END = re.compile(r"[.!:;,(]|\s[-–—]\s")
_SHOUTED = re.compile(r"\b(?:SUPPORTS|REFUTES|NOT[_ ]ENOUGH[_ ]INFO|NOT[_ ]SUPPORTED)\b")
# In "Supported: no" and "Faithful: 0" the word is a field's name, and no verdict.
_VALUE = re.compile(r":\s*(?:no|false|\d+(?:\.\d+)?)\s*(?:$|[.,;!(/%]|[-–—]\s)", re.I)
_DECLINING = re.compile(
    r"\bI(?: can ?not| can['’]t| won['’]t| will not|(?: am|['’]m) (?:unable|not able) to) "
    r"(?:help|assist|comply|answer|provide|do that|respond)",
    re.I,
)
_LONGEST_REPLY = 20_000


def after_thinking(reply: str) -> str:
    """The answer proper; nothing if the thinking never ends or the reply is past all reason."""
    text = reply.rpartition("</think>")[2].strip()
    return "" if "<think>" in text or len(text) > _LONGEST_REPLY else text


def verdict_word(reply: str, meaning: Meaning = label_named) -> str | None:
    """The word with a *meaning* that opens the reply or closes it, if no other is given too.

    >>> replies = ["**Supports.**", "<think>REFUTES?</think>SUPPORTS", "It neither supports nor refutes it"]
    >>> print(*map(verdict_word, replies))
    Supports SUPPORTS None
    """

    def word(text: str) -> str | None:
        bare = _without_lead_in(text).strip(" .!'")
        return bare if meaning(bare) else None

    text = after_thinking(reply)
    with suppress(ValueError, RecursionError):
        if isinstance(read := json.loads(text.strip("`").removeprefix("json")), dict):
            fields = [value for name, value in read.items() if _LEAD_IN.fullmatch(name)]
            return word(fields[0]) if len(fields) == 1 and isinstance(fields[0], str) else None
    lines = [line for line in map(str.strip, _EMPHASIS.sub("", text).split("\n")) if line]
    if not lines:
        return None
    opening, *rest = _CLAUSE_END.split(_without_lead_in(lines[0]), maxsplit=1)
    first, last = word(opening), word(re.split(r"(?<=[.!])\s+", lines[-1])[-1])
    # Reasoning may name every label on its way to a closing line that says which one holds.
    if not first:
        return last
    is_a_field = _VALUE.match(_without_lead_in(lines[0]), len(opening))
    if is_a_field or (not label_named(first) and _DECLINING.search(text)):
        return None
    listed = (word(re.sub(r"^\s*(or|and) ", "", part)) for part in rest)
    others = filter(None, [last, *listed, *_SHOUTED.findall(text)])
    return first if all(meaning(other) is meaning(first) for other in others) else None


def json_in(text: str) -> Iterator[Any]:
    """Each JSON object or list in *text*, whatever words or code fences surround it."""
    decoder, end = json.JSONDecoder(), 0
    for opening in re.finditer(r"[{\[]", text):
        if opening.start() >= end:
            try:
                value, end = decoder.raw_decode(text, opening.start())
            except ValueError:
                continue
            except RecursionError:
                return
            yield value


def _without_lead_in(text: str) -> str:
    match = _LEAD_IN.match(text)
    return text[match.end() :] if match else text
