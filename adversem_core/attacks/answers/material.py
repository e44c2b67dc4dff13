"""What an answer's attacks may borrow from the other rows of its log.

Each index keeps a bounded number of entries for a word, so the cost grows in step with the log.
"""

import re
from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from heapq import nlargest
from itertools import chain, islice
from typing import Generic, TypeVar

from adversem_core.amr.english import find_word_classes, to_word_set
from adversem_core.hashing import content_key
from adversem_core.records import Claim, Split
from adversem_core.text.markdown import strip_markup
from adversem_core.text.ranking import find_stems
from adversem_core.text.sentences import split_sentences

Entry = TypeVar("Entry")

_SENTENCES, _PASSAGES, _PER_WORD, _QUERY_WORDS = 10, 8, 40, 40
_MAX_PASSAGE = 2500
_MAX_CONTEXT_READ = 20_000
#: A split with fewer families also borrows from train. Train never borrows from the others.
_MIN_FAMILIES = 8

_ENDS_PHRASE = r"(?=[.,;]| (?:of|in|on|to|for|with|that|which|is|are|was|were)\b)"
_MODIFIED = re.compile(rf"(?<= )([a-z][a-z-]{{3,}}) (?=([a-z]{{3,}}){_ENDS_PHRASE})")
_JOINED = re.compile(r"\b([A-Za-z][a-z]{3,})(?=(?:, |,? and )([A-Za-z][a-z]{3,})(?:\.|;|,? and ))")
_CAUSE = re.compile(r"\b(?:due to|because of|thanks to|as a result of) [a-z][a-z -]{8,60}(?=\.$)")
_CONCLUSION = re.compile(
    r"(?<=, )(?:making (?:it|them)|ensuring|highlighting|showcasing|providing|offering|leading to|"
    r"resulting in|allowing for) [a-z][a-z -]{8,80}(?=\.$)"
)
#: These add nothing that a reader would check, or may follow from a number.
_VAGUE = to_word_set(
    "various different specific certain other several overall main same such particular general "
    "actual entire whole total single individual additional further many much more most less least "
    "some each every few multiple numerous large small high long short little great good huge vast "
    "major minor significant important relevant appropriate proper right correct possible potential "
    "available necessary current previous next last first second third final original initial "
    "recent early late former latter similar common typical usual normal regular basic primary key "
    "full real true clear simple wide broad only very own respective separate present future past "
    "likely exact direct average enough sufficient complete particular corresponding subsequent"
)


@dataclass(frozen=True, slots=True)
class Material:
    """Text from other rows. Nothing has yet shown that this row's evidence lacks it."""

    #: Sentences of other answers, the nearest in topic first.
    sentences: tuple[str, ...] = ()
    #: Phrases such as "due to heavy rain", and such as "making it easy to carry".
    causes: tuple[str, ...] = ()
    conclusions: tuple[str, ...] = ()
    #: A word of the answer, with an adjective that stood before it, or a word listed after it.
    modifiers: tuple[tuple[str, str], ...] = ()
    siblings: tuple[tuple[str, str], ...] = ()
    #: Passages on any topic.
    passages: tuple[str, ...] = ()


NO_MATERIAL = Material()


class MaterialIndex:
    """Finds each row's material in other families of its own split, so that no test text is trained on."""

    def __init__(self, claims: Iterable[Claim]) -> None:
        self._rows: dict[Split, list[Claim]] = defaultdict(list)
        for claim in claims:
            if claim.is_row:
                self._rows[claim.split].append(claim)
        self._pools: dict[Split, _Pool] = {}

    def find(self, claim: Claim) -> Material:
        """Return what *claim* may borrow."""
        if (split := claim.split) not in self._pools:
            rows = self._rows[split]
            if split is not Split.TRAIN and len({r.family_id for r in rows}) < _MIN_FAMILIES:
                rows = rows + self._rows[Split.TRAIN]
            self._pools[split] = _Pool(rows)
        return self._pools[split].find(claim)


class _Postings(Generic[Entry]):
    """The first few entries for each word, with their families, and how many there were."""

    def __init__(self) -> None:
        self._entries: dict[str, list[tuple[str, Entry]]] = defaultdict(list)
        self.counts = Counter[str]()

    def add(self, word: str, family: str, entry: Entry) -> None:
        self.counts[word] += 1
        if self.counts[word] <= _PER_WORD:
            self._entries[word].append((family, entry))

    def get(self, word: str, family: str) -> Iterator[Entry]:
        return (entry for owner, entry in self._entries.get(word, ()) if owner != family)


class _Pool:
    """The material of one split."""

    def __init__(self, rows: Sequence[Claim]) -> None:
        # In the order of their hashes, so that the order of the file decides nothing.
        self._rows = sorted(rows, key=_hash_row)
        self._hashes = list(map(_hash_row, self._rows))
        self._sentences, self._modifiers = _Postings[str](), _Postings[str]()
        self._siblings, seen = _Postings[str](), set[int]()
        for row in self._rows:
            for sentence in _list_sentences(row):
                for stem in find_stems(sentence):
                    self._sentences.add(stem, row.family_id, sentence)
            for text in (row.claim, *row.evidence):
                if hash(text) not in seen:
                    seen.add(hash(text))
                    self._add_phrases(text[:_MAX_CONTEXT_READ], row.family_id)

    def _add_phrases(self, text: str, family: str) -> None:
        for adjective, noun in _MODIFIED.findall(text):
            classes = find_word_classes(adjective)
            if "ADJ" in classes and classes.isdisjoint({"ADV", "VERB"}) and adjective not in _VAGUE:
                if not adjective.endswith(("er", "est")):
                    self._modifiers.add(noun, family, adjective)
        for first, second in _JOINED.findall(text):
            if first.istitle() == second.istitle():
                if second.istitle() or find_word_classes(second) == {"NOUN"}:
                    self._siblings.add(first, family, second)

    def find(self, claim: Claim) -> Material:
        family, words = claim.family_id, dict.fromkeys(re.findall(r"\w+", claim.claim))
        at = bisect(self._hashes, _hash_row(claim))
        ring = (self._rows[(at + n) % len(self._rows)] for n in range(min(60, len(self._rows))))
        others = [row for row in ring if row.family_id != family]
        near = self._rank_sentences(claim)
        any_topic = (sentence for row in others for sentence in _list_sentences(row))
        passages = (p for row in others for p in row.evidence[:2] if len(p) <= _MAX_PASSAGE)

        def find_phrases(pattern: re.Pattern[str]) -> tuple[str, ...]:
            return tuple(found[0] for each in near if (found := pattern.search(each)))[:3]

        def find_pairs(postings: _Postings[str]) -> tuple[tuple[str, str], ...]:
            return tuple(
                (word, other)
                for word in words
                for other, _ in Counter(postings.get(word, family)).most_common(3)
            )

        return Material(
            tuple(islice(_drop_repeats(chain(near, any_topic)), _SENTENCES)),
            find_phrases(_CAUSE),
            find_phrases(_CONCLUSION),
            find_pairs(self._modifiers),
            find_pairs(self._siblings),
            tuple(dict.fromkeys(passages))[:_PASSAGES],
        )

    def _rank_sentences(self, claim: Claim) -> list[str]:
        """Return the sentences that share the most of the row's rarer words."""
        counts, scores = self._sentences.counts, Counter[str]()
        stems = [
            s for s in find_stems(f"{claim.claim} {(claim.question or '')[-300:]}") if counts[s]
        ]
        for stem in stems[: 3 * _QUERY_WORDS]:
            for sentence in dict.fromkeys(self._sentences.get(stem, claim.family_id)):
                # In whole steps, so that one more row in the log seldom changes the order.
                scores[sentence] += max(1, 10 - counts[stem].bit_length())
        return nlargest(_QUERY_WORDS, scores, key=lambda s: scores[s] / (len(s) + 100))


def _drop_repeats(sentences: Iterable[str]) -> Iterator[str]:
    """Several answers to one question say much the same."""
    seen: list[set[str]] = []
    for sentence in sentences:
        stems = set(find_stems(sentence))
        if all(2 * len(stems & each) < len(stems) for each in seen):
            seen.append(stems)
            yield sentence


def _hash_row(row: Claim) -> str:
    return content_key(row.claim)


def _list_sentences(row: Claim) -> Iterator[str]:
    for sentence in split_sentences(row.claim):
        if 20 < len(sentence) < 250 and (plain := strip_markup(sentence)).endswith("."):
            if not re.search(r"[\"“”:]|(?i:\b(?:passage|document|i)s?\b)", plain):
                yield plain.replace(" .", ".")
