"""How a judge behaves whatever the labels: unanswered questions, noise, latency and cost."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from adversem_core.analysis.rates import SMALL_CELL, Rate, compute_trial_rate
from adversem_core.analysis.trials import Trial
from adversem_core.labels import Label


@dataclass(frozen=True, slots=True)
class Latency:
    """The time that a judge takes on one sentence, in seconds."""

    n: int
    mean: float
    median: float
    p95: float


@dataclass(frozen=True, slots=True)
class Conduct:
    """A judge's verdict counts, unanswered share, noise floor, latency and cost."""

    judge: str
    asked: int
    verdicts: dict[Label, int]
    always_says: Label | None
    unanswered: Rate | None
    unanswered_reasons: dict[str, int]
    evidence_cut: int
    noise_floor: Rate | None
    latency: Latency | None
    cost_usd: float | None


def measure_conduct(judge: str, trials: Sequence[Trial], cost_usd: float | None) -> Conduct:
    """Summarize how *judge* behaved on all its trials, labelled or not."""
    answers = [trial.prediction for trial in trials]
    verdicts = Counter(answer.prediction for answer in answers if answer.prediction)
    reasons = Counter(a.reason or "no reason was given" for a in answers if not a.prediction)
    return Conduct(
        judge,
        asked=len(trials),
        verdicts=dict(verdicts.most_common()),
        always_says=_find_constant_verdict(verdicts),
        unanswered=compute_trial_rate(trials, lambda trial: trial.verdict is None),
        unanswered_reasons=dict(reasons.most_common()),
        evidence_cut=sum(answer.evidence_cut for answer in answers),
        noise_floor=_compute_noise_floor(trials),
        latency=_summarize_latency(
            [answer.seconds for answer in answers if answer.seconds is not None]
        ),
        cost_usd=cost_usd,
    )


def _compute_noise_floor(trials: Iterable[Trial]) -> Rate | None:
    """Return the share of the sentences answered twice on which the two answers differ."""
    return compute_trial_rate(
        (trial for trial in trials if trial.is_answered and trial.prediction.second_prediction),
        lambda trial: trial.prediction.prediction is not trial.prediction.second_prediction,
    )


def _find_constant_verdict(verdicts: Counter[Label]) -> Label | None:
    """Return the verdict that a judge always gives, or NOT_SUPPORTED if it never supports anything.

    Either kind of judge looks consistent only because it cannot contradict itself.
    """
    if verdicts.total() < SMALL_CELL:
        return None
    if len(verdicts) == 1:
        return next(iter(verdicts))
    return None if Label.SUPPORTS in verdicts else Label.NOT_SUPPORTED


def _summarize_latency(seconds: Sequence[float]) -> Latency | None:
    if not seconds:
        return None
    median, p95 = np.percentile(seconds, [50, 95])
    return Latency(len(seconds), float(np.mean(seconds)), float(median), float(p95))
