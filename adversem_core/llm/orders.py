"""What every way of delivery shares: a call's request, and what follows from each response."""

from collections import Counter, deque
from dataclasses import dataclass, field, replace
from typing import Any

from adversem_core.config.settings import LlmSettings
from adversem_core.errors import AdversemError
from adversem_core.llm.calls import Call, CallFailed, Reply
from adversem_core.llm.ledger import Account, Ledger
from adversem_core.llm.responses import Fault, Remedy, read_response
from adversem_core.llm.server import CAP_NAMES, Server
from adversem_core.llm.tokens import Tokens
from adversem_core.progress import tell

_CAP_OVER_LIKELY_LENGTH = 3
_ROOM_TO_REASON = 4000
_TRIES_OF_ONE_BILLED_FAULT = 4
_SHARE_OF_A_TRY_FOR_A_429 = 0.25
_RECENT_CALLS, _MOST_RECENT_FAILURES = 20, 17
_LONGEST_DETAIL = 300


@dataclass
class Order:
    """A call that is not in the cache, with its tries so far."""

    key: str
    call: Call
    faults: Counter[str] = field(default_factory=Counter)
    tries: float = 0
    doublings: int = 0
    failure: CallFailed | None = None


class OrderDesk:
    def __init__(self, server: Server, ledger: Ledger, settings: LlmSettings) -> None:
        self.server, self.ledger, self.settings = server, ledger, settings
        self._recent_failures: deque[bool] = deque(maxlen=_RECENT_CALLS)

    def cap(self, call: Call, doublings: int = 0) -> int:
        if self.settings.max_output_tokens:
            return self.settings.max_output_tokens
        room = _ROOM_TO_REASON if call.model in self.ledger.books.reasoning else 0
        cap = (_CAP_OVER_LIKELY_LENGTH * call.reply_tokens + room) << doublings
        window = self.server.context_window
        return max(16, min(cap, window - call.prompt_tokens)) if window else max(16, cap)

    def most(self, order: Order) -> Tokens:
        """What its next try can be billed for at worst."""
        return Tokens(order.call.most_prompt_tokens, self.cap(order.call, order.doublings))

    def body(self, order: Order) -> dict[str, Any]:
        refused = self.ledger.books.refused.get(order.call.model, ())
        return self.server.body(order.call, self.cap(order.call, order.doublings), refused)

    def read(self, status: int, body: Any) -> Reply | Fault:
        outcome = read_response(status, body, {*self.server.parameters, *CAP_NAMES})
        if isinstance(outcome, Reply):
            return replace(outcome, text=self.server.redacted(outcome.text))
        detail = outcome.detail and self.server.redacted(outcome.detail)[:_LONGEST_DETAIL]
        return replace(outcome, detail=detail)

    def enter(self, account: Account, outcome: Reply | Fault, sent: int, most: Tokens) -> None:
        """Put one response in the books; *sent* is the estimated length of its prompt."""
        self.ledger.bill(account, outcome.tokens, most)
        if isinstance(outcome, Fault):
            account.faults += 1
            return
        self._recent_failures.append(False)
        account.replies += 1
        if outcome.suggests_a_cut(sent):
            account.cut_prompts += 1
            if account.cut_prompts == 1:
                tell(
                    f"Warning: the server counts far fewer tokens than {account.step} sends. If it "
                    "cuts long prompts, raise its limit, or set llm.context_window to it."
                )

    def after_fault(self, order: Order, fault: Fault) -> None:
        """Prepare the next try, or set the order's failure. Raises if the run must stop."""
        model = order.call.model
        if fault.remedy is Remedy.STOP_THE_RUN:
            raise self.stopped_by(fault, model)
        if fault.remedy is Remedy.DROP_THE_PARAMETER:
            self._drop(model, str(fault.detail))
        if fault.remedy in (Remedy.RAISE_THE_CAP, Remedy.LEAVE_ROOM_TO_REASON):
            order.doublings += 1
        if fault.remedy is Remedy.LEAVE_ROOM_TO_REASON and model not in self.ledger.books.reasoning:
            self.ledger.books.reasoning.append(model)
            order.doublings = 0
        order.faults[fault.reason] += 1
        order.tries += _SHARE_OF_A_TRY_FOR_A_429 if fault.remedy is Remedy.SLOW_DOWN else 1
        is_billed_often = order.faults[fault.reason] >= _TRIES_OF_ONE_BILLED_FAULT
        if (
            fault.remedy is Remedy.GIVE_UP
            or order.tries >= self.settings.attempts
            or (fault.is_about_the_prompt and is_billed_often)
        ):
            self._give_up(order, fault)

    def stopped_by(self, fault: Fault, model: str) -> AdversemError:
        return AdversemError(
            f"Calling {model}: the server at {self.server.address} {fault.reason}. "
            f"It said: {fault.detail}"
        )

    def _drop(self, model: str, parameter: str) -> None:
        refused = self.ledger.books.refused.setdefault(model, [])
        if parameter not in refused:
            refused.append(parameter)
            tell(f"Warning: {model} refuses {parameter}, so it is left out.")

    def _give_up(self, order: Order, fault: Fault) -> None:
        order.failure = CallFailed(fault.reason, fault.detail)
        if not fault.is_about_the_prompt:
            self._recent_failures.append(True)
        if sum(self._recent_failures) > _MOST_RECENT_FAILURES:
            raise AdversemError(
                f"Nearly every call to {order.call.model} at {self.server.address} fails, last "
                f"because {fault.reason}{f' ({fault.detail})' if fault.detail else ''}. Check the "
                "server and OPENAI_BASE_URL. The replies so far are kept."
            )
