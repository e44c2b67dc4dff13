"""The main results in plain sentences."""

from collections.abc import Iterator

from adversem_core.analysis.accuracy import Result
from adversem_core.analysis.trials import ALL_ATTACKS, CONTROL, ORIGINAL
from adversem_core.report.content import Report

#: Cells with fewer sentences than this are marked, and never named as a judge's weakest.
SMALL_CELL = 10


def weakest_attack(report: Report, judge: str) -> Result | None:
    cells = (report.cell(judge, attack, "sound") for attack in report.attacks if attack != CONTROL)
    large = [cell for cell in cells if cell and cell.n >= SMALL_CELL and cell.correct < cell.n]
    return min(large, key=lambda cell: cell.accuracy, default=None)


def findings(report: Report) -> Iterator[tuple[str, str]]:
    """Each judge's name, with the rest of a sentence or two about it."""
    for judge in report.judges:
        original, attacked = (report.cell(judge, a, "sound") for a in (ORIGINAL, ALL_ATTACKS))
        if original is None:
            continue
        text = f"is right on {original.accuracy:.0%} of {original.n:,} original claims"
        if attacked:
            text += f" and {attacked.accuracy:.0%} of {attacked.n:,} sound variants"
        if weakest := weakest_attack(report, judge):
            text += (
                f". It does worst on {weakest.attack}, with {weakest.correct} of {weakest.n} right"
            )
        yield judge, f"{text}."
