"""The generate stage: plan the missing work in shards, do each, then publish the variants table."""

import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain

from adversem_core.attacks.catalogue import chains_named
from adversem_core.config import Settings
from adversem_core.generation.generator import Request, variant_id
from adversem_core.generation.loading import attack_key, input_keys, load_generator, release_models
from adversem_core.hashing import content_key
from adversem_core.progress import tell, track
from adversem_core.records import Claim, Split, Status, Variant
from adversem_core.stages.common import in_groups, unchanged, within_limit
from adversem_core.store.manifest import StageRecord
from adversem_core.store.run import CLAIMS, VARIANTS, Run
from adversem_core.store.work import WorkCache


@dataclass(frozen=True, slots=True)
class Job:
    """A claim, with the work key of each attack still to be applied to it."""

    claim: Claim
    keys: dict[str, str]


class _Generation:
    """The coordinator's part of the stage. Workers need only `generate_shard`."""

    def __init__(self, run: Run, settings: Settings) -> None:
        run.require_not_frozen("generate")
        self._run, self._settings, self._started = run, settings, time.monotonic()
        chains = chains_named(settings.generate.attacks)
        self._attack_keys = {
            name: list(map(attack_key, attacks)) for name, attacks in chains.items()
        }
        self._inputs = input_keys(settings.generate)
        claims_key = run.finished("ingest").details["claims_key"]
        attacks = list(self._attack_keys.items())
        self.key = content_key(claims_key, self._inputs, attacks, settings.seed, settings.limit)

    @cached_property
    def _claims(self) -> list[Claim]:
        return list(self._run.read(CLAIMS))

    @cached_property
    def _chosen(self) -> set[str]:
        return set(within_limit([claim.claim_id for claim in self._claims], self._settings, str))

    def _keys(self, claim: Claim) -> dict[str, str]:
        if claim.claim_id not in self._chosen:
            return {}
        content = (claim.claim, claim.evidence, claim.label, claim.split is Split.TEST)
        shared = content_key(content, self._inputs, self._settings.seed)
        return {name: content_key(shared, name, key) for name, key in self._attack_keys.items()}

    def shards(self) -> list[list[Job]]:
        cache, jobs = _cache(self._run), []
        for claim in self._claims:
            if missing := {
                n: key for n, key in self._keys(claim).items() if not cache.is_done(key)
            }:
                jobs.append(Job(claim, missing))
        return in_groups(jobs, self._settings.generate.shard_size)

    def publish(self) -> StageRecord:
        release_models()
        counts: Counter[str] = Counter(dict.fromkeys([*map(str, Status), "sound"], 0))
        settings = self._settings.generate
        with self._run.replacing("generate"):
            self._run.write(VARIANTS, self._variants(counts))
            record = StageRecord(
                key=self.key,
                inputs=self._inputs,
                counts=counts,
                details={
                    "backend": settings.backend,
                    "entailment_model": settings.entailment_model,
                },
                seconds=time.monotonic() - self._started,
            )
            self._run.record("generate", record, self._settings)
        tell(
            f"generate: {counts['kept']:,} variants kept, {counts['sound']:,} of them sound; "
            f"{counts['not_applicable']:,} not applicable, {counts['rejected']:,} rejected, "
            f"{counts['failed']:,} failed"
        )
        return record

    def _variants(self, counts: Counter[str]) -> Iterator[Variant]:
        cache = _cache(self._run)
        for claims in in_groups(self._claims, 500):
            keys = [self._keys(claim) for claim in claims]
            stored = cache.fetch(chain.from_iterable(each.values() for each in keys))
            for claim, claim_keys in zip(claims, keys, strict=True):
                for name in self._attack_keys:
                    made = stored[claim_keys[name]] if claim_keys else _beyond_limit(name)
                    counts[made.status] += 1
                    counts["sound"] += made.status is Status.KEPT and made.is_sound
                    # Work is keyed by content, so it may have been done under another claim's id.
                    yield replace(
                        made, claim_id=claim.claim_id, variant_id=variant_id(claim.claim_id, name)
                    )


def generate_shard(run: Run, settings: Settings, jobs: Sequence[Job]) -> None:
    chains = chains_named(settings.generate.attacks)
    requests = [
        Request(
            claim_id=job.claim.claim_id,
            claim=job.claim.claim,
            evidence=job.claim.evidence,
            label=job.claim.label,
            is_test=job.claim.split is Split.TEST,
            chains={name: chains[name] for name in job.keys},
        )
        for job in jobs
    ]
    made = load_generator(settings.generate, settings.seed).generate(requests)
    by_key = {
        job.keys[variant.attack]: variant
        for job, variants in zip(jobs, made, strict=True)
        for variant in variants
    }
    _cache(run).add(by_key, failed={key for key, v in by_key.items() if v.status is Status.FAILED})


ShardWorker = Callable[[Run, Settings, Sequence[Job]], None]


def generate(run: Run, settings: Settings, do_shard: ShardWorker = generate_shard) -> StageRecord:
    """Apply each attack to each claim. *do_shard* lets an orchestrator run the shards its own way."""
    with run.store.lease():
        generation = _Generation(run, settings)
        if record := unchanged(run, "generate", generation.key):
            return record
        shards = generation.shards()
        with track("generate", sum(map(len, shards))) as advance:
            for jobs in shards:
                do_shard(run, settings, jobs)
                advance(len(jobs))
        return generation.publish()


def _cache(run: Run) -> WorkCache[Variant]:
    return WorkCache(run.store, "variants", Variant)


def _beyond_limit(attack: str) -> Variant:
    return Variant("", "", attack, Status.NOT_APPLICABLE, "the claim is beyond the limit on claims")
