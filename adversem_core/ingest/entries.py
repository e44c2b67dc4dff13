"""A row once its format has been understood, and before it has a family or a split."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Protocol

from adversem_core.config.ingest import ColumnRole
from adversem_core.labels import Label
from adversem_core.records import Split


class Unusable(Exception):
    """Sets a row aside. A *fault* is the file's; the other reasons are expected in sound files."""

    def __init__(self, reason: str, detail: str | None = None, fault: bool = False) -> None:
        super().__init__(reason)
        self.reason, self.detail, self.is_fault = reason, detail, fault


@dataclass(frozen=True, slots=True)
class Entry:
    row: int
    claim_id: str
    claim: str
    evidence: tuple[str, ...]
    label: Label
    #: The id of a claim that this one was made from.
    source_id: str | None = None
    #: The split that the file itself gives.
    split: Split | None = None


class Format(Protocol):
    """What differs between kinds of dataset."""

    @property
    def name(self) -> str: ...

    @property
    def columns(self) -> Mapping[ColumnRole, str]: ...

    def evidence(self, fields: Mapping[str, Any], label: Label) -> list[str]:
        """The row's passages, each written "Title: text" where it has a title."""
