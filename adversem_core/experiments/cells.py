"""A cell is one judge, trained once and tested once. Cells that share a training form a job."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from adversem_core import stages
from adversem_core.config.loading import load_settings
from adversem_core.config.settings import Settings, with_section
from adversem_core.experiments.budget import share_cap
from adversem_core.store.locations import store_at
from adversem_core.store.run import Run

BASE = "base"


@dataclass(frozen=True, eq=False)
class Cell:
    #: What the report calls it. Cells that differ only in their seed have one name.
    name: str
    #: A mix to train on, `base`, or any other judge's spec.
    judge: str
    #: A run whose variants are generated. It is only read.
    data: Run
    #: None for a judge that is not trained.
    seed: int | None = None
    #: Settings by section, as in a config file, over the experiment's own.
    overrides: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    #: The run to test on, if that is another.
    test_data: Run | None = None

    @property
    def is_trained(self) -> bool:
        return self.seed is not None

    def settings(self, shared: Settings) -> Settings:
        own = load_settings(overrides=self.overrides, base=shared)
        trained = {"mixes": [self.judge], "seed": self.seed} if self.is_trained else {}
        # With training off, evaluate tests the judges that are named, and leaves `base` to its cell.
        flags = {
            "train": {"enabled": False, **trained},
            "evaluate": {
                "judges": [self.judge],
                "split": own.evaluate.split or "test",
                "explain": 0,  # slow, and no experiment's report shades a verdict
            },
        }
        return load_settings(overrides=flags, base=own)


@dataclass(frozen=True, slots=True)
class Step:
    """A stage to run in a child run."""

    location: str
    settings: Settings


@dataclass(frozen=True)
class Job:
    name: str
    training: Step | None
    tests: list[Step]
    #: The folder of experiments, if its judge may cost money and so counts against the cap there.
    paid_from: str | None = None


@dataclass(frozen=True)
class Outcome:
    """Where a finished cell's results lie. Each of these runs opens like any other."""

    cell: Cell
    trained: Run | None
    tested: Run

    @property
    def model(self) -> str:
        if self.trained:
            return self.trained.store.address(f"models/{self.cell.judge}")
        if self.cell.judge == BASE:
            return str(self.examined["model"])
        return self.cell.judge.removeprefix("hf:")

    @property
    def examined(self) -> dict[str, Any]:
        """What the evaluate stage recorded of the judge."""
        (judge,) = self.tested.finished("evaluate").details["judges"].values()
        return dict(judge)

    @property
    def training_counts(self) -> dict[str, int]:
        return self.trained.finished("train").counts if self.trained else {}


def do_job(job: Job, apart: bool = False) -> None:
    """The stages key their work by content, so a finished job costs nothing but the check."""
    if job.training:
        stages.train(Run.open(job.training.location), job.training.settings, apart)
    for test in job.tests:
        settings = test.settings
        if job.training and job.training.location != test.location:
            (mix,) = settings.train.mixes
            model = Run.open(job.training.location).store.reading_folder(f"models/{mix}")
            settings = with_section(
                settings, "evaluate", judges=(f"hf:{model}",), first_check=False
            )
        if job.paid_from:
            share_cap(store_at(job.paid_from), Run.open(test.location), settings)
        stages.evaluate(Run.open(test.location), settings)
