"""Finding what would stop a run before any work starts, and before an orchestrator does."""

from collections.abc import Collection, Sequence
from pathlib import Path

from adversem_core.attacks.catalogue import chains_named
from adversem_core.config import Settings
from adversem_core.generation.loading import input_keys
from adversem_core.judges import OWN_JUDGES, judge_from_spec
from adversem_core.records import Claim
from adversem_core.stages.evaluation import claims_to_test, judges_of
from adversem_core.stages.ingestion import inherited_splits, read_claims
from adversem_core.stages.training import claims_to_train_on, find_base
from adversem_core.store.manifest import StageName
from adversem_core.store.run import CLAIMS, Run

_NEEDS: dict[StageName, StageName] = {
    "generate": "ingest",
    "train": "generate",
    "evaluate": "generate",
    "report": "evaluate",
}


def check_new_run(
    location: str,
    settings: Settings,
    stages: Collection[StageName],
    dataset: Path | None,
    wiki: Path | None,
) -> Run:
    """For *stages* that begin with ingest. The folder is made only once all else is in order."""
    chains_named(settings.generate.attacks)
    existing = Run.find(location)
    if existing:
        existing.require_not_frozen("ingest")
    reading = read_claims(settings, dataset, wiki, inherited_splits(existing) if existing else None)
    _check(settings, stages, reading.dealt.claims)
    run = Run.create(location)
    with run.store.lease():
        return run


def check_stage(run: Run, settings: Settings, stage: StageName) -> None:
    """For one stage of a run that exists."""
    if stage in ("generate", "train"):
        run.require_not_frozen(stage)
    run.finished(_NEEDS[stage])
    run.verify_if_frozen()
    with run.store.lease():
        _check(settings, [stage], list(run.read(CLAIMS)))
        if stage == "evaluate":
            judges_of(run, settings)


def _check(settings: Settings, stages: Collection[StageName], claims: Sequence[Claim]) -> None:
    # What is quick to check comes before what may download a model.
    if "train" in stages:
        claims_to_train_on(claims, settings)
    if "evaluate" in stages:
        claims_to_test(claims, settings)
        for spec in set(settings.evaluate.judges) - set(OWN_JUDGES):
            judge_from_spec(spec)
    if "train" in stages:
        find_base(settings)
    if "generate" in stages:
        chains_named(settings.generate.attacks)
        input_keys(settings.generate)
