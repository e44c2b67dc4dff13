"""Short posts about a run other than its report: a failure, a crash, or the gate's outcome."""

from dataclasses import asdict, dataclass
from typing import Literal

from adversem_core.config.settings import PostSettings
from adversem_core.errors import AdversemError
from adversem_core.hashing import content_key
from adversem_core.notify import slack
from adversem_core.notify.delivery import SLACK, BlockReader, deliver, list_destinations
from adversem_core.notify.summary import PAYLOAD_VERSION, clip_middle
from adversem_core.redaction import mask_addresses, redact_secrets, strip_login

NoticeEvent = Literal["adversem.failure", "adversem.champion"]

_MAX_TEXT_LENGTH = 1000


@dataclass(frozen=True, slots=True)
class RunNotice:
    """A short message about a run, for Slack or a webhook."""

    event: NoticeEvent
    #: The orchestrator's name for the run, and its page there.
    run: str
    link: str | None
    outcome: str
    #: In our own words, with nothing from the data.
    text: str
    #: It may quote a row, so it is sent, in place of the text, only under `post.quote_errors`.
    error: str | None = None


def send_notice(
    notice: RunNotice, settings: PostSettings, read_block: BlockReader | None
) -> list[str]:
    """Post *notice*, and return any errors as text, since a notice is no reason to fail a run."""
    targets, failures, key = list_destinations(settings), [], content_key(asdict(notice))
    variables = [destination.source for destination in targets]
    body = notice.error if settings.quote_errors and notice.error else notice.text
    run, text = (mask_addresses(redact_secrets(each, variables)) for each in (notice.run, body))
    text, link = clip_middle(text, _MAX_TEXT_LENGTH), notice.link and strip_login(notice.link)
    for destination in targets:
        if destination.kind == SLACK:
            message = slack.build_notice_message(f"{run}: {notice.outcome}. {text}", link)
        else:
            header = {"event": notice.event, "version": PAYLOAD_VERSION, "id": key}
            message = header | {"run": run, "link": link, "outcome": notice.outcome, "text": text}
        try:
            deliver(destination.read_address(read_block), message, key, settings)
        except AdversemError as error:
            failures.append(destination.describe_failure(error))
    return failures
