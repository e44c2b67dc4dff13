"""The samples that hardening uses, and scoring a candidate judge on them through the verdict cache."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from adversem_core.amr.discourse import load_splitter
from adversem_core.analysis.trials import (
    CONTROL,
    Part,
    Trial,
    build_trials,
    get_part,
    put_on_one_scale,
)
from adversem_core.attacks.catalogue import edits_answer
from adversem_core.config.settings import Settings, with_section
from adversem_core.errors import AdversemError
from adversem_core.evaluation.eval_set import EvalItem, EvalSet
from adversem_core.evaluation.load_judges import create_judges
from adversem_core.evaluation.predict import (
    list_first_check_questions,
    make_prediction,
    pair_with_labels,
    run_first_check,
)
from adversem_core.evaluation.verdict_cache import CachedJudge, find_uncached, make_verdict_key
from adversem_core.judges.answers import UNREADABLE_REASONS
from adversem_core.judges.base import Judge
from adversem_core.judges.by_sentence import QuestionPlan
from adversem_core.judges.judge_file import JudgeFile
from adversem_core.judges.verdicts import WAITING, Question, Verdict
from adversem_core.labels import Label
from adversem_core.llm.calls import HARDENING, Call
from adversem_core.llm.engine import Engine
from adversem_core.records import Claim, Split, Status, Variant
from adversem_core.store.run import CLAIMS, VARIANTS, RunFolder
from adversem_core.store.searches import read_finds
from adversem_core.store.work import WorkCache
from adversem_core.subsets import is_nearly_all

#: Reasons for no verdict that count against the judge, since its examples may have caused them.
_JUDGE_AT_FAULT = (*UNREADABLE_REASONS, "the prompt is too long for the model")


@dataclass(frozen=True)
class Samples:
    """The sentences of each split: train gives the examples, dev chooses, and test only measures."""

    #: All of the run's claims.
    claims: list[Claim]
    #: What may serve as an example, whether the judge is asked it or not: the train split's sound
    #: variants and finds, and in a run of real answers those answers too.
    pool: list[EvalItem]
    train: list[EvalItem]
    dev: list[EvalItem]
    test: list[EvalItem]

    def select_examples(self, trials: Iterable[Trial]) -> list[Trial]:
        """Return the trials on sentences of the pool."""
        ids = {(item.claim.claim_id, item.variant_id) for item in self.pool}
        return [trial for trial in trials if trial.sentence_id in ids]

    @classmethod
    def from_run(cls, run: RunFolder, settings: Settings) -> "Samples":
        """Sample the run's sound variants and their claims, or raise if a split has too few."""
        run.require_finished("generate")
        claims = list(run.read(CLAIMS))
        _require_families_apart(claims)
        usable = {claim.claim_id: claim for claim in _select_main_part(claims)}
        variants = [v for v in run.read(VARIANTS) if v.claim_id in usable and _is_sound_attack(v)]
        every = [EvalItem(usable[variant.claim_id], variant) for variant in variants]

        def sample(split: Split, per_attack: int | str | None) -> list[EvalItem]:
            if not any(item.claim.split is split for item in every):
                raise AdversemError(
                    f"The {split} split of {run.location} has no variant with a sound label, and "
                    "harden needs some in train, dev and test. Use a run with more labelled claims."
                )
            narrowed = with_section(settings, "evaluate", split=split, per_attack=per_attack)
            return EvalSet.from_claims(list(usable.values()), variants, narrowed, tunes=False).items

        train, dev = (
            sample(split, settings.harden.per_attack) for split in (Split.TRAIN, Split.DEV)
        )
        if len(set(map(is_item_supported, dev))) < 2:
            raise AdversemError(
                "To choose examples, the dev split needs supported sentences and others, and it "
                "has one kind. Give more claims, or raise ingest.dev_share."
            )
        # A good judge fails on real errors, and hardly on made ones.
        if any(edits_answer(variant.attack) for variant in variants):
            every += [EvalItem(c) for c in usable.values() if c.label and c.statements != 0]
        finds = read_finds(run, claims, Split.TRAIN)
        found = [EvalItem(usable[each.claim_id], each) for each in finds if each.claim_id in usable]
        pool = [item for item in every if item.claim.split is Split.TRAIN] + found
        # A failure is weighed by the verdict on its claim, so that is asked too.
        train = list(dict.fromkeys([*train, *(EvalItem(each.claim) for each in found), *found]))
        return cls(claims, pool, train, dev, sample(Split.TEST, settings.evaluate.per_attack))


def get_item_label(item: EvalItem) -> Label:
    """Return the label of a sampled sentence, which always has one."""
    label = (item.variant or item.claim).label
    assert label, "only labelled sentences are sampled"
    return label


def is_item_supported(item: EvalItem) -> bool:
    """Tell whether a sampled sentence is labelled as supported."""
    return get_item_label(item) is Label.SUPPORTS


def _is_sound_attack(variant: Variant) -> bool:
    is_labelled = variant.status is Status.KEPT and variant.label is not None
    return is_labelled and variant.is_sound and variant.attack != CONTROL


def _select_main_part(claims: Sequence[Claim]) -> list[Claim]:
    """Return the claims with gold evidence or with selected evidence, whichever are more.

    As in the report, the two are never pooled.
    """
    gold, selected = ([c for c in claims if get_part(c) is p] for p in (Part.GOLD, Part.SELECTED))
    return max(gold, selected, key=len)


def _require_families_apart(claims: Sequence[Claim]) -> None:
    splits: dict[str, Split] = {}
    for claim in claims:
        if (other := splits.setdefault(claim.family_id, claim.split)) is not claim.split:
            raise AdversemError(
                f"The family of claim {claim.claim_id} is in the {claim.split} split and in "
                f"{other}. Ingest the dataset into a new run folder."
            )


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
    return verdict.reason not in (None, *_JUDGE_AT_FAULT)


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
        judge = create_judges([file], self.engine, self.samples.claims)[file.title]
        judge.step = HARDENING
        return judge

    def make_questions(self, judge: Judge, items: Iterable[EvalItem]) -> list[Question | None]:
        """Return the question for each item, or None where it lacks a column that *judge* reads."""
        return [i.to_question(judge.columns, self.asking if judge.may_vary else "") for i in items]

    def send_together(self, asked: Iterable[tuple[Judge, Sequence[Question | None]]]) -> None:
        """Send all that can be asked now in one round of batches, as each may take a day."""
        if self.is_dry:
            return
        for judge, questions in asked:
            if judge.is_batched:
                judge.judge(
                    find_uncached(self.cache, judge, self._plan(judge, questions).questions)
                )
        self.engine.deliver()

    def check(self, judge: Judge) -> None:
        """Raise if *judge* fails the first check, which examples must not hide."""
        obvious = list_first_check_questions(judge, self.samples.claims, self.settings, self.asking)
        if self.is_dry:
            self._look_up(judge, obvious)
        else:
            run_first_check(CachedJudge(judge, self.cache, self.engine), obvious)

    def evaluate(
        self, judge: Judge, items: Sequence[EvalItem], dev: SampleResult | None = None
    ) -> SampleResult:
        """Score *judge* on *items*, which choose its threshold unless its result on *dev* is given."""
        ask = self._look_up if self.is_dry else self._ask
        plan = self._plan(judge, self.make_questions(judge, items))
        verdicts = plan.combine(ask(judge, plan.questions))
        answers = pair_with_labels(items, verdicts)
        threshold = dev.threshold if dev else judge.file.choose_threshold(answers)
        rows = (
            make_prediction(judge, i, v, threshold) for i, v in zip(items, verdicts, strict=True)
        )
        claims = {claim.claim_id: claim for claim in self.samples.claims}
        variants = {item.variant.variant_id: item.variant for item in items if item.variant}
        return SampleResult(judge, verdicts, build_trials(rows, claims, variants), threshold)

    def _plan(self, judge: Judge, answers: Sequence[Question | None]) -> QuestionPlan:
        return QuestionPlan(judge, answers, load_splitter(self.settings.generate.spacy_model))

    def _ask(self, judge: Judge, questions: Sequence[Question | None]) -> list[Verdict]:
        verdicts = CachedJudge(judge, self.cache, self.engine).ask(questions)
        faults = Counter(v.explanation for v in verdicts if _is_outage(v))
        if is_nearly_all(faults.total(), len(verdicts)):
            raise judge.file.error(
                f"there is no verdict on {faults.total():,} of {len(verdicts):,} sentences, mostly "
                f"because {faults.most_common(1)[0][0]}. Check the judge and its settings."
            )
        return verdicts

    def _look_up(self, judge: Judge, questions: Sequence[Question | None]) -> list[Verdict]:
        new = find_uncached(self.cache, judge, questions)
        parts = [part for question in new for part in judge.split_into_chunks(question)]
        self.pending_calls.update(dict.fromkeys(judge.list_pending_calls(parts)))
        keys = [make_verdict_key(judge, question) if question else "" for question in questions]
        verdicts = self.cache.fetch(keys)
        verdicts.update(
            zip((make_verdict_key(judge, q) for q in new), judge.judge(new), strict=True)
        )
        return [verdicts.get(key, WAITING) for key in keys]
