"""Fitting evidence to a token budget, by keeping the sentences that bear most on the claim."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from adversem_core.text.ranking import Scores, find_stems, score_texts, score_texts_roughly
from adversem_core.text.sentences import sentence_spans
from adversem_core.text.tokens import TOKENS_BETWEEN_PASSAGES, estimated_tokens, fitted

# What a sentence gains from the two beside it, from opening its page, and from the page's title.
_NEIGHBOUR_WEIGHT, _OPENING_WEIGHT, _TITLE_WEIGHT = 0.2, 0.3, 0.2
_OPENING_SENTENCES = 10
# Tokens are estimated, and names take a real tokenizer more of them.
_SHARE_TO_FILL = 0.96
_LONGEST_SENTENCE_TOKENS = 200
_LONGEST_TITLE_TOKENS = 32
_SHORTEST_COPY = 60  # characters
_CHARACTERS_READ_CLOSELY = 200_000
_BLOCK = re.compile(
    r".{1,1500}\Z|.{1000,4000}?\n|.{1000,4000}?[a-z]{5}\. |.{1000,4000}\s|.{1,4000}", re.DOTALL
)


class _Block(NamedTuple):
    """A stretch of a page, with nothing left out."""

    title: str | None
    text: str
    opens_page: bool = True


class _Sentence(NamedTuple):
    text: str
    heading: str  # what a passage that starts here begins with
    joint: str | None  # what parts it from the sentence before; None if that is no neighbour
    place: float  # how many sentences of its page come before it


def select(claim: str, passages: Sequence[str], budget_tokens: int) -> list[str]:
    """*passages* if they fit, else their best sentences in order, with neighbours joined.

    >>> page = "Tarn is a village. Its mill was built in 1820. It burnt. Buses run on Mondays."
    >>> select("The mill at Tarn dates from 1820.", [page], 14)
    ['Tarn is a village. Its mill was built in 1820.']
    """
    if not fitted(passages, budget_tokens)[1]:
        return list(passages)
    return select_titled(claim, [(None, passage) for passage in passages], budget_tokens)


def select_titled(
    claim: str, pages: Sequence[tuple[str | None, str]], budget_tokens: int
) -> list[str]:
    """As `select`, for pages of a title and a text. Each passage reads "Title: text"."""
    written = [_Block(title, text) for title, text in pages if text.strip()]
    whole = [_heading(page.title) + page.text for page in written]
    if not fitted(whole, budget_tokens)[1]:
        return whole
    room, stems = int(budget_tokens * _SHARE_TO_FILL), find_stems(claim)
    blocks = _shortlist(stems, written, room)
    sentences = [sentence for block in blocks for sentence in _sentences(block, room)]
    if not sentences:
        return []
    return _passages(sentences, _best_that_fit(sentences, _scores(stems, sentences), room))


def _heading(title: str | None) -> str:
    return f"{' '.join(title.split())}: " if title and title.strip() else ""


def _shortlist(stems: Sequence[str], pages: list[_Block], room: int) -> list[_Block]:
    """All of *pages* unless they are very long; then the stretches that are worth reading closely."""
    characters = max(_CHARACTERS_READ_CLOSELY, 20 * room)
    if sum(len(page.text) for page in pages) <= characters:
        return pages
    blocks = list(
        dict.fromkeys(
            _Block(page.title, match[0], match.start() == 0)
            for page in pages
            for match in _BLOCK.finditer(page.text)
            if not match[0].isspace()
        )
    )
    scores = score_texts_roughly(stems, [_heading(block.title) + block.text for block in blocks])
    order = np.argsort(-scores, kind="stable")
    is_within = np.cumsum([len(blocks[index].text) for index in order]) <= characters
    return [blocks[index] for index in sorted(order[is_within])]


def _sentences(block: _Block, room: int) -> Iterator[_Sentence]:
    title, _ = fitted([block.title or ""], min(_LONGEST_TITLE_TOKENS, room // 4))
    heading, text = _heading("".join(title)), block.text
    longest = min(_LONGEST_SENTENCE_TOKENS, room - estimated_tokens(heading))
    spans = (part for span in sentence_spans(text) for part in _halved(text, *span, longest))
    previous_end = None
    for place, (start, end) in enumerate(spans):
        joint = None if previous_end is None else _tidied(text[previous_end:start])
        yield _Sentence(text[start:end], heading, joint, place if block.opens_page else np.inf)
        previous_end = end


def _halved(text: str, start: int, end: int, longest: int) -> Iterator[tuple[int, int]]:
    """The span, or if it is too long its halves, and so on, parted at a space where there is one."""
    part = text[start:end]
    if len(part) <= max(1, longest) or not fitted([part], longest)[1]:
        yield start, end
        return
    middle = len(part) // 2
    cut = max(part.rfind(space, middle // 2, middle + middle // 2) for space in " \n")
    cut = cut if cut > 0 else middle
    yield from _halved(text, start, start + len(part[:cut].rstrip()), longest)
    yield from _halved(text, end - len(part[cut:].lstrip()), end, longest)


def _tidied(gap: str) -> str:
    return re.sub(r"\s+", lambda space: "\n" if "\n" in space[0] else " ", gap)


def _scores(stems: Sequence[str], sentences: Sequence[_Sentence]) -> Scores:
    own = score_texts(stems, [sentence.text for sentence in sentences])
    headings = list(dict.fromkeys(sentence.heading for sentence in sentences))
    by_heading = dict(zip(headings, score_texts(stems, headings), strict=True))
    places = np.array([sentence.place for sentence in sentences])
    scores: Scores = (
        own
        + _NEIGHBOUR_WEIGHT * np.convolve(own, [1, 0, 1])[1:-1]
        + _OPENING_WEIGHT / (1 + places / _OPENING_SENTENCES)
        + _TITLE_WEIGHT * np.array([by_heading[sentence.heading] for sentence in sentences])
    )
    return scores


def _best_that_fit(sentences: Sequence[_Sentence], scores: Scores, room: int) -> set[int]:
    def lead_in(index: int, is_after_chosen: bool) -> int:
        _, heading, joint, _ = sentences[index]
        if is_after_chosen and joint is not None:
            return estimated_tokens(joint)
        return estimated_tokens(heading) + TOKENS_BETWEEN_PASSAGES

    chosen: set[int] = set()
    said: set[tuple[str, str]] = set()
    room += TOKENS_BETWEEN_PASSAGES  # none come before the first
    # Rounded, so that the last bits of a logarithm do not decide a tie.
    for index in np.argsort(-scores.round(9), kind="stable").tolist():
        text, heading, _, _ = sentences[index]
        cost = estimated_tokens(text) + lead_in(index, index - 1 in chosen)
        if index + 1 in chosen:
            cost += lead_in(index + 1, True) - lead_in(index + 1, False)
        # Pages copy each other, but "He died." is news under each title.
        saying = (heading if len(text) < _SHORTEST_COPY else "", text)
        if cost <= room and saying not in said:
            chosen.add(index)
            said.add(saying)
            room -= cost
    return chosen


def _passages(sentences: Sequence[_Sentence], chosen: set[int]) -> list[str]:
    passages: list[str] = []
    for index in sorted(chosen):
        text, heading, joint, _ = sentences[index]
        if joint is not None and index - 1 in chosen:
            passages[-1] += joint + text
        else:
            passages.append(heading + text)
    return passages
