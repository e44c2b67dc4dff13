"""Where posts go, the link that they carry, and sending them.

A webhook's address is a secret: settings name only the place that holds it, and no error quotes it.
"""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import PurePath
from time import sleep
from typing import Any
from urllib.parse import quote

import httpx2
import tenacity
from pydantic import SecretStr

from adversem_core.config.settings import BLOCK, PostSettings
from adversem_core.errors import AdversemError
from adversem_core.redaction import suppress_request_logs
from adversem_core.retries import TRANSIENT_STATUSES, read_retry_after
from adversem_core.store.run import REPORT_PAGE, Run

SLACK, WEBHOOK = "slack", "webhook"
_USUAL_VARIABLES = {SLACK: "ADVERSEM_SLACK_URL", WEBHOOK: "ADVERSEM_WEBHOOK_URL"}
_LONGEST_WAIT = 30.0
_SECONDS_A_DAY = 24 * 60 * 60

#: Takes the name of a Prefect Secret block and gives its value.
BlockReader = Callable[[str], str]


@dataclass(frozen=True, slots=True)
class Destination:
    kind: str
    source: str  # an environment variable, or block:NAME

    @property
    def is_in_block(self) -> bool:
        return self.source.startswith(BLOCK)

    def address(self, read_block: BlockReader | None = None) -> SecretStr:
        if not self.is_in_block:
            found = os.environ.get(self.source)
        elif read_block:
            found = read_block(self.source.removeprefix(BLOCK))
        else:
            raise AdversemError(f"only a flow can read {self.source}. Name an environment variable")
        if not found:
            raise AdversemError(f"{self.source} is not set. Put the webhook's address in it")
        with suppress(httpx2.InvalidURL, ValueError):
            url = httpx2.URL(found.strip())
            if url.scheme in ("http", "https") and url.host and (url.port or 0) < 2**16:
                return SecretStr(found.strip())
        raise AdversemError(f"{self.source} holds no http:// or https:// address. Check its value")

    def fault(self, error: AdversemError) -> str:
        return f"The {self.kind} post failed: {str(error).rstrip('.')}."


def destinations(settings: PostSettings) -> list[Destination]:
    named = {SLACK: settings.slack, WEBHOOK: settings.webhook}
    return [
        Destination(kind, named[kind] or usual)
        for kind, usual in _USUAL_VARIABLES.items()
        if settings.enabled and (named[kind] or os.environ.get(usual))
    ]


def check_addresses(settings: PostSettings) -> None:
    """Before any work starts. A block can be read only later, in a flow."""
    try:
        for destination in destinations(settings):
            if not destination.is_in_block:
                destination.address()
    except AdversemError as error:
        raise AdversemError(f"Cannot post: {error}, or give --no-post.") from None


def receipt(address: SecretStr, post: str) -> str:
    """Stands for one post to one address. The hash is slow, so that it cannot give the address away."""
    secret = address.get_secret_value().encode()
    return hashlib.scrypt(secret, salt=post.encode(), n=2**14, r=8, p=1, dklen=16).hex()


def lasting_link(run: Run, settings: PostSettings) -> str | None:
    """Under the configured base. It grants nothing by itself, so it may be stored."""
    if settings.link_base is None:
        return None
    base = settings.link_base.replace("{run}", quote(PurePath(run.location).name, safe=""))
    return f"{base.rstrip('/')}/{REPORT_PAGE}"


def link_to_send(run: Run, settings: PostSettings) -> str | None:
    """Failing a base, a presigned address if asked for. It opens the report to all: never store it."""
    link, seconds = lasting_link(run, settings), round(settings.link_days * _SECONDS_A_DAY)
    if link or not seconds:
        return link
    with suppress_request_logs():
        return run.store.presigned(REPORT_PAGE, seconds)


def deliver(address: SecretStr, message: dict[str, Any], key: str, settings: PostSettings) -> None:
    """Post *message*, with retries. Each try carries *key*, so that the receiver can drop repeats."""
    retry = tenacity.Retrying(
        retry=tenacity.retry_if_exception_type(_TransientError),
        stop=lambda state: (
            state.attempt_number >= settings.attempts or state.upcoming_sleep > _LONGEST_WAIT
        ),
        wait=_compute_wait,
        sleep=sleep,
    )
    try:
        retry(_post, address, message, key, settings.timeout)
    except tenacity.RetryError as error:
        fault, tries = error.last_attempt.exception(), error.last_attempt.attempt_number
        raise AdversemError(f"{fault}, on try {tries} of {settings.attempts}") from None


class _TransientError(Exception):
    def __init__(self, fault: str, retry_after: float | None = None) -> None:
        super().__init__(fault)
        self.retry_after = retry_after


def _compute_wait(state: tenacity.RetryCallState) -> float:
    error = state.outcome and state.outcome.exception()
    if isinstance(error, _TransientError) and error.retry_after is not None:
        return error.retry_after
    return tenacity.wait_exponential(max=_LONGEST_WAIT)(state)


def _post(address: SecretStr, message: dict[str, Any], key: str, timeout: float) -> None:
    """Try once. A redirect is not followed, and the reply's body, which may never end, is not read."""
    url, headers = address.get_secret_value(), {"Idempotency-Key": key}
    try:
        # The client comes first, since making it creates the loggers that must be silenced.
        with (
            httpx2.Client(timeout=timeout) as client,
            suppress_request_logs(),
            client.stream("POST", url, json=message, headers=headers) as reply,
        ):
            code = reply.status_code
    # The libraries' messages quote the address, and so may a server's, so neither is repeated.
    except (httpx2.HTTPError, httpx2.InvalidURL, OSError, ValueError, ImportError) as error:
        raise _TransientError(f"no reply came ({type(error).__name__})") from None
    fault = f"the reply was {code} {httpx2.codes.get_reason_phrase(code)}".strip()
    if code in TRANSIENT_STATUSES:
        raise _TransientError(fault, read_retry_after(reply.headers))
    if not reply.is_success:
        raise AdversemError(f"{fault}. Check the address, and that it is still in use")
