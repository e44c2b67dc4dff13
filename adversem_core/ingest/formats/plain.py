"""Any table with a claim and its evidence in each row, and RAG logs, which are much the same."""

from collections.abc import Mapping
from typing import Any, ClassVar

from adversem_core.ingest.cells import reach
from adversem_core.ingest.entries import Citation, Format
from adversem_core.ingest.passages import is_link, passages_in
from adversem_core.labels import Label


class Plain(Format):
    name = "claims with evidence text"

    def evidence(self, fields: Mapping[str, Any], label: Label | None) -> list[str]:
        cells = (
            tuple(passages_in(reach(fields, name))) for name in self.columns.get("evidence", ())
        )
        return [passage for cell in dict.fromkeys(cells) for passage in cell]

    def citations(self, fields: Mapping[str, Any]) -> list[Citation]:
        return [
            Citation(passage, None) if is_link(passage) else Citation(None, passage)
            for passage in self.evidence(fields, None)
        ]


class RagLog(Plain):
    name = "RAG log"
    needs_labels = False


class AggreFact(RagLog):
    name = "LLM-AggreFact"
    labels: ClassVar[Mapping[str, Label]] = {"0": Label.NOT_SUPPORTED, "1": Label.SUPPORTS}
