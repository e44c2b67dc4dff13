"""What a dry run prints: the calls to expect, their cost, and the width of the intervals."""

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING

from adversem_cli.terminal import show, show_table

if TYPE_CHECKING:
    from adversem_core.config.settings import Settings
    from adversem_core.records import Claim
    from adversem_core.stages.forecast import Forecast
    from adversem_core.store.manifest import StageName
    from adversem_core.store.run import RunFolder


def show_forecast(
    run: "RunFolder | None",
    settings: "Settings",
    claims: "Sequence[Claim]",
    stages: "Collection[StageName]",
) -> None:
    """Print the calls, cost and confidence intervals to expect of *stages*."""
    from adversem_core.stages.forecast import forecast

    expected = forecast(run, settings, claims, stages)
    is_written = "generate" in stages and settings.generate.is_prompted
    show_calls(expected, "the model applies every attack" if is_written else None)
    if expected.cells:
        _show_intervals(expected)


def show_calls(expected: "Forecast", assumption: str | None) -> None:
    """Print the LLM calls and their cost for each step, and the *assumption* behind them."""
    from adversem_core.llm.calls import format_dollars

    if not expected.steps:
        show("Dry run: this command would call no language model, and cost nothing.")
        return
    rows = [
        [
            *(step.step, step.model),
            *(f"{n:,}" for n in (step.calls, step.cached)),
            *(f"{n:,}" if n else "" for n in (step.tokens.input, step.tokens.output)),
            "no price" if step.cost_usd is None else format_dollars(step.cost_usd),
        ]
        for step in expected.steps
    ]
    show_table(
        ["step", "model", "calls", "cached", "tokens in", "tokens out", "cost"], rows, left=2
    )
    is_priced = all(step.cost_usd is not None for step in expected.steps)
    total = sum(step.cost_usd or 0 for step in expected.steps)
    cost = (
        f"about {format_dollars(total)}"
        if is_priced
        else "at a cost that llm.prices or price_per_call would tell"
    )
    show(
        f"\nDry run: {sum(step.calls for step in expected.steps):,} calls, {cost}. Nothing was sent."
    )
    show(f"That is if no call is retried{f', and {assumption}' if assumption else ''}.")
    if expected.spent_usd:
        show(f"This run has spent up to {format_dollars(expected.spent_usd)} already.")


def _show_intervals(expected: "Forecast") -> None:
    rows = [
        [
            *(cell.attack, f"{cell.questions:,}", f"{sum(cell.families):,}"),
            *(f"±{100 * w:.0f}" if w else "" for w in map(cell.estimate_half_width, (0.5, 0.9))),
        ]
        for cell in expected.cells
    ]
    show("\nExpected width of the 95% intervals, in points, by the judge's accuracy\n")
    show_table(["attack", "questions", "sound", "at 50%", "at 90%"], rows)
    total = sum(cell.questions for cell in expected.cells)
    show(f"\nEach judge gets about {total:,} questions. Halving a width takes four times as many.")
