"""Ranking judges by the balanced accuracy that they can be expected to have on a run's real answers."""

import math
from dataclasses import dataclass, field
from typing import TypeVar
from zlib import crc32

import numpy as np

from adversem_core.analysis.label_model import DRAWS, LabelModel, Truth
from adversem_core.analysis.log_scores import Flags, Floats, LogScores
from adversem_core.analysis.rates import SMALL_CELL, Estimate, compute_wilson_interval
from adversem_core.analysis.significance import PairedDifference
from adversem_core.analysis.thresholds import CurvePoint, Thresholds
from adversem_core.judges.judge_file import TRAINED_JUDGES

Rates = TypeVar("Rates", float, Floats)

#: The shares of the draws in which false alarms must be within a budget, and a judge ahead of another.
_SURE_OF_BUDGET, _SURE_OF_LEAD = 0.9, 0.95
#: A trained judge must lead its base by this. A test split is too small to make even a large gain sure.
_LEAST_GAIN = 0.01
#: A wide gap between two clusters of scores is the judge's own idea of where the threshold lies.
_WORTH_OF_A_GAP = 0.1
#: The standard deviation of a rate that the label model has no weight for, where no answer has a label.
_UNMODELLED_ERROR = 0.03


@dataclass(frozen=True, slots=True)
class RankedJudge:
    """A judge's expected balanced accuracy at its recommended threshold, with a 95% interval."""

    judge: str
    estimate: float
    low: float
    high: float
    #: As a score from 0 to 1. None if it gives no scores, or always the same.
    threshold: float | None
    #: The shares of the unfaithful answers, and of the faithful ones, that it flags there.
    catches: Estimate
    false_alarms: Estimate
    #: The share of this log's answers that it flags there.
    flagged: float
    #: The expected balanced accuracy of the verdicts that it gave, at the threshold that it had.
    estimate_as_set: float
    is_constant: bool
    is_within_budget: bool
    #: Whether each lead is 95% sure.
    is_behind_first: bool
    beats_overlap: bool
    beats_chance: bool
    #: Whether it leads by a point. None unless the run trained it, and tested its base too.
    beats_base: bool | None
    curve: list[CurvePoint]


@dataclass(frozen=True)
class Ranking:
    """The judges, best first. It is empty if there can be no balanced accuracy."""

    judges: list[RankedJudge] = field(default_factory=list)
    #: The better of the two measures of word overlap, ranked in the same way.
    baseline: RankedJudge | None = None
    #: The share of answers that are unfaithful. It needs labels.
    hallucination_rate: Estimate | None = None


class _Candidate:
    """One judge's threshold, and its rates under each draw of the truth."""

    def __init__(self, name: str, scores: Floats, flags: Flags, model: LabelModel) -> None:
        self.name, self._flags, self._truth = name, flags, model.weigh(model.risks)
        self._is_answered = ~np.isnan(scores)
        self._is_real = (np.arange(len(scores)) < model.log.size) * 1.0
        self.is_constant = len(np.unique(scores[self._is_answered])) < 2
        counts = self._truth.unfaithful + self._truth.faithful > 0
        self.thresholds = Thresholds(np.where(counts, scores, np.nan))
        self.is_allowed = np.ones(len(self.thresholds), bool)
        self.place, self.draws = 0, np.empty((DRAWS, 2))

    @property
    def estimate(self) -> float:
        return to_balanced_accuracy(*self.find_rates(self._truth))

    @property
    def accuracies(self) -> Floats:
        return to_balanced_accuracy(self.draws[:, 0], self.draws[:, 1])

    def choose_threshold(self, truth: Truth) -> None:
        catches, false_alarms = map(self.thresholds.find_flagged_shares, truth)
        merits = catches - false_alarms + _WORTH_OF_A_GAP * self.thresholds.gaps
        self.place = int(np.argmax(np.where(self.is_allowed, merits, -np.inf)))

    def find_rates(self, truth: Truth) -> tuple[float, float]:
        catches, false_alarms = map(self.thresholds.find_flagged_shares, truth)
        return float(catches[self.place]), float(false_alarms[self.place])

    def beats(self, accuracies: Floats | float) -> bool:
        leads = self.accuracies - accuracies
        return bool((leads > 0).sum() > _SURE_OF_LEAD * np.isfinite(leads).sum())

    def summarize(
        self, first: "_Candidate", baseline: "_Candidate", base: "_Candidate | None" = None
    ) -> RankedJudge:
        accuracy = Estimate.from_draws(self.estimate, self.accuracies)
        catches, false_alarms = map(Estimate.from_draws, self.find_rates(self._truth), self.draws.T)
        has_threshold = self.thresholds.has_scores and not self.is_constant
        curve = has_threshold and self.thresholds.list_points(
            self._truth, self._is_real, self.place
        )
        as_set = self._truth.find_rates(self._flags, self._is_answered)
        return RankedJudge(
            self.name,
            accuracy.estimate,
            accuracy.low,
            accuracy.high,
            threshold=self.thresholds.get_value(self.place) if has_threshold else None,
            catches=catches,
            false_alarms=false_alarms,
            flagged=float(self.thresholds.find_flagged_shares(self._is_real)[self.place]),
            estimate_as_set=to_balanced_accuracy(*as_set),
            is_constant=self.is_constant,
            is_within_budget=bool(self.is_allowed[self.place]),
            is_behind_first=first.beats(self.accuracies),
            beats_overlap=self.beats(baseline.accuracies),
            beats_chance=self.beats(0.5),
            beats_base=self.estimate >= base.estimate + _LEAST_GAIN
            if base and self.name in TRAINED_JUDGES
            else None,
            curve=curve or [],
        )


def to_balanced_accuracy(catches: Rates, false_alarms: Rates) -> Rates:
    """Return the mean of the shares of each class that are judged rightly."""
    return (1 + catches - false_alarms) / 2


def rank_judges(model: LabelModel, false_alarms: float | None = None) -> Ranking:
    """Give each judge its best threshold, within any budget of *false_alarms*, and rank them there."""
    log = model.log
    judges = [_Candidate(name, s, log.flags[name], model) for name, s in log.scores.items()]
    baselines = [_Candidate(name, s, s < 0.5, model) for name, s in log.baselines.items()]
    if not (judges := [each for each in judges if not np.isnan(each.estimate)]):
        return Ranking()
    everyone = [*judges, *baselines]
    if false_alarms is not None:
        _apply_budget(everyone, model, false_alarms)
    # Labels alone would fit the thresholds to their noise.
    smoothed = (model.risks + model.predicted) / 2 if model.is_fitted else model.risks
    for each in everyone:
        each.choose_threshold(model.weigh(smoothed))
    shares = np.empty(DRAWS)
    for number, truth in enumerate(model.draw()):
        unfaithful, faithful = (weights[: log.size].sum() for weights in truth)
        shares[number] = unfaithful / (unfaithful + faithful)
        for each in everyone:
            each.draws[number] = each.find_rates(truth)
    for each in everyone:
        _add_unmodelled_error(each, model)
    judges.sort(key=lambda e: (not e.is_allowed[e.place], -e.estimate, e.is_constant, e.name))
    baseline = max(baselines, key=lambda each: each.estimate)
    base = next((each for each in judges if each.name == "base"), None)
    return Ranking(
        [each.summarize(judges[0], baseline, base) for each in judges],
        baseline.summarize(judges[0], baseline),
        _estimate_rate(model, shares),
    )


def compare_estimates(
    log: LogScores, first: str, second: str
) -> tuple[float, float, PairedDifference] | None:
    """Return the estimates of two judges that answered every row, as they were set, and their difference."""
    # How much all scores say of the truth sets the size of a change, and not its direction.
    model, flags = LabelModel.fit(log, scale_error=0), (log.flags[first], log.flags[second])
    everything = np.ones(len(flags[0]), bool)

    def estimate(truth: Truth) -> list[float]:
        return [to_balanced_accuracy(*truth.find_rates(own, everything)) for own in flags]

    before, after = estimate(model.weigh(model.risks))
    if np.isnan(before):
        return None
    draws = np.diff([estimate(truth) for truth in model.draw()]).ravel()
    change, spread = Estimate.from_draws(after - before, draws), np.nanstd(draws)
    p = math.erfc(abs(np.nanmean(draws)) / spread / math.sqrt(2)) if spread > 0 else 1
    # A bootstrap is sure of a few changes that all go one way, though coins might have fallen so.
    differing = len(set(np.r_[log.families, log.families[log.sources]][flags[0] != flags[1]]))
    p = min(1.0, max(float(p), 2.0 ** (1 - differing)))
    families = int(log.families.max()) + 1
    return (
        before,
        after,
        PairedDifference(log.size, families, change.estimate, change.low, change.high, p),
    )


def _estimate_rate(model: LabelModel, draws: Floats) -> Estimate | None:
    if not model.is_fitted or np.isfinite(model.log.labels).sum() < SMALL_CELL:
        return None
    rate = Estimate.from_draws(float(model.risks.mean()), draws)
    # The draws are all alike where the labels are.
    low, high = compute_wilson_interval(rate.estimate, model.log.size)
    return Estimate(rate.estimate, min(low, rate.low), max(high, rate.high))


def _apply_budget(candidates: list[_Candidate], model: LabelModel, budget: float) -> None:
    over = [np.zeros(len(each.thresholds)) for each in candidates]
    for truth in model.draw():
        for each, count in zip(candidates, over, strict=True):
            count += each.thresholds.find_flagged_shares(truth.faithful) > budget
    for each, count in zip(candidates, over, strict=True):
        each.is_allowed = count <= (1 - _SURE_OF_BUDGET) * DRAWS


def _add_unmodelled_error(candidate: _Candidate, model: LabelModel) -> None:
    """Widen the draws for what a linear model misses, and for errors too rare to have been seen."""
    if candidate.is_constant:
        return
    truth = np.array(model.weigh(model.risks))
    sizes = truth.sum(1)
    unknown = 1 - truth[:, : model.log.size] @ np.isfinite(model.log.labels) / sizes
    # Without the second term, three errors that were all caught would prove that all are.
    spread = np.hypot(_UNMODELLED_ERROR * unknown, 1 / (sizes + 1))
    noise = np.random.default_rng(crc32(candidate.name.encode())).standard_normal((DRAWS, 2))
    candidate.draws = (candidate.draws + spread * noise).clip(0, 1)
