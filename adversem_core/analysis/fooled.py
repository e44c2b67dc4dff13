"""The few variants that show best how a judge is fooled."""

from collections.abc import Iterable

from adversem_core.analysis.consistency import contradicts_itself
from adversem_core.analysis.measures import was_first_right
from adversem_core.analysis.trials import Trial, grouped, in_turn
from adversem_core.labels import Label

_READABLE_CHARACTERS = 1_200


def most_telling(trials: Iterable[Trial], most: int) -> list[Trial]:
    """Of one judge's trials. Sound labels and short evidence come first, then the surest
    mistakes. No attack comes twice before each has come once, and no claim comes twice."""
    ranked = sorted(filter(_fooled, trials), key=_rank)
    chosen: dict[str, Trial] = {}
    for alike in grouped(ranked, lambda trial: _rank(trial)[:2]).values():
        for trial in in_turn(grouped(alike, lambda trial: trial.attack).values()):
            chosen.setdefault(trial.claim.claim_id, trial)
    return list(chosen.values())[:most]


def _fooled(trial: Trial) -> bool:
    if not trial.is_attack or trial.verdict is None:
        return False
    if trial.claim.label is None:
        return bool(contradicts_itself(trial))
    return trial.label is not None and not trial.is_correct and was_first_right(trial)


def _rank(trial: Trial) -> tuple[bool, bool, float]:
    is_doubtful = trial.label is not None and not trial.is_sound
    is_long = sum(map(len, trial.evidence)) > _READABLE_CHARACTERS
    score = trial.prediction.score or 0
    if trial.label is None:
        return is_doubtful, is_long, -abs(score - 0.5)
    return is_doubtful, is_long, score - 1 if trial.label is Label.SUPPORTS else -score
