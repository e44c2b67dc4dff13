"""Sending one message to a webhook, with a few tries, and no word of its address in any error."""

from time import sleep
from typing import Any

import httpx
from pydantic import SecretStr

from adversem_core.config.settings import PostSettings
from adversem_core.errors import AdversemError
from adversem_core.notify.destinations import unlogged

_FIRST_WAIT = 1.0
_LONGEST_WAIT = 30.0
_PASSING = {408, 429, 500, 502, 503, 504}


def deliver(address: SecretStr, message: dict[str, Any], key: str, settings: PostSettings) -> None:
    """A try whose reply was lost may have arrived, so each carries *key* for the receiver to check."""
    for attempt in range(1, settings.attempts + 1):
        wait = min(_FIRST_WAIT * 2 ** (attempt - 1), _LONGEST_WAIT)
        try:
            reply = _send(address, message, key, settings.timeout)
        # The libraries' messages quote the address, and so may a server's, so neither is repeated.
        except (httpx.HTTPError, httpx.InvalidURL, OSError, ValueError, ImportError) as error:
            fault = f"no reply came ({type(error).__name__})"
        else:
            if reply.is_success:
                return
            code = reply.status_code
            fault = f"the reply was {code} {httpx.codes.get_reason_phrase(code)}".strip()
            if code not in _PASSING:
                raise AdversemError(f"{fault}. Check the address, and that it is still in use")
            asked = reply.headers.get("Retry-After", "")
            wait = float(asked) if asked.isdecimal() else wait
        if attempt == settings.attempts or wait > _LONGEST_WAIT:
            break
        sleep(wait)
    raise AdversemError(f"{fault}, on try {attempt} of {settings.attempts}")


def _send(address: SecretStr, message: dict[str, Any], key: str, timeout: float) -> httpx.Response:
    """The reply without its body, which may never end. A redirect is not followed."""
    url, headers = address.get_secret_value(), {"Idempotency-Key": key}
    # The client comes first, since making it creates the loggers that must be hushed.
    with (
        httpx.Client(timeout=timeout) as client,
        unlogged(),
        client.stream("POST", url, json=message, headers=headers) as reply,
    ):
        return reply
