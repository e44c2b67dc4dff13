"""A spaCy pipeline, loaded and run for speed, in memory that does not grow with what it reads."""

import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from adversem_core.errors import AdversemError

if TYPE_CHECKING:
    from spacy.language import Language
    from spacy.tokens import Doc

_FOR_TREES = {"parser", "attribute_ruler", "lemmatizer"}
#: Few enough that the layers' outputs stay in the processor's cache.
_WORDS_AT_ONCE = 600
#: spaCy remembers every word that it has seen. Past this many it is loaded anew.
_MOST_WORDS_REMEMBERED = 100_000


class Pipeline:
    def __init__(self, folder: Path) -> None:
        from threadpoolctl import ThreadpoolController

        self._folder, self._nlp = folder, _loaded(folder)
        self._threads = ThreadpoolController()

    def with_entities(self, texts: Sequence[str]) -> "list[Doc]":
        if len(self._nlp.vocab) > _MOST_WORDS_REMEMBERED:
            self._nlp = _loaded(self._folder)
        docs = list(map(self._tokenized, texts))
        self._run(docs, without=self._for_tags() | _FOR_TREES)
        return docs

    def add_tags(self, docs: "Sequence[Doc]") -> None:
        self._run(docs, without=_FOR_TREES | {"ner"})

    def parsed(self, sentences: Iterable[tuple[list[str], list[bool]]]) -> "list[Doc]":
        """With tags, lemmas and trees, given each one's words and which of them open a sentence."""
        from spacy.tokens import Doc

        docs = [Doc(self._nlp.vocab, words, sent_starts=[*starts]) for words, starts in sentences]
        self._run(docs, without={"ner"})
        return docs

    def _for_tags(self) -> set[str]:
        """In spaCy's own pipelines the entity recognizer has an encoder to itself."""
        listeners = getattr(dict(self._nlp.pipeline).get("tok2vec"), "listening_components", ())
        return {"tagger"} if "ner" in listeners else {"tagger", "tok2vec"}

    def _run(self, docs: "Sequence[Doc]", without: set[str]) -> None:
        # The matrices are small: more threads would only spin, and slow the other workers.
        with self._threads.limit(limits=1, user_api="blas"):
            for batch in _batches(docs):
                list(self._nlp.pipe(batch, batch_size=len(batch), disable=without))

    def _tokenized(self, text: str) -> "Doc":
        """spaCy takes the end of "Malcolm X." for an initial, and so leaves the sentence no stop."""
        from spacy.tokens import Doc

        doc = self._nlp.make_doc(text)
        if not re.search(r"\s[A-Za-z]\.$", text) or len(doc[-1]) != 2:
            return doc
        words = [*(token.text for token in doc[:-1]), text[-2], "."]
        spaces = [*(bool(token.whitespace_) for token in doc[:-1]), False, False]
        return Doc(self._nlp.vocab, words=words, spaces=spaces)


def _batches(docs: "Sequence[Doc]") -> "Iterator[list[Doc]]":
    """Of about equal lengths, since a batch takes as many steps as its longest sentence."""
    batch, words = [], 0
    for doc in sorted(filter(len, docs), key=len):
        batch.append(doc)
        if (words := words + len(doc)) >= _WORDS_AT_ONCE:
            yield batch
            batch, words = [], 0
    if batch:
        yield batch


def _loaded(folder: Path) -> "Language":
    with warnings.catch_warnings(action="ignore"):
        import spacy
        from thinc.api import use_ops

        try:
            with use_ops("numpy", use_blis=False):  # NumPy's own BLAS is some three times as fast
                nlp = spacy.load(folder, exclude=["senter"])
        except Exception as error:  # a pipeline may need any package, and fail in any way
            raise AdversemError(f"Cannot load the spaCy pipeline {folder}: {error}") from error
    if nlp.lang != "en" or not {"tagger", "parser"} <= set(nlp.pipe_names):
        raise AdversemError(
            f"The spaCy pipeline {folder} will not do: it must be English, with a tagger "
            "and a parser, as en_core_web_sm is."
        )
    return nlp
