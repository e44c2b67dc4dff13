"""`history/`: a run's last few evaluations, and what has been posted of the newest."""

from collections.abc import Sequence
from datetime import UTC, datetime
from operator import attrgetter

from pydantic import BaseModel, Field

from adversem_core.hashing import content_key
from adversem_core.posting.answers import Answer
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
