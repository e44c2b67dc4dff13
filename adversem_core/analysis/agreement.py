"""How well each judge agrees with the labels. An unfaithful answer or sentence is the positive class."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from adversem_core.analysis.log_scores import (
    FLAGGED,
    PASSED,
    Flags,
    Floats,
    LogRows,
    LogScores,
    get_score,
    is_flag,
    number_families,
)
from adversem_core.analysis.rates import Estimate, Rate, compute_rate, compute_wilson_interval
from adversem_core.analysis.trials import group_by
from adversem_core.records import Sentence, SentencePrediction

Unit = Literal["answer", "sentence"]
#: The recommended threshold of each judge that has one.
Recommended = Mapping[str, float | None]

_DRAWS = 1000


@dataclass(frozen=True, slots=True)
class Agreement:
    """One judge against the labels. A figure that needs a class with no member is None."""

    judge: str
    unit: Unit
    #: None for the verdicts as the judge gave them.
    threshold: float | None
    true_positives: int
    false_positives: int
    false_negatives: int
    true_negatives: int
    true_positive_rate: Rate | None
    true_negative_rate: Rate | None
    precision: Rate | None
    f1: Estimate | None
    kappa: Estimate | None
    auc: Estimate | None


@dataclass(frozen=True)
class _Labelled:
    """A judge's scores and verdicts on the rows that have both a label and an answer."""

    is_positive: Flags
    families: NDArray[np.intp]
    scores: Floats
    flags: Flags

    def measure(self, judge: str, unit: Unit, threshold: float | None) -> Iterator[Agreement]:
        if len(self.scores):
            auc = self._estimate_auc()
            yield self._compare(judge, unit, None, self.flags, auc)
            if threshold is not None:
                yield self._compare(judge, unit, threshold, self.scores < threshold, auc)

    @property
    def _has_both_classes(self) -> bool:
        return bool(self.is_positive.any() and not self.is_positive.all())

    def _draw_weights(self) -> Iterator[Floats]:
        rng, size = np.random.default_rng(0), self.families.max() + 1
        return (rng.exponential(size=size)[self.families] for _ in range(_DRAWS))

    def _compare(
        self, judge: str, unit: Unit, threshold: float | None, flags: Flags, auc: Estimate | None
    ) -> Agreement:
        def find_rate(among: Flags) -> Rate | None:
            is_right = (flags == self.is_positive)[among]
            return compute_rate(zip(map(str, self.families[among]), is_right.tolist(), strict=True))

        cells = 2 * ~flags + ~self.is_positive
        counts = np.bincount(cells, minlength=4)
        f1 = kappa = None
        if self._has_both_classes:
            # Jeffreys' half in each cell, so that a few labels with no mistake prove no perfection.
            prior = np.random.default_rng(1).gamma(0.5, size=(_DRAWS, 4))
            draws = prior + [np.bincount(cells, each, 4) for each in self._draw_weights()]
            f1, kappa = (
                Estimate.from_draws(float(figure(*counts)), figure(*draws.T))
                for figure in (_compute_f1, _compute_kappa)
            )
        hits, alarms, misses, passes = counts.tolist()
        rates = find_rate(self.is_positive), find_rate(~self.is_positive), find_rate(flags)
        return Agreement(
            judge, unit, threshold, hits, alarms, misses, passes, *rates, f1, kappa, auc
        )

    def _estimate_auc(self) -> Estimate | None:
        if not self._has_both_classes or np.isin(self.scores, (PASSED, FLAGGED)).all():
            return None
        ranks = np.unique(self.scores, return_inverse=True)[1]

        def compute(weights: Floats) -> float:
            bad, good = (
                np.bincount(ranks, weights * w) for w in (self.is_positive, ~self.is_positive)
            )
            return min(1.0, float(good @ (np.cumsum(bad) - bad / 2) / good.sum() / bad.sum()))

        auc = compute(np.ones(len(ranks)))
        variance = float(np.var([compute(each) for each in self._draw_weights()]))
        # Wilson's interval at the bootstrap's variance, which is nil if the classes do not overlap.
        fewer = int(min(self.is_positive.sum(), (~self.is_positive).sum()))
        trials = min(auc * (1 - auc) / variance, 3 * fewer) if variance > 1e-12 else fewer
        return Estimate(auc, *compute_wilson_interval(auc, trials))


def _compute_f1(hits: Floats, alarms: Floats, misses: Floats, passes: Floats) -> Floats:
    return 2 * hits / (2 * hits + alarms + misses)


def _compute_kappa(hits: Floats, alarms: Floats, misses: Floats, passes: Floats) -> Floats:
    chance = (hits + alarms) * (alarms + passes) + (hits + misses) * (misses + passes)
    return 2 * (hits * passes - misses * alarms) / chance


def measure_agreement(log: LogScores, thresholds: Recommended) -> Iterator[Agreement]:
    """Compare each judge with the answers' labels: as it was set, and at its recommended threshold."""
    for judge, scores in log.scores.items():
        known = np.flatnonzero(np.isfinite(log.labels + scores[: log.size]))
        rows = log.labels[known] > 0, log.families[known], scores[known], log.flags[judge][known]
        yield from _Labelled(*rows).measure(judge, "answer", thresholds.get(judge))


def measure_sentence_agreement(
    rows: LogRows,
    sentences: Iterable[Sentence],
    predictions: Iterable[SentencePrediction],
    thresholds: Recommended,
) -> Iterator[Agreement]:
    """Do the same on the statements that marked spans give a label, for judges with verdicts on them."""
    families = {trial.claim.claim_id: trial.family for trial in rows.answers}
    labels = {
        (s.claim_id, s.start): s.label for s in sentences if s.label and s.claim_id in families
    }
    known = (
        each
        for each in (predictions if labels else ())
        if each.variant_id is None and each.prediction and (each.claim_id, each.start) in labels
    )
    for judge, own in group_by(known, lambda each: each.judge).items():
        labelled = _Labelled(
            np.array([is_flag(labels[each.claim_id, each.start]) for each in own]),
            number_families([families[each.claim_id] for each in own]),
            np.array([get_score(each) for each in own]),
            np.array([is_flag(each.prediction) for each in own]),
        )
        yield from labelled.measure(judge, "sentence", thresholds.get(judge))
