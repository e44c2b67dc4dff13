"""The whole pipeline as one flow."""

from adversem_core.config.settings import Settings
from adversem_core.stages import Steps, run_stages
from adversem_core.stages.preflight import try_judges
from adversem_core.store.run import CLAIMS, REPORT_PAGE, RunFolder
from adversem_core.training.choices import decide_on_training
from adversem_prefect.flows.stages import (
    DEFAULTS,
    evaluate,
    generate,
    ingest,
    make_local_flow,
    train,
)


@make_local_flow("adversem-pipeline")
def pipeline(
    run: str, dataset: str | None = None, wiki: str | None = None, settings: Settings = DEFAULTS
) -> str:
    """Ingest, generate, train, evaluate and report. Returns the report's location.

    Args:
        run: The run folder. Work that it already holds is not done again.
        dataset: A file of claims. None means the bundled sample.
        wiki: FEVER's Wikipedia dump, for a dataset whose evidence points into it.
        settings: The run's settings.
    """
    folder, settings = RunFolder.create(run), decide_on_training(settings)

    def ingest_and_check() -> None:
        ingest(run, dataset, wiki, settings)
        try_judges(folder, settings, list(folder.read(CLAIMS)))

    steps: Steps = {
        "ingest": ingest_and_check,
        "generate": lambda: generate(run, settings),
        "train": lambda: train(run, settings),
        "evaluate": lambda: evaluate(run, settings),  # this flow also reports
    }
    with folder.store.lease():
        run_stages(folder, settings, steps)
    return folder.store.address(REPORT_PAGE)
