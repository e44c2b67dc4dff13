"""Reading a submission to the FEVER shared task, and joining it to the gold file."""

import json
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from adversem_core.errors import AdversemError
from adversem_core.labels import Label, parse_label
from adversem_core.text.files import open_text

#: A page's title, and a line of it.
Sentence = tuple[str, int]

_ORDER = "The predictions come first, then the gold file."


@dataclass(frozen=True, slots=True)
class FeverPrediction:
    """A system's label for one claim, and the sentences that it cites."""

    label: Label
    sentences: tuple[Sentence, ...]


@dataclass(frozen=True, slots=True)
class FeverGold:
    """The true label of one claim, and its sets of gold evidence."""

    label: Label
    #: Any one of these, whole, is enough evidence.
    sets: tuple[frozenset[Sentence], ...]


@dataclass(frozen=True, slots=True)
class _SubmissionLine:
    path: Path
    number: int
    fields: dict[str, Any]

    @property
    def id(self) -> str | None:
        return None if self.fields.get("id") is None else str(self.fields["id"])

    @property
    def claim(self) -> str:
        return str(self.fields.get("claim") or "")

    def make_error(self, problem: str) -> AdversemError:
        """Return an error that names this line's file and number."""
        return AdversemError(f"{self.path}, line {self.number}: {problem}")

    def get_value(self, name: str) -> Any:
        """Return a field's value, or raise if it is missing."""
        if name not in self.fields:
            raise self.make_error(f"{name} is missing. Add it. {_ORDER}")
        return self.fields[name]

    def get_label(self, name: str) -> Label:
        """Return a field as one of FEVER's three labels, or raise."""
        label = parse_label(str(self.get_value(name)))
        if label is None or label is Label.NOT_SUPPORTED:
            raise self.make_error(
                f"{name} is {str(self.get_value(name))[:60]!r}. "
                "Write SUPPORTS, REFUTES or NOT ENOUGH INFO."
            )
        return label


def read_submission(
    predictions: Path, gold: Path, encoding: str | None = None
) -> list[tuple[FeverPrediction, FeverGold]]:
    """Pair each prediction with its gold row: by id if both files have ids, else by position."""
    predicted, expected = (
        list(_read_lines(predictions, encoding)),
        list(_read_lines(gold, encoding)),
    )
    answers, truths = list(map(_parse_prediction, predicted)), list(map(_parse_gold, expected))
    if (
        _has_ids(predicted)
        and _has_ids(expected)
        and [a.id for a in predicted] != [b.id for b in expected]
    ):
        _require_same_ids(predicted, expected)
        by_id = {line.id: each for line, each in zip(predicted, answers, strict=True)}
        answers = [by_id[line.id] for line in expected]
    elif len(predicted) != len(expected):
        raise AdversemError(
            f"The files do not line up: {predictions} has {len(predicted):,} rows and {gold} has "
            f"{len(expected):,}. Give one prediction for each gold row, in the same order."
        )
    elif not (_has_ids(predicted) and _has_ids(expected)):
        _require_same_order(predicted, expected)
    return list(zip(answers, truths, strict=True))


def _read_lines(path: Path, encoding: str | None) -> Iterator[_SubmissionLine]:
    fields = None
    with open_text(path, encoding) as stream:
        for number, text in enumerate(stream, start=1):
            if not text.strip():
                continue
            try:
                fields = json.loads(text)
            except (ValueError, RecursionError):
                fields = None
            if not isinstance(fields, dict):
                raise _SubmissionLine(path, number, {}).make_error(
                    "this is no JSON object. Write JSON Lines, with one object for each claim."
                )
            yield _SubmissionLine(path, number, fields)
    if fields is None:
        raise AdversemError(f"{path} is empty. It needs one JSON object for each claim.")


def _has_ids(lines: list[_SubmissionLine]) -> bool:
    """Return whether the ids tell the rows apart. A blinded file gives every row the same id."""
    ids = {line.id for line in lines}
    return len(ids) > 1 or (len(lines) == 1 and ids.isdisjoint({None, "0"}))


def _require_same_ids(predicted: list[_SubmissionLine], expected: list[_SubmissionLine]) -> None:
    sizes = f"{predicted[0].path} has {len(predicted):,} rows and {expected[0].path} has {len(expected):,}"
    for lines, others in ((predicted, expected), (expected, predicted)):
        uses, known = Counter[str | None](), {line.id for line in others}
        for line in lines:
            uses[line.id] += 1
            if line.id is None:
                problem = "it has no id, though others have"
            elif uses[line.id] > 1:
                problem = f"the id {line.id[:60]!r} is repeated"
            elif line.id not in known:
                problem = f"the id {line.id[:60]!r} is not in {others[0].path}"
            else:
                continue
            raise line.make_error(
                f"{problem}, so the files do not line up ({sizes}). "
                "Give one prediction for each gold id."
            )


def _require_same_order(predicted: list[_SubmissionLine], expected: list[_SubmissionLine]) -> None:
    """Raise if a prediction's claim is on another line of the gold file.

    A claim that the gold file lacks proves nothing, since it may have been reworded or hidden.
    """
    by_claim = {line.claim: line for line in expected if line.claim}
    for line, gold in zip(predicted, expected, strict=True):
        if line.claim != gold.claim and (other := by_claim.get(line.claim)):
            raise line.make_error(
                f"its claim is on line {other.number} of {other.path}, so the files do not line "
                "up. Put them in the same order, or give both the rows' ids."
            )


def _parse_prediction(line: _SubmissionLine) -> FeverPrediction:
    label = line.get_label("predicted_label")
    if label is Label.NOT_ENOUGH_INFO and line.fields.get("predicted_evidence") is None:
        return FeverPrediction(label, ())
    listed = line.get_value("predicted_evidence")
    try:
        return FeverPrediction(
            label, tuple(_parse_sentence(each) for each in _require_list(listed))
        )
    except ValueError:
        raise line.make_error(
            'predicted_evidence must list pages and lines, as in [["Jaws", 0], ["Shark", 3]].'
        ) from None


def _parse_gold(line: _SubmissionLine) -> FeverGold:
    label = line.get_label("label")
    if label is Label.NOT_ENOUGH_INFO:
        return FeverGold(label, ())
    try:
        sets = (
            frozenset(_parse_sentence(_require_list(each)[2:]) for each in _require_list(group))
            for group in _require_list(line.get_value("evidence"))
        )
        return FeverGold(label, tuple(filter(None, sets)))
    except ValueError:
        raise line.make_error(
            "evidence must list sets of [annotation, evidence, page, line], as in "
            '[[[1, 2, "Jaws", 0]]].'
        ) from None


def _require_list(value: Any) -> list[Any]:
    if not isinstance(value, list):
        raise ValueError(value)
    return value


def _parse_sentence(pair: Any) -> Sentence:
    """Parse [page, line]. FEVER's files mix two Unicode forms, and give some lines as text."""
    page, line = _require_list(pair)
    if not isinstance(page, str) or not re.fullmatch(r"-?\d{1,9}", str(line).strip()):
        raise ValueError(pair)
    return unicodedata.normalize("NFC", page), int(line)
