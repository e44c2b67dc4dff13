"""A flow for each experiment. Each returns the location of its report. They share these parameters:

out: The folder of experiments. Cells that it already holds are not done again.
dataset: A file, a known name or a generated run. None means the bundled sample.
wiki: FEVER's Wikipedia dump, for a dataset whose evidence points into it.
mixes: A judge is trained on each, and always on regular.
seeds: How many times each judge is trained.
parallel: How many cells run at a time, each in a process of its own.
settings: Those that all cells share.
"""

from collections.abc import Sequence
from contextlib import AbstractContextManager

from adversem_core.config.loading import load_settings
from adversem_core.config.settings import Mix, Settings
from adversem_core.experiments import comparison as comparing
from adversem_core.experiments import held_out as holding_out
from adversem_core.experiments import sample_efficiency as sampling
from adversem_core.experiments import thesis as with_roles
from adversem_core.experiments.paper.reproduction import plan_reproduction
from adversem_core.experiments.runner import ExperimentRunner, Orchestration
from adversem_prefect.flows.stages import DEFAULTS, generate, ingest, make_local_flow
from adversem_prefect.tasks.stages import do_cell, show_experiment

PAPER = load_settings(preset="paper")
THESIS = load_settings(preset="thesis")

_IN_PREFECT = Orchestration(
    ingest=lambda run, settings, dataset, wiki: ingest(run.location, dataset, wiki, settings),
    generate=lambda run, settings: generate(run.location, settings),
    wrap_job=do_cell,
    show=show_experiment,
)


def _open_experiments(
    out: str, settings: Settings, seeds: int, parallel: int
) -> AbstractContextManager[ExperimentRunner]:
    return ExperimentRunner.open(out, settings, seeds, parallel, _IN_PREFECT)


@make_local_flow("adversem-comparison")
def comparison(
    out: str,
    datasets: Sequence[str] = (),
    wiki: str | None = None,
    mixes: Sequence[Mix] = comparing.ALL_MIXES,
    seeds: int = 3,
    parallel: int = 1,
    settings: Settings = DEFAULTS,
) -> str:
    """Compare judges trained on each mix, on each dataset.

    Args:
        datasets: Files, known names or generated runs. None means the bundled sample.
    """
    with _open_experiments(out, settings, seeds, parallel) as runner:
        data = runner.prepare_data(*datasets, wiki=wiki) if datasets else runner.prepare_data(None)
        return runner.run_experiments(comparing.plan_comparison(runner, data, mixes))[0]


@make_local_flow("adversem-sample-efficiency")
def sample_efficiency(
    out: str,
    dataset: str | None = None,
    wiki: str | None = None,
    shares: Sequence[str] = sampling.SHARES,
    mixes: Sequence[Mix] = comparing.TWO_MIXES,
    seeds: int = 3,
    parallel: int = 1,
    settings: Settings = DEFAULTS,
) -> str:
    """Compare judges trained on shares of a dataset.

    Args:
        shares: Shares of the train families, such as 1/3 or 0.5.
    """
    sampling.parse_shares(shares)
    with _open_experiments(out, settings, seeds, parallel) as runner:
        (data,) = runner.prepare_data(dataset, wiki=wiki)
        return runner.run_experiments(sampling.plan_sample_efficiency(runner, data, shares, mixes))[
            0
        ]


@make_local_flow("adversem-out-of-domain")
def out_of_domain(
    out: str,
    source: str = "fever2",
    target: str = "averitec",
    wiki: str | None = None,
    mixes: Sequence[Mix] = comparing.TWO_MIXES,
    seeds: int = 3,
    parallel: int = 1,
    settings: Settings = DEFAULTS,
) -> str:
    """Train judges on one dataset, and test them on another.

    Args:
        source: What they train on: a file, a known name or a generated run.
        target: What they are test_data on.
    """
    with _open_experiments(out, settings, seeds, parallel) as runner:
        train_data, test_data = runner.prepare_data(source, target, wiki=wiki)
        return runner.run_experiments(
            comparing.plan_out_of_domain(runner, train_data, test_data, mixes)
        )[0]


@make_local_flow("adversem-held-out")
def held_out(
    out: str,
    dataset: str | None = None,
    wiki: str | None = None,
    hold_out: Sequence[str] = (),
    seeds: int = 3,
    parallel: int = 1,
    settings: Settings = DEFAULTS,
) -> str:
    """Test judges on attacks that were held out of their training.

    Args:
        hold_out: Groups to hold out in turn: a kind such as negation, or attacks separated by
            commas. None means each kind.
    """
    holding_out.parse_groups(hold_out)
    with _open_experiments(out, settings, seeds, parallel) as runner:
        (data,) = runner.prepare_data(dataset, wiki=wiki)
        return runner.run_experiments(holding_out.plan_held_out(runner, data, hold_out))[0]


@make_local_flow("adversem-thesis")
def thesis(
    out: str,
    dataset: str | None = None,
    wiki: str | None = None,
    models: Sequence[str] = (),
    seeds: int = 3,
    parallel: int = 1,
    settings: Settings = THESIS,
) -> str:
    """Compare the thesis's models, and ask whether roles make a judge harder to fool.

    Args:
        models: Those to train beside baseline and sembert-tags1. None means all.
    """
    with_roles.check(settings, models)
    with _open_experiments(out, settings, seeds, parallel) as runner:
        (data,) = runner.prepare_data(dataset, wiki=wiki)
        return runner.run_experiments(with_roles.plan_thesis(runner, data, models))[0]


@make_local_flow("adversem-reproduce")
def reproduce(
    out: str,
    fever2: str = "fever2",
    averitec: str = "averitec",
    wiki: str | None = None,
    seeds: int = 3,
    parallel: int = 1,
    settings: Settings = PAPER,
) -> str:
    """Run the paper's experiments, and set each table beside the published one.

    Args:
        fever2: FEVER 2.0: its name, its file or a generated run.
        averitec: AVeriTeC likewise.
    """
    with _open_experiments(out, settings, seeds, parallel) as runner:
        data = runner.prepare_data(fever2, averitec, wiki=wiki)
        return runner.run_experiments(plan_reproduction(runner, *data))[0]
