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
from adversem_core.extras import require_extra
from adversem_core.generation.work import Job
from adversem_core.notify.artifacts import as_markdown, as_table
from adversem_core.notify.delivery import lasting_link
from adversem_core.stages.generation import generate_shard
from adversem_core.stages.posting import try_to_post
from adversem_core.store.run import CLAIMS, PREDICTIONS, REPORT_PAGE, Run
from adversem_core.workers import Workers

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


@_task
def post_report(location: str, settings: Settings) -> None:
    run = Run.open(location)
    posted = try_to_post(run, settings, read_block)
    markdown = as_markdown(posted.summary, lasting_link(run, settings.post))
    create_markdown_artifact(markdown, key="adversem-report", description="What fools each judge")
    if rows := as_table(posted.summary):
        create_table_artifact(rows, key="adversem-results", description="Accuracy by attack")
    if posted.failure:
        raise posted.failure


def read_block(name: str) -> str:
    try:
        return str(cast("Secret[str]", Secret.load(name)).get())
    except Exception as error:  # missing, forbidden, or invalid with its value in the message
        raise AdversemError(
            f"the Secret block {name} cannot be loaded ({type(error).__name__}). Check that it is "
            "saved on the Prefect server in use"
        ) from None


@task(cache_policy=NO_CACHE, persist_result=False, task_run_name="{name}")
def do_cell(name: str, work: Callable[[], None]) -> None:
    work()


@_task
def show_experiment(name: str, markdown: str) -> None:
    create_markdown_artifact(
        markdown, key=f"adversem-{name}", description="The experiment's report"
    )


@contextmanager
def workers_for(settings: Settings) -> Iterator[Workers | None]:
    if not settings.dask.is_wanted:
        yield None
        return
    require_extra("dask", "Work on Dask")
    from adversem_prefect.tasks.cluster import Cluster

    with ExitStack() as closing:
        yield Cluster(settings.dask, closing)
