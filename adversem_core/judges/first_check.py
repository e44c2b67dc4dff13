"""The first check: a judge that is broken on obvious pairs is stopped, with the file that fixes it."""

import json
from collections import Counter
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
from adversem_core.judges.obvious import OBVIOUS
from adversem_core.judges.templates import QUESTION_COLUMNS
from adversem_core.judges.verdicts import Answers, Question, Verdict, drop_confidences
from adversem_core.labels import Label, agrees

# A judge that answers at random is taken for inverted less than once in 100 runs.
_LEAST_ANSWERED, _NEARLY_ALL, _MOST_AUC = 12, 7 / 8, 0.1
_THREE_WAY = (Label.SUPPORTS, Label.REFUTES, Label.NOT_ENOUGH_INFO)
# One that fails on 40% of all rows loses so many pairs once in 200 tries.
_MOST_LOST = 11
_LONGEST_QUOTE = 120


class BrokenJudge(AdversemError):
    """The judge's answers to the obvious pairs show that its figures would mean nothing."""


@dataclass(frozen=True, slots=True)
class FirstCheck:
    #: On support against the rest.
    right: int
    asked: int

    @property
    def is_weak(self) -> bool:
        return self.right < 0.75 * self.asked


def obvious_questions(like: Question) -> list[Question]:
    """The pairs with the columns of a real row, but for its question."""
    asked = [name for name in like.columns if name.casefold() in QUESTION_COLUMNS]
    return [
        Question(
            pair.claim,
            (pair.evidence,),
            json.dumps(like.columns | dict.fromkeys(asked, pair.question)),
            like.asking,
        )
        for pair in OBVIOUS
    ]


def checked(judge: Judge, verdicts: Sequence[Verdict]) -> FirstCheck:
    """Score the verdicts on `obvious_questions`, or raise `BrokenJudge`.

    The run's `base` is the starting point that training is measured from, so it may be of any
    weakness. It is stopped only if it is inverted.
    """
    file = judge.file
    if all(verdict.reason in (UNREACHABLE, REFUSED) for verdict in verdicts):
        raise file.error(
            f"{verdicts[0].explanation}. Check that it is running, and its address, headers and body."
        )
    verdicts = verdicts if judge.output_labels else drop_confidences(list(verdicts))
    answers = [(pair.label, verdict) for pair, verdict in zip(OBVIOUS, verdicts, strict=True)]
    right = count_right(answers, file.choose_threshold(answers))
    if fix := _undo_inversion(judge, answers):
        right = count_right(answers, file.set_threshold)
        fault = f"is inverted: it was right on {right} of {len(OBVIOUS)} obvious pairs"
    elif file.name != "base" and (fault := _find_fault(file, answers) or ""):
        fix = find_fix(file, answers)
    else:
        return FirstCheck(right, len(OBVIOUS))
    advice = format_fix(file, fix) if fix else _advise_without_fix(judge, verdicts)
    raise BrokenJudge(
        f"{file.title} {fault}.{_quote(answers)}\n{advice}\n"
        "To test it as it is, give --no-first-check."
    )


def guess_class_labels(
    names: Sequence[str], make_judge: Callable[[dict[str, Label]], Judge]
) -> dict[str, Label] | None:
    """Return the label that the pairs bear out for each of a classifier's classes, if they do."""
    for_now = {2: (Label.SUPPORTS, Label.NOT_SUPPORTED), 3: _THREE_WAY}.get(len(names))
    if for_now is None:
        return None
    words = dict(zip(names, for_now, strict=True))
    verdicts = make_judge(words).judge(obvious_questions(Question("", ())))
    answers = [(pair.label, verdict) for pair, verdict in zip(OBVIOUS, verdicts, strict=True)]
    renaming, share = _best_renaming(for_now, answers)
    return {word: renaming[words[word]] for word in words} if share >= _NEARLY_ALL else None


def _find_fault(file: JudgeFile, answers: Answers) -> str | None:
    """Say what is wrong with a judge that is not inverted, if anything is."""
    failed = [verdict for _, verdict in answers if not verdict.is_answered]
    unread = [verdict for verdict in failed if verdict.reason in UNREADABLE_REASONS]
    strays = [(truth, verdict) for truth, verdict in answers if verdict.reason == OFF_THE_SCALE]
    answered = [(truth, verdict) for truth, verdict in answers if verdict.is_answered]
    threshold = file.choose_threshold(answers)
    sides = {verdict.decided(threshold) is Label.SUPPORTS for _, verdict in answered}
    # A call that failed might have been for the other side, and an unread reply probably was.
    missed = len(answered) - count_right(answered, threshold) + len(unread)
    is_one_sided = len(sides) == 1 and missed >= len(OBVIOUS) // 4
    is_lost = len(failed) > _MOST_LOST or len({t is Label.SUPPORTS for t, _ in answered}) < 2
    is_unusable = is_lost or len(unread) > len(OBVIOUS) // 2 or (is_one_sided and len(unread) > 1)
    if len(strays) > 1 and (is_unusable or _is_rescalable(file, answers, strays)):
        none, full = file.scale or (0, 1)
        return (
            f"answers on another scale: {len(strays)} of {len(OBVIOUS)} obvious pairs got a rating "
            f"that is not from {none:g} to {full:g}"
        )
    if is_unusable:
        reason = Counter(verdict.reason for verdict in failed).most_common(1)[0][0]
        example = next(verdict for verdict in failed if verdict.reason == reason)
        why = reason if example.reply else ascii(example.explanation)[1:-1]
        return f"gave no verdict on {len(failed)} of {len(OBVIOUS)} obvious pairs, because {why}"
    if not is_one_sided:
        return None
    amount = "all" if True in sides else "none"
    fault = f"is constant: it supports {amount} of {len(answered)} obvious pairs, true or false"
    if scores := sorted({verdict.score for _, verdict in answered if verdict.score is not None}):
        if len(scores) == 1:
            return f"{fault}, with the same score"
        return f"{fault}, with scores from {scores[0]:.3g} to {scores[-1]:.3g}"
    return fault


def _is_rescalable(file: JudgeFile, answers: Answers, strays: Answers) -> bool:
    """Whether another reading makes the *strays* right, as it would not a code for errors."""
    fixed = file.model_copy(update=find_fix(file, answers))
    threshold = fixed.choose_threshold(reread(fixed, answers))
    return count_right(reread(fixed, strays), threshold) >= _NEARLY_ALL * len(strays)


def _quote(answers: Answers) -> str:
    """Show a reply to a true claim and one to a false claim, unread ones first."""
    replied = sorted((each for each in answers if each[1].reply), key=lambda e: e[1].is_answered)
    lines = []
    for side, claim in ((True, "true"), (False, "false")):
        if reply := next((v.reply for t, v in replied if (t is Label.SUPPORTS) == side), None):
            half = _LONGEST_QUOTE // 2  # a verdict may stand at either end
            shown = reply if len(reply) <= _LONGEST_QUOTE else f"{reply[:half]} … {reply[-half:]}"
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


def _undo_inversion(judge: Judge, answers: Answers) -> Entries:
    """Return the entries of a judge file that would put it right, or none if it is not inverted."""
    entries: Entries = {}
    labelled = [(label, verdict) for label, verdict in answers if verdict.prediction]
    if len(labelled) >= _LEAST_ANSWERED:
        said = {v.said: v.prediction for _, v in labelled if v.said and v.prediction}
        words = judge.output_labels or judge.file.labels | said
        renaming, share = _best_renaming(list(dict.fromkeys(words.values())), labelled)
        if share >= _NEARLY_ALL and renaming.get(Label.SUPPORTS) is not Label.SUPPORTS:
            entries["labels"] = {word: renaming[words[word]] for word in words}
    if judge.output_labels:
        return entries
    if _auc(answers) <= _MOST_AUC:
        entries["scale"] = (judge.file.scale or (0, 1))[::-1]
    return entries and add_threshold(judge.file, entries, answers)


def _best_renaming(labels: Sequence[Label], answers: Answers) -> tuple[dict[Label, Label], float]:
    """The exchange of *labels* that is right most often, and its share on support against the rest."""

    def merit(renaming: Mapping[Label, Label]) -> tuple[float, float]:
        pairs = [(renaming.get(v.prediction) if v.prediction else None, t) for t, v in answers]
        exact = fmean(said is not None and agrees(said, truth) for said, truth in pairs)
        return fmean(is_right(said, truth) for said, truth in pairs), exact

    best = max((dict(zip(labels, each, strict=True)) for each in permutations(labels)), key=merit)
    return best, merit(best)[0]


def _auc(answers: Answers) -> float:
    """The chance that a supported claim scores above another; a half where scores are few."""
    scored = [(label, verdict.score) for label, verdict in answers if verdict.score is not None]
    if len(scored) < _LEAST_ANSWERED:
        return 0.5
    true = [score for label, score in scored if label is Label.SUPPORTS]
    rest = [score for label, score in scored if label is not Label.SUPPORTS]
    return fmean((one > other) + (one == other) / 2 for one, other in product(true, rest))
