"""The JSON Lines of batches: requests packed within every limit, and results read back."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Final

from adversem_core.llm.calls import Reply
from adversem_core.llm.orders import Order, OrderDesk
from adversem_core.llm.responses import Fault, Remedy

ROUTE: Final = "/v1/chat/completions"


@dataclass
class BatchFile:
    """Requests of one step to one model."""

    orders: list[Order] = field(default_factory=list)
    lines: list[bytes] = field(default_factory=list)
    size: int = 0
    tokens: int = 0
    highest_cost: float = 0.0


def batch_files(
    desk: OrderDesk, orders: Iterable[Order], most_tokens: float, promised: float = 0.0
) -> Iterator[BatchFile]:
    """Files of as many *orders* as the cost cap has room for, beside what is *promised* to others."""
    groups = defaultdict(list)
    for order in orders:
        groups[order.call.step, order.call.model].append(order)
    for (step, model), group in groups.items():
        account, file = desk.ledger.account(step, model, is_batch=True), BatchFile()
        for order in group:
            cost = account.highest_cost(desk.most(order))
            if not desk.ledger.has_room_for(promised + cost):
                continue
            request = {"custom_id": order.key, "method": "POST", "url": ROUTE}
            line = json.dumps({**request, "body": desk.body(order)}).encode() + b"\n"
            if file.orders and (
                len(file.orders) >= desk.settings.batch_requests
                or file.size + len(line) > desk.settings.batch_bytes
                or file.tokens + order.call.prompt_tokens > most_tokens
            ):
                yield file
                file = BatchFile()
            file.orders.append(order)
            file.lines.append(line)
            file.size += len(line)
            file.tokens += order.call.prompt_tokens
            file.highest_cost += cost
            promised += cost
        if file.orders:
            yield file


def not_run(detail: str | None) -> Fault:
    return Fault("the batch did not run the call", Remedy.RETRY, detail)


def read_result(desk: OrderDesk, line: str) -> tuple[str, Reply | Fault] | None:
    """The id and outcome on one line of results, or None if it is no such line."""
    try:
        result = json.loads(line)
    except (ValueError, RecursionError):
        return None
    match result:
        case {"custom_id": str(key), "response": {"status_code": int(status), "body": body}} if (
            status != 200 or not result.get("error")
        ):
            return key, desk.read(status, body or result)
        case {"custom_id": str(key), "error": error} if error:
            code = error.get("code") if isinstance(error, dict) else error
            return key, not_run(desk.server.redacted(str(code))[:100])
    return None
