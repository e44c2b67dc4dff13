"""Thin Prefect tasks for the stages and for an experiment's cells.

Prefect's own cache is off. The stages key their work by content, which outlives a flow run.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import cast

from prefect import task
from prefect.artifacts import create_markdown_artifact, create_table_artifact
from prefect.blocks.system import Secret
from prefect.cache_policies import NO_CACHE

from adversem_core import stages
from adversem_core.config.settings import Settings
from adversem_core.errors import AdversemError
from adversem_core.generation.jobs import GenerationJob
from adversem_core.imports import require_extra
from adversem_core.notify.delivery import make_permanent_link
from adversem_core.notify.formatting import to_markdown_artifact, to_table_artifact
from adversem_core.stages.generation import generate_shard
from adversem_core.stages.reporting import try_to_post
from adversem_core.store.run import CLAIMS, PREDICTIONS, REPORT_PAGE, SEARCHES, RunFolder
from adversem_core.workers import Workers

_task = task(cache_policy=NO_CACHE, persist_result=False)


@_task
def ingest_claims(location: str, settings: Settings, dataset: str | None, wiki: str | None) -> str:
    """Run the ingest stage, and return the location of the claims table."""
    run = RunFolder.create(location)
    stages.ingest(run, settings, dataset, wiki)
    return run.store.address(CLAIMS.folder)


@_task
def generate_variants(location: str, settings: Settings, shard: Sequence[GenerationJob]) -> None:
    """Make and save the variants of one shard."""
    generate_shard(RunFolder.open(location), settings, shard)


@_task
def train_judges(location: str, settings: Settings) -> str:
    """Run the train stage in a child process, and return the location of the models."""
    run = RunFolder.open(location)
    stages.train(run, settings, apart=True)
    return run.store.address("models")


@_task
def evaluate_judges(location: str, settings: Settings) -> str:
    """Run the evaluate stage, and return the location of the predictions table."""
    run = RunFolder.open(location)
    with open_workers(settings) as workers:
        stages.evaluate(run, settings, workers)
    return run.store.address(PREDICTIONS.folder)


@_task
def search_judges(location: str, settings: Settings) -> str:
    """Run the search stage, and return the location of the searches table."""
    run = RunFolder.open(location)
    with open_workers(settings) as workers:
        stages.search(run, settings, workers)
    return run.store.address(SEARCHES.folder)


@_task
def write_report(location: str, settings: Settings) -> str:
    """Run the report stage, and return the location of its page."""
    run = RunFolder.open(location)
    stages.report(run, settings)
    return run.store.address(REPORT_PAGE)


@_task
def post_report(location: str, settings: Settings) -> None:
    """Post the report's summary, and publish it as Prefect artifacts even if a post fails."""
    run = RunFolder.open(location)
    posted = try_to_post(run, settings, read_block)
    markdown = to_markdown_artifact(posted.summary, make_permanent_link(run, settings.post))
    create_markdown_artifact(markdown, key="adversem-report", description="What fools each judge")
    if rows := to_table_artifact(posted.summary):
        create_table_artifact(rows, key="adversem-results", description="Accuracy by attack")
    if posted.failure:
        raise posted.failure


def read_block(name: str) -> str:
    """Return the value of the Prefect Secret block called *name*."""
    try:
        return str(cast("Secret[str]", Secret.load(name)).get())
    except Exception as error:  # missing, forbidden, or invalid with its value in the message
        raise AdversemError(
            f"the Secret block {name} cannot be loaded ({type(error).__name__}). Check that it is "
            "saved on the Prefect server in use"
        ) from None


@task(cache_policy=NO_CACHE, persist_result=False, task_run_name="{name}")
def do_cell(name: str, work: Callable[[], None]) -> None:
    """Run one cell of an experiment as a Prefect task called *name*."""
    work()


@_task
def show_experiment(name: str, markdown: str) -> None:
    """Publish an experiment's report as a Prefect artifact."""
    create_markdown_artifact(
        markdown, key=f"adversem-{name}", description="The experiment's report"
    )


@contextmanager
def open_workers(settings: Settings) -> Iterator[Workers | None]:
    """Yield the Dask cluster that the settings ask for, or None to work in this process."""
    if not settings.dask.is_wanted:
        yield None
        return
    require_extra("dask", "Work on Dask")
    from adversem_prefect.tasks.dask_cluster import DaskCluster

    with ExitStack() as closing:
        yield DaskCluster(settings.dask, closing)
