"""Replies by call: a small file for each, so that any number of processes can share a disk or S3."""

import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

from platformdirs import user_cache_path
from pydantic import AwareDatetime, BaseModel, Field, ValidationError

from adversem_core.llm.calls import Reply
from adversem_core.llm.loop import using
from adversem_core.llm.tokens import Tokens
from adversem_core.store.locations import cache_beside, store_at

#: In a run folder. They hold its text, so by default they go when it goes.
REPLIES = "llm/replies"

_FORMAT = "v1"
_FOLDER = re.compile(rf"{_FORMAT}/[0-9a-f]{{2}}")
_ENTRY = re.compile(rf"{_FOLDER.pattern}/([0-9a-f]{{32}})\.json")


class Entry(BaseModel):
    step: str
    model: str
    subject: str
    text: str = Field(min_length=1)
    tokens: Tokens | None
    made_at: AwareDatetime
    #: The id in the ledger of the run that paid for it.
    payer: str
    seconds: float | None = None

    @property
    def reply(self) -> Reply:
        return Reply(self.text, self.tokens, self.seconds)


def former_cache(run: str = "") -> str:
    """Return where release 0.1.0 kept replies by default: beside a run on S3, or else user-wide."""
    return cache_beside(run, "llm-cache") or str(user_cache_path("adversem") / "llm")


class ReplyCache:
    """Replies that are missing here are looked for in *former*, which is never written."""

    def __init__(self, location: str, payer: str = "", former: str | None = None) -> None:
        self._store, self._payer = store_at(location), payer
        self._former = ReplyCache(former) if former else None
        self.location = self._store.location

    async def get(self, key: str) -> Entry | None:
        entry = await using(self._store, self._entry, key)
        return await self._former.get(key) if entry is None and self._former else entry

    async def put(self, key: str, reply: Reply, step: str, model: str, subject: str) -> None:
        entry = Entry(
            step=step,
            model=model,
            subject=subject,
            text=reply.text,
            tokens=reply.tokens,
            made_at=datetime.now(UTC),
            payer=self._payer,
            seconds=reply.seconds,
        )
        await using(self._store, self._store.write, _name(key), entry.model_dump_json().encode())

    def delete(self, key: str) -> None:
        self._store.delete(_name(key))

    def entries(self) -> Iterator[tuple[str, Entry | None]]:
        """Each key with its entry, or with None if that is damaged. Other files are passed over."""
        with ThreadPoolExecutor(16) as threads:
            for folder in filter(_FOLDER.fullmatch, self._store.names(_FORMAT)):
                keys = [m[1] for m in map(_ENTRY.fullmatch, self._store.names(folder)) if m]
                yield from zip(keys, threads.map(self._entry, keys), strict=True)

    def _entry(self, key: str) -> Entry | None:
        stored = self._store.read(_name(key))
        try:
            return Entry.model_validate_json(stored) if stored else None
        except ValidationError:
            return None  # a damaged entry is a call still to make


def _name(key: str) -> str:
    return f"{_FORMAT}/{key[:2]}/{key}.json"
