"""The commands that start a flow. Each checks its input first, so that a mistake costs no wait."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from adversem_cli.language_models import show_forecast
from adversem_cli.options import (
    CALLING_IN_BULK,
    COMMON,
    EVALUATING,
    GENERATING,
    TRAINING,
    CallingInBulk,
    Common,
    Evaluating,
    Generating,
    Training,
)
from adversem_cli.terminal import show, show_table

if TYPE_CHECKING:
    from adversem_core.store.run import Run


def run(
    dataset: Path | None = None,
    /,
    *,
    out: str,
    wiki: Path | None = None,
    generating: Generating = GENERATING,
    training: Training = TRAINING,
    evaluating: Evaluating = EVALUATING,
    calling: CallingInBulk = CALLING_IN_BULK,
    common: Common = COMMON,
) -> None:
    """Run every stage: ingest, generate, train, evaluate and report.

    Args:
        dataset: A file of claims, evidence and labels. The default is the bundled sample.
        out: The run folder. Work that it already holds is not done again.
        wiki: FEVER's Wikipedia dump, as a zip, a folder or one file.
    """
    from adversem_core.stages.preflight import check_new_run, claims_of_new_run

    settings = common.settings(
        generate=generating.flags,
        train=training.flags,
        evaluate=evaluating.flags,
        llm=calling.flags,
    )
    if calling.dry_run:
        existing, claims = claims_of_new_run(out, settings, dataset, wiki)
        show_forecast(existing, settings, claims, ("generate", "evaluate"))
        return
    folder = check_new_run(out, settings, ("generate", "train", "evaluate"), dataset, wiki)

    from flows.connection import prefect_server
    from flows.pipeline import pipeline

    with folder.store.lease(), prefect_server():
        pipeline(folder.location, _absolute(dataset), _absolute(wiki), settings)
    _show_results(folder)


def ingest(
    dataset: Path, /, *, out: str, wiki: Path | None = None, common: Common = COMMON
) -> None:
    """Read a dataset into a run folder, and split it by family.

    Args:
        dataset: A file of claims, evidence and labels.
        out: The run folder.
        wiki: FEVER's Wikipedia dump, as a zip, a folder or one file.
    """
    from adversem_core.stages.preflight import check_new_run
    from adversem_core.store.run import Run

    settings = common.settings(Run.find(out))
    folder = check_new_run(out, settings, (), dataset, wiki)

    from flows import stages
    from flows.connection import prefect_server

    with folder.store.lease(), prefect_server():
        show(stages.ingest(folder.location, _absolute(dataset), _absolute(wiki), settings))


def generate(
    run: str,
    /,
    *,
    generating: Generating = GENERATING,
    calling: CallingInBulk = CALLING_IN_BULK,
    common: Common = COMMON,
) -> None:
    """Make adversarial variants of a run's claims.

    Args:
        run: The run folder.
    """
    _start("generate", run, common, calling.dry_run, generate=generating.flags, llm=calling.flags)


def train(run: str, /, *, training: Training = TRAINING, common: Common = COMMON) -> None:
    """Train the regular and the adversarial judge.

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
    common: Common = COMMON,
) -> None:
    """Test judges on a run's claims and variants, and write the report.

    Args:
        run: The run folder, or a frozen test set.
    """
    _start("evaluate", run, common, calling.dry_run, evaluate=evaluating.flags, llm=calling.flags)


def report(run: str, /, *, common: Common = COMMON) -> None:
    """Write the report from a run's tables.

    Args:
        run: The run folder.
    """
    _start("report", run, common)


COMMANDS: tuple[Callable[..., None], ...] = (run, ingest, generate, train, evaluate, report)


def _start(
    stage: Literal["generate", "train", "evaluate", "report"],
    location: str,
    common: Common,
    is_dry: bool = False,
    **flags: dict[str, Any],
) -> None:
    from adversem_core.stages.preflight import check_stage, claims_for_stage
    from adversem_core.store.run import Run

    folder = Run.open(location)
    settings = common.settings(folder, **flags)
    if is_dry:
        show_forecast(folder, settings, claims_for_stage(folder, stage), [stage])
        return
    check_stage(folder, settings, stage)

    from flows import stages
    from flows.connection import prefect_server

    with folder.store.lease(), prefect_server():
        published = getattr(stages, stage)(folder.location, settings)
    if stage in ("evaluate", "report"):
        _show_results(folder)
    else:
        show(published)


def _absolute(path: Path | None) -> str | None:
    return str(path.absolute()) if path else None


def _show_results(run: "Run") -> None:
    with run.store.reading("report.json") as stream:
        report = json.load(stream)
    order = ["original", "all attacks", *(row["attack"] for row in report["generation"])]
    has_sound = any(row["basis"] == "sound" for row in report["overall"])
    basis, kind = ("sound", "sound") if has_sound else ("all", "conventionally labelled")
    shown = [row for row in (*report["results"], *report["overall"]) if row["basis"] == basis]
    rows = [
        [attack, cells[0]["n"], *(f"{100 * cell['accuracy']:.0f}" for cell in cells)]
        for attack in order
        if (cells := [row for row in shown if row["attack"] == attack])
    ]
    show(f"\nPer cent right, on originals and {kind} variants (split: {report['split']})\n")
    show_table(["attack", "n", *report["judges"]], rows)
    show(f"\nReport: {run.store.address('report.html')}")
