"""What hardening found, as it is stored in the run and returned."""

from collections.abc import Iterable, Sequence
from statistics import fmean

from pydantic import BaseModel

from adversem_core.analysis.accuracy import Cell, cells_of, share_right
from adversem_core.analysis.intervals import Z_95
from adversem_core.analysis.judge_pairs import judge_pairs_of
from adversem_core.analysis.measures import compute_balanced_accuracy, is_supported
from adversem_core.analysis.paired import Difference, paired_difference
from adversem_core.analysis.trials import Trial
from adversem_core.hardening.evaluator import SampleResult
from adversem_core.hardening.examples import Lesson
from adversem_core.judges.verdicts import Question
from adversem_core.labels import Label


class Shown(BaseModel):
    """One example. Its partner may be a variant that the judge got right, or was never asked."""

    variant_id: str
    attack: str
    label: Label
    is_failure: bool


class Candidate(BaseModel):
    """A set of examples on dev. The first is the judge as it was."""

    examples: list[Shown]
    accuracy: float
    #: The mean of the accuracies on supported sentences and on the rest.
    balanced_accuracy: float
    unanswered: int
    helps: bool

    @classmethod
    def of(
        cls, lessons: Sequence[Lesson], result: SampleResult, plain: SampleResult
    ) -> "Candidate":
        before, after = plain.pair_with(result)
        return cls(
            examples=[Shown.model_validate(each, from_attributes=True) for each in lessons],
            accuracy=share_right(after) if after else 0.0,
            balanced_accuracy=_balanced_accuracy(after),
            unanswered=result.unanswered,
            helps=_helps(before, after),
        )


class Change(BaseModel):
    """On the same sentences. *p* is corrected for the number of rows by Holm's method."""

    attack: str
    n: int
    before: float
    after: float
    change: float
    low: float
    high: float
    p: float


class Both(BaseModel):
    before: float
    after: float


class OnTest(BaseModel):
    #: The originals, all sound variants, then each attack's.
    changes: list[Change]
    balanced_accuracy: Both
    unanswered: Both
    #: The mean for a question.
    prompt_tokens: Both
    tokens_are_estimated: bool
    #: In US dollars at live prices; None if the judge has no price.
    cost_per_thousand: Both | None

    @classmethod
    def of(
        cls, before: SampleResult, after: SampleResult, questions: Sequence[Question | None]
    ) -> "OnTest":
        both, trials = (before, after), _answered_by_both(before, after)
        pairs = zip(before.verdicts, after.verdicts, strict=True)
        counted = [place for place, (old, new) in enumerate(pairs) if old.tokens and new.tokens]
        costs = [_cost_per_thousand(result, counted) for result in both]
        return cls(
            changes=_changes(*trials),
            balanced_accuracy=_both(map(_balanced_accuracy, trials)),
            unanswered=_both(result.unanswered for result in both),
            prompt_tokens=_both(_prompt_tokens(result, counted, questions) for result in both),
            tokens_are_estimated=not counted,
            cost_per_thousand=None if None in costs else _both(cost or 0 for cost in costs),
        )


class Hardening(BaseModel):
    format_version: int = 1
    judge: str
    #: Sound variants of the train split that the judge was asked, and those it got wrong.
    asked: int
    failures: int
    dev_sentences: int
    candidates: list[Candidate]
    #: The place in *candidates* of the one chosen. At 0 nothing is written and nothing tested.
    chosen: int
    test: OnTest | None = None
    #: How many other sets of examples for this judge have been measured on this test split.
    earlier_tests: int = 0


def _balanced_accuracy(trials: Sequence[Trial]) -> float:
    return compute_balanced_accuracy(trials, is_supported, least_classes=1) or 0.0


def _helps(before: Sequence[Trial], after: Sequence[Trial]) -> bool:
    """The best of several sets nearly always leads by chance, so it must lead by a standard error.

    The lead is in balanced accuracy, which a mere leaning towards the commoner label does not raise.
    """
    overall = _paired(zip(before, after, strict=True))
    originals = _paired(pair for pair in zip(before, after, strict=True) if not pair[0].variant)
    standard_error = (overall.high - overall.low) / (2 * Z_95)
    gain = _balanced_accuracy(after) - _balanced_accuracy(before)
    return gain > standard_error and originals.high >= 0


def _paired(pairs: Iterable[tuple[Trial, Trial]]) -> Difference:
    return paired_difference((old.family, old.is_correct, new.is_correct) for old, new in pairs)


def _answered_by_both(before: SampleResult, after: SampleResult) -> tuple[list[Trial], list[Trial]]:
    both = zip(*before.pair_with(after), strict=True)
    pairs = [(old, new) for old, new in both if old.is_answered and new.is_answered]
    return [old for old, _ in pairs], [new for _, new in pairs]


def _changes(before: Sequence[Trial], after: Sequence[Trial]) -> list[Change]:
    cells = cells_of([*before, *after])
    return [
        Change(
            attack=pair.attack,
            n=pair.paired.n,
            before=share_right(cells[Cell(pair.first, pair.attack, "sound")]),
            after=share_right(cells[Cell(pair.second, pair.attack, "sound")]),
            change=pair.paired.difference,
            low=pair.paired.low,
            high=pair.paired.high,
            p=pair.p_corrected,
        )
        for pair in judge_pairs_of(cells)
        if pair.basis == "sound"
    ]


def _cost_per_thousand(result: SampleResult, counted: Sequence[int]) -> float | None:
    costs = [result.judge.cost(result.verdicts[place]) for place in counted]
    return 1000 * fmean(cost or 0 for cost in costs) if costs and None not in costs else None


def _prompt_tokens(
    result: SampleResult, counted: Sequence[int], questions: Sequence[Question | None]
) -> float:
    """The mean over the verdicts whose tokens were *counted*. If there are none, an estimate."""
    if counted:
        return fmean(tokens[0] for place in counted if (tokens := result.verdicts[place].tokens))
    return fmean(map(result.judge.estimate_prompt_tokens, filter(None, questions)))


def _both(values: Iterable[float]) -> Both:
    before, after = values
    return Both(before=before, after=after)
