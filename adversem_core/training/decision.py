"""Whether a whole run trains."""

from collections.abc import Iterable

from adversem_core.config.settings import Settings, with_section
from adversem_core.judges.judge_file import TRAINED_JUDGES
from adversem_core.records import Claim
from adversem_core.training.mixes import has_own_label


def decide_on_training(settings: Settings) -> Settings:
    """Settle `train.enabled` for a whole run: whoever names a judge wants it tested on all claims."""
    if settings.train.enabled is not None:
        return settings
    named = settings.evaluate.judges
    is_wanted = not named or any(name in TRAINED_JUDGES for name in named)
    return with_section(settings, "train", enabled=is_wanted)


def can_train(settings: Settings, claims: Iterable[Claim]) -> bool:
    return bool(settings.train.enabled) and any(map(has_own_label, claims))
