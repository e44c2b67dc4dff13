"""Running a stage: as a flow if a Prefect server is wanted, and otherwise at once, in this process."""

import signal
import sys
from contextlib import nullcontext
from typing import TYPE_CHECKING, Any, Literal

from adversem_cli.dry_run import show_forecast
from adversem_cli.monitoring import MonitoringOptions
from adversem_cli.options import CommonOptions
from adversem_cli.terminal import show

if TYPE_CHECKING:
    from adversem_core.config.settings import Settings
    from adversem_core.store.run import RunFolder


def run_stage(
    stage: Literal["generate", "train", "evaluate", "report"],
    location: str,
    common: CommonOptions,
    dry_run: bool = False,
    monitoring: MonitoringOptions | None = None,
    **flags: dict[str, Any],
) -> None:
    """Check the input, then run one stage on an existing run, or estimate its cost."""
    from adversem_core.stages.preflight import check_stage, read_stage_claims
    from adversem_core.store.run import VARIANTS, RunFolder

    folder = RunFolder.open(location)
    settings = common.load_settings(folder, **flags, **monitoring.sections if monitoring else {})
    if monitoring:
        monitoring.check(settings, location)
        if stage == "evaluate":
            settings = monitoring.require_fresh_verdicts(settings, common)
    if dry_run:
        show_forecast(folder, settings, read_stage_claims(folder, stage), [stage])
        return
    check_stage(folder, settings, stage)
    ending = monitoring.show_results_and_apply_gate(folder) if monitoring else nullcontext()
    with folder.store.lease(), ending:
        do_work(stage, folder, settings)
    if not monitoring:
        show(folder.store.address("models" if stage == "train" else VARIANTS.folder))


def do_work(name: str, run: "RunFolder", settings: "Settings", **dataset: str | None) -> None:
    """Do what the flow called *name* does. Starting Prefect's own server would take longer than most."""
    if _needs_prefect(settings):
        from adversem_prefect.flows import pipeline, stages
        from adversem_prefect.flows.connection import connect_to_prefect

        flow = pipeline.pipeline if name == "pipeline" else getattr(stages, name)
        with connect_to_prefect():
            flow(run.location, settings=settings, **dataset)
        return
    from adversem_core import stages as core

    # As on Ctrl-C, the lease is given up and the ledger saved.
    on_stop = signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    on_interrupt = signal.signal(signal.SIGINT, signal.default_int_handler)  # as a flow does
    try:
        if name != "report":
            getattr(core, "run_pipeline" if name == "pipeline" else name)(run, settings, **dataset)
        if name in ("evaluate", "report", "search") and "evaluate" in run.manifest().stages:
            core.report(run, settings)
        if name in ("evaluate", "report"):
            core.post(run, settings)
    finally:
        signal.signal(signal.SIGTERM, on_stop)
        signal.signal(signal.SIGINT, on_interrupt)


def _needs_prefect(settings: "Settings") -> bool:
    """Tell whether a server is named, or the settings use what only Prefect has: Dask and blocks."""
    from adversem_core.config.settings import BLOCK
    from adversem_prefect.flows.server_process import is_server_named

    secrets = filter(None, (settings.post.slack, settings.post.webhook))
    uses_blocks = settings.post.enabled and any(each.startswith(BLOCK) for each in secrets)
    return settings.dask.is_wanted or uses_blocks or is_server_named()
