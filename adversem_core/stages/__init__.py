"""The stages of a run as plain functions: each reads a run folder and publishes into it."""

from pathlib import Path

from adversem_core.config.settings import Settings as Settings
from adversem_core.stages.evaluation import evaluate as evaluate
from adversem_core.stages.forecast import forecast_uncapped, require_consent
from adversem_core.stages.generation import generate as generate
from adversem_core.stages.ingestion import ingest as ingest
from adversem_core.stages.posting import post as post
from adversem_core.stages.preflight import try_judges
from adversem_core.stages.reporting import report as report
from adversem_core.stages.roles import label_roles as label_roles
from adversem_core.stages.training import should_train
from adversem_core.stages.training import train as train
from adversem_core.store.run import CLAIMS
from adversem_core.store.run import Run as Run
from adversem_core.training.decision import decide_on_training


def run_pipeline(
    run: Run, settings: Settings, dataset: str | Path | None = None, wiki: str | Path | None = None
) -> None:
    """Every stage in turn, on the bundled sample if no *dataset* is given."""
    settings = decide_on_training(settings)
    with run.store.lease():
        ingest(run, settings, dataset, wiki)
        claims = list(run.read(CLAIMS))
        require_consent(forecast_uncapped(run, settings, claims, ("generate", "evaluate")))
        try_judges(run, settings, claims)
        generate(run, settings)
        if should_train(run, settings):
            train(run, settings)
        evaluate(run, settings)
        report(run, settings)
        post(run, settings)
