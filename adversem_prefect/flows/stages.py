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
from adversem_core.generation.work import Job
from adversem_core.store.run import VARIANTS, Run
from adversem_prefect.tasks.stages import (
    evaluate_judges,
    generate_variants,
    ingest_claims,
    post_report,
    train_judges,
    workers_for,
    write_report,
)

DEFAULTS = Settings()
Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")


def trusting_flow(name: str) -> Callable[[Callable[Parameters, Result]], Flow[Parameters, Result]]:
    """Make a flow that does whatever its parameters say, as a person's own command line should.

    It refuses to be a deployment itself, where the form could name any code or file.
    """

    def run_name() -> str:
        folder = flow_run.parameters.get("run") or flow_run.parameters.get("out") or ""
        return f"{name.removeprefix('adversem-')} {PurePath(folder).name}"

    def decorate(function: Callable[Parameters, Result]) -> Flow[Parameters, Result]:
        @wraps(function)
        def unless_deployed(*arguments: Parameters.args, **named: Parameters.kwargs) -> Result:
            context = FlowRunContext.get()
            # A guarded flow calls the plain function, within a flow run of its own.
            own = (
                context and context.flow and context.flow.fn is unless_deployed and context.flow_run
            )
            if own and own.deployment_id:
                raise AdversemError(
                    f"{function.__module__}.{function.__name__} trusts its parameters, so it cannot "
                    "be deployed. Use adversem deploy, or call it from a flow of your own."
                )
            return function(*arguments, **named)

        return flow(name=name, flow_run_name=run_name)(unless_deployed)

    return decorate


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
