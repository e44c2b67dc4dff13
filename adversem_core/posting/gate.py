"""The floor that `--fail-under` sets: on each judge's accuracy on the sound variants of all attacks."""

from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from fractions import Fraction

from adversem_core.analysis.trials import Part
from adversem_core.errors import AdversemError
from adversem_core.report.content import PART_NAMES
from adversem_core.store.run import Run

# A run that trains tests these only to show what the training gained.
_BASELINES = {"base", "regular"}


@dataclass(frozen=True, slots=True)
class Check:
    judge: str
    is_passed: bool
    finding: str


def floor_from(text: str) -> Fraction:
    """
    >>> [float(floor_from(text)) for text in ("0.8", "80", "80%", "1", "1%")]
    [0.8, 0.8, 0.8, 1.0, 0.01]
    """
    with suppress(InvalidOperation):
        number, has_sign = Decimal(text.removesuffix("%")), text.endswith("%")
        # Just over 1 is more likely a mistaken share than a percentage, and would pass anything.
        if 0 <= number <= 100 and (has_sign or not 1 < number < 2):
            return Fraction(round(number, 12)) / (100 if has_sign or number > 1 else 1)
    raise AdversemError(f"Cannot read --fail-under {text!r}. Write a share, such as 0.8, or 80%.")


def checks(run: Run, floor: Fraction) -> list[Check]:
    """One for each judge under test. A judge with no figure fails."""
    report = run.report()
    rows = {row["judge"]: row for row in report["overall"] if row["basis"] == "sound"}
    named = run.manifest().settings["evaluate"]["judges"]
    exempt = _BASELINES.difference(named) if "adversarial" in report["judges"] else set()
    of = "" if report["part"] == Part.GOLD else f" of {PART_NAMES[Part(report['part'])]}"
    found = []
    for judge in (name for name in report["judges"] if name not in exempt):
        if (row := rows.get(judge)) is None:
            finding = f"{judge} has no accuracy to test, since no variant has a sound label."
            found.append(Check(judge, False, finding))
            continue
        is_passed = Fraction(row["correct"], row["n"]) >= floor
        unanswered = f"; {row['unanswered']:,} unanswered" if row["unanswered"] else ""
        finding = (
            f"{judge} is right on {row['correct']:,} of {row['n']:,} sound variants{of} "
            f"({row['accuracy']:.1%}{unanswered}), which "
            f"{'meets' if is_passed else 'is under'} the floor of {float(100 * floor):g}%."
        )
        caution = " So few decide little." if row["n"] < report["small_cell"] else ""
        found.append(Check(judge, is_passed, finding + caution))
    return found
