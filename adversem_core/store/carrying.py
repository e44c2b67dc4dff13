"""The settings that a stage starts from in a run that exists."""

from typing import Any

from adversem_core.store.run import Run


def carried_settings(run: Run | None) -> dict[str, Any]:
    """What *run* stored, except what holds for one command, such as its limit."""
    stored: dict[str, Any] = {**run.manifest().settings, "limit": None} if run else {}
    stored["llm"] = {**stored.get("llm", {}), "delivery": "live", "offline_folder": None}
    stored["post"] = {**stored.get("post", {}), "enabled": True}
    stored["evaluate"] = {**stored.get("evaluate", {}), "afresh": False}
    if run and stored["evaluate"].get("split") == "all" and _has_untested_judges(run):
        # An audit's split would test them on what they learnt.
        stored["evaluate"]["split"] = None
    return stored


def _has_untested_judges(run: Run) -> bool:
    stages = run.manifest().stages
    return "train" in stages and not (
        "evaluate" in stages and stages["train"].details.keys() <= stages["evaluate"].inputs.keys()
    )
