"""The paper's tables: each judge's accuracy on each attack, and its averages over attacks."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

from adversem_core.analysis.intervals import clustered_interval
from adversem_core.analysis.rates import SMALL_CELL, Rate, accuracy
from adversem_core.analysis.trials import (
    ALL_ATTACKS,
    BASES,
    NOT_ATTACKS,
    ORIGINAL,
    BasisFilter,
    Trial,
    answered,
    by_judge,
    grouped,
    labelled,
)
from adversem_core.attacks.base import Group
from adversem_core.attacks.catalogue import catalogue

PAPERS_ATTACKS = "the paper's attacks"

_PAPERS_GROUPS = (Group.KEPT, Group.FLIPPED, Group.SENTENCE)
_OTHER_GROUP = "composed or added"


class Cell(NamedTuple):
    judge: str
    attack: str
    basis: BasisFilter


Cells = dict[Cell, list[Trial]]


@dataclass(frozen=True, slots=True)
class Result:
    """*accuracy* is over all *n* sentences. Judges are described and ranked by *answered*."""

    judge: str
    attack: str
    basis: BasisFilter
    n: int
    correct: int
    unanswered: int
    accuracy: float
    low: float
    high: float
    answered: Rate | None


@dataclass(frozen=True, slots=True)
class Average:
    judge: str
    group: str  # or ALL_ATTACKS, or PAPERS_ATTACKS
    basis: BasisFilter
    attacks: int
    small_attacks: int  # of them, those with so few variants that they can sway the macro average
    macro: float  # each attack counts once
    micro: Rate | None  # each variant counts once


def group_of(attack: str) -> str:
    known = catalogue().get(attack)
    return str(known.group) if known else _OTHER_GROUP


def in_order(attacks: Iterable[str]) -> list[str]:
    """By group as the paper lists them, with the control last."""
    groups = [
        *(group for group in Group if group is not Group.CONTROL),
        _OTHER_GROUP,
        Group.CONTROL,
    ]
    places = {name: place for place, name in enumerate(catalogue())}
    return sorted(set(attacks), key=lambda a: (groups.index(group_of(a)), places.get(a, 0), a))


def by_attack(trials: Sequence[Trial]) -> Iterator[tuple[str, list[Trial]]]:
    """The originals, all attacks pooled without the control, then each attack."""
    members = grouped(trials, lambda trial: trial.attack)
    yield ORIGINAL, members.pop(ORIGINAL, [])
    yield ALL_ATTACKS, [trial for trial in trials if trial.is_attack]
    for attack in in_order(members):
        yield attack, members[attack]


def cells_of(trials: Sequence[Trial]) -> Cells:
    """The labelled trials of each cell that has any."""
    return {
        Cell(judge, attack, basis): scored
        for judge, own in by_judge(trials).items()
        for attack, members in by_attack(own)
        for basis in BASES
        if (scored := labelled(members, basis))
    }


def result_of(cell: Cell, trials: Sequence[Trial]) -> Result:
    correct = sum(trial.is_correct for trial in trials)
    unanswered = sum(trial.verdict is None for trial in trials)
    low, high = clustered_interval((trial.family, trial.is_correct) for trial in trials)
    share = correct / len(trials)
    return Result(*cell, len(trials), correct, unanswered, share, low, high, accuracy(trials))


def find_weakest(results: Iterable[Result]) -> tuple[str, Rate] | None:
    """Return the attack with the lowest accuracy, of those with an error and enough answers."""
    rates = [
        (result.attack, rate)
        for result in results
        if result.attack not in NOT_ATTACKS
        if (rate := result.answered) and not rate.is_small and rate.count < rate.n
    ]
    return min(rates, key=lambda pair: pair[1].share, default=None)


def averages_of(cells: Cells) -> list[Average]:
    cells = {cell: own for cell, trials in cells.items() if (own := answered(trials))}
    attacks = [cell for cell in cells if cell.attack not in NOT_ATTACKS]
    papers = [cell for cell in attacks if group_of(cell.attack) in _PAPERS_GROUPS]
    groups = {
        **grouped(attacks, lambda cell: cell._replace(attack=ALL_ATTACKS)),
        **grouped(papers, lambda cell: cell._replace(attack=PAPERS_ATTACKS)),
        **grouped(attacks, lambda cell: cell._replace(attack=group_of(cell.attack))),
    }
    return [
        Average(
            *group,
            attacks=len(members),
            small_attacks=sum(len(cells[cell]) < SMALL_CELL for cell in members),
            macro=fmean(share_right(cells[cell]) for cell in members),
            micro=accuracy(trial for cell in members for trial in cells[cell]),
        )
        for group, members in groups.items()
    ]


def share_right(trials: Iterable[Trial]) -> float:
    return fmean([trial.is_correct for trial in trials])
