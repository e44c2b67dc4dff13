"""The first check: a judge that has its labels the wrong way round is stopped, with the mend."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import permutations, product
from statistics import fmean

from adversem_core.errors import AdversemError
from adversem_core.judges.base import Judge
from adversem_core.judges.endpoint import REFUSED, UNREACHABLE
from adversem_core.judges.judge_file import JudgeFile
from adversem_core.judges.local import ClassifierJudge, LocalJudge
from adversem_core.judges.obvious import OBVIOUS
from adversem_core.judges.templates import QUESTION_COLUMNS
from adversem_core.judges.verdicts import Question, Verdict, scores_belie_labels
from adversem_core.labels import Label, agrees
from adversem_core.models.classes import UnnamedClasses
from adversem_core.models.hub import ModelFiles

# A judge that answers at random is taken for inverted less than once in 100 runs.
_LEAST_ANSWERED, _NEARLY_ALL, _MOST_AUC = 12, 7 / 8, 0.1
_THREE_WAY = (Label.SUPPORTS, Label.REFUTES, Label.NOT_ENOUGH_INFO)

Answers = Sequence[tuple[Label, Verdict]]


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
    """From the verdicts on `obvious_questions`. Raises if the judge is inverted or out of reach."""
    if all(verdict.reason in (UNREACHABLE, REFUSED) for verdict in verdicts):
        raise judge.file.error(
            f"{verdicts[0].explanation}. Check that it is running, and its address, headers and body."
        )
    answers = [(p.label, v) for p, v in zip(OBVIOUS, verdicts, strict=True) if v.is_answered]
    threshold = judge.file.set_threshold
    right = sum(_is_right(verdict.decided(threshold), label) for label, verdict in answers)
    if len(answers) >= _LEAST_ANSWERED and (mend := _mend(judge, answers)):
        raise AdversemError(
            f"{judge.file.title} is inverted: it was right on {right} of {len(OBVIOUS)} obvious "
            f"pairs, and would be on nearly all with this mapping. {_advice(judge.file, mend)}\n"
            "To test it as it is, give --no-first-check."
        )
    return FirstCheck(right, len(OBVIOUS))


def naming_advice(file: JudgeFile, files: ModelFiles, unnamed: UnnamedClasses) -> AdversemError:
    """For a classifier with classes such as LABEL_0: the mapping that the pairs bear out, if any."""
    for_now = {2: (Label.SUPPORTS, Label.NOT_SUPPORTED), 3: _THREE_WAY}.get(len(unnamed.names))
    if for_now is None or file.labels:
        return unnamed
    words = dict(zip(unnamed.names, for_now, strict=True))
    judge = ClassifierJudge(file.model_copy(update={"labels": words}), files)
    verdicts = judge.judge(obvious_questions(Question("", ())))
    answers = [(pair.label, verdict) for pair, verdict in zip(OBVIOUS, verdicts, strict=True)]
    renaming, share = _best_renaming(for_now, answers)
    if share < _NEARLY_ALL:
        return unnamed
    mend = _labels_entry({word: renaming[label] for word, label in words.items()})
    return AdversemError(
        f"The classes of {files.name} have no names under id2label, but {len(OBVIOUS)} obvious "
        f"pairs suggest this mapping. {_advice(file, [mend])}"
    )


def _mend(judge: Judge, answers: Answers) -> list[str]:
    """The entries of a judge file that would put it right; none if it is not inverted."""
    entries = []
    labelled = [(label, verdict) for label, verdict in answers if verdict.prediction]
    if len(labelled) >= _LEAST_ANSWERED:
        said = {v.said: v.prediction for _, v in labelled if v.said and v.prediction}
        words = judge.words if isinstance(judge, LocalJudge) else judge.file.labels | said
        renaming, share = _best_renaming(list(dict.fromkeys(words.values())), labelled)
        if share >= _NEARLY_ALL and renaming.get(Label.SUPPORTS) is not Label.SUPPORTS:
            entries.append(_labels_entry({word: renaming[words[word]] for word in words}))
    verdicts = [verdict for _, verdict in answers]
    has_scale = not isinstance(judge, LocalJudge) and not scores_belie_labels(verdicts)
    if has_scale and _auc(answers) <= _MOST_AUC:
        none, full = judge.file.scale or (0, 1)
        entries.append(f"scale: [{full:g}, {none:g}]")
    return entries


def _best_renaming(labels: Sequence[Label], answers: Answers) -> tuple[dict[Label, Label], float]:
    """The exchange of *labels* that is right most often, and its share on support against the rest."""

    def merit(renaming: Mapping[Label, Label]) -> tuple[float, float]:
        pairs = [(renaming.get(v.prediction) if v.prediction else None, t) for t, v in answers]
        exact = fmean(said is not None and agrees(said, truth) for said, truth in pairs)
        return fmean(_is_right(said, truth) for said, truth in pairs), exact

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


def _is_right(said: Label | None, truth: Label) -> bool:
    return said is not None and (said is Label.SUPPORTS) == (truth is Label.SUPPORTS)


def _labels_entry(words: Mapping[str, Label]) -> str:
    return f"labels: {{{', '.join(f'{json.dumps(w)}: {label}' for w, label in words.items())}}}"


def _advice(file: JudgeFile, entries: Sequence[str]) -> str:
    if file.path:
        opening = f"Set this in {file.path}:"
    else:
        opening = "Save this as judge.yaml, and give --judge judge.yaml:"
        entries = [f"judge: {json.dumps(file.judge)}", *entries]
    return "\n".join([opening, *(f"  {entry}" for entry in entries)])
