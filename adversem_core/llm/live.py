"""Sending calls as they come: a bounded number at once, paced, reserved and retried."""

import asyncio
import json
import random
import time
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import httpx2
import openai

from adversem_core.errors import AdversemError, Paused
from adversem_core.llm.cache import ReplyCache
from adversem_core.llm.calls import Reply
from adversem_core.llm.limiter import Limiter
from adversem_core.llm.orders import Order, OrderDesk
from adversem_core.llm.responses import CONNECTION_LOST, TIMED_OUT, UNREACHABLE, Fault, Remedy
from adversem_core.llm.tokens import Tokens
from adversem_core.retries import read_retry_after

_MOST_DOUBLINGS_OF_THE_WAIT = 6
_LONGEST_RETRY_AFTER = 900
_SECONDS_TO_CONNECT = 10
_TRIES_TO_FIND_THE_SERVER = 4


class LiveSender:
    def __init__(self, client: openai.AsyncOpenAI, desk: OrderDesk, cache: ReplyCache) -> None:
        self._client, self._desk, self._cache = client, desk, cache
        self._settings = settings = desk.settings
        self._slots = asyncio.Semaphore(desk.server.concurrency)
        self._limiters: dict[str, Limiter] = defaultdict(
            lambda: Limiter(settings.requests_per_minute, settings.tokens_per_minute)
        )
        #: By model: the server's count of a prompt's tokens, over our estimate.
        self._token_ratios: dict[str, float] = defaultdict(lambda: 1.0)
        self._on_the_wire: set[asyncio.Task[Any]] = set()
        self._stop: AdversemError | None = None
        self._has_reached_the_server = False

    async def send(self, order: Order) -> Reply:
        # A call keeps its slot while it waits to retry, so a struggling server gets less to do.
        async with self._slots:
            try:
                while order.failure is None:
                    outcome, asked_wait = await self._try(order)
                    if isinstance(outcome, Reply):
                        return outcome
                    self._desk.after_fault(order, outcome)
                    if order.failure is None:
                        await self._back_off(order, outcome, asked_wait)
            except AdversemError as error:
                self._stop = self._stop or error
                raise self._stop from None
        raise order.failure

    async def finish(self) -> None:
        """Send no more, but wait for the replies that are already being paid for."""
        self._stop = self._stop or AdversemError("The run has stopped.")
        while self._on_the_wire:
            await asyncio.sleep(0.01)

    async def _try(self, order: Order) -> tuple[Reply | Fault, float | None]:
        call, ledger = order.call, self._desk.ledger
        account, limiter = ledger.account(call.step, call.model, False), self._limiters[call.model]
        self._require_running()
        most, body = self._desk.most(order), self._desk.body(order)
        await ledger.reserve(account, most)
        try:
            await ledger.save()
            load = round(call.prompt_tokens * self._token_ratios[call.model]) + most.output
            await limiter.wait(load)
            self._require_running()
            task = asyncio.create_task(self._exchange(order, body, most, load))
            self._on_the_wire.add(task)
            task.add_done_callback(self._on_the_wire.discard)
            return await task
        finally:
            ledger.release(account, most)

    async def _exchange(
        self, order: Order, body: dict[str, Any], most: Tokens, load: int
    ) -> tuple[Reply | Fault, float | None]:
        call, started = order.call, time.monotonic()
        outcome: Reply | Fault = CONNECTION_LOST  # which it is, if we are cancelled
        headers: Mapping[str, str] = {}
        try:
            outcome, headers = await self._post(body)
        finally:
            account = self._desk.ledger.account(call.step, call.model, False)
            self._desk.enter(account, outcome, call.prompt_tokens, most)
            self._limiters[call.model].heard(headers, load)
        if isinstance(outcome, Reply):
            outcome = replace(outcome, seconds=time.monotonic() - started)
            if outcome.tokens:
                ratio = outcome.tokens.input / call.prompt_tokens
                self._token_ratios[call.model] += 0.3 * (ratio - self._token_ratios[call.model])
            await self._cache.put(order.key, outcome, call.step, call.model, call.subject)
        elif outcome.remedy is Remedy.STOP_THE_RUN:  # now, before another call can set out
            self._stop = self._stop or self._desk.stopped_by(outcome, call.model)
        return outcome, read_retry_after(headers)

    async def _post(self, body: dict[str, Any]) -> tuple[Reply | Fault, Mapping[str, str]]:
        try:
            # One deadline for it all: the SDK's would start again with each byte.
            async with asyncio.timeout(self._settings.timeout):
                response = await self._client.post(
                    "/chat/completions",
                    body=body,
                    cast_to=httpx2.Response,
                    options={"timeout": httpx2.Timeout(None, connect=_SECONDS_TO_CONNECT)},
                )
        except openai.APIStatusError as error:
            response = error.response
        except TimeoutError:
            return TIMED_OUT, {}
        except (openai.APIConnectionError, httpx2.HTTPError) as error:
            is_unsent = isinstance(error.__cause__, httpx2.ConnectError | httpx2.ConnectTimeout)
            return (UNREACHABLE if is_unsent else CONNECTION_LOST), {}
        self._has_reached_the_server = True
        try:
            decoded = json.loads(response.content)
        except (ValueError, RecursionError):
            decoded = None
        return self._desk.read(response.status_code, decoded), response.headers

    async def _back_off(self, order: Order, fault: Fault, asked_wait: float | None) -> None:
        address, tries = self._desk.server.address, order.faults.total()
        is_absent = fault is UNREACHABLE and not self._has_reached_the_server
        if is_absent and tries >= _TRIES_TO_FIND_THE_SERVER:
            raise AdversemError(f"Cannot reach {address}. Start it, or check OPENAI_BASE_URL.")
        if asked_wait and asked_wait > _LONGEST_RETRY_AFTER:
            raise Paused(
                f"The server at {address} asks for a pause of {asked_wait / 60:.0f} minutes. "
                "The replies so far are kept; the same command carries on."
            )
        if asked_wait and fault.remedy is Remedy.SLOW_DOWN:
            self._limiters[order.call.model].pause(asked_wait)
        if fault.remedy in (Remedy.RETRY, Remedy.SLOW_DOWN):
            doublings = min(tries - 1, _MOST_DOUBLINGS_OF_THE_WAIT)
            longest = self._settings.retry_seconds * 2**doublings
            await asyncio.sleep((asked_wait or 0) + longest * random.uniform(0.5, 1))

    def _require_running(self) -> None:
        if self._stop:
            raise self._stop
