"""Calls, tokens and cost by step, as the manifest and the report give them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from adversem_core.llm.ledger import Books
from adversem_core.llm.tokens import dollars


@dataclass(frozen=True, slots=True)
class Usage:
    step: str
    model: str
    replies: int
    #: Responses that were no usable reply.
    faults: int
    #: Replies that the last command used and another run had paid for.
    cache_hits: int
    input_tokens: int
    output_tokens: int
    #: None if the model has no price.
    cost_usd: float | None
    #: The most that calls with no known end can have cost beside that.
    unconfirmed_usd: float
    cut_prompts: int
    parameters_dropped: list[str]


def usage_of(books: Books, cache_hits: Mapping[tuple[str, str], int]) -> list[Usage]:
    rows = []
    for step, model in dict.fromkeys([*((a.step, a.model) for a in books.accounts), *cache_hits]):
        accounts = [a for a in books.accounts if (a.step, a.model) == (step, model)]
        is_priced = all(account.price for account in accounts)
        rows.append(
            Usage(
                step,
                model,
                replies=sum(a.replies for a in accounts),
                faults=sum(a.faults for a in accounts),
                cache_hits=cache_hits.get((step, model), 0),
                input_tokens=sum(a.billed.input for a in accounts),
                output_tokens=sum(a.billed.output for a in accounts),
                cost_usd=sum(a.cost or 0.0 for a in accounts) if is_priced else None,
                unconfirmed_usd=sum(a.highest_cost(a.unconfirmed) for a in accounts),
                cut_prompts=sum(a.cut_prompts for a in accounts),
                parameters_dropped=books.refused.get(model, []),
            )
        )
    return rows


def known_cost(usage: Iterable[Usage]) -> float:
    return sum(row.cost_usd or 0.0 for row in usage)


def summary(usage: Sequence[Usage]) -> str:
    is_priced = all(row.cost_usd is not None for row in usage)
    return (
        f"{sum(row.replies for row in usage):,} replies paid for and "
        f"{sum(row.cache_hits for row in usage):,} from the cache; "
        f"{sum(row.input_tokens + row.output_tokens for row in usage):,} tokens; "
        + (dollars(known_cost(usage)) if is_priced else "no price is set")
    )
