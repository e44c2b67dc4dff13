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
    """Train a judge on each mix: by default the regular and the adversarial.

    Args:
        run: The run folder.
    """
    run_stage("train", run, common, train=training.overrides)
