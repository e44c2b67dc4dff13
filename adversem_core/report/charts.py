"""What the page's charts plot. Their drawing is in templates/charts.html.j2."""

import math
from dataclasses import dataclass
from itertools import pairwise

from adversem_core.analysis.accuracy import Cell
from adversem_core.analysis.figures import Figures
from adversem_core.analysis.rates import Rate
from adversem_core.analysis.trials import ORIGINAL
from adversem_core.report.tables import NEUTRAL

# Orange through white to blue, which colour-blind readers tell apart; all are light enough for black text.
_HEAT = (
    (0.0, (224, 112, 40)),
    (0.5, (250, 205, 160)),
    (NEUTRAL, (250, 248, 244)),
    (1.0, (130, 182, 222)),
)


@dataclass(frozen=True, slots=True)
class Scatter:
    """Accuracy on originals against accuracy on variants, for each judge that has both."""

    points: dict[str, tuple[Rate, Rate]]
    #: Both axes start here, in tens of per cent.
    first_tick: int


def scatter(figures: Figures) -> Scatter:
    results = figures.results_by_cell
    points = {
        attacked.judge: (original.answered, attacked.answered)
        for attacked in figures.overall
        if attacked.basis == figures.surest_basis and attacked.answered
        if (original := results.get(Cell(attacked.judge, ORIGINAL, "all"))) and original.answered
    }
    lowest = min((rate.low for pair in points.values() for rate in pair), default=0)
    return Scatter(points, first_tick=min(math.floor(10 * lowest), 8))


def heat(tone: float) -> str:
    """
    >>> heat(0), heat(0.75), heat(1)
    ('#e07028', '#faf8f4', '#82b6de')
    """
    (start, low), (end, high) = next(pair for pair in pairwise(_HEAT) if tone <= pair[1][0])
    along = (tone - start) / (end - start)
    channels = (round(a + along * (b - a)) for a, b in zip(low, high, strict=True))
    return "#" + "".join(f"{channel:02x}" for channel in channels)
