"""Each judge's figures for each value of the dataset's own columns."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from adversem_core.analysis.consistency import compute_contradiction_rate
from adversem_core.analysis.rates import Rate, compute_accuracy
from adversem_core.analysis.trials import Trial, group_by, group_by_judge, select_labelled
from adversem_core.errors import AdversemError, unknown_name_error
from adversem_core.records import Claim

EMPTY, OTHERS = "(empty)", "(all other values)"

_MAX_VALUES = 30
# Limits on the columns that are chosen when the settings name none.
_MAX_CATEGORIES, _MAX_COLUMNS, _MAX_VALUE_LENGTH = 12, 6, 60

#: Maps a column's name, and then a claim's id, to the claim's value in that column.
Columns = Mapping[str, Mapping[str, str]]


@dataclass(frozen=True, slots=True)
class Slice:
    """A judge's results on the claims that have one value in one column."""

    column: str
    value: str
    judge: str
    claims: int
    originals: Rate | None
    sound_variants: Rate | None
    all_variants: Rate | None
    contradictions: Rate | None


def select_slice_columns(claims: Sequence[Claim], named: Sequence[str] | None) -> Columns:
    """Return the values of the *named* columns, or if None, of those that look categorical."""
    columns: dict[str, dict[str, str]] = defaultdict(dict)
    for claim in claims:
        for column, value in claim.other_columns.items():
            columns[column][claim.claim_id] = _format_value(value)
    if named is None:
        named = [c for c, values in columns.items() if _is_category(values)][:_MAX_COLUMNS]
    if unknown := [column for column in named if column not in columns]:
        if columns:
            raise unknown_name_error("column in report.slice_by:", unknown[0], list(columns))
        raise AdversemError(
            f"report.slice_by names {unknown[0]!r}, but the claims have no other columns. "
            "Remove the setting."
        )
    return {column: _pool_rare_values(columns[column]) for column in named}


def _format_value(value: Any) -> str:
    if value is None:
        return EMPTY
    return (
        (value.strip() or EMPTY)
        if isinstance(value, str)
        else json.dumps(value, ensure_ascii=False)
    )


def _is_category(values: Mapping[str, str]) -> bool:
    distinct = set(values.values())
    is_few = 2 <= len(distinct) <= min(_MAX_CATEGORIES, len(values) / 2)
    return is_few and max(map(len, distinct)) <= _MAX_VALUE_LENGTH


def _pool_rare_values(values: Mapping[str, str]) -> dict[str, str]:
    common = {value for value, _ in Counter(values.values()).most_common(_MAX_VALUES)}
    return {claim: value if value in common else OTHERS for claim, value in values.items()}


def compute_slices(trials: Sequence[Trial], columns: Columns) -> Iterator[Slice]:
    """Yield each judge's results for each value of each column."""
    for column, values in columns.items():
        for value, members in _group_by_value(trials, values):
            for judge, own in group_by_judge(members).items():
                originals = [trial for trial in own if trial.variant is None]
                attacks = [trial for trial in own if trial.is_attack]
                yield Slice(
                    column,
                    value,
                    judge,
                    claims=len(originals),
                    originals=compute_accuracy(select_labelled(originals)),
                    sound_variants=compute_accuracy(select_labelled(attacks, "sound")),
                    all_variants=compute_accuracy(select_labelled(attacks)),
                    contradictions=compute_contradiction_rate(attacks),
                )


def _group_by_value(
    trials: Sequence[Trial], values: Mapping[str, str]
) -> list[tuple[str, list[Trial]]]:
    members = group_by(trials, lambda trial: values.get(trial.claim.claim_id, EMPTY))
    return sorted(members.items(), key=lambda pair: (pair[0] in (EMPTY, OTHERS), pair[0]))
