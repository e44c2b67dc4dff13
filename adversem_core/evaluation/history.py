"""A run's `history/`: its last evaluations, their posts, and the change since an earlier one."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from operator import attrgetter
from typing import Any

from pydantic import BaseModel, Field

from adversem_core.analysis.rates import Rate, compute_trial_rate
from adversem_core.analysis.trials import Trial, group_by_judge, read_trials
from adversem_core.errors import AdversemError
from adversem_core.evaluation.answers import Answer, build_answers
from adversem_core.evaluation.compare import (
    NotComparable,
    RunComparison,
    compare_answers,
)
from adversem_core.hashing import content_key
from adversem_core.labels import Label
from adversem_core.progress import log_progress
from adversem_core.store.base import Versioned, read_record
from adversem_core.store.run import REPORT_JSON, RunFolder, StoredTable

_INDEX = "history/index.json"
_EVALUATIONS_KEPT = 10


class Evaluation(BaseModel):
    """One entry of the history. Its answers are stored in `table`."""

    number: int
    key: str  # of its answers: the same key means that nothing has changed
    at: str
    receipts: list[str] = []  # of the posts that arrived
    is_untold: bool = False  # a post of it failed

    @property
    def table(self) -> StoredTable[Answer]:
        return StoredTable(f"history/{self.number}", Answer)


class EvaluationHistory(Versioned):
    """The index of a run's last evaluations."""

    evaluations: list[Evaluation] = Field(default=[])  # the newest first

    def save(self, run: RunFolder) -> None:
        """Write the index to the run's store."""
        run.store.write(_INDEX, f"{self.model_dump_json(indent=2)}\n".encode())


def record_evaluation(run: RunFolder, answers: Sequence[Answer]) -> EvaluationHistory:
    """Add *answers* to the run's history unless they are its newest entry, and return the history."""
    history = read_record(run.store, _INDEX, EvaluationHistory) or EvaluationHistory()
    verdicts = list(map(attrgetter("judge", "sentence", "verdict"), answers))
    key = content_key(run.require_finished("evaluate").key, verdicts)
    earlier = history.evaluations
    if earlier and earlier[0].key == key:
        return history
    now = datetime.now(UTC).isoformat(timespec="seconds")
    newest = Evaluation(number=earlier[0].number + 1 if earlier else 1, key=key, at=now)
    run.write(newest.table, answers)
    history = EvaluationHistory(evaluations=[newest, *earlier][:_EVALUATIONS_KEPT])
    history.save(run)
    for dropped in earlier[_EVALUATIONS_KEPT - 1 :]:
        run.store.delete(dropped.table.folder)
    return history


@dataclass(frozen=True, slots=True)
class PastComparison:
    """A comparison with an earlier evaluation, or the reason why there is none."""

    since: str | None = None  # the time of an earlier evaluation, or another run's location
    comparison: RunComparison | None = None
    reason: str | None = None  # why there is no comparison
    #: Of the run named, which need share no answer: what each judge flagged, and which was recommended.
    flagged: dict[str, Rate] = field(default_factory=dict)
    recommended: str | None = None


def measure_flagged(trials: Sequence[Trial]) -> dict[str, Rate]:
    """Return the share of the dataset's own rows that each judge, as it was set, does not support."""
    own = (t for t in trials if t.variant is None and t.claim.made_from is None and t.verdict)
    rates = {
        judge: compute_trial_rate(given, lambda trial: trial.verdict is not Label.SUPPORTS)
        for judge, given in group_by_judge(own).items()
    }
    return {judge: rate for judge, rate in rates.items() if rate}


def read_recommendation(run: RunFolder) -> dict[str, Any]:
    """Return the recommended judge's row of the report's ranking, or {} if there is none."""
    report = run.report() if run.store.exists(REPORT_JSON) else {}
    name = report.get("recommendation", {}).get("judge")
    return next((row for row in report.get("ranking", ()) if row["judge"] == name), {})


def compare_with_past(
    run: RunFolder, answers: Sequence[Answer], history: EvaluationHistory, named: str | None
) -> PastComparison:
    """Compare *answers* with the run *named*, or else with the last comparable evaluation.

    If that cannot be done, the result holds the reason, so that the post is still sent.
    """
    try:
        if not named:
            return _compare_with_last(run, answers, history)
        other = RunFolder.open(named)
        earlier, recommended = read_trials(other), read_recommendation(other)
        past = PastComparison(
            other.location,
            flagged=measure_flagged(earlier),
            recommended=recommended.get("judge"),
        )
        with suppress(NotComparable):
            return replace(past, comparison=compare_answers(build_answers(earlier), answers))
        reason = "the run named shares no judge or no sound variant with this one"
        return replace(past, since=named, reason=reason)
    except AdversemError as error:
        log_progress(f"post: the change is left out. {error}")
        return PastComparison(named, reason="the earlier run could not be read")


def _compare_with_last(
    run: RunFolder, answers: Sequence[Answer], history: EvaluationHistory
) -> PastComparison:
    judges = {answer.judge for answer in answers}
    # An evaluation whose post failed comes last, or a fall that it found would never be reported.
    for evaluation in sorted(history.evaluations[1:], key=lambda each: each.is_untold):
        earlier = list(run.read(evaluation.table))
        if any(answer.judge in judges for answer in earlier):
            with suppress(NotComparable):
                return PastComparison(evaluation.at, compare_answers(earlier, answers))
    return PastComparison(
        reason="no earlier evaluation shares a judge and a sound variant with this one"
    )
