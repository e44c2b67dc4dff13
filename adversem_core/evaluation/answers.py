"""A run's verdicts without their text, keyed by content, as they are compared and kept in its history."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from adversem_core.analysis.consistency import can_contradict, contradicts_itself
from adversem_core.analysis.log_scores import (
    LogRows,
    get_score,
)
from adversem_core.analysis.trials import (
    Part,
    Trial,
    get_part,
)
from adversem_core.hashing import content_key
from adversem_core.labels import Label


@dataclass(frozen=True, slots=True)
class Answer:
    """One verdict and whether it was right. Runs store these, and are matched on `sentence`."""

    judge: str
    sentence: str  # a hash of the question and its label, so ids may differ between runs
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
    #: What the estimate needs, for a real answer or a made error. Release 0.1.0 stored none of it.
    score: float | None = None
    overlap: tuple[float, ...] | None = None
    source: str | None = None  # of a made error: the `sentence` of its answer
    is_reviewed: bool = False  # whether a review gave its claim's label


def build_answers(trials: Sequence[Trial]) -> list[Answer]:
    """Convert a run's trials to answers, each keyed by the content of its sentence."""
    keys = {key: _hash_sentence(t) for key, t in {t.sentence_id: t for t in trials}.items()}
    answers, rows = [], LogRows.select(trials)
    for trial in trials:
        answer = _build_answer(trial, keys[trial.sentence_id])
        if (place := rows.places.get(trial.sentence_id)) is not None:
            source = keys[trial.claim.claim_id, None] if trial.variant else None
            score = get_score(trial.prediction) if trial.is_answered else None
            answer = replace(
                answer,
                score=score,
                overlap=rows.overlaps[place],
                source=source,
                is_reviewed=bool(trial.claim.reviewed_by),
            )
        answers.append(answer)
    return answers


def _hash_sentence(trial: Trial) -> str:
    # Histories hold these keys, so a change here would make every run incomparable with its past.
    claim, variant = trial.claim, trial.variant
    evidence = (variant and variant.evidence) or claim.evidence
    label = (variant or claim).label
    return content_key(get_part(claim), trial.attack, claim.claim, trial.text, evidence, label)


def _build_answer(trial: Trial, sentence: str) -> Answer:
    part, row = get_part(trial.claim), trial.prediction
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
            row.prediction is not row.second_prediction if row.second_prediction else None
        ),
    )
