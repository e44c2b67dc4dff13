"""The audit of a run's real answers: the ranking, what each judge misses, and the answers to look at."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from adversem_core.analysis.agreement import (
    Agreement,
    measure_agreement,
    measure_sentence_agreement,
)
from adversem_core.analysis.error_kinds import get_error_kind
from adversem_core.analysis.label_model import LabelModel
from adversem_core.analysis.log_scores import Flags, LogRows, LogScores
from adversem_core.analysis.ranking import RankedJudge, Ranking, rank_judges
from adversem_core.analysis.rates import Rate, compute_rate
from adversem_core.analysis.trials import Trial, group_by
from adversem_core.records import Sentence, SentencePrediction

_MIN_ERRORS_OF_A_KIND, _ANSWERS_LISTED = 5, 100


@dataclass(frozen=True, slots=True)
class BlindSpot:
    """How often a judge passes one kind of error, made in an answer that it passes as it is."""

    judge: str
    kind: str
    missed: Rate
    #: A miss that shows it well.
    attack: str
    claim_id: str
    variant_id: str | None


@dataclass(frozen=True, slots=True)
class ListedAnswer:
    """A real answer with no label, its probability of being unfaithful, and the judges on each side."""

    claim_id: str
    risk: float
    flagged_by: list[str]
    passed_by: list[str]


@dataclass(frozen=True)
class Audit:
    """All verdicts here are at each judge's recommended threshold."""

    rows: LogRows
    #: None if the run has no real answer.
    model: LabelModel | None = None
    ranking: Ranking = field(default_factory=Ranking)
    #: By judge, the worst first.
    blind_spots: list[BlindSpot] = field(default_factory=list)
    suspects: list[ListedAnswer] = field(default_factory=list)
    disputed: list[ListedAnswer] = field(default_factory=list)
    agreement: list[Agreement] = field(default_factory=list)

    def get_trial(self, claim_id: str, variant_id: str | None = None) -> Trial:
        """Return some judge's trial on an answer or a made error."""
        place, answers = self.rows.places[claim_id, variant_id], self.rows.answers
        return answers[place] if variant_id is None else self.rows.errors[place - len(answers)]


def audit_answers(
    trials: Sequence[Trial],
    sentences: Iterable[Sentence] = (),
    by_sentence: Iterable[SentencePrediction] = (),
    false_alarms: float | None = None,
) -> Audit:
    """Rank the judges of *trials*, within any budget of *false_alarms*, and look into their verdicts."""
    if not (rows := LogRows.select(trials)).answers:
        return Audit(rows)
    log = rows.collect_scores(trials)
    model = LabelModel.fit(log)
    ranking = rank_judges(model, false_alarms)
    thresholds = {each.judge: each.threshold for each in ranking.judges}
    passes = {e.judge: _find_passes(log, e) for e in ranking.judges if not e.is_constant}
    return Audit(
        rows,
        model,
        ranking,
        [spot for name in passes for spot in _list_blind_spots(rows, log, name, passes[name])],
        *_list_answers(rows, model, passes),
        agreement=[
            *measure_agreement(log, thresholds),
            *measure_sentence_agreement(rows, sentences, by_sentence, thresholds),
        ],
    )


def _find_passes(log: LogScores, judge: RankedJudge) -> Flags:
    return log.scores[judge.judge] >= (judge.threshold or 0)


def _list_blind_spots(rows: LogRows, log: LogScores, judge: str, passes: Flags) -> list[BlindSpot]:
    scores, is_missed = log.scores[judge][log.size :], passes[log.size :]
    tried = np.flatnonzero(passes[log.sources] & ~np.isnan(scores)).tolist()
    spots = []
    for kind, places in group_by(tried, lambda n: get_error_kind(log.attacks[n]).name).items():
        rate = compute_rate((rows.errors[n].family, bool(is_missed[n])) for n in places)
        if rate and rate.count and rate.n >= _MIN_ERRORS_OF_A_KIND:
            # Among the surer half of the misses, one that is quick to read.
            misses = sorted((n for n in places if is_missed[n]), key=lambda n: -scores[n])
            shown = min(misses[: (len(misses) + 1) // 2], key=lambda n: len(rows.errors[n].text))
            example = rows.errors[shown]
            spots.append(BlindSpot(judge, kind, rate, example.attack, *example.sentence_id))
    return sorted(spots, key=lambda spot: (-spot.missed.low, spot.kind))


def _list_answers(
    rows: LogRows, model: LabelModel, passes: dict[str, Flags]
) -> tuple[list[ListedAnswer], list[ListedAnswer]]:
    """Return the likeliest to be unfaithful, and those that split the judges most evenly."""
    log, unlabelled = model.log, np.flatnonzero(np.isnan(model.log.labels))
    flags = {judge: ~own & ~np.isnan(log.scores[judge]) for judge, own in passes.items()}

    def describe(places: Iterable[int]) -> Iterator[ListedAnswer]:
        for n in list(places)[:_ANSWERS_LISTED]:
            sides = ([judge for judge, own in side.items() if own[n]] for side in (flags, passes))
            yield ListedAnswer(rows.answers[n].claim.claim_id, float(model.risks[n]), *sides)

    none = np.zeros(log.size + len(log.attacks), int)
    against, in_favour = (sum(side.values(), none) for side in (flags, passes))
    minority = np.minimum(against, in_favour)
    suspects = sorted(unlabelled[against[unlabelled] > 0], key=lambda n: -model.risks[n])
    disputed = sorted(
        unlabelled[minority[unlabelled] > 0],
        key=lambda n: (-minority[n], abs(model.risks[n] - 0.5)),
    )
    return list(describe(suspects)), list(describe(disputed))
