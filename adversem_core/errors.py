"""Errors that a user can mend."""

from collections.abc import Iterable
from difflib import get_close_matches


class AdversemError(Exception):
    """Bad input or settings. The message says where and how to mend it, and needs no traceback."""


class Paused(AdversemError):
    """The run stopped where it was told to, as at a cost cap, and the same command carries on."""


class NeedsConfirmation(AdversemError):
    """Many paid calls lie ahead, and there is neither a cost cap nor a yes."""


class Damaged(AdversemError):
    """What a run stored is not what it wrote. The stage that made it can make it again."""


class Busy(AdversemError):
    """Another process holds the folder's lease."""


class NotPosted(AdversemError):
    """The report is written, but a post of it did not arrive. The next report tries again."""


def unknown_name(kind: str, name: str, known: Iterable[str]) -> AdversemError:
    """An error for a misspelt name that lists the choices.

    >>> print(unknown_name("split", "tset", ["train", "test"]))
    Unknown split 'tset'. Did you mean 'test'? Choose from: train, test.
    """
    choices = list(known)
    nearest = get_close_matches(name, choices, n=1)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    return AdversemError(f"Unknown {kind} {name!r}.{hint} Choose from: {', '.join(choices)}.")
