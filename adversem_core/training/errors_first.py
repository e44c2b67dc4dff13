"""Drawing more often what the judge gets wrong: by attack, or row by row."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from adversem_core.training.mixes import TrainingRow, balanced

_MINED_SHARE, _MOST_BOOST = 0.5, 8.0


def by_dev_errors(rows: Sequence[TrainingRow], errors: Mapping[str, int]) -> list[TrainingRow]:
    """The paper's §4.3: an attack's share of the variants drawn is its share of the dev errors."""
    held: dict[str, float] = defaultdict(float)
    for row in rows:
        if row.is_variant:
            held[str(row.attack)] += row.weight
    if not (total := sum(errors.get(attack, 0) for attack in held)):
        return list(rows)
    whole = sum(held.values())
    scale = {name: errors.get(name, 0) / total * whole / held[name] for name in held}
    scaled = [replace(row, weight=row.weight * scale.get(str(row.attack), 1)) for row in rows]
    # Scaling an attack that leans to one label would make its wording a cue again.
    return balanced(scaled) if any(row.cues for row in rows) else scaled


def with_mined(rows: Sequence[TrainingRow], wrong: Collection[int]) -> list[TrainingRow]:
    """The variants at the places *wrong* get up to half of the variants' draws."""
    variants = sum(row.weight for row in rows if row.is_variant)
    missed = sum(rows[place].weight for place in wrong)
    if not 0 < missed < _MINED_SHARE * variants:
        return list(rows)
    up = min(_MOST_BOOST, _MINED_SHARE * variants / missed)
    down = (variants - up * missed) / (variants - missed)
    return [
        replace(row, weight=row.weight * (up if place in wrong else down))
        if row.is_variant
        else row
        for place, row in enumerate(rows)
    ]
