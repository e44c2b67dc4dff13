"""The label model: how likely each real answer is to be unfaithful, with few labels or none.

It is a Bayesian logistic regression on the scores of the judges and of word overlap. Its prior needs
no labels: each judge weighs as much as it helps to tell the log from the errors made in it. The
prior's spread is that method's own error, and any labels narrow it. The constants are from the
developing half of benchmarks/ranking.py.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit, ndtri

from adversem_core.analysis.error_kinds import get_error_kind
from adversem_core.analysis.log_scores import Flags, Floats, LogScores
from adversem_core.analysis.rates import SMALL_CELL
from adversem_core.text.overlap import to_share_missing

#: The log-odds that an answer is unfaithful, from the log's mean share of words that evidence lacks.
_ODDS_AT_NONE_MISSING, _ODDS_FOR_SHARE_MISSING, _MAX_ODDS = -1.6, 6.0, 1.4
#: A real error comes with more new words than a made one, so overlap gets this weight on top.
_WEIGHT_OF_OVERLAP = 1.0
#: The correlations with other judges at which it is not trusted at all, and wholly.
_CORRELATIONS = (0.15, 0.35)
#: A judge that correlates with it more than this is no other kind of judge.
_SAME_AS_OVERLAP = 0.8
#: Judges count against it only if they put this share of the made errors in their worse half of the log.
_BEYOND_CHANCE = 0.65
_RIDGE, _ROUNDS = 0.01, 2
# Scores that hardly vary on the log are not stretched until their noise looks like doubt.
_MAX_DEVIATIONS, _MIN_SPREAD = 3, 0.5
#: The prior's standard deviations: of those log-odds, of all weights in proportion, and of each apart.
_ODDS_ERROR, _SCALE_ERROR, _WEIGHT_ERROR = 1.2, 0.4, 0.4
#: The second is this many times as large if no judge of another kind can check word overlap.
_DOUBT_IF_UNCHECKED = 1.3
DRAWS = 1000


class Truth(NamedTuple):
    """How much each row counts as an unfaithful answer, and as a faithful one."""

    unfaithful: Floats
    faithful: Floats

    def find_rates(self, flags: Flags, is_answered: Flags) -> tuple[float, float]:
        """Return the share of each class that is flagged, among the answered rows."""
        with np.errstate(invalid="ignore"):
            catches, false_alarms = (float(w @ flags / (w @ is_answered)) for w in self)
        return catches, false_alarms


@dataclass(frozen=True)
class LabelModel:
    """A normal distribution over the weights of `features`, and the labels that are known."""

    log: LogScores
    #: A row for each answer: 1, then how much each baseline and judge doubts it.
    features: Floats
    weights: Floats
    covariance: Floats
    #: Whether the labels were learnt from, and not only taken as they are.
    is_fitted: bool
    #: From 0 to 1: how far other judges bear out word overlap on this log. None if none can tell.
    trust_in_overlap: float | None

    @classmethod
    def fit(cls, log: LogScores, scale_error: float = _SCALE_ERROR) -> "LabelModel":
        """Set the prior from the made errors, and update it with any labels. It needs an answer."""
        scores = [*log.baselines.values(), *log.scores.values()]
        columns = [_to_normal_scores(each, log.size) for each in scores]
        # Ranks hide a gap between two clusters of scores, which is where a threshold belongs.
        columns += [_to_doubt(each, log.size) for each in log.scores.values()]
        rows = np.column_stack([np.ones(len(scores[0])), *columns])
        features, overlap = rows[: log.size], rows[:, 1 : 1 + len(log.baselines)].mean(1)
        # The first column is constant, and so is kept.
        is_other = np.array([_correlate(e, overlap, log.size) < _SAME_AS_OVERLAP for e in rows.T])
        trust = _find_trust_in_overlap(log, rows[:, is_other], overlap)
        weights, odds = _weigh_without_labels(log, rows, _WEIGHT_OF_OVERLAP)
        away = np.zeros(len(weights))
        if trust is None:
            scale_error *= _DOUBT_IF_UNCHECKED
        elif trust < 1:
            away = (1 - trust) * (_weigh_without_labels(log, rows * is_other, 0)[0] - weights)
        weights = weights + away
        errors = scale_error * np.r_[weights[0] - odds, weights[1:]], away / 2
        apart = np.full(len(columns), _WEIGHT_ERROR**2 / len(columns))
        covariance = np.diag([_ODDS_ERROR**2, *apart]) + sum(np.outer(e, e) for e in errors)
        known = ~np.isnan(log.labels)
        # Labels of one class that came with the log were likely picked for it.
        if is_fitted := len(set(log.labels[known])) >= (1 if log.is_reviewed else 2):
            weights, covariance = _update(weights, covariance, features[known], log.labels[known])
        return cls(log, features, weights, covariance, is_fitted, trust)

    @cached_property
    def predicted(self) -> Floats:
        """Each answer's probability of being unfaithful, going by its scores alone."""
        odds = self.features @ self.weights
        variance = ((self.features @ self.covariance) * self.features).sum(1)
        return np.asarray(expit(odds / np.sqrt(1 + np.pi * variance / 8)))

    @cached_property
    def risks(self) -> Floats:
        """Each answer's probability of being unfaithful, which is 0 or 1 if it has a label."""
        return np.where(np.isnan(self.log.labels), self.predicted, self.log.labels)

    @cached_property
    def stand_ins(self) -> Floats:
        """The weights of the made errors, which make up for real ones if the log has too few."""
        shares = _weigh_errors(self.log)
        return shares * max(0.0, SMALL_CELL - self.risks.sum())

    @property
    def rests_on_made_errors(self) -> bool:
        """Whether the stand-ins outweigh the real errors."""
        return bool(self.stand_ins.sum() > self.risks.sum())

    def weigh(self, risks: Floats) -> Truth:
        """Return the truth to be expected if the answers have these *risks*."""
        return Truth(np.r_[risks, self.stand_ins], np.r_[1 - risks, 0 * self.stand_ins])

    def draw(self) -> Iterator[Truth]:
        """Yield plausible truths, with their families weighted by the Bayesian bootstrap."""
        rng, log = np.random.default_rng(0), self.log
        families = np.r_[log.families, log.families[log.sources]]
        for weights in rng.multivariate_normal(self.weights, self.covariance, DRAWS):
            risks = np.where(np.isnan(log.labels), expit(self.features @ weights), log.labels)
            drawn = self.weigh((rng.random(log.size) < risks) * 1.0)
            counts = rng.exponential(size=families.max() + 1)[families]
            yield Truth(counts * drawn.unfaithful, counts * drawn.faithful)


def _to_normal_scores(scores: Floats, size: int) -> Floats:
    """Turn scores into standard deviations of doubt, by their rank among the first *size*."""
    ranked = np.sort(scores[:size][~np.isnan(scores[:size])])
    twice_the_rank = np.searchsorted(ranked, scores) + np.searchsorted(ranked, scores, "right")
    normal = ndtri((twice_the_rank + 1) / (2 * len(ranked) + 2))
    return _standardize(np.where(np.isnan(scores), np.nan, -normal), size)


def _to_doubt(scores: Floats, size: int) -> Floats:
    return _standardize(-scores.clip(0, 1), size)


def _standardize(doubts: Floats, size: int) -> Floats:
    """Centre and scale by the first *size*. An unanswered row is at the centre."""
    if not len(known := doubts[:size][~np.isnan(doubts[:size])]):
        return np.zeros(len(doubts))
    scaled = (doubts - known.mean()) / max(known.std(), _MIN_SPREAD)
    return np.asarray(np.nan_to_num(scaled.clip(-_MAX_DEVIATIONS, _MAX_DEVIATIONS)))


def _weigh_errors(log: LogScores) -> Floats:
    """Return weights that sum to 1, and give each kind of error its share of real ones."""
    counts = Counter(log.attacks)
    shares = np.array([get_error_kind(a).share / max(counts[a], SMALL_CELL) for a in log.attacks])
    return np.asarray(shares / (shares.sum() or 1))


def _correlate(first: Floats, second: Floats, size: int) -> float:
    pair = first[:size], second[:size]
    return float(np.corrcoef(*pair)[0, 1]) if min(each.std() for each in pair) > 1e-9 else 0.0


def _find_trust_in_overlap(log: LogScores, others: Floats, overlap: Floats) -> float | None:
    """Return how far *others* doubt the same answers as overlap, or None if they are worse on made errors.

    Had both seen the log's real errors, they would agree somewhat. Overlap is the one to distrust,
    as it also falls with every paraphrase.
    """
    if len(log.attacks) < SMALL_CELL:
        return None
    shares = _weigh_errors(log)
    joint = others @ _separate(others[log.size :], shares, others[log.sources], shares)
    theirs, its = (
        float(shares @ (e[log.size :] > np.median(e[: log.size]))) for e in (joint, overlap)
    )
    agreement = _correlate(joint, overlap, log.size)
    return (
        float(np.interp(agreement, _CORRELATIONS, [0, 1]))
        if theirs >= max(its, _BEYOND_CHANCE)
        else None
    )


def _weigh_without_labels(log: LogScores, rows: Floats, of_overlap: float) -> tuple[Floats, float]:
    """Add what the made errors show to what overlap suggests. Return that, and the log's own log-odds."""
    missing = fmean(map(to_share_missing, log.baselines["overlap:share"][: log.size]))
    base = np.zeros(rows.shape[1])
    base[1 : 1 + len(log.baselines)] = of_overlap / len(log.baselines)
    base[0] = min(_ODDS_AT_NONE_MISSING + _ODDS_FOR_SHARE_MISSING * missing, _MAX_ODDS)
    if len(log.attacks) < SMALL_CELL:
        return base, base[0]
    weights, shares, sources = base, _weigh_errors(log), rows[log.sources]
    for _ in range(_ROUNDS):
        # An answer stands for a faithful one only so far as it seems to be one.
        faithful = shares * expit(-sources @ weights)
        weights = base + _separate(rows[log.size :], shares, sources, faithful)
    weights[0] += (shift := _correct_odds(rows[: log.size] @ weights, base[0]))
    return weights, base[0] + shift


def _correct_odds(odds: Floats, assumed: float) -> float:
    """Return how far to lower the *assumed* log-odds, if the answers' own *odds* show a cleaner log.

    They cannot show a worse one: a judge that flags much may only be strict.
    """
    shift = 0.0
    for _ in range(100):
        share = (expit(odds + shift).sum() + 0.5) / (len(odds) + 1)
        shift = min(0.0, float(logit(share)) - assumed)
    return shift


def _separate(errors: Floats, of_errors: Floats, answers: Floats, of_answers: Floats) -> Floats:
    """Return the log likelihood ratio of weighted errors to answers, with no judge counted in reverse."""
    from scipy.optimize import minimize

    rows = np.vstack([errors, -answers])
    counts = np.r_[of_errors / of_errors.sum(), of_answers / of_answers.sum()]
    ridge = np.r_[0, np.full(rows.shape[1] - 1, _RIDGE)]

    def loss(weights: Floats) -> tuple[float, Floats]:
        margins = rows @ weights
        total = counts @ np.logaddexp(0, -margins) + ridge @ weights**2 / 2
        return total, ridge * weights - (counts * expit(-margins)) @ rows

    bounds = [(None, None), *[(0, None)] * (len(ridge) - 1)]
    return np.asarray(minimize(loss, np.zeros(len(ridge)), jac=True, bounds=bounds).x)


def _update(prior: Floats, spread: Floats, rows: Floats, labels: Floats) -> tuple[Floats, Floats]:
    """Return the posterior's mode and covariance, by Laplace's approximation."""
    from scipy.optimize import minimize

    precision = np.linalg.inv(spread)

    def loss(weights: Floats) -> tuple[float, Floats]:
        odds, pull = rows @ weights, precision @ (weights - prior)
        total = np.logaddexp(0, odds).sum() - labels @ odds + (weights - prior) @ pull / 2
        return total, (expit(odds) - labels) @ rows + pull

    def curvature(weights: Floats) -> Floats:
        risks = expit(rows @ weights)
        return np.asarray(precision + (rows.T * risks * (1 - risks)) @ rows)

    mode = minimize(loss, prior, jac=True, hess=curvature, method="trust-exact").x
    covariance = np.linalg.inv(curvature(mode))
    return mode, (covariance + covariance.T) / 2
