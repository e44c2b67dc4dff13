"""Fool Me Twice (Eisenschlos et al. 2021): each claim with its gold sentences from one page."""

from collections.abc import Mapping
from typing import Any

from adversem_core.ingest.columns import field_named
from adversem_core.ingest.formats.plain import Plain
from adversem_core.labels import Label


class FoolMeTwice(Plain):
    name = "Fool Me Twice"
    withheld = frozenset({"retrievedevidence"})

    def evidence(self, fields: Mapping[str, Any], label: Label | None) -> list[str]:
        title = field_named(fields, "wikipediapage")
        return [f"{title}: {text}" if title else text for text in super().evidence(fields, label)]
