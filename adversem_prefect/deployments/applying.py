"""Making a Prefect server hold what a service file asks for. What is right already is left alone."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import timedelta
from itertools import count
from typing import Any
from uuid import UUID

from prefect import get_client
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.actions import DeploymentScheduleCreate
from prefect.client.schemas.filters import DeploymentFilter, DeploymentFilterTags
from prefect.client.schemas.objects import StateType
from prefect.client.schemas.responses import DeploymentResponse
from prefect.events.actions import ChangeFlowRunState, RunDeployment
from prefect.events.schemas.automations import AutomationCore, EventTrigger, Posture
from prefect.events.schemas.events import ResourceSpecification

from adversem_core.hashing import content_key
from adversem_core.service.file import Service
from adversem_prefect.deployments.plan import Wanted, entrypoint_of, plan
from adversem_prefect.deployments.pools import apply_pools
from adversem_prefect.flows.notifying import SILENCE, notify_of_silence

_PAGE = 100
TAG = "adversem"
_WATCHDOG = "adversem-watchdog"
_PATIENCE = timedelta(minutes=10)  # Prefect's heartbeats are three minutes apart
_HEARTBEAT = "prefect.flow-run.heartbeat"
_ENDS = ("Completed", "Failed", "TimedOut", "Crashed", "Cancelled", "Paused", "Suspended")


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
                _apply_watchdog(client, identity)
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


def _apply_watchdog(client: SyncPrefectClient, notifier: UUID) -> None:
    """Have the server mark a run as crashed when its heartbeats stop.

    When a whole machine dies, no hook runs. Marking the run also frees its place in the pool.
    """
    tagged = {"prefect.resource.role": "tag", "prefect.resource.id": f"prefect.tag.{TAG}"}
    watchdog = AutomationCore(
        name=_WATCHDOG,
        description="Marks a run whose worker has died as crashed, and posts that.",
        trigger=EventTrigger(
            match=ResourceSpecification({"prefect.resource.id": "prefect.flow-run.*"}),
            match_related=ResourceSpecification(dict(tagged)),
            after={_HEARTBEAT},
            expect={_HEARTBEAT, *(f"prefect.flow-run.{end}" for end in _ENDS)},
            for_each={"prefect.resource.id"},
            posture=Posture.Proactive,
            threshold=1,
            within=_PATIENCE,
        ),
        actions=[
            ChangeFlowRunState(name=None, state=StateType.CRASHED, message=SILENCE, force=False),
            RunDeployment(
                source="selected",
                deployment_id=notifier,
                job_variables=None,
                parameters={"silent_run": "{{ flow_run.id | string }}"},
            ),
        ],
    )
    found = client.read_automations_by_name(_WATCHDOG)
    if not found:
        client.create_automation(watchdog)
    elif found[0].actions != watchdog.actions or found[0].trigger != watchdog.trigger:
        client.update_automation(
            found[0].id, watchdog.model_copy(update={"enabled": found[0].enabled})
        )
