"""When a whole machine dies, no hook runs. The server then misses the run's heartbeats."""

from datetime import timedelta
from uuid import UUID

from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.objects import StateType
from prefect.events.actions import ChangeFlowRunState, RunDeployment
from prefect.events.schemas.automations import AutomationCore, EventTrigger, Posture
from prefect.events.schemas.events import ResourceSpecification

from adversem_prefect.flows.notifying import SILENCE

TAG = "adversem"
NAME = "adversem-watchdog"

_PATIENCE = timedelta(minutes=10)  # Prefect's heartbeats are three minutes apart
_HEARTBEAT = "prefect.flow-run.heartbeat"
_ENDS = ("Completed", "Failed", "TimedOut", "Crashed", "Cancelled", "Paused", "Suspended")


def apply_watchdog(client: SyncPrefectClient, notifier: UUID) -> None:
    """Marking the run as crashed also frees its place in the pool, for the next one."""
    tagged = {"prefect.resource.role": "tag", "prefect.resource.id": f"prefect.tag.{TAG}"}
    watchdog = AutomationCore(
        name=NAME,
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
    found = client.read_automations_by_name(NAME)
    if not found:
        client.create_automation(watchdog)
    elif found[0].actions != watchdog.actions or found[0].trigger != watchdog.trigger:
        client.update_automation(
            found[0].id, watchdog.model_copy(update={"enabled": found[0].enabled})
        )
