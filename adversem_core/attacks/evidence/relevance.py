"""Tests of which evidence sentences are relevant to a claim, and which are anaphoric."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from adversem_core.amr.english import to_word_set
from adversem_core.amr.gazetteer import find_continents
from adversem_core.amr.parser.phrases import is_date
from adversem_core.amr.syntax.clues import split_title, strip_disambiguator
from adversem_core.amr.syntax.scope import asserts_parts
from adversem_core.amr.syntax.words import Kind, ParsedSentence, Word
from adversem_core.amr.values import read_number
from adversem_core.text.ranking import stem_words
from adversem_core.text.sentences import find_sentence_spans

_STOP_WORDS = to_word_set(
    "a an the is are was were be been being has have had do does did of in on at by to for from "
    "with as that who which whose and or but it its he his him she her they their them this s not"
)
_VERBS = to_word_set("is are was were has have had been include includes said")
_TOKEN = re.compile(r"\d[\d,.]*\d|\w+")
_PLACES_AND_PEOPLES = to_word_set("GPE LOC NORP LANGUAGE")
_COMPARISON_WORDS = to_word_set(
    "before after since until than over under least most about around between"
)

_PRONOUN = re.compile(r"\b(?:he|she|it|they|him|them)\b|^\W*(?:\w+ )?(?:his|her|its|their)\b", re.I)
_PERSONAL = re.compile(r"\b(?:he|him|his|she|her)\b", re.I)
_BACK_REFERENCE = re.compile(
    r"\b(?:this|these|those|such(?! as)|same|former|latter|other|others|another|both|also|too|then|"
    r"later|earlier|afterwards?|subsequently|previously|again|instead|however|therefore|thus|here|"
    r"meanwhile|above|below|following|next|that (?:year|day|time|month)|there(?! is| are| was| were))\b"
    r"|^\W*(?:that|but|and|so|yet|yes|no|first|second|finally|after|before|since|in addition|as a)\b",
    re.I,
)
_DESCRIPTION = re.compile(r"(?:^|, )[Tt]he [a-z]|^[a-z]|^\W*(?:I|We|You)\b")


def stem_text(text: str) -> set[str]:
    """Return stems cut to four letters, so that "director" matches "directs".

    A missed match can make a label wrong, while a false one only costs a variant.

    >>> sorted(stem_text("The director of 1,200 films directs."))
    ['1200', 'dire', 'film']
    """
    tokens = (token for token in _TOKEN.findall(text.casefold()) if token not in _STOP_WORDS)
    return {t.replace(",", "") if t[0].isdigit() else t[:4] for t in stem_words(tokens)}


def is_anaphoric(sentence: str, under_title: bool = False) -> bool:
    """Return whether the sentence may depend on the one before. A title resolves "she" or "the film".

    >>> is_anaphoric("Roth made his debut."), is_anaphoric("He left.")
    (False, True)
    >>> is_anaphoric("He left.", under_title=True)
    False
    """
    needs_subject = has_pronoun(sentence) or _DESCRIPTION.search(sentence)
    return bool(_BACK_REFERENCE.search(sentence) or (needs_subject and not under_title))


def split_clear_title(passage: str) -> tuple[str | None, str]:
    """Split off the passage's title, unless it may be a sentence that runs on past a colon.

    >>> [split_clear_title(p)[0] for p in ("Inner core: It is hot.", "He wrote two books: A and B.")]
    ['Inner core', None]
    """
    title, text = split_title(passage)
    plain = [word for word in strip_disambiguator(title or "").split() if word.islower()]
    if title and (has_pronoun(title) or len(set(plain) - _STOP_WORDS) > 1 or {*plain} & _VERBS):
        return None, passage
    return title, text


def has_pronoun(sentence: str) -> bool:
    """Return whether the sentence has a third-person pronoun or opens with a possessive one."""
    return bool(_PRONOUN.search(sentence))


def find_key_terms(claim: ParsedSentence) -> list[Word]:
    """Return the names and figures that any evidence must have in order to state the claim.

    Places, acronyms, small numbers and bounds are left out, because other words can imply them. So
    is everything in a claim that the evidence might support by saying nothing.
    """
    if not asserts_parts(claim):
        return []
    is_compared = any(word.lower in _COMPARISON_WORDS for word in claim.words)
    return [
        word
        for word in claim.words
        if (_is_proper_name(word) if word.is_name else _is_figure(word) and not is_compared)
    ]


def _is_proper_name(word: Word) -> bool:
    is_place = word.entity in _PLACES_AND_PEOPLES or find_continents(word.text)
    return (
        not is_place and not re.search(r"\b[A-Z.]{2,}\b", word.text) and bool(stem_text(word.text))
    )


def _is_figure(word: Word) -> bool:
    value = read_number(word.text) if word.kind is Kind.NUMBER else None
    is_exact = value is not None and value > 12 and value % 10 != 0
    return (is_date(word) or is_exact) and bool(re.search(r"\d\b", word.text))


def is_term_lost(term: Word, before: Sequence[str], after: Sequence[str]) -> bool:
    """Return whether the evidence had the term before, and has neither its words nor initials after."""
    own, left = stem_text(term.text), " ".join(after)
    initials = "".join(word[0] for word in term.text.split() if word[0].isupper())
    is_abbreviated = len(initials) > 1 and initials in left
    return (
        own <= stem_text(" ".join(before))
        and own.isdisjoint(stem_text(left))
        and not is_abbreviated
    )


@dataclass(frozen=True, slots=True)
class PassageSentence:
    """A sentence of a passage, or the whole passage if it holds a question that the rest answers."""

    passage: int
    title: str | None
    #: The text includes any list marker or line break before it.
    text: str


def split_passages(passages: Sequence[str]) -> Iterator[PassageSentence]:
    """Split the passages into sentences that `join_passages` can put together again."""
    for number, passage in enumerate(passages):
        title, body = split_clear_title(passage)
        ends = [] if "?" in passage else [end for _, end in find_sentence_spans(body)[:-1]]
        for start, end in zip([0, *ends], [*ends, len(body)], strict=True):
            yield PassageSentence(number, title, body[start:end])


def join_passages(sentences: Sequence[PassageSentence]) -> list[str]:
    """Rebuild passages, with their titles, from the given sentences."""
    bodies: dict[tuple[int, str | None], str] = {}
    for sentence in sentences:
        key = sentence.passage, sentence.title
        bodies[key] = bodies.get(key, "") + sentence.text
    return [f"{title}: " * bool(title) + body.strip() for (_, title), body in bodies.items()]


def remove_support(claim: ParsedSentence, passages: Sequence[str]) -> tuple[list[str], str] | None:
    """Return the passages with all support for the claim removed, and the text that was removed.

    A sentence stays only if it shares at most one name with the claim and does not refer back to a
    removed one. The result is None unless something stays, and either a key term of the claim has
    gone altogether, or one sentence had nearly all the claim's words and what stays has none.
    """
    sentences, claimed, options = list(split_passages(passages)), stem_text(claim.text), []
    found = [stem_text(f"{each.title or ''} {each.text}") & claimed for each in sentences]
    is_quoted = len(claimed) > 2 and any(len(each) >= 0.75 * len(claimed) for each in found)
    for topic in [set(), *(stem_text(word.text) for word in claim.words if word.is_name)]:
        kept: list[PassageSentence] = []
        removed: list[PassageSentence] = []
        for sentence, shared in zip(sentences, found, strict=True):
            previous = sentences[len(kept) + len(removed) - 1]
            follows_gap = not kept or (removed and previous is removed[-1])
            text, is_titled = sentence.text.strip(), bool(sentence.title)
            has_lost_person = not is_titled and (removed or not kept) and _PERSONAL.search(text)
            dangles = has_lost_person or (follows_gap and is_anaphoric(text, under_title=is_titled))
            (kept if shared <= topic and not dangles else removed).append(sentence)
        left = join_passages(kept)
        is_lost = any(is_term_lost(term, passages, left) for term in find_key_terms(claim))
        if kept and (is_lost or (is_quoted and not topic and asserts_parts(claim))):
            options.append((left, " ".join(join_passages(removed))))
    return min(options, key=lambda option: len(option[1]), default=None)
