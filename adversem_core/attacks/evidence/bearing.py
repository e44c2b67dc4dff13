"""Which sentences of the evidence may bear on a claim, and which lean on the one before them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from adversem_core.amr.english import words
from adversem_core.amr.gazetteer import continents_in
from adversem_core.amr.parser.phrases import is_date
from adversem_core.amr.syntax.clues import bare_title, split_title
from adversem_core.amr.syntax.scope import asserts_parts
from adversem_core.amr.syntax.words import Kind, Sentence, Word
from adversem_core.amr.values import read_number
from adversem_core.text.ranking import stem_words
from adversem_core.text.sentences import sentence_spans

_EMPTY_WORDS = words(
    "a an the is are was were be been being has have had do does did of in on at by to for from "
    "with as that who which whose and or but it its he his him she her they their them this s not"
)
_VERBS = words("is are was were has have had been include includes said")
_TOKEN = re.compile(r"\d[\d,.]*\d|\w+")
_PLACES_AND_PEOPLES = words("GPE LOC NORP LANGUAGE")
_COMPARING = words("before after since until than over under least most about around between")

_PRONOUN = re.compile(r"\b(?:he|she|it|they|him|them)\b|^\W*(?:\w+ )?(?:his|her|its|their)\b", re.I)
_PERSONAL = re.compile(r"\b(?:he|him|his|she|her)\b", re.I)
_POINTER = re.compile(
    r"\b(?:this|these|those|such(?! as)|same|former|latter|other|others|another|both|also|too|then|"
    r"later|earlier|afterwards?|subsequently|previously|again|instead|however|therefore|thus|here|"
    r"meanwhile|above|below|following|next|that (?:year|day|time|month)|there(?! is| are| was| were))\b"
    r"|^\W*(?:that|but|and|so|yet|yes|no|first|second|finally|after|before|since|in addition|as a)\b",
    re.I,
)
_DESCRIPTION = re.compile(r"(?:^|, )[Tt]he [a-z]|^[a-z]|^\W*(?:I|We|You)\b")


def stems(text: str) -> set[str]:
    """Return stems cut to four letters, so that "director" matches "directs".

    A missed match can make a label wrong, while a false one only costs a variant.

    >>> sorted(stems("The director of 1,200 films directs."))
    ['1200', 'dire', 'film']
    """
    tokens = (token for token in _TOKEN.findall(text.casefold()) if token not in _EMPTY_WORDS)
    return {t.replace(",", "") if t[0].isdigit() else t[:4] for t in stem_words(tokens)}


def leans(sentence: str, under_title: bool = False) -> bool:
    """Whether it may need the sentence before it. A title tells who "she" or "the film" is.

    >>> leans("Roth made his debut."), leans("He left."), leans("He left.", under_title=True)
    (False, True, False)
    """
    needs_subject = has_pronoun(sentence) or _DESCRIPTION.search(sentence)
    return bool(_POINTER.search(sentence) or (needs_subject and not under_title))


def title_and_text(passage: str) -> tuple[str | None, str]:
    """With no title unless it is surely one, and not a sentence that runs on past a colon.

    >>> [title_and_text(p)[0] for p in ("Inner core: It is hot.", "He wrote two books: A and B.")]
    ['Inner core', None]
    """
    title, text = split_title(passage)
    plain = [word for word in bare_title(title or "").split() if word.islower()]
    if title and (has_pronoun(title) or len(set(plain) - _EMPTY_WORDS) > 1 or {*plain} & _VERBS):
        return None, passage
    return title, text


def has_pronoun(sentence: str) -> bool:
    return bool(_PRONOUN.search(sentence))


def anchors(claim: Sentence) -> list[Word]:
    """Names and figures without which no evidence can state the claim.

    Not places, acronyms, small numbers or bounds, which other words can imply, nor anything in a
    claim that silence might bear out.
    """
    if not asserts_parts(claim):
        return []
    is_compared = any(word.lower in _COMPARING for word in claim.words)
    return [
        word
        for word in claim.words
        if (_is_proper_name(word) if word.is_name else _is_figure(word) and not is_compared)
    ]


def _is_proper_name(word: Word) -> bool:
    is_place = word.entity in _PLACES_AND_PEOPLES or continents_in(word.text)
    return not is_place and not re.search(r"\b[A-Z.]{2,}\b", word.text) and bool(stems(word.text))


def _is_figure(word: Word) -> bool:
    value = read_number(word.text) if word.kind is Kind.NUMBER else None
    is_exact = value is not None and value > 12 and value % 10 != 0
    return (is_date(word) or is_exact) and bool(re.search(r"\d\b", word.text))


def has_lost(anchor: Word, before: Sequence[str], after: Sequence[str]) -> bool:
    """Whether the evidence had it, and now has no word of it, nor its initials."""
    own, left = stems(anchor.text), " ".join(after)
    initials = "".join(word[0] for word in anchor.text.split() if word[0].isupper())
    is_abbreviated = len(initials) > 1 and initials in left
    return own <= stems(" ".join(before)) and own.isdisjoint(stems(left)) and not is_abbreviated


@dataclass(frozen=True, slots=True)
class Piece:
    """A sentence of a passage; or all of it, if it holds a question that the rest answers."""

    passage: int
    title: str | None
    #: With the list marker or line break before it.
    text: str


def pieces_of(passages: Sequence[str]) -> Iterator[Piece]:
    for number, passage in enumerate(passages):
        title, body = title_and_text(passage)
        ends = [] if "?" in passage else [end for _, end in sentence_spans(body)[:-1]]
        for start, end in zip([0, *ends], [*ends, len(body)], strict=True):
            yield Piece(number, title, body[start:end])


def passages_of(pieces: Sequence[Piece]) -> list[str]:
    bodies: dict[tuple[int, str | None], str] = {}
    for piece in pieces:
        key = piece.passage, piece.title
        bodies[key] = bodies.get(key, "") + piece.text
    return [f"{title}: " * bool(title) + body.strip() for (_, title), body in bodies.items()]


def without_support(claim: Sentence, passages: Sequence[str]) -> tuple[list[str], str] | None:
    """What can stay of the evidence if nothing is to state the claim, and what must go.

    A sentence stays only if it shares no more than one name with the claim, and does not lean on one
    that goes. None unless something stays, and either an anchor of the claim has gone altogether,
    or one sentence had nearly all of its words and what stays has none.
    """
    pieces, claimed, options = list(pieces_of(passages)), stems(claim.text), []
    found = [stems(f"{piece.title or ''} {piece.text}") & claimed for piece in pieces]
    is_quoted = len(claimed) > 2 and any(len(each) >= 0.75 * len(claimed) for each in found)
    for topic in [set(), *(stems(word.text) for word in claim.words if word.is_name)]:
        kept: list[Piece] = []
        gone: list[Piece] = []
        for piece, shared in zip(pieces, found, strict=True):
            follows_gap = not kept or (gone and pieces[len(kept) + len(gone) - 1] is gone[-1])
            dangles = follows_gap and leans(piece.text.strip(), under_title=bool(piece.title))
            dangles = dangles or bool(
                not piece.title and (gone or not kept) and _PERSONAL.search(piece.text)
            )
            (kept if shared <= topic and not dangles else gone).append(piece)
        left = passages_of(kept)
        is_lost = any(has_lost(anchor, passages, left) for anchor in anchors(claim))
        if kept and (is_lost or (is_quoted and not topic and asserts_parts(claim))):
            options.append((left, " ".join(passages_of(gone))))
    return min(options, key=lambda option: len(option[1]), default=None)
