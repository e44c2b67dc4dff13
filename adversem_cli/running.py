"""The commands that start a flow. Each checks its input first, so that a mistake costs no wait."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Parameter

from adversem_cli.dataset_options import INGESTING, Ingesting, absolute
from adversem_cli.forecasts import show_forecast
from adversem_cli.monitoring import MONITORING, Monitoring
from adversem_cli.options import (
    CALLING_IN_BULK,
    COMMON,
    COMMON_WITH_DASK,
    EVALUATING,
    GENERATING,
    TRAINING,
    CallingInBulk,
    Common,
    CommonWithDask,
    Evaluating,
    Flag,
    Generating,
    Training,
)
from adversem_cli.terminal import show

if TYPE_CHECKING:
    from adversem_prefect.flows.child_server import ChildServer


def run(
    dataset: str | None = None,
    /,
    *,
    out: str,
    train: Annotated[bool | None, Parameter(show_default=False)] = None,
    replace: Flag = False,
    ingesting: Ingesting = INGESTING,
    generating: Generating = GENERATING,
    training: Training = TRAINING,
    evaluating: Evaluating = EVALUATING,
    calling: CallingInBulk = CALLING_IN_BULK,
    monitoring: Monitoring = MONITORING,
    common: CommonWithDask = COMMON_WITH_DASK,
) -> None:
    """Run every stage: ingest, generate, train, evaluate and report.

    With no dataset, it runs on the bundled sample.

    Args:
        dataset: A file, folder or s3:// address, hf:NAME, fever, fever2 or averitec.
        out: The run folder. Work that it already holds is not done again.
        train: Train judges, and test on the test split. A run does, unless it is given a --judge.
        replace: Let an unrelated dataset replace the one in the run folder, and its results.
    """
    dataset, wiki = absolute(dataset), absolute(ingesting.wiki)
    settings = common.settings(
        replace=replace or None,
        ingest=ingesting.flags,
        **generating.sections(calling),
        train={
            **training.flags,
            "enabled": (training != TRAINING or None) if train is None else train,
        },
        evaluate=evaluating.flags,
        post=monitoring.flags,
    )
    with _head_start(calling.dry_run) as server:
        from adversem_core.stages.preflight import check_new_run, claims_of_new_run
        from adversem_core.training.decision import decide_on_training

        settings = decide_on_training(monitoring.with_fresh_verdicts(settings, common))
        monitoring.check(settings)
        if calling.dry_run:
            existing, claims = claims_of_new_run(out, settings, dataset, wiki)
            show_forecast(existing, settings, claims, ("generate", "evaluate"))
            return
        folder = check_new_run(out, settings, ("generate", "train", "evaluate"), dataset, wiki)

        from adversem_prefect.flows.connection import prefect_server
        from adversem_prefect.flows.pipeline import pipeline

        with folder.store.lease(), monitoring.ending(folder), prefect_server(server):
            pipeline(folder.location, dataset, wiki, settings)


def ingest(
    dataset: str,
    /,
    *,
    out: str,
    replace: Flag = False,
    ingesting: Ingesting = INGESTING,
    common: Common = COMMON,
) -> None:
    """Read a dataset into a run folder, and split it by family.

    Args:
        dataset: A file, folder or s3:// address, hf:NAME, fever, fever2 or averitec.
        out: The run folder.
        replace: Let an unrelated dataset replace the one in the run folder, and its results.
    """
    with _head_start() as server:
        from adversem_core.stages.preflight import check_new_run
        from adversem_core.store.run import Run

        source, wiki = absolute(dataset), absolute(ingesting.wiki)
        # What the old dataset's columns and labels meant says nothing of the new one's.
        earlier = None if replace else Run.find(out)
        settings = common.settings(earlier, replace=replace or None, ingest=ingesting.flags)
        folder = check_new_run(out, settings, (), source, wiki)

        from adversem_prefect.flows import stages
        from adversem_prefect.flows.connection import prefect_server

        with folder.store.lease(), prefect_server(server):
            show(stages.ingest(folder.location, source, wiki, settings))


def generate(
    run: str,
    /,
    *,
    generating: Generating = GENERATING,
    calling: CallingInBulk = CALLING_IN_BULK,
    common: CommonWithDask = COMMON_WITH_DASK,
) -> None:
    """Make adversarial variants of a run's claims.

    Args:
        run: The run folder.
    """
    _start("generate", run, common, calling.dry_run, **generating.sections(calling))


def train(run: str, /, *, training: Training = TRAINING, common: Common = COMMON) -> None:
    """Train a judge on each mix: by default the regular and the adversarial.

    Args:
        run: The run folder.
    """
    _start("train", run, common, train=training.flags)


def evaluate(
    run: str,
    /,
    *,
    evaluating: Evaluating = EVALUATING,
    calling: CallingInBulk = CALLING_IN_BULK,
    monitoring: Monitoring = MONITORING,
    common: CommonWithDask = COMMON_WITH_DASK,
) -> None:
    """Test judges on a run's claims and variants, then write and post the report.

    Args:
        run: The run folder, or a frozen test set.
    """
    flags = {"evaluate": evaluating.flags, "llm": calling.flags}
    _start("evaluate", run, common, calling.dry_run, monitoring, **flags)


def report(run: str, /, *, monitoring: Monitoring = MONITORING, common: Common = COMMON) -> None:
    """Write the report from a run's tables, and post it wherever it has not arrived.

    Args:
        run: The run folder.
    """
    _start("report", run, common, monitoring=monitoring)


COMMANDS: tuple[Callable[..., None], ...] = (run, ingest, generate, train, evaluate, report)


def _start(
    stage: Literal["generate", "train", "evaluate", "report"],
    location: str,
    common: Common,
    is_dry: bool = False,
    monitoring: Monitoring | None = None,
    **flags: dict[str, Any],
) -> None:
    with _head_start(is_dry) as server:
        from adversem_core.stages.preflight import check_stage, claims_for_stage
        from adversem_core.store.run import Run

        folder = Run.open(location)
        settings = common.settings(folder, **flags, post=monitoring.flags if monitoring else {})
        if monitoring:
            monitoring.check(settings)
            if stage == "evaluate":
                settings = monitoring.with_fresh_verdicts(settings, common)
        if is_dry:
            show_forecast(folder, settings, claims_for_stage(folder, stage), [stage])
            return
        check_stage(folder, settings, stage)

        from adversem_prefect.flows import stages
        from adversem_prefect.flows.connection import prefect_server

        ending = monitoring.ending(folder) if monitoring else nullcontext()
        with folder.store.lease(), ending, prefect_server(server):
            published = getattr(stages, stage)(folder.location, settings)
    if not monitoring:
        show(published)


def _head_start(is_dry: bool = False) -> "AbstractContextManager[ChildServer | None]":
    from adversem_prefect.flows.embedded_server import head_start

    return nullcontext() if is_dry else head_start()
