"""Thin Prefect tasks: locations and settings in, locations out.

Prefect's own cache is off. The stages key their work by content, which outlives a flow run.
"""

from collections.abc import Sequence

from prefect import task
from prefect.cache_policies import NO_CACHE

from adversem_core import stages
from adversem_core.config.settings import Settings
from adversem_core.generation.work import Job
from adversem_core.stages.generation import generate_shard
from adversem_core.store.run import CLAIMS, PREDICTIONS, REPORT_PAGE, Run
from adversem_prefect.tasks.workers import workers_for

_task = task(cache_policy=NO_CACHE, persist_result=False)


@_task
def ingest_claims(location: str, settings: Settings, dataset: str | None, wiki: str | None) -> str:
    run = Run.create(location)
    stages.ingest(run, settings, dataset, wiki)
    return run.store.address(CLAIMS.folder)


@_task
def generate_variants(location: str, settings: Settings, shard: Sequence[Job]) -> None:
    generate_shard(Run.open(location), settings, shard)


@_task
def train_judges(location: str, settings: Settings) -> str:
    run = Run.open(location)
    stages.train(run, settings, apart=True)
    return run.store.address("models")


@_task
def evaluate_judges(location: str, settings: Settings) -> str:
    run = Run.open(location)
    with workers_for(settings) as workers:
        stages.evaluate(run, settings, workers)
    return run.store.address(PREDICTIONS.folder)


@_task
def write_report(location: str, settings: Settings) -> str:
    run = Run.open(location)
    stages.report(run, settings)
    return run.store.address(REPORT_PAGE)
