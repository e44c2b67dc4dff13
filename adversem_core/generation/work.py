"""The generate stage's work by content key: what is still to do, and what is stored."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain

from adversem_core.attacks.catalogue import attack_key, chains_named
from adversem_core.config.settings import Settings
from adversem_core.generation.loading import input_keys, load_generator
from adversem_core.generation.outcomes import Request, variant_id
from adversem_core.generation.prompted.generator import PromptedGenerator
from adversem_core.generation.relabelling import relabelled, without_third_label
from adversem_core.hashing import content_key
from adversem_core.labels import Label
from adversem_core.llm.engine import Engine
from adversem_core.records import Claim, Split, Status, Variant
from adversem_core.store.locations import store_at
from adversem_core.store.run import Run
from adversem_core.store.work import WorkCache
from adversem_core.subsets import in_groups, row_id, within_limit

_CLAIMS_READ_AT_ONCE = 200


@dataclass(frozen=True, slots=True)
class Job:
    """A claim, and the attacks that are to be applied to it."""

    claim: Claim
    #: Of all that decides the claim's variants, but for the attack.
    key: str
    #: By name, the keys of each attack's code.
    attacks: Mapping[str, list[str]]

    @property
    def keys(self) -> dict[str, str]:
        """Of each attack's work. They are not kept, as they would outweigh the claims."""
        return {name: content_key(self.key, name, code) for name, code in self.attacks.items()}


class GenerationWork:
    def __init__(
        self, run: Run | None, settings: Settings, claims: Sequence[Claim], engine: Engine
    ) -> None:
        self._run, self._settings, self.claims = run, settings, claims
        self.attack_keys = attack_keys(settings)
        self.prompted = (
            PromptedGenerator(settings, engine) if settings.generate.is_prompted else None
        )
        self.inputs = input_keys(settings.generate) | (
            self.prompted.input_keys if self.prompted else {}
        )
        self.chosen = {claim.claim_id for claim in within_limit(claims, settings, row_id)}

    def jobs(self) -> list[Job]:
        cache, jobs = self._run and _Caches(self._run, self._settings), []
        for job in map(self._whole_job, self.claims):
            if done := cache and {name for name, key in job.keys.items() if cache.is_done(key)}:
                job = replace(job, attacks={n: c for n, c in job.attacks.items() if n not in done})
            if job.attacks:
                jobs.append(job)
        return jobs

    def stored_variants(self) -> Iterator[Variant]:
        """In the order of the claims. Once no job is left, there is one for each claim and attack."""
        cache = self._run and _Caches(self._run, self._settings)
        has_third_label = any(claim.label is Label.NOT_ENOUGH_INFO for claim in self.claims)
        for claims in in_groups(self.claims, _CLAIMS_READ_AT_ONCE):
            keys = [self._whole_job(claim).keys for claim in claims]
            stored = cache.fetch(chain.from_iterable(map(dict.values, keys))) if cache else {}
            for claim, claim_keys in zip(claims, keys, strict=True):
                for name in self.attack_keys:
                    if made := stored.get(claim_keys[name]) if claim_keys else _beyond_limit(name):
                        # Work is keyed by content, so it may have been done under another claim's id.
                        if made.claim_id != claim.claim_id:
                            identity = variant_id(claim.claim_id, name)
                            made = replace(made, claim_id=claim.claim_id, variant_id=identity)
                        made = relabelled(made, claim) if claim.reviewed_by else made
                        yield made if has_third_label else without_third_label(made)

    def _whole_job(self, claim: Claim) -> Job:
        content = (claim.claim, claim.evidence, _own_label(claim), claim.split is Split.TEST)
        key = content_key(content, self.inputs, self._settings.seed, _draw(claim, self._settings))
        return Job(claim, key, self.attack_keys if claim.claim_id in self.chosen else {})


def attack_keys(settings: Settings) -> dict[str, list[str]]:
    chains = chains_named(settings.generate.attacks)
    return {name: list(map(attack_key, each)) for name, each in chains.items()}


def variants_for(jobs: Sequence[Job], settings: Settings) -> list[list[Variant]]:
    """From a back end that runs on this machine."""
    requests = [request_for(job, settings) for job in jobs]
    return load_generator(settings.generate, settings.seed).generate(requests)


def request_for(job: Job, settings: Settings) -> Request:
    chains, claim = chains_named(settings.generate.attacks), job.claim
    wanted = {name: chains[name] for name in job.attacks}
    is_test = claim.split is Split.TEST
    label, draw = _own_label(claim), _draw(claim, settings)
    return Request(claim.claim_id, claim.claim, claim.evidence, label, is_test, wanted, draw=draw)


def _draw(claim: Claim, settings: Settings) -> int:
    return 0 if claim.split is Split.TEST else settings.generate.draw


def _own_label(claim: Claim) -> Label | None:
    """A label from review changes no text: variants stay those that were judged, and paid for."""
    return None if claim.came_unlabelled else claim.label


def save_shard(run: Run, settings: Settings, made: Iterable[tuple[Job, Sequence[Variant]]]) -> None:
    caches = _Caches(run, settings)
    shards = defaultdict[WorkCache[Variant], dict[str, Variant]](dict)
    for job, variants in made:
        # No other run will want a draw's wordings, and they would swell the shared cache for ever.
        cache = caches.own if _draw(job.claim, settings) else caches.shared or caches.own
        keys = job.keys
        shards[cache] |= {keys[variant.attack]: variant for variant in variants}
    for cache, by_key in shards.items():
        cache.add(by_key, failed={key for key, v in by_key.items() if v.status is Status.FAILED})


class _Caches:
    """The run's own variants, and those that it shares with other runs."""

    def __init__(self, run: Run, settings: Settings) -> None:
        self.own, location = WorkCache(run.store, "variants", Variant), settings.generate.cache
        self.shared = WorkCache(store_at(location), "variants", Variant) if location else None

    def is_done(self, key: str) -> bool:
        return self.own.is_done(key) or bool(self.shared and self.shared.is_done(key))

    def fetch(self, keys: Iterable[str]) -> dict[str, Variant]:
        wanted = list(keys)
        others = (key for key in wanted if not self.own.is_done(key))
        return self.own.fetch(wanted) | (self.shared.fetch(others) if self.shared else {})


def _beyond_limit(attack: str) -> Variant:
    return Variant("", "", attack, Status.NOT_APPLICABLE, "the claim is beyond the limit on claims")
