"""The data of the report's charts, which templates/charts.html.j2 and training.html.j2 draw."""

import math
from dataclasses import dataclass
from itertools import pairwise

from adversem_core.analysis.accuracy import CellKey
from adversem_core.analysis.figures import Figures
from adversem_core.analysis.rates import Rate
from adversem_core.analysis.trials import ORIGINAL
from adversem_core.report.tables import NEUTRAL
from adversem_core.store.manifest import Manifest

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


def build_scatter(figures: Figures) -> Scatter:
    """Return the points and the axis range of the chart of accuracy against robustness."""
    results = figures.results_by_cell
    points = {
        attacked.judge: (original.answered, attacked.answered)
        for attacked in figures.overall
        if attacked.basis == figures.surest_basis and attacked.answered
        if (original := results.get(CellKey(attacked.judge, ORIGINAL, "all"))) and original.answered
    }
    lowest = min((rate.low for pair in points.values() for rate in pair), default=0)
    return Scatter(points, first_tick=min(math.floor(10 * lowest), 8))


def to_heat_colour(tone: float) -> str:
    """Return the heat map's colour for a tone from 0 (worst) to 1 (best).

    >>> to_heat_colour(0), to_heat_colour(0.75), to_heat_colour(1)
    ('#e07028', '#faf8f4', '#82b6de')
    """
    (start, low), (end, high) = next(pair for pair in pairwise(_HEAT) if tone <= pair[1][0])
    along = (tone - start) / (end - start)
    channels = (round(a + along * (b - a)) for a, b in zip(low, high, strict=True))
    return "#" + "".join(f"{channel:02x}" for channel in channels)


@dataclass(frozen=True, slots=True)
class LossPoint:
    """The loss at one training step, with the accuracy if it was measured on dev."""

    step: int
    loss: float
    accuracy: float | None = None


@dataclass(frozen=True, slots=True)
class LossCurve:
    """One trained judge's loss on the training rows and on dev."""

    judge: str
    training: list[LossPoint]
    dev: list[LossPoint]
    best_step: int
    #: The top of the axis, which the judges share.
    highest: float

    @property
    def steps(self) -> int:
        return self.training[-1].step

    @property
    def chosen(self) -> LossPoint | None:
        """The dev point of the checkpoint that was kept, if it has one."""
        return next((point for point in self.dev if point.step == self.best_step), None)


def read_loss_curves(manifest: Manifest) -> list[LossCurve]:
    """Return the loss curve of each judge that the run trained."""
    stage = manifest.stages.get("train")
    points = {
        judge: (
            [LossPoint(*point) for point in own["curve"]],
            [LossPoint(**point) for point in own["dev"]],
        )
        for judge, own in (stage.details.items() if stage else ())
        if "curve" in own
    }
    most = max((p.loss for training, dev in points.values() for p in training + dev), default=0)
    highest = max(0.2, math.ceil(5 * most) / 5)
    return [
        LossCurve(
            judge, training, dev, manifest.stages["train"].details[judge]["best_step"], highest
        )
        for judge, (training, dev) in points.items()
    ]
