"""The outcome of hardening, as it is stored in the run and returned."""

from collections.abc import Iterable, Sequence
from statistics import fmean

from pydantic import BaseModel

from adversem_core.analysis.accuracy import CellKey, compute_share_correct, group_into_cells
from adversem_core.analysis.metrics import compute_balanced_accuracy, is_supported
from adversem_core.analysis.rates import Z_95
from adversem_core.analysis.significance import (
    PairedDifference,
    compare_judge_pairs,
    compute_paired_difference,
)
from adversem_core.analysis.trials import Trial
from adversem_core.hardening.evaluator import SampleResult
from adversem_core.hardening.examples import MinedExample
from adversem_core.judges.verdicts import Question
from adversem_core.labels import Label


class ShownExample(BaseModel):
    """One example in a prompt. It is a failure, or a partner that the judge got right or never saw."""

    variant_id: str
    attack: str
    label: Label
    is_failure: bool


class Candidate(BaseModel):
    """A set of examples with its results on dev. The first candidate is the judge without any."""

    examples: list[ShownExample]
    accuracy: float
    #: The mean of the accuracies on supported sentences and on the rest.
    balanced_accuracy: float
    unanswered: int
    helps: bool

    @classmethod
    def from_result(
        cls, examples: Sequence[MinedExample], result: SampleResult, plain: SampleResult
    ) -> "Candidate":
        """Score a set of examples by its *result*, against that of the *plain* judge."""
        before, after = plain.pair_with(result)
        return cls(
            examples=[ShownExample.model_validate(each, from_attributes=True) for each in examples],
            accuracy=compute_share_correct(after) if after else 0.0,
            balanced_accuracy=_compute_balanced_accuracy(after),
            unanswered=result.unanswered,
            helps=_is_improvement(before, after),
        )


class HardeningChange(BaseModel):
    """The accuracy on the same sentences before and after hardening. *p* is Holm-corrected."""

    attack: str
    n: int
    before: float
    after: float
    change: float
    low: float
    high: float
    p: float


class BeforeAfter(BaseModel):
    """A figure for the plain judge and for the hardened one."""

    before: float
    after: float


class HeldOutResult(BaseModel):
    """The plain and the hardened judge compared on the test split."""

    #: The originals, all sound variants, then each attack's.
    changes: list[HardeningChange]
    balanced_accuracy: BeforeAfter
    unanswered: BeforeAfter
    #: The mean number of tokens in a question's prompt.
    prompt_tokens: BeforeAfter
    tokens_are_estimated: bool
    #: In US dollars at live prices; None if the judge has no price.
    cost_per_thousand: BeforeAfter | None

    @classmethod
    def from_results(
        cls, before: SampleResult, after: SampleResult, questions: Sequence[Question | None]
    ) -> "HeldOutResult":
        """Compare the two judges' results on the test split's *questions*."""
        both, trials = (before, after), _select_answered_by_both(before, after)
        pairs = zip(before.verdicts, after.verdicts, strict=True)
        counted = [place for place, (old, new) in enumerate(pairs) if old.tokens and new.tokens]
        costs = [_compute_cost_per_thousand(result, counted) for result in both]
        return cls(
            changes=_compute_changes(*trials),
            balanced_accuracy=_to_before_after(map(_compute_balanced_accuracy, trials)),
            unanswered=_to_before_after(result.unanswered for result in both),
            prompt_tokens=_to_before_after(
                _compute_prompt_tokens(result, counted, questions) for result in both
            ),
            tokens_are_estimated=not counted,
            cost_per_thousand=None
            if None in costs
            else _to_before_after(cost or 0 for cost in costs),
        )


class Hardening(BaseModel):
    """The record of one hardening: the candidates tried on dev, the choice, and its test results."""

    format_version: int = 1
    judge: str
    #: The possible examples that the judge was asked, and those it got wrong.
    asked: int
    failures: int
    dev_sentences: int
    candidates: list[Candidate]
    #: The index in *candidates* of the one chosen. At 0 nothing is written and nothing tested.
    chosen: int
    test: HeldOutResult | None = None
    #: How many other sets of examples for this judge have been measured on this test split.
    earlier_tests: int = 0


def _compute_balanced_accuracy(trials: Sequence[Trial]) -> float:
    return compute_balanced_accuracy(trials, is_supported, min_classes=1) or 0.0


def _is_improvement(before: Sequence[Trial], after: Sequence[Trial]) -> bool:
    """Tell whether balanced accuracy rose by a standard error, with no clear fall on the originals.

    The margin is needed because the best of several sets nearly always leads by chance. Balanced
    accuracy is used because a mere bias towards the commoner label does not raise it.
    """
    overall = _compare_pairs(zip(before, after, strict=True))
    originals = _compare_pairs(
        pair for pair in zip(before, after, strict=True) if not pair[0].variant
    )
    standard_error = (overall.high - overall.low) / (2 * Z_95)
    gain = _compute_balanced_accuracy(after) - _compute_balanced_accuracy(before)
    return gain > standard_error and originals.high >= 0


def _compare_pairs(pairs: Iterable[tuple[Trial, Trial]]) -> PairedDifference:
    return compute_paired_difference(
        (old.family, old.is_correct, new.is_correct) for old, new in pairs
    )


def _select_answered_by_both(
    before: SampleResult, after: SampleResult
) -> tuple[list[Trial], list[Trial]]:
    both = zip(*before.pair_with(after), strict=True)
    pairs = [(old, new) for old, new in both if old.is_answered and new.is_answered]
    return [old for old, _ in pairs], [new for _, new in pairs]


def _compute_changes(before: Sequence[Trial], after: Sequence[Trial]) -> list[HardeningChange]:
    cells = group_into_cells([*before, *after])
    return [
        HardeningChange(
            attack=pair.attack,
            n=pair.paired.n,
            before=compute_share_correct(cells[CellKey(pair.first, pair.attack, "sound")]),
            after=compute_share_correct(cells[CellKey(pair.second, pair.attack, "sound")]),
            change=pair.paired.difference,
            low=pair.paired.low,
            high=pair.paired.high,
            p=pair.p_corrected,
        )
        for pair in compare_judge_pairs(cells)
        if pair.basis == "sound"
    ]


def _compute_cost_per_thousand(result: SampleResult, counted: Sequence[int]) -> float | None:
    costs = [result.judge.compute_cost(result.verdicts[place]) for place in counted]
    return 1000 * fmean(cost or 0 for cost in costs) if costs and None not in costs else None


def _compute_prompt_tokens(
    result: SampleResult, counted: Sequence[int], questions: Sequence[Question | None]
) -> float:
    """Return the mean prompt tokens of the *counted* verdicts, or an estimate if there are none."""
    if counted:
        return fmean(tokens[0] for place in counted if (tokens := result.verdicts[place].tokens))
    return fmean(map(result.judge.estimate_prompt_tokens, filter(None, questions)))


def _to_before_after(values: Iterable[float]) -> BeforeAfter:
    before, after = values
    return BeforeAfter(before=before, after=after)
