"""All that one judge is asked: the obvious pairs, the dev claims, the test, and a sample again."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from itertools import count
from typing import Any

from adversem_core.analysis.trials import judge_merges
from adversem_core.config.settings import Settings
from adversem_core.errors import AdversemError
from adversem_core.evaluation.eval_set import Exam, Item
from adversem_core.evaluation.verdict_cache import Asker, verdict_key
from adversem_core.ingest.families import text_key
from adversem_core.judges.answers import void_misread_scores
from adversem_core.judges.base import Judge
from adversem_core.judges.first_check import BrokenJudge, FirstCheck, checked, obvious_questions
from adversem_core.judges.function_process import RAISED
from adversem_core.judges.judge_file import TRAINED_JUDGES
from adversem_core.judges.verdicts import (
    DEFAULT_THRESHOLD,
    Answers,
    Question,
    Verdict,
    drop_confidences,
    fit_threshold,
)
from adversem_core.labels import Label
from adversem_core.progress import tell
from adversem_core.records import Claim, Prediction


@dataclass(frozen=True)
class Questionnaire:
    """The questions for one judge. None stands for a row that lacks a column which it reads."""

    obvious: list[Question]
    dev: list[Question | None]
    test: list[Question | None]
    #: By place in the test.
    repeated: dict[int, Question | None]

    @classmethod
    def of(cls, judge: Judge, exam: Exam, asking: str) -> "Questionnaire":
        columns, first = judge.columns, asking if judge.may_vary else ""
        places = exam.places_to_repeat if judge.may_vary else ()
        return cls(
            obvious_for(judge, exam.claims, exam.settings, asking),
            [item.question(columns, first) for item in exam.dev if judge.file.threshold == "dev"],
            [item.question(columns, first) for item in exam.items],
            {place: exam.items[place].question(columns, f"{first}/2") for place in places},
        )

    @property
    def questions(self) -> list[Question]:
        everything = (*self.obvious, *self.dev, *self.test, *self.repeated.values())
        return list(dict.fromkeys(filter(None, everything)))


def obvious_for(
    judge: Judge, claims: Sequence[Claim], settings: Settings, asking: str
) -> list[Question]:
    is_checked = settings.evaluate.first_check and judge.file.name not in TRAINED_JUDGES
    rows = (Item(c).question(judge.columns, asking if judge.may_vary else "") for c in claims)
    example = next(filter(None, rows), None)
    return obvious_questions(example) if is_checked and judge.takes_any_question and example else []


def first_check(asker: Asker, obvious: Sequence[Question]) -> FirstCheck | None:
    """Raise if the judge is broken, though never on kept answers or on one spell of errors alone."""
    if not obvious:
        return None
    judge = asker.judge

    def salt(attempt: int) -> list[Question]:
        return [replace(q, asking=f"{q.asking}/check{attempt}") if attempt else q for q in obvious]

    def is_kept(attempt: int) -> bool:
        return any(asker.cache.is_done(verdict_key(judge, each)) for each in salt(attempt))

    latest = next(attempt for attempt in count() if not is_kept(attempt + 1))
    was_kept, verdicts = is_kept(latest), asker.ask(salt(latest), must_work=True)
    try:
        return checked(judge, verdicts)
    except BrokenJudge:
        # A server, or a file that a function reads, may have been mended since it last answered.
        may_differ = was_kept or any(verdict.reason == RAISED for verdict in verdicts)
        if not (judge.may_vary and may_differ and judge.delivery == "live"):
            raise
    return checked(judge, asker.ask(salt(latest + 1)))


def _without_confidences(judge: Judge, verdicts: list[Verdict]) -> list[Verdict]:
    """Return *verdicts* itself, unless their scores are no chance of support."""
    if judge.output_labels:
        return verdicts
    return void_misread_scores(drop_confidences(verdicts))


def examine(asker: Asker, exam: Exam, asking: str) -> tuple[list[Prediction], dict[str, Any]]:
    """A prediction for each of the exam's items, and what the manifest says of the judge."""
    judge, items = asker.judge, exam.items
    to_ask = Questionnaire.of(judge, exam, asking)
    check, threshold = first_check(asker, to_ask.obvious), judge.file.set_threshold
    if judge.comes_in_batches:  # each round may take a day, so the rest go in one
        asker.ask(to_ask.questions, must_work=True)
    if to_ask.dev:
        threshold = _tune_threshold(
            judge, exam.dev, _without_confidences(judge, asker.ask(to_ask.dev))
        )
    given = asker.ask(to_ask.test, must_work=True)
    if (verdicts := _without_confidences(judge, given)) is not given:
        tell(
            f"  evaluate: {judge.file.title}: its scores are no chance of support, so are left out"
        )
        threshold = None
    judge.rest()  # so that it remembers no first answer
    again = {n: question for n, question in to_ask.repeated.items() if verdicts[n].is_answered}
    repeats = dict(zip(again, asker.ask(list(again.values())), strict=True))
    predictions = [
        make_prediction(judge, item, verdict, threshold, repeats.get(place))
        for place, (item, verdict) in enumerate(zip(items, verdicts, strict=True))
    ]
    details = {
        **judge.describe(),
        **_labels(judge, predictions),
        **_threshold(judge, verdicts, threshold),
        "claims_seen_in_training": _seen_in_training(judge, items),
        "is_remote": judge.is_remote,
        "cost_usd": _cost(judge, list(dict(zip(to_ask.test, verdicts, strict=True)).values())),
        "first_check": check and asdict(check),
    }
    _warn(judge, check, verdicts)
    return predictions, details


def _tune_threshold(judge: Judge, dev: Sequence[Item], verdicts: Sequence[Verdict]) -> float | None:
    scored = sum(verdict.score is not None for verdict in verdicts)
    if not scored and any(verdict.is_answered for verdict in verdicts):
        return None  # it gives labels alone
    if (threshold := fit_threshold(pair_with_labels(dev, verdicts))) is None:
        failed = [verdict.explanation for verdict in verdicts if not verdict.is_answered]
        raise AdversemError(
            f"{judge.file.title} scored too few dev claims to choose a threshold"
            f"{f', as {failed[0]}' if failed else ''}. Mend that, or set the threshold to a number."
        )
    tell(f"  evaluate: {judge.file.title}: threshold {threshold:.3g}, from {scored:,} dev claims")
    return threshold


def pair_with_labels(items: Sequence[Item], verdicts: Sequence[Verdict]) -> Answers:
    """Return the verdict on each labelled item, with its true label."""
    labels = ((item.variant or item.claim).label for item in items)
    return [(label, verdict) for label, verdict in zip(labels, verdicts, strict=True) if label]


def make_prediction(
    judge: Judge,
    item: Item,
    verdict: Verdict,
    threshold: float | None,
    second: Verdict | None = None,
) -> Prediction:
    """Return the row for *verdict*. *second* is the answer to the same question asked again."""
    return Prediction(
        judge.file.title,
        item.claim.claim_id,
        item.variant_id,
        verdict.decided(threshold),
        verdict.score,
        reason=verdict.reason,
        evidence_cut=verdict.evidence_cut,
        detail=verdict.detail,
        seconds=verdict.seconds,
        asked_twice=second is not None,
        second_prediction=second.decided(threshold) if second else None,
        chunks=verdict.chunks,
        propositions_cut=verdict.propositions_cut,
    )


def _labels(judge: Judge, predictions: Sequence[Prediction]) -> dict[str, Any]:
    given = {*judge.file.labels.values(), *(each.prediction for each in predictions)}
    labels = judge.describe().get("labels") or [label for label in Label if label in given]
    return {
        "labels": labels,
        "merges_labels": judge_merges(each.prediction for each in predictions),
    }


def _threshold(judge: Judge, verdicts: Sequence[Verdict], used: float | None) -> dict[str, Any]:
    if used is not None and any(verdict.score is not None for verdict in verdicts):
        return {
            "threshold": used,
            "threshold_from": "dev" if judge.file.threshold == "dev" else "set",
        }
    if any(verdict.is_only_a_score for verdict in verdicts):
        return {"threshold": DEFAULT_THRESHOLD, "threshold_from": "default"}
    return {"threshold": None, "threshold_from": None}


def _seen_in_training(judge: Judge, items: Sequence[Item]) -> int:
    trained_on = set(judge.training_record.get("claim_keys", ()))
    shown = {text_key(example.claim) for example in judge.file.examples}
    learnt = {i.claim.claim_id for i in items if not i.variant and text_key(i.text) in trained_on}
    return len(learnt | {i.claim.claim_id for i in items if shown and text_key(i.text) in shown})


def _cost(judge: Judge, verdicts: Sequence[Verdict]) -> float | None:
    costs = [cost for cost in map(judge.cost, verdicts) if cost is not None]
    return sum(costs) if costs else None


def _warn(judge: Judge, check: FirstCheck | None, verdicts: Sequence[Verdict]) -> None:
    name, failed = judge.file.title, [verdict for verdict in verdicts if not verdict.is_answered]
    if check and check.is_weak:
        tell(f"  evaluate: {name} is right on only {check.right} of {check.asked} obvious pairs")
    if failed:
        reason = Counter(verdict.reason for verdict in failed).most_common(1)[0][0]
        example = next(verdict for verdict in failed if verdict.reason == reason)
        tell(
            f"  evaluate: {name} left {len(failed):,} of {len(verdicts):,} unanswered, mostly "
            f"because {ascii(example.explanation)[1:-1]}"
        )
