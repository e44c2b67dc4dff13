"""The loss curves of a run's trained judges. They are drawn in templates/training.html.j2."""

import math
from dataclasses import dataclass

from adversem_core.store.manifest import Manifest


@dataclass(frozen=True, slots=True)
class Point:
    step: int
    loss: float
    accuracy: float | None = None


@dataclass(frozen=True, slots=True)
class Curve:
    judge: str
    training: list[Point]
    dev: list[Point]
    best_step: int
    #: The top of the axis, which the judges share.
    highest: float

    @property
    def steps(self) -> int:
        return self.training[-1].step

    @property
    def chosen(self) -> Point | None:
        return next((point for point in self.dev if point.step == self.best_step), None)


def curves_of(manifest: Manifest) -> list[Curve]:
    stage = manifest.stages.get("train")
    points = {
        judge: ([Point(*point) for point in own["curve"]], [Point(**point) for point in own["dev"]])
        for judge, own in (stage.details.items() if stage else ())
        if "curve" in own
    }
    most = max((p.loss for training, dev in points.values() for p in training + dev), default=0)
    highest = max(0.2, math.ceil(5 * most) / 5)
    return [
        Curve(judge, training, dev, manifest.stages["train"].details[judge]["best_step"], highest)
        for judge, (training, dev) in points.items()
    ]
