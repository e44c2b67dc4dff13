"""The settings that a run carries from one command to the next."""

from typing import Any

from adversem_core.config.settings import Settings
from adversem_core.store.manifest import StageName
from adversem_core.store.run import Run

#: By section, what holds for one command only. The cost cap is the ledger's to keep.
_NOT_CARRIED = {
    "llm": {"delivery", "offline_folder", "confirmed", "max_cost"},
    "post": {"enabled"},
    "evaluate": {"afresh"},
    "dask": {"workers", "scheduler"},
}


def carry_forward(run: Run, settings: Settings, stage: StageName | None = None) -> None:
    """Remember what *settings* name for later stages. *stage* records its own once it has run."""
    named = settings.model_dump(mode="json", exclude_unset=True, exclude=_NOT_CARRIED)
    run.remember(
        {s: values for s, values in named.items() if isinstance(values, dict) and s != stage}
    )


def carried_settings(run: Run | None) -> dict[str, Any]:
    """Return what *run* has stored, except what holds for one command, such as its limit."""
    manifest = run and run.manifest()
    stored: dict[str, Any] = {**manifest.settings, "limit": None} if manifest else {}
    for section, values in manifest.given_settings.items() if manifest else ():
        stored[section] = {**stored.get(section, {}), **values}
    for section, names in _NOT_CARRIED.items():
        stored[section] = {k: v for k, v in stored.get(section, {}).items() if k not in names}
    if run and stored["evaluate"].get("split") == "all" and _has_untested_judges(run):
        # An audit's split would test them on what they learnt.
        stored["evaluate"]["split"] = None
    return stored


def _has_untested_judges(run: Run) -> bool:
    stages = run.manifest().stages
    return "train" in stages and not (
        "evaluate" in stages and stages["train"].details.keys() <= stages["evaluate"].inputs.keys()
    )
