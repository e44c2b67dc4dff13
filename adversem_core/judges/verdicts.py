"""What a judge is asked, what it answers, and the threshold that makes a label of a score."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from statistics import median
from typing import Any

from adversem_core.labels import Label

DEFAULT_THRESHOLD = 0.5

TIMED_OUT = "the judge did not answer in time"
GIVEN_UP = "the judge had stopped answering"

_LONGEST_DETAIL = 300


@dataclass(frozen=True, slots=True)
class Question:
    """A claim with the passages that it is judged against."""

    claim: str
    evidence: tuple[str, ...]
    #: Those of the row's other columns that the judge reads, as a JSON object.
    extras: str = "{}"
    #: The same question under another name for this is in no cache.
    asking: str = ""

    @property
    def columns(self) -> dict[str, Any]:
        return dict(json.loads(self.extras))

    @property
    def evidence_text(self) -> str:
        return "\n".join(self.evidence)


@dataclass(frozen=True, slots=True)
class Verdict:
    #: None if it is unanswered, or has only a score until it is `decided`.
    prediction: Label | None
    #: The probability of support.
    score: float | None
    #: Why it is unanswered.
    reason: str | None = None
    evidence_cut: bool = False
    #: The server's or the judge's own words, where it is unanswered.
    detail: str | None = None
    #: The judge's own name for the prediction, or its rating where that is off the scale.
    said: str | None = None
    #: The likeliest label but SUPPORTS, where the judge ranks them.
    otherwise: Label | None = None
    seconds: float | None = None
    chunks: int = 1
    #: The fields of `Tokens`, where a server counted them.
    tokens: tuple[int, ...] | None = None
    #: Those past the limit of a judge that reads roles.
    propositions_cut: int = 0
    #: All that the judge returned, as JSON. It is kept for the obvious pairs alone.
    reply: str | None = None

    @property
    def is_answered(self) -> bool:
        return self.reason is None

    @property
    def explanation(self) -> str:
        return f"{self.reason} ({self.detail})" if self.detail else str(self.reason)

    @property
    def is_only_a_score(self) -> bool:
        return self.is_answered and self.prediction is None

    def decided(self, threshold: float | None) -> Label | None:
        """The label at *threshold*. With none, a judge that gave a label keeps it."""
        if self.score is None or (threshold is None and self.prediction):
            return self.prediction
        if self.score >= (DEFAULT_THRESHOLD if threshold is None else threshold):
            return Label.SUPPORTS
        own = None if self.prediction is Label.SUPPORTS else self.prediction
        return self.otherwise or own or Label.NOT_SUPPORTED


#: Some claims' true labels, each with the judge's verdict.
Answers = Sequence[tuple[Label, Verdict]]

#: Stands for a verdict whose call is waiting for a batch.
WAITING = Verdict(None, None, "the call is waiting")


def unanswered(reason: str, detail: str | None = None) -> Verdict:
    """*reason* is one of a few fixed phrases, so that rows can be counted by it."""
    storable = detail and detail[:_LONGEST_DETAIL].encode(errors="replace").decode()
    return Verdict(None, None, reason, detail=storable or None)


def no_answer_in(seconds: float) -> str:
    """The detail that goes with `TIMED_OUT`."""
    return f"no answer in {seconds:g} seconds, which --judge-timeout can raise"


def likeliest(probabilities: Mapping[Label, float]) -> Verdict:
    if not all(0 <= each <= 1.001 for each in probabilities.values()):
        return unanswered("the model's output is not a number")
    ranked = sorted(probabilities, key=probabilities.__getitem__, reverse=True)
    otherwise = next(label for label in ranked if label is not Label.SUPPORTS)
    return Verdict(ranked[0], min(1.0, probabilities[Label.SUPPORTS]), otherwise=otherwise)


def scores_belie_labels(verdicts: Sequence[Verdict]) -> bool:
    """Whether the scores are no chance of support, as when each is the confidence in its label."""
    both = [(v.prediction, v.score) for v in verdicts if v.prediction and v.score is not None]
    accepted = [score for label, score in both if label is Label.SUPPORTS]
    refused = [score for label, score in both if label is not Label.SUPPORTS]
    return bool(refused) and median(refused) > 0.5 and max(refused) >= min(accepted, default=0)


def drop_confidences(verdicts: list[Verdict]) -> list[Verdict]:
    """Return *verdicts* itself, or a copy without its scores if they are no chance of support."""
    if not scores_belie_labels(verdicts):
        return verdicts
    return [replace(each, score=None) if each.prediction else each for each in verdicts]


_BY_WEIGHT = (Label.SUPPORTS, Label.REFUTES, Label.NOT_SUPPORTED, Label.NOT_ENOUGH_INFO, None)


def combined(parts: Sequence[Verdict]) -> Verdict:
    """From each chunk's verdict: supported if any chunk supports, else refuted if any refutes."""
    if len(parts) == 1 or WAITING in parts:
        return WAITING if WAITING in parts else parts[0]
    seconds = [part.seconds for part in parts if part.seconds is not None]
    tokens = [part.tokens for part in parts if part.tokens]
    totals: dict[str, Any] = {
        "chunks": len(parts),
        "seconds": sum(seconds) if seconds else None,
        "tokens": tuple(map(sum, zip(*tokens, strict=True))) or None,
        "evidence_cut": any(part.evidence_cut for part in parts),
        "propositions_cut": sum(part.propositions_cut for part in parts),
    }
    # The chunk that went unread might have been the one that decides.
    if failed := next((part for part in parts if not part.is_answered), None):
        return replace(failed, **totals)
    scores = [part.score for part in parts if part.score is not None]
    score = max(scores) if len(scores) == len(parts) else None
    if score is not None and any(part.is_only_a_score for part in parts):
        return Verdict(None, score, **totals)
    return Verdict(
        min((part.decided(None) for part in parts), key=_BY_WEIGHT.index),
        score,
        otherwise=min((part.otherwise for part in parts), key=_BY_WEIGHT.index),
        **totals,
    )


def fit_threshold(answers: Answers) -> float | None:
    """Return the score that separates supported claims best, or None if too few have scores."""
    return best_threshold((v.score, t is Label.SUPPORTS) for t, v in answers if v.score is not None)


def best_threshold(scored: Iterable[tuple[float, bool]]) -> float | None:
    """The cut with the best balanced accuracy, from scores and whether each claim is supported.

    It lies midway between two scores, and among equals is the nearest to a half. None unless
    there are claims of both kinds.

    >>> best_threshold([(0.6, False), (0.7, False), (0.8, True), (0.9, True)])
    0.75
    """
    counts = Counter(scored)
    supported = sum(n for (_, is_supported), n in counts.items() if is_supported)
    others = counts.total() - supported
    if not (supported and others):
        return None
    merit, merits = 0, {}
    for low, high in pairwise(sorted({score for score, _ in counts})):
        # In whole numbers, so that equals are equal.
        merit += counts[low, False] * supported - counts[low, True] * others
        middle = (low + high) / 2
        merits[middle if middle > low else high] = merit
    return max(
        merits,
        key=lambda cut: (merits[cut], -abs(cut - DEFAULT_THRESHOLD)),
        default=DEFAULT_THRESHOLD,
    )
