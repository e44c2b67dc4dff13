"""What every stage does first: save its settings, and skip work that is up to date."""

from adversem_core.config.settings import Settings
from adversem_core.llm.ledger import Ledger
from adversem_core.progress import log_progress
from adversem_core.store.manifest import StageName, StageRecord
from adversem_core.store.run import RunFolder, save_carried_settings


def remember_settings(run: RunFolder, settings: Settings, stage: StageName | None = None) -> None:
    """Save the cost cap and the other stages' settings, even if *stage* goes on to fail."""
    save_carried_settings(run, settings, stage)
    Ledger(run.store, settings.llm).save_now()


def find_current_record(run: RunFolder, stage: StageName, key: str) -> StageRecord | None:
    """Return the stage's record if it is up to date for *key*, and log that it is."""
    if record := run.find_current_record(stage, key):
        log_progress(f"{stage}: up to date")
    return record
