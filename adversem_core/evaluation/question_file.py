"""The questions as a file, for a judge that runs elsewhere. `file:PATH` reads its answers back."""

import csv
import json
from pathlib import Path
from typing import Any, TextIO

from adversem_core.config.settings import Settings
from adversem_core.errors import AdversemError
from adversem_core.evaluation.eval_set import Item
from adversem_core.evaluation.load_judges import exam_for
from adversem_core.judges.stored import question_id
from adversem_core.store.run import CLAIMS, VARIANTS_WITHOUT_GRAPHS, Run
from adversem_core.text.escaping import spreadsheet_text


def write_questions(run: Run, settings: Settings, path: Path) -> int:
    """What `evaluate` would ask under *settings*, without labels or attacks' names. Returns the count."""
    if path.suffix.lower() not in (".jsonl", ".csv"):
        raise AdversemError(f"Cannot write {path}. Give a name that ends in .jsonl or .csv.")
    run.finished("generate")
    exam = exam_for(list(run.read(CLAIMS)), run.read(VARIANTS_WITHOUT_GRAPHS), settings)
    rows = sorted(map(_row, [*exam.items, *exam.dev]), key=lambda row: row["question_id"])
    try:
        with path.open("x", encoding="utf-8", newline="") as stream:
            if path.suffix.lower() == ".csv":
                _write_csv(stream, rows)
            else:
                stream.writelines(json.dumps(row) + "\n" for row in rows)
    except OSError as error:  # one that exists may hold answers
        raise AdversemError(f"Cannot write {path}: {error.strerror}. Name a new file.") from None
    return len(rows)


def _row(item: Item) -> dict[str, Any]:
    return {
        "question_id": question_id(item.claim.claim_id, item.variant_id, item.text, item.evidence),
        "claim": item.text,
        "evidence": list(item.evidence),
        "columns": item.claim.other_columns,
        "prediction": None,
        "score": None,
    }


def _write_csv(stream: TextIO, rows: list[dict[str, Any]]) -> None:
    writer = csv.DictWriter(stream, list(rows[0]))
    stream.write("\ufeff")  # or Excel takes it for cp1252
    writer.writeheader()
    for row in rows:
        texts = {"claim": row["claim"], "evidence": "\n".join(row["evidence"])}
        inert = {name: spreadsheet_text(text) for name, text in texts.items()}
        writer.writerow(row | inert | {"columns": json.dumps(row["columns"], ensure_ascii=False)})
