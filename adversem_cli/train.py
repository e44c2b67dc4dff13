"""`adversem train` trains a run's judges."""

from adversem_cli.options import CommonOptions, TrainingOptions
from adversem_cli.stages import run_stage


def train(
    run: str,
    /,
    *,
    training: TrainingOptions = TrainingOptions(),
    common: CommonOptions = CommonOptions(),
) -> None:
    """Train a better judge on a run's answers, claims or documents, with or without labels.

    The judge is RUN/models/adversarial. `regular` is trained on the labels alone, if there are any.

    Args:
        run: The run folder.
    """
    run_stage("train", run, common, train=training.overrides)
