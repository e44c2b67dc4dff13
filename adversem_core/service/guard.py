"""The guard on run parameters: all is refused unless it is listed here or the worker allows it.

Whoever starts a run from Prefect's UI or API is not trusted with the worker's files, keys or code.
No message repeats a value that was refused, since it may hold a secret.
"""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from adversem_core.errors import AdversemError
from adversem_core.judges.judge_file import OWN_JUDGES, is_judge_file
from adversem_core.judges.registry import load_kinds
from adversem_core.service.service_file import Service
from adversem_core.store.locations import is_on_s3, open_store
from adversem_core.text.files import expand_user

#: Numbers, switches, fixed choices and names of columns: none is a path, address, model or price.
ALLOWED_SETTINGS = frozenset(
    {
        "seed",
        "limit",
        "replace",
        "generate.attacks",
        "generate.sentences_per_response",
        "train.seed",
        "train.mixes",
        "train.rows",
        "train.share",
        "train.leave_out",
        "train.steps",
        "train.epochs",
        "train.batch_size",
        "train.learning_rate",
        "train.lora_rank",
        "train.max_tokens",
        "evaluate.split",
        "evaluate.per_attack",
        "evaluate.threshold",
        "evaluate.ask_twice",
        "evaluate.afresh",
        "search.attacks",
        "search.budget",
        "search.goal",
        "search.split",
        "search.threshold",
        "report.false_alarms",
        "report.slice_by",
    }
)

_PLAIN_PART = re.compile(r"[^\W_][\w.-]*", re.ASCII)
# What * stands for: nothing that starts a login, a query, an escape or a ${VARIABLE}.
_WILDCARD = r"[\w./:-]*"


class ParameterRefused(AdversemError):
    """A run parameter names something that the worker does not allow."""

    def __init__(self, what: str, key: str) -> None:
        super().__init__(
            f"This worker does not take {what} from run parameters. Whoever runs it can list that "
            f"under {key} in its service file."
        )


def validate_settings(service: Service, given: Mapping[str, Any]) -> dict[str, Any]:
    """Return *given* nested by section, or raise if a setting is not allowed. Names may be dotted."""
    nested: dict[str, Any] = {}
    for name, value in _flatten_settings(given):
        if name not in ALLOWED_SETTINGS and name not in service.allow.settings:
            shown = name if re.fullmatch(r"[a-z_.]{1,60}", name) else "of that name"
            raise ParameterRefused(f"the setting {shown}", "allow.settings")
        section, _, inner = name.partition(".")
        nested[section] = {**nested.get(section, {}), inner: value} if inner else value
    return nested


def _flatten_settings(given: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    for name, value in given.items():
        if "." not in name and isinstance(value, Mapping):
            yield from ((f"{name}.{inner}", each) for inner, each in value.items())
        else:
            yield name, value


def resolve_judge(service: Service, given: str) -> str:
    """Return the spec for a judge's name in the file or for an allowed spec, or else raise."""
    if (entry := service.judges.get(given)) and entry.judge:
        return entry.judge
    champions = ("champion", *(f"champion:{name}" for name in service.pairings))
    if given in (*OWN_JUDGES, *champions, *service.allow.judges):
        return given
    kind, _, target = given.partition(":")
    found, patterns = load_kinds().get(kind), service.allow.judges
    if found and found.plug_in_key:  # installing a package must not widen what a * stands for
        patterns = tuple(each for each in patterns if each.partition(":")[0] == kind)
    if ".." in given or not any(_is_match(given, pattern) for pattern in patterns):
        raise ParameterRefused("that judge", "judges or allow.judges")
    if found and is_judge_file(given):  # it looks like a spec, but may name code
        raise ParameterRefused("that judge file", "judges")
    if found and found.is_path(target):
        return f"{kind}:{resolve_path(service, target)}"
    return given


def _is_match(spec: str, pattern: str) -> bool:
    return bool(re.fullmatch(_WILDCARD.join(map(re.escape, pattern.split("*"))), spec, re.ASCII))


def resolve_path(service: Service, given: str) -> str:
    """Return *given* as a full path, or raise if it or a link below it leaves the allowed paths."""
    refusal = ParameterRefused("a path outside its allowed ones", "allow.paths")
    if is_on_s3(given):
        parts = _split_s3_address(given)
        prefixes = [_split_s3_address(path) for path in service.allow.paths if is_on_s3(path)]
        if {".", ".."} & set(parts) or not any(parts[: len(p)] == p for p in prefixes if p):
            raise refusal
        return given
    folder = service.path.parent
    roots = [_follow_links(folder / expand_user(p)) for p in service.allow.paths if not is_on_s3(p)]
    if "\0" in given or not given.isprintable():
        raise refusal
    path = _follow_links(folder / given)
    if not all(
        any(each.is_relative_to(root) for root in roots) for each in _walk_link_targets(path)
    ):
        raise refusal
    return str(path)


def _split_s3_address(address: str) -> list[str]:
    return [part for part in address.removeprefix("s3://").split("/") if part]


def _follow_links(path: Path) -> Path:
    return Path(os.path.realpath(path))  # unlike `resolve`, it does not raise on a loop of links


def _walk_link_targets(path: Path) -> Iterator[Path]:
    """Yield *path* and the target of each link below it, each before it is entered."""
    seen, waiting = {path}, [path]
    while waiting:
        yield (top := waiting.pop())
        for folder, folders, files in os.walk(top):
            links = filter(Path.is_symlink, (Path(folder, name) for name in (*folders, *files)))
            new = set(map(_follow_links, links)) - seen
            seen |= new
            waiting += new


def resolve_run(root: str, given: str) -> str:
    """Return the location of the run named *given*, or raise if it is not under *root*."""
    name = given.strip().removeprefix(f"{root}/").rstrip("/")
    if len(name) <= 200 and all(map(_PLAIN_PART.fullmatch, name.split("/"))):
        location = open_store(f"{root}/{name}").location
        if location.startswith(f"{root}/"):
            return location
    raise AdversemError(
        f"A run is named by its folder under {root}, in letters, digits, dots, dashes and slashes. "
        "This worker takes no other from run parameters."
    )
