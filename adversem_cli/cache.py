"""`adversem cache` shows and prunes the cache of LLM replies."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from cyclopts import App, Parameter

from adversem_cli.options import Flag
from adversem_cli.terminal import show, show_table
from adversem_core.errors import AdversemError

if TYPE_CHECKING:
    from adversem_core.llm.cache import CachedReply, ReplyCache

cache = App(name="cache", help="Inspect and prune the cached replies of language models.")


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class ReplyFilter:
    """These flags select cached replies."""

    model: str | None = None
    """Only this model's replies."""
    step: str | None = None
    """Only this step's replies, such as parse or judge."""
    older_than: float | None = None
    """Only replies made more than this many days ago."""
    containing: str | None = None
    """Only replies that hold this text, or whose prompt starts with a passage that does."""

    def __post_init__(self) -> None:
        if self.older_than is not None and self.older_than < 0:
            raise AdversemError("--older-than takes a number of days that is 0 or more.")

    def select(self, replies: "ReplyCache") -> "Iterator[tuple[str, CachedReply | None]]":
        """Yield the keys and entries that match. A damaged entry is None, and always matches."""
        now = datetime.now(UTC)
        for key, entry in replies.iter_entries():
            if entry is None or (
                self.model in (None, entry.model)
                and self.step in (None, entry.step)
                and (now - entry.made_at).total_seconds() >= 86_400 * (self.older_than or 0)
                and (self.containing or "") in f"{entry.subject}\n{entry.text}"
            ):
                yield key, entry


@cache.command(name="show")
def show_cache(
    location: str | None = None,
    /,
    *,
    reply_filter: ReplyFilter = ReplyFilter(),
    jsonl: Flag = False,
) -> None:
    """Count the cached replies by model and step.

    Args:
        location: A run, or a shared cache. The default is the user-wide cache of release 0.1.0.
        jsonl: Print the replies themselves.
    """
    replies = _open_cache(location)
    tallies: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for key, entry in reply_filter.select(replies):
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


@cache.command(name="prune")
def prune_cache(
    location: str | None = None,
    /,
    *,
    reply_filter: ReplyFilter = ReplyFilter(),
    all: Flag = False,
    dry_run: Flag = False,
) -> None:
    """Delete cached replies. A run that needs them again pays again.

    Args:
        location: A run, or a shared cache. The default is the user-wide cache of release 0.1.0.
        all: Delete every reply.
        dry_run: Only count what would be deleted.
    """
    # An empty text, as from a variable that is not set, is in every reply.
    if reply_filter in (ReplyFilter(), ReplyFilter(containing="")) and not all:
        raise AdversemError(
            "Say what to delete: --model, --step, --older-than, --containing or --all."
        )
    replies = _open_cache(location)
    keys = [key for key, _ in reply_filter.select(replies)]
    for key in () if dry_run else keys:
        replies.delete(key)
    show(f"{'Would delete' if dry_run else 'Deleted'} {len(keys):,} replies in {replies.location}.")


def _open_cache(location: str | None) -> "ReplyCache":
    from adversem_core.llm.cache import REPLIES, ReplyCache, locate_legacy_cache
    from adversem_core.store.locations import open_store
    from adversem_core.store.run import MANIFEST, RunFolder, load_carried_settings

    if location is None:
        return ReplyCache(locate_legacy_cache())
    if (store := open_store(location)).exists(MANIFEST):
        shared = load_carried_settings(RunFolder(store))["llm"].get("cache")
        return ReplyCache(shared or store.address(REPLIES))
    if not store.list_folder():
        raise AdversemError(f"There are no cached replies in {store.location}.")
    return ReplyCache(location)
