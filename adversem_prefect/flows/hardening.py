"""The flow that hardens a judge's prompt."""

from adversem_core.config import Settings
from adversem_prefect.flows.stages import DEFAULTS
from adversem_prefect.flows.trusting import trusting_flow
from adversem_prefect.tasks.hardening import harden_judge


@trusting_flow("adversem-harden")
def harden(run: str, judge: str, out: str, settings: Settings = DEFAULTS) -> str | None:
    """Add a judge's failures to its prompt as examples. Returns *out*, or None if none help.

    Args:
        run: A run folder whose variants are generated.
        judge: A judge file, or the spec of a chat model.
        out: The new judge file, on the worker's machine.
        settings: The run's settings.
    """
    return harden_judge(run, settings, judge, out)
