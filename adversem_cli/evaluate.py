"""`adversem evaluate` tests judges on a run."""

from adversem_cli.monitoring import MonitoringOptions
from adversem_cli.options import BatchLlmOptions, DaskOptions, EvaluationOptions
from adversem_cli.stages import run_stage


def evaluate(
    run: str,
    /,
    *,
    evaluation: EvaluationOptions = EvaluationOptions(),
    llm: BatchLlmOptions = BatchLlmOptions(),
    monitoring: MonitoringOptions = MonitoringOptions(),
    common: DaskOptions = DaskOptions(),
) -> None:
    """Test judges on a run's claims and variants, then write and post the report.

    Args:
        run: The run folder, or a frozen test set.
    """
    flags = {"evaluate": evaluation.overrides, "llm": llm.overrides}
    run_stage("evaluate", run, common, llm.dry_run, monitoring, **flags)
