"""What the stages share: skipping finished work, sharding, and `limit`."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from adversem_core.config import Settings
from adversem_core.hashing import content_key
from adversem_core.llm.ledger import Ledger
from adversem_core.progress import tell
from adversem_core.records import Claim
from adversem_core.store.carrying import carry_forward
from adversem_core.store.manifest import StageName, StageRecord
from adversem_core.store.run import Run

Row = TypeVar("Row")


def remember_settings(run: Run, settings: Settings, stage: StageName | None = None) -> None:
    """Keep the cost cap and the other stages' settings, whether or not *stage* gets to its end."""
    carry_forward(run, settings, stage)
    Ledger(run.store, settings.llm).save_now()


def unchanged(run: Run, stage: StageName, key: str) -> StageRecord | None:
    """The stage's record, if there is nothing for it to redo."""
    if record := run.current(stage, key):
        tell(f"{stage}: up to date")
    return record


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
