"""Reading what a server sent: a reply, or a fault and what to do about it."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

from adversem_core.llm.calls import Reply
from adversem_core.llm.tokens import Tokens

_BILLING = {
    "insufficient_quota",
    "credit_balance_exhausted",
    "billing_hard_limit_reached",
    "organization_spend_limit_exceeded",
    "project_spend_limit_exceeded",
    "organization_usage_limit_exceeded",
}
_BAD_KEY = re.compile(
    r"(invalid|incorrect|valid) api.?key|api.?key (is )?(not valid|invalid)", re.I
)
_NO_MODEL = re.compile(
    r"model_not_found|(invalid|unknown|no such) model|is pinned to|"
    r"\bmodel\b.{0,200}(not found|does not exist)",
    re.I,
)
_TOO_LONG = re.compile(r"context.(length|size|window)|request too large", re.I)
_UNSUPPORTED = re.compile(
    r"unsupported|not supported|does(n't| not) support|unknown|unrecognized|unexpected|"
    r"not (permitted|allowed)",
    re.I,
)
_THOUGHT = re.compile(r"\s*<think>.*?(</think>|\Z)", re.S)


class Remedy(Enum):
    STOP_THE_RUN = auto()
    GIVE_UP = auto()
    RETRY = auto()
    SLOW_DOWN = auto()
    RAISE_THE_CAP = auto()
    LEAVE_ROOM_TO_REASON = auto()
    DROP_THE_PARAMETER = auto()


@dataclass(frozen=True, slots=True)
class Fault:
    #: A fixed phrase; for a fault that stops the run, the mend too.
    reason: str
    remedy: Remedy
    #: The server's words, or the parameter to drop.
    detail: str | None = None
    #: What was billed; None if that cannot be known.
    tokens: Tokens | None = Tokens()  # noqa: RUF009
    #: Whether it says something of this prompt, and nothing of the server's health.
    is_about_the_prompt: bool = False


TIMED_OUT = Fault("the server did not answer in time", Remedy.RETRY, tokens=None)
CONNECTION_LOST = Fault("the connection was lost", Remedy.RETRY, tokens=None)
UNREACHABLE = Fault("the server could not be reached", Remedy.RETRY)


def read_response(status: int, body: Any, droppable: Collection[str]) -> Reply | Fault:
    """*body* is decoded JSON, or else text. *droppable* are the parameters that the call can spare."""
    if status == 200:
        return _completion(body)
    error = error_in(body)
    message = " ".join(str(error.get("message") or "").split())
    codes = {str(error.get(field)) for field in ("type", "code")}
    said, detail = " ".join([*sorted(codes), message]), f"{status} {message}".strip()
    if status == 402 or codes & _BILLING:
        return _fatal("reports no credit left. Add credit or raise the spend limit", detail)
    if status in (401, 403) or _BAD_KEY.search(said):
        return _fatal("refuses the key. Check OPENAI_API_KEY and what it may use", detail)
    if status in (404, 405) or (status < 500 and _NO_MODEL.search(said)):
        return _fatal("does not know the model. Check its name and OPENAI_BASE_URL", detail)
    # In a 429 these words are about the minute's tokens, and the same prompt will pass later.
    has_too_many = status != 429 and "too many tokens" in said.lower()
    if status == 413 or has_too_many or _TOO_LONG.search(said):
        return _about_prompt("the prompt is too long for the model", Remedy.GIVE_UP, detail)
    if status == 429:
        return Fault("the server's rate limit was not lifted", Remedy.SLOW_DOWN, detail)
    if status in (408, 409) or status >= 500:
        return Fault("the server failed", Remedy.RETRY, detail)
    if codes & {"content_filter", "content_policy_violation", "invalid_prompt"}:
        return _about_prompt("the provider filtered the prompt", Remedy.GIVE_UP, detail)
    if _UNSUPPORTED.search(said):
        # The first that it names: the rest may be advice, as in "use max_tokens instead".
        for word in (error.get("param"), *re.findall(r"\w+", message)):
            if isinstance(word, str) and word in droppable:
                return Fault("the model refuses a parameter", Remedy.DROP_THE_PARAMETER, word)
    return Fault("the server rejected the request", Remedy.GIVE_UP, detail)


def _fatal(reason: str, detail: str) -> Fault:
    return Fault(reason, Remedy.STOP_THE_RUN, detail)


def _about_prompt(reason: str, remedy: Remedy, detail: str) -> Fault:
    return Fault(reason, remedy, detail, is_about_the_prompt=True)


def error_in(body: Any) -> dict[str, Any]:
    """Providers nest it differently; Gemini's is in a list. An HTML page tells us nothing."""
    if isinstance(body, list) and body:
        return error_in(body[0])
    if not isinstance(body, dict):
        return {}
    inner = body.get("error") or body.get("detail") or body
    return inner if isinstance(inner, dict) else {"message": inner}


def _completion(body: Any) -> Reply | Fault:
    match body:
        case {"choices": [{"message": dict(message)} as choice, *_]}:
            content, finish = message.get("content") or "", choice.get("finish_reason")
        case _:
            content = None
    if not isinstance(content, str) or re.search("[\ud800-\udfff]", content):
        return Fault("the server's answer was no completion", Remedy.RETRY, tokens=None)
    tokens, thought = _tokens(body.get("usage")), _THOUGHT.match(content)
    text = content[thought.end() if thought else 0 :].strip()

    def billed(reason: str, remedy: Remedy) -> Fault:
        return Fault(reason, remedy, tokens=tokens, is_about_the_prompt=True)

    if message.get("refusal") or finish == "content_filter":
        return billed("the model refused", Remedy.RETRY)
    if finish == "length":
        hidden = _count(body, "usage", "completion_tokens_details", "reasoning_tokens")
        reasons = thought or hidden or message.get("reasoning") or message.get("reasoning_content")
        remedy = Remedy.LEAVE_ROOM_TO_REASON if reasons or not text else Remedy.RAISE_THE_CAP
        return billed("the reply was cut off", remedy)
    if finish in ("error", "abort"):
        return Fault("the server failed", Remedy.RETRY, tokens=tokens)
    return Reply(text, tokens) if text else billed("the reply was empty", Remedy.RETRY)


def _tokens(usage: Any) -> Tokens | None:
    if not (read := _count(usage, "prompt_tokens")):
        return None
    # Gemini counts its thinking in the total alone.
    written = max(_count(usage, "completion_tokens"), _count(usage, "total_tokens") - read)
    cached = (
        _count(usage, "prompt_tokens_details", n) for n in ("cached_tokens", "cache_write_tokens")
    )
    return Tokens(read, written, *cached)


def _count(value: Any, *path: str) -> int:
    for name in path:
        value = value.get(name) if isinstance(value, dict) else None
    return value if isinstance(value, int) and 0 < value < 10**12 else 0
