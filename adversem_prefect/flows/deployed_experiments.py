"""A deployed flow for each experiment, on the datasets of the worker's service file."""

from collections.abc import Callable, Sequence
from typing import Any

from adversem_core.config.settings import Settings
from adversem_core.experiments import runner
from adversem_core.experiments.sample_efficiency import SHARES
from adversem_core.hashing import content_key
from adversem_core.service.worker_config import WorkerConfig
from adversem_core.stages.preflight import check_new_run
from adversem_core.store.locations import open_store
from adversem_core.store.run import RunFolder
from adversem_prefect.flows import experiments, stages
from adversem_prefect.flows.worker_runtime import (
    enter_worker,
    make_deployed_flow,
    merge_form_fields,
    show_report,
)


@make_deployed_flow("comparison", "compare mixes on {dataset}")
def comparison(
    dataset: str,
    judge: str | None = None,
    generator: str | None = None,
    seeds: int = 3,
    limit: int | None = None,
    settings: dict[str, Any] | None = None,
) -> str:
    """Compare judges trained on each mix of originals and variants."""

    def run_flow(out: str, runs: list[str], run_settings: Settings) -> str:
        return experiments.comparison.fn(
            out, runs, seeds=seeds, settings=run_settings, **_get_mix_arguments(run_settings)
        )

    form = merge_form_fields(settings, limit=limit)
    return _run_experiment("comparison", run_flow, [dataset], judge, generator, seeds, form)


@make_deployed_flow("sample-efficiency", "train on shares of {dataset}")
def sample_efficiency(
    dataset: str,
    judge: str | None = None,
    generator: str | None = None,
    shares: Sequence[str] = SHARES,
    seeds: int = 3,
    limit: int | None = None,
    settings: dict[str, Any] | None = None,
) -> str:
    """Compare judges trained on shares of a dataset."""

    def run_flow(out: str, runs: list[str], run_settings: Settings) -> str:
        flow, mixes = experiments.sample_efficiency, _get_mix_arguments(run_settings)
        return flow.fn(
            out, runs[0], shares=shares or SHARES, seeds=seeds, settings=run_settings, **mixes
        )

    form = merge_form_fields(settings, limit=limit)
    return _run_experiment("sample-efficiency", run_flow, [dataset], judge, generator, seeds, form)


@make_deployed_flow("out-of-domain", "train on {dataset}, test on {target}")
def out_of_domain(
    dataset: str,
    target: str,
    judge: str | None = None,
    generator: str | None = None,
    seeds: int = 3,
    limit: int | None = None,
    settings: dict[str, Any] | None = None,
) -> str:
    """Train judges on one dataset, and test them on another."""

    def run_flow(out: str, runs: list[str], run_settings: Settings) -> str:
        flow = experiments.out_of_domain
        return flow.fn(
            out,
            runs[0],
            runs[1],
            seeds=seeds,
            settings=run_settings,
            **_get_mix_arguments(run_settings),
        )

    form = merge_form_fields(settings, limit=limit)
    return _run_experiment(
        "out-of-domain", run_flow, [dataset, target], judge, generator, seeds, form
    )


@make_deployed_flow("held-out", "hold attacks out on {dataset}")
def held_out(
    dataset: str,
    judge: str | None = None,
    generator: str | None = None,
    hold_out: Sequence[str] = (),
    seeds: int = 3,
    limit: int | None = None,
    settings: dict[str, Any] | None = None,
) -> str:
    """Test judges on attacks that were held out of their training."""

    def run_flow(out: str, runs: list[str], run_settings: Settings) -> str:
        flow = experiments.held_out
        return flow.fn(out, runs[0], hold_out=hold_out, seeds=seeds, settings=run_settings)

    form = merge_form_fields(settings, limit=limit)
    return _run_experiment("held-out", run_flow, [dataset], judge, generator, seeds, form)


@make_deployed_flow("thesis", "compare the thesis's models on {dataset}")
def thesis(
    dataset: str,
    judge: str | None = None,
    generator: str | None = None,
    models: Sequence[str] = (),
    seeds: int = 3,
    limit: int | None = None,
    settings: dict[str, Any] | None = None,
) -> str:
    """Compare the thesis's models, and ask whether roles make a judge harder to fool."""

    def run_flow(out: str, runs: list[str], run_settings: Settings) -> str:
        return experiments.thesis.fn(
            out, runs[0], models=models, seeds=seeds, settings=run_settings
        )

    form = merge_form_fields(settings, limit=limit)
    return _run_experiment("thesis", run_flow, [dataset], judge, generator, seeds, form, "thesis")


@make_deployed_flow("reproduce", "reproduce the paper on {fever2} and {averitec}")
def reproduce(
    fever2: str,
    averitec: str,
    judge: str | None = None,
    generator: str | None = None,
    seeds: int = 3,
    limit: int | None = None,
    settings: dict[str, Any] | None = None,
) -> str:
    """Run the paper's experiments, and set each table beside the published one."""

    def run_flow(out: str, runs: list[str], run_settings: Settings) -> str:
        return experiments.reproduce.fn(out, runs[0], runs[1], seeds=seeds, settings=run_settings)

    form, datasets = merge_form_fields(settings, limit=limit), [fever2, averitec]
    return _run_experiment("reproduce", run_flow, datasets, judge, generator, seeds, form, "paper")


def _run_experiment(
    kind: str,
    run_flow: Callable[[str, list[str], Settings], str],
    datasets: Sequence[str],
    judge: str | None,
    generator: str | None,
    seeds: int,
    form: dict[str, Any],
    preset: str | None = None,
) -> str:
    """Generate each dataset's variants, run the experiment, and return its report's location.

    Each dataset is generated under its own settings. The cells take those of the first.
    """
    with enter_worker() as worker:
        out = f"{worker.root}/experiments/{'.'.join([kind, *datasets])}"
        entries = {"judge": judge, "generator": generator}

        def build_settings(location: str, dataset: str) -> Settings:
            return worker.build_settings(
                location, form, (), None, preset, dataset=dataset, **entries
            )

        for name in datasets:
            worker.resolve_dataset(name)  # only a listed name may become part of a path
        per_dataset = [build_settings(out, name) for name in datasets]
        runner.check(out, per_dataset[0], seeds, 1)
        runs = [
            _generate_dataset(worker, out, *pair)
            for pair in zip(datasets, per_dataset, strict=True)
        ]
        folder = run_flow(out, runs, per_dataset[0]).rpartition("/")[0]
        show_report(
            RunFolder(open_store(folder)), build_settings(folder, datasets[0]), f"report-{kind}"
        )
        return f"{folder}/report.html"


def _generate_dataset(worker: WorkerConfig, out: str, name: str, settings: Settings) -> str:
    """Ingest a dataset and generate its variants, and return the run's location.

    A run keeps its splits for good, so each set of seed and ingest settings has its own folder.
    """
    dataset = worker.resolve_dataset(name)
    splits_key = content_key(settings.model_dump(mode="json", include={"seed", "ingest"}))
    location = f"{out}-data/{name}-{splits_key[:12]}"
    check_new_run(location, settings, ["generate"], dataset.source, dataset.wiki)
    stages.ingest.fn(location, dataset.source, dataset.wiki, settings)
    stages.generate.fn(location, settings)
    return location


def _get_mix_arguments(settings: Settings) -> dict[str, Any]:
    """Return `mixes` as a keyword argument if it is set. Otherwise each experiment has its own."""
    mixes = settings.train.named_mixes
    return {"mixes": mixes} if mixes else {}
