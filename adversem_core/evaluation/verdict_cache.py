"""The verdict cache: a judge is asked only what the run has not stored, unless `--afresh` is given."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from uuid import uuid4

from pydantic import AwareDatetime, Field

from adversem_core.config.settings import Settings
from adversem_core.errors import AdversemError, Paused
from adversem_core.hashing import content_key
from adversem_core.judges.answers import UNREADABLE_REASONS
from adversem_core.judges.base import Judge
from adversem_core.judges.verdicts import WAITING, Question, Verdict, make_unanswered
from adversem_core.llm.engine import Engine
from adversem_core.progress import track
from adversem_core.store.base import Versioned, read_record
from adversem_core.store.run import RunFolder
from adversem_core.store.work import WorkCache
from adversem_core.subsets import is_nearly_all, split_into_groups
from adversem_core.text.formatting import format_count
from adversem_core.workers import JudgeTask, Workers

# A shard is paid for whole, so a small one stops nearer to the cost cap.
_PRICED_SHARD_SIZE = 16
NO_VALUE = make_unanswered("the row has no value in a column that the judge reads")
_ROUND_FILE = "llm/asking.json"
# A round of live calls is resumed only for this long. A round of batches is always resumed.
_RESUMABLE_FOR = timedelta(hours=20)


@dataclass(frozen=True)
class CachedJudge:
    """Wraps a judge so that verdicts come from the cache, and new ones are saved shard by shard."""

    judge: Judge
    cache: WorkCache[Verdict]
    engine: Engine
    workers: Workers | None = None

    def ask(
        self, questions: Sequence[Question | None], must_work: bool = False, is_tracked: bool = True
    ) -> list[Verdict]:
        """Return a verdict for each question, calling the judge only for those that are not cached.

        With *must_work*, an LLM judge whose calls nearly all fail stops the run. Without *is_tracked*,
        the caller shows the progress.
        """
        keys = [make_verdict_key(self.judge, each) if each else None for each in questions]
        by_key = {key: each for key, each in zip(keys, questions, strict=True) if key and each}
        verdicts = self.cache.fetch(filter(self.cache.is_done, by_key))
        missing = sorted(
            (key for key in by_key if key not in verdicts),
            key=lambda key: sum(map(len, (by_key[key].claim, *by_key[key].evidence))),
        )
        failures = Counter[str]()
        bar = track(f"evaluate {self.judge.file.title}", len(missing))
        with bar if is_tracked else nullcontext(lambda _: None) as advance:
            while missing:
                waiting, shards = [], split_into_groups(missing, self._shard_size)
                batches = [[by_key[key] for key in shard] for shard in shards]
                for index, made in self._judge_shards(batches):
                    given = dict(zip(shards[index], made, strict=True))
                    waiting += [key for key in given if given[key] is WAITING]
                    ended = {key: each for key, each in given.items() if each is not WAITING}
                    self.cache.add(ended, failed={k for k in ended if not ended[k].is_answered})
                    verdicts |= ended
                    advance(len(ended))
                    failures.update(_list_call_failures(ended.values()))
                    if must_work and not waiting and self.judge.calls_llm:
                        self._stop_if_failing(failures, len(verdicts))
                self.engine.deliver()
                missing = waiting
        return [verdicts[key] if key else NO_VALUE for key in keys]

    def _judge_shards(self, shards: list[list[Question]]) -> Iterator[tuple[int, list[Verdict]]]:
        """Yield each shard's index and verdicts, from the workers if the judge can be pickled.

        Other judges have limits, keys or state that must stay in one process.
        """
        judge = self.judge
        if self.workers and judge.is_picklable and len(shards) > 1:
            return self.workers.map_unordered(f"judge {judge.file.title}", JudgeTask(judge), shards)
        return enumerate(judge_under_cap(judge, self.engine, shard) for shard in shards)

    @property
    def _shard_size(self) -> int:
        size = self.judge.questions_per_shard
        return min(size, _PRICED_SHARD_SIZE) if self.judge.file.price_per_call else size

    def _stop_if_failing(self, failures: Counter[str], tried: int) -> None:
        if is_nearly_all(failures.total(), tried):
            raise AdversemError(
                f"Nearly everything fails: {self.judge.file.title} gave no verdict on "
                f"{failures.total():,} of {format_count(tried, 'sentence')}, mostly because "
                f"{failures.most_common(1)[0][0]}. Check the judge and its settings."
            )


def judge_under_cap(judge: Judge, engine: Engine, questions: Sequence[Question]) -> list[Verdict]:
    """Return the judge's verdicts, having charged its price per call against the cost cap."""
    if price := judge.file.price_per_call:
        calls = sum(len(judge.split_into_chunks(question)) for question in questions)
        engine.tracker.ledger.charge(judge.file.title, price * calls)
    return judge.judge(questions)


def open_verdict_cache(run: RunFolder) -> WorkCache[Verdict]:
    """Return the run's cache of verdicts, which is stored under `work/verdicts/`."""
    return WorkCache(run.store, "verdicts", Verdict)


def make_verdict_key(judge: Judge, question: Question) -> str:
    """Return the cache key of a verdict: a hash of the judge's key and the whole question.

    The question's salt differs for a repeated question, and for each round of `--afresh`.
    """
    extras = (question.extras, question.reply_to) if judge.reads_question else question.extras
    return content_key(judge.key, question.claim, question.evidence, extras, question.salt)


def find_uncached(
    cache: WorkCache[Verdict] | None, judge: Judge, questions: Iterable[Question | None]
) -> list[Question]:
    """Return the questions that have no cached verdict from *judge*, without duplicates."""
    asked = dict.fromkeys(filter(None, questions))
    return [each for each in asked if not (cache and cache.is_done(make_verdict_key(judge, each)))]


def _list_call_failures(verdicts: Iterable[Verdict]) -> list[str]:
    """Return why each failed call failed. An unreadable reply is a finding, and is not counted."""
    failed = (v for v in verdicts if v.reason and v.reason not in UNREADABLE_REASONS)
    return [verdict.explanation for verdict in failed]


class _Round(Versioned):
    """One round of `--afresh`, whose name salts the cache keys of the judges that may vary.

    The run stores the latest round. So an interrupted round is resumed, and a later command that
    adds a judge still uses the newest answers.
    """

    name: str = Field(default_factory=lambda: uuid4().hex)
    began: AwareDatetime = Field(default_factory=lambda: datetime.now(UTC))
    is_finished: bool = False


def choose_round_salt(run: RunFolder | None, settings: Settings, is_dry: bool = False) -> str:
    """Return the salt for verdict keys, starting a round if `--afresh` needs one.

    It is empty if the run has never used `--afresh`.
    """
    latest = run and read_record(run.store, _ROUND_FILE, _Round)
    if not settings.evaluate.afresh:
        return latest.name if latest else ""
    if settings.llm.delivery == "replay":
        raise AdversemError("--afresh and --replay exclude each other. Give one.")
    if latest and not latest.is_finished:
        if settings.llm.delivery != "live" or datetime.now(UTC) - latest.began < _RESUMABLE_FOR:
            return latest.name
    new = _Round()
    if run and not is_dry:
        run.store.write(_ROUND_FILE, new.model_dump_json().encode())
    return new.name


@contextmanager
def finish_round_on_error(run: RunFolder, settings: Settings) -> Iterator[None]:
    """Finish a live round that fails: by the time the fault is fixed, its answers may be stale."""
    try:
        yield
    except Paused:
        raise
    except AdversemError:
        if settings.evaluate.afresh and settings.llm.delivery == "live":
            finish_round(run)
        raise


def finish_round(run: RunFolder) -> None:
    """Mark the latest round of `--afresh` as finished, so that the next one asks everything again."""
    if (latest := read_record(run.store, _ROUND_FILE, _Round)) and not latest.is_finished:
        latest.is_finished = True
        run.store.write(_ROUND_FILE, latest.model_dump_json().encode())
