"""FEVER and FEVER 2.0 in their official form, where evidence points to Wikipedia sentences."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, ClassVar

from adversem_core.config.ingest import ColumnRole
from adversem_core.ingest.entries import Unusable
from adversem_core.ingest.formats.wikipedia import Pointer, as_prose, page_key, read_sentences
from adversem_core.ingest.rows import Row
from adversem_core.labels import Label


def has_pointers(fields: Mapping[str, Any]) -> bool:
    match fields.get("evidence"):
        case [[[int() | None, int() | None, _, _], *_], *_]:
            return True
    return False


def _gold_sets(fields: Mapping[str, Any]) -> list[list[Pointer]]:
    return [
        list(dict.fromkeys((page_key(page), int(line)) for _, _, page, line in pointers))
        for pointers in fields["evidence"]
        if pointers and all(page is not None and line is not None for _, _, page, line in pointers)
    ]


class Fever:
    name = "FEVER"
    columns: ClassVar[Mapping[ColumnRole, str]] = {
        "claim": "claim",
        "evidence": "evidence",
        "label": "label",
        "id": "id",
    }

    def __init__(self, rows: Sequence[Row], wiki: Path) -> None:
        wanted: set[Pointer] = set()
        for row in rows:
            with suppress(KeyError, TypeError, ValueError):  # met again, and counted, in `evidence`
                wanted.update(pointer for gold in _gold_sets(row.fields) for pointer in gold)
        self._sentences = read_sentences(wiki, wanted)

    def evidence(self, fields: Mapping[str, Any], label: Label) -> list[str]:
        """The first gold set that the dump holds whole; part of a set may not justify the label."""
        gold_sets = _gold_sets(fields)
        if label is Label.NOT_ENOUGH_INFO or not gold_sets:
            raise Unusable("FEVER gives no gold evidence for it")
        for gold in gold_sets:
            if all(pointer in self._sentences for pointer in gold):
                return [
                    f"{as_prose(page.replace('_', ' '))}: {self._sentences[page, line]}"
                    for page, line in gold
                ]
        page, line = next(pointer for pointer in gold_sets[0] if pointer not in self._sentences)
        raise Unusable(
            "no gold set is whole in the Wikipedia dump", f"lacks sentence {line} of {page}"
        )
