"""Which of a file's columns hold the claim, the evidence and the label."""

import re
from collections.abc import Collection, Mapping
from pathlib import Path

from adversem_core.config.ingest import ColumnRole
from adversem_core.errors import AdversemError

# A role's own name, when present, settles it; two of the others are ambiguous.
_USUAL_NAMES: dict[ColumnRole, tuple[str, ...]] = {
    "claim": ("claim", "claims", "claimtext", "hypothesis", "statement"),
    "evidence": ("evidence", "evidences", "evidencetext", "premise", "context", "contexts"),
    "label": ("label", "labels", "goldlabel", "verdict"),
    "id": ("claimid", "id", "uid"),
    "split": ("split",),
}
_REQUIRED: tuple[ColumnRole, ...] = ("claim", "evidence", "label")


def plain_name(column: str) -> str:
    return re.sub(r"[\W_]", "", column).casefold()


def _candidates(
    role: ColumnRole, columns: Collection[str], chosen: Mapping[ColumnRole, str]
) -> list[str]:
    usual = (plain_name(chosen[role]),) if role in chosen else _USUAL_NAMES[role]
    exact = [column for column in columns if plain_name(column) == usual[0]]
    return exact or [column for column in columns if plain_name(column) in usual]


def is_header(names: list[str], chosen: Mapping[ColumnRole, str]) -> bool:
    return sum(bool(_candidates(role, names, chosen)) for role in _REQUIRED) >= 2


def choose_columns(
    path: Path, columns: Collection[str], chosen: Mapping[ColumnRole, str]
) -> dict[ColumnRole, str]:
    found = {}
    for role in _USUAL_NAMES:
        candidates = _candidates(role, columns, chosen)
        mend = f"name it in a config file, under ingest.columns.{role}"
        if len(candidates) > 1:
            raise AdversemError(
                f"{path}: {' and '.join(map(repr, candidates))} could each be the {role} column. "
                f"Drop one, or {mend}."
            )
        if candidates:
            found[role] = candidates[0]
        elif role in _REQUIRED or role in chosen:
            listed = ", ".join(repr(column[:40]) for column in list(columns)[:20])
            raise AdversemError(
                f"{path} has no {chosen.get(role, role)!r} column; its columns are {listed}. "
                f"Rename one to {role!r}, or {mend}."
            )
    return found
