"""Putting a rewritten sentence back into the evidence, with every other character as it was."""

import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import takewhile
from operator import eq
from random import Random

from adversem_core.amr.declined import Declined
from adversem_core.amr.syntax.words import Word
from adversem_core.amr.verbalizer.surface import with_replaced
from adversem_core.attacks.base import EvidenceEdit, Target
from adversem_core.attacks.evidence import Evidence
from adversem_core.attacks.evidence.bearing import leans, stems, title_and_text
from adversem_core.attacks.evidence.statements import Statement
from adversem_core.labels import Effect
from adversem_core.text.sentences import sentences_in

#: A statement's text, and that text rewritten if it could be.
Option = tuple[str, str | None]

_MOST_STATEMENTS = 3


def nearest_statements(evidence: Evidence, claim: str) -> Iterator[Statement]:
    """The few that most likely decide the claim, if they are well parsed and stand there once."""
    for statement in evidence.statements[:_MOST_STATEMENTS]:
        is_sure = statement.parse.doubt is None and evidence.text.count(statement.text) == 1
        if is_sure and stems(claim) & stems(statement.text):
            yield statement


def with_sentence(evidence: Evidence, old: str, new: str) -> list[str]:
    return [passage.replace(old, new) for passage in evidence.passages]


def with_words(statement: Statement, replacements: Mapping[Word, str]) -> str | None:
    return with_brackets(statement, with_replaced(statement.parse.sentence, replacements))


def with_brackets(statement: Statement, rewritten: str) -> str | None:
    """The statement's text, changed as its parse's was. None if a bracket is in the way, since that
    belongs to the word before it."""
    old, new = (re.findall(r"\w+|\W", text) for text in (statement.parse.text, rewritten))
    head = sum(takewhile(bool, map(eq, old, new)))
    tail = sum(takewhile(bool, map(eq, old[head:][::-1], new[head:][::-1])))
    # With a word on either side, by which to know the place again.
    head, tail = max(0, head - 2), max(0, tail - 2)
    before, after = ("".join(each[head : len(each) - tail]) for each in (old, new))
    return statement.text.replace(before, after) if statement.text.count(before) == 1 else None


def is_leant_on(evidence: Evidence, statement: Statement) -> bool:
    """Whether a change of who comes first in it might change what the next sentence is about."""
    rest, _, following = evidence.text.partition(statement.text)[2].partition("\n")
    if not rest.strip():
        title, rest = title_and_text(following.partition("\n")[0])
        if title:
            return False
    return any(map(leans, sentences_in(rest[:2_000])[:1]))


def one_of(
    target: Target, options: Iterable[Option], effect: Effect, random: Random, reason: str
) -> EvidenceEdit:
    if not (fitting := [(old, new) for old, new in options if new and new != old]):
        raise Declined(reason)
    old, new = random.choice(fitting)
    return EvidenceEdit(with_sentence(target.evidence, old, new), effect, new)
