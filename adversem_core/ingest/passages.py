"""Parsing an evidence cell, in any of its usual shapes, into a list of passages."""

import re
from collections.abc import Mapping
from typing import Any

from adversem_core.ingest.cells import decode_cell, is_blank
from adversem_core.ingest.columns import normalize_name
from adversem_core.ingest.entries import UnusableRow
from adversem_core.ingest.wikipedia import detokenise, is_tokenised

# Possessive, as an archive's link holds another, and backtracking would try every way to split them.
_LINKS = re.compile(r"(?:(?:https?://|www\.)\S++\s*)+", re.IGNORECASE)
_LIKE_A_LIST = re.compile(
    r"""\[\s*(?:['"]|\{\s*['"]|[\w.]+\((?:['"]|\w+=))(?:[^\]]*|.*['"})\]]\s*\])""", re.DOTALL
)
_NAME_THE_KEY = "name the one with the text, as in --evidence-column COLUMN.KEY"
# The keys under which an object may hold its text. The first tier that it has decides.
_TEXT_KEYS = (
    {"text", "content", "pagecontent", "passage", "sentence", "sentences", "body", "chunk"},
    {"texts", "passages", "chunks", "documents", "docs", "contexts", "context", "evidence"},
    {"snippet", "quote", "excerpt", "paragraph", "paragraphs", "document", "doc", "node"},
    {"url", "link", "sourceurl"},
)


def is_link(passage: str) -> bool:
    """Return whether the passage consists only of web addresses."""
    return _LINKS.fullmatch(passage) is not None


def parse_passages(cell: Any) -> list[str]:
    """Return the passages in a cell, each written "Title: text" where it has a title.

    >>> parse_passages('[{"title": "Pell", "text": "A port."}, ["Oss", ["A town.", "It is old."]]]')
    ['Pell: A port.', 'Oss: A town.', 'Oss: It is old.']
    """
    value = decode_cell(cell)
    if isinstance(value, str) and _LIKE_A_LIST.fullmatch(value.strip()):
        raise _make_not_text_error(
            "it is written as a list, but is cut short or broken; save it as JSON"
        )
    try:
        return _parse_value(value)
    except UnusableRow:
        # A text may itself be JSON, as a tool's reply is. It is then kept as it is.
        if isinstance(cell, str) and isinstance(value, dict):
            return [cell.strip()]
        raise


def _parse_value(value: Any) -> list[str]:
    match value:
        case _ if is_blank(value):
            return []
        case str():
            text = value.strip()
            return (
                text.split()
                if is_link(text)
                else [detokenise(text) if is_tokenised(text) else text]
            )
        case dict():
            return _parse_object({normalize_name(key): each for key, each in value.items()})
        case [str() as title, [str(), *_] as sentences]:
            return _add_title(title, _parse_value(sentences))
        case [str(), int()]:
            raise _make_not_text_error("it is a page and a line; put the line's text in its place")
        case [str() as text, float()]:  # with its retrieval score
            return _parse_value(text)
        case [*items]:
            return [passage for item in items for passage in _parse_value(item)]
    raise _make_not_text_error("give a text or a list of texts")


def _parse_object(fields: Mapping[str, Any]) -> list[str]:
    for tier in _TEXT_KEYS:
        if keys := [key for key in fields if key in tier]:
            found = {tuple(passages) for key in keys if (passages := _parse_value(fields[key]))}
            if len(found) > 1:
                raise _make_not_text_error(f"it has both {' and '.join(keys)}; {_NAME_THE_KEY}")
            return _add_title(_get_title(fields), list(*found))
    raise _make_not_text_error(f"its keys are {', '.join(fields)[:80]}; {_NAME_THE_KEY}")


def _get_title(fields: Mapping[str, Any]) -> Any:
    about = fields.get("metadata")
    return fields.get("title") or (about.get("title") if isinstance(about, dict) else None)


def _add_title(title: Any, passages: list[str]) -> list[str]:
    if not isinstance(title, str) or not title.strip():
        return passages
    return [text if is_link(text) else f"{title.strip()}: {text}" for text in passages]


def _make_not_text_error(detail: str) -> UnusableRow:
    return UnusableRow("the evidence is not text", detail, fault=True)
