"""The report stage: `report.html`, `report.md`, `report.json`, and the tables as CSV and LaTeX."""

import time

from adversem_core.config.settings import Settings
from adversem_core.hashing import content_key, source_key
from adversem_core.report.content import gather
from adversem_core.report.exports import as_content, as_files, as_json
from adversem_core.report.layout import lay_out
from adversem_core.report.rendering import as_html, as_markdown
from adversem_core.stages.common import remember_settings, unchanged
from adversem_core.store.manifest import StageRecord
from adversem_core.store.run import CLAIM_ONLY, REPORT_JSON, REPORT_PAGE, Run


def report(run: Run, settings: Settings) -> StageRecord:
    with run.store.lease():
        started = time.monotonic()
        remember_settings(run, settings, "report")
        code = [
            source_key(f"adversem_core.{package}") for package in ("report", "analysis", "text")
        ]
        chosen = settings.model_dump(mode="json", include={"seed", "report"})
        key = content_key(run.finished("evaluate").key, code, chosen)
        if record := unchanged(run, "report", key):
            return record
        layout = lay_out(gather(run, settings))
        content = as_content(layout)
        exports = as_files(layout, content)
        forms = {
            REPORT_PAGE: as_html(layout, exports),
            "report.md": as_markdown(layout).encode(),
            REPORT_JSON: as_json(content).encode(),
        }
        with run.replacing("report"):
            run.write(CLAIM_ONLY, layout.report.guesses)
            for name, text in exports.items():
                run.store.write(f"tables/{name}", text.encode())
            for name, form in forms.items():
                with run.store.writing(name) as stream:
                    stream.write(form)
            return run.record(
                "report", StageRecord(key=key, seconds=time.monotonic() - started), settings
            )
