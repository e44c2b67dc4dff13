"""Starting a stage's flow. Input is checked first, so that a mistake is reported at once."""

from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, Any, Literal

from adversem_cli.dry_run import show_forecast
from adversem_cli.monitoring import MonitoringOptions
from adversem_cli.options import CommonOptions
from adversem_cli.terminal import show

if TYPE_CHECKING:
    from adversem_prefect.flows.server_process import ChildServer


def run_stage(
    stage: Literal["generate", "train", "evaluate", "report"],
    location: str,
    common: CommonOptions,
    dry_run: bool = False,
    monitoring: MonitoringOptions | None = None,
    **flags: dict[str, Any],
) -> None:
    """Check the input, then run one stage's flow on an existing run, or estimate its cost."""
    with start_server_early(dry_run) as server:
        from adversem_core.stages.preflight import check_stage, read_stage_claims
        from adversem_core.store.run import RunFolder

        folder = RunFolder.open(location)
        settings = common.load_settings(
            folder, **flags, **monitoring.sections if monitoring else {}
        )
        if monitoring:
            monitoring.check(settings, location)
            if stage == "evaluate":
                settings = monitoring.require_fresh_verdicts(settings, common)
        if dry_run:
            show_forecast(folder, settings, read_stage_claims(folder, stage), [stage])
            return
        check_stage(folder, settings, stage)

        from adversem_prefect.flows.connection import connect_to_prefect
        from adversem_prefect.flows.stages import evaluate, generate, report, train

        flow = {"generate": generate, "train": train, "evaluate": evaluate, "report": report}[stage]
        ending = monitoring.show_results_and_apply_gate(folder) if monitoring else nullcontext()
        with folder.store.lease(), ending, connect_to_prefect(server):
            published = flow(folder.location, settings)
    if not monitoring:
        show(published)


def start_server_early(dry_run: bool = False) -> "AbstractContextManager[ChildServer | None]":
    """Start Prefect's server in the background, so that it loads while input is checked."""
    from adversem_prefect.flows.server_process import prestart_server

    return nullcontext() if dry_run else prestart_server()
