"""The judges' scores on a run's real answers and on the errors made in them, as arrays."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from adversem_core.analysis.error_kinds import is_made_error
from adversem_core.analysis.trials import Part, Trial, get_part, group_by, group_by_judge
from adversem_core.labels import Label
from adversem_core.records import Prediction, SentencePrediction
from adversem_core.text.overlap import MEASURES, score_overlap

Floats = NDArray[np.floating]
Flags = NDArray[np.bool_]

#: What stands for a verdict with no score. It stays as it is at any threshold from 0 to 1.
PASSED, FLAGGED = 2.0, -1.0
_MAX_OF_A_KIND = 1000


def get_score(row: Prediction | SentencePrediction) -> float:
    """Return the score that a threshold is applied to, or NaN if the row is unanswered."""
    if row.prediction is None:
        return np.nan
    if row.score is not None:
        return row.score
    return PASSED if row.prediction is Label.SUPPORTS else FLAGGED


@dataclass(frozen=True)
class LogScores:
    """The arrays by judge have a place for each answer, and then for each made error."""

    #: For each answer: 1 if it is labelled as unfaithful, 0 if as faithful, or else NaN.
    labels: Floats
    #: The number of each answer's family.
    families: NDArray[np.intp]
    #: For each error, its attack and the place of the answer that it was made in.
    attacks: Sequence[str]
    sources: NDArray[np.intp]
    #: The scores of word overlap, by its spec.
    baselines: Mapping[str, Floats]
    scores: Mapping[str, Floats]
    #: Whether each judge flagged each row, as it was set in the run.
    flags: Mapping[str, Flags]
    #: Whether a review gave labels, and so was not told which answers to pick.
    is_reviewed: bool = False

    @property
    def size(self) -> int:
        """How many real answers there are."""
        return len(self.labels)


@dataclass(frozen=True)
class LogRows:
    """A run's real answers and the errors made in them, each as some judge's trial."""

    answers: list[Trial]
    errors: list[Trial]

    @classmethod
    def select(cls, trials: Sequence[Trial]) -> "LogRows":
        """Take the unlabelled claims, and the larger of the two parts that have labels."""
        originals = {t.claim.claim_id: t for t in trials if t.variant is None}
        parts = group_by(originals.values(), lambda trial: get_part(trial.claim))
        labelled = max(parts.get(Part.GOLD, []), parts.get(Part.SELECTED, []), key=len)
        # Random draws follow this order, so it is one that the file's does not change.
        answers = sorted([*labelled, *parts.get(Part.UNLABELLED, [])], key=_get_content)
        known = {trial.claim.claim_id for trial in answers}
        made = {t.sentence_id: t for t in trials if t.claim.claim_id in known and is_made_error(t)}
        kinds = group_by(sorted(made.values(), key=_get_content), lambda t: t.attack).values()
        return cls(answers, [t for own in kinds for t in own[:: 1 + len(own) // _MAX_OF_A_KIND]])

    @cached_property
    def places(self) -> dict[tuple[str, str | None], int]:
        """Each row's place in the arrays, by its `sentence_id`."""
        return {trial.sentence_id: n for n, trial in enumerate([*self.answers, *self.errors])}

    @cached_property
    def overlaps(self) -> list[tuple[float, ...]]:
        """Each row's score by each measure of word overlap."""
        rows = (score_overlap(t.text, t.evidence) for t in [*self.answers, *self.errors])
        return [tuple(row[name] for name in MEASURES) for row in rows]

    def collect_scores(self, trials: Sequence[Trial]) -> LogScores:
        """Return what each judge of *trials* made of these rows."""
        scores, flags, size = {}, {}, len(self.places)
        for judge, own in group_by_judge(trials).items():
            scores[judge], flags[judge] = np.full(size, np.nan), np.zeros(size, bool)
            for trial in own:
                if (place := self.places.get(trial.sentence_id)) is not None:
                    scores[judge][place] = get_score(trial.prediction)
                    flags[judge][place] = is_flag(trial.verdict)
        return LogScores(
            to_label_array([trial.claim.label for trial in self.answers]),
            number_families([trial.family for trial in self.answers]),
            [trial.attack for trial in self.errors],
            np.array([self.places[trial.claim.claim_id, None] for trial in self.errors], np.intp),
            name_baselines(self.overlaps),
            scores,
            flags,
            is_reviewed=any(trial.claim.reviewed_by for trial in self.answers),
        )


def _get_content(trial: Trial) -> tuple[str, tuple[str, ...]]:
    return trial.text, trial.evidence


def is_flag(verdict: Label | None) -> bool:
    """Tell whether *verdict* is any refusal."""
    return verdict not in (Label.SUPPORTS, None)


def to_label_array(labels: Sequence[Label | None]) -> Floats:
    """Return *labels* as `LogScores` holds them."""
    return np.array([each and is_flag(each) for each in labels], float)


def name_baselines(overlaps: Sequence[Sequence[float]]) -> dict[str, Floats]:
    """Turn a row of overlap's scores for each text into an array for each measure."""
    columns = np.array(overlaps).reshape(-1, len(MEASURES)).T
    return {f"overlap:{name}": each for name, each in zip(MEASURES, columns, strict=True)}


def number_families(families: Sequence[str]) -> NDArray[np.intp]:
    """Number the families from 0, in the order in which they first occur."""
    numbers: dict[str, int] = {}
    return np.array([numbers.setdefault(each, len(numbers)) for each in families], np.intp)
