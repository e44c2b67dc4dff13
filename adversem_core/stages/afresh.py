"""Asking functions and remote judges afresh. Each such round has a name, which is part of its cache keys.

The run keeps the latest name. So a round that is cut short is resumed, and a later command that
adds a judge goes on using the newest answers.
"""

from datetime import UTC, datetime, timedelta
from uuid import uuid4

from pydantic import AwareDatetime, Field

from adversem_core.config import Settings
from adversem_core.errors import AdversemError
from adversem_core.store.records import Versioned, read_record
from adversem_core.store.run import Run

_FILE = "llm/asking.json"
# Batches take their time, but live answers that are older than this are no longer fresh.
_RESUMABLE_FOR = timedelta(hours=20)


class _Round(Versioned):
    name: str = Field(default_factory=lambda: uuid4().hex)
    began: AwareDatetime = Field(default_factory=lambda: datetime.now(UTC))
    is_finished: bool = False


def round_of_asking(run: Run | None, settings: Settings, is_dry: bool = False) -> str:
    """The name that their questions carry; empty if the run never asked afresh."""
    latest = run and read_record(run.store, _FILE, _Round)
    if not settings.evaluate.afresh:
        return latest.name if latest else ""
    if settings.llm.delivery == "replay":
        raise AdversemError("--afresh and --replay exclude each other. Give one.")
    if latest and not latest.is_finished:
        if settings.llm.delivery != "live" or datetime.now(UTC) - latest.began < _RESUMABLE_FOR:
            return latest.name
    new = _Round()
    if run and not is_dry:
        run.store.write(_FILE, new.model_dump_json().encode())
    return new.name


def finish_round(run: Run) -> None:
    if (latest := read_record(run.store, _FILE, _Round)) and not latest.is_finished:
        latest.is_finished = True
        run.store.write(_FILE, latest.model_dump_json().encode())
