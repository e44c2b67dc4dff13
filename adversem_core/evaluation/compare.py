"""Deciding whether a judge got worse between two runs, by paired tests on their shared sentences."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace

import numpy as np

from adversem_core.analysis.accuracy import sort_attacks
from adversem_core.analysis.log_scores import (
    LogScores,
    is_flag,
    name_baselines,
    number_families,
    to_label_array,
)
from adversem_core.analysis.ranking import compare_estimates
from adversem_core.analysis.rates import Rate, compute_rate
from adversem_core.analysis.significance import (
    SIGNIFICANCE,
    apply_holm_correction,
    compute_paired_difference,
)
from adversem_core.analysis.trials import (
    ALL_ATTACKS,
    CONTROL,
    ORIGINAL,
    BasisFilter,
    Part,
    _to_two_way,
    group_by,
    has_two_way_verdicts,
    read_trials,
)
from adversem_core.errors import AdversemError, unknown_name_error
from adversem_core.evaluation.answers import Answer, build_answers
from adversem_core.store.run import RunFolder

JudgeNames = tuple[str, str]

FELL, ROSE, UNCLEAR = "fell", "rose", "unclear"
#: In place of an attack's name, for the change in the share of sentences that were answered.
ANSWERED = "share answered"
#: And for the change in the ranking's estimate, at the thresholds that the judges had.
ESTIMATE = "balanced accuracy"
_POOLED = (ESTIMATE, ALL_ATTACKS)


class NotComparable(AdversemError):
    """Two runs share no judge, or no variant."""


@dataclass(frozen=True, slots=True)
class _AnswerPair:
    family: str
    before: Answer
    after: Answer


@dataclass(frozen=True, slots=True)
class AccuracyChange:
    """The change in accuracy under one attack, on the sentences that were answered both times.

    For the unlabelled part, it is the change in the share of variants with no self-contradiction.
    """

    part: Part
    attack: str
    before: float
    after: float
    unanswered_before: int
    unanswered_after: int
    n: int
    families: int
    difference: float
    low: float
    high: float
    p: float
    p_corrected: float = 1.0
    verdict: str = UNCLEAR


@dataclass(frozen=True, slots=True)
class JudgeChanges:
    """All the changes between one judge of the first run and one of the second."""

    judge_before: str
    judge: str
    shared: int
    only_before: int
    only_after: int
    is_rescored: bool  # as supported or not, since one side alone merges labels
    changed_verdicts: Rate | None
    noise_before: Rate | None
    noise_after: Rate | None
    changes: list[AccuracyChange]

    @property
    def falls(self) -> list[AccuracyChange]:
        """The changes that are significant drops."""
        return [change for change in self.changes if change.verdict == FELL]


@dataclass(frozen=True, slots=True)
class RunComparison:
    """The result of comparing two runs. `fell` says whether any judge got significantly worse."""

    basis: BasisFilter
    fell: bool
    judges: list[JudgeChanges]
    not_compared: list[str]


def compare_runs(
    before: RunFolder,
    after: RunFolder,
    named: Sequence[JudgeNames] = (),
    basis: BasisFilter = "sound",
) -> RunComparison:
    """Compare two evaluated runs, as `compare_answers` does."""
    old, new = (build_answers(read_trials(run)) for run in (before, after))
    return compare_answers(old, new, named, basis)


def compare_answers(
    before: Sequence[Answer],
    after: Sequence[Answer],
    named: Sequence[JudgeNames] = (),
    basis: BasisFilter = "sound",
) -> RunComparison:
    """Compare each pair of judges, and decide whether any figure fell significantly.

    Raises `NotComparable` unless each pair shares a variant that can be scored.
    """
    old, new = (group_by(answers, lambda answer: answer.judge) for answers in (before, after))
    names = _pair_judges(old, new, named)
    judges = _apply_holm(
        [_compare_judge(old[first], new[second], basis) for first, second in names]
    )
    left_out = [name for name in old | new if not any(name in pair for pair in names)]
    fell = any(judge.falls for judge in judges)
    return RunComparison(basis, fell, judges, left_out)


def _pair_judges(
    before: Collection[str], after: Collection[str], named: Sequence[JudgeNames] = ()
) -> list[JudgeNames]:
    """Pair the judges as *named*; failing that, by equal names; failing that, each run's only one."""
    for old, new in named:
        if old not in before:
            raise unknown_name_error("judge of the first run", old, before)
        if new not in after:
            raise unknown_name_error("judge of the second run", new, after)
    if found := list(dict.fromkeys(named)) or [(name, name) for name in after if name in before]:
        return found
    if len(before) == len(after) == 1:
        return list(zip(before, after, strict=True))
    raise NotComparable(
        f"The runs share no judge: the first has {', '.join(before)}, and the second "
        f"{', '.join(after)}. Name the two to compare with --pair FIRST SECOND."
    )


def _pair_answers(before: Sequence[Answer], after: Sequence[Answer]) -> list[_AnswerPair]:
    """Pair two judges' answers by sentence. Sentences in one family in either run stay in one."""
    from scipy.cluster.hierarchy import DisjointSet

    earlier = dict(_number_duplicates(before))
    shared = [(earlier[key], answer) for key, answer in _number_duplicates(after) if key in earlier]
    families = DisjointSet()
    for old, new in {(f"before {old.family}", f"after {new.family}") for old, new in shared}:
        families.add(old)
        families.add(new)
        families.merge(old, new)
    if _has_merged_labels(before) != _has_merged_labels(after):
        shared = [(_merge_labels(old), _merge_labels(new)) for old, new in shared]
    return [_AnswerPair(families[f"after {new.family}"], old, new) for old, new in shared]


def _has_merged_labels(answers: Iterable[Answer]) -> bool:
    """Tell whether the answers were scored as supported or not, which is the easier test."""
    return has_two_way_verdicts(
        label for answer in answers for label in (answer.label, answer.verdict)
    )


def _number_duplicates(answers: Iterable[Answer]) -> Iterator[tuple[tuple[str, int], Answer]]:
    """Key each answer by its sentence and occurrence, so that duplicates are paired one to one."""
    seen = Counter[str]()
    for answer in answers:
        seen[answer.sentence] += 1
        yield (answer.sentence, seen[answer.sentence]), answer


def _merge_labels(answer: Answer) -> Answer:
    label, verdict = (each and _to_two_way(each) for each in (answer.label, answer.verdict))
    is_right = label is verdict if label else answer.is_right
    return replace(answer, label=label, verdict=verdict, is_right=is_right)


def _compare_judge(before: list[Answer], after: list[Answer], basis: BasisFilter) -> JudgeChanges:
    pairs = _pair_answers(before, after)
    scored = [p for p in pairs if p.before.is_right is not None and p.after.is_right is not None]
    counted = [p for p in scored if basis == "all" or (p.before.is_sound and p.after.is_sound)]
    if not any(map(_is_attack, counted)):
        raise NotComparable(_explain_no_overlap(pairs, scored))
    return JudgeChanges(
        judge_before=before[0].judge,
        judge=after[0].judge,
        shared=len(pairs),
        only_before=len(before) - len(pairs),
        only_after=len(after) - len(pairs),
        is_rescored=_has_merged_labels(before) != _has_merged_labels(after),
        changed_verdicts=compute_rate(
            (pair.family, pair.before.verdict != pair.after.verdict)
            for pair in pairs
            if pair.before.verdict and pair.after.verdict
        ),
        noise_before=_measure_noise_floor(before),
        noise_after=_measure_noise_floor(after),
        changes=[*_list_changes(counted), *_measure_estimate(pairs)],
    )


def _is_attack(pair: _AnswerPair) -> bool:
    return pair.after.attack not in (ORIGINAL, CONTROL)


def _explain_no_overlap(pairs: list[_AnswerPair], scored: list[_AnswerPair]) -> str:
    if any(map(_is_attack, scored)):
        return "The variants that the runs share have no sound label. Count them with --basis all."
    if any(map(_is_attack, pairs)):
        return (
            "The variants that the runs share have no label, nor a relation to their claim that a "
            "judge could contradict. Use more attacks."
        )
    return (
        "The runs share no variant: none has the same claim, wording, evidence and label in both. "
        "Make both from the same data, with the same attacks, seed and split."
    )


def _measure_noise_floor(answers: list[Answer]) -> Rate | None:
    outcomes = ((answer.family, answer.differed_when_asked_twice) for answer in answers)
    return compute_rate((family, differed) for family, differed in outcomes if differed is not None)


def _measure_estimate(pairs: list[_AnswerPair]) -> Iterator[AccuracyChange]:
    """Yield the change in balanced accuracy on the real answers, if there can be one."""
    known = [p for p in pairs if p.before.score is not None and p.after.score is not None]
    real = [pair for pair in known if pair.after.source is None]
    places = {pair.after.sentence: place for place, pair in enumerate(real)}
    errors = [pair for pair in known if pair.after.source in places]
    sides = {
        "before": [pair.before for pair in (*real, *errors)],
        "after": [pair.after for pair in (*real, *errors)],
    }
    log = LogScores(
        to_label_array([pair.after.label for pair in real]),
        number_families([pair.family for pair in real]),
        [pair.after.attack for pair in errors],
        np.array([places[pair.after.source or ""] for pair in errors], np.intp),
        name_baselines([answer.overlap or () for answer in sides["after"]]),
        {side: np.array([answer.score for answer in own]) for side, own in sides.items()},
        {
            side: np.array([is_flag(answer.verdict) for answer in own])
            for side, own in sides.items()
        },
        is_reviewed=any(pair.after.is_reviewed for pair in real),
    )
    if real and (found := compare_estimates(log, *sides)):
        before, after, paired = found
        parts = {pair.after.part for pair in real}
        part = Part.UNLABELLED if Part.UNLABELLED in parts else parts.pop()
        yield AccuracyChange(part, ESTIMATE, before, after, 0, 0, **asdict(paired))


def _list_changes(pairs: list[_AnswerPair]) -> Iterator[AccuracyChange]:
    for part in Part:
        own = [pair for pair in pairs if pair.after.part is part]
        cells = group_by(own, lambda pair: pair.after.attack)
        originals = cells.pop(ORIGINAL, [])
        for attack, members in (
            (ALL_ATTACKS, list(filter(_is_attack, own))),
            (ORIGINAL, originals),
            *((attack, cells[attack]) for attack in sort_attacks(cells)),
        ):
            if outcomes := [
                (pair.family, bool(pair.before.is_right), bool(pair.after.is_right))
                for pair in members
                if pair.before.is_answered and pair.after.is_answered
            ]:
                yield _measure_change(part, attack, members, outcomes)
        # An outage is not a fall in accuracy, but must still show as a change.
        outcomes = [(pair.family, pair.before.is_answered, pair.after.is_answered) for pair in own]
        if not all(first and second for _, first, second in outcomes):
            yield _measure_change(part, ANSWERED, own, outcomes)


def _measure_change(
    part: Part, attack: str, pairs: list[_AnswerPair], outcomes: list[tuple[str, bool, bool]]
) -> AccuracyChange:
    return AccuracyChange(
        part,
        attack,
        before=sum(first for _, first, _ in outcomes) / len(outcomes),
        after=sum(second for _, _, second in outcomes) / len(outcomes),
        unanswered_before=sum(not pair.before.is_answered for pair in pairs),
        unanswered_after=sum(not pair.after.is_answered for pair in pairs),
        **asdict(compute_paired_difference(outcomes)),
    )


def _apply_holm(judges: list[JudgeChanges]) -> list[JudgeChanges]:
    """Correct the p-values and set each verdict. The pooled rows are one set, and the rest another.

    Each set shows a false fall at most half as often as SIGNIFICANCE, so the two together stay
    within it, and the many small rows take no power from the pooled ones.
    """
    changes = [change for judge in judges for change in judge.changes]
    sets = group_by(changes, lambda change: change.attack in _POOLED)
    corrected = {
        pooled: iter(apply_holm_correction(c.p for c in members))
        for pooled, members in sets.items()
    }

    def correct(change: AccuracyChange) -> AccuracyChange:
        p = next(corrected[change.attack in _POOLED])
        verdict = UNCLEAR if p >= SIGNIFICANCE else FELL if change.difference < 0 else ROSE
        return replace(change, p_corrected=p, verdict=verdict)

    return [replace(judge, changes=list(map(correct, judge.changes))) for judge in judges]
