"""Evaluating one judge: the first check, threshold tuning on dev, the test, and a repeated sample."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from itertools import count
from typing import Any, NamedTuple

from adversem_core.amr.discourse import AnswerSplitter
from adversem_core.analysis.trials import find_lacking_label, has_two_way_verdicts
from adversem_core.config.settings import Settings
from adversem_core.errors import AdversemError
from adversem_core.evaluation.eval_set import EvalItem, EvalSet
from adversem_core.evaluation.verdict_cache import CachedJudge, make_verdict_key
from adversem_core.ingest.splits import hash_text
from adversem_core.judges.answers import void_scores_on_wrong_scale
from adversem_core.judges.base import Judge
from adversem_core.judges.by_sentence import (
    AnswerVerdict,
    QuestionPlan,
    StatementVerdict,
    spread_verdict,
)
from adversem_core.judges.first_check import (
    BrokenJudge,
    FirstCheck,
    make_obvious_questions,
    score_first_check,
)
from adversem_core.judges.function import RAISED
from adversem_core.judges.judge_file import TRAINED_JUDGES
from adversem_core.judges.verdicts import (
    DEFAULT_THRESHOLD,
    LabelledVerdicts,
    Question,
    Verdict,
    drop_confidences,
    find_commonest_failure,
    fit_threshold,
)
from adversem_core.labels import Label
from adversem_core.progress import log_progress
from adversem_core.records import Claim, Prediction, SentencePrediction


@dataclass(frozen=True)
class JudgeQuestions:
    """All the questions for one judge."""

    obvious: list[Question]
    dev: QuestionPlan
    test: QuestionPlan
    #: The items that are asked twice, by their index in the test.
    repeated: dict[int, Question | None]
    again: QuestionPlan
    finds: QuestionPlan

    @classmethod
    def from_eval_set(cls, judge: Judge, eval_set: EvalSet, salt: str) -> "JudgeQuestions":
        """Build the questions for *judge*. *salt* applies only if its answers may vary."""
        columns, first = judge.columns, salt if judge.may_vary else ""
        indices = eval_set.indices_to_repeat if judge.may_vary else ()
        dev = eval_set.dev if judge.file.threshold == "dev" else []
        repeated = {n: eval_set.items[n].to_question(columns, f"{first}/2") for n in indices}
        plan = partial(plan_items, judge, splitter=eval_set.splitter, salt=salt)
        return cls(
            list_first_check_questions(judge, eval_set.claims, eval_set.settings, salt),
            plan(dev),
            plan(eval_set.items),
            repeated,
            QuestionPlan(judge, list(repeated.values()), eval_set.splitter),
            plan(eval_set.finds if judge.takes_any_question else ()),
        )

    @property
    def questions(self) -> list[Question]:
        """Every question, without duplicates."""
        plans = (self.dev, self.test, self.again, self.finds)
        everything = (*self.obvious, *(each for plan in plans for each in plan.questions))
        return list(dict.fromkeys(filter(None, everything)))


def plan_items(
    judge: Judge, items: Sequence[EvalItem], splitter: AnswerSplitter, salt: str
) -> QuestionPlan:
    """Return the plan for asking *judge* about *items*. *salt* applies only if its answers may vary."""
    questions = [item.to_question(judge.columns, salt if judge.may_vary else "") for item in items]
    return QuestionPlan(judge, questions, splitter)


def ask_about_finds(
    cached: CachedJudge,
    finds: Sequence[EvalItem],
    splitter: AnswerSplitter,
    salt: str,
    threshold: float | None,
) -> list[Prediction]:
    """Return the judge's prediction on each find, if it can answer new questions."""
    if not (finds and (judge := cached.judge).takes_any_question):
        return []
    plan = plan_items(judge, finds, splitter, salt)
    verdicts = plan.combine(cached.ask(plan.questions))
    return [make_prediction(judge, i, v, threshold) for i, v in zip(finds, verdicts, strict=True)]


class JudgeResults(NamedTuple):
    """One judge's rows for the two tables of predictions, and its details for the manifest."""

    predictions: list[Prediction]
    by_sentence: list[SentencePrediction]
    details: dict[str, Any]


def evaluate_judge(cached: CachedJudge, eval_set: EvalSet, salt: str) -> JudgeResults:
    """Return the judge's predictions on each item of *eval_set*, and on its statements."""
    judge, items = cached.judge, eval_set.items
    to_ask = JudgeQuestions.from_eval_set(judge, eval_set, salt)
    check, threshold = run_first_check(cached, to_ask.obvious), judge.file.fixed_threshold
    if judge.is_batched:  # each round may take a day, so the rest go in one
        cached.ask(to_ask.questions, must_work=True)
    if to_ask.dev.questions:
        on_dev = _drop_unusable_scores(judge, cached.ask(to_ask.dev.questions))
        threshold = _tune_threshold(judge, eval_set.dev, to_ask.dev.combine(on_dev))
    given = cached.ask(to_ask.test.questions, must_work=True)
    if (usable := _drop_unusable_scores(judge, given)) is not given:
        log_progress(
            f"  evaluate: {judge.file.title}: its scores are not probabilities of support, so they "
            "are ignored"
        )
        threshold = None
    verdicts = to_ask.test.combine(usable)
    judge.close()  # so that a stateful judge cannot remember its first answers
    again = {n: question for n, question in to_ask.repeated.items() if verdicts[n].is_answered}
    plan = QuestionPlan(judge, list(again.values()), eval_set.splitter)
    repeats = dict(zip(again, plan.combine(cached.ask(plan.questions)), strict=True))
    predictions = [
        make_prediction(judge, item, verdict, threshold, repeats.get(index))
        for index, (item, verdict) in enumerate(zip(items, verdicts, strict=True))
    ]
    by_sentence = [
        row
        for item, verdict in zip(items, verdicts, strict=True)
        for row in _list_sentence_predictions(judge, item, verdict, threshold, eval_set.splitter)
    ]
    details = {
        **judge.describe(),
        **_describe_labels(judge, items, predictions),
        **_describe_threshold(judge, verdicts, threshold),
        "scale": judge.file.scale,
        "by_sentence": judge.by_sentence,
        "claims_seen_in_training": _count_seen_in_training(judge, items),
        "is_remote": judge.is_remote,
        "cost_usd": _sum_costs(judge, usable),
        "first_check": check and asdict(check),
    }
    _warn(judge, check, verdicts)
    return JudgeResults(predictions, by_sentence, details)


def list_first_check_questions(
    judge: Judge, claims: Sequence[Claim], settings: Settings, salt: str
) -> list[Question]:
    """Return the obvious pairs as questions for *judge*, or none if it skips the first check."""
    is_checked = settings.evaluate.first_check and judge.file.name not in TRAINED_JUDGES
    is_checked = is_checked and judge.may_be_misread
    rows = (EvalItem(c).to_question(judge.columns, salt if judge.may_vary else "") for c in claims)
    example = next(filter(None, rows), None)
    return make_obvious_questions(example) if is_checked and example else []


def run_first_check(cached: CachedJudge, obvious: Sequence[Question]) -> FirstCheck | None:
    """Run the first check, and raise `BrokenJudge` if it fails.

    A live judge that may vary gets a second try if it failed on cached answers or raised errors.
    """
    if not obvious:
        return None
    judge = cached.judge

    def add_salt(attempt: int) -> list[Question]:
        return [replace(q, salt=f"{q.salt}/check{attempt}") if attempt else q for q in obvious]

    def is_cached(attempt: int) -> bool:
        return any(
            cached.cache.is_done(make_verdict_key(judge, each)) for each in add_salt(attempt)
        )

    latest = next(attempt for attempt in count() if not is_cached(attempt + 1))
    was_cached, verdicts = is_cached(latest), cached.ask(add_salt(latest), must_work=True)
    try:
        return score_first_check(judge, verdicts)
    except BrokenJudge:
        # A server, or a file that a function reads, may have been fixed since it last answered.
        may_differ = was_cached or any(verdict.reason == RAISED for verdict in verdicts)
        if not (judge.may_vary and may_differ and judge.delivery == "live"):
            raise
    return score_first_check(judge, cached.ask(add_salt(latest + 1)))


def _drop_unusable_scores(judge: Judge, verdicts: list[Verdict]) -> list[Verdict]:
    """Return *verdicts* itself, or a copy without the scores that are confidences or on a wrong scale."""
    if judge.output_labels:
        return verdicts
    return void_scores_on_wrong_scale(drop_confidences(verdicts))


def _tune_threshold(
    judge: Judge, dev: Sequence[EvalItem], verdicts: Sequence[Verdict]
) -> float | None:
    scored = sum(verdict.score is not None for verdict in verdicts)
    if not scored and any(verdict.is_answered for verdict in verdicts):
        return None  # it gives labels alone
    if (threshold := fit_threshold(pair_with_labels(dev, verdicts))) is None:
        failed = [verdict.explanation for verdict in verdicts if not verdict.is_answered]
        raise AdversemError(
            f"{judge.file.title} scored too few dev claims to choose a threshold"
            f"{f', as {failed[0]}' if failed else ''}. Fix that, or set the threshold to a number."
        )
    log_progress(
        f"  evaluate: {judge.file.title}: threshold {threshold:.3g}, from {scored:,} dev claims"
    )
    return threshold


def pair_with_labels(items: Sequence[EvalItem], verdicts: Sequence[Verdict]) -> LabelledVerdicts:
    """Return the verdict on each labelled item, with its true label."""
    labels = ((item.variant or item.claim).label for item in items)
    return [(label, verdict) for label, verdict in zip(labels, verdicts, strict=True) if label]


def make_prediction(
    judge: Judge,
    item: EvalItem,
    verdict: Verdict,
    threshold: float | None,
    second: Verdict | None = None,
) -> Prediction:
    """Return the row for *verdict*. *second* is the answer to the same question asked again."""
    return Prediction(
        judge.file.title,
        item.claim.claim_id,
        item.variant_id,
        verdict.decide(threshold),
        verdict.score,
        reason=verdict.reason,
        evidence_cut=verdict.evidence_cut,
        detail=verdict.detail,
        seconds=verdict.seconds,
        asked_twice=second is not None,
        second_prediction=second.decide(threshold) if second else None,
        chunks=verdict.chunks,
        propositions_cut=verdict.propositions_cut,
    )


def _list_sentence_predictions(
    judge: Judge,
    item: EvalItem,
    verdict: Verdict,
    threshold: float | None,
    splitter: AnswerSplitter,
) -> Iterator[SentencePrediction]:
    """Yield a row for each statement, if the judge read them apart or marked spans."""
    parts: Sequence[StatementVerdict] = ()
    if isinstance(verdict, AnswerVerdict):
        parts = verdict.statements
    elif verdict.spans is not None:
        whole, sentences = Question(item.text, item.evidence), splitter.split(item.text)
        parts = spread_verdict(whole, verdict, sentences, threshold)
    for each in parts:
        text, evidence = each.question.claim, each.question.evidence
        yield SentencePrediction(
            judge.file.title,
            item.claim.claim_id,
            item.variant_id,
            each.start,
            each.end,
            each.verdict.decide(threshold),
            each.verdict.score,
            text=None
            if text == item.text[each.start : each.end] or verdict.spans is not None
            else text,
            evidence=None if evidence == item.evidence else evidence,
        )


def _describe_labels(
    judge: Judge, items: Sequence[EvalItem], predictions: Sequence[Prediction]
) -> dict[str, Any]:
    given = {*judge.file.labels.values(), *(each.prediction for each in predictions)}
    declared, truth = judge.describe().get("labels"), ((i.variant or i.claim).label for i in items)
    scored = zip(truth, (each.prediction for each in predictions), strict=True)
    return {
        "labels": declared or [label for label in Label if label in given],
        # A model that has a label and never gives it is wrong, not two-way.
        "lacks_label": None if declared else find_lacking_label(scored),
        "merges_labels": has_two_way_verdicts(each.prediction for each in predictions),
    }


def _describe_threshold(
    judge: Judge, verdicts: Sequence[Verdict], used: float | None
) -> dict[str, Any]:
    if used is not None and any(verdict.score is not None for verdict in verdicts):
        return {
            "threshold": used,
            "threshold_from": "dev" if judge.file.threshold == "dev" else "set",
        }
    if any(verdict.is_only_a_score for verdict in verdicts):
        return {"threshold": DEFAULT_THRESHOLD, "threshold_from": "default"}
    return {"threshold": None, "threshold_from": None}


def _count_seen_in_training(judge: Judge, items: Sequence[EvalItem]) -> int:
    trained_on = set(judge.training_record.get("claim_keys", ()))
    shown = {hash_text(example.claim) for example in judge.file.examples}
    learnt = {i.claim.claim_id for i in items if not i.variant and hash_text(i.text) in trained_on}
    return len(learnt | {i.claim.claim_id for i in items if shown and hash_text(i.text) in shown})


def _sum_costs(judge: Judge, verdicts: Sequence[Verdict]) -> float | None:
    costs = [cost for cost in map(judge.compute_cost, verdicts) if cost is not None]
    return sum(costs) if costs else None


def _warn(judge: Judge, check: FirstCheck | None, verdicts: Sequence[Verdict]) -> None:
    name, failed = judge.file.title, [verdict for verdict in verdicts if not verdict.is_answered]
    if check and check.is_weak:
        log_progress(
            f"  evaluate: {name} is right on only {check.right} of {check.asked} obvious pairs"
        )
    if failed:
        example = find_commonest_failure(failed)
        log_progress(
            f"  evaluate: {name} left {len(failed):,} of {len(verdicts):,} unanswered, mostly "
            f"because {ascii(example.explanation)[1:-1]}"
        )
