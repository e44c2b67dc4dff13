"""The stages of a run as plain functions: each reads a run folder and publishes into it."""

from collections.abc import Callable, Mapping
from pathlib import Path

from adversem_core.config.settings import Settings as Settings
from adversem_core.stages.evaluation import evaluate as evaluate
from adversem_core.stages.forecast import forecast_uncapped, require_consent
from adversem_core.stages.generation import generate as generate
from adversem_core.stages.ingestion import ingest as ingest
from adversem_core.stages.preflight import try_judges
from adversem_core.stages.reporting import post as post
from adversem_core.stages.reporting import report as report
from adversem_core.stages.roles import label_roles as label_roles
from adversem_core.stages.search import search as search
from adversem_core.stages.training import should_train
from adversem_core.stages.training import train as train
from adversem_core.store.manifest import STAGES, StageName
from adversem_core.store.run import CLAIMS
from adversem_core.store.run import RunFolder as RunFolder
from adversem_core.training.choices import decide_on_training

#: The function that runs each stage. Stages run in the order of `STAGES`, not of the mapping.
Steps = Mapping[StageName, Callable[[], object]]


def run_stages(run: RunFolder, settings: Settings, steps: Steps) -> None:
    """Call the step of each stage that has one, but skip training if the run has none."""
    for stage in STAGES:
        if stage in steps and (stage != "train" or should_train(run, settings)):
            steps[stage]()


def run_pipeline(
    run: RunFolder,
    settings: Settings,
    dataset: str | Path | None = None,
    wiki: str | Path | None = None,
) -> None:
    """Run every stage in turn, on the bundled sample if no *dataset* is given."""
    settings = decide_on_training(settings)

    def ingest_and_check() -> None:
        ingest(run, settings, dataset, wiki)
        claims = list(run.read(CLAIMS))
        require_consent(forecast_uncapped(run, settings, claims, ("generate", "evaluate")))
        try_judges(run, settings, claims)

    steps: Steps = {
        "ingest": ingest_and_check,
        "generate": lambda: generate(run, settings),
        "train": lambda: train(run, settings),
        "evaluate": lambda: evaluate(run, settings),
        "report": lambda: report(run, settings),
    }
    with run.store.lease():
        run_stages(run, settings, steps)
        post(run, settings)
