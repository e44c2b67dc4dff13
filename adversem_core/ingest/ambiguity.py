"""Refusing a file in which two columns could each be the label, or the evidence, and differ."""

import re
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from adversem_core.ingest.cells import flatten_fields, get_cell, is_blank, to_code
from adversem_core.ingest.columns import (
    RawTable,
    get_first_filled,
    has_label_word,
    is_human_column,
    is_judge_column,
    is_label_name,
    normalize_name,
)
from adversem_core.ingest.entries import Format, UnusableRow
from adversem_core.ingest.label_names import LabelNames, is_label_word, is_yes_or_no
from adversem_core.ingest.passages import parse_passages
from adversem_core.labels import Label, labels_agree


def require_one_label(table: RawTable, format: Format, given: Mapping[str, Label]) -> None:
    """Raise if another column could hold the true labels, and disagrees in some row."""
    columns = format.columns.get("label", ())
    if not columns or "label" in table.chosen:
        return
    candidates = [*columns, *_find_other_labels(table, columns)]
    names = {column: LabelNames(column, format, given) for column in candidates}
    for row in table.rows if len(candidates) > 1 else ():
        meanings = [
            (column, names[column].guess(code) or (code.casefold() if column in columns else None))
            for column in candidates
            if (code := to_code(get_cell(row.fields, column)))
        ]
        for column, meaning in meanings[1:]:
            if meaning and not _is_same_meaning(meanings[0][1], meaning):
                raise table.make_ambiguity_error("label", [meanings[0][0], column], row)


def _is_same_meaning(one: Label | str | None, other: Label | str) -> bool:
    if isinstance(one, Label) and isinstance(other, Label):
        return labels_agree(one, other)
    return one in (other, None)


def _find_other_labels(table: RawTable, columns: tuple[str, ...]) -> list[str]:
    """Return the other columns that may hold the true labels.

    Columns named for a judge do not count, nor do the annotators' votes behind a label.
    """
    may_be_a_judges = "label" not in normalize_name(columns[0]) and not is_human_column(columns[0])
    codes: dict[str, list[str]] = defaultdict(list)
    for row in table.rows:
        for name, value in flatten_fields(row.fields):
            if _may_be_a_code(value) and (code := to_code(value)):
                codes[name].append(code)
    found = [
        name
        for name in codes
        if name not in columns
        and not is_judge_column(name)
        and (may_be_a_judges or has_label_word(name))
        and _is_label_column(name, codes[name])
    ]
    votes = [name for name in found if re.search(r"\d$", name)]
    return found if may_be_a_judges or len(votes) < 2 else [n for n in found if n not in votes]


def _may_be_a_code(value: Any) -> bool:
    return isinstance(value, int | float) or (isinstance(value, str) and len(value) < 40)


def _is_label_column(column: str, codes: list[str]) -> bool:
    takes_yes = is_label_name(column)
    known = {
        code for code in set(codes) if is_label_word(code) or (takes_yes and is_yes_or_no(code))
    }
    if known and all(code.casefold() in ("neutral", "consistent") for code in known):
        return has_label_word(column)  # the words of a sentiment, or of some other check
    return sum(code in known for code in codes) > len(codes) / 2


def require_one_evidence(table: RawTable, format: Format) -> None:
    """Raise if a column with a less usual name for evidence holds other text in some row."""
    columns = format.columns["evidence"]
    withheld = table.match_names(*format.withheld)
    for other in table.find_other_evidence(columns):
        for row in table.rows if other not in withheld else ():
            ours, theirs = get_first_filled(row.fields, columns), row.fields.get(other)
            if not (is_blank(ours) or is_blank(theirs) or _has_same_text(ours, theirs)):
                raise table.make_ambiguity_error("evidence", [columns[0], other], row)


def _has_same_text(one: Any, other: Any) -> bool:
    """Return whether two cells hold the same text, however it is divided or titled."""
    try:
        ours, theirs = parse_passages(one), parse_passages(other)
    except UnusableRow:
        return bool(one == other)
    return not ours or not theirs or (_is_contained(ours, theirs) and _is_contained(theirs, ours))


def _is_contained(passages: list[str], others: list[str]) -> bool:
    whole = re.sub(r"\W", "", "".join(others))
    lines = (line for passage in passages for line in passage.splitlines())
    return all(re.sub(r"^[^:.]{1,100}: |\W", "", line) in whole for line in lines)
