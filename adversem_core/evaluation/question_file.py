"""Exporting the questions for a judge that runs elsewhere. `file:PATH` reads its answers back."""

import csv
import json
from pathlib import Path
from typing import Any, TextIO

from adversem_core.config.settings import Settings
from adversem_core.errors import AdversemError
from adversem_core.evaluation.eval_set import EvalItem
from adversem_core.evaluation.load_judges import build_eval_set
from adversem_core.judges.predictions_file import make_question_id
from adversem_core.store.run import CLAIMS, VARIANTS_WITHOUT_GRAPHS, RunFolder
from adversem_core.text.formatting import escape_spreadsheet


def write_questions(run: RunFolder, settings: Settings, path: Path) -> int:
    """Write what `evaluate` would ask, without labels or attack names, and return the row count."""
    if path.suffix.lower() not in (".jsonl", ".csv"):
        raise AdversemError(f"Cannot write {path}. Give a name that ends in .jsonl or .csv.")
    run.require_finished("generate")
    eval_set = build_eval_set(list(run.read(CLAIMS)), run.read(VARIANTS_WITHOUT_GRAPHS), settings)
    items = [*eval_set.items, *eval_set.dev]
    rows = sorted(map(_build_row, items), key=lambda row: row["question_id"])
    try:
        with path.open("x", encoding="utf-8", newline="") as stream:
            if path.suffix.lower() == ".csv":
                _write_csv(stream, rows)
            else:
                stream.writelines(json.dumps(row) + "\n" for row in rows)
    except OSError as error:  # one that exists may hold answers
        raise AdversemError(f"Cannot write {path}: {error.strerror}. Name a new file.") from None
    return len(rows)


def _build_row(item: EvalItem) -> dict[str, Any]:
    key = make_question_id(item.claim.claim_id, item.variant_id, item.text, item.evidence)
    return {
        "question_id": key,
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
        inert = {name: escape_spreadsheet(text) for name, text in texts.items()}
        writer.writerow(row | inert | {"columns": json.dumps(row["columns"], ensure_ascii=False)})
