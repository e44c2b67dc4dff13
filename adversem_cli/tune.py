"""`adversem tune` fine-tunes a hosted model."""

import shlex
from dataclasses import asdict

from adversem_cli.options import ConfigOptions, Flag, MixName, TrainingSetOptions
from adversem_cli.terminal import show
from adversem_core.errors import AdversemError
from adversem_core.progress import log_progress


def tune(
    run: str,
    /,
    *,
    model: str,
    mix: MixName = "adversarial",
    epochs: int = 3,
    batch_size: int | None = None,
    training_set: TrainingSetOptions = TrainingSetOptions(),
    price: float | None = None,
    max_cost: float | None = None,
    dry_run: Flag = False,
    no_wait: Flag = False,
    cancel: Flag = False,
    common: ConfigOptions = ConfigOptions(),
) -> None:
    """Fine-tune a hosted model with an OpenAI-style job, or attach to that job, and print its spec.

    Args:
        run: A run folder whose variants are generated.
        model: The model to tune, on the server at OPENAI_BASE_URL.
        mix: The rows to train on.
        epochs: The number of epochs.
        batch_size: Lines in each step. The default is the provider's.
        price: US dollars for a million trained tokens.
        max_cost: Send no job whose estimate would take the run past this many US dollars.
        dry_run: Print the lines, tokens and cost. Send nothing.
        no_wait: Poll once, and exit with code 3 if the job has not ended.
        cancel: Cancel the job for this model and mix.
    """
    from adversem_core.export import cancel_tuning, tune_hosted
    from adversem_core.store.run import RunFolder

    opened, model = RunFolder.open(run), model.removeprefix("llm:")
    settings = common.load_settings(opened, llm={"max_cost": max_cost})
    if cancel and dry_run:
        raise AdversemError("--cancel and --dry-run exclude each other. Give one.")
    if cancel:
        show(f"The job is now {cancel_tuning(opened, settings, model, mix)}.")
        return
    options = {"epochs": epochs, "batch_size": batch_size, "price": price, **asdict(training_set)}
    spec = tune_hosted(opened, settings, model, mix, wait=not no_wait, dry_run=dry_run, **options)
    if spec:
        log_progress(
            f"To test it: {shlex.join(['adversem', 'evaluate', run, '--split', 'test', '--judge', spec])}"
        )
    show(spec or "Dry run: nothing was sent.")
