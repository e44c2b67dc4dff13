"""What a run has spent and what it may yet be billed for, kept in the run across its commands.

A call's highest possible cost is saved before it is sent. If its true cost is never learnt, after
a kill or a lost connection, that amount stays counted against the cap. The cap is kept here too,
and holds until a command gives another.
"""

import asyncio
import threading
from uuid import uuid4

from pydantic import BaseModel, Field

from adversem_core.config.settings import LlmSettings, Price
from adversem_core.errors import AdversemError, Paused
from adversem_core.llm.loop import using
from adversem_core.llm.tokens import Tokens, dollars
from adversem_core.store.base import Store
from adversem_core.store.records import Versioned, read_record
from adversem_core.store.run import MANIFEST, Run

_FILE = "llm/ledger.json"


class Account(BaseModel):
    """The calls of one step to one model, at one rate."""

    step: str
    model: str
    is_batch: bool
    price: Price | None = None
    replies: int = 0
    faults: int = 0
    #: Replies for which the server counted far fewer tokens than were sent.
    cut_prompts: int = 0
    billed: Tokens = Tokens()
    unconfirmed: Tokens = Tokens()
    in_flight: Tokens = Tokens()

    @property
    def cost(self) -> float | None:
        return self.billed.cost(self.price, self.is_batch) if self.price else None

    def highest_cost(self, tokens: Tokens) -> float:
        return tokens.highest_cost(self.price, self.is_batch) if self.price else 0.0


class Books(Versioned):
    id: str = Field(default_factory=lambda: uuid4().hex)
    max_cost: float | None = None
    #: In an experiment, what its other runs have spent of the same cap.
    spent_elsewhere: float = 0.0
    #: False if release 0.1.0 began it, and so may have left its replies outside the run.
    keeps_replies: bool = False
    accounts: list[Account] = Field(default=[])
    #: The dollars of each function or endpoint that has a price for a call.
    judges: dict[str, float] = Field(default={})
    #: The tags of the batches that are in the accounts, so that none is entered twice.
    batches_entered: list[str] = Field(default=[])
    #: The estimated dollars of each hosted tuning job, by its upload.
    tuning: dict[str, float] = Field(default={})
    #: By model: the parameters that it refuses, and whether it reasons before it answers.
    refused: dict[str, list[str]] = Field(default={})
    reasoning: list[str] = Field(default=[])


class Ledger:
    def __init__(self, store: Store | None, settings: LlmSettings) -> None:
        self._store, self._settings = store, settings
        self.books = (store and read_record(store, _FILE, Books)) or Books(keeps_replies=True)
        for account in self.books.accounts:
            account.price = settings.prices.get(account.model, account.price)
            account.unconfirmed = account.unconfirmed.plus(account.in_flight)
            account.in_flight = Tokens()
        self._version = self._saved_version = self._calls_in_flight = 0
        self._settled, self._turn_to_save = asyncio.Event(), asyncio.Lock()
        self._writing = threading.Lock()
        kept = self.books.max_cost
        if settings.max_cost is not None:
            self.books.max_cost = settings.max_cost
        elif kept is None and store and store.exists(MANIFEST):  # where release 0.1.0 kept it
            self.books.max_cost = Run(store).manifest().settings.get("llm", {}).get("max_cost")
        if self.books.max_cost != kept and store and store.is_leased:
            self._version += 1

    @property
    def cap(self) -> float | None:
        return self.books.max_cost

    def require_prices(self, models: set[str]) -> None:
        unpriced = {a.model for a in self.books.accounts if a.price is None}
        unpriced |= {model for model in models if self._price(model) is None}
        if self.cap is not None and unpriced:
            raise AdversemError(
                f"A cost cap needs the price of {min(unpriced)}. Give it in dollars for a million "
                f'tokens, in a config file: llm: {{prices: {{"{min(unpriced)}": {{input: …, output: …}}}}}}'
            )

    def account(self, step: str, model: str, is_batch: bool) -> Account:
        for account in self.books.accounts:
            if (account.step, account.model, account.is_batch) == (step, model, is_batch):
                return account
        self.require_prices({model})
        price = self._price(model)
        self.books.accounts.append(Account(step=step, model=model, is_batch=is_batch, price=price))
        return self.books.accounts[-1]

    def _price(self, model: str) -> Price | None:
        known = (account.price for account in self.books.accounts if account.model == model)
        return self._settings.prices.get(model) or next(known, None)

    @property
    def spent(self) -> float:
        """The most that the run can have cost once its live calls are answered."""
        return sum([*self.books.tuning.values(), *self.books.judges.values()]) + sum(
            (a.cost or 0) + a.highest_cost(a.unconfirmed.plus(a.in_flight))
            for a in self.books.accounts
        )

    @property
    def committed(self) -> float:
        """All that counts against the cap."""
        return self.spent + self.books.spent_elsewhere

    def has_room_for(self, amount: float) -> bool:
        return self.cap is None or self.committed + amount <= self.cap

    def cap_reached(self) -> Paused:
        return Paused(
            f"Stopped at the cost cap of {dollars(self.cap or 0)}: up to "
            f"{dollars(self.committed)} is spent, and the next call could pass it. The replies so "
            "far are kept; the same command with a higher --max-cost carries on."
        )

    async def reserve(self, account: Account, most: Tokens) -> None:
        """Waits while calls in flight may yet leave room, as most cost far less than they might."""
        while not self.has_room_for(account.highest_cost(most)):
            if not self._calls_in_flight:
                raise self.cap_reached()
            self._settled.clear()
            await self._settled.wait()
        account.in_flight = account.in_flight.plus(most)
        self._calls_in_flight += 1
        self._version += 1

    def release(self, account: Account, most: Tokens) -> None:
        account.in_flight = account.in_flight.plus(most, times=-1)
        self._calls_in_flight -= 1
        self._version += 1
        self._settled.set()

    def bill(self, account: Account, tokens: Tokens | None, most: Tokens) -> None:
        if tokens is None:
            account.unconfirmed = account.unconfirmed.plus(most)
        else:
            account.billed = account.billed.plus(tokens)
        self._version += 1

    async def enter_tuning(self, job: str, amount: float | None) -> None:
        """With no *amount*, the job is struck out."""
        self.books.tuning.pop(job, None)
        if amount is not None:
            self.books.tuning[job] = amount
        self._version += 1
        await self.save()

    def charge(self, judge: str, amount: float) -> None:
        """Enter calls to a function or an endpoint before they are made, or pause at the cap."""
        if not self.has_room_for(amount):
            self.save_now()
            raise self.cap_reached()
        self.books.judges[judge] = self.books.judges.get(judge, 0) + amount
        self._version += 1
        self.save_now()

    def share_cap(self, spent_elsewhere: float) -> None:
        """Count what other runs have spent against this one's cap."""
        self.books.spent_elsewhere = spent_elsewhere
        self._version += 1
        self.save_now()

    def save_now(self) -> None:
        """Save any change, from outside the event loop."""
        if self._store is not None:
            self._write(self._store, self.books.model_dump_json(), self._version)

    async def save(self) -> None:
        """All who wait for their turn share one write."""
        wanted = self._version
        async with self._turn_to_save:
            if self._store is not None and self._saved_version < wanted:
                text = self.books.model_dump_json()
                await using(self._store, self._write, self._store, text, self._version)

    def _write(self, store: Store, text: str, version: int) -> None:
        with self._writing:  # a cancelled save may still be running
            if version > self._saved_version:
                store.write(_FILE, text.encode())
                self._saved_version = version
