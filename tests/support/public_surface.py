"""All that other programs may rely on, as one fact to a line.

To record what was added:  python tests/support/public_surface.py
"""

import dataclasses
import inspect
import sys
from enum import Enum
from pathlib import Path
from types import UnionType
from typing import Annotated, Literal, Union, get_args, get_origin, get_type_hints

from pydantic import BaseModel

import adversem_core
from adversem_cli import exits
from adversem_cli.main import app
from adversem_core import Settings, config
from adversem_core.api import TABLES
from adversem_core.attacks.catalogue import BUILT_IN, ENTRY_POINT_GROUP
from adversem_core.attacks.target import Evidence
from adversem_core.judges.judge_file import JudgeFile
from adversem_core.records import schema_of
from adversem_core.service.file import Service
from adversem_prefect.deployments.plan import FLOWS

RECORD = Path(__file__).parents[1] / "promises" / "public_surface.txt"

#: Of these classes, which the product uses too, only the members named here are public.
MEMBERS = {
    "Amr": "root concepts text roles value is_negated "
    "wrapped attaching toggling_polarity renaming rooted_at without",
    "Word": "text lemma tag is_name",
    "Claim": "other_columns",
    "Variant": "is_sound",
    "Basis": "is_sound",
    "Settings": "",
}
#: Those that a program builds. It is handed the others.
BUILT = ("Example", "GraphEdit", "WordEdit", "EvidenceEdit", "Hints", "Declined")
_ROWS = ("Claim", "Variant", "Prediction")
_REQUIRED = " is required"


def facts():
    found = [*_python(), *_commands("command adversem", app), *_flows(), *_tables()]
    for title, model in {
        "settings": Settings,
        "judge": JudgeFile,
        "service": Service,
    }.items():
        found += _entries(f"file {title}", model)
    found += [f"attack {attack.name}" for attack in BUILT_IN]
    found += [f"preset {path.stem}" for path in Path(config.__file__).parent.glob("presets/*")]
    found += [f"exit code {name} is {code}" for name, code in vars(exits).items() if name.isupper()]
    return {*found, f"entry point group {ENTRY_POINT_GROUP}"}


def recorded():
    return set(RECORD.read_text(encoding="utf-8").splitlines()) if RECORD.exists() else set()


def broken(before, now):
    """The facts that no longer hold, and the new demands on something that already existed."""
    lost = {fact for fact in before - now if not fact.endswith(_REQUIRED)}
    demands = {fact for fact in now - before if fact.endswith(_REQUIRED)}
    return sorted(lost | {fact for fact in demands if fact.partition(": ")[0] in before})


def _python():
    for name in adversem_core.__all__:
        thing, title = getattr(adversem_core, name), f"python {name}"
        yield title
        if inspect.isfunction(thing) or name in BUILT:
            yield from signature(title, thing)
        if inspect.isclass(thing):
            yield from _class(title, thing)
    yield from _class("python Target.evidence", Evidence)


def _class(title, kind):
    name = kind.__name__
    if issubclass(kind, Exception):
        yield from (f"{title}: is a {base.__name__}" for base in kind.__mro__[1:-2])
    elif issubclass(kind, Enum):
        for member in kind:  # a group's value is a heading in reports
            yield f"{title}.{member.name}" + f" is {member.value}" * (name != "Group")
    elif name in _ROWS:
        yield from (f"{title}.{field.name}" for field in dataclasses.fields(kind))
    own = [m for m in vars(kind) if m[0] != "_"] if name in ("Run", "Target", "Evidence") else []
    instance = kind([("w", ":instance", "win-01")], "w") if name == "Amr" else kind
    for member in [*own, *MEMBERS.get(name, "").split()]:
        found = getattr(instance, member)
        yield f"{title}.{member}"
        if inspect.isroutine(found):
            yield from signature(f"{title}.{member}", found)


def signature(title, function):
    hints = get_type_hints(function)
    parameters = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    for place, each in enumerate(parameters):
        where = f"{title}: {each.name}"
        if each.kind is each.POSITIONAL_OR_KEYWORD:
            yield f"{where} is in place {place}"
        yield where
        if each.default is each.empty and each.kind is not each.VAR_KEYWORD:
            yield where + _REQUIRED
        if isinstance(each.default, int | str):
            yield f"{where} defaults to {each.default}"
        yield from _takes(where, hints.get(each.name, each.annotation))
    if "return" in hints and hints["return"] is not type(None):
        yield f"{title}: returns {_name(hints['return'])}"


def _commands(title, command):
    yield title
    if command.default_command:
        for each in command.assemble_argument_collection():
            if not each.children and each.parse:
                yield from (f"{title}: {name}" for name in each.names)
                if each.required:
                    yield f"{title}: {each.name}{_REQUIRED}"
                if each.index is not None:
                    yield f"{title}: {each.name} is in place {each.index}"
                # All values come as text, so only a list of choices can shrink.
                yield from (f for f in _takes(f"{title}: {each.name}", each.hint) if "'" in f)
    for name in command:
        if not name.startswith("-"):
            yield from _commands(f"{title} {name}", command[name])


def _flows():
    for flow in FLOWS.values():
        yield f"flow {flow.name}"
        yield from (f for f in signature(f"flow {flow.name}", flow.fn) if "in place" not in f)


def _tables():
    for name, table in TABLES.items():
        yield from (f"table {name}: {c.name} is {c.type}" for c in schema_of(table.kind))


def _entries(title, model):
    yield title
    for name, field in model.model_fields.items():
        name = field.alias or name
        if sections := list(_models_in(field.annotation)):
            yield from _entries(f"{title}.{name}", sections[0])
        else:
            yield from _takes(f"{title}: {name}", field.annotation)
        if field.is_required():
            yield f"{title}: {name}{_REQUIRED}"


def _models_in(hint):
    if inspect.isclass(hint) and not get_origin(hint) and issubclass(hint, BaseModel):
        yield hint
    for inner in get_args(hint):
        yield from _models_in(inner)


def _takes(where, hint):
    return (f"{where} takes {choice}" for choice in _choices(hint))


def _choices(hint):
    origin, inner = get_origin(hint), get_args(hint)
    if origin is Annotated:
        return _choices(inner[0])
    if origin in (Union, UnionType):
        return [choice for each in inner for choice in _choices(each)]
    if origin is Literal:
        return list(map(repr, inner))
    if origin in (list, tuple) and inner:
        return [f"a list of {choice}" for choice in _choices(inner[0])]
    return [_name(hint)]


def _name(hint):
    return "None" if hint is type(None) else getattr(hint, "__name__", str(hint))


if __name__ == "__main__":
    before, now = recorded(), facts()
    if lost := broken(before, now):
        sys.exit("Nothing was recorded, as these would break programs:\n" + "\n".join(lost))
    RECORD.write_text("".join(f"{fact}\n" for fact in sorted(now)), encoding="utf-8")
    print(f"{len(now - before):,} facts added to {RECORD}")
