"""Any table with a claim, its evidence and a label in each row."""

import ast
import json
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from adversem_core.config.ingest import ColumnRole
from adversem_core.ingest.entries import Unusable
from adversem_core.labels import Label


@dataclass(frozen=True)
class Plain:
    columns: Mapping[ColumnRole, str]
    name: str = "claims with evidence text"

    def evidence(self, fields: Mapping[str, Any], label: Label) -> list[str]:
        value = fields.get(self.columns["evidence"])
        if isinstance(value, str):
            value = _list_written_as(value)
        passages = value if isinstance(value, list) else [value]
        return [_text_of(passage) for passage in passages if passage is not None]


def _list_written_as(text: str) -> Any:
    """The list of texts that a spreadsheet cell holds in JSON's or Python's notation, or *text*."""
    stripped = text.strip()
    if stripped[:1] + stripped[-1:] != "[]":
        return text
    for read in (json.loads, ast.literal_eval):
        try:
            with warnings.catch_warnings(action="ignore"):
                value = read(stripped)
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            continue
        if isinstance(value, list) and all(isinstance(item, str | dict) for item in value):
            return value
    return text


def _text_of(passage: Any) -> str:
    if isinstance(passage, str):
        return passage
    if isinstance(passage, dict) and isinstance(text := passage.get("text"), str):
        return f"{passage['title']}: {text}" if passage.get("title") and text.strip() else text
    raise Unusable("the evidence is not text", "give a text or a list of texts", fault=True)
