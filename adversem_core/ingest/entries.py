"""A dataset's row after parsing and before it has a family, and the base class of formats."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

from adversem_core.ingest.columns import Columns
from adversem_core.labels import Label
from adversem_core.records import EvidenceOrigin, SetAside, Split


class UnusableRow(Exception):
    """Raised to set a row aside.

    A *fault* is a defect of the file. Other reasons are expected in valid files too.
    """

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
class DatasetEntry:
    """A usable row of a dataset, before it is assigned a family and a split."""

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
    #: Filled only when links are to be fetched.
    citations: tuple[Citation, ...] = ()
    #: Addresses that give the verdict away.
    barred: tuple[str, ...] = ()
    #: What a knowledge store calls it: the file's own id, or else its position, from 0.
    store_id: str | None = None
    #: How much white space the file has before the claim.
    offset: int = 0
    #: What people marked as unsupported, in characters of `claim`; None if the row was not marked.
    spans: tuple[tuple[int, int], ...] | None = None
    #: Whether its claim is copied from its evidence, as the dataset has only documents.
    is_of_a_document: bool = False

    def set_aside(self, reason: str, detail: str | None = None) -> SetAside:
        """Return the record that says why this row is not used."""
        return SetAside(self.row, self.claim_id, self.claim, reason, detail, self.file, self.label)


@dataclass
class Format:
    """A kind of dataset, which says how to read evidence from its rows."""

    columns: Columns

    name: ClassVar[str]
    origin: ClassVar[EvidenceOrigin] = EvidenceOrigin.GOLD
    #: Label names, in lower case, with a special meaning in this format.
    labels: ClassVar[Mapping[str, Label]] = {}
    needs_labels: ClassVar[bool] = True
    #: Normalized names of columns to drop, as they give the verdict away or are other evidence.
    withheld: ClassVar[frozenset[str]] = frozenset()

    def read_evidence(self, fields: Mapping[str, Any], label: Label | None) -> list[str]:
        """Return the row's passages, each written "Title: text" where it has a title."""
        raise NotImplementedError

    def read_citations(self, fields: Mapping[str, Any]) -> list[Citation]:
        """Return the row's evidence as links and passages, for scraping."""
        return []

    def read_barred_urls(self, fields: Mapping[str, Any]) -> tuple[str, ...]:
        """Return the addresses that must not become evidence, since they give the verdict away."""
        return ()
