"""Requests written to batch files, and replies read from those that an offline runner wrote."""

import math
import re
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

from adversem_core.errors import AdversemError, Paused
from adversem_core.llm.batch_files import batch_files, not_run, read_result
from adversem_core.llm.cache import ReplyCache
from adversem_core.llm.calls import Reply
from adversem_core.llm.orders import Order, OrderDesk
from adversem_core.llm.responses import Fault, Remedy
from adversem_core.store.local import LocalStore
from adversem_core.text.files import open_text

_REQUESTS = re.compile(r"requests-[a-z]+-\d+\.jsonl")


class OfflineFolder:
    def __init__(self, folder: Path, desk: OrderDesk, cache: ReplyCache) -> None:
        self._store, self._desk, self._cache = LocalStore(folder), desk, cache
        self._folder = Path(self._store.location)

    async def deliver(self, orders: Mapping[str, Order]) -> None:
        """Take in the replies that are there. If they move no order on, write requests and pause."""
        outcomes = self._outcomes(orders)
        for name in filter(_REQUESTS.fullmatch, self._store.names()):
            self._store.delete(name)
        ended = [await self._ends(orders[key], tries) for key, tries in outcomes.items()]
        if not any(ended):
            raise self._ask_for(orders)

    def _outcomes(self, orders: Mapping[str, Order]) -> dict[str, list[Reply | Fault]]:
        outcomes = defaultdict(list)
        for path in sorted(self._folder.glob("*.jsonl")):
            if _REQUESTS.fullmatch(path.name):
                continue
            with open_text(path) as stream:
                for number, line in enumerate(stream, start=1):
                    if not line.strip():
                        continue
                    if (result := read_result(self._desk, line)) is None:
                        raise AdversemError(
                            f"{path}, line {number}: this is no batch result. It needs custom_id, "
                            "and response with status_code and body. Mend it, or move the file away."
                        )
                    key, outcome = result
                    if key in orders:
                        outcomes[key].append(outcome)
        return outcomes

    async def _ends(self, order: Order, outcomes: list[Reply | Fault]) -> bool:
        """The files stay in the folder, so an order's tries are counted afresh from them."""
        call = order.call
        if reply := next((each for each in outcomes if isinstance(each, Reply)), None):
            await self._cache.put(order.key, reply, call.step, call.model, call.subject)
            account = self._desk.ledger.account(call.step, call.model, is_batch=True)
            for outcome in outcomes[: outcomes.index(reply) + 1]:
                self._desk.enter(account, outcome, call.prompt_tokens, self._desk.most(order))
            return True
        for fault in outcomes[order.faults.total() :]:
            # Once the cause is mended, a line that would stop the run must not stop it for ever.
            if isinstance(fault, Fault) and order.failure is None:
                is_fatal = fault.remedy is Remedy.STOP_THE_RUN
                self._desk.after_fault(order, not_run(fault.detail) if is_fatal else fault)
        return order.failure is not None

    def _ask_for(self, orders: Mapping[str, Order]) -> Paused:
        names, calls = [], 0
        for number, file in enumerate(batch_files(self._desk, orders.values(), math.inf), start=1):
            names.append(f"requests-{file.orders[0].call.step}-{number}.jsonl")
            calls += len(file.lines)
            with self._store.writing(names[-1]) as stream:
                stream.writelines(file.lines)
        if not names:
            return self._desk.ledger.cap_reached()
        again = sum(bool(order.faults) for order in orders.values())
        return Paused(
            f"{calls:,} requests wait in {self._folder}: {', '.join(names)}. "
            + (f"{again:,} of them had a reply that could not be used. " if again else "")
            + "Put the results in that folder under a new name that ends in .jsonl, and repeat "
            "the command."
        )
