"""Parse sentences with spaCy, and correct its recurring errors.

spaCy runs twice: on the text for its entities, then on the segments for the dependency tree.
"""

from collections.abc import Iterator, Sequence
from itertools import islice, pairwise
from pathlib import Path
from typing import TYPE_CHECKING

from adversem_core.amr.english import lemmatize_verb
from adversem_core.amr.syntax.clauses import REPORTING_VERBS, find_subject
from adversem_core.amr.syntax.clues import NameClues
from adversem_core.amr.syntax.doubts import find_doubt
from adversem_core.amr.syntax.segments import (
    Segment,
    TokenSequence,
    find_quotations,
    segment_tokens,
)
from adversem_core.amr.syntax.spacy_model import SpacyPipeline
from adversem_core.amr.syntax.words import FINITE_TAGS, Kind, ParsedSentence, Word
from adversem_core.amr.values import read_date

if TYPE_CHECKING:
    from spacy.tokens import Doc

_NAME_PLACEHOLDERS = {"GPE": "London", "LOC": "Europe", "ORG": "Microsoft", "PERSON": "John"}
_VERB_PLACEHOLDERS = {"VBZ": "includes", "VBP": "include", "VBD": "took"}
_MAX_RETRIES = 2


class Analyzer:
    """A dependency parser that treats each name, date and number as one word."""

    def __init__(self, pipeline: Path) -> None:
        self._spacy = SpacyPipeline(pipeline)

    def analyze(self, texts: Sequence[str], clues: Sequence[NameClues]) -> list[ParsedSentence]:
        """Return the dependency tree of each text. Its *clues* help to find the names in it."""
        segments = self._segment_texts(texts, clues)
        docs = self._spacy.parse(map(_choose_placeholders, texts, segments))
        sentences = map(_build_sentence, texts, segments, docs)
        return list(map(self._reparse_missed_verb, sentences, segments))

    def _segment_texts(
        self, texts: Sequence[str], clues: Sequence[NameClues]
    ) -> list[list[Segment]]:
        """Segment each text. Few need part-of-speech tags for it, so only those are tagged."""
        docs = self._spacy.find_entities(texts)
        tokens = list(map(TokenSequence, docs))
        segments = [segment_tokens(each, clue) for each, clue in zip(tokens, clues, strict=True)]
        untagged = [n for n, each in enumerate(tokens) if each.needs_tags]
        self._spacy.add_tags([docs[n] for n in untagged])
        for n in untagged:
            segments[n] = segment_tokens(tokens[n], clues[n])
        return segments

    def _reparse_missed_verb(
        self, sentence: ParsedSentence, segments: list[Segment]
    ) -> ParsedSentence:
        """Parse again with a plain verb in place of one that looks like a noun, as "stars" does."""
        verbs = list(islice(_find_missed_verbs(sentence), _MAX_RETRIES))
        for word, tag, lemma in verbs if verbs and find_doubt(sentence) else ():
            placeholders, starts = _choose_placeholders(sentence.text, segments)
            placeholders[word.index] = _VERB_PLACEHOLDERS[tag]
            (doc,) = self._spacy.parse([(placeholders, starts)])
            retried = _build_sentence(sentence.text, segments, doc)
            retried.words[word.index].lemma = lemma
            if retried.words[word.index].head is None and find_doubt(retried) is None:
                return retried
        return sentence


def _find_missed_verbs(sentence: ParsedSentence) -> Iterator[tuple[Word, str, str]]:
    """If no main verb was found, yield each word that could be it, with its tag and lemma."""
    if any(root.tag in FINITE_TAGS or root.find_child("aux", "auxpass") for root in sentence.roots):
        return
    for noun, word in pairwise(sentence.words):
        tags = ("VBZ", "VBD") if noun.is_name else ("VBP", "VBD") if noun.tag == "NNS" else ()
        following = sentence.get_next(word)
        # "Smith reports of a riot" is a headline's noun phrase, and "Smith killed by a bear" its passive.
        if not word.text.islower() or (following and following.lower == "of"):
            continue
        for tag in tags:
            is_passive = tag == "VBD" and following is not None and following.lower == "by"
            if not is_passive and (lemma := lemmatize_verb(word.text, tag)):
                yield word, tag, lemma


def _choose_placeholders(text: str, segments: list[Segment]) -> tuple[list[str], list[bool]]:
    """Return the word that the parser gets for each segment, and whether it opens a sentence."""
    placeholders = [_choose_placeholder(text, part) for part in segments]
    # Opening quotation marks come before the word that opens the sentence.
    first = next((i for i, word in enumerate(placeholders) if word[0].isalnum()), 0)
    starts = [i == 0 or (i > first and part.opens_sentence) for i, part in enumerate(segments)]
    return placeholders, starts


def _choose_placeholder(text: str, part: Segment) -> str:
    written = text[part.start : part.end]
    if part.kind is Kind.NAME:
        return _NAME_PLACEHOLDERS.get(part.entity, "Hamlet")
    if part.kind is Kind.DATE:
        date = read_date(written)
        return "Monday" if date and date.day else "1999"
    if part.kind is Kind.NUMBER and " " in written:
        return "500"
    return written.split()[-1].replace("’", "'")


def _build_sentence(text: str, segments: list[Segment], doc: "Doc") -> ParsedSentence:
    quoted = find_quotations(text)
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
    sentence = ParsedSentence(text, tuple(words))
    _correct_tree(sentence)
    return sentence


def _correct_tree(sentence: ParsedSentence) -> None:
    """Correct in place the errors that spaCy often makes, where the right tree is clear."""
    for word in sentence.words:
        _correct_verb_form(word)
    for root in sentence.roots:
        _join_title_to_name(root)
        _coordinate_spliced_clauses(sentence, root)


def _correct_verb_form(word: Word) -> None:
    needs_bare_verb = any(w.tag == "MD" or w.lemma == "do" for w in word.find_children("aux"))
    if (
        word.head is None
        and word.tag in {"NN", "JJ"}
        and needs_bare_verb
        and lemmatize_verb(word.text, "VB")
    ):
        word.tag = "VB"  # "does not bark"
    if word.tag not in {"VBD", "VBN", "VBZ", "VBP", "VB", "VBG"} or word.lemma in {"be", "have"}:
        return
    has_auxiliary = word.find_child("aux", "auxpass") is not None
    if word.head is None and word.tag == "VBN" and not has_auxiliary:
        is_passive = word.find_child("agent") is not None
        if word.find_child("nsubj") and not is_passive and lemmatize_verb(word.text, "VBD"):
            word.tag = "VBD"
    elif word.tag == "VBD" and (word.dep == "acl" or word.find_child("auxpass")):
        word.tag = "VBN" if lemmatize_verb(word.text, "VBN") else word.tag
    word.lemma = lemmatize_verb(word.text, word.tag) or word.lemma


def _join_title_to_name(root: Word) -> None:
    """Attach "actor" to the name in "the actor Tim Roth won", where spaCy may find two subjects."""
    match root.find_children("nsubj", "nsubjpass"):
        case [title, name] if name.is_name and title.tag == "NN" and title.index + 1 == name.index:
            title.attach(name, "compound")


def _coordinate_spliced_clauses(sentence: ParsedSentence, root: Word) -> None:
    """Coordinate a comma splice, "A is B, it is C", whose first clause spaCy makes a complement."""
    first, subject = root.find_child("ccomp"), find_subject(root)
    if first is None or subject is None or first.index > subject.index:
        return
    if root.lemma in REPORTING_VERBS or first.find_child("mark") or not find_subject(first):
        return
    mark = sentence.get_previous(subject.get_subtree()[0])
    if mark is not None and mark.text in {",", ";"}:
        first.attach(None, "ROOT")
        root.attach(first, "conj")
        mark.attach(first, "cc")
