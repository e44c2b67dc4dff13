"""Sampling weights for training rows: balancing lexical cues, and boosting hard examples.

A cue is a word, such as "not", from which a judge could guess the label without the evidence.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from adversem_core.labels import Label
from adversem_core.training.rows import TrainingRow, extract_words

# People who write false claims reach for these, whatever the attacks do.
_KNOWN_CUES = {"not", "no", "never", "only", "might", "may"}
_MIN_USES, _MIN_SHARE = 5, 0.01
# A few rows repeated without limit would be learnt by heart.
_MAX_WEIGHT_FACTOR = 4.0
_SWEEPS = 30


_MINED_SHARE, _MAX_BOOST = 0.5, 8.0


def find_cue_words(rewordings: Iterable[tuple[str, str]]) -> set[str]:
    """Return the known cues and the words that attacks often add, given (before, after) texts."""
    added = [extract_words(after) - extract_words(before) for before, after in rewordings]
    uses, threshold = Counter(word for words in added for word in words), _MIN_SHARE * len(added)
    return _KNOWN_CUES | {word for word, n in uses.items() if n >= max(_MIN_USES, threshold)}


def balance_weights(
    weights: Sequence[float],
    supported: Sequence[bool],
    cues: Sequence[Sequence[str]],
    target_share: float,
) -> list[float]:
    """Rescale *weights* so that supported rows have *target_share* of each cue and of the total.

    This is iterative proportional fitting, and keeps the sum. Rows whose cue occurs with only one
    label are down-weighted instead.

    >>> balance_weights([1, 1, 1, 1], [True, False, False, False], [["not"]] * 4, 0.5)
    [2.0, 0.6667, 0.6667, 0.6667]
    """
    groups = defaultdict(list)
    for index, row_cues in enumerate(cues):
        for cue in row_cues:
            groups[cue].append(index)
    start, is_supported = np.array(weights, dtype=float), np.array(supported)
    members = [np.array(rows) for _, rows in sorted(groups.items())] + [np.arange(len(start))]
    fitted = start.copy()
    for _ in range(_SWEEPS):
        for rows in members:
            whole = fitted[rows].sum()
            for side, share in (
                (rows[is_supported[rows]], target_share),
                (rows[~is_supported[rows]], 1 - target_share),
            ):
                if current := fitted[side].sum():
                    scaled = fitted[side] * share * whole / current
                    fitted[side] = scaled.clip(
                        start[side] / _MAX_WEIGHT_FACTOR, start[side] * _MAX_WEIGHT_FACTOR
                    )
    return list(np.round(fitted * start.sum() / fitted.sum(), 4).tolist())


def balance_cues(rows: Sequence[TrainingRow]) -> list[TrainingRow]:
    """Reweight *rows* so that those with any one cue are supported as often as the originals."""
    originals = [row.label is Label.SUPPORTS for row in rows if row.attack is None]
    weights = balance_weights(
        [row.weight for row in rows],
        [row.label is Label.SUPPORTS for row in rows],
        [row.cues for row in rows],
        sum(originals) / max(1, len(originals)),
    )
    return [replace(row, weight=weight) for row, weight in zip(rows, weights, strict=True)]


def weight_by_dev_errors(
    rows: Sequence[TrainingRow], errors: Mapping[str, int]
) -> list[TrainingRow]:
    """Reweight variants so that each attack's share of them is its share of the dev *errors*.

    This is the proportional mix, from §4.3 of the paper.
    """
    attack_weights: dict[str, float] = defaultdict(float)
    for row in rows:
        if row.is_variant:
            attack_weights[str(row.attack)] += row.weight
    if not (total := sum(errors.get(attack, 0) for attack in attack_weights)):
        return list(rows)
    whole = sum(attack_weights.values())
    scale = {
        name: errors.get(name, 0) / total * whole / attack_weights[name] for name in attack_weights
    }
    scaled = [replace(row, weight=row.weight * scale.get(str(row.attack), 1)) for row in rows]
    # Scaling an attack that is skewed to one label would make its wording a cue again.
    return balance_cues(scaled) if any(row.cues for row in rows) else scaled


def boost_hard_examples(rows: Sequence[TrainingRow], wrong: Collection[int]) -> list[TrainingRow]:
    """Give the misjudged variants, at the indices *wrong*, up to half of the variants' weight."""
    variants = sum(row.weight for row in rows if row.is_variant)
    missed = sum(rows[index].weight for index in wrong)
    if not 0 < missed < _MINED_SHARE * variants:
        return list(rows)
    up = min(_MAX_BOOST, _MINED_SHARE * variants / missed)
    down = (variants - up * missed) / (variants - missed)
    return [
        replace(row, weight=row.weight * (up if index in wrong else down))
        if row.is_variant
        else row
        for index, row in enumerate(rows)
    ]
