"""A call to a model, and the ways in which it can end."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from adversem_core.llm.tokens import Tokens
from adversem_core.text.tokens import estimated_tokens

JUDGING, HARDENING = "judge", "harden"
#: The steps whose calls go to a judge. All others make variants.
JUDGES_STEPS = (JUDGING, HARDENING)

_TOKENS_AROUND_A_MESSAGE = 4
_SUBJECT_LENGTH = 300


class Message(NamedTuple):
    role: Literal["system", "user", "assistant"]
    content: str


@dataclass(frozen=True)
class Call:
    #: What its cost is counted under.
    step: str
    model: str
    messages: tuple[Message, ...]
    #: The likely length of the reply, from which its cap and a dry run's estimate follow.
    reply_tokens: int
    #: More fields for this request, as a JSON object.
    parameters: str = "{}"
    #: The same call under another name for this is sent again. The server does not see it.
    asking: str = ""

    @cached_property
    def prompt_tokens(self) -> int:
        """An estimate: the server's tokenizer is not known."""
        return sum(estimated_tokens(m.content) + _TOKENS_AROUND_A_MESSAGE for m in self.messages)

    @cached_property
    def most_prompt_tokens(self) -> int:
        """A bound: no token is shorter than a byte."""
        return sum(len(m.content.encode()) + 4 * _TOKENS_AROUND_A_MESSAGE for m in self.messages)

    @property
    def subject(self) -> str:
        """Enough of the question for a person to recognise it in the cache."""
        return self.messages[-1].content[:_SUBJECT_LENGTH]


@dataclass(frozen=True, slots=True)
class Reply:
    """A whole, non-empty completion."""

    text: str
    #: None if the server did not say.
    tokens: Tokens | None = None
    #: None if it came in a batch.
    seconds: float | None = None

    def suggests_a_cut(self, prompt_tokens: int) -> bool:
        """Whether the server counted far fewer tokens than were sent, as when it cuts a prompt."""
        return bool(
            self.tokens and prompt_tokens > 500 and 0 < self.tokens.input < prompt_tokens / 2
        )


class CallFailed(Exception):
    """The call has no usable reply, so its row fails. *reason* is a fixed phrase."""

    def __init__(self, reason: str, detail: str | None = None) -> None:
        super().__init__(reason, detail)
        self.reason, self.detail = reason, detail


class Waiting(Exception):
    """The call is put by for a batch or a dry run. Do the row again after `Engine.deliver`."""

    def __init__(self, call: Call) -> None:
        super().__init__(call.step)
        self.call = call
