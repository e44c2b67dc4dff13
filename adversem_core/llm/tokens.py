"""Token counts, and what they cost."""

from typing import NamedTuple

from adversem_core.config.settings import Price

_BATCH_SHARE = 0.5
_CACHE_WRITE_SHARE = 1.25


class Tokens(NamedTuple):
    input: int = 0
    output: int = 0
    #: Those of the input that the provider read from, and wrote to, its own prompt cache.
    cached: int = 0
    cache_written: int = 0

    def plus(self, other: "Tokens", times: int = 1) -> "Tokens":
        return Tokens(*(mine + times * theirs for mine, theirs in zip(self, other, strict=True)))

    def cost(self, price: Price, is_batch: bool = False) -> float:
        """
        >>> Tokens(input=3_000_000, output=1_000_000, cached=2_000_000).cost(
        ...     Price(input=1, output=4, cached_input=0.5), is_batch=True
        ... )
        3.0
        """
        read = price.input if price.cached_input is None else price.cached_input
        amount = (
            max(0, self.input - self.cached - self.cache_written) * price.input
            + self.cached * read
            + self.cache_written * _write_price(price)
            + self.output * price.output
        ) / 1e6
        return amount * _BATCH_SHARE if is_batch else amount

    def highest_cost(self, price: Price, is_batch: bool = False) -> float:
        """The cost if all of the input is billed at its dearest rate."""
        written = self.input if _write_price(price) > price.input else 0
        return Tokens(self.input, self.output, cache_written=written).cost(price, is_batch)


def _write_price(price: Price) -> float:
    return _CACHE_WRITE_SHARE * price.input if price.cache_write is None else price.cache_write


def dollars(amount: float) -> str:
    """
    >>> dollars(12.5), dollars(0.00312), dollars(0)
    ('$12.50', '$0.0031', '$0.00')
    """
    return f"${amount:,.4f}" if 0 < amount < 0.1 else f"${amount:,.2f}"
