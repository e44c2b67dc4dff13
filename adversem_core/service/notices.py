"""Short posts about a run that are no report: a failure, a crash, or the outcome of the gate."""

from dataclasses import asdict, dataclass
from typing import Literal

from adversem_core.config.settings import PostSettings
from adversem_core.errors import AdversemError
from adversem_core.hashing import content_key
from adversem_core.notify import slack
from adversem_core.notify.delivery import SLACK, BlockReader, deliver, destinations
from adversem_core.notify.summary import PAYLOAD_VERSION, clipped
from adversem_core.redaction import mask_addresses, redacted, strip_login

Event = Literal["adversem.failure", "adversem.champion"]

_LONGEST_TEXT = 1000


@dataclass(frozen=True, slots=True)
class Notice:
    event: Event
    #: The orchestrator's name for the run, and its page there.
    run: str
    link: str | None
    outcome: str
    #: In our own words, with nothing from the data.
    text: str
    #: It may quote a row, so it is sent, in place of the text, only under `post.quote_errors`.
    error: str | None = None


def send(notice: Notice, settings: PostSettings, read_block: BlockReader | None) -> list[str]:
    """Returns what went wrong, since a notice is no reason to fail a run."""
    wanted, faults, key = destinations(settings), [], content_key(asdict(notice))
    variables = [destination.source for destination in wanted]
    said = notice.error if settings.quote_errors and notice.error else notice.text
    run, text = (mask_addresses(redacted(each, variables)) for each in (notice.run, said))
    text, link = clipped(text, _LONGEST_TEXT), notice.link and strip_login(notice.link)
    for destination in wanted:
        if destination.kind == SLACK:
            message = slack.notice(f"{run}: {notice.outcome}. {text}", link)
        else:
            header = {"event": notice.event, "version": PAYLOAD_VERSION, "id": key}
            message = header | {"run": run, "link": link, "outcome": notice.outcome, "text": text}
        try:
            deliver(destination.address(read_block), message, key, settings)
        except AdversemError as error:
            faults.append(destination.fault(error))
    return faults
