"""Flows that do whatever their parameters say, as a person's own command line should."""

from collections.abc import Callable
from functools import wraps
from pathlib import PurePath
from typing import ParamSpec, TypeVar

from prefect import Flow, flow
from prefect.context import FlowRunContext
from prefect.runtime import flow_run

from adversem_core.errors import AdversemError

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")


def trusting_flow(name: str) -> Callable[[Callable[Parameters, Result]], Flow[Parameters, Result]]:
    """It refuses to be a deployment itself, where the form could name any code or file."""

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
