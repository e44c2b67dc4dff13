"""Redaction of secrets in whatever is shown, stored, logged or posted."""

import logging
import os
import re
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import fields, is_dataclass, replace
from typing import Any, TypeVar
from urllib.parse import quote

from adversem_core.hashing import content_key

SECRET_NAME = re.compile(r"key|token|secret|passw|auth|credential|cookie|sig|webhook|^code$", re.I)
SHORTEST_SECRET = 8  # below this a value is a placeholder, and may well be a word

_LOGIN_IN_TEXT = re.compile(r"(?<=://)[^/\s@]{1,500}(?=@)")
_ADDRESS = re.compile(r"([a-z][a-z0-9+]{0,15}://)(?:[^\s/]*@)?([^\s/?#]*)(\S*)", re.IGNORECASE)
_LIBRARIES = ("httpx", "httpcore", "botocore")

Content = TypeVar("Content")


def redact_values(text: str, secrets: Iterable[str]) -> str:
    """Replace each of *secrets* in *text*, as it is or percent-encoded, and change nothing else.

    >>> redact_values("a/b, a%2Fb and a/b/c", ["a/b", "a/b/c"])
    '[secret], [secret] and [secret]'
    """
    for secret in sorted(filter(None, secrets), key=len, reverse=True):
        text = text.replace(secret, "[secret]").replace(quote(secret, safe=""), "[secret]")
    return text


def redact_secrets(text: str, variables: Iterable[str] = ()) -> str:
    """Replace logins in URLs, and the values of *variables* and of secret-looking variables."""
    secrets = [os.environ.get(name, "") for name in variables]
    secrets += [
        value
        for name, value in os.environ.items()
        if SECRET_NAME.search(name) and len(value) >= SHORTEST_SECRET
    ]
    return _LOGIN_IN_TEXT.sub("[secret]", redact_values(text, map(str.strip, secrets)))


def strip_login(url: str) -> str:
    """Return *url* without its user name and password."""
    return re.sub(r"(?<=://)[^/]*@", "", url)


def mask_addresses(content: Content) -> Content:
    """Cut every address in a text, list or dataclass down to what cannot be a credential.

    A web address may hold a token even in its path, so a hash stands for all after the host.

    >>> mask_addresses(["s3://key:secret@bucket/run?Signature=1", "http://judge.example:8000"])
    ['s3://bucket/run', 'http://judge.example:8000']
    """
    masked: Any = content
    if type(masked) is str:  # a label is a str too, and must stay a label
        masked = _ADDRESS.sub(_mask, masked)
    elif isinstance(content, list):
        masked = list(map(mask_addresses, content))
    elif is_dataclass(content) and not isinstance(content, type):
        changes = {f.name: mask_addresses(getattr(content, f.name)) for f in fields(content)}
        masked = replace(content, **changes)
    result: Content = masked
    return result


def _mask(address: re.Match[str]) -> str:
    scheme, host, rest = address.groups()
    if scheme == "s3://":
        return f"{scheme}{host}{rest.partition('?')[0]}"
    return f"{scheme}{host}{f'/…{content_key(rest)[:6]}' if rest.strip('/') else rest}"


@contextmanager
def suppress_request_logs() -> Iterator[None]:
    """Drop what the HTTP and S3 libraries log from this thread: addresses and signatures."""
    thread = threading.get_ident()

    def is_from_elsewhere(record: logging.LogRecord) -> bool:
        return threading.get_ident() != thread

    names = [name for name in list(logging.root.manager.loggerDict) if name.startswith(_LIBRARIES)]
    for name in names:
        logging.getLogger(name).addFilter(is_from_elsewhere)
    try:
        yield
    finally:
        for name in names:
            logging.getLogger(name).removeFilter(is_from_elsewhere)
