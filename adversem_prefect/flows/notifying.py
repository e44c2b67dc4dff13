"""Notices of runs that fail, crash or fall silent. Hooks may run in another process than the flow."""

from contextlib import suppress
from typing import Any
from uuid import UUID

from prefect import Flow, flow, get_client
from prefect.client.schemas.objects import FlowRun, State
from prefect.logging.loggers import flow_run_logger
from prefect.settings import get_current_settings

from adversem_core.config.loading import load_layered_settings
from adversem_core.config.settings import PostSettings
from adversem_core.errors import AdversemError
from adversem_core.service.notices import NoticeEvent, RunNotice, send_notice
from adversem_core.service.worker_config import WorkerConfig
from adversem_prefect.tasks.stages import read_block

SILENCE_MESSAGE = "Its worker fell silent. Finished work is kept: retry the run to resume."
_SEE_THE_RUN = "The reason is on the run's page in Prefect."


def notify(
    flow_run: FlowRun, event: NoticeEvent, outcome: str, text: str, error: str | None = None
) -> None:
    """Post a notice about *flow_run*, and log any failure to do so."""
    ui = get_current_settings().ui_url
    link = ui and f"{ui.rstrip('/')}/runs/flow-run/{flow_run.id}"
    notice = RunNotice(event, flow_run.name, link, outcome, text, error)
    for fault in send_notice(notice, _load_post_settings(flow_run), read_block):
        flow_run_logger(flow_run).error("%s", fault)


def notify_of_failure(flow: Flow[Any, Any], flow_run: FlowRun, state: State[Any]) -> None:
    """Post that a flow run failed or crashed. Prefect calls this as a hook."""
    if flow_run.parent_task_run_id is None:  # else its parent fails in turn, and reports that
        with suppress(Exception), get_client(sync_client=True) as client:
            flow_run = client.read_flow_run(flow_run.id)  # a worker has only the initial name
        notify(flow_run, "adversem.failure", state.name or "Failed", _SEE_THE_RUN, state.message)


@flow(name="adversem-notify", flow_run_name="notify of {silent_run}")
def notify_of_silence(silent_run: UUID) -> None:
    """Post that a run's worker has died. An automation starts this; there is no need to."""
    with get_client(sync_client=True) as client:
        flow_run = client.read_flow_run(silent_run)
    if flow_run.parent_task_run_id is None and flow_run.state and flow_run.state.is_crashed():
        notify(flow_run, "adversem.failure", "Crashed", SILENCE_MESSAGE)


def _load_post_settings(flow_run: FlowRun) -> PostSettings:
    """Return the worker's settings for posts, or the defaults if its configuration is what failed."""
    with suppress(AdversemError):
        service = WorkerConfig.from_environment().service
        pairing = service.pairings.get(str(flow_run.parameters.get("pairing")))
        settings = (
            service.build_settings(pairing)
            if pairing
            else load_layered_settings(service.list_layers())
        )
        return settings.post
    return PostSettings()
