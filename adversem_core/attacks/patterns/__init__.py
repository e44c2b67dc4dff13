"""Phrases that can be moved or dropped, found the same way in a claim and in its evidence."""

from collections.abc import Sequence

from adversem_core.amr.syntax.words import Sentence, Word

Replacements = dict[Word, str]


def replacing(old: Sequence[Word], text: str = "") -> Replacements:
    return {word: "" if place else text for place, word in enumerate(old)}


def swapping(sentence: Sentence, one: Sequence[Word], other: Sequence[Word]) -> Replacements:
    return replacing(one, sentence.text_of(list(other))) | replacing(
        other, sentence.text_of(list(one))
    )
