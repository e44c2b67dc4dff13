"""A deployed flow for each stage. Unlike those of `stages.py`, they distrust their parameters.

Each calls its stage's plain function, so that tasks, progress and artifacts lie in one flow run.
deployments/plan.py has the parameters' titles and choices.
"""

from typing import Any

from adversem_core.config.settings import Goal, SplitChoice
from adversem_core.notify.delivery import check_addresses
from adversem_core.service.worker_config import override_settings
from adversem_core.stages.preflight import check_new_run, check_stage
from adversem_core.stages.search import check_search
from adversem_core.store.run import RunFolder
from adversem_prefect.flows import stages
from adversem_prefect.flows.worker_runtime import (
    enter_worker,
    make_deployed_flow,
    merge_form_fields,
    show_report,
)

_REPORT_KEY = "report"


@make_deployed_flow("ingest", "ingest {dataset} into {run}")
def ingest(
    dataset: str,
    run: str,
    path: str | None = None,
    wiki: str | None = None,
    limit: int | None = None,
    settings: dict[str, Any] | None = None,
) -> str:
    """Read a dataset into a run folder of your own, for the other stages to work on."""
    with enter_worker() as worker:
        location, chosen = worker.locate_new_run(run), worker.resolve_dataset(dataset, path, wiki)
        form, entry = merge_form_fields(settings, limit=limit), None if path else dataset
        run_settings = worker.build_settings(
            location, form, run=RunFolder.find(location), dataset=entry
        )
        check_new_run(location, run_settings, (), chosen.source, chosen.wiki)
        return stages.ingest.fn(location, chosen.source, chosen.wiki, run_settings)


@make_deployed_flow("generate", "generate in {run}")
def generate(
    run: str,
    generator: str | None = None,
    attacks: list[str] | None = None,
    limit: int | None = None,
    settings: dict[str, Any] | None = None,
) -> str:
    """Make adversarial variants of a run's claims."""
    with enter_worker() as worker:
        folder, form = (
            worker.open_run(run),
            merge_form_fields(settings, attacks=attacks, limit=limit),
        )
        run_settings = worker.build_settings(folder.location, form, run=folder, generator=generator)
        check_stage(folder, run_settings, "generate")
        return stages.generate.fn(folder.location, run_settings)


@make_deployed_flow("train", "train in {run}")
def train(
    run: str,
    judge: str | None = None,
    steps: int | None = None,
    limit: int | None = None,
    settings: dict[str, Any] | None = None,
) -> str:
    """Train judges on a run's claims and variants."""
    with enter_worker() as worker:
        folder, form = worker.open_run(run), merge_form_fields(settings, steps=steps, limit=limit)
        run_settings = worker.build_settings(folder.location, form, run=folder, judge=judge)
        check_stage(folder, run_settings, "train")
        return stages.train.fn(folder.location, run_settings)


@make_deployed_flow("evaluate", "evaluate in {run}")
def evaluate(
    run: str,
    judges: list[str] | None = None,
    specs: list[str] | None = None,
    split: SplitChoice | None = None,
    limit: int | None = None,
    settings: dict[str, Any] | None = None,
) -> str:
    """Test judges on a run or a frozen test set, then write and post the report."""
    with enter_worker() as worker:
        folder, form = worker.open_run(run), merge_form_fields(settings, split=split, limit=limit)
        run_settings = worker.build_settings(
            folder.location, form, [*(judges or ()), *(specs or ())], folder
        )
        check_addresses(run_settings.post)
        check_stage(folder, run_settings, "evaluate")
        page = stages.evaluate.fn(folder.location, run_settings)
        show_report(folder, run_settings, _REPORT_KEY)
        return page


@make_deployed_flow("search", "search in {run}")
def search(
    run: str,
    judges: list[str] | None = None,
    specs: list[str] | None = None,
    budget: int | None = None,
    goal: Goal | None = None,
    split: SplitChoice | None = None,
    limit: int | None = None,
    settings: dict[str, Any] | None = None,
) -> str:
    """Find a judge's worst case, by editing each claim or answer until the judge is wrong."""
    with enter_worker() as worker:
        folder = worker.open_run(run)
        wanted = {"search.budget": budget, "search.goal": goal, "search.split": split}
        form = merge_form_fields(settings, limit=limit, **wanted)
        run_settings = worker.build_settings(folder.location, form, run=folder)
        named = worker.resolve_judges(folder.location, [*(judges or ()), *(specs or ())])
        run_settings = override_settings(run_settings, search={"judges": named})
        check_search(folder, run_settings)
        found = stages.search.fn(folder.location, run_settings)
        if "report" in folder.manifest().stages:
            show_report(folder, run_settings, _REPORT_KEY)
        return found


@make_deployed_flow("report", "report on {run}")
def report(run: str, settings: dict[str, Any] | None = None) -> str:
    """Write a run's report again, and post it wherever it has not arrived."""
    with enter_worker() as worker:
        folder = worker.open_run(run)
        run_settings = worker.build_settings(
            folder.location, merge_form_fields(settings), run=folder
        )
        check_stage(folder, run_settings, "report")
        page = stages.report.fn(folder.location, run_settings)
        show_report(folder, run_settings, _REPORT_KEY)
        return page
