"""AVeriTeC (Schlichtkrull et al. 2023): the evidence is its questions with their answers.

The justification and the fact-checking article give the verdict away, and are never evidence.
"""

from collections.abc import Mapping
from typing import Any

from adversem_core.ingest.cells import as_text, decoded
from adversem_core.ingest.columns import field_named, first_filled
from adversem_core.ingest.entries import Citation, Format
from adversem_core.ingest.passages import is_link
from adversem_core.labels import Label

_ARTICLE = "factcheckingarticle"


class Averitec(Format):
    name = "AVeriTeC"
    withheld = frozenset({_ARTICLE, "justification"})

    def evidence(self, fields: Mapping[str, Any], label: Label | None) -> list[str]:
        return [citation.passage for citation in self.citations(fields) if citation.passage]

    def citations(self, fields: Mapping[str, Any]) -> list[Citation]:
        return [
            Citation(
                _link(answer.get("source_url")),
                (text := _answer(answer)) and f"{_as_question(asked['question'])} {text}",
                _link(answer.get("cached_source_url")),
            )
            for asked in decoded(first_filled(fields, self.columns.get("evidence", ()))) or ()
            for answer in asked["answers"]
        ]

    def barred(self, fields: Mapping[str, Any]) -> tuple[str, ...]:
        article = as_text(field_named(fields, _ARTICLE))
        return (article,) if article else ()


def giveaways_in(plain_names: set[str]) -> frozenset[str]:
    """Its rows may be read in another format, as when the evidence column is named."""
    return Averitec.withheld if _ARTICLE in plain_names else frozenset()


def _link(cell: Any) -> str | None:
    """The cell may also say "Metadata", or name a file on an annotator's disk."""
    words = (as_text(cell) or "").split()
    return words[0] if words and is_link(words[0]) else None


def _as_question(text: str) -> str:
    """With its mark, so that no later step takes it for something that the evidence states."""
    return " ".join(text.split()).rstrip("?. ") + "?"


def _answer(answer: Mapping[str, Any]) -> str | None:
    text, explanation = as_text(answer["answer"]), as_text(answer.get("boolean_explanation"))
    return f"{text.rstrip('.')}. {explanation}" if text and explanation else text or explanation
