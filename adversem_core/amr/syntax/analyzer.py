"""Running spaCy twice: on the text for its entities, then on its segments for the tree."""

from collections.abc import Iterator, Sequence
from itertools import islice, pairwise
from pathlib import Path
from typing import TYPE_CHECKING

from adversem_core.amr.english import verb_lemma
from adversem_core.amr.syntax.clues import Clues
from adversem_core.amr.syntax.doubts import doubt_about
from adversem_core.amr.syntax.pipeline import Pipeline
from adversem_core.amr.syntax.repairs import repair
from adversem_core.amr.syntax.segments import Segment, segment
from adversem_core.amr.syntax.tokens import Tokens, quotations
from adversem_core.amr.syntax.words import FINITE_TAGS, Kind, Sentence, Word
from adversem_core.amr.values import read_date

if TYPE_CHECKING:
    from spacy.tokens import Doc

_NAME_STAND_INS = {"GPE": "London", "LOC": "Europe", "ORG": "Microsoft", "PERSON": "John"}
_VERB_STAND_INS = {"VBZ": "includes", "VBP": "include", "VBD": "took"}
_MOST_RETRIES = 2


class Analyzer:
    def __init__(self, pipeline: Path) -> None:
        self._spacy = Pipeline(pipeline)

    def analyze(self, texts: Sequence[str], clues: Sequence[Clues]) -> list[Sentence]:
        segments = self._segments(texts, clues)
        docs = self._spacy.parsed(map(_stand_ins, texts, segments))
        sentences = map(_sentence, texts, segments, docs)
        return list(map(self._second_opinion, sentences, segments))

    def _segments(self, texts: Sequence[str], clues: Sequence[Clues]) -> list[list[Segment]]:
        """Few sentences need their tags for this, so only those that asked are tagged and redone."""
        docs = self._spacy.with_entities(texts)
        tokens = list(map(Tokens, docs))
        segments = [segment(each, clue) for each, clue in zip(tokens, clues, strict=True)]
        asking = [n for n, each in enumerate(tokens) if each.was_asked_for_a_tag]
        self._spacy.add_tags([docs[n] for n in asking])
        for n in asking:
            segments[n] = segment(tokens[n], clues[n])
        return segments

    def _second_opinion(self, sentence: Sentence, segments: list[Segment]) -> Sentence:
        """Try again with a plain verb in the place of one that looks like a noun, as "stars" does."""
        verbs = list(islice(_overlooked_verbs(sentence), _MOST_RETRIES))
        for word, tag, lemma in verbs if verbs and doubt_about(sentence) else ():
            stand_ins, starts = _stand_ins(sentence.text, segments)
            stand_ins[word.index] = _VERB_STAND_INS[tag]
            (doc,) = self._spacy.parsed([(stand_ins, starts)])
            retried = _sentence(sentence.text, segments, doc)
            retried.words[word.index].lemma = lemma
            if retried.words[word.index].head is None and doubt_about(retried) is None:
                return retried
        return sentence


def _overlooked_verbs(sentence: Sentence) -> Iterator[tuple[Word, str, str]]:
    """Words that could be the main verb, by their form and the noun before them, if none is."""
    if any(root.tag in FINITE_TAGS or root.dependent("aux", "auxpass") for root in sentence.roots):
        return
    for noun, word in pairwise(sentence.words):
        tags = ("VBZ", "VBD") if noun.is_name else ("VBP", "VBD") if noun.tag == "NNS" else ()
        following = sentence.after(word)
        # "Smith reports of a riot" is a headline's noun phrase, and "Smith killed by a bear" its passive.
        if not word.text.islower() or (following and following.lower == "of"):
            continue
        for tag in tags:
            is_passive = tag == "VBD" and following is not None and following.lower == "by"
            if not is_passive and (lemma := verb_lemma(word.text, tag)):
                yield word, tag, lemma


def _stand_ins(text: str, segments: list[Segment]) -> tuple[list[str], list[bool]]:
    """The word that the parser gets for each segment, and whether it opens a sentence."""
    stand_ins = [_stand_in(text, part) for part in segments]
    # Opening quotation marks come before the word that opens the sentence.
    first = next((i for i, word in enumerate(stand_ins) if word[0].isalnum()), 0)
    starts = [i == 0 or (i > first and part.opens_sentence) for i, part in enumerate(segments)]
    return stand_ins, starts


def _stand_in(text: str, part: Segment) -> str:
    written = text[part.start : part.end]
    if part.kind is Kind.NAME:
        return _NAME_STAND_INS.get(part.entity, "Hamlet")
    if part.kind is Kind.DATE:
        date = read_date(written)
        return "Monday" if date and date.day else "1999"
    if part.kind is Kind.NUMBER and " " in written:
        return "500"
    return written.split()[-1].replace("’", "'")


def _sentence(text: str, segments: list[Segment], doc: "Doc") -> Sentence:
    quoted = quotations(text)
    words = []
    for part, token in zip(segments, doc, strict=True):
        written = text[part.start : part.end]
        is_plain = part.kind is Kind.PLAIN
        word = Word(
            index=token.i,
            text=written,
            start=part.start,
            end=part.end,
            kind=part.kind,
            entity=part.entity,
            lemma=(token.lemma_ or written).lower() if is_plain and " " not in written else written,
            tag="NNP" if part.kind is Kind.NAME else token.tag_,
            dep=token.dep_,
            in_quotes=any(start < part.start and part.end < end for start, end in quoted),
        )
        words.append(word)
    for word, token in zip(words, doc, strict=True):
        if token.head.i != token.i:
            word.attach(words[token.head.i], token.dep_)
    sentence = Sentence(text, tuple(words))
    repair(sentence)
    return sentence
