"""After the report: remember this evaluation, and post a summary of it wherever it has not arrived."""

from dataclasses import dataclass

from adversem_core.analysis.trials import make_comparable, trials_in
from adversem_core.config.settings import Settings
from adversem_core.errors import AdversemError, NotPosted
from adversem_core.evaluation.compare import answers_of
from adversem_core.evaluation.history import change_since, history_with
from adversem_core.hashing import content_key
from adversem_core.notify import slack
from adversem_core.notify.delivery import (
    SLACK,
    BlockReader,
    deliver,
    destinations,
    link_to_send,
    receipt,
)
from adversem_core.notify.summary import Summary, summary_of
from adversem_core.progress import tell
from adversem_core.redaction import mask_addresses
from adversem_core.stages.common import remember_settings
from adversem_core.store.run import REPORT_PAGE, Run

_CONTENT = {"link_base", "link_days", "since", "examples"}


@dataclass(frozen=True, slots=True)
class Posted:
    summary: Summary
    failure: NotPosted | None


def post(run: Run, settings: Settings) -> None:
    """Raises NotPosted if a post fails, once the others have been tried."""
    if failure := try_to_post(run, settings).failure:
        raise failure


def try_to_post(run: Run, settings: Settings, read_block: BlockReader | None = None) -> Posted:
    wanted = settings.post
    with run.store.lease():
        run.finished("report")
        remember_settings(run, settings)
        trials = trials_in(run)
        answers = answers_of(trials)
        history = history_with(run, answers)
        newest = history.evaluations[0]
        change = change_since(run, answers, history, wanted.since)
        shown = make_comparable(trials)
        summary = mask_addresses(summary_of(run, shown, newest.at, change, wanted.examples))
        key = content_key(newest.number, newest.key, newest.at, wanted.model_dump(include=_CONTENT))
        faults = []
        for destination in destinations(wanted):
            try:
                address = destination.address(read_block)
                if (mark := receipt(address, key)) in newest.receipts:
                    tell(f"post: {destination.kind} is up to date")
                    continue
                link = link_to_send(run, wanted)
                is_slack = destination.kind == SLACK
                message = slack.message(summary, link) if is_slack else summary.payload(key, link)
                deliver(address, message, key, wanted)
            except AdversemError as error:
                faults.append(destination.fault(error))
            else:
                tell(f"post: sent to {destination.kind}")
                newest.receipts.append(mark)
                history.save(run)
        if destinations(wanted) and newest.is_untold != bool(faults):
            newest.is_untold = bool(faults)
            history.save(run)
    mend = (
        f"The report is safe in {run.store.address(REPORT_PAGE)}. "
        f"To post it: adversem report {run.location}"
    )
    return Posted(summary, NotPosted(" ".join([*faults, mend])) if faults else None)
