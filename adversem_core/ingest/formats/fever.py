"""FEVER and FEVER 2.0: pointers to Wikipedia sentences, or sentences that a system retrieved."""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from adversem_core.ingest.cells import as_text, decoded, is_file_name, is_nothing
from adversem_core.ingest.columns import Columns, Table, field_named, first_filled
from adversem_core.ingest.entries import Format, Unusable
from adversem_core.ingest.passages import is_link
from adversem_core.ingest.wikipedia import Pointer, Wikipedia, as_prose, page_key
from adversem_core.labels import Label
from adversem_core.records import EvidenceOrigin

NOT_IN_THE_DUMP = "no gold set is whole in the Wikipedia dump"
# The organisers' codes for a wrong label, bad grammar and nonsense.
_FLAGGED = re.compile(r"(UN|GR|NS) -")


def _is_number(value: Any) -> bool:
    """Parquet cannot mix numbers and text in one list, so there numbers are text."""
    return isinstance(value, int) or (isinstance(value, str) and value.lstrip("-").isdecimal())


def is_pointers(cell: Any) -> bool:
    match decoded(cell):
        case [[[annotation, evidence, _, _], *_], *_]:
            return all(is_nothing(each) or _is_number(each) for each in (annotation, evidence))
    return False


def is_retrieved(cell: Any) -> bool:
    match decoded(cell):
        case [[str(), line, str(), *score], *_]:
            return _is_number(line) and len(score) < 2
    return False


def flag_of(fields: Mapping[str, Any]) -> str | None:
    annotation = as_text(field_named(fields, "annotation"))
    return annotation if annotation and _FLAGGED.match(annotation) else None


def _passage(page: str, sentence: str) -> str:
    return f"{as_prose(page.replace('_', ' '))}: {sentence}"


class Fever(Format):
    name = "FEVER"
    withheld = frozenset({"allevidence"})

    def __init__(self, columns: Columns, table: Table, wikipedia: Wikipedia) -> None:
        super().__init__(columns)
        self._wikipedia = wikipedia
        for row in table.rows:
            with suppress(TypeError, ValueError, OverflowError):  # counted in `evidence`
                wikipedia.wanted.update(*self._gold_sets(row.fields))

    def _gold_sets(self, fields: Mapping[str, Any]) -> list[list[Pointer]]:
        return [
            list(dict.fromkeys((page_key(page), int(line)) for _, _, page, line in pointers))
            for pointers in decoded(first_filled(fields, self.columns["evidence"])) or ()
            if pointers
            and not any(page is None or is_nothing(line) for _, _, page, line in pointers)
        ]

    def evidence(self, fields: Mapping[str, Any], label: Label | None) -> list[str]:
        """The first gold set that the dump holds whole; part of a set may not justify the label."""
        gold_sets, sentences = self._gold_sets(fields), self._wikipedia.sentences
        if label is Label.NOT_ENOUGH_INFO or not gold_sets:
            raise Unusable("FEVER gives no gold evidence for it")
        for gold in gold_sets:
            if all(pointer in sentences for pointer in gold):
                return [_passage(page, sentences[page, line]) for page, line in gold]
        page, line = next(pointer for pointer in gold_sets[0] if pointer not in sentences)
        raise Unusable(NOT_IN_THE_DUMP, f"lacks sentence {line} of {page}")


class Retrieved(Format):
    """Each passage is [title, line, text, score]."""

    name = "claims with retrieved passages"
    origin = EvidenceOrigin.SELECTED

    def evidence(self, fields: Mapping[str, Any], label: Label | None) -> list[str]:
        retrieved = decoded(first_filled(fields, self.columns["evidence"])) or ()
        return [
            _passage(page_key(page), sentence)
            for page, _, text, *_ in retrieved
            if (sentence := as_prose(text.partition("\t")[0]))
        ]


class RetrievedFever(Retrieved):
    name = "FEVER"


def cites_documents(cell: Any) -> bool:
    """Return whether retrieved passages come from a file or a link, and so not from FEVER."""
    return is_retrieved(cell) and (is_file_name(title := decoded(cell)[0][0]) or is_link(title))
