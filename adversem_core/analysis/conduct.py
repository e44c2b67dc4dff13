"""How each judge behaves, right or wrong: its silences, its habits, its noise, its time and cost."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from adversem_core.analysis.rates import SMALL_CELL, Rate, rate
from adversem_core.analysis.trials import Trial
from adversem_core.labels import Label


@dataclass(frozen=True, slots=True)
class Latency:
    """In seconds for one sentence."""

    n: int
    mean: float
    median: float
    p95: float


@dataclass(frozen=True, slots=True)
class Conduct:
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


def conduct_of(judge: str, trials: Sequence[Trial], cost_usd: float | None) -> Conduct:
    answers = [trial.prediction for trial in trials]
    verdicts = Counter(answer.prediction for answer in answers if answer.prediction)
    reasons = Counter(a.reason or "no reason was given" for a in answers if not a.prediction)
    return Conduct(
        judge,
        asked=len(trials),
        verdicts=dict(verdicts.most_common()),
        always_says=_habit(verdicts),
        unanswered=rate(trials, lambda trial: trial.verdict is None),
        unanswered_reasons=dict(reasons.most_common()),
        evidence_cut=sum(answer.evidence_cut for answer in answers),
        noise_floor=noise_floor(trials),
        latency=_latency([answer.seconds for answer in answers if answer.seconds is not None]),
        cost_usd=cost_usd,
    )


def noise_floor(trials: Iterable[Trial]) -> Rate | None:
    """Of the sentences that a judge answered twice, the share on which its answers differ."""
    return rate(
        (trial for trial in trials if trial.is_answered and trial.prediction.second_prediction),
        lambda trial: trial.prediction.prediction is not trial.prediction.second_prediction,
    )


def _habit(verdicts: Counter[Label]) -> Label | None:
    """A judge that supports nothing can no more contradict itself than one with a single answer."""
    if verdicts.total() < SMALL_CELL:
        return None
    if len(verdicts) == 1:
        return next(iter(verdicts))
    return None if Label.SUPPORTS in verdicts else Label.NOT_SUPPORTED


def _latency(seconds: Sequence[float]) -> Latency | None:
    if not seconds:
        return None
    median, p95 = np.percentile(seconds, [50, 95])
    return Latency(len(seconds), float(np.mean(seconds)), float(median), float(p95))
