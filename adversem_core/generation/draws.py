"""An attack's seeded draws on one text, which ignore the claims and attacks around it."""

from random import Random
from typing import Any

from adversem_core.attacks.base import Attack
from adversem_core.hashing import content_key, seeded_random


def wordings_in_order(attack: Attack, text: str, seed: int, is_test: bool) -> list[str]:
    return attack.wordings_to_try(seeded_random(seed, attack.name, text), is_test)


def draws_for(attack: Attack, text: str, seed: int, wording: str) -> Random:
    return _SeededLate(seed, attack.name, text, wording)


class _SeededLate(Random):
    """Seeded at its first draw: most wordings decline without one, in less time than seeding takes.

    >>> _SeededLate(1, "a").sample(range(99), 5) == seeded_random(1, "a").sample(range(99), 5)
    True
    """

    def __init__(self, *parts: object) -> None:
        self._parts, self.gauss_next = parts, None

    def seed(self, *arguments: Any, **options: Any) -> None:
        self._parts = ()
        super().seed(*arguments, **options)

    def getstate(self) -> tuple[Any, ...]:
        self._seed_once()
        return super().getstate()

    def setstate(self, state: tuple[Any, ...]) -> None:
        self._parts = ()
        super().setstate(state)

    def random(self) -> float:
        self._seed_once()
        return super().random()

    def getrandbits(self, k: int, /) -> int:
        self._seed_once()
        return super().getrandbits(k)

    def _seed_once(self) -> None:
        if self._parts:
            self.seed(content_key(*self._parts))
