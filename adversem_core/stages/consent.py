"""Many paid calls need a cost cap or a yes, before the first is made."""

from collections.abc import Collection, Iterable, Sequence

from adversem_core.config import Settings
from adversem_core.errors import NeedsConfirmation
from adversem_core.judges.judge_file import JudgeFile
from adversem_core.llm.ledger import Ledger
from adversem_core.llm.server import Server
from adversem_core.llm.tokens import dollars
from adversem_core.records import Claim
from adversem_core.stages.forecast import StepForecast, forecast
from adversem_core.stages.lineup import named_files
from adversem_core.store.manifest import StageName
from adversem_core.store.run import Run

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
    calls_a_model = generates or any(file.kind == "llm" for file in judges)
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
