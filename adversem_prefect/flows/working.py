"""What all deployed flows share: the worker's settings, a time limit, notices and progress."""

from collections.abc import Callable, Iterator
from contextlib import chdir, contextmanager
from typing import Any, ParamSpec, TypeVar

from prefect import Flow, flow
from prefect.client.schemas.objects import FlowRun
from prefect.context import FlowRunContext
from prefect.utilities.timeout import timeout

from adversem_core.progress import heard_by
from adversem_core.service.worker import Worker
from adversem_prefect.flows.notifying import on_trouble
from adversem_prefect.flows.showing import InTheUi

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")


def deployed(
    name: str, run_name: str | Callable[[], str]
) -> Callable[[Callable[Parameters, Result]], Flow[Parameters, Result]]:
    return flow(
        name=f"adversem-{name}",
        flow_run_name=run_name,
        persist_result=False,
        on_failure=[on_trouble],
        on_crashed=[on_trouble],
    )


@contextmanager
def working() -> Iterator[Worker]:
    """In the service file's folder, so that its relative paths hold."""
    worker = Worker.from_environment()
    seconds = worker.service.limits.hours * 3600
    with chdir(worker.service.path.parent), heard_by(InTheUi()), timeout(seconds):
        yield worker


def this_run() -> FlowRun:
    context = FlowRunContext.get()
    assert context and context.flow_run
    return context.flow_run


def form_of(settings: dict[str, Any] | None, **fields: Any) -> dict[str, Any]:
    """The settings that a form gives, by dotted name. An empty field gives none."""
    names = {"attacks": "generate.attacks", "steps": "train.steps", "split": "evaluate.split"}
    filled = {names.get(name, name): v for name, v in fields.items() if v not in (None, [], "")}
    return {**filled, **(settings or {})}
