"""The change since the last comparable run."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from adversem_core.analysis.trials import trials_in
from adversem_core.errors import AdversemError
from adversem_core.posting.answers import Answer, answers_of
from adversem_core.posting.comparison import Comparison, compare
from adversem_core.posting.history import History
from adversem_core.posting.pairing import NotComparable
from adversem_core.progress import tell
from adversem_core.store.run import Run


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
        return Since(other.location, compare(answers_of(trials_in(other)), answers))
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
                return Since(evaluation.at, compare(earlier, answers))
    return Since(reason="no earlier evaluation shares a judge and a sound variant with this one")
