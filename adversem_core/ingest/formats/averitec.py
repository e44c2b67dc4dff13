"""AVeriTeC (Schlichtkrull et al. 2023): the evidence is its questions with their answers.

The justification and the fact-checking article give the verdict away, and are never read.
"""

from collections.abc import Mapping
from typing import Any, ClassVar

from adversem_core.config.ingest import ColumnRole
from adversem_core.labels import Label


class Averitec:
    name = "AVeriTeC"
    columns: ClassVar[Mapping[ColumnRole, str]] = {
        "claim": "claim",
        "evidence": "questions",
        "label": "label",
    }

    def evidence(self, fields: Mapping[str, Any], label: Label) -> list[str]:
        return [
            f"{_as_question(asked['question'])} {_answer(answer)}"
            for asked in fields["questions"]
            for answer in asked["answers"]
        ]


def _as_question(text: str) -> str:
    """With its mark, so that no later step takes it for something that the evidence states."""
    return " ".join(text.split()).rstrip("?. ") + "?"


def _answer(answer: Mapping[str, Any]) -> str:
    text, explanation = answer["answer"].strip(), answer.get("boolean_explanation")
    return f"{text.rstrip('.')}. {explanation.strip()}" if explanation else text
