"""Putting a sample to a judge and scoring it, through the run's verdicts and the engine."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from adversem_core.analysis.trials import Trial, put_on_one_scale, trials_of
from adversem_core.config.settings import Settings
from adversem_core.evaluation.eval_set import Item
from adversem_core.evaluation.load_judges import judges_from
from adversem_core.evaluation.predict import comes_in_batches, first_check, obvious_for
from adversem_core.evaluation.verdict_cache import Asker, verdict_cache, verdict_key
from adversem_core.hardening.samples import Samples, is_supported
from adversem_core.judges.answers import UNREADABLE_REASONS
from adversem_core.judges.base import Judge
from adversem_core.judges.judge_file import JudgeFile
from adversem_core.judges.prompted import PromptedJudge
from adversem_core.judges.thresholds import best_threshold
from adversem_core.judges.verdicts import WAITING, Question, Verdict
from adversem_core.llm.calls import HARDENING, Call
from adversem_core.llm.engine import Engine
from adversem_core.records import Prediction
from adversem_core.store.run import Run
from adversem_core.subsets import is_nearly_all

#: An example that makes the prompt too long, or the reply unreadable, has made the judge worse.
_ITS_OWN_DOING = (*UNREADABLE_REASONS, "the prompt is too long for the model")


@dataclass(frozen=True)
class Marks:
    """One judge on one sample."""

    judge: Judge
    verdicts: list[Verdict]
    trials: list[Trial]
    threshold: float | None

    @property
    def unanswered(self) -> int:
        return sum(not verdict.is_answered for verdict in self.verdicts)

    def pair_with(self, other: "Marks") -> tuple[list[Trial], list[Trial]]:
        """Return both judges' trials on one scale, less the sentences on which a call failed."""
        ours, theirs = put_on_one_scale([self.trials, other.trials])
        both = enumerate(zip(self.verdicts, other.verdicts, strict=True))
        places = [place for place, verdicts in both if not any(map(_is_outage, verdicts))]
        return [ours[place] for place in places], [theirs[place] for place in places]


def _is_outage(verdict: Verdict) -> bool:
    return verdict.reason not in (None, *_ITS_OWN_DOING)


class Sitting:
    def __init__(
        self, run: Run, settings: Settings, engine: Engine, samples: Samples, asking: str
    ) -> None:
        self.settings, self.engine, self.samples = settings, engine, samples
        self._cache, self._asking = verdict_cache(run), asking

    def judge_of(self, file: JudgeFile) -> Judge:
        judge = judges_from([file], self.engine, self.samples.claims)[file.title]
        if isinstance(judge, PromptedJudge):
            judge.step = HARDENING
        return judge

    def obvious(self, judge: Judge) -> list[Question]:
        return obvious_for(judge, self.samples.claims, self.settings, self._asking)

    def questions(self, judge: Judge, items: Iterable[Item]) -> list[Question | None]:
        return [i.question(judge.columns, self._asking if judge.may_vary else "") for i in items]

    def send_together(self, papers: Iterable[tuple[Judge, Sequence[Question | None]]]) -> None:
        """Each round of batches may take a day, so all that can be asked now goes in one."""
        for judge, questions in papers:
            if comes_in_batches(judge, self.settings):
                judge.judge(self._new(judge, questions))
        self.engine.deliver()

    def check(self, judge: Judge) -> None:
        """Raises if it is inverted, which examples must not paper over."""
        first_check(Asker(judge, self._cache, self.engine), self.obvious(judge))

    def sit(self, judge: Judge, items: Sequence[Item], dev: Marks | None = None) -> Marks:
        """Without the same judge's marks on *dev*, *items* are those that choose its threshold."""
        verdicts = self._ask(judge, self.questions(judge, items))
        threshold = dev.threshold if dev else _threshold(judge, items, verdicts)
        predictions = (
            Prediction(
                judge.file.title, i.claim.claim_id, i.variant_id, v.decided(threshold), v.score
            )
            for i, v in zip(items, verdicts, strict=True)
        )
        claims = {claim.claim_id: claim for claim in self.samples.claims}
        variants = {item.variant.variant_id: item.variant for item in items if item.variant}
        return Marks(judge, verdicts, trials_of(predictions, claims, variants), threshold)

    def _ask(self, judge: Judge, questions: Sequence[Question | None]) -> list[Verdict]:
        verdicts = Asker(judge, self._cache, self.engine).ask(questions)
        faults = Counter(v.explanation for v in verdicts if _is_outage(v))
        if is_nearly_all(faults.total(), len(verdicts)):
            raise judge.file.error(
                f"there is no verdict on {faults.total():,} of {len(verdicts):,} sentences, mostly "
                f"because {faults.most_common(1)[0][0]}. Check the judge and its settings."
            )
        return verdicts

    def _new(self, judge: Judge, questions: Iterable[Question | None]) -> list[Question]:
        asked = dict.fromkeys(filter(None, questions))
        return [each for each in asked if not self._cache.is_done(verdict_key(judge, each))]


class Rehearsal(Sitting):
    """A sitting that notes the calls that it would make, and answers only from the caches."""

    def __init__(
        self, run: Run, settings: Settings, engine: Engine, samples: Samples, asking: str
    ) -> None:
        super().__init__(run, settings, engine, samples, asking)
        self.calls: dict[Call, None] = {}

    def send_together(self, papers: Iterable[tuple[Judge, Sequence[Question | None]]]) -> None:
        pass

    def check(self, judge: Judge) -> None:
        self._ask(judge, self.obvious(judge))

    def _ask(self, judge: Judge, questions: Sequence[Question | None]) -> list[Verdict]:
        assert isinstance(judge, PromptedJudge), "only a hosted judge costs anything"
        new = self._new(judge, questions)
        parts = [part for question in new for part in judge.parts(question)]
        waiting = (p for p, v in zip(parts, judge.judge(parts), strict=True) if v is WAITING)
        self.calls |= dict.fromkeys(map(judge.call_for, waiting))
        keys = [verdict_key(judge, question) if question else "" for question in questions]
        verdicts = self._cache.fetch(keys)
        verdicts.update(zip((verdict_key(judge, q) for q in new), judge.judge(new), strict=True))
        return [verdicts.get(key, WAITING) for key in keys]


def _threshold(judge: Judge, items: Sequence[Item], verdicts: Sequence[Verdict]) -> float | None:
    if judge.file.threshold != "dev":
        return judge.file.set_threshold
    scored = ((v.score, i) for i, v in zip(items, verdicts, strict=True))
    return best_threshold((score, is_supported(i)) for score, i in scored if score is not None)
