"""The addresses in a post: the link to the report, and no other that would let its reader in."""

import re
from dataclasses import fields, is_dataclass, replace
from pathlib import PurePath
from typing import Any, TypeVar
from urllib.parse import quote

from adversem_core.config.settings import PostSettings
from adversem_core.hashing import content_key
from adversem_core.notify.destinations import unlogged
from adversem_core.store.run import REPORT_PAGE, Run

_SECONDS_A_DAY = 24 * 60 * 60
_ADDRESS = re.compile(r"([a-z][a-z0-9+]{0,15}://)(?:[^\s/]*@)?([^\s/?#]*)(\S*)", re.IGNORECASE)

Content = TypeVar("Content")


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
    with unlogged():
        return run.store.presigned(REPORT_PAGE, seconds)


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
