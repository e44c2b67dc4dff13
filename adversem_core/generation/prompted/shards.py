"""Shards of a prompted back end, saved as their claims finish."""

from collections import Counter
from collections.abc import Sequence

from adversem_core.config.settings import Settings
from adversem_core.errors import AdversemError
from adversem_core.generation.prompted.generator import PromptedGenerator, Unfinished
from adversem_core.generation.work import Job, request_for, save_shard
from adversem_core.llm.engine import Engine
from adversem_core.progress import Advance
from adversem_core.records import Status, Variant
from adversem_core.store.run import Run
from adversem_core.subsets import is_nearly_all
from adversem_core.text.counting import counted

_CLAIMS_TO_JUDGE_BY = 20


class Health:
    """Stops a run in which nearly every claim fails."""

    def __init__(self, claims_done_before: int) -> None:
        # A rerun tries only what failed before, which alone would look like a run that fails.
        self.claims = self._claims_with_variants = claims_done_before
        self._failures: Counter[str] = Counter()

    def note(self, variants: Sequence[Variant]) -> None:
        self.claims += 1
        if any(variant.status is Status.KEPT for variant in variants):
            self._claims_with_variants += 1
        elif failed := next((v for v in variants if v.status is Status.FAILED), None):
            self._failures[f"{failed.reason}{f' ({failed.detail})' if failed.detail else ''}"] += 1

    def check(self) -> None:
        lost = self._failures.total()
        # Claims that are declined whole say nothing either way, unless they are most.
        if is_nearly_all(lost, lost + self._claims_with_variants) and 2 * lost >= self.claims:
            raise AdversemError(
                f"Nearly everything fails: {lost:,} of {counted(self.claims, 'claim')}, mostly because "
                f"{self._failures.most_common(1)[0][0]}. Check the server, or use a more capable model."
            )


def do_prompted_jobs(
    run: Run,
    settings: Settings,
    jobs: Sequence[Job],
    generator: PromptedGenerator,
    engine: Engine,
    health: Health,
    advance: Advance,
) -> None:
    async def variants_of(job: Job) -> list[Variant] | Unfinished:
        return await generator.generate(request_for(job, settings))

    while jobs:
        waiting, shard = [], []
        for job, made in engine.each(variants_of, jobs):
            if isinstance(made, Unfinished):
                waiting.append(job)
                continue
            shard.append((job, made))
            chains = request_for(job, settings).chains
            # What is made by rule says nothing of the model.
            health.note([v for v in made if not all(a.is_by_rule for a in chains[v.attack])])
            advance(1)
            # Failures come sooner than successes, so the first few claims to end are no sample.
            if len(shard) == settings.generate.shard_size:
                save_shard(run, settings, shard)
                shard = []
                if health.claims >= _CLAIMS_TO_JUDGE_BY and not waiting:
                    health.check()
        save_shard(run, settings, shard)
        engine.deliver()
        jobs = waiting
    health.check()
