"""Refusing a file in which two columns could serve in one role, and differ."""

import re
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from adversem_core.ingest.cells import as_code, flattened, is_nothing, reach
from adversem_core.ingest.column_names import (
    mentions_label,
    names_judge,
    names_label,
    names_people,
)
from adversem_core.ingest.columns import Table, first_filled, plain_name
from adversem_core.ingest.entries import Format, Unusable
from adversem_core.ingest.label_names import LabelNames, is_label_word, is_yes_or_no
from adversem_core.ingest.passages import passages_in
from adversem_core.labels import Label, agrees


def require_one_label(table: Table, format: Format, given: Mapping[str, Label]) -> None:
    """Raise if another column could hold the true labels, and means otherwise in some row."""
    columns = format.columns.get("label", ())
    if not columns or "label" in table.chosen:
        return
    candidates = [*columns, *_find_other_labels(table, columns)]
    names = {column: LabelNames(column, format, given) for column in candidates}
    for row in table.rows if len(candidates) > 1 else ():
        meanings = [
            (column, names[column].guess(code) or (code.casefold() if column in columns else None))
            for column in candidates
            if (code := as_code(reach(row.fields, column)))
        ]
        for column, meaning in meanings[1:]:
            if meaning and not _mean_the_same(meanings[0][1], meaning):
                raise table.ambiguous("label", [meanings[0][0], column], row)


def _mean_the_same(one: Label | str | None, other: Label | str) -> bool:
    if isinstance(one, Label) and isinstance(other, Label):
        return agrees(one, other)
    return one in (other, None)


def _find_other_labels(table: Table, columns: tuple[str, ...]) -> list[str]:
    """A judge's column is no rival where its name says so, nor the votes behind a label."""
    may_be_a_judges = "label" not in plain_name(columns[0]) and not names_people(columns[0])
    codes: dict[str, list[str]] = defaultdict(list)
    for row in table.rows:
        for name, value in flattened(row.fields):
            if _may_be_a_code(value) and (code := as_code(value)):
                codes[name].append(code)
    found = [
        name
        for name in codes
        if name not in columns
        and not names_judge(name)
        and (may_be_a_judges or mentions_label(name))
        and _are_labels(name, codes[name])
    ]
    votes = [name for name in found if re.search(r"\d$", name)]
    return found if may_be_a_judges or len(votes) < 2 else [n for n in found if n not in votes]


def _may_be_a_code(value: Any) -> bool:
    return isinstance(value, int | float) or (isinstance(value, str) and len(value) < 40)


def _are_labels(column: str, codes: list[str]) -> bool:
    takes_yes = names_label(column)
    known = {
        code for code in set(codes) if is_label_word(code) or (takes_yes and is_yes_or_no(code))
    }
    if known and all(code.casefold() in ("neutral", "consistent") for code in known):
        return mentions_label(column)  # the words of a sentiment, or of some other check
    return sum(code in known for code in codes) > len(codes) / 2


def require_one_evidence(table: Table, format: Format) -> None:
    """Raise if a column with a less usual name for evidence holds other text in some row."""
    columns = format.columns["evidence"]
    withheld = table.named(*format.withheld)
    for other in table.find_other_evidence(columns):
        for row in table.rows if other not in withheld else ():
            ours, theirs = first_filled(row.fields, columns), row.fields.get(other)
            if not (is_nothing(ours) or is_nothing(theirs) or _hold_the_same_text(ours, theirs)):
                raise table.ambiguous("evidence", [columns[0], other], row)


def _hold_the_same_text(one: Any, other: Any) -> bool:
    """One may be the other's passages joined, or under their titles."""
    try:
        ours, theirs = passages_in(one), passages_in(other)
    except Unusable:
        return bool(one == other)
    return not ours or not theirs or (_lie_within(ours, theirs) and _lie_within(theirs, ours))


def _lie_within(passages: list[str], others: list[str]) -> bool:
    whole = re.sub(r"\W", "", "".join(others))
    lines = (line for passage in passages for line in passage.splitlines())
    return all(re.sub(r"^[^:.]{1,100}: |\W", "", line) in whole for line in lines)
