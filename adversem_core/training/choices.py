"""Whether a run trains, and whether it tunes the base model's weights or stacks a judge on it."""

from collections.abc import Iterable, Sequence

from adversem_core.attacks.catalogue import has_long_answers
from adversem_core.config.settings import STACKING_SETTINGS, Settings, TrainSettings, with_section
from adversem_core.errors import AdversemError
from adversem_core.judges.judge_file import TRAINED_JUDGES
from adversem_core.models.model_files import ModelFiles, ModelKind
from adversem_core.records import Claim


def decide_on_training(settings: Settings) -> Settings:
    """Return the settings with `train.enabled` decided, if it was left unset.

    Whoever names a judge, or brings a log with no labels, wants all of the claims tested, and
    training would leave only the test split.
    """
    if settings.train.enabled is not None:
        return settings
    named = settings.evaluate.judges
    enabled = any(name in TRAINED_JUDGES for name in named) if named else "with labels"
    return with_section(settings, "train", enabled=enabled)


def can_train(settings: Settings, claims: Iterable[Claim]) -> bool:
    """Return whether a run of *claims* trains. Documents need no labels, as they have no other use."""
    if settings.train.enabled == "with labels":
        return any(claim.has_own_label or claim.is_of_a_document for claim in claims)
    return bool(settings.train.enabled)


def is_stacked(training: TrainSettings, base: ModelFiles | None, claims: Sequence[Claim]) -> bool:
    """Tell whether the judges are stacked on *base*, which is taken for a classifier if it is None.

    They are unless there are labels to tune on, and either the data is claims or the settings ask for tuning.
    """
    rows = [claim for claim in claims if claim.is_row]
    labelled = sum(claim.has_own_label for claim in rows)
    is_classifier = base is None or base.used_as is ModelKind.CLASSIFIER
    if training.architecture == "auto" and labelled:
        is_usual = list_tuning_settings(training) == []
        return is_classifier and (2 * labelled < len(rows) or (is_usual and has_long_answers(rows)))
    if training.architecture not in ("auto", "stacked"):
        return False
    if base and not is_classifier:
        raise AdversemError(
            f"{base.name} is {base.kind or base.used_as}. The judge that needs no labels is "
            "built on an NLI classifier. Leave --base-model out, or name one."
        )
    return True


def list_tuning_settings(training: TrainSettings) -> list[str]:
    """Return the settings that differ from their defaults, and that a stacked judge has no use for."""
    return list(training.model_dump(exclude_defaults=True, exclude=STACKING_SETTINGS))
