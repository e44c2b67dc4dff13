"""Which of a file's columns hold the claim, the evidence and the label."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

from adversem_core.config.settings import ColumnRole
from adversem_core.errors import AdversemError
from adversem_core.ingest.cells import as_code, decoded, is_identifier, is_nothing, reach
from adversem_core.ingest.column_names import names_model_answer
from adversem_core.ingest.files.row import NoTable, Row
from adversem_core.labels import FAITHFULNESS_WORDS, label_named

#: Several columns have one role where they never differ, or are numbered parts of the evidence.
Columns = Mapping[ColumnRole, tuple[str, ...]]

_SAYS_SUPPORTED = "supported issupported faithful isfaithful grounded isgrounded"
_SAYS_UNSUPPORTED = "hallucinated ishallucinated hallucination ishallucination hashallucination"
RESPONSES = (
    "response answer actualoutput llmresponse modelresponse generatedanswer modeloutput "
    "predictedanswer modelanswer llmanswer generatedresponse llmoutput"
)
_CLAIMS = "claim claims claimtext hypothesis oldhypothesis statement"

# The first tier with a column in it decides, unless another column could serve and differs.
_USUAL_NAMES: dict[ColumnRole, tuple[str, ...]] = {
    "claim": (
        f"{_CLAIMS} {RESPONSES}",
        "output completion generation summary sentence2 sentenceb",
        "text sentence",
    ),
    "evidence": (
        "evidence evidences evidencetext goldevidence premise context contexts retrievedcontexts "
        "retrievedcontext retrievalcontext doc document documents passage passages",
        "docs chunks retrievedchunks retrieveddocs retrieveddocuments retrievedevidence "
        "retrievedpassages retrievedtext chunktext chunktexts contexttext documenttext snippets "
        "sourcedocuments sourcetext knowledge sentence1 sentencea",
        "url urls link links sourceurl sourceurls evidenceurl",
    ),
    "label": (
        "label labels goldlabel gold humanlabel truelabel verdict entailmentjudgment",
        f"{_SAYS_SUPPORTED} {_SAYS_UNSUPPORTED}",
    ),
    "id": ("claimid", "id", "uid", "uuid", "pairid"),
    "split": ("split",),
}
_TIERS = {role: [set(tier.split()) for tier in tiers] for role, tiers in _USUAL_NAMES.items()}
_NUMBERED_EVIDENCE = re.compile(r"(evidence|context|passage|doc|document|chunk)(\d{1,3})")
_VERDICT = re.compile(r"\d*|y|n|yes|no|ok|error|success|(pass|fail)(ed)?|(in)?correct")
_REQUIRED: tuple[ColumnRole, ...] = ("claim", "evidence")


@lru_cache(maxsize=4096)
def plain_name(column: str) -> str:
    return re.sub(r"[\W_]", "", str(column)).casefold()


def field_named(fields: Mapping[str, Any], plain: str) -> Any:
    return next((value for name, value in fields.items() if plain_name(name) == plain), None)


def is_header(names: list[str], chosen: Mapping[ColumnRole, str]) -> bool:
    # A cell of data may be a word like "label", but is no header for being a link or a sentence.
    present = {plain_name(name) for name in names if len(name) < 80}
    is_numbered = any(map(_NUMBERED_EVIDENCE.fullmatch, present))

    def has(role: ColumnRole) -> bool:
        given = chosen.get(role, "")
        own = {plain_name(part) for part in (given, *re.split("[.,]", given)) if part}
        return bool(present & own.union(*_TIERS[role])) or (role == "evidence" and is_numbered)

    return sum(map(has, (*_REQUIRED, "label"))) >= 2


def first_filled(fields: Mapping[str, Any], columns: Sequence[str]) -> Any:
    if len(columns) == 1:
        return reach(fields, columns[0])
    values = [reach(fields, column) for column in columns]
    return next((value for value in values if not is_nothing(value)), values[0] if values else None)


class Table:
    """The rows of one file, for asking which column has a role."""

    def __init__(self, path: Path, rows: Sequence[Row], chosen: Mapping[ColumnRole, str]) -> None:
        self.path, self.rows, self.chosen = path, rows, chosen
        self.names = list(dict.fromkeys(name for row in rows for name in row.fields))
        self.plain_names = set(map(plain_name, self.names))

    def named(self, *plain: str) -> list[str]:
        return [name for name in self.names if plain_name(name) in plain]

    def columns(self, evidence: Sequence[str] | None = None) -> Columns:
        """Each role's columns. A format may know where its *evidence* is."""
        found = {}
        for role in _USUAL_NAMES:
            if role in self.chosen:
                found[role] = self._as_chosen(role, self.chosen[role])
            else:
                is_known = role == "evidence" and evidence is not None
                found[role] = [*(evidence or ())] if is_known else self._by_usual_name(role)
        taken = {name for role in self.chosen for name in found[role]}
        for role in found.keys() - self.chosen.keys():
            found[role] = [name for name in found[role] if name not in taken]
        for role in _REQUIRED:
            if not found[role] and not (role == "evidence" and evidence is not None):
                raise self._missing(role, role)
        if not any(_may_be_text(first_filled(row.fields, found["claim"])) for row in self.rows):
            raise NoTable(
                f"{self.path}: the column {found['claim'][0]!r} holds no text. "
                "Name the one that holds the claim with --claim-column."
            )
        if evidence is None and "evidence" not in self.chosen:
            self._require_text(found["evidence"][0])
        if not found["label"] and "label" not in self.chosen:
            self._require_no_unclaimed_labels()
        return {role: tuple(names) for role, names in found.items() if names}

    def has(self, role: ColumnRole) -> bool:
        """Whether it has the column that was chosen for *role*."""
        try:
            self._as_chosen(role, self.chosen[role])
        except AdversemError:
            return False
        return True

    def _as_chosen(self, role: ColumnRole, name: str) -> list[str]:
        if name.casefold() == "none" and role not in _REQUIRED:
            return []
        if found := self._spelt(name):
            return found
        parts = [self._spelt(part.strip()) for part in name.split(",")]
        if role == "evidence" and all(parts):
            return [column for part in parts for column in part]
        raise self._missing(role, name)

    def _spelt(self, name: str) -> list[str]:
        if name in self.names or ("." in name and self._is_filled(name)):
            return [name]
        return self.named(plain_name(name))[:1]

    def _is_filled(self, column: str) -> bool:
        return not all(is_nothing(reach(row.fields, column)) for row in self.rows)

    def _by_usual_name(self, role: ColumnRole) -> list[str]:
        tiers = [self.named(*tier) for tier in _TIERS[role]]
        if role == "evidence":
            return self._find_evidence(tiers)
        if role == "id":
            tiers += [[f"{name}.id"] for name in self.named("meta", "metadata")]
            return next((tier for tier in tiers if self._is_an_id(tier)), [])
        candidates = next(filter(None, tiers), [])
        if role == "claim" and candidates and not self.named(*_CLAIMS.split()):
            # It may be the reference, beside what the model wrote.
            others = [name for name in self.names if self._is_another_answer(name, candidates)]
            self._require_agreement(role, [*candidates, *others])
            return candidates + [name for name in others if name in tiers[1]]
        if role != "label":  # labels are compared by their meaning, once the format is known
            self._require_agreement(role, candidates)
        return candidates

    def _is_another_answer(self, column: str, found: list[str]) -> bool:
        """A column such as `prediction` or `result` may as well hold a judge's verdicts or scores."""
        if not names_model_answer(column) or column in (*found, *self.chosen.values()):
            return False
        cells = (row.fields.get(column) for row in self.rows)
        if "answer" not in map(plain_name, found):  # an object is then the API's whole reply
            cells = (cell for cell in cells if not isinstance(decoded(cell), dict))
        return not all(map(_is_verdict, filter(None, map(as_code, cells))))

    def _find_evidence(self, tiers: list[list[str]]) -> list[str]:
        if self.named("hypothesis"):
            tiers.insert(2, self.named("text"))
        parts, usual = self._numbered_parts(), [name for tier in tiers for name in tier]
        without_text = [name for name in (*usual, *parts) if self._holds_identifiers(name)]
        parts = [name for name in parts if name not in without_text]
        tiers = [[name for name in tier if name not in without_text] for tier in tiers]
        if parts:
            if not any(map(self._is_filled, tiers[0])):
                return parts
            tiers[0].append(parts[0])
        retrieved = [name for name in tiers[0] if plain_name(name) == "retrievalcontext"]
        if any(map(self._is_filled, retrieved)):
            return retrieved  # DeepEval's context is the ideal one, which the model never saw
        candidates = next((tier for tier in tiers if any(map(self._is_filled, tier))), [])
        self._require_agreement("evidence", candidates)
        return candidates or without_text[:1] or next(filter(None, tiers), [])

    def has_usual_evidence(self) -> bool:
        """Return whether a column has one of the most usual names for evidence."""
        return bool(self.plain_names & _TIERS["evidence"][0])

    def find_other_evidence(self, columns: Sequence[str]) -> list[str]:
        """Return the columns of text that could be the evidence in place of *columns*."""
        if "evidence" in self.chosen:
            return []
        return [
            name
            for name in self.named(*_TIERS["evidence"][1])
            if name not in (*columns, *self.chosen.values()) and not self._holds_identifiers(name)
        ]

    def _holds_identifiers(self, column: str) -> bool:
        cells = [cell for row in self.rows if not is_nothing(cell := row.fields.get(column))]
        sample = cells[:: len(cells) // 1000 + 1]
        return sum(map(is_identifier, sample)) > len(sample) / 2

    def _is_an_id(self, columns: list[str]) -> bool:
        if not columns or columns[0] in self.names:
            return bool(columns)
        # Within an object, it may as well be the id of a user or a document.
        ids = {as_code(reach(row.fields, columns[0])) for row in self.rows} - {None}
        return len(ids) == len(self.rows)

    def _numbered_parts(self) -> list[str]:
        found = {name: _NUMBERED_EVIDENCE.fullmatch(plain_name(name)) for name in self.names}
        order = {name: int(match[2]) for name, match in found.items() if match}
        return sorted(order, key=order.__getitem__)

    def _require_agreement(self, role: ColumnRole, candidates: list[str]) -> None:
        for row in self.rows if len(candidates) > 1 else ():
            values = {name: row.fields.get(name) for name in candidates}
            filled = {name: _gist(value) for name, value in values.items() if not is_nothing(value)}
            if len(set(filled.values())) > 1:
                raise self.ambiguous(role, list(filled), row)

    def ambiguous(self, role: ColumnRole, columns: Sequence[str], row: Row) -> AdversemError:
        """Return the error for *columns* that could each have *role*, and differ in *row*."""
        return AdversemError(
            f"{self.path}: {' and '.join(map(repr, columns))} could each be the {role} "
            f"column, and differ in row {row.number}. Name one with --{role}-column."
        )

    def _require_text(self, column: str) -> None:
        # A few characters in all are too little to tell ids by.
        is_telling = sum(len(str(row.fields.get(column))) for row in self.rows[:100]) > 8
        if not (is_telling and self._holds_identifiers(column)):
            return
        row = next(row for row in self.rows if is_identifier(row.fields.get(column)))
        others = ", ".join(repr(name[:40]) for name in self.names[:20] if name != column)
        raise AdversemError(
            f"{self.path}: {column!r} holds file names or ids, not the evidence's text, as in row "
            f"{row.number}: {str(row.fields[column])[:60]!r}. Add a column with the text, or name "
            f"it with --evidence-column; the others are {others}."
        )

    def _require_no_unclaimed_labels(self) -> None:
        for name in self.names:
            values = [text for row in self.rows[:200] if (text := as_code(row.fields.get(name)))]
            words = {text for text in values if text.casefold() not in {"true", "false"}}
            if words and all(map(label_named, words)):
                raise AdversemError(
                    f"{self.path} has no label column, but {name!r} holds labels. If they are the "
                    f"true ones, add --label-column {name!r}; if not, add --label-column none."
                )

    def _missing(self, role: ColumnRole, name: str) -> AdversemError:
        if role == "evidence" and "supportingfacts" in self.plain_names:
            return AdversemError(
                f"{self.path} only points to its evidence, in supporting_facts. Add a column "
                "'evidence' with the text, or name one with --evidence-column."
            )
        listed = ", ".join(repr(column[:40]) for column in self.names[:20])
        return (AdversemError if is_header(self.names, self.chosen) else NoTable)(
            f"{self.path} has no {name!r} column; its columns are {listed}. "
            f"Name the one that holds the {role} with --{role}-column."
        )


def _may_be_text(value: Any) -> bool:
    return value is not None and not isinstance(value, int | float)


def _is_verdict(text: str) -> bool:
    word = plain_name(text)
    return bool(label_named(word) or word in FAITHFULNESS_WORDS or _VERDICT.fullmatch(word))


def _gist(value: Any) -> str:
    value = decoded(value)
    text = as_code(value[0] if isinstance(value, list) and len(value) == 1 else value) or ""
    return " ".join(text.casefold().split())
