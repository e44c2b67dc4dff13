"""Judging new answers as they are, with no run folder."""

import json
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from typing import Any, Self

from adversem_core.amr.discourse import AnswerSentence, load_splitter
from adversem_core.config.settings import Settings, with_section
from adversem_core.errors import AdversemError
from adversem_core.evaluation.eval_set import EvalItem
from adversem_core.evaluation.load_judges import read_judge_files
from adversem_core.evaluation.verdict_cache import NO_VALUE, judge_under_cap
from adversem_core.ingest.row_reader import MAX_CLAIM_CHARACTERS, NO_EVIDENCE, is_valid_unicode
from adversem_core.judges import judge_from_spec
from adversem_core.judges.by_sentence import AnswerVerdict, QuestionPlan, spread_verdict
from adversem_core.judges.first_check import (
    ConstantJudge,
    make_obvious_questions,
    score_first_check,
)
from adversem_core.judges.judge_file import OWN_JUDGES, JudgeFile
from adversem_core.judges.verdicts import Question, Verdict, drop_confidences, make_unanswered
from adversem_core.labels import Label
from adversem_core.llm.engine import open_engine
from adversem_core.progress import log_progress
from adversem_core.records import Claim, Split
from adversem_core.text.gathering import find_nearest_evidence
from adversem_core.text.language import is_foreign

NO_STATEMENT = "the answer makes no statement"


@dataclass(frozen=True, slots=True)
class CheckedSentence:
    """The verdict on the statement `answer[start:end]`."""

    start: int
    end: int
    #: None if the judge gave none, or judged the whole answer and did not say where it fails.
    prediction: Label | None
    #: The probability of support.
    score: float | None
    #: The statement as it reads alone.
    text: str
    #: What the judge read beside it.
    evidence: tuple[str, ...]

    @property
    def nearest_evidence(self) -> tuple[str, ...]:
        """The one or two sentences of `evidence` that are most like the statement."""
        return find_nearest_evidence(self.text, self.evidence)


@dataclass(frozen=True, slots=True)
class CheckedAnswer:
    """The verdict on an answer, and on each of its statements."""

    #: None if there is a `reason`.
    prediction: Label | None
    #: The probability of support: by sentence, that of the weakest statement.
    score: float | None = None
    sentences: tuple[CheckedSentence, ...] = ()
    #: Why there is no prediction: the answer makes no statement, or the judge gave no verdict.
    reason: str | None = None
    detail: str | None = None
    #: Whether it seems not to be English, so that every sentence but a question counts as a statement.
    is_foreign: bool = False


def read_judge_file(spec: str, settings: Settings) -> JudgeFile:
    """Return the judge file for *spec*, or raise if it needs a run."""
    if spec in OWN_JUDGES and spec != "base":
        raise AdversemError(f"No run is read here. Name a trained judge as hf:RUN/models/{spec}.")
    named = f"hf:{settings.train.base_model}" if spec == "base" else spec
    (file,) = read_judge_files(with_section(settings, "evaluate", judges=(named,)))
    if file.threshold == "dev":
        raise file.error(
            "its threshold is dev, which only a run can choose. Set it to a number, such as the one "
            "in that run's report."
        )
    return file


class Checker:
    """A judge that is ready for new answers. Get one from `load_judge`, and keep it for many.

    `close`, or the end of a `with` block, releases its model, process or connection.
    """

    def __init__(self, spec: str, settings: Settings) -> None:
        file = read_judge_file(spec, settings)
        if settings.llm.delivery in ("batch", "offline"):
            raise AdversemError(
                "Answers are checked at once, not in batches. Set llm.delivery to live."
            )
        with ExitStack() as stack:
            self._engine = stack.enter_context(open_engine(settings.llm))
            self._judge = stack.enter_context(judge_from_spec(file, self._engine))
            self._closing = stack.pop_all()
        self._splitter = load_splitter(settings.generate.spacy_model)
        self._is_tried = not (settings.evaluate.first_check and self._judge.may_be_misread)
        self._gives_confidences = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: Any) -> None:
        self._closing.__exit__(*error)

    def close(self) -> None:
        """Release the judge."""
        self._closing.close()

    def check(self, answer: str, passages: str | Sequence[str], **columns: Any) -> CheckedAnswer:
        """Judge *answer* against *passages*. *columns* are what else the judge reads, such as `question`."""
        evidence = (passages,) if isinstance(passages, str) else tuple(passages)
        if not all(
            isinstance(text, str) and is_valid_unicode(text) for text in (answer, *evidence)
        ):
            raise AdversemError("The answer and each passage must be text, in valid Unicode.")
        if len(answer) > MAX_CLAIM_CHARACTERS:
            raise AdversemError(
                f"The answer is over {MAX_CLAIM_CHARACTERS:,} characters. Check it in parts."
            )
        extras = json.dumps(columns, default=str)
        claim = Claim("", "", Split.TEST, answer.strip(), evidence, None, extras=extras)
        return self.check_claims([claim], [len(answer) - len(answer.lstrip())])[0]

    def check_claims(self, claims: Sequence[Claim], offsets: Sequence[int]) -> list[CheckedAnswer]:
        """Judge some rows together. Each one's offset is where its claim began in its answer."""
        split = list(
            self._splitter.split_all([c.claim for c in claims], [c.question for c in claims])
        )
        questions = {
            n: question
            for n, (claim, sentences) in enumerate(zip(claims, split, strict=True))
            if any(each.is_statement for each in sentences) and any(map(str.strip, claim.evidence))
            if (question := EvalItem(claim).to_question(self._judge.columns))
        }
        verdicts = dict(zip(questions, self._ask(list(questions.values())), strict=True))
        return [
            self._build_result(claim, split[n], verdicts.get(n), offsets[n])
            for n, claim in enumerate(claims)
        ]

    def _ask(self, answers: list[Question]) -> list[Verdict]:
        if not answers:
            return []
        if not self._is_tried:
            self._run_first_check(answers[0])
        plan = QuestionPlan(self._judge, answers, self._splitter)
        verdicts = judge_under_cap(self._judge, self._engine, list(filter(None, plan.questions)))
        if self._gives_confidences:
            verdicts = [replace(v, score=None) if v.prediction else v for v in verdicts]
        return plan.combine(verdicts)

    def _run_first_check(self, example: Question) -> None:
        """Stop a judge whose answers are being misread, as they would pass what it fails."""
        verdicts = judge_under_cap(self._judge, self._engine, make_obvious_questions(example))
        try:
            score_first_check(self._judge, verdicts)
        except ConstantJudge as fault:  # it may still be the judge that the user runs
            log_progress(f"Warning: {str(fault).splitlines()[0]}")
        self._gives_confidences = (
            not self._judge.output_labels and drop_confidences(verdicts) is not verdicts
        )
        self._is_tried = True

    def _build_result(
        self, claim: Claim, sentences: list[AnswerSentence], verdict: Verdict | None, offset: int
    ) -> CheckedAnswer:
        if not any(each.is_statement for each in sentences):
            kinds = ", ".join(dict.fromkeys(each.kind for each in sentences))
            return CheckedAnswer(None, reason=NO_STATEMENT, detail=kinds or "empty")
        has_evidence = any(map(str.strip, claim.evidence))
        verdict = verdict or (NO_VALUE if has_evidence else make_unanswered(NO_EVIDENCE))
        threshold = self._judge.file.fixed_threshold
        parts = (
            verdict.statements
            if isinstance(verdict, AnswerVerdict)
            else spread_verdict(
                Question(claim.claim, claim.evidence), verdict, sentences, threshold
            )
        )
        checked = (
            CheckedSentence(
                each.start + offset,
                each.end + offset,
                each.verdict.decide(threshold),
                each.verdict.score,
                each.question.claim,
                each.question.evidence,
            )
            for each in parts
        )
        label = verdict.decide(threshold)
        return CheckedAnswer(
            label,
            verdict.score,
            tuple(checked),
            verdict.reason,
            verdict.detail,
            is_foreign(claim.claim),
        )


def load_judge(spec: str, *, settings: Settings | None = None) -> Checker:
    """Return the judge that *spec* names, ready to `check` new answers.

    *spec* is as for `--judge`. Of *settings*, it reads `llm`, `evaluate.threshold`,
    `evaluate.timeout`, `evaluate.first_check` and `generate.spacy_model`.
    """
    return Checker(spec, settings or Settings())
