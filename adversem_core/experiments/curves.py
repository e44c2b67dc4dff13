"""Accuracy against the amount of training data. Its drawing is in templates/curves.html.j2."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from adversem_core.experiments.estimates import Estimate


@dataclass(frozen=True)
class Curves:
    title: str
    #: By judge, a figure at each number of training claims.
    points: Mapping[str, Sequence[tuple[int, Estimate]]]

    @property
    def sizes(self) -> list[int]:
        return sorted({size for own in self.points.values() for size, _ in own})

    @property
    def ticks(self) -> list[int]:
        """In per cent, at round steps, around every interval."""
        figures = [figure for own in self.points.values() for _, figure in own]
        low, high = 100 * min(f.low for f in figures), 100 * max(f.high for f in figures)
        step = next(step for step in (1, 2, 5, 10, 20) if high - low <= 6 * step)
        return list(range(step * math.floor(low / step), step * math.ceil(high / step) + 1, step))
