"""A deployed flow for each stage. Unlike those of `stages.py`, they distrust their parameters.

Each calls its stage's plain function, so that tasks, progress and artifacts lie in one flow run.
deployments/form.py has the parameters' titles and choices.
"""

from typing import Any

from adversem_core.config.settings import SplitChoice
from adversem_core.notify.delivery import check_addresses
from adversem_core.stages.preflight import check_new_run, check_stage
from adversem_core.store.run import Run
from adversem_prefect.flows import stages
from adversem_prefect.flows.working import deployed, form_of, show_report, working

_REPORT_KEY = "report"


@deployed("ingest", "ingest {dataset} into {run}")
def ingest(
    dataset: str,
    run: str,
    path: str | None = None,
    wiki: str | None = None,
    limit: int | None = None,
    settings: dict[str, Any] | None = None,
) -> str:
    """Read a dataset into a run folder of your own, for the other stages to work on."""
    with working() as worker:
        location, chosen = worker.new_run(run), worker.dataset(dataset, path, wiki)
        form, entry = form_of(settings, limit=limit), None if path else dataset
        wanted = worker.settings(location, form, run=Run.find(location), dataset=entry)
        check_new_run(location, wanted, (), chosen.source, chosen.wiki)
        return stages.ingest.fn(location, chosen.source, chosen.wiki, wanted)


@deployed("generate", "generate in {run}")
def generate(
    run: str,
    generator: str | None = None,
    attacks: list[str] | None = None,
    limit: int | None = None,
    settings: dict[str, Any] | None = None,
) -> str:
    """Make adversarial variants of a run's claims."""
    with working() as worker:
        folder, form = worker.run(run), form_of(settings, attacks=attacks, limit=limit)
        wanted = worker.settings(folder.location, form, run=folder, generator=generator)
        check_stage(folder, wanted, "generate")
        return stages.generate.fn(folder.location, wanted)


@deployed("train", "train in {run}")
def train(
    run: str,
    judge: str | None = None,
    steps: int | None = None,
    limit: int | None = None,
    settings: dict[str, Any] | None = None,
) -> str:
    """Train judges on a run's claims and variants."""
    with working() as worker:
        folder, form = worker.run(run), form_of(settings, steps=steps, limit=limit)
        wanted = worker.settings(folder.location, form, run=folder, judge=judge)
        check_stage(folder, wanted, "train")
        return stages.train.fn(folder.location, wanted)


@deployed("evaluate", "evaluate in {run}")
def evaluate(
    run: str,
    judges: list[str] | None = None,
    specs: list[str] | None = None,
    split: SplitChoice | None = None,
    limit: int | None = None,
    settings: dict[str, Any] | None = None,
) -> str:
    """Test judges on a run or a frozen test set, then write and post the report."""
    with working() as worker:
        folder, form = worker.run(run), form_of(settings, split=split, limit=limit)
        wanted = worker.settings(folder.location, form, [*(judges or ()), *(specs or ())], folder)
        check_addresses(wanted.post)
        check_stage(folder, wanted, "evaluate")
        page = stages.evaluate.fn(folder.location, wanted)
        show_report(folder, wanted, _REPORT_KEY)
        return page


@deployed("report", "report on {run}")
def report(run: str, settings: dict[str, Any] | None = None) -> str:
    """Write a run's report again, and post it wherever it has not arrived."""
    with working() as worker:
        folder = worker.run(run)
        wanted = worker.settings(folder.location, form_of(settings), run=folder)
        check_stage(folder, wanted, "report")
        page = stages.report.fn(folder.location, wanted)
        show_report(folder, wanted, _REPORT_KEY)
        return page
