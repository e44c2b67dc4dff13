"""Checks that find what would stop a run, before any work or orchestrator starts."""

from collections.abc import Collection, Sequence
from pathlib import Path

from adversem_core.attacks.catalogue import resolve_chains
from adversem_core.config.settings import Settings
from adversem_core.errors import AdversemError
from adversem_core.evaluation.load_judges import (
    build_eval_set,
    create_judges,
    load_run_judges,
    read_judge_files,
)
from adversem_core.evaluation.predict import list_first_check_questions, run_first_check
from adversem_core.evaluation.verdict_cache import (
    CachedJudge,
    choose_round_salt,
    finish_round_on_error,
    open_verdict_cache,
)
from adversem_core.generation.generator import compute_input_keys
from adversem_core.generation.prompted.generator import PromptedGenerator
from adversem_core.imports import require_extra
from adversem_core.ingest.pipeline import open_for_checks, open_or_reuse, set_page_cache
from adversem_core.llm.engine import Engine, open_engine
from adversem_core.records import Claim
from adversem_core.stages.forecast import forecast_uncapped, require_consent
from adversem_core.stages.ingestion import preview_claims
from adversem_core.stages.training import check_training_data, find_base
from adversem_core.store.locations import require_access
from adversem_core.store.manifest import STAGES, StageName
from adversem_core.store.run import CLAIMS, RunFolder
from adversem_core.training.choices import can_train


def check_new_run(
    location: str,
    settings: Settings,
    stages: Collection[StageName],
    dataset: str | Path | None,
    wiki: str | Path | None,
) -> RunFolder:
    """Check a run that begins with ingest, and create its folder once the input is in order."""
    check_storage(location, settings, ("ingest", *stages))
    existing = _find_existing_run(location, settings)
    with open_for_checks(settings, dataset, wiki) as opened:
        claims = preview_claims(opened, settings, existing)
        stages = [stage for stage in stages if stage != "train" or can_train(settings, claims)]
        with open_engine(settings.llm, existing.store if existing else None) as engine:
            _check_stages(settings, stages, claims, engine)
        require_consent(forecast_uncapped(existing, settings, claims, stages))
        run = RunFolder.create(location)
        with run.store.lease():
            if "evaluate" in stages:
                try_judges(run, settings, claims)
    return run


def check_storage(location: str, settings: Settings, stages: Collection[StageName]) -> None:
    """Raise unless the run's bucket and the caches that *stages* use can be read and written."""
    require_access(location)
    caches = {}
    if "ingest" in stages and settings.ingest.scrape:
        require_extra("scrape", "Fetching evidence")
        caches["scrape.cache"] = set_page_cache(settings, location).scrape.cache
    if "generate" in stages:
        caches["generate.cache"] = settings.generate.cache
    generates = "generate" in stages and settings.generate.is_prompted
    judges = "evaluate" in stages and any(
        f.judge_class.calls_llm for f in read_judge_files(settings)
    )
    if (generates or judges) and settings.llm.delivery != "replay":
        caches["llm.cache"] = settings.llm.cache
    for setting, cache in caches.items():
        try:
            require_access(cache or "")
        except AdversemError as error:
            raise AdversemError(f"{error} Or set {setting} to another place.") from None


def preview_new_run(
    location: str, settings: Settings, dataset: str | Path | None, wiki: str | Path | None
) -> tuple[RunFolder | None, list[Claim]]:
    """Return the run that is at *location*, if any, and the claims that ingest would put there."""
    existing = _find_existing_run(location, settings)
    with open_or_reuse(settings, dataset, wiki) as opened:
        return existing, preview_claims(opened, settings, existing)


def _find_existing_run(location: str, settings: Settings) -> RunFolder | None:
    resolve_chains(settings.generate.attacks)
    existing = RunFolder.find(location)
    if existing:
        existing.require_not_frozen("ingest")
    return existing


def read_stage_claims(run: RunFolder, stage: StageName) -> list[Claim]:
    """Return the run's claims, or raise if the run is not ready for *stage*."""
    if stage in ("generate", "train"):
        run.require_not_frozen(stage)
    required = [each for each in STAGES[: STAGES.index(stage)] if each != "train"]
    run.require_finished(required[-1])
    run.verify_if_frozen()
    return list(run.read(CLAIMS))


def check_stage(run: RunFolder, settings: Settings, stage: StageName) -> None:
    """Raise if anything would stop *stage* in an existing run.

    Before `evaluate`, this asks each judge a few obvious questions, which may cost money.
    """
    claims = read_stage_claims(run, stage)
    check_storage(run.location, settings, [stage])
    with run.store.lease(), open_engine(settings.llm, run.store) as engine:
        _check_stages(settings, [stage], claims, engine)
        if stage == "evaluate":
            load_run_judges(run, settings, engine, claims)
    require_consent(forecast_uncapped(run, settings, claims, [stage]))
    if stage == "evaluate":
        try_judges(run, settings, claims)


def _check_stages(
    settings: Settings, stages: Collection[StageName], claims: Sequence[Claim], engine: Engine
) -> None:
    # What is quick to check comes before what may download a model.
    if settings.dask.is_wanted and {"generate", "evaluate"} & set(stages):
        require_extra("dask", "Work on Dask")
    if "generate" in stages and settings.generate.is_prompted:
        PromptedGenerator(settings, engine)
    if "train" in stages:
        check_training_data(claims, settings, None)
    if "evaluate" in stages:
        build_eval_set(claims, [], settings)
        create_judges(read_judge_files(settings), engine, claims)
    if "train" in stages:
        check_training_data(claims, settings, find_base(settings))
    if "generate" in stages:
        resolve_chains(settings.generate.attacks)
        compute_input_keys(settings.generate)


def try_judges(run: RunFolder, settings: Settings, claims: Sequence[Claim]) -> None:
    """Ask each judge a few obvious questions, to find a broken one before generation and training.

    The questions are ones that evaluate needs, so they cost nothing more.
    """
    with (
        run.store.lease(),
        finish_round_on_error(run, settings),
        open_engine(settings.llm, run.store) as engine,
    ):
        cache, cache_salt = open_verdict_cache(run), choose_round_salt(run, settings)
        judges = create_judges(read_judge_files(settings), engine, claims).values()
        # Free judges first, so that nothing is paid for if one of them is broken.
        for judge in sorted(judges, key=lambda j: j.calls_llm or bool(j.file.price_per_call)):
            obvious = list_first_check_questions(judge, claims, settings, cache_salt)
            with judge:
                run_first_check(CachedJudge(judge, cache, engine), obvious)
