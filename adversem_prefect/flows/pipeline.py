"""The whole job as one flow."""

from adversem_core.config.settings import Settings
from adversem_core.stages.preflight import try_judges
from adversem_core.stages.training import should_train
from adversem_core.store.run import CLAIMS, Run
from adversem_core.training.decision import decide_on_training
from adversem_prefect.flows.stages import DEFAULTS, evaluate, generate, ingest, train
from adversem_prefect.flows.trusting import trusting_flow


@trusting_flow("adversem-pipeline")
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
    folder, settings = Run.create(run), decide_on_training(settings)
    with folder.store.lease():
        ingest(run, dataset, wiki, settings)
        try_judges(folder, settings, list(folder.read(CLAIMS)))
        generate(run, settings)
        if should_train(folder, settings):
            train(run, settings)
        return evaluate(run, settings)
