"""Dry runs and consent: estimates of a command's calls, cost and intervals, with nothing sent."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import cycle

from adversem_core.amr.discourse import load_splitter
from adversem_core.analysis.rates import compute_wilson_interval
from adversem_core.analysis.trials import ORIGINAL, group_by
from adversem_core.config.settings import Settings
from adversem_core.errors import NeedsConfirmation
from adversem_core.evaluation.check import read_judge_file
from adversem_core.evaluation.eval_set import EvalItem, EvalSet, list_find_items
from adversem_core.evaluation.load_judges import build_eval_set, create_judges, read_judge_files
from adversem_core.evaluation.predict import JudgeQuestions
from adversem_core.evaluation.verdict_cache import (
    choose_round_salt,
    find_uncached,
    open_verdict_cache,
)
from adversem_core.generation.generator import load_generator
from adversem_core.generation.jobs import GenerationJob, GenerationWork, build_request
from adversem_core.generation.outcomes import make_variant_id
from adversem_core.generation.prompted.generator import PendingClaim
from adversem_core.hashing import content_key
from adversem_core.judges import judge_from_spec
from adversem_core.judges.base import Judge
from adversem_core.judges.by_sentence import QuestionPlan
from adversem_core.judges.judge_file import JudgeFile
from adversem_core.judges.verdicts import Question, Verdict
from adversem_core.labels import Basis
from adversem_core.llm.calls import Call, Tokens, format_dollars
from adversem_core.llm.engine import Engine, open_engine
from adversem_core.llm.ledger import Ledger
from adversem_core.llm.server import Server
from adversem_core.records import Claim, Status, Variant
from adversem_core.store.manifest import StageName
from adversem_core.store.run import VARIANTS_WITHOUT_GRAPHS, RunFolder
from adversem_core.store.work import WorkCache

_PILOT_CLAIMS = 150


@dataclass(frozen=True, slots=True)
class StepForecast:
    """The estimated calls, tokens and cost of one step on one model."""

    step: str
    model: str
    calls: int
    cached: int
    tokens: Tokens
    #: None if the model has no price.
    cost_usd: float | None
    #: Whether the calls cost money and no cost cap limits them.
    is_uncapped: bool


@dataclass(frozen=True, slots=True)
class CellForecast:
    """The number of questions that judges would be asked for one attack."""

    attack: str
    questions: int
    #: For each family, the number of its questions that have a sound label.
    families: list[int]

    def estimate_half_width(self, accuracy: float) -> float | None:
        """Return the half-width of the interval around *accuracy*, or None with no sound label.

        This is the worst case, in which a family's sentences are all right or all wrong.
        """
        if not self.families:
            return None
        low, high = compute_wilson_interval(
            accuracy, sum(self.families) ** 2 / sum(n**2 for n in self.families)
        )
        return (high - low) / 2


@dataclass(frozen=True, slots=True)
class Forecast:
    """The result of a dry run."""

    steps: list[StepForecast]
    #: The most that this run's earlier commands can have spent.
    spent_usd: float
    cells: list[CellForecast]


def forecast(
    run: RunFolder | None,
    settings: Settings,
    claims: Sequence[Claim],
    stages: Collection[StageName],
) -> Forecast:
    """Estimate the calls that *stages* would make, less those that are cached.

    Where a call depends on a reply that is still to come, questions attack is assumed to apply.
    """
    with open_engine(settings.llm, run.store if run else None, is_dry=True) as engine:
        tally, cells = CallTally(engine), []
        if "generate" in stages:
            variants, pending_jobs = _forecast_generation(run, settings, claims, engine, tally)
        else:
            variants, pending_jobs = list(run.read(VARIANTS_WITHOUT_GRAPHS)) if run else [], []
        if "evaluate" in stages:
            eval_set = build_eval_set(
                claims, [*variants, *_make_placeholder_variants(pending_jobs, settings)], settings
            )
            _count_judging(run, eval_set, engine, tally)
            cells = _forecast_cells(eval_set.items)
        return Forecast(tally.list_steps(), engine.tracker.ledger.committed, cells)


class CallTally:
    """A running count of pending LLM calls and their tokens, by step and model."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._calls: Counter[tuple[str, str]] = Counter()
        self._tokens: dict[tuple[str, str], Tokens] = {}
        #: Forecasts for the judges that are not called through the LLM engine.
        self.others: list[StepForecast] = []

    def add(self, calls: Iterable[Call]) -> None:
        """Count *calls* and their tokens."""
        for call in calls:
            kind, tokens = (call.step, call.model), Tokens(call.prompt_tokens, call.reply_tokens)
            self._calls[kind] += 1
            self._tokens[kind] = tokens.add(self._tokens.get(kind, Tokens()))

    def add_judge(
        self, judge: Judge, questions: Sequence[Question], cache: WorkCache[Verdict] | None
    ) -> None:
        """Count the calls that *judge* needs for the *questions* that are not in *cache*."""
        new = find_uncached(cache, judge, questions)
        parts = list(dict.fromkeys(part for each in new for part in judge.split_into_chunks(each)))
        if judge.calls_llm:
            self.add(judge.list_pending_calls(parts))
        elif parts:
            file, cached = judge.file, len(questions) - len(new)
            price = file.price_per_call
            cost = None if price is None else price * len(parts)
            # A cost cap cannot limit calls that have no price.
            is_uncapped = (
                self._engine.tracker.ledger.cap is None if price else price is None and file.remote
            )
            self.others.append(
                StepForecast(
                    judge.step, file.title, len(parts), cached, Tokens(), cost, is_uncapped
                )
            )

    def list_steps(self) -> list[StepForecast]:
        """Return the forecast for each step and model, with its cost."""
        settings, hits, steps = self._engine.settings, self._engine.cache_hits, []
        for kind in dict.fromkeys([*hits, *self._calls]):
            tokens, price = self._tokens.get(kind, Tokens()), settings.prices.get(kind[1])
            cost = tokens.cost(price, settings.delivery in ("batch", "offline")) if price else None
            is_paid = self._engine.server.may_charge if cost is None else cost > 0
            is_sent = settings.delivery in ("live", "batch")
            is_uncapped = is_paid and is_sent and self._engine.tracker.ledger.cap is None
            steps.append(
                StepForecast(*kind, self._calls[kind], hits[kind], tokens, cost, is_uncapped)
            )
        return steps + self.others


def _forecast_generation(
    run: RunFolder | None,
    settings: Settings,
    claims: Sequence[Claim],
    engine: Engine,
    tally: CallTally,
) -> tuple[list[Variant], list[GenerationJob]]:
    """Count the pending calls; return the known variants and the jobs that would make the rest."""
    work = GenerationWork(run, settings, claims, engine)
    known = [variant for variant in work.read_variants() if variant.status is Status.KEPT]
    generator, jobs = work.prompted, {job.claim.claim_id: job for job in work.list_pending_jobs()}
    if generator is None:
        return known, list(jobs.values())
    requests = (build_request(job, settings) for job in jobs.values())
    waiting = []
    for request, made in engine.map_unordered(generator.generate, requests):
        if isinstance(made, PendingClaim):
            waiting.append((request, made))
        else:
            known += made
    for request, unfinished in waiting:  # after the loop's thread has finished with spaCy
        tally.add(generator.forecast_calls(request, unfinished))
    return known, [jobs[request.claim_id] for request, _ in waiting]


def _make_placeholder_variants(
    jobs: Sequence[GenerationJob], settings: Settings
) -> Iterator[Variant]:
    """Yield a placeholder for each variant that *jobs* would make.

    The embedded back end is quick, so it is run on a sample to see which attacks apply.
    """
    jobs = sorted(jobs, key=lambda job: content_key(settings.seed, job.claim.claim_id))
    pilot: list[list[Variant]] = []
    if jobs and settings.generate.backend == "embedded":
        unchecked = settings.generate.model_copy(update={"entailment_model": None})
        requests = [build_request(job, settings) for job in jobs[:_PILOT_CLAIMS]]
        pilot = load_generator(unchecked, settings.seed).generate(requests)
        yield from (variant for variants in pilot for variant in variants)
    for job, similar in zip(jobs[len(pilot) :], cycle(pilot or [[]]), strict=False):
        claim, outcomes = job.claim, group_by(similar, lambda variant: variant.attack)
        basis = Basis.LOGICAL if claim.label else None
        for attack in job.attacks:
            rows = outcomes.get(attack) or [Variant("", "", attack, Status.KEPT, basis=basis)]
            for number, made in enumerate(rows):
                yield replace(
                    made,
                    variant_id=make_variant_id(claim.claim_id, attack, number),
                    claim_id=claim.claim_id,
                    text=f"{claim.claim} {attack}{' again' * number}",
                    evidence=None,
                )


def _count_judging(
    run: RunFolder | None, eval_set: EvalSet, engine: Engine, tally: CallTally
) -> None:
    """Count the calls to judges. Free ones, such as local models, are not even loaded."""
    files = [file for file in read_judge_files(eval_set.settings) if not file.judge_class.is_free]
    cache = open_verdict_cache(run) if run else None
    cache_salt = choose_round_salt(run, eval_set.settings, is_dry=True)
    eval_set = replace(eval_set, finds=list_find_items(run, eval_set.claims) if run else [])
    for judge in create_judges(files, engine, eval_set.claims).values():
        questions = JudgeQuestions.from_eval_set(judge, eval_set, cache_salt).questions
        tally.add_judge(judge, questions, cache)


def forecast_check(spec: str, claims: Sequence[Claim], settings: Settings) -> list[StepForecast]:
    """Return the calls that checking *claims* would make, unless none can need consent."""
    if not may_need_consent(None, settings, [file := read_judge_file(spec, settings)]):
        return []
    with open_engine(settings.llm, is_dry=True) as engine:
        judge, tally = judge_from_spec(file, engine), CallTally(engine)
        answers = [EvalItem(claim).to_question(judge.columns) for claim in claims]
        plan = QuestionPlan(judge, answers, load_splitter(settings.generate.spacy_model))
        tally.add_judge(judge, list(filter(None, plan.questions)), None)
        return tally.list_steps()


def _forecast_cells(items: Sequence[EvalItem]) -> list[CellForecast]:
    # Claims made from evidence are reported separately, so they count only if there are no others.
    has_labels = any(item.claim.has_own_label for item in items)
    questions = Counter[str]()
    families: dict[str, Counter[str]] = defaultdict(Counter)
    for item in items:
        claim, variant = item.claim, item.variant
        attack = variant.attack if variant else ORIGINAL
        questions[attack] += 1
        is_sound = variant.is_sound if variant else claim.label is not None
        if is_sound and claim.has_own_label == has_labels:
            families[attack][claim.family_id] += 1
    names = sorted(questions, key=lambda name: (name != ORIGINAL, name))
    return [CellForecast(name, questions[name], sorted(families[name].values())) for name in names]


_MAX_CALLS, _MAX_DOLLARS = 500, 1.0


def forecast_uncapped(
    run: RunFolder | None,
    settings: Settings,
    claims: Sequence[Claim],
    stages: Collection[StageName],
) -> list[StepForecast]:
    """Return the calls that *stages* would make, unless none can need consent."""
    judges = read_judge_files(settings) if "evaluate" in stages else []
    generates = "generate" in stages and settings.generate.is_prompted
    if not may_need_consent(run, settings, judges, generates):
        return []
    return forecast(run, settings, claims, stages).steps


def may_need_consent(
    run: RunFolder | None, settings: Settings, judges: Sequence[JudgeFile], generates: bool = False
) -> bool:
    """Return whether a paid call with no cap is possible, without the seconds a forecast takes."""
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
    """Raise with the estimate if the paid calls that no cap limits are many or expensive."""
    paid = [step for step in steps if step.is_uncapped and step.calls]
    calls, cost = sum(step.calls for step in paid), sum(step.cost_usd or 0 for step in paid)
    if calls <= _MAX_CALLS and cost <= _MAX_DOLLARS:
        return
    models = ", ".join(dict.fromkeys(step.model for step in paid))
    if all(step.cost_usd is not None for step in paid):
        price, remedy = f"for about {format_dollars(cost)}", "Give --max-cost DOLLARS"
    else:
        price = "at a price that is not known"
        remedy = "Set llm.prices or the judge's price_per_call and give --max-cost DOLLARS"
    raise NeedsConfirmation(
        f"This would make about {calls:,} paid calls to {models}, {price}, with no cost cap. None "
        f"of them was made. {remedy}, or give --yes; as settings, llm.max_cost or llm.confirmed."
    )
