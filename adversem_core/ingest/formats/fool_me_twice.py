"""Fool Me Twice (Eisenschlos et al. 2021): each claim with its gold sentences from one page."""

from collections.abc import Mapping
from typing import Any, ClassVar

from adversem_core.config.ingest import ColumnRole
from adversem_core.labels import Label


class FoolMeTwice:
    name = "Fool Me Twice"
    columns: ClassVar[Mapping[ColumnRole, str]] = {
        "claim": "text",
        "evidence": "gold_evidence",
        "label": "label",
        "id": "id",
    }

    def evidence(self, fields: Mapping[str, Any], label: Label) -> list[str]:
        title = fields.get("wikipedia_page")
        texts = [passage["text"] for passage in fields["gold_evidence"] if passage["text"].strip()]
        return [f"{title}: {text}" if title else text for text in texts]
