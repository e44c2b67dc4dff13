"""Making a Prefect server hold what a service file asks for. What is right already is left alone."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count
from typing import Any
from uuid import UUID

from prefect import get_client
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.actions import DeploymentScheduleCreate
from prefect.client.schemas.filters import DeploymentFilter, DeploymentFilterTags
from prefect.client.schemas.responses import DeploymentResponse

from adversem_core.hashing import content_key
from adversem_core.service.file import Service
from adversem_prefect.deployments.plan import Wanted, entrypoint_of, plan
from adversem_prefect.deployments.pools import apply_pools
from adversem_prefect.deployments.watchdog import TAG, apply_watchdog
from adversem_prefect.flows.notifying import notify_of_silence

_PAGE = 100


@dataclass
class Applied:
    #: "created", "updated" or "unchanged", by title.
    outcomes: dict[str, str] = field(default_factory=dict)
    unlisted: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def apply(service: Service, delete_unlisted: bool = False) -> Applied:
    wanted, applied = plan(service), Applied()
    with get_client(sync_client=True) as client:
        applied.warnings += apply_pools(client, service)
        found = dict(_ours(client))
        for each in wanted:
            old = found.pop(each.title, None)
            if old and _is_as_wanted(old, each):
                applied.outcomes[each.title], identity = "unchanged", old.id
            else:
                applied.outcomes[each.title] = "updated" if old else "created"
                identity = _write(client, each)
            if each.flow is notify_of_silence:
                apply_watchdog(client, identity)
        applied.unlisted = sorted(found)
        for deployment in found.values() if delete_unlisted else ():
            client.delete_deployment(deployment.id)
    return applied


def _ours(client: SyncPrefectClient) -> Iterator[tuple[str, DeploymentResponse]]:
    tagged = DeploymentFilter(tags=DeploymentFilterTags(all_=[TAG]))
    flows = {flow.id: flow.name for flow in client.read_flows(deployment_filter=tagged)}
    for offset in count(step=_PAGE):
        page = client.read_deployments(deployment_filter=tagged, limit=_PAGE, offset=offset)
        yield from ((f"{flows[each.flow_id]}/{each.name}", each) for each in page)
        if len(page) < _PAGE:
            return


def _fields(wanted: Wanted) -> dict[str, Any]:
    return {
        "entrypoint": entrypoint_of(wanted.flow),
        "description": wanted.description,
        "work_pool_name": wanted.pool,
        "parameters": wanted.parameters,
        "parameter_openapi_schema": wanted.form,
        "enforce_parameter_schema": True,
        "job_variables": {},
        "pull_steps": [],  # or the worker would look for the code in our working folder
    }


def _is_as_wanted(found: DeploymentResponse, wanted: Wanted) -> bool:
    """A schedule that was paused in the UI counts as right, and so stays paused."""
    limit = found.global_concurrency_limit
    return (
        all(getattr(found, name) == value for name, value in _fields(wanted).items())
        and set(found.tags) == {TAG, *wanted.tags}
        and [each.schedule for each in found.schedules] == [*filter(None, [wanted.schedule])]
        and (limit and limit.limit) == wanted.runs_at_once
    )


def _write(client: SyncPrefectClient, wanted: Wanted) -> UUID:
    fields, schedules = _fields(wanted), filter(None, [wanted.schedule])
    return client.create_deployment(
        client.create_flow_from_name(wanted.flow.name),
        wanted.name,
        version=content_key(fields)[:8],
        tags=[TAG, *wanted.tags],
        schedules=[DeploymentScheduleCreate(schedule=each, slug="file") for each in schedules],
        concurrency_limit=wanted.runs_at_once,
        **fields,
    )
