"""A file of predictions that were made elsewhere, as a judge."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from adversem_core.errors import AdversemError
from adversem_core.hashing import content_key, file_key
from adversem_core.ingest.files.reading import read_rows
from adversem_core.judges.answers import LABEL_FIELDS, SCORE_FIELDS
from adversem_core.judges.base import Judge
from adversem_core.judges.judge_file import JudgeFile
from adversem_core.judges.verdicts import Question, Verdict, unanswered
from adversem_core.store.run import CLAIMS, MANIFEST, PREDICTIONS, VARIANTS_WITHOUT_GRAPHS, Run
from adversem_core.text.files import expanded

Row = dict[str, Any]

_IDS = ("question_id", "variant_id", "claim_id")


def question_id(claim_id: str, variant_id: str | None, text: str, evidence: Sequence[str]) -> str:
    """It changes with the wording, so an old answer never meets a new question.

    The letter keeps a spreadsheet from reading it as a number.
    """
    return f"q{content_key(claim_id, variant_id or None, text, evidence)[:16]}"


class StoredJudge(Judge):
    """The file kind."""

    kind = "file"
    usage = "file:PATH"
    description = "a file of answers"
    entries = ("scale",)
    is_free = True
    takes_any_question = False
    columns = ("claim_id", "variant_id")
    questions_per_shard = 10_000

    def __init__(self, file: JudgeFile) -> None:
        super().__init__(file)
        self._path = expanded(file.beside(file.target))
        self._rows: dict[tuple[str, str], Row] = {}
        self._wordings = _wordings_beside(self._path)
        for number, row in _rows(self._path):
            self._add(number, row)
        if not any(_answer_in(row) for row in self._rows.values()):
            raise AdversemError(
                f"{self._path} holds no prediction. Fill in a column named prediction or score."
            )

    @classmethod
    def is_path(cls, target: str) -> bool:
        return True

    @cached_property
    def key(self) -> str:
        return content_key(file_key(self._path), self._wordings, self._reader.key)

    def describe(self) -> dict[str, Any]:
        return {"model": self._path.name, "model_key": file_key(self._path)}

    def _add(self, number: int, row: Row) -> None:
        if (column := next((name for name in _IDS if name in row), None)) is None:
            raise AdversemError(
                f"{self._path}, row {number}: there is no question_id, variant_id or claim_id. "
                "Start from the file that this writes: adversem questions RUN --out FILE"
            )
        earlier = self._rows.setdefault((column, str(row[column])), row)
        if _answer_in(earlier) != _answer_in(row):
            raise AdversemError(
                f"{self._path}, row {number}: {row[column]} has another answer in an earlier row. "
                "Keep one row for each question, and one file for each judge."
            )

    def answer(self, questions: Sequence[Question]) -> list[Verdict]:
        return list(map(self._verdict, questions))

    def _verdict(self, question: Question) -> Verdict:
        claim_id, variant_id = (question.columns[name] for name in self.columns)
        exported = question_id(claim_id, variant_id, question.claim, question.evidence)
        if row := self._rows.get(("question_id", exported)):
            return self._reader.read(_answer_in(row) or None)
        row = self._rows.get(("variant_id", variant_id) if variant_id else ("claim_id", claim_id))
        if row is None:
            return unanswered("the file has no row for the question")
        text = str(row.get("text") or self._wordings.get(variant_id or claim_id, question.claim))
        if text.split() != question.claim.split():
            return unanswered("the file's row is for another wording", text)
        return self._reader.read(_answer_in(row) or None)


def _wordings_beside(path: Path) -> dict[str, str]:
    """By id, what a run's predictions are about. Another seed words the same ids otherwise."""
    table = path if path.is_dir() else path.parent
    if table.name != PREDICTIONS.folder or not (table.parent / MANIFEST).is_file():
        return {}
    run = Run.open(table.parent)
    claims = {claim.claim_id: claim.claim for claim in run.read(CLAIMS)}
    return claims | {
        each.variant_id: each.text for each in run.read(VARIANTS_WITHOUT_GRAPHS) if each.text
    }


def _answer_in(row: Row) -> Row:
    # Not `label`: in a table of claims that is the truth, and would score 100%.
    names = (*(name for name in LABEL_FIELDS if name != "label"), *SCORE_FIELDS)
    return {name: row[name] for name in names if name in row}


def _rows(path: Path) -> Iterator[tuple[int, Row]]:
    """Numbered, with plain column names, and without the cells that are empty."""
    if not path.exists():
        raise AdversemError(f"There is no file {path}. Check the path.")
    for file in sorted(path.glob("*.parquet")) if path.is_dir() else [path]:
        for row in read_rows(file, lambda names: any(_plain(name) in _IDS for name in names)):
            if row.fault:
                raise AdversemError(f"{file}, row {row.number}: {row.fault}. Mend the row.")
            cells = {n: v.strip() if isinstance(v, str) else v for n, v in row.fields.items()}
            yield row.number, {_plain(n): v for n, v in cells.items() if not _is_empty(v)}


def _is_empty(cell: Any) -> bool:
    return cell in (None, "") or cell != cell  # pandas writes NaN for an empty cell


def _plain(name: str) -> str:
    return name.strip().lower()
