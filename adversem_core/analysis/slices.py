"""Each judge's figures for each value of the dataset's own columns."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from adversem_core.analysis.consistency import contradiction_rate
from adversem_core.analysis.rates import Rate, accuracy
from adversem_core.analysis.trials import Trial, by_judge, grouped, labelled
from adversem_core.errors import AdversemError, unknown_name
from adversem_core.records import Claim

EMPTY, OTHERS = "(empty)", "(all other values)"

_MOST_VALUES = 30
# For columns that nobody named.
_FEW_VALUES, _MOST_COLUMNS, _LONGEST_VALUE = 12, 6, 60

#: By column, the value of each claim by its id.
Columns = Mapping[str, Mapping[str, str]]


@dataclass(frozen=True, slots=True)
class Slice:
    column: str
    value: str
    judge: str
    claims: int
    originals: Rate | None
    sound_variants: Rate | None
    all_variants: Rate | None
    contradictions: Rate | None


def columns_to_slice(claims: Sequence[Claim], named: Sequence[str] | None) -> Columns:
    """Those *named*, or else those that look like categories."""
    columns: dict[str, dict[str, str]] = defaultdict(dict)
    for claim in claims:
        for column, value in claim.other_columns.items():
            columns[column][claim.claim_id] = _as_text(value)
    if named is None:
        named = [c for c, values in columns.items() if _is_category(values)][:_MOST_COLUMNS]
    if strays := [column for column in named if column not in columns]:
        raise _unknown_column(strays[0], list(columns))
    return {column: _with_rare_values_pooled(columns[column]) for column in named}


def _unknown_column(name: str, known: Sequence[str]) -> AdversemError:
    if known:
        return unknown_name("column in report.slice_by:", name, known)
    return AdversemError(
        f"report.slice_by names {name!r}, but the claims have no other columns. Remove the setting."
    )


def _as_text(value: Any) -> str:
    if value is None:
        return EMPTY
    return (
        (value.strip() or EMPTY)
        if isinstance(value, str)
        else json.dumps(value, ensure_ascii=False)
    )


def _is_category(values: Mapping[str, str]) -> bool:
    distinct = set(values.values())
    is_few = 2 <= len(distinct) <= min(_FEW_VALUES, len(values) / 2)
    return is_few and max(map(len, distinct)) <= _LONGEST_VALUE


def _with_rare_values_pooled(values: Mapping[str, str]) -> dict[str, str]:
    common = {value for value, _ in Counter(values.values()).most_common(_MOST_VALUES)}
    return {claim: value if value in common else OTHERS for claim, value in values.items()}


def slices_of(trials: Sequence[Trial], columns: Columns) -> Iterator[Slice]:
    for column, values in columns.items():
        for value, members in _by_value(trials, values):
            for judge, own in by_judge(members).items():
                originals = [trial for trial in own if trial.variant is None]
                attacks = [trial for trial in own if trial.is_attack]
                yield Slice(
                    column,
                    value,
                    judge,
                    claims=len(originals),
                    originals=accuracy(labelled(originals)),
                    sound_variants=accuracy(labelled(attacks, "sound")),
                    all_variants=accuracy(labelled(attacks)),
                    contradictions=contradiction_rate(attacks),
                )


def _by_value(trials: Sequence[Trial], values: Mapping[str, str]) -> list[tuple[str, list[Trial]]]:
    members = grouped(trials, lambda trial: values.get(trial.claim.claim_id, EMPTY))
    return sorted(members.items(), key=lambda pair: (pair[0] in (EMPTY, OTHERS), pair[0]))
