"""Helpers that rewrite one evidence sentence and leave every other character as it was."""

import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import takewhile
from operator import eq
from random import Random

from adversem_core.amr.declined import Declined
from adversem_core.amr.syntax.words import Word
from adversem_core.amr.verbalizer.draft import substitute_words
from adversem_core.attacks.base import EvidenceEdit, ParsedTarget
from adversem_core.attacks.evidence.relevance import is_anaphoric, split_clear_title, stem_text
from adversem_core.attacks.evidence.statements import ParsedEvidence, Statement
from adversem_core.labels import Effect
from adversem_core.text.sentences import split_sentences

#: A statement's text, and that text rewritten if it could be.
SentenceRewrite = tuple[str, str | None]

_MAX_STATEMENTS = 3


def select_statements(evidence: ParsedEvidence, claim: str) -> Iterator[Statement]:
    """Yield the few statements most likely to decide the claim, if well parsed and not repeated."""
    for statement in evidence.statements[:_MAX_STATEMENTS]:
        is_sure = statement.parse.doubt is None and evidence.text.count(statement.text) == 1
        if is_sure and stem_text(claim) & stem_text(statement.text):
            yield statement


def replace_sentence(evidence: ParsedEvidence, old: str, new: str) -> list[str]:
    """Return the passages with the sentence *old* replaced by *new*."""
    return [passage.replace(old, new) for passage in evidence.passages]


def replace_words(statement: Statement, replacements: Mapping[Word, str]) -> str | None:
    """Return the statement's text with the words replaced, or None if a bracket is in the way."""
    return restore_brackets(statement, substitute_words(statement.parse.sentence, replacements))


def restore_brackets(statement: Statement, rewritten: str) -> str | None:
    """Apply a rewrite of the parsed text, which has no brackets, to the statement's full text.

    Return None if a bracket lies in the changed span, since it belongs to the word before it.
    """
    old, new = (re.findall(r"\w+|\W", text) for text in (statement.parse.text, rewritten))
    head = sum(takewhile(bool, map(eq, old, new)))
    tail = sum(takewhile(bool, map(eq, old[head:][::-1], new[head:][::-1])))
    # Keep a word of context on either side, to locate the change in the full text.
    head, tail = max(0, head - 2), max(0, tail - 2)
    before, after = ("".join(each[head : len(each) - tail]) for each in (old, new))
    return statement.text.replace(before, after) if statement.text.count(before) == 1 else None


def is_antecedent(evidence: ParsedEvidence, statement: Statement) -> bool:
    """Return whether the next sentence may refer back to the statement, making reordering unsafe."""
    rest, _, following = evidence.text.partition(statement.text)[2].partition("\n")
    if not rest.strip():
        title, rest = split_clear_title(following.partition("\n")[0])
        if title:
            return False
    return any(map(is_anaphoric, split_sentences(rest[:2_000])[:1]))


def choose_rewrite(
    target: ParsedTarget,
    options: Iterable[SentenceRewrite],
    effect: Effect,
    random: Random,
    reason: str,
) -> EvidenceEdit:
    """Return an edit for a random option that changes its sentence, or decline with *reason*."""
    if not (fitting := [(old, new) for old, new in options if new and new != old]):
        raise Declined(reason)
    old, new = random.choice(fitting)
    return EvidenceEdit(replace_sentence(target.evidence, old, new), effect, new)
