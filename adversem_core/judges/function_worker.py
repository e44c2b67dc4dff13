"""Run as a script: imports a user's function, and calls it for each line of JSON that it is sent.

It imports nothing of ours, so it starts at once and leaves every module name to the user.
"""

import asyncio
import inspect
import json
import os
import sys
import threading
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
from queue import SimpleQueue
from typing import Any, TextIO

_SECONDS_TO_END = 3
_MOST_ITEMS = 100_000


def main() -> None:
    requests, replies = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w")
    # What the function prints or reads must not touch our channel.
    os.dup2(2, 1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    waiting: SimpleQueue[Any] = SimpleQueue()
    threading.Thread(target=_listen, args=(requests, waiting), daemon=True).start()
    caller = _Caller()
    _reply(replies, partial(caller.load, **waiting.get()))
    for request in iter(waiting.get, None):
        _reply(replies, partial(caller.call, *request))


class _Caller:
    def __init__(self) -> None:
        self._loop = asyncio.new_event_loop()  # one for all calls, as async clients expect

    def load(self, module: str, function: str, search: list[str], keywords: list[str]) -> None:
        sys.path[:] = search
        if getattr(sys.modules.get(module), "__file__", None):
            del sys.modules[module]  # ours, and theirs has the same name
        self._function: Callable[..., Any] = attrgetter(function)(import_module(module))
        try:
            inspect.signature(self._function).bind([], [], **dict.fromkeys(keywords))
        except TypeError as error:
            raise TypeError(
                f"{error}. It gets a list of claims, a list of evidence strings, and by name any "
                "columns that a judge file lists"
            ) from None

    def call(self, arguments: list[Any], keywords: dict[str, Any]) -> Any:
        returned = self._function(*arguments, **keywords)
        if inspect.isawaitable(returned):
            returned = self._loop.run_until_complete(returned)
        return _as_json(returned)


def _listen(requests: TextIO, waiting: SimpleQueue[Any]) -> None:
    for line in requests:
        waiting.put(json.loads(line))
    waiting.put(None)
    time.sleep(_SECONDS_TO_END)
    os._exit(1)  # the run is gone, and the function hangs


def _reply(replies: TextIO, work: Callable[[], Any]) -> None:
    try:
        line = json.dumps({"returned": work()})
    except BaseException as error:  # sys.exit() too
        line = json.dumps(_as_json(error))
    sys.stdout.flush()
    print(line, file=replies, flush=True)


def _as_json(value: Any) -> Any:
    if isinstance(value, BaseException):
        frames = traceback.extract_tb(value.__traceback__)
        theirs = [f for f in frames if f.filename != __file__ and "importlib" not in f.filename]
        where = [f" ({Path(frame.filename).name}, line {frame.lineno})" for frame in theirs[:1]]
        return {"raised": f"{type(value).__name__}: {value}{''.join(where)}"}
    if isinstance(value, Enum):
        return _as_json(value.value)
    if hasattr(value, "tolist"):  # NumPy, pandas and torch
        value = value.tolist()
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, Mapping):
        return {str(name): _as_json(inner) for name, inner in value.items()}
    if isinstance(value, Sequence | Iterator) and not isinstance(value, bytes):
        return list(map(_as_json, islice(value, _MOST_ITEMS)))
    if isinstance(value, Number) and hasattr(value, "__float__"):
        return float(value)
    return f"<{type(value).__name__}>"


if __name__ == "__main__":
    main()
