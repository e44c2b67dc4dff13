"""A system's answers in the FEVER shared task's form, each joined to its gold row."""

import json
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from adversem_core.errors import AdversemError
from adversem_core.labels import Label, label_named
from adversem_core.text.files import open_text

#: A page's title, and a line of it.
Sentence = tuple[str, int]

_ORDER = "The predictions come first, then the gold file."


@dataclass(frozen=True, slots=True)
class Cited:
    label: Label
    sentences: tuple[Sentence, ...]


@dataclass(frozen=True, slots=True)
class Gold:
    label: Label
    #: Any one of these, whole, is enough evidence.
    sets: tuple[frozenset[Sentence], ...]


@dataclass(frozen=True, slots=True)
class _Line:
    path: Path
    number: int
    fields: dict[str, Any]

    @property
    def id(self) -> str | None:
        return None if self.fields.get("id") is None else str(self.fields["id"])

    @property
    def claim(self) -> str:
        return str(self.fields.get("claim") or "")

    def error(self, problem: str) -> AdversemError:
        return AdversemError(f"{self.path}, line {self.number}: {problem}")

    def value(self, name: str) -> Any:
        if name not in self.fields:
            raise self.error(f"{name} is missing. Add it. {_ORDER}")
        return self.fields[name]

    def label(self, name: str) -> Label:
        label = label_named(str(self.value(name)))
        if label is None or label is Label.NOT_SUPPORTED:
            raise self.error(
                f"{name} is {str(self.value(name))[:60]!r}. "
                "Write SUPPORTS, REFUTES or NOT ENOUGH INFO."
            )
        return label


def joined(predictions: Path, gold: Path, encoding: str | None = None) -> list[tuple[Cited, Gold]]:
    """By id where both files tell their rows apart by it, and otherwise row by row."""
    ours, theirs = list(_lines(predictions, encoding)), list(_lines(gold, encoding))
    cited, right = list(map(_cited, ours)), list(map(_gold, theirs))
    if _has_ids(ours) and _has_ids(theirs) and [a.id for a in ours] != [b.id for b in theirs]:
        _require_same_ids(ours, theirs)
        by_id = {line.id: each for line, each in zip(ours, cited, strict=True)}
        cited = [by_id[line.id] for line in theirs]
    elif len(ours) != len(theirs):
        raise AdversemError(
            f"The files do not line up: {predictions} has {len(ours):,} rows and {gold} has "
            f"{len(theirs):,}. Give one prediction for each gold row, in the same order."
        )
    elif not (_has_ids(ours) and _has_ids(theirs)):
        _require_same_order(ours, theirs)
    return list(zip(cited, right, strict=True))


def _lines(path: Path, encoding: str | None) -> Iterator[_Line]:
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
                raise _Line(path, number, {}).error(
                    "this is no JSON object. Write JSON Lines, with one object for each claim."
                )
            yield _Line(path, number, fields)
    if fields is None:
        raise AdversemError(f"{path} is empty. It needs one JSON object for each claim.")


def _has_ids(lines: list[_Line]) -> bool:
    """A blinded file gives every row the same one."""
    ids = {line.id for line in lines}
    return len(ids) > 1 or (len(lines) == 1 and ids.isdisjoint({None, "0"}))


def _require_same_ids(ours: list[_Line], theirs: list[_Line]) -> None:
    sizes = f"{ours[0].path} has {len(ours):,} rows and {theirs[0].path} has {len(theirs):,}"
    for lines, others in ((ours, theirs), (theirs, ours)):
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
            raise line.error(
                f"{problem}, so the files do not line up ({sizes}). "
                "Give one prediction for each gold id."
            )


def _require_same_order(ours: list[_Line], theirs: list[_Line]) -> None:
    """A claim that the gold file lacks shows nothing, since it may have been reworded or hidden."""
    by_claim = {line.claim: line for line in theirs if line.claim}
    for line, gold in zip(ours, theirs, strict=True):
        if line.claim != gold.claim and (other := by_claim.get(line.claim)):
            raise line.error(
                f"its claim is on line {other.number} of {other.path}, so the files do not line "
                "up. Put them in the same order, or give both the rows' ids."
            )


def _cited(line: _Line) -> Cited:
    label = line.label("predicted_label")
    if label is Label.NOT_ENOUGH_INFO and line.fields.get("predicted_evidence") is None:
        return Cited(label, ())
    listed = line.value("predicted_evidence")
    try:
        return Cited(label, tuple(_sentence(each) for each in _list(listed)))
    except ValueError:
        raise line.error(
            'predicted_evidence must list pages and lines, as in [["Jaws", 0], ["Shark", 3]].'
        ) from None


def _gold(line: _Line) -> Gold:
    label = line.label("label")
    if label is Label.NOT_ENOUGH_INFO:
        return Gold(label, ())
    try:
        sets = (
            frozenset(_sentence(_list(each)[2:]) for each in _list(group))
            for group in _list(line.value("evidence"))
        )
        return Gold(label, tuple(filter(None, sets)))
    except ValueError:
        raise line.error(
            "evidence must list sets of [annotation, evidence, page, line], as in "
            '[[[1, 2, "Jaws", 0]]].'
        ) from None


def _list(value: Any) -> list[Any]:
    if not isinstance(value, list):
        raise ValueError(value)
    return value


def _sentence(pair: Any) -> Sentence:
    """FEVER's own files have titles in two Unicode forms, and some line numbers as text."""
    page, line = _list(pair)
    if not isinstance(page, str) or not re.fullmatch(r"-?\d{1,9}", str(line).strip()):
        raise ValueError(pair)
    return unicodedata.normalize("NFC", page), int(line)
