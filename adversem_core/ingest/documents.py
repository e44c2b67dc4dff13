"""Reading a folder of documents, which has no answers: some sentences of each passage stand in for one."""

import warnings
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import groupby, islice

from adversem_core.config.settings import IngestSettings
from adversem_core.errors import AdversemError
from adversem_core.hashing import make_rng
from adversem_core.imports import require_extra
from adversem_core.ingest.columns import is_header
from adversem_core.ingest.dataset import Dataset, read_source
from adversem_core.ingest.entries import DatasetEntry
from adversem_core.ingest.files.readers import read_rows
from adversem_core.ingest.files.rows import NoTable
from adversem_core.ingest.files.sources import DatasetFile, DatasetSource
from adversem_core.ingest.splits import hash_text
from adversem_core.labels import Label
from adversem_core.records import SetAside
from adversem_core.text.chunks import split_into_chunks
from adversem_core.text.files import open_text
from adversem_core.text.formatting import format_count
from adversem_core.text.markdown import BlockKind, find_blocks, strip_markup
from adversem_core.text.sentences import split_sentences
from adversem_core.text.tokens import estimate_tokens

FORMAT = "documents"
MAX_BYTES = 5_000_000
#: About what a retriever returns for a question, and what an answer says of it.
_PASSAGE_TOKENS, _SENTENCES_IN_AN_ANSWER = 400, 3
#: So that one long document does not outweigh the rest, or take an hour to attack.
_PASSAGES_OF_A_DOCUMENT = 10
_WORDS_IN_A_SENTENCE = range(6, 61)


def read_tables_or_documents(source: DatasetSource, settings: IngestSettings) -> Dataset:
    """Read the source's tables of claims, or its documents if it has no such table."""
    texts = set(source.files) & set(source.documents)
    if not source.may_be_documents or any(_is_a_table(file, settings) for file in texts):
        return read_source(source, settings)
    with suppress(NoTable):
        return read_source(
            replace(source, files=[f for f in source.files if f not in texts]), settings
        )
    return _read_documents(source, settings.encoding)


def _is_a_table(file: DatasetFile, settings: IngestSettings) -> bool:
    """Tell whether a .txt file names the columns of claims. Prose fails to be a table in many ways."""
    names = partial(is_header, chosen=settings.columns)
    with suppress(AdversemError):
        rows = islice(read_rows(file.path, names, encoding=settings.encoding), 1)
        return any(names(list(row.fields)) for row in rows)
    return False


def _read_documents(source: DatasetSource, encoding: str | None) -> Dataset:
    """Return an entry for each passage with prose, whose claim is copied from it.

    A document is one family. A paragraph that an earlier document has, such as a footer, is left out.
    """
    dataset = Dataset(FORMAT, files=len(source.documents))
    seen, sampled = set[str](), 0
    for file in source.documents:
        with file.use_address_in_errors():
            paragraphs = {hash_text(text): text for text in _read_paragraphs(file, encoding)}
        own = [text for key, text in paragraphs.items() if key not in seen]
        seen |= paragraphs.keys()
        entries = list(_make_entries(file, own))
        if not entries:
            is_repeat = any(_make_entries(file, list(paragraphs.values())))
            reason = (
                "its prose is in an earlier document" if is_repeat else "the document has no prose"
            )
            dataset.set_aside.append(SetAside(1, file.name, None, reason, file=file.name))
        kept = make_rng(file.name).sample(entries, min(len(entries), _PASSAGES_OF_A_DOCUMENT))
        dataset.entries += sorted(kept, key=lambda entry: entry.row)
        sampled += len(kept) < len(entries)
    if not dataset.entries:
        raise AdversemError(
            f"{source.address} has no table of claims with evidence, and none of its documents has "
            "prose: whole sentences, outside code and tables. Give a log, or documents with sentences."
        )
    if sampled:
        dataset.warnings.append(
            f"Of {format_count(sampled, 'long document')}, only {_PASSAGES_OF_A_DOCUMENT} passages "
            "each are used. To use all of one, split it into several files."
        )
    dataset.warnings += [
        f"{name} was passed over: it is no text, Markdown or HTML."
        for name in source.list_unread(source.documents)
    ]
    return dataset


def _read_paragraphs(file: DatasetFile, encoding: str | None) -> Iterator[str]:
    """Yield the document's paragraphs, items and headings as plain text."""
    if file.path.stat().st_size > MAX_BYTES:
        raise AdversemError(f"{file.path} is over {MAX_BYTES:,} bytes. Split it, or take it out.")
    if file.name.lower().endswith((".html", ".htm")):
        require_extra("scrape", "Reading HTML")
        with warnings.catch_warnings(action="ignore"):  # of a proxy library that it does not need
            import trafilatura

        text = trafilatura.extract(file.path.read_bytes(), include_comments=False) or ""
    else:
        with open_text(file.path, encoding) as stream:
            text = stream.read()
    for block in find_blocks(text):
        if block.kind is BlockKind.ROW:
            yield "; ".join(f"{heading}: {cell}" for heading, cell in block.cells)
        elif block.kind is not BlockKind.CODE and not block.cells:
            yield strip_markup(text[block.start : block.end]).lstrip("#> ")


def _make_entries(file: DatasetFile, paragraphs: list[str]) -> Iterator[DatasetEntry]:
    chunks = split_into_chunks(paragraphs, _PASSAGE_TOKENS, estimate_tokens, overlaps=False)
    for number, chunk in enumerate(chunks, start=1):
        sentences = (each for text in chunk for each in split_sentences(text))
        # With none left out between them, or a pronoun might change its meaning.
        runs = (list(run) for is_prose, run in groupby(sentences, _is_prose) if is_prose)
        if prose := max(runs, key=len, default=None):
            claim, name = " ".join(prose[:_SENTENCES_IN_AN_ANSWER]), file.name
            yield DatasetEntry(
                number,
                f"{name}#{number}",
                claim,
                ("\n".join(chunk),),
                Label.SUPPORTS,
                source_id=name,
                file=name,
                is_of_a_document=True,
            )


def _is_prose(sentence: str) -> bool:
    """Tell whether it is a whole sentence, mostly of words.

    >>> [_is_prose(s) for s in ("The mill sold flour to six bakeries.", "Price: 3; 4; 5; 6; 7; 8.")]
    [True, False]
    """
    words = sentence.split()
    plain = sum(word.strip(",.'\"“”’()").isalpha() for word in words)
    is_whole = sentence.rstrip("\"”’')").endswith(".")
    return is_whole and len(words) in _WORDS_IN_A_SENTENCE and 3 * plain >= 2 * len(words)
