"""A task for each cell of an experiment."""

from collections.abc import Callable

from prefect import task
from prefect.cache_policies import NO_CACHE


@task(cache_policy=NO_CACHE, persist_result=False, task_run_name="{name}")
def do_cell(name: str, work: Callable[[], None]) -> None:
    work()
