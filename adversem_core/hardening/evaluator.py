"""Scoring a candidate judge on a sample, through the run's cache of verdicts."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from adversem_core.analysis.trials import Trial, put_on_one_scale, trials_of
from adversem_core.config.settings import Settings
from adversem_core.evaluation.eval_set import Item
from adversem_core.evaluation.load_judges import judges_from
from adversem_core.evaluation.predict import (
    first_check,
    make_prediction,
    obvious_for,
    pair_with_labels,
)
from adversem_core.evaluation.verdict_cache import Asker, find_uncached, verdict_key
from adversem_core.hardening.samples import Samples
from adversem_core.judges.answers import UNREADABLE_REASONS
from adversem_core.judges.base import Judge
from adversem_core.judges.judge_file import JudgeFile
from adversem_core.judges.verdicts import WAITING, Question, Verdict
from adversem_core.llm.calls import HARDENING, Call
from adversem_core.llm.engine import Engine
from adversem_core.store.work import WorkCache
from adversem_core.subsets import is_nearly_all

#: An example that makes the prompt too long, or the reply unreadable, has made the judge worse.
_ITS_OWN_DOING = (*UNREADABLE_REASONS, "the prompt is too long for the model")


@dataclass(frozen=True)
class SampleResult:
    """What one judge answered on one sample."""

    judge: Judge
    verdicts: list[Verdict]
    trials: list[Trial]
    threshold: float | None

    @property
    def unanswered(self) -> int:
        return sum(not verdict.is_answered for verdict in self.verdicts)

    def pair_with(self, other: "SampleResult") -> tuple[list[Trial], list[Trial]]:
        """Return both judges' trials on one scale, less the sentences on which a call failed."""
        ours, theirs = put_on_one_scale([self.trials, other.trials])
        both = enumerate(zip(self.verdicts, other.verdicts, strict=True))
        places = [place for place, verdicts in both if not any(map(_is_outage, verdicts))]
        return [ours[place] for place in places], [theirs[place] for place in places]


def _is_outage(verdict: Verdict) -> bool:
    return verdict.reason not in (None, *_ITS_OWN_DOING)


@dataclass(frozen=True)
class CandidateEvaluator:
    """Evaluates judges on the samples. If `is_dry`, it answers from the caches alone."""

    settings: Settings
    engine: Engine
    samples: Samples
    cache: WorkCache[Verdict]
    asking: str
    is_dry: bool
    #: The calls that a dry run would have made.
    pending_calls: dict[Call, None] = field(default_factory=dict)

    def load_judge(self, file: JudgeFile) -> Judge:
        """Return the judge that *file* describes, with its cost counted under hardening."""
        judge = judges_from([file], self.engine, self.samples.claims)[file.title]
        judge.step = HARDENING
        return judge

    def make_questions(self, judge: Judge, items: Iterable[Item]) -> list[Question | None]:
        """Return the question for each item, or None where it lacks a column that *judge* reads."""
        return [i.question(judge.columns, self.asking if judge.may_vary else "") for i in items]

    def send_together(self, asked: Iterable[tuple[Judge, Sequence[Question | None]]]) -> None:
        """Send all that can be asked now in one round of batches, as each may take a day."""
        if self.is_dry:
            return
        for judge, questions in asked:
            if judge.comes_in_batches:
                judge.judge(find_uncached(self.cache, judge, questions))
        self.engine.deliver()

    def check(self, judge: Judge) -> None:
        """Raise if *judge* fails the first check, which examples must not hide."""
        obvious = obvious_for(judge, self.samples.claims, self.settings, self.asking)
        if self.is_dry:
            self._look_up(judge, obvious)
        else:
            first_check(Asker(judge, self.cache, self.engine), obvious)

    def evaluate(
        self, judge: Judge, items: Sequence[Item], dev: SampleResult | None = None
    ) -> SampleResult:
        """Score *judge* on *items*, which choose its threshold unless its result on *dev* is given."""
        ask = self._look_up if self.is_dry else self._ask
        verdicts = ask(judge, self.make_questions(judge, items))
        answers = pair_with_labels(items, verdicts)
        threshold = dev.threshold if dev else judge.file.choose_threshold(answers)
        rows = (
            make_prediction(judge, i, v, threshold) for i, v in zip(items, verdicts, strict=True)
        )
        claims = {claim.claim_id: claim for claim in self.samples.claims}
        variants = {item.variant.variant_id: item.variant for item in items if item.variant}
        return SampleResult(judge, verdicts, trials_of(rows, claims, variants), threshold)

    def _ask(self, judge: Judge, questions: Sequence[Question | None]) -> list[Verdict]:
        verdicts = Asker(judge, self.cache, self.engine).ask(questions)
        faults = Counter(v.explanation for v in verdicts if _is_outage(v))
        if is_nearly_all(faults.total(), len(verdicts)):
            raise judge.file.error(
                f"there is no verdict on {faults.total():,} of {len(verdicts):,} sentences, mostly "
                f"because {faults.most_common(1)[0][0]}. Check the judge and its settings."
            )
        return verdicts

    def _look_up(self, judge: Judge, questions: Sequence[Question | None]) -> list[Verdict]:
        new = find_uncached(self.cache, judge, questions)
        parts = [part for question in new for part in judge.parts(question)]
        self.pending_calls.update(dict.fromkeys(judge.list_pending_calls(parts)))
        keys = [verdict_key(judge, question) if question else "" for question in questions]
        verdicts = self.cache.fetch(keys)
        verdicts.update(zip((verdict_key(judge, q) for q in new), judge.judge(new), strict=True))
        return [verdicts.get(key, WAITING) for key in keys]
