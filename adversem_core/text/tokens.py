"""Estimating tokens without the model's tokenizer."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import islice

TOKENS_BETWEEN_PASSAGES = 2

_TOKEN = re.compile(r"[A-Za-z]{1,8}|\d{1,3}|[!-/:-@\[-`{-~]{1,2}|\s{2,8}|[^ ]")


@lru_cache(maxsize=256)  # most of a prompt is the same in every call
def estimate_tokens(text: str) -> int:
    """Return roughly how many tokens a subword tokenizer would make of *text*.

    >>> estimate_tokens("Marie Curie was born in 1867.")
    8
    """
    return len(_TOKEN.findall(text))


def truncate_to_fit(passages: Sequence[str], tokens: int) -> tuple[tuple[str, ...], bool]:
    """Return the start of *passages* that fits in *tokens*, and whether anything was cut.

    >>> truncate_to_fit(["One two three.", "Four five six."], 8)
    (('One two three.', 'Four five'), True)
    """
    kept: list[str] = []
    for passage in passages:
        if excess := next(islice(_TOKEN.finditer(passage), max(0, tokens), None), None):
            start = passage[: excess.start()].rstrip()
            return (*kept, start) if start else tuple(kept), True
        kept.append(passage)
        tokens -= estimate_tokens(passage) + TOKENS_BETWEEN_PASSAGES
    return tuple(kept), False
