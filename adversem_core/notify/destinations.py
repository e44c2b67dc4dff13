"""Where posts go. An address is a secret: settings name only the place that holds it."""

import hashlib
import logging
import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import httpx
from pydantic import SecretStr

from adversem_core.config.settings import BLOCK, PostSettings
from adversem_core.errors import AdversemError

SLACK, WEBHOOK = "slack", "webhook"
_USUAL_VARIABLES = {SLACK: "ADVERSEM_SLACK_URL", WEBHOOK: "ADVERSEM_WEBHOOK_URL"}
_LIBRARIES = ("httpx", "httpcore", "botocore")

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
        with suppress(httpx.InvalidURL, ValueError):
            url = httpx.URL(found.strip())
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


@contextmanager
def unlogged() -> Iterator[None]:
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
