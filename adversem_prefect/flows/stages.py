"""A flow for each stage. Each returns the location of what it published."""

from collections.abc import Sequence

from prefect.utilities.annotations import quote

from adversem_core import stages
from adversem_core.config.settings import Settings
from adversem_core.generation.work import Job
from adversem_core.store.run import VARIANTS, Run
from adversem_prefect.flows.trusting import trusting_flow
from adversem_prefect.tasks.posting import post_report
from adversem_prefect.tasks.stages import (
    evaluate_judges,
    generate_variants,
    ingest_claims,
    train_judges,
    write_report,
)
from adversem_prefect.tasks.workers import workers_for

DEFAULTS = Settings()


@trusting_flow("adversem-ingest")
def ingest(
    run: str, dataset: str | None = None, wiki: str | None = None, settings: Settings = DEFAULTS
) -> str:
    """Read a dataset into a run folder, and split it by family.

    Args:
        run: The run folder; it is made if need be.
        dataset: A file of claims. None means the bundled sample.
        wiki: FEVER's Wikipedia dump, for a dataset whose evidence points into it.
        settings: The run's settings.
    """
    return ingest_claims(run, settings, dataset, wiki)


@trusting_flow("adversem-generate")
def generate(run: str, settings: Settings = DEFAULTS) -> str:
    """Apply each attack to each claim, one task for each shard of claims."""
    folder = Run.open(run)
    with workers_for(settings) as workers:
        stages.generate(folder, settings, _as_task, workers)
    return folder.store.address(VARIANTS.folder)


def _as_task(run: Run, settings: Settings, shard: Sequence[Job]) -> None:
    # Quoted, or Prefect would search every claim for futures.
    generate_variants(run.location, settings, quote(shard))


@trusting_flow("adversem-train")
def train(run: str, settings: Settings = DEFAULTS) -> str:
    """Train a judge on each mix."""
    return train_judges(run, settings)


@trusting_flow("adversem-evaluate")
def evaluate(run: str, settings: Settings = DEFAULTS) -> str:
    """Test the judges, report on them, and post the report."""
    with Run.open(run).store.lease():
        evaluate_judges(run, settings)
        return _write_and_post(run, settings)


@trusting_flow("adversem-report")
def report(run: str, settings: Settings = DEFAULTS) -> str:
    """Write the report from a run's tables, and post it wherever it has not arrived."""
    with Run.open(run).store.lease():
        return _write_and_post(run, settings)


def _write_and_post(run: str, settings: Settings) -> str:
    page = write_report(run, settings)
    post_report(run, settings)
    return page
