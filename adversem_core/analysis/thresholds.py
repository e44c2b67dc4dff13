"""A judge's possible thresholds, and what it catches and flags falsely at each."""

from dataclasses import dataclass

import numpy as np

from adversem_core.analysis.label_model import Truth
from adversem_core.analysis.log_scores import FLAGGED, PASSED, Floats

_POINTS_ON_A_CURVE = 50


@dataclass(frozen=True, slots=True)
class CurvePoint:
    """The expected shares at one threshold: of errors caught, of good answers flagged, and of all flagged."""

    threshold: float
    catches: float
    false_alarms: float
    flagged: float


class Thresholds:
    """The thresholds that split a judge's scores in different ways, from the most lenient."""

    def __init__(self, scores: Floats) -> None:
        """*scores* is NaN for a row that is left out."""
        answered = np.flatnonzero(~np.isnan(scores))
        self._order = answered[np.argsort(scores[answered], kind="stable")]
        ranked = scores[self._order]
        self._distinct = np.unique(ranked[(ranked != PASSED) & (ranked != FLAGGED)])
        #: How many answers each flags. The first flags those with a verdict and no score, if any.
        self._counts = np.searchsorted(ranked, self._distinct if self.has_scores else [0])

    def __len__(self) -> int:
        return len(self._counts)

    @property
    def has_scores(self) -> bool:
        return len(self._distinct) > 0

    @property
    def gaps(self) -> Floats:
        """How far apart the scores on the two sides of each threshold are."""
        return np.concatenate([[0], np.diff(self._distinct)])

    def find_flagged_shares(self, weights: Floats) -> Floats:
        """Return the share of *weights* that each threshold flags, or NaN if they sum to nothing."""
        sums = np.r_[0, np.cumsum(weights[self._order])]
        return sums[self._counts] / sums[-1] if sums[-1] else np.full(len(self), np.nan)

    def get_value(self, place: int) -> float:
        """Return a short number near the middle of the gap under the lowest score that passes."""
        low, high = self._distinct[place - 1] if place else 0.0, self._distinct[place]
        middle, slack = float(low + high) / 2, (high - low) / 4
        rounded = (float(f"{middle:.{digits}g}") for digits in range(1, 18))
        near = (each for each in rounded if abs(each - middle) <= slack and low < each <= high)
        return next(near, float(high))

    def list_points(self, truth: Truth, is_real: Floats, chosen: int) -> list[CurvePoint]:
        """Return evenly spread points of the curve, with the one at *chosen* among them."""
        shares = [self.find_flagged_shares(w) for w in (*truth, is_real)]
        along = np.linspace(0, 2, _POINTS_ON_A_CURVE)
        places = np.searchsorted(shares[0] + shares[1], along).clip(max=len(self) - 1)
        return [
            CurvePoint(self.get_value(place), *(float(each[place]) for each in shares))
            for place in sorted({chosen, *places.tolist()})
        ]
