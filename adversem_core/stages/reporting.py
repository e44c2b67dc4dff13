"""The report stage: `report.html`, `report.md` and `report.json`."""

import time

from adversem_core.config import Settings
from adversem_core.hashing import content_key, source_key
from adversem_core.report.content import gather
from adversem_core.report.rendering import as_html, as_json, as_markdown
from adversem_core.stages.common import unchanged
from adversem_core.store.manifest import StageRecord
from adversem_core.store.run import Run

_RENDERERS = {"report.html": as_html, "report.md": as_markdown, "report.json": as_json}


def report(run: Run, settings: Settings) -> StageRecord:
    with run.store.lease():
        started = time.monotonic()
        code = [source_key(f"adversem_core.{package}") for package in ("report", "analysis")]
        key = content_key(run.finished("evaluate").key, code)
        if record := unchanged(run, "report", key):
            return record
        content = gather(run)
        with run.replacing("report"):
            for name, render in _RENDERERS.items():
                with run.store.writing(name) as stream:
                    stream.write(render(content).encode())
            return run.record(
                "report", StageRecord(key=key, seconds=time.monotonic() - started), settings
            )
