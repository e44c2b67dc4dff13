"""Which rows each training step sees, and at what learning rate."""

import random
from collections.abc import Sequence

_BATCHES_SORTED_TOGETHER = 8
_WARMUP_SHARE = 0.1


def rate_at(step: int, steps: int) -> float:
    """The share of the peak rate: it rises in a line, and falls in one.

    >>> [rate_at(step, 20) for step in (0, 1, 2, 11)]
    [0.5, 1.0, 1.0, 0.5]
    """
    warmup = int(_WARMUP_SHARE * steps)
    return (step + 1) / warmup if step < warmup else (steps - step) / (steps - warmup)


def plan_batches(
    weights: Sequence[float], lengths: Sequence[int], steps: int, batch_size: int, seed: int
) -> list[list[int]]:
    """Row indices for each step, in shuffled passes; a row of weight 2 comes twice in a pass.

    Neighbouring batches trade rows so that each holds rows of like length, and little padding.

    >>> batches = plan_batches([1, 1, 2], [5, 9, 7], steps=2, batch_size=2, seed=0)
    >>> sorted(row for batch in batches for row in batch)
    [0, 1, 2, 2]
    """
    draws = random.Random(seed)
    order: list[int] = []
    while len(order) < steps * batch_size:
        one_pass = [
            row for row, weight in enumerate(weights) for _ in range(int(weight + draws.random()))
        ]
        order += draws.sample(one_pass, len(one_pass))
    del order[steps * batch_size :]
    batches: list[list[int]] = []
    span = batch_size * _BATCHES_SORTED_TOGETHER
    for start in range(0, len(order), span):
        rows = sorted(order[start : start + span], key=lengths.__getitem__)
        group = [rows[i : i + batch_size] for i in range(0, len(rows), batch_size)]
        batches += draws.sample(group, len(group))
    return batches
