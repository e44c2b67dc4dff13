"""The registry of judge kinds: those in this package, then those that installed packages add."""

import re
from functools import cache
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules
from typing import Any, TypeGuard

from adversem_core.errors import AdversemError
from adversem_core.imports import hash_plug_in, load_entry_points
from adversem_core.judges.base import Judge
from adversem_core.judges.judge_file import OWN_JUDGES

ENTRY_POINT_GROUP = "adversem.judges"


@cache
def load_kinds() -> dict[str, type[Judge]]:
    """Return the class for each word that a spec may begin with."""
    modules = iter_modules([str(Path(__file__).parent)], f"{__package__}.")
    members = (each for module in modules for each in vars(import_module(module.name)).values())
    built_in = sorted(filter(_is_kind, members), key=lambda each: each.kind)
    kinds = {name: each for each in built_in for name in (each.kind, *each.aliases)}
    for entry, found, where in load_entry_points(ENTRY_POINT_GROUP):
        if not _is_kind(found) or "answer" in found.__abstractmethods__:
            raise AdversemError(
                f"{where} is no kind of judge. Name a subclass of Judge that sets kind, to a word "
                "in lower case, and defines answer."
            )
        for name in (found.kind, *found.aliases):
            if name in kinds or name in OWN_JUDGES:
                raise AdversemError(f"{where} repeats the name {name!r}. Give it another kind.")
            kinds[name] = found
        # Taken now: a file that is edited later is not the code that this process runs.
        found.plug_in_key = hash_plug_in(entry, found.__module__)
    return kinds


def find_kind(spec: str) -> type[Judge] | None:
    """Return the class of the judge that *spec* names, or None if it is no spec of any kind."""
    found = load_kinds().get(spec.partition(":")[0])
    return found if found and found.parse_target(spec) is not None else None


def _is_kind(value: Any) -> TypeGuard[type[Judge]]:
    is_judge = isinstance(value, type) and issubclass(value, Judge)
    return is_judge and bool(re.fullmatch(r"[a-z][a-z0-9_-]*", str(vars(value).get("kind", ""))))
