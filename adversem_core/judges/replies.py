"""Finding a verdict in a chat model's reply. What is not plainly one verdict is none."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from adversem_core.labels import Label, agrees, label_named

Meaning = Callable[[str], Label | None]

_LEAD_IN = re.compile(r"(the )?(final )?(answer|verdict|label|classification)( is)?\s*:?\s*", re.I)
_EMPHASIS = re.compile(r"[*`#\"“”]")
_BULLET = re.compile(r"^(?:[-•]|\d+[.)])\s+")
_SENTENCE_END = re.compile(r"(?<=[.!])\s+")
_CLAUSE_END = re.compile(r"[.!:;,(]|\s[-–—]\s")
_JOINING = re.compile(r"^\s*(?:or|and|but|so)\s", re.I)
_OF_THE_CLAIM = re.compile(r"\s*the (?:claim|statement|response) is (.{1,30}?)(?: by .*)?", re.I)
_SHOUTED = re.compile(r"\b(?:SUPPORTS|REFUTES|NOT[_ ]ENOUGH[_ ]INFO|NOT[_ ]SUPPORTED)\b")
# In "Supported: no" and "Faithful: 0" the word is a field's name, and no verdict.
_VALUE = re.compile(
    r"(?:[\s:,(–—-]*+(?:no|false|none(?: found| detected)?|not at all|n/a)|:\s*+\d+(?:\.\d+)?)"
    r"[ ]*+(?:$|[.,;!()/%]|[-–—]\s)",
    re.I | re.M,
)
_RUNS_ON = re.compile(r"(?:\b(?:not|never|n?or|neither)|n['’]t):?$", re.I)
_DECLINING = re.compile(
    r"\bI(?: can ?not| can['’]t| won['’]t| will not|(?: am|['’]m) (?:unable|not able) to) "
    r"(?:help|assist|comply|answer|provide|do that|respond)",
    re.I,
)
_INTERJECTIONS = ("yes", "no", "true", "false")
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
    text = after_thinking(reply)
    with suppress(ValueError, RecursionError):
        # As pairs, since a dictionary would keep only the last of two verdicts under one name.
        read = json.loads(text.strip("`").removeprefix("json"), object_pairs_hook=tuple)
        if isinstance(read, tuple):
            fields = [value for name, value in read if _LEAD_IN.fullmatch(name)]
            is_one = len(fields) == 1 and isinstance(fields[0], str)
            return _word(fields[0], meaning) if is_one else None
    lines = [line for line in map(str.strip, _EMPHASIS.sub("", text).split("\n")) if line]
    if not lines:
        return None
    lines[0] = _without_lead_in(lines[0])
    opening = _CLAUSE_END.split(lines[0], maxsplit=1)[0]
    if not (first := _word(opening, meaning)):
        return _closing_word(lines, meaning)
    rest = "\n".join(lines)[len(opening) :]
    if _VALUE.match(rest) or (not label_named(first) and _DECLINING.search(text)):
        return None
    return first if _stands_alone(first, rest, meaning) else None


def _stands_alone(first: str, rest: str, meaning: Meaning) -> bool:
    """Whether the *rest* of a reply gives no other verdict than its *first* word."""
    label, clauses = meaning(first), _CLAUSE_END.split(rest.replace("\n", "."))
    clauses = [_JOINING.sub("", clause) for clause in clauses]
    listed = (*clauses[:2], *rest.split("\n"), _SENTENCE_END.split(rest)[-1])
    others = filter(None, [*(_word(each, meaning) for each in listed), *_SHOUTED.findall(rest)])
    if any(meaning(other) is not label for other in others):
        return False
    # Within an explanation, a looser word for the same verdict is none other.
    said = (m[1] if (m := _OF_THE_CLAIM.fullmatch(each)) else each for each in clauses)
    meant = (meaning(each) for each in said if each.strip().lower() not in _INTERJECTIONS)
    return all(agrees(each, label) for each in meant if each and label)


def _closing_word(lines: list[str], meaning: Meaning) -> str | None:
    """Reasoning may name every label on its way to a closing line that says which one holds."""
    *before, closing = _SENTENCE_END.split(lines[-1])
    before = [*lines[:-1], *before]
    if not (last := _word(closing, meaning)):
        return None
    if lead_in := _LEAD_IN.match(closing):
        is_final = "final" in lead_in[0].lower()
        before = [] if is_final else list(filter(_LEAD_IN.match, before))
    elif before and _RUNS_ON.search(before[-1]):
        return None
    others = filter(None, (_word(each, meaning) for each in before))
    return last if all(meaning(other) is meaning(last) for other in others) else None


def _word(text: str, meaning: Meaning) -> str | None:
    bare = _without_lead_in(_BULLET.sub("", text.strip())).strip(" .!'")
    return bare if meaning(bare) else None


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
