"""`adversem report` writes and posts a run's report."""

from adversem_cli.monitoring import MonitoringOptions
from adversem_cli.options import CommonOptions
from adversem_cli.stages import run_stage


def report(
    run: str,
    /,
    *,
    monitoring: MonitoringOptions = MonitoringOptions(),
    common: CommonOptions = CommonOptions(),
) -> None:
    """Write the report from a run's tables, and post it wherever it has not arrived.

    Args:
        run: The run folder.
    """
    run_stage("report", run, common, monitoring=monitoring)
