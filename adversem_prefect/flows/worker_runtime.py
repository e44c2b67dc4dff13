"""What all deployed flows share: the worker's settings, a time limit, and what the UI shows."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import chdir, contextmanager, suppress
from dataclasses import dataclass
from typing import Any, ParamSpec, TypeVar, cast
from urllib.parse import quote
from uuid import UUID

import httpx
from prefect import Flow, flow, get_run_logger
from prefect.artifacts import create_link_artifact, create_markdown_artifact
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.actions import ArtifactCreate, ArtifactUpdate
from prefect.client.schemas.objects import FlowRun
from prefect.context import FlowRunContext
from prefect.exceptions import ObjectNotFound
from prefect.utilities.timeout import timeout

from adversem_core.config.settings import Settings
from adversem_core.notify.delivery import make_permanent_link
from adversem_core.progress import Advance, ProgressHandler, add_progress_handler
from adversem_core.service.worker_config import WorkerConfig
from adversem_core.store.run import REPORT_PAGE, RunFolder
from adversem_core.text.formatting import escape_markdown
from adversem_prefect.flows.notifying import notify_of_failure

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")
_SECONDS_BETWEEN_UPDATES = 3


def make_deployed_flow(
    name: str, run_name: str | Callable[[], str]
) -> Callable[[Callable[Parameters, Result]], Flow[Parameters, Result]]:
    """Return the decorator for a deployed flow, which posts a notice if it fails or crashes."""
    return flow(
        name=f"adversem-{name}",
        flow_run_name=run_name,
        persist_result=False,
        on_failure=[notify_of_failure],
        on_crashed=[notify_of_failure],
    )


@contextmanager
def enter_worker() -> Iterator[WorkerConfig]:
    """Yield the worker's configuration, with its time limit running and progress sent to the UI.

    The block runs in the service file's folder, so that the file's relative paths hold.
    """
    worker = WorkerConfig.from_environment()
    seconds = worker.service.limits.hours * 3600
    with (
        chdir(worker.service.path.parent),
        add_progress_handler(PrefectProgressHandler()),
        timeout(seconds),
    ):
        yield worker


def get_flow_run() -> FlowRun:
    """Return the current Prefect flow run."""
    context = FlowRunContext.get()
    assert context and context.flow_run
    return context.flow_run


def merge_form_fields(settings: dict[str, Any] | None, **fields: Any) -> dict[str, Any]:
    """Return the settings that a form gives, by dotted name, leaving out its empty fields."""
    names = {"attacks": "generate.attacks", "steps": "train.steps", "split": "evaluate.split"}
    filled = {names.get(name, name): v for name, v in fields.items() if v not in (None, [], "")}
    return {**filled, **(settings or {})}


@dataclass
class _ProgressBar:
    description: str
    done: int = 0
    total: int = 0
    drawn_at: float = 0.0
    artifact: UUID | None = None


class PrefectProgressHandler(ProgressHandler):
    """Shows messages as the flow run's logs, and progress bars as its artifacts.

    It keeps the flow run, since progress may come from threads that have no Prefect context.
    """

    def __init__(self) -> None:
        super().__init__()
        context = FlowRunContext.get()
        assert context and context.flow_run
        self._client = cast(SyncPrefectClient, context.client)
        self._run, self._logger = context.flow_run, get_run_logger()
        self._bars: dict[str, _ProgressBar] = {}

    def emit(self, record: logging.LogRecord) -> None:
        self._logger.info("%s", record.getMessage().strip())

    @contextmanager
    def track(self, description: str, total: int) -> Iterator[Advance]:
        """Show a progress bar. Work with the same description shares one bar."""
        bar = self._bars.setdefault(description, _ProgressBar(description))
        bar.total += total

        def advance(finished: int) -> None:
            bar.done += finished
            if time.monotonic() - bar.drawn_at >= _SECONDS_BETWEEN_UPDATES:
                self._draw(bar)

        self._draw(bar)
        yield advance
        bar.done = bar.total  # a resumed job reports only what was left
        self._draw(bar)

    def _draw(self, bar: _ProgressBar) -> None:
        """Create or update the bar's artifact, unless it has no work. Errors are ignored."""
        if not bar.total:
            return
        bar.drawn_at, percent = time.monotonic(), min(100.0, round(100 * bar.done / bar.total, 1))
        text = escape_markdown(f"{bar.description}: {bar.done:,} of {bar.total:,}")
        with suppress(httpx.HTTPError, ObjectNotFound):
            if bar.artifact:
                update = ArtifactUpdate(data=percent, description=text)
                self._client.update_artifact(bar.artifact, update)
            else:
                new = ArtifactCreate(
                    type="progress", data=percent, description=text, flow_run_id=self._run.id
                )
                bar.artifact = self._client.create_artifact(new).id


def show_report(run: RunFolder, settings: Settings, key: str) -> None:
    """Publish a link to the report under *key*, so that the UI leads to the newest of each."""
    if link := make_permanent_link(run, settings.post):
        address = quote(link, safe=":/%[]")
        create_link_artifact(address, "Open the report", key, description="The full report")
    else:
        place = escape_markdown(run.store.address(REPORT_PAGE))
        create_markdown_artifact(f"The report is at {place}", key, description="The full report")
