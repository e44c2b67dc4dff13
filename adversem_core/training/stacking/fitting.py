"""Fitting a stacked judge's weights, and calibrating its scores.

Two logistic detectors add their odds: one for content that the evidence lacks, and one for content
that goes against it. A single one would follow word overlap, and lose the base model's eye for small
edits. The constants are from the developing half of benchmarks/stacking.py.
"""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from adversem_core.judges.stacked import Features, compute_risk, compute_score
from adversem_core.judges.verdicts import DEFAULT_THRESHOLD, Question
from adversem_core.models.model_files import StackedDesign
from adversem_core.training.stacking.examples import Example, Kind

Floats = NDArray[np.float64]
FeatureTable = Mapping[Question, Features]

_ADDITION = ("words", "phrasing", "numbers", "names", "doubt")
_CONFLICT = ("numbers", "names", "doubt", "contradiction")
_COLUMNS = (*dict.fromkeys((*_ADDITION, *_CONFLICT)), "bias")
#: The weights are drawn towards those of the base model alone, for errors unlike the made ones.
_BASE_ALONE = {"doubt": 3}
#: The pull, with no labels and with nothing else.
_RIDGE, _RIDGE_WITH_LABELS = 0.02, 0.005
#: A real statement that the base model doubts is not presumed faithful with more new words than this.
_MAX_NEW_WORDS = 1.2
#: With this many labelled answers of a class, they weigh as much as all its other examples.
_LABELS_FOR_HALF = 30
#: With no labels, how far the log-odds of an unfaithful answer move with its risk.
_SLOPE = 0.8
#: Real answers paraphrase more than made ones do, which a judge that saw none must allow for.
_ALLOWANCE_FOR_PARAPHRASE = 2
#: The standard deviations of the prior on the slope's logarithm and on the intercept.
_SLOPE_ERROR, _INTERCEPT_ERROR = 0.7, 1.2
MIN_LABELS = 10


class _Bag(NamedTuple):
    """Statements of which all are supported, or at least one is not."""

    kind: Kind
    rows: Sequence[Features]


def is_presumed_faithful(features: Features) -> bool:
    """Tell whether the base model sees no contradiction, and it or word overlap sees support."""
    is_doubted = features["doubt"] > 0 and features["words"] > _MAX_NEW_WORDS
    return features["contradiction"] < 0 and not is_doubted


def fit_judge(examples: Sequence[Example], features: FeatureTable) -> StackedDesign:
    """Return a calibrated judge. It needs an error and a supported statement among *examples*."""
    addition, conflict = _fit_weights(list(_make_bags(examples, features)), examples)
    return _calibrate(StackedDesign(addition=addition, conflict=conflict), examples, features)


def compute_answer_risk(design: StackedDesign, example: Example, features: FeatureTable) -> float:
    """Return the risk of the example's weakest statement."""
    return max(compute_risk(design, features[each]) for each in example.statements)


def _make_bags(examples: Sequence[Example], features: FeatureTable) -> Iterator[_Bag]:
    for example in examples:
        rows = [features[each] for each in example.statements]
        if example.marks:
            marked = [row for row, is_marked in zip(rows, example.marks, strict=True) if is_marked]
            yield _Bag(example.kind, marked)
        elif example.kind.is_error:
            yield _Bag(example.kind, rows)
        else:
            is_sure = example.kind is not Kind.PRESUMED
            yield from (_Bag(example.kind, [r]) for r in rows if is_sure or is_presumed_faithful(r))


def _weigh(bags: Sequence[_Bag], examples: Sequence[Example]) -> Floats:
    """Give each class half of the weight, and share it evenly among its kinds but for the labels."""
    sizes, answers = Counter(bag.kind for bag in bags), Counter(each.kind for each in examples)
    shares = {}
    for labelled in (Kind.LABELLED_FAITHFUL, Kind.LABELLED_UNFAITHFUL):
        others = [k for k in sizes if k.is_error == labelled.is_error and k is not labelled]
        count = answers[labelled]
        shares[labelled] = own = count / (count + _LABELS_FOR_HALF) if others else 1
        shares |= {kind: (1 - own) / len(others) for kind in others}
    return np.array([shares[bag.kind] / sizes[bag.kind] / 2 for bag in bags])


def _fit_weights(bags: Sequence[_Bag], examples: Sequence[Example]) -> list[dict[str, float]]:
    """Return each detector's weights. None but the bias is negative, so no new word can help a statement."""
    from scipy.optimize import minimize
    from scipy.special import expit

    rows = np.array([[row.get(name, 1) for name in _COLUMNS] for bag in bags for row in bag.rows])
    owners = np.repeat(np.arange(len(bags)), [len(bag.rows) for bag in bags])
    starts = np.flatnonzero(np.diff(owners, prepend=-1))
    is_error, counts = np.array([bag.kind.is_error for bag in bags]), _weigh(bags, examples)
    # A made error is one detector's to find. A labelled one may be either's, in any statement.
    is_barred = np.array([[bag.kind is k for k in (Kind.CONFLICT, Kind.ADDITION)] for bag in bags])
    offsets = np.where(is_barred, -np.inf, -np.log(np.bincount(owners))[:, None])[owners]
    of_labels = counts @ [bag.kind.is_labelled for bag in bags]
    ridge = np.interp(of_labels, (0, 1), (_RIDGE, _RIDGE_WITH_LABELS)) * (
        np.array(_COLUMNS) != "bias"
    )
    prior = np.array([_BASE_ALONE.get(name, 0) for name in _COLUMNS])

    def loss(flat: Floats) -> tuple[float, Floats]:
        weights = flat.reshape(2, -1)
        odds = rows @ weights.T + offsets
        risks = np.logaddexp.reduceat(np.logaddexp(*odds.T), starts)
        pulls = (counts * (expit(risks) - is_error))[owners, None] * np.exp(
            odds - risks[owners, None]
        )
        total = (
            counts @ (np.logaddexp(0, risks) - is_error * risks)
            + (ridge * (weights - prior) ** 2).sum() / 2
        )
        return total, (pulls.T @ rows + ridge * (weights - prior)).ravel()

    bounds = [
        (-20, 20) if name == "bias" else (0, None if name in used else 0)
        for used in (_ADDITION, _CONFLICT)
        for name in _COLUMNS
    ]
    fitted = minimize(loss, np.zeros(len(bounds)), jac=True, bounds=bounds).x.reshape(2, -1)
    return [
        {name: round(float(own[_COLUMNS.index(name)]), 4) for name in (*used, "bias")}
        for own, used in zip(fitted, (_ADDITION, _CONFLICT), strict=True)
    ]


def _calibrate(
    design: StackedDesign, examples: Sequence[Example], features: FeatureTable
) -> StackedDesign:
    """Set the scores' scale and the threshold, by the answers' length and then by any labels.

    A statement's odds are even at a risk of 0, and an answer has a chance to fail with each one.
    """
    from scipy.optimize import minimize

    real = [each for each in examples if each.claim.made_from is None and each.is_answer]
    answers = real or [each for each in examples if each.is_answer]
    even = math.log(fmean(len(each.statements) for each in answers))
    even += 0 if real else _ALLOWANCE_FOR_PARAPHRASE
    risks = np.array([compute_answer_risk(design, each, features) for each in answers])
    is_known = np.array([each.kind.is_labelled for each in answers])
    labels = np.array([each.kind.is_error for each in answers])[is_known]
    slope, shift = _SLOPE, 0.0
    # Labels of one class were likely picked for it, and say nothing of the log's odds.
    if is_fitted := len(labels) >= MIN_LABELS and len(set(labels)) == 2:

        def loss(change: Floats) -> float:
            odds = _SLOPE * np.exp(change[0]) * (risks[is_known] - even) + change[1]
            prior = ((change / (_SLOPE_ERROR, _INTERCEPT_ERROR)) ** 2).sum() / 2
            return float(np.logaddexp(0, odds).sum() - labels @ odds + prior)

        stretch, shift = minimize(loss, np.zeros(2)).x
        slope *= math.exp(stretch)
    scale = {"slope": round(slope, 4), "intercept": round(float(shift - slope * even), 4)}
    design = design.model_copy(update=scale)
    # For calibrated scores, balanced accuracy is best at the share of answers that are faithful.
    share = fmean(compute_score(design, risk) for risk in risks)
    return design.model_copy(
        update={"threshold": round(share, 4) if is_fitted else DEFAULT_THRESHOLD}
    )
