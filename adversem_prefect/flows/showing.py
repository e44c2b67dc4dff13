"""What a deployed run shows in Prefect's UI: its log, its progress, and the way to its report."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import cast
from urllib.parse import quote
from uuid import UUID

import httpx
from prefect import get_run_logger
from prefect.artifacts import create_link_artifact, create_markdown_artifact
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.actions import ArtifactCreate, ArtifactUpdate
from prefect.context import FlowRunContext
from prefect.exceptions import ObjectNotFound

from adversem_core.config.settings import Settings
from adversem_core.notify.delivery import lasting_link
from adversem_core.progress import Advance, ProgressHandler
from adversem_core.store.run import REPORT_PAGE, Run
from adversem_core.text.escaping import markdown_text

_SECONDS_BETWEEN_UPDATES = 3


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
