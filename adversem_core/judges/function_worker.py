"""This script imports a user's function, and calls it for each request of `FunctionProcess`.

It is run by its path, so that it starts at once, without importing the other judges.
"""

import asyncio
import inspect
import json
import sys
import time
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from enum import Enum
from functools import partial
from importlib import import_module
from itertools import islice
from numbers import Number
from operator import attrgetter
from pathlib import Path
from typing import Any

from adversem_core.processes import ParentConnection

_SECONDS_TO_END = 3
_MAX_ITEMS = 100_000


def _serve() -> None:
    # The wait lets the user's exit handlers run. A function that hangs is ended after it.
    parent = ParentConnection(before_exit=partial(time.sleep, _SECONDS_TO_END))
    caller, requests = _Caller(), map(json.loads, parent)
    _reply(parent, lambda: caller.load(**next(requests)))
    for request in requests:
        _reply(parent, partial(caller.call, *request))


class _Caller:
    def __init__(self) -> None:
        self._loop = asyncio.new_event_loop()  # one for all calls, as async clients expect

    def load(self, module: str, function: str, search: list[str], keywords: list[str]) -> None:
        """Import the function, and raise unless it accepts the arguments that it will be given."""
        sys.path[:] = search
        if getattr(sys.modules.get(module), "__file__", None):
            del sys.modules[module]  # the user's module may share a name with one imported here
        self._function: Callable[..., Any] = attrgetter(function)(import_module(module))
        try:
            inspect.signature(self._function).bind([], [], **dict.fromkeys(keywords))
        except TypeError as error:
            raise TypeError(
                f"{error}. It gets a list of claims, a list of evidence strings, and by name any "
                "columns that a judge file lists"
            ) from None

    def call(self, arguments: list[Any], keywords: dict[str, Any]) -> Any:
        """Call the function, await its result if need be, and return that as JSON values."""
        returned = self._function(*arguments, **keywords)
        if inspect.isawaitable(returned):
            returned = self._loop.run_until_complete(returned)
        return _to_json(returned)


def _reply(parent: ParentConnection, work: Callable[[], Any]) -> None:
    try:
        line = json.dumps({"returned": work()})
    except BaseException as error:  # sys.exit() too
        line = json.dumps(_to_json(error))
    sys.stdout.flush()
    parent.send(line)


def _to_json(value: Any) -> Any:
    if isinstance(value, BaseException):
        frames = traceback.extract_tb(value.__traceback__)
        theirs = [f for f in frames if f.filename != __file__ and "importlib" not in f.filename]
        where = [f" ({Path(frame.filename).name}, line {frame.lineno})" for frame in theirs[:1]]
        return {"raised": f"{type(value).__name__}: {value}{''.join(where)}"}
    if isinstance(value, Enum):
        return _to_json(value.value)
    if hasattr(value, "tolist"):  # NumPy, pandas and torch
        value = value.tolist()
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, Mapping):
        return {str(name): _to_json(inner) for name, inner in value.items()}
    if isinstance(value, Sequence | Iterator) and not isinstance(value, bytes):
        return list(map(_to_json, islice(value, _MAX_ITEMS)))
    if isinstance(value, Number) and hasattr(value, "__float__"):
        return float(value)
    return f"<{type(value).__name__}>"


if __name__ == "__main__":
    _serve()
