"""Shards as work for other processes, which may be on other machines.

A worker is given all that it needs and returns its rows, so it never touches the run folder's
tables and shards. Only the holder of the lease saves them.
"""

import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

from adversem_core.config.settings import Settings
from adversem_core.errors import AdversemError
from adversem_core.generation.loading import input_keys, load_generator, release_models
from adversem_core.generation.work import Job, attack_keys, variants_for
from adversem_core.hashing import content_key
from adversem_core.judges.base import Judge
from adversem_core.judges.verdicts import Question, Verdict
from adversem_core.records import Variant

Row = TypeVar("Row")
Made = TypeVar("Made")


class Workers(Protocol):
    def each(
        self, name: str, work: Callable[[Sequence[Row]], Made], shards: Sequence[Sequence[Row]]
    ) -> Iterator[tuple[int, Made]]:
        """The place of each shard with what *work* made of it, as they finish."""


# What this process has loaded, by key. Tokenizers are not safe for threads, so shards take turns.
_loaded: dict[str, Any] = {}
_turn = threading.Lock()


def unload() -> None:
    with _turn:
        _loaded.clear()
        release_models()


def _once(key: str, load: Callable[[], Made]) -> Made:
    """A worker holds one job's models at a time."""
    if key not in _loaded:
        _loaded.clear()
        release_models()
        try:
            _loaded[key] = load()
        except AdversemError as error:
            raise AdversemError(f"On a Dask worker: {error}") from None
    kept: Made = _loaded[key]
    return kept


def _require_the_same(ours: Mapping[str, object], theirs: Mapping[str, object]) -> None:
    """Or rows would be saved under the key of code or models that did not make them."""
    if different := [name for name in theirs if ours.get(name) != theirs[name]]:
        raise AdversemError(
            f"its {different[0].replace('_', ' ')} differs from the run's. "
            "Give every worker the same AdvERSEM, libraries and models."
        )


@dataclass(frozen=True)
class Generating:
    settings: Settings
    inputs: dict[str, str]
    attack_keys: dict[str, list[str]]

    def __call__(self, jobs: Sequence[Job]) -> list[list[Variant]]:
        with _turn:
            _once(content_key(self.inputs, self.attack_keys, self.settings.seed), self._load)
            return variants_for(jobs, self.settings)

    def _load(self) -> None:
        _require_the_same(input_keys(self.settings.generate), self.inputs)
        _require_the_same({"attacks": attack_keys(self.settings)}, {"attacks": self.attack_keys})
        load_generator(self.settings.generate, self.settings.seed)


class Judging:
    def __init__(self, judge: Judge) -> None:
        self._key, self._judge = judge.key, copy(judge)
        self._judge.rest()  # it travels without its weights

    def __call__(self, questions: Sequence[Question]) -> list[Verdict]:
        with _turn:
            return _once(self._key, self._load).judge(questions)

    def _load(self) -> Judge:
        judge = self._judge.reopen()
        _require_the_same({"judge": judge.key}, {"judge": self._key})
        return judge
