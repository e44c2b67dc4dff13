"""`adversem experiment` trains and compares judges over several seeds."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cyclopts import App, Parameter

from adversem_cli.options import (
    DaskOptions,
    EvaluationOptions,
    Flag,
    GenerationOptions,
    IngestOptions,
    LlmOptions,
    Several,
    TrainingOptions,
    make_absolute,
    split_names,
)
from adversem_cli.terminal import show
from adversem_core.errors import AdversemError

if TYPE_CHECKING:
    from adversem_core.config.settings import Settings

experiment = App(
    name="experiment", help="Train judges in several ways and with several seeds, and compare them."
)


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class ExperimentOptions:
    """These flags are shared by every experiment."""

    out: str
    """The folder of experiments. Finished jobs in it are not repeated."""
    seeds: int = 3
    """How many times each judge is trained. Seeds count up from --seed."""
    parallel: int = 1
    """How many jobs run at a time, each in a process of its own."""
    replace: Flag = False
    """Let a file that now holds an unrelated dataset replace what was made from it."""
    training: TrainingOptions = TrainingOptions()
    generation: GenerationOptions = GenerationOptions()
    evaluation: EvaluationOptions = EvaluationOptions()
    ingestion: IngestOptions = IngestOptions()
    llm: LlmOptions = LlmOptions()
    common: DaskOptions = DaskOptions()

    def load_settings(self) -> "Settings":
        """Return the settings that the flags, the config file and the presets give."""
        return self.common.load_settings(
            replace=self.replace or None,
            ingest=self.ingestion.overrides,
            **self.generation.build_sections(self.llm),
            train=self.training.overrides,
            evaluate=self.evaluation.overrides,
        )

    @property
    def mixes(self) -> dict[str, Sequence[str]]:
        """Return the flow's `mixes` parameter if the user set it, as each flow has a default."""
        mixes = self.load_settings().train.named_mixes
        return {"mixes": mixes} if mixes else {}

    def add_preset(self, name: str) -> "ExperimentOptions":
        """Return a copy with the preset *name* applied before the user's own presets."""
        from adversem_core.config.loading import read_settings_file

        config = self.common.config
        own = self.common.preset or (config and read_settings_file(config).get("preset")) or []
        presets = ",".join([name, *(map(str, own) if isinstance(own, list) else [str(own)])])
        return replace(self, common=replace(self.common, preset=presets))

    def refuse_mixes(self) -> None:
        """Raise if --mixes was given to an experiment that sets its own."""
        if self.training.mixes:
            raise AdversemError("This experiment has mixes of its own. Leave --mixes out.")

    def start(self, flow: str, inputs: Sequence[str | None], **parameters: Any) -> None:
        """Check the settings and the datasets that are its *inputs*, then run the flow."""
        from adversem_core.experiments.runner import check

        settings, wiki = self.load_settings(), make_absolute(self.ingestion.wiki)
        store = check(self.out, settings, self.seeds, self.parallel, inputs, wiki)

        from adversem_prefect.flows import experiments
        from adversem_prefect.flows.connection import connect_to_prefect

        shared = {"wiki": wiki, "seeds": self.seeds, "parallel": self.parallel}
        with store.lease(), connect_to_prefect():
            page = getattr(experiments, flow)(
                store.location, settings=settings, **shared, **parameters
            )
        report = json.loads(store.read(f"{Path(page).parent.name}/report.json") or "")
        show()
        for finding in report["findings"]:
            show(finding)
        show(f"\nReport: {page}")


@experiment.command(name="comparison", sort_key=0)
def run_comparison(*datasets: str, options: ExperimentOptions) -> None:
    """Compare the regular, adversarial, proportional and mined mixes, on each dataset.

    Args:
        datasets: Files, known names such as fever2, or generated runs. The default is the sample.
    """
    named = list(map(make_absolute, datasets))
    options.start("comparison", named, datasets=named, **options.mixes)


@experiment.command(name="sample-efficiency", sort_key=1)
def run_sample_efficiency(
    dataset: str | None = None, /, *, shares: str = "1/3,1/2,1", options: ExperimentOptions
) -> None:
    """Compare judges trained on fractions of a dataset, and plot their learning curves.

    Args:
        dataset: A file, a known name or a generated run. The default is the bundled sample.
        shares: Fractions of the train families, separated by commas.
    """
    from adversem_core.experiments.sample_efficiency import parse_shares

    dataset, parts = make_absolute(dataset), list(map(str, parse_shares(shares.split(","))))
    options.start("sample_efficiency", [dataset], dataset=dataset, shares=parts, **options.mixes)


@experiment.command(name="out-of-domain", sort_key=2)
def run_out_of_domain(source: str, target: str, /, *, options: ExperimentOptions) -> None:
    """Train judges on one dataset, and test them on another.

    Args:
        source: What they train on: a file, a known name such as fever, or a generated run.
        target: What they are tested on, such as averitec.
    """
    data = {"source": make_absolute(source), "target": make_absolute(target)}
    options.start("out_of_domain", list(data.values()), **data, **options.mixes)


@experiment.command(name="held-out", sort_key=3)
def run_held_out(
    dataset: str | None = None,
    /,
    *,
    hold_out: Several = None,
    options: ExperimentOptions,
) -> None:
    """Test judges on attacks that were held out of their training.

    The kinds of attack are additions, structure, hedges, negation, entities and numbers.

    Args:
        dataset: A file, a known name or a generated run. The default is the bundled sample.
        hold_out: Kinds, or attacks separated by commas, to hold out in turn. The default is each kind.
    """
    from adversem_core.experiments.held_out import parse_groups

    options.refuse_mixes()
    parse_groups(hold_out or ())
    dataset = make_absolute(dataset)
    options.start("held_out", [dataset], dataset=dataset, hold_out=hold_out or ())


@experiment.command(name="thesis", sort_key=4)
def run_thesis(
    dataset: str | None = None, /, *, models: str | None = None, options: ExperimentOptions
) -> None:
    """Compare the baseline, the vote and SemBERT, and ask whether roles resist attacks.

    It starts from the thesis preset, which is meant for a GPU.

    Args:
        dataset: A file, a known name or a generated run. The default is the bundled sample.
        models: Beside baseline and sembert-tags1, such as vote,sembert-dream. The default is all ten.
    """
    from adversem_core.experiments.thesis import check

    options.refuse_mixes()
    if options.training.architecture or options.training.tags:
        raise AdversemError("This experiment sets the architecture and the tags. Name --models.")
    options, dataset = options.add_preset("thesis"), make_absolute(dataset)
    names = split_names(models or None) or []
    check(options.load_settings(), names)
    options.start("thesis", [dataset], dataset=dataset, models=names)
