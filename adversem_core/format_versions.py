"""Refusing what a later release stored, before its shape is taken for damage."""

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from adversem_core.errors import AdversemError


def refuse_if_newer(address: object, stored: bytes | Mapping[str, Any], newest: int = 1) -> None:
    """*stored* is a JSON object or a file's entries. Whether it is sound is left to its reader."""
    with suppress(ValueError, TypeError, AttributeError, RecursionError, OverflowError):
        entries = json.loads(stored) if isinstance(stored, bytes) else stored
        if (version := int(entries.get("format_version", entries.get("version")))) > newest:
            raise AdversemError(
                f"{address} has format version {version}, and this AdvERSEM reads up to {newest}. "
                "Nothing was changed. Upgrade AdvERSEM."
            )
