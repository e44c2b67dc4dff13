"""The cells of an experiment, the jobs that run them, and the cost cap that they share.

A cell is one judge, trained once and tested once. Cells that share a training form a job.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from adversem_core import stages
from adversem_core.config.loading import load_settings
from adversem_core.config.settings import Settings, with_section
from adversem_core.llm.ledger import Ledger
from adversem_core.store.base import Store
from adversem_core.store.locations import open_store
from adversem_core.store.run import RunFolder

BASE = "base"


@dataclass(frozen=True, eq=False)
class ExperimentCell:
    """One judge of an experiment, with its training data, its seed and its test data."""

    #: What the report calls it. Cells that differ only in their seed have one name.
    name: str
    #: A mix to train on, `base`, or any other judge's spec.
    judge: str
    #: A run whose variants are generated. It is only read.
    data: RunFolder
    #: None for a judge that is not trained.
    seed: int | None = None
    #: Settings by section, as in a config file, over the experiment's own.
    overrides: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    #: The run to test on, if it is not `data`.
    test_data: RunFolder | None = None

    @property
    def is_trained(self) -> bool:
        return self.seed is not None

    def resolve_settings(self, shared: Settings) -> Settings:
        """Return the experiment's *shared* settings with this cell's overrides, judge and seed."""
        own = load_settings(overrides=self.overrides, base=shared)
        tuned = own.train.architecture.replace(
            "auto", "baseline"
        )  # only tuning has mixes to compare
        trained = {"mixes": [self.judge], "seed": self.seed, "architecture": tuned}
        # With training off, evaluate tests the judges that are named, and leaves `base` to its cell.
        flags = {
            "train": {"enabled": False, **(trained if self.is_trained else {})},
            "evaluate": {
                "judges": [self.judge],
                "split": own.evaluate.split or "test",
                "explain": 0,  # slow, and no experiment's report shows saliency
            },
        }
        return load_settings(overrides=flags, base=own)


@dataclass(frozen=True, slots=True)
class StageCall:
    """The child run and the settings with which to run a stage."""

    location: str
    settings: Settings


@dataclass(frozen=True)
class CellJob:
    """One training, if the judge needs it, and every test of that judge."""

    name: str
    training: StageCall | None
    tests: list[StageCall]
    #: The folder of experiments, if its judge may cost money and so counts against the cap there.
    paid_from: str | None = None


@dataclass(frozen=True)
class CellResult:
    """The runs that hold a finished cell's results. Each opens like any other run."""

    cell: ExperimentCell
    trained: RunFolder | None
    tested: RunFolder

    @property
    def model(self) -> str:
        """The judge's model: a folder if it was trained, and otherwise its name."""
        if self.trained:
            return self.trained.store.address(f"models/{self.cell.judge}")
        if self.cell.judge == BASE:
            return str(self.judge_details["model"])
        return self.cell.judge.removeprefix("hf:")

    @property
    def judge_details(self) -> dict[str, Any]:
        """What the evaluate stage recorded about the judge."""
        (judge,) = self.tested.require_finished("evaluate").details["judges"].values()
        return dict(judge)

    @property
    def training_counts(self) -> dict[str, int]:
        return self.trained.require_finished("train").counts if self.trained else {}


def do_job(job: CellJob, apart: bool = False) -> None:
    """Train and test the job's judge. *apart* trains in a process of its own.

    The stages key their work by content, so a finished job costs only the check.
    """
    if job.training:
        stages.train(RunFolder.open(job.training.location), job.training.settings, apart)
    for test in job.tests:
        settings = test.settings
        if job.training and job.training.location != test.location:
            (mix,) = settings.train.mixes
            model = RunFolder.open(job.training.location).store.fetch_folder(f"models/{mix}")
            settings = with_section(
                settings, "evaluate", judges=(f"hf:{model}",), first_check=False
            )
        if job.paid_from:
            share_cost_cap(open_store(job.paid_from), RunFolder.open(test.location), settings)
        stages.evaluate(RunFolder.open(test.location), settings)


def persist_cost_cap(folder: Store, settings: Settings) -> Settings:
    """Store the cost cap that *settings* give, or return them with the one that is stored.

    One cap covers a whole folder of experiments, though each of its runs has its own ledger.
    """
    ledger = Ledger(folder, settings.llm)
    ledger.save_now()
    return with_section(settings, "llm", max_cost=ledger.cap)


def share_cost_cap(folder: Store, run: RunFolder, settings: Settings) -> None:
    """Record in *run*'s ledger what the folder's other runs have spent.

    None of them may spend until *run* has finished.
    """
    if settings.llm.max_cost is None:
        return
    stores = (
        open_store(folder.address(n))
        for part in ("data", "cells")
        for n in folder.list_folder(part)
    )
    others = (store for store in stores if store.location != run.location)
    spent = sum(Ledger(store, settings.llm).spent for store in others)
    with run.store.lease():
        Ledger(run.store, settings.llm).share_cap(spent)
