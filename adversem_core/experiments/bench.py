"""What every experiment stands on: datasets made once, cells done once, and reports published."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from adversem_core import stages
from adversem_core.attacks.catalogue import chains_named
from adversem_core.config.settings import Settings
from adversem_core.errors import AdversemError
from adversem_core.evaluation.load_judges import named_files
from adversem_core.experiments import folder
from adversem_core.experiments.budget import keep_cap, share_cap
from adversem_core.experiments.cells import BASE, Cell, Job, Outcome
from adversem_core.experiments.pool import Through, directly, do_jobs
from adversem_core.experiments.publishing import Report, publish
from adversem_core.experiments.scores import CLAIM_ONLY
from adversem_core.ingest.files.sources import opened
from adversem_core.ingest.formats.averitec import Averitec
from adversem_core.ingest.reading import NoLinks, opened_ahead
from adversem_core.ingest.tables import NoPointers
from adversem_core.models.kinds import ModelKind
from adversem_core.progress import tell
from adversem_core.stages.forecast import StepForecast, forecast_uncapped, require_consent
from adversem_core.stages.preflight import check_stage, check_storage, try_judges
from adversem_core.stages.training import find_base, steps_for
from adversem_core.store.base import Store
from adversem_core.store.run import CLAIMS, Run

MOST_SEEDS, MOST_PARALLEL = 100, 64

Outcomes = Mapping[Cell, Outcome]


@dataclass(frozen=True)
class Experiment:
    #: The folder of its report.
    name: str
    cells: Sequence[Cell]
    report: Callable[[Outcomes], Report]


@dataclass(frozen=True)
class Orchestration:
    """How the work is called. An orchestrator puts its own flows and tasks here."""

    ingest: Callable[[Run, Settings, str | None, str | None], object] = stages.ingest
    generate: Callable[[Run, Settings], object] = stages.generate
    through: Through = directly
    #: Is given each experiment's name, and its report as Markdown.
    show: Callable[[str, str], object] = lambda name, markdown: None


def check(
    out: str | Path,
    settings: Settings,
    seeds: int,
    parallel: int,
    datasets: Sequence[str | None] = (),
    wiki: str | None = None,
) -> Store:
    """What would stop any experiment, found before its folder is made."""
    for name, value, most in (("seeds", seeds, MOST_SEEDS), ("parallel", parallel, MOST_PARALLEL)):
        if not 1 <= value <= most:
            raise AdversemError(f"{name} is {value}. Give a number from 1 to {most}.")
    if settings.evaluate.split in ("train", "all"):
        raise AdversemError(
            "An experiment would test judges on what they learnt. Set evaluate.split to test or dev."
        )
    check_storage(str(out), settings, ("ingest", "generate", "evaluate"))
    store = folder.checked_folder(out)
    chains_named(settings.generate.attacks)
    named_files(settings)
    for dataset in filter(None, datasets):
        if folder.run_named(dataset) is None:
            with opened(dataset, wiki):
                pass  # it is there
    find_base(settings)
    return store


@dataclass(frozen=True)
class Bench:
    store: Store
    settings: Settings
    seeds: Sequence[int]
    parallel: int
    orchestration: Orchestration
    #: Counting them builds the whole mix, which takes seconds.
    _steps: dict[tuple[str, str], int] = field(default_factory=dict)

    @classmethod
    @contextmanager
    def at(
        cls,
        out: str | Path,
        settings: Settings,
        seeds: int = 3,
        parallel: int = 1,
        orchestration: Orchestration | None = None,
    ) -> Iterator["Bench"]:
        """Hold the folder *out*. Seeds count up from the settings', and change training alone."""
        store = check(out, settings, seeds, parallel)
        first = settings.seed if settings.train.seed is None else settings.train.seed
        with store.lease():
            folder.mark(store)
            how = orchestration or Orchestration()
            yield cls(store, keep_cap(store, settings), range(first, first + seeds), parallel, how)

    def data(self, *datasets: str | None, wiki: str | None = None) -> list[Run]:
        """A generated run for each dataset, or the dataset itself if it is one. None is the sample.

        All are read before any is generated, so that a fault in the last costs no wait.
        """
        runs, made = [], []
        for dataset in datasets:
            if (run := folder.run_named(dataset)) is None:
                settings, dump = self.settings, wiki
                if len(datasets) > 1:
                    settings, dump = _suited_to(dataset, settings, wiki)
                run = Run.create(folder.place_for_data(self.store, dataset, settings))
                self.orchestration.ingest(run, settings, dataset, dump)
                check_stage(run, settings, "generate")
                made.append((run, settings))
            runs.append(run)
        for run, settings in made:
            share_cap(self.store, run, settings)
            if settings.generate.is_prompted:  # a broken judge must not show only after paid work
                try_judges(run, settings, list(run.read(CLAIMS)))
            self.orchestration.generate(run, settings)
        return runs

    def steps(self, data: Run, **train: Any) -> int:
        """As many as the adversarial mix takes under the *train* settings: for all that meet it."""
        data.require_not_frozen("train")
        cell = Cell("", "adversarial", data, self.seeds[0], {"train": train})
        settings = cell.settings(self.settings)
        if (key := (data.location, settings.model_dump_json())) not in self._steps:
            self._steps[key] = steps_for(data, settings)
        return self._steps[key]

    def trained(
        self, name: str, mix: str, data: Run, test_data: Run | None = None, **train: Any
    ) -> list[Cell]:
        """A cell for each seed, under the *train* settings."""
        return [Cell(name, mix, data, seed, {"train": train}, test_data) for seed in self.seeds]

    def untrained(self, data: Run) -> list[Cell]:
        """The base model, unless it has no head to judge with, and the judges that are named."""
        files = named_files(self.settings)
        named = [Cell(file.title, str(file.path or file.judge), data) for file in files]
        return (
            named
            if find_base(self.settings).used_as is ModelKind.ENCODER
            else [Cell(BASE, BASE, data), *named]
        )

    def run(self, cells: Sequence[Cell]) -> Outcomes:
        ours = {CLAIM_ONLY, *(cell.name for cell in cells if cell.is_trained)}
        if taken := ours & {cell.name for cell in cells if not cell.is_trained}:
            raise AdversemError(
                f"The experiment has a judge of its own called {min(taken)}. Set another name in "
                "your judge's file."
            )
        jobs, outcomes = folder.lay_out(self.store, cells, self.settings)
        require_consent(step for job in jobs if job.paid_from for step in _forecast(job))
        do_jobs(jobs, self.parallel, self.orchestration.through)
        return outcomes

    def conduct(self, *experiments: Experiment) -> list[str]:
        """Do the cells of all, then publish each one's report. Returns the pages' addresses."""
        outcomes = self.run([cell for each in experiments for cell in each.cells])
        for each in experiments:
            own = [outcomes[cell] for cell in each.cells]
            markdown = publish(self.store, each.name, each.report(outcomes), own)
            self.orchestration.show(each.name, markdown)
        return [self.store.address(f"{each.name}/report.html") for each in experiments]


def _forecast(job: Job) -> Iterator[StepForecast]:
    for test in job.tests:
        run = Run.open(test.location)
        yield from forecast_uncapped(run, test.settings, list(run.read(CLAIMS)), ["evaluate"])


def _suited_to(
    dataset: str | None, settings: Settings, wiki: str | None
) -> tuple[Settings, str | None]:
    """A dump, fetching and a knowledge store each hold for the datasets that can use them."""
    ingest = settings.ingest
    if not (wiki or ingest.scrape or ingest.knowledge_store):
        return settings, wiki
    try:
        with opened_ahead(settings, dataset, wiki) as found:
            format = found.reading(settings, None).dataset.format
        if format == Averitec.name or not ingest.knowledge_store:
            return settings, wiki
    except NoPointers:
        return _suited_to(dataset, settings, None)
    except NoLinks:
        pass
    tell(f"ingest: {dataset} keeps its own evidence, as there is none to fetch or select for it")
    as_given = ingest.model_copy(update={"scrape": False, "knowledge_store": None})
    return _suited_to(dataset, settings.model_copy(update={"ingest": as_given}), wiki)
