"""Running spaCy twice: on the text for its entities, then on its segments for the tree."""

import re
import warnings
from collections.abc import Iterator, Sequence
from itertools import islice, pairwise
from pathlib import Path
from typing import TYPE_CHECKING

from adversem_core.errors import AdversemError
from adversem_core.semantics.english import verb_lemma
from adversem_core.semantics.syntax.clues import Clues
from adversem_core.semantics.syntax.doubts import doubt_about
from adversem_core.semantics.syntax.repairs import repair
from adversem_core.semantics.syntax.segments import Segment, segment
from adversem_core.semantics.syntax.tokens import quotations
from adversem_core.semantics.syntax.words import FINITE_TAGS, Kind, Sentence, Word
from adversem_core.semantics.values import read_date

if TYPE_CHECKING:
    from spacy.tokens import Doc

_NAME_STAND_INS = {"GPE": "London", "LOC": "Europe", "ORG": "Microsoft", "PERSON": "John"}
_VERB_STAND_INS = {"VBZ": "includes", "VBP": "include", "VBD": "took"}
_MOST_RETRIES = 2


class Analyzer:
    def __init__(self, pipeline: Path) -> None:
        with warnings.catch_warnings(action="ignore"):
            import spacy

            try:
                self._nlp = spacy.load(pipeline)
            except Exception as error:  # a pipeline may need any package, and fail in any way
                raise AdversemError(
                    f"Cannot load the spaCy pipeline {pipeline}: {error}"
                ) from error
        if self._nlp.lang != "en" or not {"tagger", "parser"} <= set(self._nlp.pipe_names):
            raise AdversemError(
                f"The spaCy pipeline {pipeline} will not do: it must be English, with a tagger "
                "and a parser, as en_core_web_sm is."
            )

    def analyze(self, texts: Sequence[str], clues: Sequence[Clues]) -> list[Sentence]:
        tagged = self._nlp.pipe(map(self._tokenized, texts), disable=["parser", "lemmatizer"])
        segments = [segment(doc, clue) for doc, clue in zip(tagged, clues, strict=True)]
        stand_ins = [
            [_stand_in(t, s) for s in parts] for t, parts in zip(texts, segments, strict=True)
        ]
        docs = self._nlp.pipe(map(self._doc, stand_ins, segments), disable=["ner"])
        sentences = list(map(_sentence, texts, segments, docs))
        return list(map(self._second_opinion, sentences, segments, stand_ins))

    def _tokenized(self, text: str) -> "Doc":
        """spaCy takes the end of "Malcolm X." for an initial, and so leaves the sentence no stop."""
        from spacy.tokens import Doc

        doc = self._nlp.make_doc(text)
        if not re.search(r"\s[A-Za-z]\.$", text) or len(doc[-1]) != 2:
            return doc
        words = [*(token.text for token in doc[:-1]), text[-2], "."]
        spaces = [*(bool(token.whitespace_) for token in doc[:-1]), False, False]
        return Doc(self._nlp.vocab, words=words, spaces=spaces)

    def _doc(self, stand_ins: list[str], segments: list[Segment]) -> "Doc":
        from spacy.tokens import Doc

        starts: list[bool | int | None] = [part.opens_sentence for part in segments]
        # Opening quotation marks come before the word that opens the sentence.
        first_word = next((i for i, word in enumerate(stand_ins) if word[0].isalnum()), 0)
        starts[: first_word + 1] = [i == 0 for i in range(min(first_word + 1, len(starts)))]
        return Doc(self._nlp.vocab, words=stand_ins, sent_starts=starts)

    def _second_opinion(
        self, sentence: Sentence, segments: list[Segment], stand_ins: list[str]
    ) -> Sentence:
        """Try again with a plain verb in the place of one that looks like a noun, as "stars" does."""
        if doubt_about(sentence) is None:
            return sentence
        for word, tag, lemma in islice(_overlooked_verbs(sentence), _MOST_RETRIES):
            hinted = [*stand_ins[: word.index], _VERB_STAND_INS[tag], *stand_ins[word.index + 1 :]]
            doc = self._nlp(self._doc(hinted, segments), disable=["ner"])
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
