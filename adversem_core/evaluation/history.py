"""`history/`: a run's last evaluations, what was posted of them, and the change since."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from operator import attrgetter

from pydantic import BaseModel, Field

from adversem_core.analysis.trials import trials_in
from adversem_core.errors import AdversemError
from adversem_core.evaluation.compare import (
    Answer,
    Comparison,
    NotComparable,
    answers_of,
    compare_answers,
)
from adversem_core.hashing import content_key
from adversem_core.progress import tell
from adversem_core.store.records import Versioned, read_record
from adversem_core.store.run import Run, Table

_INDEX = "history/index.json"
_EVALUATIONS_KEPT = 10


class Evaluation(BaseModel):
    number: int
    key: str  # of its answers: the same key means that nothing has changed
    at: str
    receipts: list[str] = []  # of the posts that arrived
    is_untold: bool = False  # a post of it failed

    @property
    def table(self) -> Table[Answer]:
        return Table(f"history/{self.number}", Answer)


class History(Versioned):
    evaluations: list[Evaluation] = Field(default=[])  # the newest first

    def save(self, run: Run) -> None:
        run.store.write(_INDEX, f"{self.model_dump_json(indent=2)}\n".encode())


def history_with(run: Run, answers: Sequence[Answer]) -> History:
    """The run's history, with *answers* as its newest evaluation."""
    history = read_record(run.store, _INDEX, History) or History()
    verdicts = list(map(attrgetter("judge", "sentence", "verdict"), answers))
    key = content_key(run.finished("evaluate").key, verdicts)
    earlier = history.evaluations
    if earlier and earlier[0].key == key:
        return history
    now = datetime.now(UTC).isoformat(timespec="seconds")
    newest = Evaluation(number=earlier[0].number + 1 if earlier else 1, key=key, at=now)
    run.write(newest.table, answers)
    history = History(evaluations=[newest, *earlier][:_EVALUATIONS_KEPT])
    history.save(run)
    for dropped in earlier[_EVALUATIONS_KEPT - 1 :]:
        run.store.delete(dropped.table.folder)
    return history


@dataclass(frozen=True, slots=True)
class Since:
    since: str | None = None  # the time of an earlier evaluation, or another run's location
    comparison: Comparison | None = None
    reason: str | None = None  # why there is no comparison


def change_since(run: Run, answers: Sequence[Answer], history: History, named: str | None) -> Since:
    """A lost or unlike past does not stop a post: the post says so."""
    try:
        if not named:
            return _since_last(run, answers, history)
        other = Run.open(named)
        return Since(other.location, compare_answers(answers_of(trials_in(other)), answers))
    except NotComparable:
        return Since(
            named, reason="the run named shares no judge or no sound variant with this one"
        )
    except AdversemError as error:
        tell(f"post: the change is left out. {error}")
        return Since(named, reason="the earlier run could not be read")


def _since_last(run: Run, answers: Sequence[Answer], history: History) -> Since:
    judges = {answer.judge for answer in answers}
    # An evaluation whose post failed comes last, or a fall that it found would never be told.
    for evaluation in sorted(history.evaluations[1:], key=lambda each: each.is_untold):
        earlier = list(run.read(evaluation.table))
        if any(answer.judge in judges for answer in earlier):
            with suppress(NotComparable):
                return Since(evaluation.at, compare_answers(earlier, answers))
    return Since(reason="no earlier evaluation shares a judge and a sound variant with this one")
