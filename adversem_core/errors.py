"""Errors that a user can fix, and checks that raise them. It must stay quick to import."""

import json
from collections.abc import Iterable, Mapping
from contextlib import suppress
from difflib import get_close_matches
from typing import Any


class AdversemError(Exception):
    """The input or settings are bad. The message says how to fix them, and needs no traceback."""


class Paused(AdversemError):
    """The run stopped on purpose, as at a cost cap, and the same command resumes it."""


class NeedsConfirmation(AdversemError):
    """Many paid calls lie ahead, and the user has neither set a cost cap nor confirmed them."""


class Damaged(AdversemError):
    """A stored file differs from what the run wrote. The stage that made it can make it again."""


class Busy(AdversemError):
    """Another process holds the folder's lease."""


class NotPosted(AdversemError):
    """The report is written, but a post of it did not arrive. The next report tries again."""


def unknown_name_error(kind: str, name: str, known: Iterable[str]) -> AdversemError:
    """Return an error for a misspelt name that lists the choices.

    >>> print(unknown_name_error("split", "tset", ["train", "test"]))
    Unknown split 'tset'. Did you mean 'test'? Choose from: train, test.
    """
    choices = list(known)
    nearest = get_close_matches(name, choices, n=1)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    return AdversemError(f"Unknown {kind} {name!r}.{hint} Choose from: {', '.join(choices)}.")


def refuse_if_newer(address: object, stored: bytes | Mapping[str, Any], newest: int = 1) -> None:
    """Raise if a later release wrote *stored*, so that its new format is not mistaken for damage.

    *stored* is a JSON object, as bytes or parsed. The caller must still validate it.
    """
    with suppress(ValueError, TypeError, AttributeError, RecursionError, OverflowError):
        entries = json.loads(stored) if isinstance(stored, bytes) else stored
        if (version := int(entries.get("format_version", entries.get("version")))) > newest:
            raise AdversemError(
                f"{address} has format version {version}, and this AdvERSEM reads up to {newest}. "
                "Nothing was changed. Upgrade AdvERSEM."
            )
