"""The generate stage: do the missing work in shards, then publish the variants table."""

import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict
from typing import Any

from adversem_core.config.settings import Settings
from adversem_core.errors import AdversemError
from adversem_core.generation.loading import release_models
from adversem_core.generation.prompted.generator import PromptedGenerator
from adversem_core.generation.prompted.shards import Health, do_prompted_jobs
from adversem_core.generation.work import GenerationWork, Job, save_shard, variants_for
from adversem_core.hashing import content_key
from adversem_core.llm.calls import JUDGES_STEPS
from adversem_core.llm.engine import open_engine
from adversem_core.llm.usage import known_cost, summary
from adversem_core.progress import tell, track
from adversem_core.records import Status, Variant
from adversem_core.stages.common import remember_settings, unchanged
from adversem_core.store.manifest import StageRecord
from adversem_core.store.run import CLAIMS, VARIANTS, Run
from adversem_core.subsets import in_groups
from adversem_core.text.counting import counted
from adversem_core.workers import Generating, Workers

ShardWorker = Callable[[Run, Settings, Sequence[Job]], None]


def generate_shard(run: Run, settings: Settings, jobs: Sequence[Job]) -> None:
    save_shard(run, settings, zip(jobs, variants_for(jobs, settings), strict=True))


def generate(
    run: Run,
    settings: Settings,
    do_shard: ShardWorker = generate_shard,
    workers: Workers | None = None,
) -> StageRecord:
    """Apply each attack to each claim.

    An orchestrator may run each shard its own way with *do_shard*, or spread them over *workers*.
    Those that need paid calls are all done here, by the holder of the run's lease.
    """
    with run.store.lease(), open_engine(settings.llm, run.store) as engine:
        run.require_not_frozen("generate")
        remember_settings(run, settings, "generate")
        started, claims_key = time.monotonic(), run.finished("ingest").details["claims_key"]
        work = GenerationWork(run, settings, list(run.read(CLAIMS)), engine)
        attacks = list(work.attack_keys.items())
        drawn = settings.seed, settings.generate.draw
        key = content_key(claims_key, work.inputs, attacks, drawn, settings.limit)
        if record := unchanged(run, "generate", key):
            return record
        jobs = work.jobs()
        shards = in_groups(jobs, settings.generate.shard_size)
        with track("generate", len(jobs)) as advance:
            if work.prompted:
                new = sum(len(job.attacks) == len(attacks) for job in jobs)
                health = Health(claims_done_before=len(work.chosen) - new)
                do_prompted_jobs(run, settings, jobs, work.prompted, engine, health, advance)
            elif workers:
                generating = Generating(settings, work.inputs, work.attack_keys)
                for place, made in workers.each("generate", generating, shards):
                    save_shard(run, settings, zip(shards[place], made, strict=True))
                    advance(len(made))
            else:
                for shard in shards:
                    do_shard(run, settings, shard)
                    advance(len(shard))
        release_models()
        counts: Counter[str] = Counter(dict.fromkeys([*map(str, Status), "sound"], 0))
        usage = engine.usage(lambda step: step not in JUDGES_STEPS)
        with run.replacing("generate"):
            run.write(VARIANTS, _tallied(work.stored_variants(), counts))
            if (rows := counts.total() - counts["sound"]) != len(work.claims) * len(attacks):
                raise AdversemError(
                    f"Only {rows:,} rows are in {run.store.address('work')}. Run generate again."
                )
            record = StageRecord(
                key=key,
                inputs=work.inputs,
                counts=counts,
                details={**_method(settings, work.prompted), "llm": list(map(asdict, usage))},
                seconds=time.monotonic() - started,
                cost_usd=known_cost(usage),
            )
            run.record("generate", record, settings)
    tell(
        f"generate: {counted(counts['kept'], 'variant')} kept, {counts['sound']:,} of them sound; "
        f"{counts['not_applicable']:,} not applicable, {counts['rejected']:,} rejected, "
        f"{counts['failed']:,} failed"
    )
    if work.prompted:
        tell(f"  generate: {summary(usage)}")
    return record


def _tallied(variants: Iterable[Variant], counts: Counter[str]) -> Iterator[Variant]:
    for variant in variants:
        counts[variant.status] += 1
        counts["sound"] += variant.status is Status.KEPT and variant.is_sound
        yield variant


def _method(settings: Settings, prompted: PromptedGenerator | None) -> dict[str, Any]:
    method = {
        "backend": settings.generate.backend,
        "entailment_model": settings.generate.entailment_model,
    }
    return method | prompted.describe() if prompted else method
