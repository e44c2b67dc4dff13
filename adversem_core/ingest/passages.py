"""Evidence in any of its usual shapes, as a list of passages."""

import re
from collections.abc import Mapping
from typing import Any

from adversem_core.ingest.cells import decoded, is_nothing
from adversem_core.ingest.columns import plain_name
from adversem_core.ingest.entries import Unusable
from adversem_core.ingest.wikipedia import as_prose, is_tokenised

# Possessive, as an archive's link holds another, and each way of parting them would be tried.
_LINKS = re.compile(r"(?:(?:https?://|www\.)\S++\s*)+", re.IGNORECASE)
_LIKE_A_LIST = re.compile(
    r"""\[\s*(?:['"]|\{\s*['"]|[\w.]+\((?:['"]|\w+=))(?:[^\]]*|.*['"})\]]\s*\])""", re.DOTALL
)
_NAME_THE_KEY = "name the one with the text, as in --evidence-column COLUMN.KEY"
# Under which key an object holds its text. As with columns, the first tier that it has decides.
_TEXT_KEYS = (
    {"text", "content", "pagecontent", "passage", "sentence", "sentences", "body", "chunk"},
    {"texts", "passages", "chunks", "documents", "docs", "contexts", "context", "evidence"},
    {"snippet", "quote", "excerpt", "paragraph", "paragraphs", "document", "doc", "node"},
    {"url", "link", "sourceurl"},
)


def is_link(passage: str) -> bool:
    return _LINKS.fullmatch(passage) is not None


def passages_in(cell: Any) -> list[str]:
    """Each is written "Title: text" where it has a title.

    >>> passages_in('[{"title": "Pell", "text": "A port."}, ["Oss", ["A town.", "It is old."]]]')
    ['Pell: A port.', 'Oss: A town.', 'Oss: It is old.']
    """
    value = decoded(cell)
    if isinstance(value, str) and _LIKE_A_LIST.fullmatch(value.strip()):
        raise _not_text("it is written as a list, but is cut short or broken; save it as JSON")
    try:
        return _passages(value)
    except Unusable:
        # A text may itself be JSON, as a tool's reply is. Only pointers are no evidence at all.
        if isinstance(cell, str) and isinstance(value, dict):
            return [cell.strip()]
        raise


def _passages(value: Any) -> list[str]:
    match value:
        case _ if is_nothing(value):
            return []
        case str():
            text = value.strip()
            return (
                text.split() if is_link(text) else [as_prose(text) if is_tokenised(text) else text]
            )
        case dict():
            return _of_object({plain_name(key): each for key, each in value.items()})
        case [str() as title, [str(), *_] as sentences]:
            return _titled(title, _passages(sentences))
        case [str(), int()]:
            raise _not_text("it is a page and a line; put the line's text in its place")
        case [str() as text, float()]:  # with its retrieval score
            return _passages(text)
        case [*items]:
            return [passage for item in items for passage in _passages(item)]
    raise _not_text("give a text or a list of texts")


def _of_object(fields: Mapping[str, Any]) -> list[str]:
    for tier in _TEXT_KEYS:
        if keys := [key for key in fields if key in tier]:
            found = {tuple(passages) for key in keys if (passages := _passages(fields[key]))}
            if len(found) > 1:
                raise _not_text(f"it has both {' and '.join(keys)}; {_NAME_THE_KEY}")
            return _titled(_title_of(fields), list(*found))
    raise _not_text(f"its keys are {', '.join(fields)[:80]}; {_NAME_THE_KEY}")


def _title_of(fields: Mapping[str, Any]) -> Any:
    about = fields.get("metadata")
    return fields.get("title") or (about.get("title") if isinstance(about, dict) else None)


def _titled(title: Any, passages: list[str]) -> list[str]:
    if not isinstance(title, str) or not title.strip():
        return passages
    return [text if is_link(text) else f"{title.strip()}: {text}" for text in passages]


def _not_text(detail: str) -> Unusable:
    return Unusable("the evidence is not text", detail, fault=True)
