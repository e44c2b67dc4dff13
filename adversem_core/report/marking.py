"""What an edit changed in a sentence or a graph, and what matters in long evidence."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import groupby, takewhile
from operator import eq, itemgetter

_WORD = re.compile(r"[\w'’]+\s*|[^\w'’]\s*")
_GRAPH_TOKEN = re.compile(
    r'(?:"(?:[^"\\]|\\.)*"|\(\s*[^\s/()]+\s*/\s*[^\s()]+|[^\s()]+|.)\s*', re.S
)
_NODE = re.compile(r"\(\s*([^\s/()]+)\s*/\s*([^\s()]+)")
_GAP = "[…]"
_LONGEST_PIECE = 2_000
_MOST_WORDS_COMPARED = 1_000

#: A text in pieces: one that is unchanged, one that is changed, and so on in turn.
Marked = list[str]


def marked_words(before: str, after: str) -> tuple[Marked, Marked]:
    """
    >>> marked_words("It is red.", "It is not red.")
    (['It is red.'], ['It is ', 'not', ' red.'])
    """
    old, new = _WORD.findall(before), _WORD.findall(after)
    return _marked(old, new, *([word.strip().casefold() for word in each] for each in (old, new)))


def marked_evidence(before: Sequence[str], after: Sequence[str]) -> tuple[Marked, Marked]:
    """A passage to a line. Long evidence is compared by its ends alone, and shown in part.

    >>> marked_evidence(["It opened in 1950."], ["It opened in 1954."])[1]
    ['It opened in ', '1954', '.']
    """
    old, new = (_WORD.findall("\n".join(each)) for each in (before, after))
    if len(old) + len(new) <= _MOST_WORDS_COMPARED:
        return _marked(old, new, *([word.strip() for word in each] for each in (old, new)))
    head, tail = _shared_ends(old, new)
    removed, added = (set(range(head, len(each) - tail)) for each in (old, new))
    return _pieces(old, removed), _pieces(new, added)


def marked_graphs(before: str, after: str) -> tuple[Marked, Marked]:
    """Nodes are compared by their concepts, since a second parse may name them otherwise.

    >>> marked_graphs("(w / win-01 :ARG0 (i / i))", "(x / win-01 :ARG0 (i / i) :polarity -)")[1]
    ['(x / win-01 :ARG0 (i / i) ', ':polarity -', ')']
    """
    old, new = _GRAPH_TOKEN.findall(before), _GRAPH_TOKEN.findall(after)
    return _marked(old, new, _meanings(old, before), _meanings(new, after))


def _meanings(tokens: Sequence[str], graph: str) -> list[str]:
    concepts = dict(_NODE.findall(graph))
    bare = (_NODE.sub(r"(\2", token.strip()) for token in tokens)
    return [concepts.get(token, token) for token in bare]


def _marked(
    old: Sequence[str], new: Sequence[str], old_keys: Sequence[str], new_keys: Sequence[str]
) -> tuple[Marked, Marked]:
    # Matching is quadratic, and most edits are local.
    head, tail = _shared_ends(old_keys, new_keys)
    middles = (old_keys[head : len(old) - tail], new_keys[head : len(new) - tail])
    changes = [op for op in SequenceMatcher(None, *middles).get_opcodes() if op[0] != "equal"]
    return (
        _pieces(old, {head + n for _, start, end, _, _ in changes for n in range(start, end)}),
        _pieces(new, {head + n for _, _, _, start, end in changes for n in range(start, end)}),
    )


def _shared_ends(one: Sequence[str], other: Sequence[str]) -> tuple[int, int]:
    """How many tokens both start with, and how many of the rest both end with."""
    head = _shared_start(one, other)
    return head, _shared_start(one[head:][::-1], other[head:][::-1])


def _shared_start(one: Sequence[str], other: Sequence[str]) -> int:
    return sum(1 for _ in takewhile(bool, map(eq, one, other)))


def _pieces(tokens: Sequence[str], changed: set[int]) -> Marked:
    runs = [("", False)]
    for place, token in enumerate(tokens):
        word = token.rstrip()
        space = token[len(word) :]
        # A bracket that merely closes a new node is no news, and neither is an indent.
        runs.append((word, place in changed and (word != ")" or runs[-1][1])))
        runs.append((space, runs[-1][1] and place + 1 in changed and "\n" not in space))
    pieces = groupby([runs[0], *filter(itemgetter(0), runs)], key=itemgetter(1))
    return [_without_middle("".join(text for text, _ in run)) for _, run in pieces]


def _without_middle(text: str) -> str:
    half = _LONGEST_PIECE // 2
    return text if len(text) <= _LONGEST_PIECE else f"{text[:half]} {_GAP} {text[-half:]}"


def excerpt(passages: Sequence[str], claim: str, most_characters: int) -> list[str]:
    """The passages; if they are too long, the sentences that share most words with the claim.

    >>> excerpt(["Owls hunt at night. Bees make honey. Cats purr."], "Bees sting.", 20)
    ['[…] Bees make honey. […]']
    """
    if sum(len(passage) + 1 for passage in passages) <= most_characters:
        return list(passages)
    sentences = [s for passage in passages for s in re.split(r"(?<=[.!?])\s+|\n+", passage) if s]
    wanted = _words(claim)
    ranked = sorted(range(len(sentences)), key=lambda i: -len(wanted & _words(sentences[i])))
    chosen: dict[int, str] = {}
    room = most_characters
    for place in ranked:
        if chosen and len(sentences[place]) > room:
            break
        sentence = sentences[place]
        chosen[place] = sentence if len(sentence) <= room else f"{sentence[:room]} {_GAP}"
        room -= len(sentence) + len(_GAP)
    shown = (chosen.get(place, _GAP) for place in range(len(sentences)))
    return [" ".join(text for text, _ in groupby(shown))]


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w{3,}", text.casefold()))
