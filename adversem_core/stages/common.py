"""What every stage does first: remember its settings, and skip work that is finished."""

from adversem_core.config.settings import Settings
from adversem_core.llm.ledger import Ledger
from adversem_core.progress import tell
from adversem_core.store.carrying import carry_forward
from adversem_core.store.manifest import StageName, StageRecord
from adversem_core.store.run import Run


def remember_settings(run: Run, settings: Settings, stage: StageName | None = None) -> None:
    """Keep the cost cap and the other stages' settings, whether or not *stage* gets to its end."""
    carry_forward(run, settings, stage)
    Ledger(run.store, settings.llm).save_now()


def unchanged(run: Run, stage: StageName, key: str) -> StageRecord | None:
    """The stage's record, if there is nothing for it to redo."""
    if record := run.current(stage, key):
        tell(f"{stage}: up to date")
    return record
