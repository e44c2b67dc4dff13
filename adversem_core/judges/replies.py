"""Reading a verdict from a chat model's reply. What is not plainly one verdict is none."""

import json
import re
from contextlib import suppress

from adversem_core.labels import Label, label_named

_LEAD_IN = re.compile(r"(the )?(final )?(answer|verdict|label|classification)( is)?\s*:?\s*", re.I)
_EMPHASIS = re.compile(r"[*`#\"“”]")
_CLAUSE_END = re.compile(r"[.!:;,(]|\s[-–—]\s")
_SHOUTED = re.compile(r"\b(?:SUPPORTS|REFUTES|NOT[_ ]ENOUGH[_ ]INFO|NOT[_ ]SUPPORTED)\b")
_LONGEST_REPLY = 20_000


def read_verdict(reply: str) -> Label | None:
    """The label that opens the reply or closes it, if no other is given too.

    >>> replies = ["**Supports.**", "<think>REFUTES?</think>SUPPORTS", "It neither supports nor refutes it"]
    >>> print(*map(read_verdict, replies))
    SUPPORTS SUPPORTS None
    """
    text = reply.rpartition("</think>")[2].strip()
    if "<think>" in text or len(text) > _LONGEST_REPLY:
        return None
    with suppress(ValueError, RecursionError):
        if isinstance(read := json.loads(text.strip("`").removeprefix("json")), dict):
            fields = [value for name, value in read.items() if _LEAD_IN.fullmatch(name)]
            return _label(fields[0]) if len(fields) == 1 and isinstance(fields[0], str) else None
    lines = [line for line in map(str.strip, _EMPHASIS.sub("", text).split("\n")) if line]
    if not lines:
        return None
    opening, *rest = _CLAUSE_END.split(_without_lead_in(lines[0]), maxsplit=1)
    closing = re.split(r"(?<=[.!])\s+", lines[-1])[-1]
    first, last = _label(opening), _label(_without_lead_in(closing))
    # Reasoning may name every label on its way to a closing line that says which one holds.
    if last and not first:
        return last
    others = {label_named(name) for name in _SHOUTED.findall(text)}
    is_listed = any(
        _label(re.sub(r"^\s*(or|and) ", "", part)) not in (None, first) for part in rest
    )
    return first if others | {last} <= {first, None} and not is_listed else None


def _without_lead_in(text: str) -> str:
    match = _LEAD_IN.match(text)
    return text[match.end() :] if match else text


def _label(text: str) -> Label | None:
    return label_named(text.strip(" !'"))
