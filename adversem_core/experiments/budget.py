"""One cost cap for a whole folder of experiments, though each of its runs has its own ledger."""

from adversem_core.config.settings import Settings, with_section
from adversem_core.llm.ledger import Ledger
from adversem_core.store.base import Store
from adversem_core.store.locations import store_at
from adversem_core.store.run import Run


def keep_cap(folder: Store, settings: Settings) -> Settings:
    """Store the cap that *settings* give, or return them with the one that is stored."""
    ledger = Ledger(folder, settings.llm)
    ledger.save_now()
    return with_section(settings, "llm", max_cost=ledger.cap)


def share_cap(folder: Store, run: Run, settings: Settings) -> None:
    """Tell *run* what the others have spent. None of them may spend until it has finished."""
    if settings.llm.max_cost is None:
        return
    stores = (store_at(folder.address(n)) for part in ("data", "cells") for n in folder.names(part))
    others = (store for store in stores if store.location != run.location)
    spent = sum(Ledger(store, settings.llm).spent for store in others)
    with run.store.lease():
        Ledger(run.store, settings.llm).share_cap(spent)
