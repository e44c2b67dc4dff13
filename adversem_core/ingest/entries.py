"""A row once its format has been understood, and before it has a family or a split."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

from adversem_core.ingest.columns import Columns
from adversem_core.labels import Label
from adversem_core.records import EvidenceOrigin, SetAside, Split


class Unusable(Exception):
    """Sets a row aside. A *fault* is the file's; the other reasons are expected in sound files."""

    def __init__(self, reason: str, detail: str | None = None, fault: bool = False) -> None:
        super().__init__(reason)
        self.reason, self.detail, self.is_fault = reason, detail, fault


@dataclass(frozen=True, slots=True)
class Citation:
    """A piece of evidence as the dataset has it: a link, a passage, or both."""

    url: str | None
    passage: str | None
    archived_url: str | None = None


@dataclass(frozen=True, slots=True)
class Entry:
    row: int
    claim_id: str
    claim: str
    evidence: tuple[str, ...]
    label: Label | None
    #: The id of a claim that this one was made from.
    source_id: str | None = None
    #: The split that the file itself gives.
    split: Split | None = None
    file: str | None = None
    origin: EvidenceOrigin = EvidenceOrigin.GOLD
    extras: str | None = None
    #: Only where the links are to be fetched.
    citations: tuple[Citation, ...] = ()
    #: Addresses that give the verdict away.
    barred: tuple[str, ...] = ()
    #: What a knowledge store calls it: the file's own id, or else its position, from 0.
    store_id: str | None = None

    def set_aside(self, reason: str, detail: str | None = None) -> SetAside:
        return SetAside(self.row, self.claim_id, self.claim, reason, detail, self.file, self.label)


@dataclass
class Format:
    """What differs between kinds of dataset."""

    columns: Columns

    name: ClassVar[str]
    origin: ClassVar[EvidenceOrigin] = EvidenceOrigin.GOLD
    #: Labels that mean something of their own here, in lower case.
    labels: ClassVar[Mapping[str, Label]] = {}
    needs_labels: ClassVar[bool] = True
    #: Plain names of columns that are not carried along, as they give the verdict away or are other evidence.
    withheld: ClassVar[frozenset[str]] = frozenset()

    def evidence(self, fields: Mapping[str, Any], label: Label | None) -> list[str]:
        """The row's passages, each written "Title: text" where it has a title."""
        raise NotImplementedError

    def citations(self, fields: Mapping[str, Any]) -> list[Citation]:
        return []

    def barred(self, fields: Mapping[str, Any]) -> tuple[str, ...]:
        return ()
