"""The Batch API. Each batch is recorded in the run before it is sent, so none is sent twice."""

import asyncio
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from uuid import uuid4

import openai
from openai.types import Batch
from pydantic import BaseModel

from adversem_core.errors import AdversemError, Paused
from adversem_core.llm.batch_files import ROUTE, BatchFile, batch_files, not_run, read_result
from adversem_core.llm.cache import ReplyCache
from adversem_core.llm.calls import Reply
from adversem_core.llm.orders import Order, OrderDesk
from adversem_core.llm.responses import Fault
from adversem_core.llm.tokens import Tokens
from adversem_core.progress import tell
from adversem_core.store.base import Store
from adversem_core.store.records import Versioned, read_record

SENT_BATCHES = "llm/batches"

_ENDED = {"completed", "failed", "expired", "cancelled"}
_TAG = "adversem_batch"
_RETRIES = 8
_SECONDS_OF_CLOCK_ERROR = 86_400


class _Line(BaseModel):
    subject: str
    prompt_tokens: int
    most: Tokens


class _Sent(Versioned):
    tag: str
    server: str
    step: str
    model: str
    sent_at: float
    highest_cost: float
    lines: dict[str, _Line]
    #: None until the server has confirmed it.
    batch_id: str | None = None

    @property
    def file(self) -> str:
        return f"{SENT_BATCHES}/{self.tag}.json"

    @property
    def tokens(self) -> int:
        return sum(line.prompt_tokens for line in self.lines.values())


class BatchSender:
    def __init__(
        self, client: openai.AsyncOpenAI, desk: OrderDesk, cache: ReplyCache, run: Store
    ) -> None:
        self._once, self._client = client, client.with_options(max_retries=_RETRIES)
        self._desk, self._cache, self._run = desk, cache, run
        self._sent: list[_Sent] = []
        self._most_queued = desk.settings.batch_tokens

    async def attach(self) -> None:
        """Wait for the batches that an earlier command left with the server."""
        with self._explaining_errors():
            for name in self._run.names(SENT_BATCHES):
                sent = read_record(self._run, name, _Sent)
                if sent and sent.server != self._desk.server.address:
                    raise AdversemError(
                        f"This run has a batch at {sent.server}. Set OPENAI_BASE_URL to that, or "
                        f"delete {self._run.address(name)} to give the batch up."
                    )
                if sent and (batch_id := sent.batch_id or await self._find(sent)):
                    tell(f"  {sent.step}: waiting for batch {batch_id}, which was sent earlier")
                    self._sent.append(sent.model_copy(update={"batch_id": batch_id}))
                else:
                    self._run.delete(name)
            while self._sent:
                await self._collect_next({})

    async def deliver(self, orders: Mapping[str, Order]) -> None:
        """Returns when each order is in the cache or has failed for good."""
        open_orders = dict(orders)
        with self._explaining_errors():
            while open_orders:
                await self._submit_what_fits(open_orders)
                if not self._sent:
                    raise self._desk.ledger.cap_reached()
                await self._collect_next(open_orders)

    async def _submit_what_fits(self, orders: Mapping[str, Order]) -> None:
        queued = {key for sent in self._sent for key in sent.lines}
        unsent = (order for key, order in orders.items() if key not in queued)
        promised = sum(sent.highest_cost for sent in self._sent)
        for file in batch_files(self._desk, unsent, self._most_queued, promised):
            if self._sent and sum(s.tokens for s in self._sent) + file.tokens > self._most_queued:
                return
            await self._submit(file)

    async def _submit(self, file: BatchFile) -> None:
        call = file.orders[0].call
        sent = _Sent(
            tag=uuid4().hex,
            server=self._desk.server.address,
            step=call.step,
            model=call.model,
            sent_at=time.time(),
            highest_cost=file.highest_cost,
            lines={
                o.key: _Line(
                    subject=o.call.subject,
                    prompt_tokens=o.call.prompt_tokens,
                    most=self._desk.most(o),
                )
                for o in file.orders
            },
        )
        content = (f"adversem-{sent.tag}.jsonl", b"".join(file.lines))
        upload = await self._client.files.create(file=content, purpose="batch")
        self._record(sent)
        sent.batch_id = await self._create(sent, upload.id)
        self._record(sent)
        self._sent.append(sent)
        tell(f"  {sent.step}: sent {len(sent.lines):,} calls as batch {sent.batch_id}")

    async def _create(self, sent: _Sent, file_id: str) -> str:
        """A create that seems to fail may have worked, so look for its tag before another try."""
        for tries in range(1, _RETRIES + 1):
            try:
                batch = await self._once.batches.create(
                    input_file_id=file_id,
                    endpoint=ROUTE,
                    completion_window="24h",
                    metadata={_TAG: sent.tag},
                )
                if batch_id := getattr(batch, "id", None):
                    return str(batch_id)
            except (openai.APIConnectionError, openai.InternalServerError):
                pass
            await asyncio.sleep(self._desk.settings.retry_seconds * 2**tries)
            if found := await self._find(sent):
                return found
        raise AdversemError(f"{sent.server} keeps failing to create a batch. Try again later.")

    async def _find(self, sent: _Sent) -> str | None:
        async for batch in self._client.batches.list(limit=100):  # newest first
            if (batch.metadata or {}).get(_TAG) == sent.tag:
                return batch.id
            if batch.created_at < sent.sent_at - _SECONDS_OF_CLOCK_ERROR:
                break
        return None

    async def _collect_next(self, orders: dict[str, Order]) -> None:
        while True:
            for sent in self._sent:
                batch = await self._client.batches.retrieve(str(sent.batch_id))
                if getattr(batch, "status", None) in _ENDED:
                    return await self._collect(sent, batch, orders)
            await asyncio.sleep(self._desk.settings.poll_seconds)

    async def _collect(self, sent: _Sent, batch: Batch, orders: dict[str, Order]) -> None:
        outcomes = await self._outcomes(sent, batch)
        replies = {key: each for key, each in outcomes.items() if isinstance(each, Reply)}
        await asyncio.gather(
            *(
                self._cache.put(key, reply, sent.step, sent.model, sent.lines[key].subject)
                for key, reply in replies.items()
            )
        )
        await self._enter(sent, outcomes)
        self._run.delete(sent.file)
        self._sent.remove(sent)
        tell(f"  {sent.step}: batch {batch.id} {batch.status}, with {len(replies):,} replies")
        if batch.status == "cancelled":
            raise Paused(
                f"Batch {batch.id} was cancelled. Its replies are kept; the same command sends the rest."
            )
        if batch.status == "failed" and self._is_over_the_queue_limit(sent, batch):
            return
        for key in sent.lines.keys() & orders.keys():
            if key not in replies:
                fault = outcomes.get(key, not_run("no result"))
                assert isinstance(fault, Fault)
                self._desk.after_fault(orders[key], fault)
            if key in replies or orders[key].failure:
                del orders[key]

    async def _outcomes(self, sent: _Sent, batch: Batch) -> dict[str, Reply | Fault]:
        outcomes = {}
        for file_id in filter(None, (batch.error_file_id, batch.output_file_id)):
            content = await self._client.files.content(file_id)
            for line in filter(str.strip, content.text.split("\n")):
                if (result := read_result(self._desk, line)) is None:
                    raise AdversemError(
                        f"The results of batch {batch.id} came damaged. The same command fetches "
                        f"them again; to give them up, delete {self._run.address(sent.file)}."
                    )
                key, outcome = result
                if key in sent.lines:
                    outcomes[key] = outcome
        return outcomes

    async def _enter(self, sent: _Sent, outcomes: Mapping[str, Reply | Fault]) -> None:
        ledger = self._desk.ledger
        if sent.tag not in ledger.books.batches_entered:
            ledger.books.batches_entered.append(sent.tag)
            account = ledger.account(sent.step, sent.model, is_batch=True)
            for key, outcome in outcomes.items():
                line = sent.lines[key]
                self._desk.enter(account, outcome, line.prompt_tokens, line.most)
            await ledger.save()

    def _is_over_the_queue_limit(self, sent: _Sent, batch: Batch) -> bool:
        """Whether that is why the batch failed. Raises for a fault that no second try would mend."""
        errors = (batch.errors and batch.errors.data) or []
        if len(sent.lines) > 1 and any(error.code == "token_limit_exceeded" for error in errors):
            self._most_queued = (
                min(self._most_queued, sum(s.tokens for s in (sent, *self._sent))) // 2
            )
            return True
        if errors and errors[0].code not in ("server_error", "token_limit_exceeded"):
            said = self._desk.server.redacted(f"{errors[0].code}: {errors[0].message}")
            raise AdversemError(f"Batch {batch.id} for {sent.model} was not run. It said: {said}")
        return False

    def _record(self, sent: _Sent) -> None:
        with self._run.writing(sent.file) as stream:
            stream.write(sent.model_dump_json().encode())

    @contextmanager
    def _explaining_errors(self) -> Iterator[None]:
        try:
            yield
        except openai.APIError as error:
            said = type(error).__name__
            if isinstance(error, openai.APIStatusError):
                fault = self._desk.read(error.status_code, error.body)
                said = (fault.detail if isinstance(fault, Fault) else None) or said
            raise AdversemError(
                f"The Batch API at {self._desk.server.address} failed ({said}). Check the key, the "
                "credit, and that the server has one. The same command attaches to what was sent."
            ) from None
