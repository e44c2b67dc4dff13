"""The FEVER shared task's measures of a system that labels claims and cites their evidence."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from adversem_core.ingest.submissions import FeverGold, FeverPrediction
from adversem_core.labels import Label

#: The shared task reads only this many of the sentences cited for a claim.
MAX_EVIDENCE = 5


@dataclass(frozen=True, slots=True)
class FeverScore:
    """The FEVER score, the label accuracy, and the precision, recall and F1 of the cited evidence."""

    claims: int
    fever_score: float
    accuracy: float
    precision: float
    recall: float
    f1: float


def compute_fever_score(
    rows: Sequence[tuple[FeverPrediction, FeverGold]], max_evidence: int = MAX_EVIDENCE
) -> FeverScore:
    """Score predictions against gold rows as the FEVER shared task does.

    Precision and recall are means over the claims that have evidence to find. Where there is
    nothing to average, they take the shared task's values: 1 for precision and 0 for recall.
    """
    rows = [
        (FeverPrediction(cited.label, cited.sentences[:max_evidence]), gold) for cited, gold in rows
    ]
    verifiable = [row for row in rows if row[1].label is not Label.NOT_ENOUGH_INFO]
    precision = fmean([_compute_precision(*row) for row in verifiable] or [1])
    recall = fmean(
        [not gold.sets or _has_full_evidence_set(cited, gold) for cited, gold in verifiable] or [0]
    )
    return FeverScore(
        claims=len(rows),
        fever_score=fmean([_is_strictly_right(*row) for row in rows]),
        accuracy=fmean([cited.label is gold.label for cited, gold in rows]),
        precision=precision,
        recall=recall,
        f1=2 * precision * recall / (precision + recall) if precision + recall else 0.0,
    )


def _is_strictly_right(cited: FeverPrediction, gold: FeverGold) -> bool:
    needs_no_evidence = gold.label is Label.NOT_ENOUGH_INFO
    return cited.label is gold.label and (needs_no_evidence or _has_full_evidence_set(cited, gold))


def _has_full_evidence_set(cited: FeverPrediction, gold: FeverGold) -> bool:
    return any(each.issubset(cited.sentences) for each in gold.sets)


def _compute_precision(cited: FeverPrediction, gold: FeverGold) -> float:
    return fmean([any(one in each for each in gold.sets) for one in cited.sentences] or [1])
