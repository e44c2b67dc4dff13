"""Creates and updates a service's deployments, work pools and watchdog on a Prefect server."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import timedelta
from itertools import count
from typing import Any
from uuid import UUID

from prefect import get_client
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.actions import DeploymentScheduleCreate, WorkPoolCreate, WorkPoolUpdate
from prefect.client.schemas.filters import DeploymentFilter, DeploymentFilterTags
from prefect.client.schemas.objects import StateType
from prefect.client.schemas.responses import DeploymentResponse
from prefect.events.actions import ChangeFlowRunState, RunDeployment
from prefect.events.schemas.automations import AutomationCore, EventTrigger, Posture
from prefect.events.schemas.events import ResourceSpecification
from prefect.exceptions import ObjectNotFound

from adversem_core.hashing import content_key
from adversem_core.service.service_file import Service
from adversem_prefect.deployments.plan import DeploymentSpec, get_entrypoint, plan_deployments
from adversem_prefect.flows.notifying import SILENCE_MESSAGE, notify_of_silence

_PAGE_SIZE = 100
TAG = "adversem"
_WATCHDOG = "adversem-watchdog"
_HEARTBEAT_TIMEOUT = timedelta(minutes=10)  # Prefect's heartbeats are three minutes apart
_HEARTBEAT = "prefect.flow-run.heartbeat"
_END_STATES = ("Completed", "Failed", "TimedOut", "Crashed", "Cancelled", "Paused", "Suspended")
#: Prefect's own template lets the form set a run's command and environment. This one has no
#: variables, and no `env` either, since Prefect merges a run's into any that it finds here.
CLOSED_TEMPLATE: dict[str, Any] = {
    "job_configuration": {"stream_output": True},
    "variables": {"type": "object", "properties": {}, "additionalProperties": False},
}


@dataclass
class ApplyResult:
    """What `apply_service` did to each deployment, and what it found amiss."""

    #: "created", "updated" or "unchanged", by title.
    outcomes: dict[str, str] = field(default_factory=dict)
    unlisted: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def apply_service(service: Service, delete_unlisted: bool = False) -> ApplyResult:
    """Bring the server in line with the service file, leaving alone what is up to date."""
    specs, applied = plan_deployments(service), ApplyResult()
    with get_client(sync_client=True) as client:
        applied.warnings += apply_pools(client, service)
        found = dict(_read_own_deployments(client))
        for each in specs:
            old = found.pop(each.title, None)
            if old and _is_up_to_date(old, each):
                applied.outcomes[each.title], deployment_id = "unchanged", old.id
            else:
                applied.outcomes[each.title] = "updated" if old else "created"
                deployment_id = _write_deployment(client, each)
            if each.flow is notify_of_silence:
                _apply_watchdog(client, deployment_id)
        applied.unlisted = sorted(found)
        for deployment in found.values() if delete_unlisted else ():
            client.delete_deployment(deployment.id)
    return applied


def _read_own_deployments(client: SyncPrefectClient) -> Iterator[tuple[str, DeploymentResponse]]:
    tagged = DeploymentFilter(tags=DeploymentFilterTags(all_=[TAG]))
    flows = {flow.id: flow.name for flow in client.read_flows(deployment_filter=tagged)}
    for offset in count(step=_PAGE_SIZE):
        page = client.read_deployments(deployment_filter=tagged, limit=_PAGE_SIZE, offset=offset)
        yield from ((f"{flows[each.flow_id]}/{each.name}", each) for each in page)
        if len(page) < _PAGE_SIZE:
            return


def _build_fields(spec: DeploymentSpec) -> dict[str, Any]:
    return {
        "entrypoint": get_entrypoint(spec.flow),
        "description": spec.description,
        "work_pool_name": spec.pool,
        "parameters": spec.parameters,
        "parameter_openapi_schema": spec.form,
        "enforce_parameter_schema": True,
        "job_variables": {},
        "pull_steps": [],  # or the worker would look for the code in our working folder
    }


def _is_up_to_date(found: DeploymentResponse, spec: DeploymentSpec) -> bool:
    """Return whether the deployment matches its spec. A schedule paused in the UI stays paused."""
    limit = found.global_concurrency_limit
    return (
        all(getattr(found, name) == value for name, value in _build_fields(spec).items())
        and set(found.tags) == {TAG, *spec.tags}
        and [each.schedule for each in found.schedules] == [*filter(None, [spec.schedule])]
        and (limit and limit.limit) == spec.runs_at_once
    )


def _write_deployment(client: SyncPrefectClient, spec: DeploymentSpec) -> UUID:
    fields, schedules = _build_fields(spec), filter(None, [spec.schedule])
    return client.create_deployment(
        client.create_flow_from_name(spec.flow.name),
        spec.name,
        version=content_key(fields)[:8],
        tags=[TAG, *spec.tags],
        schedules=[DeploymentScheduleCreate(schedule=each, slug="file") for each in schedules],
        concurrency_limit=spec.runs_at_once,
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
            expect={_HEARTBEAT, *(f"prefect.flow-run.{end}" for end in _END_STATES)},
            for_each={"prefect.resource.id"},
            posture=Posture.Proactive,
            threshold=1,
            within=_HEARTBEAT_TIMEOUT,
        ),
        actions=[
            ChangeFlowRunState(
                name=None, state=StateType.CRASHED, message=SILENCE_MESSAGE, force=False
            ),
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


def get_pool_limits(service: Service) -> dict[str, int]:
    """Return each pool's name with the most runs that it may have at once."""
    gpu = {service.pools.gpu: service.limits.trainings} if service.pools.gpu else {}
    return {service.pools.cpu: service.limits.runs, **gpu}


def has_pool(name: str) -> bool:
    """Return whether the server has a work pool called *name*."""
    with get_client(sync_client=True) as client:
        try:
            client.read_work_pool(name)
        except ObjectNotFound:
            return False
    return True


def apply_pools(client: SyncPrefectClient, service: Service) -> Iterator[str]:
    """Create or update the work pools, and yield a warning for each that takes job variables."""
    for name, limit in get_pool_limits(service).items():
        try:
            pool = client.read_work_pool(name)
        except ObjectNotFound:
            new = WorkPoolCreate(name=name, type="process", base_job_template=CLOSED_TEMPLATE)
            pool = client.create_work_pool(new)
        template = CLOSED_TEMPLATE if pool.type == "process" else pool.base_job_template
        if (pool.base_job_template, pool.concurrency_limit) != (template, limit):
            update = WorkPoolUpdate(base_job_template=template, concurrency_limit=limit)
            client.update_work_pool(name, update)
        variables = template.get("variables", {})
        if variables.get("properties") or variables.get("additionalProperties") is not False:
            yield (
                f"The pool {name} takes job variables, which anyone can set in a run's form. An "
                "image, a command or an environment is code: write their values into its job "
                "template, and give its variables no properties and additionalProperties: false."
            )
