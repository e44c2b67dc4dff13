"""Finding what would stop a run before any work starts, and before an orchestrator does."""

from collections.abc import Collection, Sequence
from pathlib import Path

from adversem_core.attacks.catalogue import chains_named
from adversem_core.config.settings import Settings
from adversem_core.errors import AdversemError
from adversem_core.evaluation.load_judges import exam_for, judges_from, judges_of, named_files
from adversem_core.evaluation.predict import first_check, obvious_for
from adversem_core.evaluation.verdict_cache import Asker, round_of_asking, verdict_cache
from adversem_core.extras import require_extra
from adversem_core.generation.loading import input_keys
from adversem_core.generation.prompted.generator import PromptedGenerator
from adversem_core.ingest.reading import opened_ahead, opened_once, with_page_cache
from adversem_core.llm.engine import Engine, open_engine
from adversem_core.records import Claim
from adversem_core.stages.forecast import forecast_uncapped, require_consent
from adversem_core.stages.ingestion import expected_claims
from adversem_core.stages.training import claims_to_train_on, find_base
from adversem_core.store.locations import require_access
from adversem_core.store.manifest import STAGES, StageName
from adversem_core.store.run import CLAIMS, Run
from adversem_core.training.decision import can_train


def check_new_run(
    location: str,
    settings: Settings,
    stages: Collection[StageName],
    dataset: str | Path | None,
    wiki: str | Path | None,
) -> Run:
    """For *stages* that begin with ingest. The folder is made only once all else is in order."""
    check_storage(location, settings, ("ingest", *stages))
    existing = _existing_run(location, settings)
    with opened_ahead(settings, dataset, wiki) as found:
        claims = expected_claims(found, settings, existing)
        stages = [stage for stage in stages if stage != "train" or can_train(settings, claims)]
        with open_engine(settings.llm, existing.store if existing else None) as engine:
            _check(settings, stages, claims, engine)
        require_consent(forecast_uncapped(existing, settings, claims, stages))
        run = Run.create(location)
        with run.store.lease():
            if "evaluate" in stages:
                try_judges(run, settings, claims)
    return run


def check_storage(location: str, settings: Settings, stages: Collection[StageName]) -> None:
    """That the run's bucket, and those of the caches that *stages* use, can be read and written."""
    require_access(location)
    caches = {}
    if "ingest" in stages and settings.ingest.scrape:
        require_extra("scrape", "Fetching evidence")
        caches["scrape.cache"] = with_page_cache(settings, location).scrape.cache
    if "generate" in stages:
        caches["generate.cache"] = settings.generate.cache
    generates = "generate" in stages and settings.generate.is_prompted
    judges = "evaluate" in stages and any(f.judge_class.calls_llm for f in named_files(settings))
    if (generates or judges) and settings.llm.delivery != "replay":
        caches["llm.cache"] = settings.llm.cache
    for setting, cache in caches.items():
        try:
            require_access(cache or "")
        except AdversemError as error:
            raise AdversemError(f"{error} Or set {setting} to another place.") from None


def claims_of_new_run(
    location: str, settings: Settings, dataset: str | Path | None, wiki: str | Path | None
) -> tuple[Run | None, list[Claim]]:
    """What is at *location* now, and the claims that ingest would put there."""
    existing = _existing_run(location, settings)
    with opened_once(settings, dataset, wiki) as found:
        return existing, expected_claims(found, settings, existing)


def _existing_run(location: str, settings: Settings) -> Run | None:
    chains_named(settings.generate.attacks)
    existing = Run.find(location)
    if existing:
        existing.require_not_frozen("ingest")
    return existing


def claims_for_stage(run: Run, stage: StageName) -> list[Claim]:
    if stage in ("generate", "train"):
        run.require_not_frozen(stage)
    required = [each for each in STAGES[: STAGES.index(stage)] if each != "train"]
    run.finished(required[-1])
    run.verify_if_frozen()
    return list(run.read(CLAIMS))


def check_stage(run: Run, settings: Settings, stage: StageName) -> None:
    """For one stage of a run that exists."""
    claims = claims_for_stage(run, stage)
    check_storage(run.location, settings, [stage])
    with run.store.lease(), open_engine(settings.llm, run.store) as engine:
        _check(settings, [stage], claims, engine)
        if stage == "evaluate":
            judges_of(run, settings, engine, claims)
    require_consent(forecast_uncapped(run, settings, claims, [stage]))
    if stage == "evaluate":
        try_judges(run, settings, claims)


def _check(
    settings: Settings, stages: Collection[StageName], claims: Sequence[Claim], engine: Engine
) -> None:
    # What is quick to check comes before what may download a model.
    if settings.dask.is_wanted and {"generate", "evaluate"} & set(stages):
        require_extra("dask", "Work on Dask")
    if "generate" in stages and settings.generate.is_prompted:
        PromptedGenerator(settings, engine)
    if "train" in stages:
        claims_to_train_on(claims, settings)
    if "evaluate" in stages:
        exam_for(claims, [], settings)
        judges_from(named_files(settings), engine, claims)
    if "train" in stages:
        find_base(settings)
    if "generate" in stages:
        chains_named(settings.generate.attacks)
        input_keys(settings.generate)


def try_judges(run: Run, settings: Settings, claims: Sequence[Claim]) -> None:
    """A broken judge or a wrong key must not wait until after generation and training.

    The questions are ones that evaluate needs, so they cost nothing more.
    """
    with run.store.lease(), open_engine(settings.llm, run.store) as engine:
        cache, asking = verdict_cache(run), round_of_asking(run, settings)
        for judge in judges_from(named_files(settings), engine, claims).values():
            obvious = obvious_for(judge, claims, settings, asking)
            with judge:
                first_check(Asker(judge, cache, engine), obvious)
