"""Notices of runs that fail, crash or fall silent. Hooks may run in another process than the flow."""

from contextlib import suppress
from typing import Any
from uuid import UUID

from prefect import Flow, flow, get_client
from prefect.client.schemas.objects import FlowRun, State
from prefect.logging.loggers import flow_run_logger
from prefect.settings import get_current_settings

from adversem_core.config.loading import layered_settings
from adversem_core.config.settings import PostSettings
from adversem_core.errors import AdversemError
from adversem_core.service.notices import Event, Notice, send
from adversem_core.service.worker import Worker
from adversem_prefect.tasks.stages import read_block

SILENCE = "Its worker fell silent. Finished work is kept: retry the run to carry on."
_SEE_THE_RUN = "The reason is on the run's page in Prefect."


def notify(
    flow_run: FlowRun, event: Event, outcome: str, text: str, error: str | None = None
) -> None:
    ui = get_current_settings().ui_url
    link = ui and f"{ui.rstrip('/')}/runs/flow-run/{flow_run.id}"
    notice = Notice(event, flow_run.name, link, outcome, text, error)
    for fault in send(notice, _post_settings(flow_run), read_block):
        flow_run_logger(flow_run).error("%s", fault)


def on_trouble(flow: Flow[Any, Any], flow_run: FlowRun, state: State[Any]) -> None:
    if flow_run.parent_task_run_id is None:  # else its parent fails in turn, and tells of that
        with suppress(Exception), get_client(sync_client=True) as client:
            flow_run = client.read_flow_run(flow_run.id)  # a worker knows only its first name
        notify(flow_run, "adversem.failure", state.name or "Failed", _SEE_THE_RUN, state.message)


@flow(name="adversem-notify", flow_run_name="notify of {silent_run}")
def notify_of_silence(silent_run: UUID) -> None:
    """Post that a run's worker has died. An automation starts this; there is no need to."""
    with get_client(sync_client=True) as client:
        flow_run = client.read_flow_run(silent_run)
    if flow_run.parent_task_run_id is None and flow_run.state and flow_run.state.is_crashed():
        notify(flow_run, "adversem.failure", "Crashed", SILENCE)


def _post_settings(flow_run: FlowRun) -> PostSettings:
    """From the worker alone. If its settings are what failed, the usual variables serve."""
    with suppress(AdversemError):
        service = Worker.from_environment().service
        pairing = service.pairings.get(str(flow_run.parameters.get("pairing")))
        settings = service.settings_of(pairing) if pairing else layered_settings(service.layers())
        return settings.post
    return PostSettings()
