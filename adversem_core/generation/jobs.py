"""The generate stage's jobs: their cache keys, running them, and storing their variants."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import astuple, dataclass, replace
from functools import cache
from itertools import groupby

from adversem_core.attacks.answers.material import NO_MATERIAL, Material, MaterialIndex
from adversem_core.attacks.catalogue import (
    compute_attack_key,
    edits_answer,
    is_log,
    load_catalogue,
    resolve_chains,
)
from adversem_core.config.settings import Settings
from adversem_core.errors import AdversemError
from adversem_core.generation.generator import compute_input_keys, load_generator
from adversem_core.generation.outcomes import (
    Request,
    collapse_to_binary,
    make_variant_id,
    relabel_variant,
)
from adversem_core.generation.prompted.generator import PendingClaim, PromptedGenerator
from adversem_core.generation.responses import NO_STATEMENT
from adversem_core.hashing import content_key
from adversem_core.labels import Label
from adversem_core.llm.engine import Engine
from adversem_core.progress import Advance
from adversem_core.records import Claim, Split, Status, Variant
from adversem_core.store.locations import open_store
from adversem_core.store.run import RunFolder
from adversem_core.store.work import WorkCache
from adversem_core.subsets import get_row_id, is_nearly_all, sample_to_limit, split_into_groups
from adversem_core.text.formatting import format_count

_CLAIMS_READ_AT_ONCE = 200
NO_ANSWER = "the claim is a sentence of the context, and no answer"


@dataclass(frozen=True, slots=True)
class GenerationJob:
    """A claim, and the attacks that are to be applied to it."""

    claim: Claim
    #: A cache key for everything that decides the claim's variants, except the attack.
    key: str
    #: The code keys of each chain's attacks, by the chain's name.
    attacks: Mapping[str, list[str]]
    material: Material = NO_MATERIAL
    is_vetted: bool = True

    @property
    def keys(self) -> dict[str, str]:
        """The cache key of each attack's variant. Storing these would take more memory than the claims."""
        borrowed = content_key(astuple(self.material)) if self.material != NO_MATERIAL else None
        return {
            name: content_key(self.key, name, code, borrowed if edits_answer(name) else None)
            for name, code in self.attacks.items()
        }


def _list_row_keys(key: str, name: str) -> list[str]:
    """Return a key for each row that an attack may have. They are saved together, and the first always."""
    rows = attack.rows if (attack := load_catalogue().get(name)) else 1
    return [key, *(content_key(key, n) for n in range(1, rows))]


def choose_default_attacks(claims: Sequence[Claim]) -> list[str]:
    """Return "answers" for a log, "claims" for claims, or both for claims that mostly lack labels."""
    if is_log(rows := [claim for claim in claims if claim.is_row]):
        return ["answers"]
    lacks_labels = 2 * sum(row.came_unlabelled for row in rows) >= len(rows)
    return ["answers", "claims"] if lacks_labels else ["claims"]


class GenerationWork:
    """Works out which variants of a run are still to be made, and reads back those that are stored."""

    def __init__(
        self, run: RunFolder | None, settings: Settings, claims: Sequence[Claim], engine: Engine
    ) -> None:
        self._run, self._settings, self.claims = run, settings, claims
        names = list(settings.generate.attacks) or choose_default_attacks(claims)
        self.attack_keys = compute_attack_keys(names)
        # The few edits of one sentence in that set are plain ones, which the model next to never vetoes.
        self._is_vetted = names != ["answers"] or settings.generate.backend != "embedded"
        self._for_made = {n: code for n, code in self.attack_keys.items() if not edits_answer(n)}
        index = MaterialIndex(claims)
        self._find_material = cache(index.find) if self._for_made != self.attack_keys else None
        self.prompted = (
            PromptedGenerator(settings, engine) if settings.generate.is_prompted else None
        )
        self.inputs = compute_input_keys(settings.generate) | (
            self.prompted.input_keys if self.prompted else {}
        )
        self.chosen = {claim.claim_id for claim in sample_to_limit(claims, settings, get_row_id)}

    def list_pending_jobs(self) -> list[GenerationJob]:
        """Return a job for each claim that has attacks with no stored result."""
        cache, jobs = self._run and _VariantCaches(self._run, self._settings), []
        for job in map(self._build_job, self.claims):
            if done := cache and {name for name, key in job.keys.items() if cache.is_done(key)}:
                job = replace(job, attacks={n: c for n, c in job.attacks.items() if n not in done})
            if job.attacks:
                jobs.append(job)
        return jobs

    def read_variants(self) -> Iterator[Variant]:
        """Yield stored variants in claim order: once no job is pending, some for each attack."""
        cache = self._run and _VariantCaches(self._run, self._settings)
        has_third_label = any(claim.label is Label.NOT_ENOUGH_INFO for claim in self.claims)
        for claims in split_into_groups(self.claims, _CLAIMS_READ_AT_ONCE):
            keys = [
                {name: _list_row_keys(key, name) for name, key in self._build_job(c).keys.items()}
                for c in claims
            ]
            wanted = (key for own in keys for each in own.values() for key in each)
            stored = cache.fetch(wanted) if cache else {}
            for claim, claim_keys in zip(claims, keys, strict=True):
                for name in self.attack_keys:
                    rows = (
                        [stored[key] for key in claim_keys[name] if key in stored]
                        if name in claim_keys
                        else [_build_skipped_row(name, claim, claim.claim_id in self.chosen)]
                    )
                    for number, made in enumerate(rows):
                        # Work is keyed by content, so it may have been done under another claim's id.
                        if made.claim_id != claim.claim_id:
                            identity = make_variant_id(claim.claim_id, name, number)
                            made = replace(made, claim_id=claim.claim_id, variant_id=identity)
                        made = relabel_variant(made, claim) if claim.reviewed_by else made
                        yield made if has_third_label else collapse_to_binary(made)

    def _build_job(self, claim: Claim) -> GenerationJob:
        content = (
            claim.claim,
            claim.evidence,
            _get_original_label(claim),
            claim.split is Split.TEST,
            self._find_material and claim.question,
            self._is_vetted,
        )
        key = content_key(
            content, self.inputs, self._settings.seed, _choose_draw(claim, self._settings)
        )
        if claim.claim_id not in self.chosen or claim.statements == 0:
            return GenerationJob(claim, key, {})
        if not claim.is_row or not self._find_material:
            return GenerationJob(claim, key, self._for_made, is_vetted=self._is_vetted)
        material = self._find_material(claim)
        return GenerationJob(claim, key, self.attack_keys, material, self._is_vetted)


def compute_attack_keys(names: Sequence[str]) -> dict[str, list[str]]:
    """Return the code keys of the attacks in each chain, by the chain's name."""
    chains = resolve_chains(names)
    return {name: list(map(compute_attack_key, each)) for name, each in chains.items()}


def run_local_jobs(jobs: Sequence[GenerationJob], settings: Settings) -> list[list[Variant]]:
    """Return each job's variants from a back end that runs on this machine."""
    requests = [build_request(job, settings) for job in jobs]
    return load_generator(settings.generate, settings.seed).generate(requests)


def build_request(job: GenerationJob, settings: Settings) -> Request:
    """Return the generator's request for the job's claim and remaining attacks."""
    claim = job.claim
    return Request(
        claim.claim_id,
        claim.claim,
        claim.evidence,
        _get_original_label(claim),
        claim.split is Split.TEST,
        resolve_chains(list(job.attacks)),
        draw=_choose_draw(claim, settings),
        question=claim.question,
        material=job.material,
        is_vetted=job.is_vetted,
    )


def _choose_draw(claim: Claim, settings: Settings) -> int:
    return 0 if claim.split is Split.TEST else settings.generate.draw


def _get_original_label(claim: Claim) -> Label | None:
    """Ignore a label from review, so that the variants stay those that were judged and paid for."""
    return None if claim.came_unlabelled else claim.label


def save_shard(
    run: RunFolder, settings: Settings, made: Iterable[tuple[GenerationJob, Sequence[Variant]]]
) -> None:
    """Store finished variants in the shared cache if there is one, or else in the run's own."""
    caches = _VariantCaches(run, settings)
    shards = defaultdict[WorkCache[Variant], dict[str, Variant]](dict)
    for job, variants in made:
        # No other run will want a draw's wordings, and they would swell the shared cache for ever.
        cache = caches.own if _choose_draw(job.claim, settings) else caches.shared or caches.own
        keys = job.keys
        for name, rows in groupby(variants, lambda variant: variant.attack):
            shards[cache] |= zip(_list_row_keys(keys[name], name), rows, strict=False)
    for cache, by_key in shards.items():
        cache.add(by_key, failed={key for key, v in by_key.items() if v.status is Status.FAILED})


class _VariantCaches:
    """The run's own variants, and those that it shares with other runs."""

    def __init__(self, run: RunFolder, settings: Settings) -> None:
        self.own, location = WorkCache(run.store, "variants", Variant), settings.generate.cache
        self.shared = WorkCache(open_store(location), "variants", Variant) if location else None

    def is_done(self, key: str) -> bool:
        return self.own.is_done(key) or bool(self.shared and self.shared.is_done(key))

    def fetch(self, keys: Iterable[str]) -> dict[str, Variant]:
        wanted = list(keys)
        others = (key for key in wanted if not self.own.is_done(key))
        return self.own.fetch(wanted) | (self.shared.fetch(others) if self.shared else {})


def _build_skipped_row(attack: str, claim: Claim, is_within_limit: bool) -> Variant:
    unfit = NO_STATEMENT if claim.statements == 0 else NO_ANSWER
    reason = unfit if is_within_limit else "the claim is beyond the limit on claims"
    return Variant("", "", attack, Status.NOT_APPLICABLE, reason)


_MIN_CLAIMS_TO_CHECK = 20


class FailureMonitor:
    """Counts finished claims, in order to stop a run in which nearly every claim fails."""

    def __init__(self, claims_done_before: int) -> None:
        # A rerun tries only what failed before, which alone would look like a run that fails.
        self.claims = self._claims_with_variants = claims_done_before
        self._failures: Counter[str] = Counter()

    def record(self, variants: Sequence[Variant]) -> None:
        """Count one finished claim as having variants, as failed, or as neither."""
        self.claims += 1
        if any(variant.status is Status.KEPT for variant in variants):
            self._claims_with_variants += 1
        elif failed := next((v for v in variants if v.status is Status.FAILED), None):
            self._failures[f"{failed.reason}{f' ({failed.detail})' if failed.detail else ''}"] += 1

    def check(self) -> None:
        """Raise, naming the commonest reason, if nearly every claim has failed."""
        lost = self._failures.total()
        # Claims that every attack declines are no evidence either way, unless they are the majority.
        if is_nearly_all(lost, lost + self._claims_with_variants) and 2 * lost >= self.claims:
            raise AdversemError(
                f"Nearly everything fails: {lost:,} of {format_count(self.claims, 'claim')}, mostly because "
                f"{self._failures.most_common(1)[0][0]}. Check the server, or use a more capable model."
            )


def run_prompted_jobs(
    run: RunFolder,
    settings: Settings,
    jobs: Sequence[GenerationJob],
    generator: PromptedGenerator,
    engine: Engine,
    monitor: FailureMonitor,
    advance: Advance,
) -> None:
    """Run the jobs on a prompted back end, saving shards as claims finish, until no call is waiting."""

    async def run_job(job: GenerationJob) -> list[Variant] | PendingClaim:
        return await generator.generate(build_request(job, settings))

    while jobs:
        waiting, shard = [], []
        for job, made in engine.map_unordered(run_job, jobs):
            if isinstance(made, PendingClaim):
                waiting.append(job)
                continue
            shard.append((job, made))
            chains = build_request(job, settings).chains
            # What is made by rule says nothing of the model.
            monitor.record([v for v in made if not all(a.is_by_rule for a in chains[v.attack])])
            advance(1)
            # Failures come sooner than successes, so the first claims to finish are a biased sample.
            if len(shard) == settings.generate.shard_size:
                save_shard(run, settings, shard)
                shard = []
                if monitor.claims >= _MIN_CLAIMS_TO_CHECK and not waiting:
                    monitor.check()
        save_shard(run, settings, shard)
        engine.deliver()
        jobs = waiting
    monitor.check()
