"""The report stage, which writes the report in each format, and the posting of its summary."""

import time
from dataclasses import dataclass

from adversem_core.analysis.trials import make_comparable, read_trials
from adversem_core.config.settings import Settings
from adversem_core.errors import AdversemError, NotPosted
from adversem_core.evaluation.answers import build_answers
from adversem_core.evaluation.history import compare_with_past, record_evaluation
from adversem_core.hashing import content_key, source_key
from adversem_core.notify import slack
from adversem_core.notify.delivery import (
    SLACK,
    BlockReader,
    compute_receipt,
    deliver,
    list_destinations,
    make_post_link,
)
from adversem_core.notify.summary import Summary, build_post_summary
from adversem_core.progress import log_progress
from adversem_core.redaction import mask_addresses
from adversem_core.report.content import build_report
from adversem_core.report.exports import render_json, render_table_files, to_report_dict
from adversem_core.report.layout import lay_out
from adversem_core.report.rendering import render_html, render_markdown
from adversem_core.stages.common import find_current_record, remember_settings
from adversem_core.store.manifest import StageRecord
from adversem_core.store.run import CLAIM_ONLY, REPORT_JSON, REPORT_PAGE, RunFolder

#: The settings that change what a post says, so that it must be sent again.
_CONTENT_SETTINGS = {"link_base", "link_days", "since", "examples"}


def report(run: RunFolder, settings: Settings) -> StageRecord:
    """Write `report.html`, `report.md`, `report.json`, and the tables as CSV and LaTeX."""
    with run.store.lease():
        started = time.monotonic()
        remember_settings(run, settings, "report")
        code = [
            source_key(f"adversem_core.{package}") for package in ("report", "analysis", "text")
        ]
        chosen = settings.model_dump(mode="json", include={"seed", "report"})
        key = content_key(run.require_finished("evaluate").key, code, chosen)
        if record := find_current_record(run, "report", key):
            return record
        layout = lay_out(build_report(run, settings))
        content = to_report_dict(layout)
        exports = render_table_files(layout, content)
        forms = {
            REPORT_PAGE: render_html(layout, exports),
            "report.md": render_markdown(layout).encode(),
            REPORT_JSON: render_json(content).encode(),
        }
        with run.replace_outputs("report"):
            run.write(CLAIM_ONLY, layout.report.guesses)
            for name, text in exports.items():
                run.store.write(f"tables/{name}", text.encode())
            for name, form in forms.items():
                with run.store.open_write(name) as stream:
                    stream.write(form)
            return run.record(
                "report", StageRecord(key=key, seconds=time.monotonic() - started), settings
            )


@dataclass(frozen=True, slots=True)
class PostResult:
    """The summary of a report, and the error if it did not reach every destination."""

    summary: Summary
    failure: NotPosted | None


def post(run: RunFolder, settings: Settings) -> None:
    """Post the report's summary, and raise `NotPosted` after trying all destinations if one fails."""
    if failure := try_to_post(run, settings).failure:
        raise failure


def try_to_post(
    run: RunFolder, settings: Settings, read_block: BlockReader | None = None
) -> PostResult:
    """Add the evaluation to the history, and post its summary wherever it has not yet arrived."""
    post_settings = settings.post
    with run.store.lease():
        run.require_finished("report")
        remember_settings(run, settings)
        trials = read_trials(run)
        answers = build_answers(trials)
        history = record_evaluation(run, answers)
        newest = history.evaluations[0]
        change = compare_with_past(run, answers, history, post_settings.since)
        shown = make_comparable(trials)
        summary = mask_addresses(
            build_post_summary(run, shown, newest.at, change, post_settings.examples)
        )
        key = content_key(
            newest.number,
            newest.key,
            newest.at,
            post_settings.model_dump(include=_CONTENT_SETTINGS),
        )
        failures = []
        for destination in list_destinations(post_settings):
            try:
                address = destination.read_address(read_block)
                if (mark := compute_receipt(address, key)) in newest.receipts:
                    log_progress(f"post: {destination.kind} is up to date")
                    continue
                link = make_post_link(run, post_settings)
                is_slack = destination.kind == SLACK
                message = (
                    slack.build_summary_message(summary, link)
                    if is_slack
                    else summary.to_payload(key, link)
                )
                deliver(address, message, key, post_settings)
            except AdversemError as error:
                failures.append(destination.describe_failure(error))
            else:
                log_progress(f"post: sent to {destination.kind}")
                newest.receipts.append(mark)
                history.save(run)
        if list_destinations(post_settings) and newest.is_untold != bool(failures):
            newest.is_untold = bool(failures)
            history.save(run)
    remedy = (
        f"The report is safe in {run.store.address(REPORT_PAGE)}. "
        f"To post it: adversem report {run.location}"
    )
    return PostResult(summary, NotPosted(" ".join([*failures, remedy])) if failures else None)
