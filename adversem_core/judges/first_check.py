"""The first check: a smoke test on obvious pairs, which stops a broken judge and suggests a fix."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import permutations, product
from statistics import fmean

from adversem_core.errors import AdversemError
from adversem_core.judges.answers import OFF_THE_SCALE, UNREADABLE_REASONS
from adversem_core.judges.base import Judge
from adversem_core.judges.endpoint import REFUSED, UNREACHABLE
from adversem_core.judges.fixes import (
    Entries,
    add_threshold,
    count_right,
    find_fix,
    format_fix,
    is_right,
    reread,
)
from adversem_core.judges.judge_file import JudgeFile
from adversem_core.judges.obvious_pairs import OBVIOUS_PAIRS
from adversem_core.judges.verdicts import (
    LabelledVerdicts,
    Question,
    Verdict,
    drop_confidences,
    find_commonest_failure,
    fit_threshold,
)
from adversem_core.labels import Label, labels_agree
from adversem_core.records import QUESTION_COLUMNS

# A judge that answers at random is taken for inverted less than once in 100 runs.
_MIN_ANSWERED, _NEARLY_ALL, _MAX_INVERTED_AUC = 12, 7 / 8, 0.1
_THREE_WAY = (Label.SUPPORTS, Label.REFUTES, Label.NOT_ENOUGH_INFO)
# A judge that fails on 40% of all rows leaves more pairs unanswered once in 200 tries.
_MAX_UNANSWERED = 11
_MAX_QUOTE_CHARS = 120
_CONSTANT = "is constant"


class BrokenJudge(AdversemError):
    """The judge's answers to the obvious pairs show that its figures would mean nothing."""


class ConstantJudge(BrokenJudge):
    """The judge's answers can be read, but are all on one side of support."""


@dataclass(frozen=True, slots=True)
class FirstCheck:
    """How many of the obvious pairs a judge got right, as supported or not supported."""

    right: int
    asked: int

    @property
    def is_weak(self) -> bool:
        return self.right < 0.75 * self.asked


def make_obvious_questions(like: Question) -> list[Question]:
    """Return the obvious pairs as questions, with the other columns of the real row *like*.

    A column that holds the user's question gets the pair's own question instead.
    """
    asked = [name for name in like.columns if name.casefold() in QUESTION_COLUMNS]
    return [
        Question(
            pair.claim,
            (pair.evidence,),
            json.dumps(like.columns | dict.fromkeys(asked, pair.question)),
            like.salt,
            like.reply_to and pair.question,
        )
        for pair in OBVIOUS_PAIRS
    ]


def score_first_check(judge: Judge, verdicts: Sequence[Verdict]) -> FirstCheck:
    """Score the verdicts on the obvious pairs, or raise `BrokenJudge` with a suggested fix.

    The run's `base` is the starting point that training is measured from, so it may be weak. It is
    stopped only if it is inverted.
    """
    file = judge.file
    if all(verdict.reason in (UNREACHABLE, REFUSED) for verdict in verdicts):
        raise file.error(
            f"{verdicts[0].explanation}. Check that it is running, and its address, headers and body."
        )
    verdicts = verdicts if judge.output_labels else drop_confidences(list(verdicts))
    answers = [(pair.label, verdict) for pair, verdict in zip(OBVIOUS_PAIRS, verdicts, strict=True)]
    right = count_right(answers, file.choose_threshold(answers))
    if fix := _undo_inversion(judge, answers):
        right = count_right(answers, file.fixed_threshold)
        fault = f"is inverted: it was right on {right} of {len(OBVIOUS_PAIRS)} obvious pairs"
    elif file.name != "base" and (fault := _find_fault(file, answers) or ""):
        fix = find_fix(file, answers)
    else:
        return FirstCheck(right, len(OBVIOUS_PAIRS))
    advice = format_fix(file, fix) if fix else _advise_without_fix(judge, verdicts)
    raise (ConstantJudge if fault.startswith(_CONSTANT) else BrokenJudge)(
        f"{file.title} {fault}.{_quote_replies(answers)}\n{advice}\n"
        "To test it as it is, give --no-first-check."
    )


def guess_class_labels(
    names: Sequence[str], make_judge: Callable[[dict[str, Label]], Judge]
) -> dict[str, Label] | None:
    """Infer the label of each unnamed class from the obvious pairs; None if the result is unclear."""
    provisional = {2: (Label.SUPPORTS, Label.NOT_SUPPORTED), 3: _THREE_WAY}.get(len(names))
    if provisional is None:
        return None
    words = dict(zip(names, provisional, strict=True))
    verdicts = make_judge(words).judge(make_obvious_questions(Question("", ())))
    answers = [(pair.label, verdict) for pair, verdict in zip(OBVIOUS_PAIRS, verdicts, strict=True)]
    renaming, share = _find_best_permutation(provisional, answers)
    return {word: renaming[words[word]] for word in words} if share >= _NEARLY_ALL else None


def _find_fault(file: JudgeFile, answers: LabelledVerdicts) -> str | None:
    """Say what is wrong with a judge that is not inverted, if anything is."""
    failed = [verdict for _, verdict in answers if not verdict.is_answered]
    unread = [verdict for verdict in failed if verdict.reason in UNREADABLE_REASONS]
    off_scale = [(truth, verdict) for truth, verdict in answers if verdict.reason == OFF_THE_SCALE]
    answered = [(truth, verdict) for truth, verdict in answers if verdict.is_answered]
    threshold = file.choose_threshold(answers)
    sides = {verdict.decide(threshold) is Label.SUPPORTS for _, verdict in answered}
    # A call that failed might have been for the other side, and an unread reply probably was.
    missed = len(answered) - count_right(answered, threshold) + len(unread)
    is_one_sided = len(sides) == 1 and missed >= len(OBVIOUS_PAIRS) // 4
    is_sparse = len(failed) > _MAX_UNANSWERED or len({t is Label.SUPPORTS for t, _ in answered}) < 2
    is_unusable = (
        is_sparse or len(unread) > len(OBVIOUS_PAIRS) // 2 or (is_one_sided and len(unread) > 1)
    )
    if len(off_scale) > 1 and (is_unusable or _is_rescalable(file, answers, off_scale)):
        none, full = file.scale or (0, 1)
        return (
            f"answers on another scale: {len(off_scale)} of {len(OBVIOUS_PAIRS)} obvious pairs got a rating "
            f"that is not from {none:g} to {full:g}"
        )
    if is_unusable:
        example = find_commonest_failure(failed)
        why = example.reason if example.reply else ascii(example.explanation)[1:-1]
        return (
            f"gave no verdict on {len(failed)} of {len(OBVIOUS_PAIRS)} obvious pairs, because {why}"
        )
    if not is_one_sided or (file.fixed_threshold is not None and _has_two_sides(answered)):
        return None
    amount = "all" if True in sides else "none"
    fault = f"{_CONSTANT}: it supports {amount} of {len(answered)} obvious pairs, true or false"
    if scores := sorted({verdict.score for _, verdict in answered if verdict.score is not None}):
        if len(scores) == 1:
            return f"{fault}, with the same score"
        return f"{fault}, with scores from {scores[0]:.3g} to {scores[-1]:.3g}"
    return fault


def _has_two_sides(answers: LabelledVerdicts) -> bool:
    """Tell whether a judge works but for its threshold, which may suit real answers and not these."""
    own = {verdict.decide(None) is Label.SUPPORTS for _, verdict in answers}
    return len(own) > 1 or count_right(answers, fit_threshold(answers)) >= _NEARLY_ALL * len(
        answers
    )


def _is_rescalable(file: JudgeFile, answers: LabelledVerdicts, off_scale: LabelledVerdicts) -> bool:
    """Tell whether another scale makes the *off_scale* ratings right, so they are not error codes."""
    fixed = file.model_copy(update=find_fix(file, answers))
    threshold = fixed.choose_threshold(reread(fixed, answers))
    return count_right(reread(fixed, off_scale), threshold) >= _NEARLY_ALL * len(off_scale)


def _quote_replies(answers: LabelledVerdicts) -> str:
    """Show a reply to a true claim and one to a false claim, unread ones first."""
    replied = sorted((each for each in answers if each[1].reply), key=lambda e: e[1].is_answered)
    lines = []
    for side, claim in ((True, "true"), (False, "false")):
        if reply := next((v.reply for t, v in replied if (t is Label.SUPPORTS) == side), None):
            half = _MAX_QUOTE_CHARS // 2  # a verdict may stand at either end
            shown = reply if len(reply) <= _MAX_QUOTE_CHARS else f"{reply[:half]} … {reply[-half:]}"
            lines.append(f"\nFor a {claim} claim it answered {shown}")
    return "".join(lines)


def _advise_without_fix(judge: Judge, verdicts: Sequence[Verdict]) -> str:
    if judge.advice:
        return f"No entry was found that fixes this. {judge.advice}"
    if any(verdict.reply or verdict.is_answered for verdict in verdicts):
        return (
            "No judge file can fix this, as no reading of its answers tells the true claims from "
            "the false. Check the judge itself."
        )
    return "No judge file can be worked out without replies. Check the judge and its settings."


def _undo_inversion(judge: Judge, answers: LabelledVerdicts) -> Entries:
    """Return the judge file entries that fix an inverted judge, or none if it is not inverted."""
    entries: Entries = {}
    labelled = [(label, verdict) for label, verdict in answers if verdict.prediction]
    if len(labelled) >= _MIN_ANSWERED:
        said = {v.said: v.prediction for _, v in labelled if v.said and v.prediction}
        words = judge.output_labels or judge.file.labels | said
        renaming, share = _find_best_permutation(list(dict.fromkeys(words.values())), labelled)
        if share >= _NEARLY_ALL and renaming.get(Label.SUPPORTS) is not Label.SUPPORTS:
            entries["labels"] = {word: renaming[words[word]] for word in words}
    if judge.output_labels:
        return entries
    if _compute_auc(answers) <= _MAX_INVERTED_AUC:
        entries["scale"] = (judge.file.scale or (0, 1))[::-1]
    return entries and add_threshold(judge.file, entries, answers)


def _find_best_permutation(
    labels: Sequence[Label], answers: LabelledVerdicts
) -> tuple[dict[Label, Label], float]:
    """Return the permutation of *labels* that is right most often, and its binary accuracy."""

    def rank(renaming: Mapping[Label, Label]) -> tuple[float, float]:
        pairs = [(renaming.get(v.prediction) if v.prediction else None, t) for t, v in answers]
        exact = fmean(said is not None and labels_agree(said, truth) for said, truth in pairs)
        return fmean(is_right(said, truth) for said, truth in pairs), exact

    best = max((dict(zip(labels, each, strict=True)) for each in permutations(labels)), key=rank)
    return best, rank(best)[0]


def _compute_auc(answers: LabelledVerdicts) -> float:
    """Return the area under the ROC curve, or 0.5 if too few verdicts have scores."""
    scored = [(label, verdict.score) for label, verdict in answers if verdict.score is not None]
    if len(scored) < _MIN_ANSWERED:
        return 0.5
    true = [score for label, score in scored if label is Label.SUPPORTS]
    rest = [score for label, score in scored if label is not Label.SUPPORTS]
    return fmean((one > other) + (one == other) / 2 for one, other in product(true, rest))
