"""Cutting rows into shards, and sampling them under `limit`."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from adversem_core.config.settings import Settings
from adversem_core.hashing import content_key
from adversem_core.records import Claim

Row = TypeVar("Row")


def is_nearly_all(part: int, whole: int) -> bool:
    return part > 0 and part >= 0.9 * whole


def in_groups(rows: Sequence[Row], size: int) -> list[list[Row]]:
    return [list(rows[start : start + size]) for start in range(0, len(rows), size)]


def row_id(claim: Claim) -> str:
    """A claim that was made from a row's evidence is within a limit when that row is."""
    return claim.made_from or claim.claim_id


def within_limit(
    rows: Sequence[Row], settings: Settings, identity: Callable[[Row], str]
) -> list[Row]:
    """A seeded sample of `limit` rows, in their order. A larger limit keeps those of a smaller one."""
    if settings.limit is None:
        return list(rows)
    ranked = sorted(set(map(identity, rows)), key=lambda name: content_key(settings.seed, name))
    chosen = set(ranked[: settings.limit])
    return [row for row in rows if identity(row) in chosen]
