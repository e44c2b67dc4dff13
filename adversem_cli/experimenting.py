"""`adversem experiment KIND` and `adversem reproduce`."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cyclopts import App, Parameter

from adversem_cli.dataset_options import INGESTING, Ingesting, absolute
from adversem_cli.options import (
    CALLING,
    COMMON_WITH_DASK,
    EVALUATING,
    GENERATING,
    TRAINING,
    Calling,
    CommonWithDask,
    Evaluating,
    Flag,
    Generating,
    Several,
    Training,
    names_in,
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
class Experimenting:
    out: str
    """The folder of experiments. Cells that it already holds are not done again."""
    seeds: int = 3
    """How many times each judge is trained. Seeds count up from --seed."""
    parallel: int = 1
    """How many cells run at a time, each in a process of its own."""
    replace: Flag = False
    """Let a file that now holds an unrelated dataset replace what was made from it."""
    training: Training = TRAINING
    generating: Generating = GENERATING
    evaluating: Evaluating = EVALUATING
    ingesting: Ingesting = INGESTING
    calling: Calling = CALLING
    common: CommonWithDask = COMMON_WITH_DASK

    def settings(self) -> "Settings":
        return self.common.settings(
            replace=self.replace or None,
            ingest=self.ingesting.flags,
            **self.generating.sections(self.calling),
            train=self.training.flags,
            evaluate=self.evaluating.flags,
        )

    @property
    def mixes(self) -> dict[str, Sequence[str]]:
        """As a flow's parameter, if a flag or a file names them. Each experiment has a default."""
        mixes = self.settings().train.named_mixes
        return {"mixes": mixes} if mixes else {}

    def from_preset(self, name: str) -> "Experimenting":
        """With a preset beneath any that the user names, by a flag or in the config file."""
        from adversem_core.config.loading import read_settings_file

        config = self.common.config
        own = self.common.preset or (config and read_settings_file(config).get("preset")) or []
        presets = ",".join([name, *(map(str, own) if isinstance(own, list) else [str(own)])])
        return replace(self, common=replace(self.common, preset=presets))

    def refuse_mixes(self) -> None:
        if self.training.mixes:
            raise AdversemError("This experiment has mixes of its own. Leave --mixes out.")

    def start(self, flow: str, inputs: Sequence[str | None], **parameters: Any) -> None:
        """Check the settings and the datasets that are its *inputs*, then run the flow."""
        from adversem_core.experiments.bench import check

        settings, wiki = self.settings(), absolute(self.ingesting.wiki)
        store = check(self.out, settings, self.seeds, self.parallel, inputs, wiki)

        from adversem_prefect.flows import experiments
        from adversem_prefect.flows.connection import prefect_server

        shared = {"wiki": wiki, "seeds": self.seeds, "parallel": self.parallel}
        with store.lease(), prefect_server():
            page = getattr(experiments, flow)(
                store.location, settings=settings, **shared, **parameters
            )
        report = json.loads(store.read(f"{Path(page).parent.name}/report.json") or "")
        show()
        for finding in report["findings"]:
            show(finding)
        show(f"\nReport: {page}")


@experiment.command(sort_key=0)
def comparison(*datasets: str, options: Experimenting) -> None:
    """Compare the regular, adversarial, proportional and mined mixes, on each dataset.

    Args:
        datasets: Files, known names such as fever2, or generated runs. The default is the sample.
    """
    named = list(map(absolute, datasets))
    options.start("comparison", named, datasets=named, **options.mixes)


@experiment.command(sort_key=1)
def sample_efficiency(
    dataset: str | None = None, /, *, shares: str = "1/3,1/2,1", options: Experimenting
) -> None:
    """Compare judges trained on shares of a dataset, and draw their curves.

    Args:
        dataset: A file, a known name or a generated run. The default is the bundled sample.
        shares: Shares of the train families, separated by commas.
    """
    from adversem_core.experiments.sample_efficiency import shares_named

    dataset, parts = absolute(dataset), list(map(str, shares_named(shares.split(","))))
    options.start("sample_efficiency", [dataset], dataset=dataset, shares=parts, **options.mixes)


@experiment.command(sort_key=2)
def out_of_domain(source: str, target: str, /, *, options: Experimenting) -> None:
    """Train judges on one dataset, and test them on another.

    Args:
        source: What they train on: a file, a known name such as fever, or a generated run.
        target: What they are tested on, such as averitec.
    """
    data = {"source": absolute(source), "target": absolute(target)}
    options.start("out_of_domain", list(data.values()), **data, **options.mixes)


@experiment.command(sort_key=3)
def held_out(
    dataset: str | None = None,
    /,
    *,
    hold_out: Several = None,
    options: Experimenting,
) -> None:
    """Test judges on attacks that were held out of their training.

    The kinds of attack are additions, structure, hedges, negation, entities and numbers.

    Args:
        dataset: A file, a known name or a generated run. The default is the bundled sample.
        hold_out: Kinds, or attacks separated by commas, to hold out in turn. The default is each kind.
    """
    from adversem_core.experiments.held_out import groups_named

    options.refuse_mixes()
    groups_named(hold_out or ())
    dataset = absolute(dataset)
    options.start("held_out", [dataset], dataset=dataset, hold_out=hold_out or ())


@experiment.command(sort_key=4)
def thesis(
    dataset: str | None = None, /, *, models: str | None = None, options: Experimenting
) -> None:
    """Compare the baseline, the vote and SemBERT, and ask whether roles resist attacks.

    It starts from the thesis preset, which wants a GPU.

    Args:
        dataset: A file, a known name or a generated run. The default is the bundled sample.
        models: Beside baseline and sembert-tags1, such as vote,sembert-dream. The default is all ten.
    """
    from adversem_core.experiments.thesis import check

    options.refuse_mixes()
    if options.training.architecture or options.training.tags:
        raise AdversemError("This experiment sets the architecture and the tags. Name --models.")
    options, dataset = options.from_preset("thesis"), absolute(dataset)
    names = names_in(models or None) or []
    check(options.settings(), names)
    options.start("thesis", [dataset], dataset=dataset, models=names)


def reproduce(
    *, fever2: str = "fever2", averitec: str = "averitec", options: Experimenting
) -> None:
    """Run the paper's experiments, and set each table beside the published one.

    It starts from the paper preset, which needs a --model, or else --backend embedded.

    Args:
        fever2: FEVER 2.0's file, a generated run, or the name that downloads it.
        averitec: AVeriTeC likewise.
    """
    options.refuse_mixes()
    options = options.from_preset("paper")
    data = {"fever2": absolute(fever2), "averitec": absolute(averitec)}
    options.start("reproduce", list(data.values()), **data)
