"""The runner of experiments: it prepares each dataset and runs each cell once, then publishes."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from adversem_core import stages
from adversem_core.attacks.catalogue import resolve_chains
from adversem_core.config.settings import Settings
from adversem_core.errors import AdversemError
from adversem_core.evaluation.load_judges import read_judge_files
from adversem_core.experiments import folder
from adversem_core.experiments.cells import (
    BASE,
    CellJob,
    CellResult,
    ExperimentCell,
    persist_cost_cap,
    share_cost_cap,
)
from adversem_core.experiments.pool import JobWrapper, call_directly, do_jobs
from adversem_core.experiments.report import ExperimentReport, publish
from adversem_core.experiments.scores import CLAIM_ONLY
from adversem_core.ingest.dataset import NoPointers
from adversem_core.ingest.files.sources import open_source
from adversem_core.ingest.formats import Averitec
from adversem_core.ingest.pipeline import NoLinks, open_for_checks
from adversem_core.models.model_files import ModelKind
from adversem_core.progress import log_progress
from adversem_core.stages.forecast import StepForecast, forecast_uncapped, require_consent
from adversem_core.stages.preflight import check_stage, check_storage, try_judges
from adversem_core.stages.training import count_training_steps, find_base
from adversem_core.store.base import Store
from adversem_core.store.run import CLAIMS, RunFolder

MAX_SEEDS, MAX_PARALLEL = 100, 64

CellResults = Mapping[ExperimentCell, CellResult]


@dataclass(frozen=True)
class Experiment:
    """The cells that an experiment needs, and the function that builds its report from them."""

    #: The folder of its report.
    name: str
    cells: Sequence[ExperimentCell]
    report: Callable[[CellResults], ExperimentReport]


@dataclass(frozen=True)
class Orchestration:
    """How the work is called: directly by default, or through an orchestrator's flows and tasks."""

    ingest: Callable[[RunFolder, Settings, str | None, str | None], object] = stages.ingest
    generate: Callable[[RunFolder, Settings], object] = stages.generate
    wrap_job: JobWrapper = call_directly
    #: Called with each experiment's name, and its report as Markdown.
    show: Callable[[str, str], object] = lambda name, markdown: None


def check(
    out: str | Path,
    settings: Settings,
    seeds: int,
    parallel: int,
    datasets: Sequence[str | None] = (),
    wiki: str | None = None,
) -> Store:
    """Raise on anything that would stop an experiment, and return the store at *out*.

    Nothing is written, so a mistake leaves no folder behind.
    """
    for name, value, maximum in (("seeds", seeds, MAX_SEEDS), ("parallel", parallel, MAX_PARALLEL)):
        if not 1 <= value <= maximum:
            raise AdversemError(f"{name} is {value}. Give a number from 1 to {maximum}.")
    if settings.evaluate.split in ("train", "all"):
        raise AdversemError(
            "An experiment would test judges on their training data. Set evaluate.split to test "
            "or dev."
        )
    check_storage(str(out), settings, ("ingest", "generate", "evaluate"))
    store = folder.open_experiments_folder(out)
    resolve_chains(settings.generate.attacks)
    read_judge_files(settings)
    for dataset in filter(None, datasets):
        if folder.open_if_run(dataset) is None:
            with open_source(dataset, wiki):
                pass  # opening it shows that it exists
    find_base(settings)
    return store


@dataclass(frozen=True)
class ExperimentRunner:
    """Runs experiments in one folder, where they share datasets and finished cells."""

    store: Store
    settings: Settings
    seeds: Sequence[int]
    parallel: int
    orchestration: Orchestration
    #: A cache, as counting steps builds the whole mix, which takes seconds.
    _steps: dict[tuple[str, str], int] = field(default_factory=dict)

    @classmethod
    @contextmanager
    def open(
        cls,
        out: str | Path,
        settings: Settings,
        seeds: int = 3,
        parallel: int = 1,
        orchestration: Orchestration | None = None,
    ) -> Iterator["ExperimentRunner"]:
        """Lock the folder *out*, and yield a runner for it.

        Seeds count up from the one in the settings, and affect training only.
        """
        store = check(out, settings, seeds, parallel)
        first = settings.training_seed
        with store.lease():
            folder.write_marker(store)
            settings, seed_range = persist_cost_cap(store, settings), range(first, first + seeds)
            yield cls(store, settings, seed_range, parallel, orchestration or Orchestration())

    def prepare_data(self, *datasets: str | None, wiki: str | None = None) -> list[RunFolder]:
        """Return a run with generated variants for each dataset. None means the bundled sample.

        A dataset that is already such a run is used as it is. All are ingested before any is
        generated, so that a fault in the last shows early.
        """
        runs, made = [], []
        for dataset in datasets:
            if (run := folder.open_if_run(dataset)) is None:
                settings, dump = self.settings, wiki
                if len(datasets) > 1:
                    settings, dump = _adapt_ingest_options(dataset, settings, wiki)
                run = RunFolder.create(folder.locate_data_run(self.store, dataset, settings))
                self.orchestration.ingest(run, settings, dataset, dump)
                check_stage(run, settings, "generate")
                made.append((run, settings))
            runs.append(run)
        for run, settings in made:
            share_cost_cap(self.store, run, settings)
            if settings.generate.is_prompted:  # a broken judge must not show only after paid work
                try_judges(run, settings, list(run.read(CLAIMS)))
            self.orchestration.generate(run, settings)
        return runs

    def count_steps(self, data: RunFolder, **train: Any) -> int:
        """Return how many steps the adversarial mix takes under the *train* settings.

        Every judge that is compared with it trains for as many.
        """
        data.require_not_frozen("train")
        cell = ExperimentCell("", "adversarial", data, self.seeds[0], {"train": train})
        settings = cell.resolve_settings(self.settings)
        if (key := (data.location, settings.model_dump_json())) not in self._steps:
            self._steps[key] = count_training_steps(data, settings)
        return self._steps[key]

    def plan_trained(
        self, name: str, mix: str, data: RunFolder, test_data: RunFolder | None = None, **train: Any
    ) -> list[ExperimentCell]:
        """Return a cell for each seed, which trains on *mix* under the *train* settings."""
        return [
            ExperimentCell(name, mix, data, seed, {"train": train}, test_data)
            for seed in self.seeds
        ]

    def plan_untrained(self, data: RunFolder) -> list[ExperimentCell]:
        """Return cells for the base model, unless it has no head, and for the named judges."""
        files = read_judge_files(self.settings)
        named = [ExperimentCell(file.title, str(file.path or file.judge), data) for file in files]
        has_head = find_base(self.settings).used_as is not ModelKind.ENCODER
        return [ExperimentCell(BASE, BASE, data), *named] if has_head else named

    def run(self, cells: Sequence[ExperimentCell]) -> CellResults:
        """Train and test the cells that are not finished yet, and return the results of all."""
        reserved = {CLAIM_ONLY, *(cell.name for cell in cells if cell.is_trained)}
        if taken := reserved & {cell.name for cell in cells if not cell.is_trained}:
            raise AdversemError(
                f"The experiment has a judge of its own called {min(taken)}. Set another name in "
                "your judge's file."
            )
        jobs, results = folder.lay_out(self.store, cells, self.settings)
        require_consent(step for job in jobs if job.paid_from for step in _forecast(job))
        do_jobs(jobs, self.parallel, self.orchestration.wrap_job)
        return results

    def run_experiments(self, *experiments: Experiment) -> list[str]:
        """Run the experiments' cells, publish their reports, and return the reports' addresses."""
        results = self.run([cell for each in experiments for cell in each.cells])
        for each in experiments:
            own = [results[cell] for cell in each.cells]
            markdown = publish(self.store, each.name, each.report(results), own)
            self.orchestration.show(each.name, markdown)
        return [self.store.address(f"{each.name}/report.html") for each in experiments]


def _forecast(job: CellJob) -> Iterator[StepForecast]:
    for test in job.tests:
        run = RunFolder.open(test.location)
        yield from forecast_uncapped(run, test.settings, list(run.read(CLAIMS)), ["evaluate"])


def _adapt_ingest_options(
    dataset: str | None, settings: Settings, wiki: str | None
) -> tuple[Settings, str | None]:
    """Drop the Wikipedia dump, scraping or knowledge store if *dataset* cannot use them."""
    ingest = settings.ingest
    if not (wiki or ingest.scrape or ingest.knowledge_store):
        return settings, wiki
    try:
        with open_for_checks(settings, dataset, wiki) as found:
            format = found.read(settings, None).dataset.format
        if format == Averitec.name or not ingest.knowledge_store:
            return settings, wiki
    except NoPointers:
        return _adapt_ingest_options(dataset, settings, None)
    except NoLinks:
        pass
    log_progress(
        f"ingest: {dataset} keeps its own evidence, as there is none to fetch or select for it"
    )
    as_given = ingest.model_copy(update={"scrape": False, "knowledge_store": None})
    return _adapt_ingest_options(dataset, settings.model_copy(update={"ingest": as_given}), wiki)
