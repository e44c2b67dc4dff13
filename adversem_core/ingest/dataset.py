"""From a file to entries: each row is read, checked, and kept or set aside."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from adversem_core.config.ingest import ColumnRole, IngestSettings
from adversem_core.errors import AdversemError
from adversem_core.hashing import content_key
from adversem_core.ingest.columns import is_header, plain_name
from adversem_core.ingest.entries import Entry, Format, Unusable
from adversem_core.ingest.formats import recognise
from adversem_core.ingest.rows import Row, read_rows
from adversem_core.labels import Label, label_named
from adversem_core.records import SetAside, Split

SAMPLE = Path(__file__).parent / "sample" / "claims.jsonl"

_MOST_FAULTY_SHARE = 0.1
_SPLITS = {split.value: split for split in Split} | {"validation": Split.DEV, "val": Split.DEV}
_ONLY_A_LINK = re.compile(r"(https?://|www\.)\S+")
_UNPAIRED_SURROGATE = re.compile("[\ud800-\udfff]")


@dataclass(frozen=True, slots=True)
class Dataset:
    format: str
    columns: dict[ColumnRole, str]
    entries: list[Entry]
    set_aside: list[SetAside]


def read_dataset(path: Path, settings: IngestSettings, wiki: Path | None = None) -> Dataset:
    rows = list(read_rows(path, partial(is_header, chosen=settings.columns)))
    if not rows:
        raise AdversemError(
            f"{path} has no rows. It needs rows with a claim, evidence and a label."
        )
    if all(row.fault for row in rows):
        raise AdversemError(f"{path}, row {rows[0].number}: {rows[0].fault}. No row can be read.")
    reader = _RowReader(path, recognise(path, rows, settings, wiki), settings)
    entries, set_aside, faults = [], [], []
    for row in rows:
        try:
            entries.append(reader.entry(row))
        except Unusable as unusable:
            set_aside.append(reader.set_aside(row, unusable))
            faults += [set_aside[-1]] if unusable.is_fault else []
    if not entries or len(faults) > max(1, _MOST_FAULTY_SHARE * len(rows)):
        raise _too_little_left(path, faults if entries else set_aside, len(rows))
    return Dataset(reader.format.name, dict(reader.format.columns), entries, set_aside)


def _too_little_left(path: Path, lost: list[SetAside], rows: int) -> AdversemError:
    ((reason, _),) = Counter(row.reason for row in lost).most_common(1)
    first = next(row for row in lost if row.reason == reason)
    detail = f" ({first.detail})" if first.detail else ""
    return AdversemError(
        f"{path}: {len(lost):,} of its {rows:,} rows cannot be used. In row {first.row}, "
        f"{reason}{detail}. Mend or remove those rows."
    )


class _RowReader:
    def __init__(self, path: Path, format: Format, settings: IngestSettings) -> None:
        self._path, self.format = path, format
        self._labels = {name.casefold(): label for name, label in settings.labels.items()}
        self._row_with_id: dict[str, int] = {}

    def entry(self, row: Row) -> Entry:
        if row.fault:
            raise Unusable("the row cannot be read", row.fault, fault=True)
        claim = row.fields.get(self.format.columns["claim"])
        if not isinstance(claim, str) or not claim.strip():
            raise Unusable("the claim is empty or not text", fault=True)
        label = self._label(row)
        claim, evidence = claim.strip(), self._evidence(row, label)
        own_id = self._text(row, "id")
        if _UNPAIRED_SURROGATE.search("".join([claim, *evidence, own_id or ""])):
            raise Unusable("the text holds half of a Unicode character", fault=True)
        claim_id, split = own_id or content_key(claim, evidence, label)[:12], self._split(row)
        if (earlier := self._row_with_id.setdefault(claim_id, row.number)) != row.number:
            if own_id:
                raise Unusable("the id is that of an earlier row", f"row {earlier}", fault=True)
            raise Unusable("the row repeats an earlier one", f"row {earlier}")
        return Entry(
            row.number,
            claim_id,
            claim,
            evidence,
            label,
            _as_text(row.fields.get("original_id")),
            split,
        )

    def set_aside(self, row: Row, why: Unusable) -> SetAside:
        claim_id, claim = (
            text and _UNPAIRED_SURROGATE.sub("\ufffd", text)
            for text in (self._text(row, "id"), self._text(row, "claim"))
        )
        return SetAside(row.number, claim_id, claim, why.reason, why.detail)

    def _text(self, row: Row, role: ColumnRole) -> str | None:
        column = self.format.columns.get(role)
        return None if column is None else _as_text(row.fields.get(column))

    def _label(self, row: Row) -> Label:
        if (name := self._text(row, "label")) is None:
            raise Unusable("the label is missing", fault=True)
        if label := self._labels.get(name.casefold()) or label_named(name):
            return label
        if plain_name(name).startswith("conflictingevidence"):
            raise Unusable("its evidence conflicts, and no label stands for that")
        raise AdversemError(
            f"{self._path}, row {row.number}: unknown label {name[:60]!r}. Use {', '.join(Label)}, "
            "or say what yours mean in a config file, under ingest.labels."
        )

    def _evidence(self, row: Row, label: Label) -> tuple[str, ...]:
        try:
            passages = [passage.strip() for passage in self.format.evidence(row.fields, label)]
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            reason = f"the evidence is not in the form of {self.format.name}"
            raise Unusable(reason, repr(error)[:100], fault=True) from None
        if not any(passage and not _ONLY_A_LINK.fullmatch(passage) for passage in passages):
            raise Unusable("the evidence is empty or only a link")
        return tuple(filter(None, passages))

    def _split(self, row: Row) -> Split | None:
        name = self._text(row, "split")
        if name is not None and name.casefold() not in _SPLITS:
            raise Unusable("the split is not train, dev or test", name[:60], fault=True)
        return _SPLITS[name.casefold()] if name else None


def _as_text(value: Any) -> str | None:
    if isinstance(value, float):  # as pandas writes a column of integers with gaps
        value = None if value != value else int(value) if value.is_integer() else value
    return None if value is None else str(value).strip() or None
