"""Short posts about a run that are no report: a failure, a crash, or the outcome of the gate."""

from dataclasses import asdict, dataclass
from typing import Literal

from adversem_core.config.post import PostSettings
from adversem_core.errors import AdversemError
from adversem_core.hashing import content_key
from adversem_core.judges.secrets import redacted
from adversem_core.posting import slack
from adversem_core.posting.delivery import deliver
from adversem_core.posting.destinations import SLACK, BlockReader, destinations
from adversem_core.posting.summary import PAYLOAD_VERSION, clipped

Event = Literal["adversem.failure", "adversem.champion"]

_LONGEST_TEXT = 1000


@dataclass(frozen=True, slots=True)
class Notice:
    event: Event
    #: The orchestrator's name for the run, and its page there.
    run: str
    link: str | None
    outcome: str
    text: str


def send(notice: Notice, settings: PostSettings, read_block: BlockReader | None) -> list[str]:
    """Returns what went wrong, since a notice is no reason to fail a run."""
    wanted, faults, key = destinations(settings), [], content_key(asdict(notice))
    variables = [destination.source for destination in wanted]
    text = clipped(redacted(notice.text, variables), _LONGEST_TEXT)
    for destination in wanted:
        if destination.kind == SLACK:
            message = slack.notice(f"{notice.run}: {notice.outcome}. {text}", notice.link)
        else:
            message = {**asdict(notice), "text": text, "version": PAYLOAD_VERSION, "id": key}
        try:
            deliver(destination.address(read_block), message, key, settings)
        except AdversemError as error:
            faults.append(destination.fault(error))
    return faults
