"""One module for each pair of speed.py, with a `measure(data, scratch, size)` that returns Ratios."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Ratio:
    work: str
    ours: float
    beside: str
    theirs: float
    unit: str
    at_least: float | None = None
    at_most: float | None = None

    def __str__(self):
        ratio = self.ours / self.theirs
        if self.at_least is not None:
            target, outcome = f"≥ {self.at_least}", "met" if ratio >= self.at_least else "MISSED"
        elif self.at_most is not None:
            target, outcome = f"≤ {self.at_most}", "met" if ratio <= self.at_most else "MISSED"
        else:
            target = outcome = ""
        ours, theirs = (
            f"{figure:{',.0f' if figure >= 1000 else '.4g'}} {self.unit}"
            for figure in (self.ours, self.theirs)
        )
        cells = self.work, ours, self.beside, theirs, f"{ratio:.3f}", target, outcome
        return f"| {' | '.join(cells)} |"
