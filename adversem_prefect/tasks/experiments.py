"""A task for each cell of an experiment, and one that shows its report."""

from collections.abc import Callable

from prefect import task
from prefect.artifacts import create_markdown_artifact
from prefect.cache_policies import NO_CACHE


@task(cache_policy=NO_CACHE, persist_result=False, task_run_name="{name}")
def do_cell(name: str, work: Callable[[], None]) -> None:
    work()


@task(cache_policy=NO_CACHE, persist_result=False)
def show_experiment(name: str, markdown: str) -> None:
    create_markdown_artifact(
        markdown, key=f"adversem-{name}", description="The experiment's report"
    )
