"""A call to a model, its reply or failure, and what its tokens cost."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from adversem_core.config.settings import Price
from adversem_core.llm.logprobs import Logprobs
from adversem_core.text.tokens import estimate_tokens

JUDGING, HARDENING, SEARCHING = "judge", "harden", "search"
#: The steps whose calls go to a judge. All others make variants.
JUDGES_STEPS = (JUDGING, HARDENING, SEARCHING)

_TOKENS_AROUND_A_MESSAGE = 4
_SUBJECT_LENGTH = 300
_BATCH_SHARE = 0.5
_CACHE_WRITE_SHARE = 1.25


class Tokens(NamedTuple):
    """`Tokens` counts the tokens of one or more calls."""

    input: int = 0
    output: int = 0
    #: Those of the input that the provider read from, and wrote to, its own prompt cache.
    cached: int = 0
    cache_written: int = 0

    def add(self, other: "Tokens", times: int = 1) -> "Tokens":
        """Return these counts plus *times* the *other* counts."""
        return Tokens(*(mine + times * theirs for mine, theirs in zip(self, other, strict=True)))

    def cost(self, price: Price, is_batch: bool = False) -> float:
        """Return the cost in US dollars.

        >>> Tokens(input=3_000_000, output=1_000_000, cached=2_000_000).cost(
        ...     Price(input=1, output=4, cached_input=0.5), is_batch=True
        ... )
        3.0
        """
        read = price.input if price.cached_input is None else price.cached_input
        amount = (
            max(0, self.input - self.cached - self.cache_written) * price.input
            + self.cached * read
            + self.cache_written * _get_cache_write_price(price)
            + self.output * price.output
        ) / 1e6
        return amount * _BATCH_SHARE if is_batch else amount

    def compute_max_cost(self, price: Price, is_batch: bool = False) -> float:
        """Return the cost if all of the input is billed at its highest rate."""
        written = self.input if _get_cache_write_price(price) > price.input else 0
        return Tokens(self.input, self.output, cache_written=written).cost(price, is_batch)


def _get_cache_write_price(price: Price) -> float:
    return _CACHE_WRITE_SHARE * price.input if price.cache_write is None else price.cache_write


def format_dollars(amount: float) -> str:
    """Format a cost, with four decimals if it is under ten cents.

    >>> format_dollars(12.5), format_dollars(0.00312), format_dollars(0)
    ('$12.50', '$0.0031', '$0.00')
    """
    return f"${amount:,.4f}" if 0 < amount < 0.1 else f"${amount:,.2f}"


class Message(NamedTuple):
    """`Message` is one turn of a chat prompt."""

    role: Literal["system", "user", "assistant", "context", "document"]
    content: str


@dataclass(frozen=True)
class Call:
    """`Call` describes one chat completion to request."""

    #: The pipeline step that its cost is counted under.
    step: str
    model: str
    messages: tuple[Message, ...]
    #: The likely length of the reply, which sets its token cap and a dry run's estimate.
    reply_tokens: int
    #: More fields for this request, as a JSON object.
    parameters: str = "{}"
    #: Salt for the cache key. Change it to force a new reply. The server does not see it.
    cache_salt: str = ""
    #: Whether to ask for log-probabilities. It is not in the cache key, so a reply may have none.
    wants_logprobs: bool = False

    @cached_property
    def prompt_tokens(self) -> int:
        """Estimate the prompt's tokens, as the server's tokenizer is not known."""
        return sum(estimate_tokens(m.content) + _TOKENS_AROUND_A_MESSAGE for m in self.messages)

    @cached_property
    def max_prompt_tokens(self) -> int:
        """Return an upper bound on the prompt's tokens: no token is shorter than a byte."""
        return sum(len(m.content.encode()) + 4 * _TOKENS_AROUND_A_MESSAGE for m in self.messages)

    @property
    def subject(self) -> str:
        """Return enough of the last message for a person to recognise the call in the cache."""
        return self.messages[-1].content[:_SUBJECT_LENGTH]


@dataclass(frozen=True, slots=True)
class Reply:
    """A reply is a complete, non-empty completion."""

    text: str
    #: None if the server did not say.
    tokens: Tokens | None = None
    #: None if it came in a batch.
    seconds: float | None = None
    #: For its first tokens, after any thoughts. Empty if the server gave none.
    logprobs: Logprobs = ()

    def suggests_truncation(self, prompt_tokens: int) -> bool:
        """Return whether the server counted far fewer tokens than were sent."""
        return bool(
            self.tokens and prompt_tokens > 500 and 0 < self.tokens.input < prompt_tokens / 2
        )


class CallFailed(Exception):
    """The call has no usable reply, so its row fails. *reason* is a fixed phrase."""

    def __init__(self, reason: str, detail: str | None = None) -> None:
        super().__init__(reason, detail)
        self.reason, self.detail = reason, detail


class Waiting(Exception):
    """The call is queued for a batch or a dry run. Redo the row after `Engine.deliver`."""

    def __init__(self, call: Call) -> None:
        super().__init__(call.step)
        self.call = call
