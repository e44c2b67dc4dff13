"""A judge's secrets come from the environment, and are blanked in whatever it echoes."""

import os
import re
from collections.abc import Iterable
from urllib.parse import quote

from adversem_core.config.settings import VARIABLE
from adversem_core.errors import AdversemError

SECRET_NAME = re.compile(r"key|token|secret|passw|auth|credential|cookie|sig|webhook|^code$", re.I)

_SHORTEST_SECRET = 8  # below this a value may well be a word
_IN_AN_ADDRESS = re.compile(r"(?<=://)[^/\s@]{1,500}(?=@)")


def from_environment(text: str, escaping: bool = False) -> str:
    """*text* with the value of each ${VARIABLE}; with *escaping*, as a part of an address."""

    def value(match: re.Match[str]) -> str:
        if not (found := os.environ.get(match[1], "").strip()):
            raise AdversemError(f"A judge needs the environment variable {match[1]}. Set it.")
        return quote(found, safe="") if escaping else found

    return VARIABLE.sub(value, text)


def redacted(text: str, variables: Iterable[str] = ()) -> str:
    """Without the values of *variables*, or of any whose name suggests a secret."""
    values = [os.environ.get(name, "").strip() for name in variables]
    values += [
        value.strip()
        for name, value in os.environ.items()
        if SECRET_NAME.search(name) and len(value) >= _SHORTEST_SECRET
    ]
    for value in sorted(filter(None, values), key=len, reverse=True):
        text = text.replace(value, "[secret]").replace(quote(value, safe=""), "[secret]")
    return _IN_AN_ADDRESS.sub("[secret]", text)
