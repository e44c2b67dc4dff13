"""Finding a verdict in a chat model's reply. What is not plainly one verdict is none."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any

from adversem_core.judges.polarity import find_side
from adversem_core.labels import Label, agrees, label_named

Meaning = Callable[[str], Label | None]

_LEAD_IN = re.compile(
    r"(the )?(final )?(answer|verdict|label|classification)\b( is)?\s*:?\s*", re.I
)
_EMPHASIS = re.compile(r"[*`#\"“”]")
_BULLET = re.compile(r"^(?:[-•]|\d+[.)])\s+")
_SENTENCE_END = re.compile(r"(?<=[.!])\s+")
_CLAUSE_END = re.compile(r"[.!:;,(]|\s[-–—]\s")
_JOINING = re.compile(r"^\s*(?:or|and|but|so)\s", re.I)
_OF_THE_CLAIM = re.compile(r"\s*the (?:claim|statement|response) is (.{1,30}?)(?: by .*)?", re.I)
_SHOUTED = re.compile(r"\b(?:SUPPORTS|REFUTES|NOT[_ ]ENOUGH[_ ]INFO|NOT[_ ]SUPPORTED)\b")
# In "Supported: no" and "Faithful: 0" the word is a field's name, and no verdict.
_END_OF_VALUE = r"[ \r]*+(?:$|[.,;!()/%]|[-–—]\s)"
_VALUE = re.compile(
    r"(?:[\s:,(–—-]*+(?:no|false|none(?: found| detected)?|not at all|n/a)"
    r"|:\s*+(?:\d+(?:\.\d+)?(?: out of \d+)?|yes(?=/)|yes or no|partially|partly"
    r"|un(?:clear|known|certain|likely)"
    rf"|maybe|low|not \w+|cannot (?:be )?\w+|[^\w\s]{{1,2}})){_END_OF_VALUE}",
    re.I | re.M,
)
_ONE_WORD = re.compile(rf":\s*+(\w+){_END_OF_VALUE}", re.M)
_FLAG = re.compile(
    r"(?:^|(?<=[.!] ))(?:[-•] )?(?:is[ _])?(?P<name>[a-z][a-z _]{0,30}?) ?[:=?]\s*+"
    rf"(?P<value>yes|no|true|false)(?!/| or\b)(?={_END_OF_VALUE}| (?:the|it|this|because|since|as)\b)",
    re.I | re.M,
)
_THOUGHT = r"(?:\w+:)?(?:think|thinking|thoughts?|scratchpad)"
_THINKING_BEGINS = re.compile(
    rf"[<◁]{_THOUGHT}[>▷]|\[think\]|<\|(?:begin_of_thought|start_thinking)\|>|<\|channel\|>analysis",
    re.I,
)
_THINKING_ENDS = re.compile(
    rf"[<◁]/{_THOUGHT}[>▷]|\[/think\]|<\|(?:end_of_thought|end_thinking)\|>"
    r"|<\|channel\|>final\s*(?:<\|constrain\|>\w+)?<\|message\|>|assistantfinal",
    re.I,
)
# gpt-oss's channel, where a server has dropped the special tokens around its name.
_BARE_ANALYSIS = re.compile(r"analysis[A-Z]")
_END_OF_TURN = re.compile(r"<\|(?:return|end)\|>$")
_REASONS = re.compile(r"<(reasoning|analysis|reflection|explanation)>.*?</\1>", re.I | re.S)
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
    text = _END_OF_TURN.sub("", _THINKING_ENDS.split(reply)[-1].strip())
    is_thinking = _THINKING_BEGINS.search(text) or _BARE_ANALYSIS.match(text)
    return "" if is_thinking or len(text) > _LONGEST_REPLY else text


def find_open_thinking(prompt: str) -> str | None:
    """Return the marker with which *prompt* ends, if it makes a model think before it answers."""
    markers = _THINKING_BEGINS.findall(prompt)
    return str(markers[-1]) if markers and prompt.rstrip().endswith(markers[-1]) else None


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
    text = _FLAG.sub(partial(_read_flag, meaning), _EMPHASIS.sub("", _REASONS.sub("\n", text)))
    lines = [line for line in map(str.strip, text.split("\n")) if line]
    if not lines:
        return None
    lines[0] = _without_lead_in(lines[0])
    opening = _CLAUSE_END.split(lines[0], maxsplit=1)[0]
    if not (first := _word(opening, meaning)):
        return _closing_word(lines, meaning)
    rest = "\n".join(lines)[len(opening) :]
    if _is_a_field(first, rest, meaning) or (not label_named(first) and _DECLINING.search(text)):
        return None
    if _is_belied(first, _SENTENCE_END.split(rest.replace("\n", ". ").lstrip(".! "))[:2], meaning):
        return None
    return first if _stands_alone(first, rest, meaning) else None


def _read_flag(meaning: Meaning, flag: re.Match[str]) -> str:
    """Turn "Grounded: false" into the label that it amounts to, where there is just one."""
    name, label = flag["name"], meaning(flag["name"])
    if label is None or name.lower() in _INTERJECTIONS:
        return flag[0]
    if flag["value"].lower() in ("yes", "true"):
        return f"{name}."
    if label is Label.SUPPORTS:
        return f"{Label.NOT_SUPPORTED}."
    # What is not refuted, or not partly supported, may still be unsupported.
    return f"{Label.SUPPORTS}." if name.lower().startswith("hallucinat") else flag[0]


def _is_a_field(first: str, rest: str, meaning: Meaning) -> bool:
    value = None if _SHOUTED.fullmatch(first) else _ONE_WORD.match(rest)
    return bool(_VALUE.match(rest) or (value and not meaning(value[1])))


def _is_belied(word: str, sentences: list[str], meaning: Meaning) -> bool:
    """Whether *word* is a yes or a no, and the nearest of *sentences* to take a side is against it."""
    if word.lower() not in _INTERJECTIONS:
        return False
    for sentence in sentences:
        if (side := find_side(sentence)) is not None:
            is_denied = sentence.endswith(("?", ":")) and word.lower() in ("no", "false")
            return (side != is_denied) != (meaning(word) is Label.SUPPORTS)
    return False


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
    if _is_belied(last, before[-1:], meaning):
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
