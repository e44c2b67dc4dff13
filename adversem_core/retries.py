"""The HTTP statuses and headers that say whether and when to retry a request."""

import re
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime

#: The HTTP statuses after which the same request may succeed.
TRANSIENT_STATUSES = {408, 429, 500, 502, 503, 504}


def read_retry_after(headers: Mapping[str, str]) -> float | None:
    """Return the seconds that the server asks us to wait, or None if it does not say.

    >>> read_retry_after({"retry-after-ms": "250", "retry-after": "1"}), read_retry_after({})
    (0.25, None)
    """
    if (milliseconds := read_number(headers, "retry-after-ms")) is not None:
        return milliseconds / 1000
    with suppress(ValueError, OverflowError):
        date = parsedate_to_datetime(headers.get("retry-after", ""))
        return max(0.0, date.timestamp() - time.time())
    return read_number(headers, "retry-after")


def read_number(headers: Mapping[str, str], name: str) -> float | None:
    """Return the header *name* as a number, or None unless it is a plain decimal."""
    text = headers.get(name, "").strip()
    return float(text) if re.fullmatch(r"\d{1,15}(\.\d+)?", text) else None
