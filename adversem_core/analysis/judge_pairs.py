"""Each pair of judges compared on the sentences that both answered."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, product

from adversem_core.analysis.accuracy import Cell, Cells
from adversem_core.analysis.paired import SIGNIFICANCE, Difference, holm, paired_difference
from adversem_core.analysis.trials import BASES, BasisFilter, Trial, answered


@dataclass(frozen=True, slots=True)
class JudgePair:
    first: str
    second: str
    attack: str
    basis: BasisFilter
    paired: Difference  # the second's accuracy less the first's
    p_corrected: float
    is_significant: bool


def judge_pairs_of(cells: Cells) -> Iterator[JudgePair]:
    """A pair's tests on one basis are corrected together: originals, all attacks, and each attack."""
    judges = dict.fromkeys(cell.judge for cell in cells)
    attacks = dict.fromkeys(cell.attack for cell in cells)
    for (first, second), basis in product(combinations(judges, 2), BASES):
        differences = {
            attack: _difference(*(cells.get(Cell(j, attack, basis), ()) for j in (first, second)))
            for attack in attacks
        }
        tested = {attack: each for attack, each in differences.items() if each.n}
        corrected = holm(each.p for each in tested.values())
        for (attack, paired), p in zip(tested.items(), corrected, strict=True):
            yield JudgePair(first, second, attack, basis, paired, p, p < SIGNIFICANCE)


def _difference(first: Sequence[Trial], second: Sequence[Trial]) -> Difference:
    others = {trial.sentence_id: trial.is_correct for trial in answered(second)}
    return paired_difference(
        (trial.family, trial.is_correct, other)
        for trial in answered(first)
        if (other := others.get(trial.sentence_id)) is not None
    )
