"""`adversem run` runs every stage."""

from typing import Annotated

from cyclopts import Parameter

from adversem_cli.dry_run import show_forecast
from adversem_cli.monitoring import MonitoringOptions
from adversem_cli.options import (
    BatchLlmOptions,
    DaskOptions,
    EvaluationOptions,
    Flag,
    GenerationOptions,
    IngestOptions,
    TrainingOptions,
    make_absolute,
)
from adversem_cli.stages import do_work


def run(
    dataset: str | None = None,
    /,
    *,
    out: str,
    train: Annotated[bool | None, Parameter(show_default=False)] = None,
    replace: Flag = False,
    ingestion: IngestOptions = IngestOptions(),
    generation: GenerationOptions = GenerationOptions(),
    training: TrainingOptions = TrainingOptions(),
    evaluation: EvaluationOptions = EvaluationOptions(),
    llm: BatchLlmOptions = BatchLlmOptions(),
    monitoring: MonitoringOptions = MonitoringOptions(),
    common: DaskOptions = DaskOptions(),
) -> None:
    """Audit judges on a log or on claims: which to use, at what threshold, and what it misses.

    It runs each stage: ingest, generate, train, evaluate and report. With no dataset, it runs the
    paper's pipeline on the bundled sample of claims.

    Args:
        dataset: A file, folder or s3:// address, hf:NAME, fever, fever2 or averitec.
        out: The run folder. Work that it already holds is not done again.
        train: Train judges, and test on the test split. With labels and no --judge, a run does.
        replace: Let an unrelated dataset replace the one in the run folder, and its results.
    """
    dataset, wiki = make_absolute(dataset), make_absolute(ingestion.wiki)
    settings = common.load_settings(
        None,
        replace=replace or None,
        ingest=ingestion.overrides,
        **generation.build_sections(llm),
        train={
            **training.overrides,
            "enabled": (training != TrainingOptions() or None) if train is None else train,
        },
        evaluate=evaluation.overrides,
        **monitoring.sections,
    )
    from adversem_core.stages.preflight import check_new_run, preview_new_run
    from adversem_core.training.choices import decide_on_training

    settings = decide_on_training(monitoring.require_fresh_verdicts(settings, common))
    monitoring.check(settings, out)
    if llm.dry_run:
        existing, claims = preview_new_run(out, settings, dataset, wiki)
        show_forecast(existing, settings, claims, ("generate", "evaluate"))
        return
    folder = check_new_run(out, settings, ("generate", "train", "evaluate"), dataset, wiki)
    with folder.store.lease(), monitoring.show_results_and_apply_gate(folder):
        do_work("pipeline", folder, settings, dataset=dataset, wiki=wiki)
