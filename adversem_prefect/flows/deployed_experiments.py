"""A deployed flow for each experiment, on the datasets of the worker's service file."""

from collections.abc import Callable, Sequence
from typing import Any

from adversem_core.config.settings import Settings
from adversem_core.experiments import bench
from adversem_core.experiments.sample_efficiency import SHARES
from adversem_core.hashing import content_key
from adversem_core.service.worker import Worker
from adversem_core.stages.preflight import check_new_run
from adversem_core.store.locations import store_at
from adversem_core.store.run import Run
from adversem_prefect.flows import experiments, stages
from adversem_prefect.flows.working import deployed, form_of, show_report, working


@deployed("comparison", "compare mixes on {dataset}")
def comparison(
    dataset: str,
    judge: str | None = None,
    generator: str | None = None,
    seeds: int = 3,
    limit: int | None = None,
    settings: dict[str, Any] | None = None,
) -> str:
    """Compare judges trained on each mix of originals and variants."""

    def conduct(out: str, runs: list[str], wanted: Settings) -> str:
        return experiments.comparison.fn(out, runs, seeds=seeds, settings=wanted, **_mixes(wanted))

    form = form_of(settings, limit=limit)
    return _conducted("comparison", conduct, [dataset], judge, generator, seeds, form)


@deployed("sample-efficiency", "train on shares of {dataset}")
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

    def conduct(out: str, runs: list[str], wanted: Settings) -> str:
        flow, mixes = experiments.sample_efficiency, _mixes(wanted)
        return flow.fn(out, runs[0], shares=shares or SHARES, seeds=seeds, settings=wanted, **mixes)

    form = form_of(settings, limit=limit)
    return _conducted("sample-efficiency", conduct, [dataset], judge, generator, seeds, form)


@deployed("out-of-domain", "train on {dataset}, test on {target}")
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

    def conduct(out: str, runs: list[str], wanted: Settings) -> str:
        flow = experiments.out_of_domain
        return flow.fn(out, runs[0], runs[1], seeds=seeds, settings=wanted, **_mixes(wanted))

    form = form_of(settings, limit=limit)
    return _conducted("out-of-domain", conduct, [dataset, target], judge, generator, seeds, form)


@deployed("held-out", "hold attacks out on {dataset}")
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

    def conduct(out: str, runs: list[str], wanted: Settings) -> str:
        flow = experiments.held_out
        return flow.fn(out, runs[0], hold_out=hold_out, seeds=seeds, settings=wanted)

    form = form_of(settings, limit=limit)
    return _conducted("held-out", conduct, [dataset], judge, generator, seeds, form)


@deployed("thesis", "compare the thesis's models on {dataset}")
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

    def conduct(out: str, runs: list[str], wanted: Settings) -> str:
        return experiments.thesis.fn(out, runs[0], models=models, seeds=seeds, settings=wanted)

    form = form_of(settings, limit=limit)
    return _conducted("thesis", conduct, [dataset], judge, generator, seeds, form, "thesis")


@deployed("reproduce", "reproduce the paper on {fever2} and {averitec}")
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

    def conduct(out: str, runs: list[str], wanted: Settings) -> str:
        return experiments.reproduce.fn(out, runs[0], runs[1], seeds=seeds, settings=wanted)

    form, datasets = form_of(settings, limit=limit), [fever2, averitec]
    return _conducted("reproduce", conduct, datasets, judge, generator, seeds, form, "paper")


def _conducted(
    kind: str,
    conduct: Callable[[str, list[str], Settings], str],
    datasets: Sequence[str],
    judge: str | None,
    generator: str | None,
    seeds: int,
    form: dict[str, Any],
    preset: str | None = None,
) -> str:
    """Each dataset is generated under its own settings. The cells take those of the first."""
    with working() as worker:
        out = f"{worker.root}/experiments/{'.'.join([kind, *datasets])}"
        entries = {"judge": judge, "generator": generator}

        def settings_for(location: str, dataset: str) -> Settings:
            return worker.settings(location, form, (), None, preset, dataset=dataset, **entries)

        for name in datasets:
            worker.dataset(name)  # only a listed name may become part of a path
        each = [settings_for(out, name) for name in datasets]
        bench.check(out, each[0], seeds, 1)
        runs = [_generated(worker, out, *pair) for pair in zip(datasets, each, strict=True)]
        folder = conduct(out, runs, each[0]).rpartition("/")[0]
        show_report(Run(store_at(folder)), settings_for(folder, datasets[0]), f"report-{kind}")
        return f"{folder}/report.html"


def _generated(worker: Worker, out: str, name: str, settings: Settings) -> str:
    """A run keeps its splits for good, so each way of dealing them has a folder of its own."""
    dataset = worker.dataset(name)
    dealing = content_key(settings.model_dump(mode="json", include={"seed", "ingest"}))
    location = f"{out}-data/{name}-{dealing[:12]}"
    check_new_run(location, settings, ["generate"], dataset.source, dataset.wiki)
    stages.ingest.fn(location, dataset.source, dataset.wiki, settings)
    stages.generate.fn(location, settings)
    return location


def _mixes(settings: Settings) -> dict[str, Any]:
    """Unless others are set, each experiment has mixes of its own."""
    mixes = settings.train.named_mixes
    return {"mixes": mixes} if mixes else {}
