"""Subsets of rows: shards of a fixed size, and the seeded sample that `limit` asks for."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from adversem_core.config.settings import Settings
from adversem_core.hashing import content_key
from adversem_core.records import Claim

Row = TypeVar("Row")


def is_nearly_all(part: int, whole: int) -> bool:
    """Return whether *part* is above zero and at least 90% of *whole*."""
    return part > 0 and part >= 0.9 * whole


def split_into_groups(rows: Sequence[Row], size: int) -> list[list[Row]]:
    """Split *rows* into consecutive groups of *size*. The last may be smaller."""
    return [list(rows[start : start + size]) for start in range(0, len(rows), size)]


def get_row_id(claim: Claim) -> str:
    """Return the id of the dataset row behind *claim*, so that `limit` samples them together."""
    return claim.made_from or claim.claim_id


def sample_to_limit(
    rows: Sequence[Row], settings: Settings, identity: Callable[[Row], str]
) -> list[Row]:
    """Return a seeded sample of `limit` rows, in order. A larger limit includes a smaller one's."""
    if settings.limit is None:
        return list(rows)
    ranked = sorted(set(map(identity, rows)), key=lambda name: content_key(settings.seed, name))
    chosen = set(ranked[: settings.limit])
    return [row for row in rows if identity(row) in chosen]
