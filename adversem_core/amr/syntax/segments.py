"""Grouping tokens into names, dates and numbers, before the sentence is parsed.

Titles are what most misleads a small parser: "Never Let Me Go" holds a negation and two verbs.
Each group is handed to it as one plain stand-in word.
"""

from dataclasses import dataclass

from adversem_core.amr.gazetteer import COUNTRY_BY_ADJECTIVE
from adversem_core.amr.syntax.clues import Clues
from adversem_core.amr.syntax.names import NameFinder
from adversem_core.amr.syntax.tokens import Tokens
from adversem_core.amr.syntax.words import Kind
from adversem_core.amr.values import SCALES, read_number


@dataclass(frozen=True, slots=True)
class Segment:
    start: int
    end: int
    kind: Kind
    entity: str
    opens_sentence: bool


def segment(tokens: Tokens, clues: Clues) -> list[Segment]:
    names, segments, at = NameFinder(tokens, clues), [], 0
    while at < len(tokens.words):
        stop, kind = _next(tokens, names, at)
        entity = next(filter(None, reversed(tokens.entities[at:stop])), "")
        segments.append(
            Segment(tokens.starts[at], tokens.end(stop), kind, entity, tokens.opens_sentence(at))
        )
        at = stop
    return segments


def _next(tokens: Tokens, names: NameFinder, at: int) -> tuple[int, Kind]:
    if title := names.sure_title(at):
        return title, Kind.NAME
    if date := tokens.ending_at.get(tokens.dates.get(tokens.starts[at], -1)):
        return date, Kind.DATE
    stop = tokens.compound(at)
    if read_number(tokens.span(at, stop)) is not None:
        while tokens.word(stop) in SCALES:
            stop += 1
        return stop, Kind.NUMBER
    if nationality := _nationality(tokens, at):
        return nationality, Kind.PLAIN
    if name := names.name(at):
        return name, Kind.NAME
    return stop, Kind.PLAIN


def _nationality(tokens: Tokens, at: int) -> int | None:
    """The end of an adjective such as "South African", which a parser must see as one."""
    for stop in (at + 2, tokens.compound(at)):
        if stop > len(tokens.words) or not tokens.word(at)[0].isupper():
            continue
        parts = tokens.span(at, stop).split("-")
        is_adjective = parts[0] in COUNTRY_BY_ADJECTIVE or (
            stop == at + 1
            and tokens.entities[at] in {"NORP", "LANGUAGE"}
            and not tokens.opens_sentence(at)
            and tokens.tag(at) == "JJ"
        )
        follows_article = tokens.word(at - 1) in {"a", "an"} or tokens.word(at - 1).isdigit()
        if is_adjective and (follows_article or not tokens.is_capitalised(stop)):
            return stop
    return None
