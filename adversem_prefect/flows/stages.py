"""A flow for each stage. Each returns the location of what it published."""

from collections.abc import Callable, Sequence
from functools import wraps
from pathlib import PurePath
from typing import ParamSpec, TypeVar

from prefect import Flow, flow
from prefect.context import FlowRunContext
from prefect.runtime import flow_run
from prefect.utilities.annotations import quote

from adversem_core import stages
from adversem_core.config.settings import Settings
from adversem_core.errors import AdversemError
from adversem_core.generation.jobs import GenerationJob
from adversem_core.store.run import VARIANTS, RunFolder
from adversem_prefect.tasks.stages import (
    evaluate_judges,
    generate_variants,
    ingest_claims,
    open_workers,
    post_report,
    search_judges,
    train_judges,
    write_report,
)

DEFAULTS = Settings()
Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")


def make_local_flow(
    name: str,
) -> Callable[[Callable[Parameters, Result]], Flow[Parameters, Result]]:
    """Return a decorator for a flow that trusts its parameters, as the command line's flows do.

    Such a flow refuses to run as a deployment, where the form could name any code or file.
    """

    def name_flow_run() -> str:
        folder = flow_run.parameters.get("run") or flow_run.parameters.get("out") or ""
        return f"{name.removeprefix('adversem-')} {PurePath(folder).name}"

    def decorate(function: Callable[Parameters, Result]) -> Flow[Parameters, Result]:
        @wraps(function)
        def run_unless_deployed(*arguments: Parameters.args, **named: Parameters.kwargs) -> Result:
            context = FlowRunContext.get()
            # A deployed flow calls the plain function, within a flow run of its own.
            own = (
                context
                and context.flow
                and context.flow.fn is run_unless_deployed
                and context.flow_run
            )
            if own and own.deployment_id:
                raise AdversemError(
                    f"{function.__module__}.{function.__name__} trusts its parameters, so it cannot "
                    "be deployed. Use adversem deploy, or call it from a flow of your own."
                )
            return function(*arguments, **named)

        return flow(name=name, flow_run_name=name_flow_run)(run_unless_deployed)

    return decorate


@make_local_flow("adversem-ingest")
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


@make_local_flow("adversem-generate")
def generate(run: str, settings: Settings = DEFAULTS) -> str:
    """Apply each attack to each claim, one task for each shard of claims."""
    folder = RunFolder.open(run)
    with open_workers(settings) as workers:
        stages.generate(folder, settings, _run_shard_task, workers)
    return folder.store.address(VARIANTS.folder)


def _run_shard_task(run: RunFolder, settings: Settings, shard: Sequence[GenerationJob]) -> None:
    # Quoted, or Prefect would search every claim for futures.
    generate_variants(run.location, settings, quote(shard))


@make_local_flow("adversem-train")
def train(run: str, settings: Settings = DEFAULTS) -> str:
    """Train a judge on each mix."""
    return train_judges(run, settings)


@make_local_flow("adversem-evaluate")
def evaluate(run: str, settings: Settings = DEFAULTS) -> str:
    """Test the judges, report on them, and post the report."""
    with RunFolder.open(run).store.lease():
        evaluate_judges(run, settings)
        return _write_and_post(run, settings)


@make_local_flow("adversem-search")
def search(run: str, settings: Settings = DEFAULTS) -> str:
    """Search for what fools each judge, and add that to the report if the run has been evaluated."""
    folder = RunFolder.open(run)
    with folder.store.lease():
        found = search_judges(run, settings)
        if "evaluate" in folder.manifest().stages:
            write_report(run, settings)
    return found


@make_local_flow("adversem-report")
def report(run: str, settings: Settings = DEFAULTS) -> str:
    """Write the report from a run's tables, and post it wherever it has not arrived."""
    with RunFolder.open(run).store.lease():
        return _write_and_post(run, settings)


def _write_and_post(run: str, settings: Settings) -> str:
    page = write_report(run, settings)
    post_report(run, settings)
    return page
