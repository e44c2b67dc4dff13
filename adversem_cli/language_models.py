"""The commands about calls to language models: the dry run's table, the cache and the prompts."""

import json
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

from cyclopts import App, Parameter

from adversem_cli.options import Flag
from adversem_cli.terminal import show, show_table
from adversem_core.errors import AdversemError

if TYPE_CHECKING:
    from adversem_core.config import Settings
    from adversem_core.llm.cache import Entry, ReplyCache
    from adversem_core.records import Claim
    from adversem_core.stages.forecast import Forecast
    from adversem_core.store.manifest import StageName
    from adversem_core.store.run import Run

cache = App(name="cache", help="Inspect and prune the cached replies of language models.")


def show_forecast(
    run: "Run | None",
    settings: "Settings",
    claims: "Sequence[Claim]",
    stages: "Collection[StageName]",
) -> None:
    from adversem_core.stages.forecast import forecast

    expected = forecast(run, settings, claims, stages)
    show_calls(expected, "a model that writes variants applies every attack")
    if expected.cells:
        _show_intervals(expected)


def show_calls(expected: "Forecast", assumption: str) -> None:
    from adversem_core.llm.tokens import dollars

    if not expected.steps:
        show("Dry run: this command would call no language model, and cost nothing.")
        return
    rows = [
        [
            *(step.step, step.model),
            *(f"{n:,}" for n in (step.calls, step.cached, step.tokens.input, step.tokens.output)),
            "no price" if step.cost_usd is None else dollars(step.cost_usd),
        ]
        for step in expected.steps
    ]
    show_table(
        ["step", "model", "calls", "cached", "tokens in", "tokens out", "cost"], rows, left=2
    )
    is_priced = all(step.cost_usd is not None for step in expected.steps)
    total = sum(step.cost_usd or 0 for step in expected.steps)
    cost = (
        f"about {dollars(total)}"
        if is_priced
        else "at a cost that llm.prices or price_per_call would tell"
    )
    show(
        f"\nDry run: {sum(step.calls for step in expected.steps):,} calls, {cost}. Nothing was sent."
    )
    show(f"That is if no call is retried, and {assumption}.")
    if expected.spent_usd:
        show(f"This run has spent up to {dollars(expected.spent_usd)} already.")


def _show_intervals(expected: "Forecast") -> None:
    rows = [
        [
            *(cell.attack, f"{cell.questions:,}", f"{sum(cell.families):,}"),
            *(f"±{100 * w:.0f}" if w else "" for w in map(cell.half_width, (0.5, 0.9))),
        ]
        for cell in expected.cells
    ]
    show("\nExpected width of the 95% intervals, in points, by the judge's accuracy\n")
    show_table(["attack", "questions", "sound", "at 50%", "at 90%"], rows)
    total = sum(cell.questions for cell in expected.cells)
    show(f"\nEach judge gets about {total:,} questions. Halving a width takes four times as many.")


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Choice:
    model: str | None = None
    """Only this model's replies."""
    step: str | None = None
    """Only this step's replies, such as parse or judge."""
    older_than: float | None = None
    """Only replies made more than this many days ago."""
    containing: str | None = None
    """Only replies that hold this text, or whose question opens with a passage that does."""

    def of(self, replies: "ReplyCache") -> "Iterator[tuple[str, Entry | None]]":
        """Damaged entries match every choice."""
        now = datetime.now(UTC)
        for key, entry in replies.entries():
            if entry is None or (
                self.model in (None, entry.model)
                and self.step in (None, entry.step)
                and (now - entry.made_at).total_seconds() >= 86_400 * (self.older_than or 0)
                and (self.containing or "") in f"{entry.subject}\n{entry.text}"
            ):
                yield key, entry


EVERYTHING = Choice()


@cache.command(name="show")
def show_cache(
    location: str | None = None, /, *, choice: Choice = EVERYTHING, jsonl: Flag = False
) -> None:
    """Count the cached replies by model and step.

    Args:
        location: The cache's folder or s3:// address. The default is your own cache.
        jsonl: Print the replies themselves.
    """
    replies = _cache_at(location)
    tallies: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for key, entry in choice.of(replies):
        if jsonl and entry:
            print(json.dumps({"key": key, **entry.model_dump(mode="json")}))
        read, written, *_ = (entry and entry.tokens) or (0, 0)
        kind = (entry.model, entry.step) if entry else ("(damaged)", "")
        tallies[kind].update(replies=1, read=read, written=written)
    if not jsonl:
        show(f"{replies.location}\n")
        rows = (
            [*kind, *(f"{n:,}" for n in tally.values())] for kind, tally in sorted(tallies.items())
        )
        show_table(["model", "step", "replies", "tokens in", "tokens out"], rows, left=2)


@cache.command
def prune(
    location: str | None = None,
    /,
    *,
    choice: Choice = EVERYTHING,
    all: Flag = False,
    dry_run: Flag = False,
) -> None:
    """Delete cached replies. A run that needs them again pays again.

    Args:
        location: The cache's folder or s3:// address. The default is your own cache.
        all: Delete every reply.
        dry_run: Only count what would be deleted.
    """
    if choice == EVERYTHING and not all:
        raise AdversemError(
            "Say what to delete: --model, --step, --older-than, --containing or --all."
        )
    replies = _cache_at(location)
    keys = [key for key, _ in choice.of(replies)]
    for key in () if dry_run else keys:
        replies.delete(key)
    show(f"{'Would delete' if dry_run else 'Deleted'} {len(keys):,} replies in {replies.location}.")


def _cache_at(location: str | None) -> "ReplyCache":
    from adversem_core.config.llm import LlmSettings
    from adversem_core.llm.cache import ReplyCache

    return ReplyCache.of(LlmSettings(cache=location))


def prompts(folder: Path, /) -> None:
    """Copy the built-in prompts to a folder, to edit them and name it in llm.prompts.

    Args:
        folder: Where they go. A file that is there already is left alone.
    """
    from adversem_core.llm.prompting import BUILT_IN

    for prompt in sorted(BUILT_IN.glob("*.txt")):
        target = folder / prompt.name
        if target.exists():
            show(f"{target} is there already, and was left alone.")
            continue
        try:
            folder.mkdir(parents=True, exist_ok=True)
            target.write_bytes(prompt.read_bytes())
        except OSError as error:
            raise AdversemError(
                f"Cannot write {target}: {error.strerror}. Name another folder."
            ) from None
        show(str(target))
