"""A dry run: the calls that a command would make, less those that are cached. Nothing is sent."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass

from adversem_core.config import Settings
from adversem_core.generation.prompted.generator import Unfinished
from adversem_core.judges import is_prompted, judge_from_spec
from adversem_core.judges.base import WAITING, Question
from adversem_core.judges.prompted import PromptedJudge
from adversem_core.llm.calls import Call
from adversem_core.llm.engine import Engine, open_engine
from adversem_core.llm.tokens import Tokens
from adversem_core.records import Claim, Status, Variant
from adversem_core.stages.evaluation import claims_to_test, items_of, verdict_cache, verdict_key
from adversem_core.stages.generation_work import GenerationWork, request_for
from adversem_core.store.manifest import StageName
from adversem_core.store.run import VARIANTS, Run


@dataclass(frozen=True, slots=True)
class StepForecast:
    step: str
    model: str
    calls: int
    cached: int
    tokens: Tokens
    #: None if the model has no price.
    cost_usd: float | None


@dataclass(frozen=True, slots=True)
class Forecast:
    steps: list[StepForecast]
    #: By this run's earlier commands, at most.
    spent_usd: float


def forecast(
    run: Run | None, settings: Settings, claims: Sequence[Claim], stages: Collection[StageName]
) -> Forecast:
    """Where a call depends on a reply that is still to come, every attack is taken to apply."""
    with open_engine(settings.llm, run.store if run else None, is_dry=True) as engine:
        tally = _Tally(engine)
        unmade: Counter[str] = Counter()
        if "generate" in stages:
            variants = list(_generated(run, settings, claims, engine, tally, unmade))
        else:
            variants = list(run.read(VARIANTS)) if run else []
        for spec in filter(is_prompted, settings.evaluate.judges if "evaluate" in stages else ()):
            judge = judge_from_spec(spec, engine, {c.label for c in claims if c.label})
            assert isinstance(judge, PromptedJudge)
            tested = claims_to_test(claims, settings)
            questions = list(dict.fromkeys(item.question for item in items_of(tested, variants)))
            if run:
                done = verdict_cache(run)
                questions = [q for q in questions if not done.is_done(verdict_key(judge, q))]
            verdicts = zip(questions, judge.judge(questions), strict=True)
            tally.add(judge.call_for(q)[0] for q, verdict in verdicts if verdict is WAITING)
            for claim in tested:
                call, _ = judge.call_for(Question(claim.claim, claim.evidence))
                tally.add([call] * unmade[claim.claim_id])
        return Forecast(tally.steps(), engine.desk.ledger.committed)


class _Tally:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._calls: Counter[tuple[str, str]] = Counter()
        self._tokens: dict[tuple[str, str], Tokens] = {}

    def add(self, calls: Iterable[Call]) -> None:
        for call in calls:
            kind, tokens = (call.step, call.model), Tokens(call.prompt_tokens, call.reply_tokens)
            self._calls[kind] += 1
            self._tokens[kind] = tokens.plus(self._tokens.get(kind, Tokens()))

    def steps(self) -> list[StepForecast]:
        settings, hits, steps = self._engine.settings, self._engine.cache_hits, []
        for kind in dict.fromkeys([*hits, *self._calls]):
            tokens, price = self._tokens.get(kind, Tokens()), settings.prices.get(kind[1])
            cost = tokens.cost(price, settings.delivery in ("batch", "offline")) if price else None
            steps.append(StepForecast(*kind, self._calls[kind], hits[kind], tokens, cost))
        return steps


def _generated(
    run: Run | None,
    settings: Settings,
    claims: Sequence[Claim],
    engine: Engine,
    tally: _Tally,
    unmade: Counter[str],
) -> Iterator[Variant]:
    """The variants that are known already. *unmade* gets the number of each claim's other rows."""
    work = GenerationWork(run, settings, claims, engine)
    yield from (variant for variant in work.stored_variants() if variant.status is Status.KEPT)
    generator = work.prompted
    if generator is None:
        unmade.update({job.claim.claim_id: len(job.keys) for job in work.jobs()})
        return
    requests = (request_for(job, settings) for job in work.jobs())
    waiting = []
    for request, made in engine.each(generator.generate, requests):
        if isinstance(made, Unfinished):
            waiting.append((request, made))
            unmade[request.claim_id] = len(request.chains)
        else:
            yield from made
    for request, unfinished in waiting:  # after the loop's thread has finished with spaCy
        tally.add(generator.calls_to_finish(request, unfinished))
