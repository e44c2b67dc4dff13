"""The commands that take a judge or a training set out of a run, and hosted tuning."""

import shlex
from dataclasses import asdict, dataclass
from typing import Literal

from cyclopts import App, Parameter

from adversem_cli.options import CONFIGURING, CREDITS, Configuring, Credits, Flag
from adversem_cli.terminal import show
from adversem_core.errors import AdversemError
from adversem_core.progress import tell

export = App(name="export", help="Take a trained judge or a training set out of a run.")

MixName = Literal["regular", "adversarial", "proportional"]


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Drawing:
    lines: int | None = None
    """Draw this many lines by weight, as to match another mix. The default is one pass."""
    max_tokens: int | None = None
    """Evidence is shortened so that a line has about this many at most. The default is 768."""


DRAWING = Drawing()


@export.command(name="judge", sort_key=1)
def export_judge(
    run: str,
    /,
    *,
    out: str,
    judge: str = "adversarial",
    adapter: Flag = False,
    credits: Credits = CREDITS,
    base_licence: str | None = None,
    configuring: Configuring = CONFIGURING,
) -> None:
    """Write a trained judge as a folder that transformers loads, with its labels, prompt and card.

    Args:
        run: The run folder.
        out: A new folder.
        judge: Which of the run's trained judges.
        adapter: Keep it a LoRA adapter, which needs peft and its base. The default is to merge them.
        base_licence: The base model's licence, where its own card gives none.
    """
    from adversem_core.export import export_judge as write_judge
    from adversem_core.store.run import Run

    opened = Run.open(run)
    folder = write_judge(
        opened,
        configuring.settings(opened),
        out,
        judge,
        adapter=adapter,
        base_licence=base_licence,
        **asdict(credits),
    )
    show(f"Wrote {judge} to {folder}. Its card is README.md.")
    show(f"To test it in a run: --judge {shlex.quote(str(folder / 'judge.yaml'))}")


@export.command(name="data", sort_key=2)
def export_data(
    run: str,
    /,
    *,
    out: str,
    format: Literal["trl", "llama-factory", "chat", "datasets"],
    mix: MixName = "adversarial",
    drawing: Drawing = DRAWING,
    credits: Credits = CREDITS,
    configuring: Configuring = CONFIGURING,
) -> None:
    """Write a training set for TRL, LLaMA-Factory or hosted chat tuning, or as a datasets dataset.

    Args:
        run: A run folder whose variants are generated.
        out: A new folder.
        format: chat is for hosted tuning. All but datasets repeat rows in place of weights.
        mix: The rows to train on.
    """
    from adversem_core.export import export_training_set
    from adversem_core.store.run import Run

    opened, options = Run.open(run), asdict(drawing) | asdict(credits)
    folder = export_training_set(opened, configuring.settings(opened), out, format, mix, **options)
    show(f"Wrote the {mix} mix to {folder}. README.md says how to use it.")


def tune(
    run: str,
    /,
    *,
    model: str,
    mix: MixName = "adversarial",
    epochs: int = 3,
    batch_size: int | None = None,
    drawing: Drawing = DRAWING,
    price: float | None = None,
    max_cost: float | None = None,
    dry_run: Flag = False,
    no_wait: Flag = False,
    cancel: Flag = False,
    configuring: Configuring = CONFIGURING,
) -> None:
    """Tune a hosted model with an OpenAI-style job, or attach to that job, and print its spec.

    Args:
        run: A run folder whose variants are generated.
        model: The model to tune, on the server at OPENAI_BASE_URL.
        mix: The rows to train on.
        epochs: Passes over the lines.
        batch_size: Lines in each step. The default is the provider's.
        price: US dollars for a million trained tokens.
        max_cost: Send no job whose estimate would take the run past this many US dollars.
        dry_run: Print the lines, tokens and cost. Send nothing.
        no_wait: Look once, and end with code 3 if the job has not ended.
        cancel: Cancel the job for this model and mix.
    """
    from adversem_core.export import cancel_tuning, tune_hosted
    from adversem_core.store.run import Run

    opened, model = Run.open(run), model.removeprefix("llm:")
    settings = configuring.settings(opened, llm={"max_cost": max_cost})
    if cancel and dry_run:
        raise AdversemError("--cancel and --dry-run exclude each other. Give one.")
    if cancel:
        show(f"The job is now {cancel_tuning(opened, settings, model, mix)}.")
        return
    options = {"epochs": epochs, "batch_size": batch_size, "price": price, **asdict(drawing)}
    spec = tune_hosted(opened, settings, model, mix, wait=not no_wait, dry_run=dry_run, **options)
    if spec:
        tell(
            f"To test it: {shlex.join(['adversem', 'evaluate', run, '--split', 'test', '--judge', spec])}"
        )
    show(spec or "Dry run: nothing was sent.")
