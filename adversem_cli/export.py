"""`adversem export` writes a trained judge or a training set to a folder."""

import shlex
from dataclasses import asdict
from typing import Literal

from cyclopts import App

from adversem_cli.options import CardOptions, ConfigOptions, Flag, MixName, TrainingSetOptions
from adversem_cli.terminal import show

export = App(name="export", help="Export a run's trained judge or training set.")


@export.command(name="judge", sort_key=1)
def export_judge(
    run: str,
    /,
    *,
    out: str,
    judge: str = "adversarial",
    adapter: Flag = False,
    card: CardOptions = CardOptions(),
    base_licence: str | None = None,
    common: ConfigOptions = ConfigOptions(),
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
    from adversem_core.store.run import RunFolder

    opened = RunFolder.open(run)
    folder = write_judge(
        opened,
        common.load_settings(opened),
        out,
        judge,
        adapter=adapter,
        base_licence=base_licence,
        **asdict(card),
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
    training_set: TrainingSetOptions = TrainingSetOptions(),
    card: CardOptions = CardOptions(),
    common: ConfigOptions = ConfigOptions(),
) -> None:
    """Write a training set for TRL, LLaMA-Factory or hosted chat tuning, or as a datasets dataset.

    Args:
        run: A run folder whose variants are generated.
        out: A new folder.
        format: chat is for hosted tuning. All but datasets repeat rows in place of weights.
        mix: The rows to train on.
    """
    from adversem_core.export import export_training_set
    from adversem_core.store.run import RunFolder

    opened, options = RunFolder.open(run), asdict(training_set) | asdict(card)
    folder = export_training_set(opened, common.load_settings(opened), out, format, mix, **options)
    show(f"Wrote the {mix} mix to {folder}. README.md says how to use it.")
