"""From a row to an entry, or to the reason why it is none."""

import json
import re
from typing import Any

from adversem_core.config.settings import ColumnRole, IngestSettings
from adversem_core.hashing import content_key
from adversem_core.ingest.cells import as_code, as_text, flattened, is_file_name, is_nothing, reach
from adversem_core.ingest.columns import Table, field_named, first_filled
from adversem_core.ingest.entries import Entry, Format, Unusable
from adversem_core.ingest.files.row import Row
from adversem_core.ingest.files.sources import File
from adversem_core.ingest.formats.averitec import giveaways_in
from adversem_core.ingest.formats.fever import flag_of
from adversem_core.ingest.label_names import LabelNames
from adversem_core.ingest.passages import is_link
from adversem_core.ingest.split_names import split_named
from adversem_core.labels import Label
from adversem_core.records import SetAside, Split

MOST_CLAIM_CHARACTERS = 20_000
NO_EVIDENCE = "the evidence is empty or only a link"
NO_LABEL = "the label is missing"
ODD_SPLIT = "the split is not train, dev or test"

_UNPAIRED_SURROGATE = re.compile("[\ud800-\udfff]")


class RowReader:
    def __init__(self, file: File, table: Table, format: Format, settings: IngestSettings) -> None:
        self._file, self._format, self._settings = file, format, settings
        self._names = {
            column: LabelNames(column, format, settings.labels)
            for column in format.columns.get("label", ())
        }
        self.is_labelled = any(as_code(self._cell(row, "label")) for row in table.rows)
        withheld = table.named(*format.withheld, *giveaways_in(table.plain_names))
        self._not_carried = set(withheld).union(*format.columns.values())

    def entry(self, row: Row, position: int) -> Entry:
        if row.fault:
            raise Unusable("the row cannot be read", row.fault, fault=True)
        claim, label = self._claim(row), self._label(row)
        if self._settings.skip_flagged and (flag := flag_of(row.fields)):
            raise Unusable("the organisers flagged it", flag[:100])
        try:
            evidence = tuple(self._format.evidence(row.fields, label))
            cited = tuple(self._format.citations(row.fields)) if self._settings.scrape else ()
        except (
            KeyError,
            TypeError,
            ValueError,
            AttributeError,
            OverflowError,
            RecursionError,
        ) as error:
            reason = f"the evidence is not in the form of {self._format.name}"
            raise Unusable(reason, repr(error)[:100], fault=True) from None
        will_gather = self._settings.knowledge_store or any(c.url or c.archived_url for c in cited)
        if all(map(is_link, evidence)) and not will_gather:
            raise Unusable(NO_EVIDENCE, "add --scrape to fetch links" if evidence else None)
        if evidence and all(map(is_file_name, evidence)) and not will_gather:
            raise Unusable(NO_EVIDENCE, "it names a file; put the file's text in its place")
        own_id, source_id = (
            None if is_nothing(cell) else as_text(cell)
            for cell in (self._cell(row, "id"), field_named(row.fields, "originalid"))
        )
        if not all(map(_is_whole, (claim, *evidence, own_id or ""))):
            raise Unusable("the text holds half of a Unicode character", fault=True)
        return Entry(
            row=row.number,
            claim_id=own_id or content_key(claim, evidence, label)[:12],
            claim=claim,
            evidence=evidence,
            label=label,
            source_id=source_id,
            split=self._split(row),
            file=self._file.name or None,
            origin=self._format.origin,
            extras=self._extras(row),
            citations=cited,
            barred=self._format.barred(row.fields) if will_gather else (),
            store_id=(own_id or str(position)) if self._settings.knowledge_store else None,
        )

    def set_aside(self, row: Row, why: Unusable) -> SetAside:
        try:
            label: str | None = self._label(row)
        except Unusable:
            label = as_code(self._cell(row, "label"))
        claim_id, claim, detail, label = (
            text and _mended(text[:MOST_CLAIM_CHARACTERS])
            for text in (
                as_text(self._cell(row, "id")),
                as_text(self._cell(row, "claim")),
                why.detail,
                label,
            )
        )
        return SetAside(
            row.number, claim_id, claim, why.reason, detail, self._file.name or None, label
        )

    def _cell(self, row: Row, role: ColumnRole) -> Any:
        return first_filled(row.fields, self._format.columns.get(role, ()))

    def _claim(self, row: Row) -> str:
        claim = self._cell(row, "claim")
        if isinstance(claim, dict):
            mend = "name the key with the text, as in --claim-column COLUMN.KEY"
            raise Unusable("the claim is empty or not text", mend, fault=True)
        if not isinstance(claim, str) or is_nothing(claim):
            raise Unusable("the claim is empty or not text", fault=True)
        if len(claim) > MOST_CLAIM_CHARACTERS:
            raise Unusable(f"the claim is over {MOST_CLAIM_CHARACTERS:,} characters", fault=True)
        return claim.strip()

    def _label(self, row: Row) -> Label | None:
        for column, names in self._names.items():
            if name := as_code(reach(row.fields, column)):
                return names.label(name)
        if self.is_labelled and self._format.needs_labels:
            raise Unusable(NO_LABEL, fault=True)
        return None

    def _split(self, row: Row) -> Split | None:
        name = as_code(self._cell(row, "split"))
        if name is not None and split_named(name) is None:
            raise Unusable(ODD_SPLIT, repr(name[:60]), fault=True)
        return split_named(name) if name else self._file.split

    def _extras(self, row: Row) -> str | None:
        fields = {
            name: value for name, value in row.fields.items() if name not in self._not_carried
        }
        carried = dict(flattened(fields))
        for name in self._not_carried:
            carried.pop(name, None)
        # A Parquet map may have keys of a kind that JSON lacks.
        text = json.dumps(carried, ensure_ascii=False, default=str, skipkeys=True)
        return _mended(text) if carried else None


def _is_whole(text: str) -> bool:
    return text.isascii() or not _UNPAIRED_SURROGATE.search(text)


def _mended(text: str) -> str:
    return text if text.isascii() else _UNPAIRED_SURROGATE.sub("\ufffd", text)
