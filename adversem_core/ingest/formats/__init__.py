"""The kinds of dataset that are recognised, each by the shape of its rows."""

from collections.abc import Sequence
from pathlib import Path

from adversem_core.config.ingest import IngestSettings
from adversem_core.errors import AdversemError
from adversem_core.ingest.columns import choose_columns
from adversem_core.ingest.entries import Format
from adversem_core.ingest.formats.averitec import Averitec
from adversem_core.ingest.formats.fever import Fever, has_pointers
from adversem_core.ingest.formats.fool_me_twice import FoolMeTwice
from adversem_core.ingest.formats.plain import Plain
from adversem_core.ingest.rows import Row


def recognise(
    path: Path, rows: Sequence[Row], settings: IngestSettings, wiki: Path | None
) -> Format:
    names = list(dict.fromkeys(name for row in rows for name in row.fields))
    if any(has_pointers(row.fields) for row in rows):
        if wiki is None:
            raise AdversemError(
                f"{path} is in FEVER's form, where evidence points into Wikipedia. "
                "Add --wiki PATH, naming FEVER's wiki-pages as a zip, a folder or one file."
            )
        return Fever(rows, wiki)
    if wiki is not None:
        raise AdversemError(
            f"{path} holds no FEVER pointers for --wiki to resolve. Leave --wiki out."
        )
    if {"claim", "questions", "label"} <= set(names) and "evidence" not in names:
        return Averitec()
    if {"text", "gold_evidence", "label"} <= set(names):
        return FoolMeTwice()
    return Plain(choose_columns(path, names, settings.columns))
