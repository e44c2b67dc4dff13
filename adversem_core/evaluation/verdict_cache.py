"""Asking a judge through the run's cache of verdicts, so that none is paid for twice."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from uuid import uuid4

from pydantic import AwareDatetime, Field

from adversem_core.config.settings import Settings
from adversem_core.errors import AdversemError
from adversem_core.hashing import content_key
from adversem_core.judges.answers import UNREADABLE_REASONS
from adversem_core.judges.base import Judge
from adversem_core.judges.verdicts import WAITING, Question, Verdict, unanswered
from adversem_core.llm.engine import Engine
from adversem_core.progress import track
from adversem_core.store.records import Versioned, read_record
from adversem_core.store.run import Run
from adversem_core.store.work import WorkCache
from adversem_core.subsets import in_groups, is_nearly_all
from adversem_core.text.counting import counted
from adversem_core.workers import Judging, Workers

# A shard is paid for whole, so a small one stops nearer to the cost cap.
_PRICED_SHARD = 16
_NO_VALUE = unanswered("the row has no value in a column that the judge reads")


def verdict_cache(run: Run) -> WorkCache[Verdict]:
    return WorkCache(run.store, "verdicts", Verdict)


def verdict_key(judge: Judge, question: Question) -> str:
    return content_key(
        judge.key, question.claim, question.evidence, question.extras, question.asking
    )


def find_uncached(
    cache: WorkCache[Verdict] | None, judge: Judge, questions: Iterable[Question | None]
) -> list[Question]:
    """Return, once each, the questions that *judge* has still to answer."""
    asked = dict.fromkeys(filter(None, questions))
    return [each for each in asked if not (cache and cache.is_done(verdict_key(judge, each)))]


@dataclass(frozen=True)
class Asker:
    judge: Judge
    cache: WorkCache[Verdict]
    engine: Engine
    workers: Workers | None = None

    def ask(self, questions: Sequence[Question | None], must_work: bool = False) -> list[Verdict]:
        """With *must_work*, a language model whose calls nearly all fail stops the run."""
        keys = [verdict_key(self.judge, each) if each else None for each in questions]
        by_key = {key: each for key, each in zip(keys, questions, strict=True) if key and each}
        verdicts = self.cache.fetch(filter(self.cache.is_done, by_key))
        missing = sorted(
            (key for key in by_key if key not in verdicts),
            key=lambda key: sum(map(len, (by_key[key].claim, *by_key[key].evidence))),
        )
        failures = Counter[str]()
        with track(f"evaluate {self.judge.file.title}", len(missing)) as advance:
            while missing:
                waiting, shards = [], in_groups(missing, self._shard_size)
                for place, made in self._judged([[by_key[k] for k in each] for each in shards]):
                    given = dict(zip(shards[place], made, strict=True))
                    waiting += [key for key in given if given[key] is WAITING]
                    ended = {key: each for key, each in given.items() if each is not WAITING}
                    self.cache.add(ended, failed={k for k in ended if not ended[k].is_answered})
                    verdicts |= ended
                    advance(len(ended))
                    failures.update(_failed_calls(ended.values()))
                    if must_work and not waiting and self.judge.calls_llm:
                        self._stop_if_failing(failures, len(verdicts))
                self.engine.deliver()
                missing = waiting
        return [verdicts[key] if key else _NO_VALUE for key in keys]

    def _judged(self, shards: list[list[Question]]) -> Iterator[tuple[int, list[Verdict]]]:
        """Other kinds of judge have limits, keys or state that must stay in one process."""
        judge = self.judge
        if self.workers and judge.is_picklable and len(shards) > 1:
            return self.workers.each(f"judge {judge.file.title}", Judging(judge), shards)
        return enumerate(map(self._judge_under_cap, shards))

    @property
    def _shard_size(self) -> int:
        size = self.judge.questions_per_shard
        return min(size, _PRICED_SHARD) if self.judge.file.price_per_call else size

    def _judge_under_cap(self, shard: list[Question]) -> list[Verdict]:
        if price := self.judge.file.price_per_call:
            calls = sum(len(self.judge.parts(question)) for question in shard)
            self.engine.desk.ledger.charge(self.judge.file.title, price * calls)
        return self.judge.judge(shard)

    def _stop_if_failing(self, failures: Counter[str], tried: int) -> None:
        if is_nearly_all(failures.total(), tried):
            raise AdversemError(
                f"Nearly everything fails: {self.judge.file.title} gave no verdict on "
                f"{failures.total():,} of {counted(tried, 'sentence')}, mostly because "
                f"{failures.most_common(1)[0][0]}. Check the judge and its settings."
            )


def _failed_calls(verdicts: Iterable[Verdict]) -> list[str]:
    """A reply that holds no verdict is the judge's own doing, and belongs in the report."""
    failed = (v for v in verdicts if v.reason and v.reason not in UNREADABLE_REASONS)
    return [verdict.explanation for verdict in failed]


_FILE = "llm/asking.json"
# Batches take their time, but live answers that are older than this are no longer fresh.
_RESUMABLE_FOR = timedelta(hours=20)


class _Round(Versioned):
    """One round of `--afresh`, whose name salts the cache keys of the judges that may vary.

    The run keeps the latest. So a round that is cut short is resumed, and a later command that adds
    a judge goes on using the newest answers.
    """

    name: str = Field(default_factory=lambda: uuid4().hex)
    began: AwareDatetime = Field(default_factory=lambda: datetime.now(UTC))
    is_finished: bool = False


def round_of_asking(run: Run | None, settings: Settings, is_dry: bool = False) -> str:
    """The name that their questions carry; empty if the run never asked afresh."""
    latest = run and read_record(run.store, _FILE, _Round)
    if not settings.evaluate.afresh:
        return latest.name if latest else ""
    if settings.llm.delivery == "replay":
        raise AdversemError("--afresh and --replay exclude each other. Give one.")
    if latest and not latest.is_finished:
        if settings.llm.delivery != "live" or datetime.now(UTC) - latest.began < _RESUMABLE_FOR:
            return latest.name
    new = _Round()
    if run and not is_dry:
        run.store.write(_FILE, new.model_dump_json().encode())
    return new.name


def finish_round(run: Run) -> None:
    if (latest := read_record(run.store, _FILE, _Round)) and not latest.is_finished:
        latest.is_finished = True
        run.store.write(_FILE, latest.model_dump_json().encode())
