"""The stages of a run as plain functions: each reads a run folder and publishes into it.

>>> from adversem_core.stages import Run, Settings, run_pipeline
>>> run_pipeline(Run.create("runs/demo"), Settings())  # doctest: +SKIP
"""

from pathlib import Path

from adversem_core.config import Settings
from adversem_core.stages.evaluation import evaluate
from adversem_core.stages.generation import generate
from adversem_core.stages.ingestion import ingest
from adversem_core.stages.posting import post
from adversem_core.stages.preflight import try_judges
from adversem_core.stages.reporting import report
from adversem_core.stages.roles import label_roles
from adversem_core.stages.training import should_train, train
from adversem_core.store.run import CLAIMS, Run

__all__ = [
    "Run",
    "Settings",
    "evaluate",
    "generate",
    "ingest",
    "label_roles",
    "post",
    "report",
    "run_pipeline",
    "train",
]


def run_pipeline(
    run: Run, settings: Settings, dataset: str | Path | None = None, wiki: str | Path | None = None
) -> None:
    """Every stage in turn, on the bundled sample if no *dataset* is given."""
    with run.store.lease():
        ingest(run, settings, dataset, wiki)
        try_judges(run, settings, list(run.read(CLAIMS)))
        generate(run, settings)
        if should_train(run, settings):
            train(run, settings)
        evaluate(run, settings)
        report(run, settings)
        post(run, settings)
