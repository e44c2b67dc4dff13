"""A run's scored answers without their text: all that a later comparison needs."""

from collections.abc import Iterable
from dataclasses import dataclass

from adversem_core.analysis.consistency import can_contradict, contradicts_itself
from adversem_core.analysis.trials import Part, Trial, part_of
from adversem_core.hashing import content_key
from adversem_core.labels import Label


@dataclass(frozen=True, slots=True)
class Answer:
    judge: str
    sentence: str  # a key of what was asked and of its label, whatever its id
    family: str
    part: Part
    attack: str
    is_sound: bool
    label: Label | None
    verdict: Label | None
    #: Without labels, whether it agrees with the verdict on its claim. None if it cannot be scored.
    is_right: bool | None
    is_answered: bool  # without labels, that takes a verdict on its claim too
    differed_when_asked_twice: bool | None


def answers_of(trials: Iterable[Trial]) -> list[Answer]:
    answers, keys = [], dict[tuple[str, str | None], str]()
    for trial in trials:
        if trial.sentence_id not in keys:
            keys[trial.sentence_id] = _sentence_key(trial)
        answers.append(_answer(trial, keys[trial.sentence_id]))
    return answers


def _sentence_key(trial: Trial) -> str:
    # Histories hold these keys, so a change here would part every run from its past.
    claim, variant = trial.claim, trial.variant
    evidence = (variant and variant.evidence) or claim.evidence
    label = (variant or claim).label
    return content_key(part_of(claim), trial.attack, claim.claim, trial.text, evidence, label)


def _answer(trial: Trial, sentence: str) -> Answer:
    part, said = part_of(trial.claim), trial.prediction
    is_right = trial.is_correct if trial.label else None
    is_sound, is_answered = trial.is_sound, trial.verdict is not None
    if part is Part.UNLABELLED and can_contradict(trial):
        found = contradicts_itself(trial)
        is_sound, is_right, is_answered = True, found is False, found is not None
    return Answer(
        judge=trial.judge,
        sentence=sentence,
        family=trial.family,
        part=part,
        attack=trial.attack,
        is_sound=is_sound,
        label=trial.label,
        verdict=trial.verdict,
        is_right=is_right,
        is_answered=is_answered,
        differed_when_asked_twice=(
            said.prediction is not said.second_prediction if said.second_prediction else None
        ),
    )
