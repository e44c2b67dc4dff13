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
from adversem_core.notify.delivery import lasting_link
from adversem_core.progress import Advance, ProgressHandler, heard_by
from adversem_core.service.worker import Worker
from adversem_core.store.run import REPORT_PAGE, Run
from adversem_core.text.escaping import markdown_text
from adversem_prefect.flows.notifying import on_trouble

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")
_SECONDS_BETWEEN_UPDATES = 3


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


@dataclass
class _Bar:
    description: str
    done: int = 0
    total: int = 0
    drawn_at: float = 0.0
    artifact: UUID | None = None


class InTheUi(ProgressHandler):
    """Holds on to the flow run, since progress may come from threads that know nothing of it."""

    def __init__(self) -> None:
        super().__init__()
        context = FlowRunContext.get()
        assert context and context.flow_run
        self._client = cast(SyncPrefectClient, context.client)
        self._run, self._logger = context.flow_run, get_run_logger()
        self._bars: dict[str, _Bar] = {}

    def emit(self, record: logging.LogRecord) -> None:
        self._logger.info("%s", record.getMessage().strip())

    @contextmanager
    def track(self, description: str, total: int) -> Iterator[Advance]:
        """Work of one description shares a bar, as a judge's first check and its test do."""
        bar = self._bars.setdefault(description, _Bar(description))
        bar.total += total

        def advance(finished: int) -> None:
            bar.done += finished
            if time.monotonic() - bar.drawn_at >= _SECONDS_BETWEEN_UPDATES:
                self._draw(bar)

        self._draw(bar)
        yield advance
        bar.done = bar.total  # a resumed job reports only what was left
        self._draw(bar)

    def _draw(self, bar: _Bar) -> None:
        """Work with nothing to do gets no bar, and a bar that cannot be drawn stops no work."""
        if not bar.total:
            return
        bar.drawn_at, percent = time.monotonic(), min(100.0, round(100 * bar.done / bar.total, 1))
        text = markdown_text(f"{bar.description}: {bar.done:,} of {bar.total:,}")
        with suppress(httpx.HTTPError, ObjectNotFound):
            if bar.artifact:
                update = ArtifactUpdate(data=percent, description=text)
                self._client.update_artifact(bar.artifact, update)
            else:
                new = ArtifactCreate(
                    type="progress", data=percent, description=text, flow_run_id=self._run.id
                )
                bar.artifact = self._client.create_artifact(new).id


def show_report(run: Run, settings: Settings, key: str) -> None:
    """Under *key*, so that the UI's page of artifacts leads to each pairing's newest report."""
    if link := lasting_link(run, settings.post):
        address = quote(link, safe=":/%[]")
        create_link_artifact(address, "Open the report", key, description="The full report")
    else:
        place = markdown_text(run.store.address(REPORT_PAGE))
        create_markdown_artifact(f"The report is at {place}", key, description="The full report")
