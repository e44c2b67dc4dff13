"""A dry run: the calls that a command would make, less those that are cached, and how wide the
report's intervals would be. Nothing is sent."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import cycle

from adversem_core.analysis.intervals import wilson
from adversem_core.analysis.trials import ORIGINAL
from adversem_core.config.settings import Settings
from adversem_core.errors import NeedsConfirmation
from adversem_core.evaluation.eval_set import Exam, Item
from adversem_core.evaluation.load_judges import exam_for, judges_from, named_files
from adversem_core.evaluation.predict import Questionnaire
from adversem_core.evaluation.verdict_cache import (
    find_uncached,
    round_of_asking,
    verdict_cache,
)
from adversem_core.generation.loading import load_generator
from adversem_core.generation.outcomes import variant_id
from adversem_core.generation.prompted.generator import Unfinished
from adversem_core.generation.work import GenerationWork, Job, request_for
from adversem_core.hashing import content_key
from adversem_core.judges.judge_file import JudgeFile
from adversem_core.labels import Basis
from adversem_core.llm.calls import JUDGING, Call
from adversem_core.llm.engine import Engine, open_engine
from adversem_core.llm.ledger import Ledger
from adversem_core.llm.server import Server
from adversem_core.llm.tokens import Tokens, dollars
from adversem_core.records import Claim, Status, Variant
from adversem_core.store.manifest import StageName
from adversem_core.store.run import VARIANTS_WITHOUT_GRAPHS, Run
from adversem_core.training.mixes import has_own_label

_PILOT_CLAIMS = 150


@dataclass(frozen=True, slots=True)
class StepForecast:
    step: str
    model: str
    calls: int
    cached: int
    tokens: Tokens
    #: None if the model has no price.
    cost_usd: float | None
    #: Whether its calls cost money, with no cap over them.
    is_uncapped: bool


@dataclass(frozen=True, slots=True)
class CellForecast:
    attack: str
    questions: int
    #: Of those with a sound label, how many each family has.
    families: list[int]

    def half_width(self, accuracy: float) -> float | None:
        """At its widest, which is if a family's sentences are all right or all wrong."""
        if not self.families:
            return None
        low, high = wilson(accuracy, sum(self.families) ** 2 / sum(n**2 for n in self.families))
        return (high - low) / 2


@dataclass(frozen=True, slots=True)
class Forecast:
    steps: list[StepForecast]
    #: By this run's earlier commands, at most.
    spent_usd: float
    cells: list[CellForecast]


def forecast(
    run: Run | None, settings: Settings, claims: Sequence[Claim], stages: Collection[StageName]
) -> Forecast:
    """Where a call depends on a reply that is still to come, every attack is taken to apply."""
    with open_engine(settings.llm, run.store if run else None, is_dry=True) as engine:
        tally, cells = Tally(engine), []
        if "generate" in stages:
            variants, unmade = _generated(run, settings, claims, engine, tally)
        else:
            variants, unmade = list(run.read(VARIANTS_WITHOUT_GRAPHS)) if run else [], []
        if "evaluate" in stages:
            exam = exam_for(claims, [*variants, *_stand_ins(unmade, settings)], settings)
            _count_judging(run, exam, engine, tally)
            cells = _cells(exam.items)
        return Forecast(tally.steps(), engine.desk.ledger.committed, cells)


class Tally:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._calls: Counter[tuple[str, str]] = Counter()
        self._tokens: dict[tuple[str, str], Tokens] = {}
        #: Of judges that the engine does not call.
        self.others: list[StepForecast] = []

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
            is_paid = self._engine.server.may_charge if cost is None else cost > 0
            is_sent = settings.delivery in ("live", "batch")
            is_uncapped = is_paid and is_sent and self._engine.desk.ledger.cap is None
            steps.append(
                StepForecast(*kind, self._calls[kind], hits[kind], tokens, cost, is_uncapped)
            )
        return steps + self.others


def _generated(
    run: Run | None, settings: Settings, claims: Sequence[Claim], engine: Engine, tally: Tally
) -> tuple[list[Variant], list[Job]]:
    """The variants that are known already, and the jobs that would make the rest."""
    work = GenerationWork(run, settings, claims, engine)
    known = [variant for variant in work.stored_variants() if variant.status is Status.KEPT]
    generator, jobs = work.prompted, {job.claim.claim_id: job for job in work.jobs()}
    if generator is None:
        return known, list(jobs.values())
    requests = (request_for(job, settings) for job in jobs.values())
    waiting = []
    for request, made in engine.each(generator.generate, requests):
        if isinstance(made, Unfinished):
            waiting.append((request, made))
        else:
            known += made
    for request, unfinished in waiting:  # after the loop's thread has finished with spaCy
        tally.add(generator.calls_to_finish(request, unfinished))
    return known, [jobs[request.claim_id] for request, _ in waiting]


def _stand_ins(jobs: Sequence[Job], settings: Settings) -> Iterator[Variant]:
    """For variants not yet made. The embedded back end is quick, so a pilot shows which apply."""
    jobs = sorted(jobs, key=lambda job: content_key(settings.seed, job.claim.claim_id))
    pilot: list[list[Variant]] = []
    if jobs and settings.generate.backend == "embedded":
        unchecked = settings.generate.model_copy(update={"entailment_model": None})
        requests = [request_for(job, settings) for job in jobs[:_PILOT_CLAIMS]]
        pilot = load_generator(unchecked, settings.seed).generate(requests)
        yield from (variant for variants in pilot for variant in variants)
    for job, like in zip(jobs[len(pilot) :], cycle(pilot or [[]]), strict=False):
        claim, outcomes = job.claim, {variant.attack: variant for variant in like}
        basis = Basis.LOGICAL if claim.label else None
        for attack in job.attacks:
            made = outcomes.get(attack) or Variant("", "", attack, Status.KEPT, basis=basis)
            yield replace(
                made,
                variant_id=variant_id(claim.claim_id, attack),
                claim_id=claim.claim_id,
                text=f"{claim.claim} {attack}",
                evidence=None,
            )


def _count_judging(run: Run | None, exam: Exam, engine: Engine, tally: Tally) -> None:
    """Local models and files of answers cost nothing, and are not even looked for."""
    files = [file for file in named_files(exam.settings) if not file.judge_class.is_free]
    cache = verdict_cache(run) if run else None
    asking = round_of_asking(run, exam.settings, is_dry=True)
    for name, judge in judges_from(files, engine, exam.claims).items():
        every = Questionnaire.of(judge, exam, asking).questions
        new = find_uncached(cache, judge, every)
        parts = list(dict.fromkeys(part for question in new for part in judge.parts(question)))
        if judge.calls_llm:
            tally.add(judge.list_pending_calls(parts))
        elif parts:
            price, cached = judge.file.price_per_call, len(every) - len(new)
            cost = None if price is None else price * len(parts)
            # No cap can hold calls that have no price.
            is_uncapped = (
                engine.desk.ledger.cap is None if price else price is None and judge.file.remote
            )
            tally.others.append(
                StepForecast(JUDGING, name, len(parts), cached, Tokens(), cost, is_uncapped)
            )


def _cells(items: Sequence[Item]) -> list[CellForecast]:
    # Claims that were made from evidence are reported apart, so they count only where all are such.
    has_labels = any(has_own_label(item.claim) for item in items)
    questions = Counter[str]()
    families: dict[str, Counter[str]] = defaultdict(Counter)
    for item in items:
        claim, variant = item.claim, item.variant
        attack = variant.attack if variant else ORIGINAL
        questions[attack] += 1
        is_sound = variant.is_sound if variant else claim.label is not None
        if is_sound and has_own_label(claim) == has_labels:
            families[attack][claim.family_id] += 1
    names = sorted(questions, key=lambda name: (name != ORIGINAL, name))
    return [CellForecast(name, questions[name], sorted(families[name].values())) for name in names]


_MOST_CALLS, _MOST_DOLLARS = 500, 1.0


def forecast_uncapped(
    run: Run | None, settings: Settings, claims: Sequence[Claim], stages: Collection[StageName]
) -> list[StepForecast]:
    """Return the calls that *stages* would make, unless none can need consent."""
    judges = named_files(settings) if "evaluate" in stages else []
    generates = "generate" in stages and settings.generate.is_prompted
    if not may_pay_unasked(run, settings, judges, generates):
        return []
    return forecast(run, settings, claims, stages).steps


def may_pay_unasked(
    run: Run | None, settings: Settings, judges: Sequence[JudgeFile], generates: bool = False
) -> bool:
    """Tell quickly whether a forecast, which takes seconds, could find a paid call with no cap."""
    if settings.llm.confirmed:
        return False
    if any(file.remote and file.price_per_call is None for file in judges):
        return True
    calls_a_model = generates or any(file.judge_class.calls_llm for file in judges)
    is_paid = any(file.price_per_call for file in judges) or (
        calls_a_model and (bool(settings.llm.prices) or Server(settings.llm).may_charge)
    )
    return is_paid and Ledger(run.store if run else None, settings.llm).cap is None


def require_consent(steps: Iterable[StepForecast]) -> None:
    """Raise with the estimate if the paid calls that no cap holds are many or dear."""
    paid = [step for step in steps if step.is_uncapped and step.calls]
    calls, cost = sum(step.calls for step in paid), sum(step.cost_usd or 0 for step in paid)
    if calls <= _MOST_CALLS and cost <= _MOST_DOLLARS:
        return
    models = ", ".join(dict.fromkeys(step.model for step in paid))
    if all(step.cost_usd is not None for step in paid):
        price, remedy = f"for about {dollars(cost)}", "Give --max-cost DOLLARS"
    else:
        price = "at a price that is not known"
        remedy = "Set llm.prices or the judge's price_per_call and give --max-cost DOLLARS"
    raise NeedsConfirmation(
        f"This would make about {calls:,} paid calls to {models}, {price}, with no cost cap. None "
        f"of them was made. {remedy}, or give --yes; as settings, llm.max_cost or llm.confirmed."
    )
