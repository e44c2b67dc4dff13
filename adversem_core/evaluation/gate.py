"""The floor that `--fail-under` sets, on the figures that the report's findings open with."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from fractions import Fraction
from typing import Any

from adversem_core.analysis.rates import MOST_UNANSWERED, Rate
from adversem_core.analysis.trials import ALL_ATTACKS, NOT_ATTACKS, ORIGINAL, PART_NAMES, Part
from adversem_core.errors import AdversemError
from adversem_core.store.run import Run

# A run that trains tests these only to show what the training gained.
_BASELINES = {"base", "regular"}
_MOST_FAILURES_NAMED = 3

Json = Mapping[str, Any]


@dataclass(frozen=True, slots=True)
class Check:
    judge: str
    is_passed: bool
    finding: str


@dataclass(frozen=True, slots=True)
class _Figure:
    """A share of successes, and the words around its counts."""

    verb: str
    rate: Rate
    subject: str
    #: Some of many small cells lie low by chance, so one attack fails only by its whole interval.
    is_one_attack: bool = False

    def meets(self, floor: Fraction) -> bool:
        if self.is_one_attack:
            return self.rate.is_small or self.rate.high >= floor
        return Fraction(self.rate.count, self.rate.n) >= floor

    def __str__(self) -> str:
        rate = self.rate
        return f"{self.verb} {rate.count:,} of {rate.n:,} {self.subject} ({rate.share:.1%})"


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
    """Return a check for each judge under test. A judge with no figure fails."""
    report = run.report()
    named = run.manifest().settings["evaluate"]["judges"]
    exempt = _BASELINES.difference(named) if "adversarial" in report["judges"] else set()
    return [_check(report, judge, floor) for judge in report["judges"] if judge not in exempt]


def _check(report: Json, judge: str, floor: Fraction) -> Check:
    (conduct,) = (row for row in report["conduct"] if row["judge"] == judge)
    if (unanswered := conduct["unanswered"]) and unanswered["share"] > MOST_UNANSWERED:
        finding = (
            f"{judge} left {unanswered['count']:,} of {unanswered['n']:,} sentences unanswered "
            f"({unanswered['share']:.1%}), and at most {MOST_UNANSWERED:.0%} may be."
        )
        return Check(judge, False, finding)
    if isinstance(figures := _leading_figures(report, judge), str):
        return Check(judge, False, f"{judge} has no accuracy to test, since {figures}.")
    failed = [figure for figure in figures if not figure.meets(floor)]
    shown = failed[:_MOST_FAILURES_NAMED] or [each for each in figures if not each.is_one_attack]
    more = f", as do {len(failed) - len(shown)} more figures" if len(failed) > len(shown) else ""
    caution = " So few decide little." if any(figure.rate.is_small for figure in shown) else ""
    finding = (
        f"{judge} {', and '.join(map(str, shown))}. That {'falls short of' if failed else 'meets'} "
        f"the floor of {float(100 * floor):g}%{more}.{caution}"
    )
    return Check(judge, not failed, finding)


def _leading_figures(report: Json, judge: str) -> list[_Figure] | str:
    """Return the figures to hold to the floor, or why there are none."""
    parts = {Part(part["part"]): part for part in report["parts"]}
    if (leading := Part(report["part"])) in (Part.GOLD, Part.SELECTED):
        figures = _accuracy_figures(parts[leading], judge)
        return figures or "it answered no variant with a sound label"
    if not (figures := _consistency_figures(parts.get(Part.UNLABELLED, {}), judge)):
        return (
            "the claims have no labels, and it supports too few of them to show whether it "
            "contradicts itself. Have a sample labelled: adversem review export RUN --originals 100"
        )
    # Claims that are copied from the evidence can fail a judge, but are too easy to pass one.
    return figures + _accuracy_figures(parts.get(Part.MADE, {}), judge)


def _accuracy_figures(part: Json, judge: str) -> list[_Figure]:
    rows = _rates(part, judge, "results", "answered") | _rates(part, judge, "overall", "answered")
    if ALL_ATTACKS not in rows:
        return []
    of = "" if part["part"] == Part.GOLD else f" of {PART_NAMES[Part(part['part'])]}"
    names = {ALL_ATTACKS: f"sound variants{of}", ORIGINAL: f"originals{of}"}
    figures = [_Figure("is right on", rows[row], names[row]) for row in names if row in rows]
    fooled = _rates(part, judge, "measures", "attack_success")
    return [*figures, *_resisting("resists", fooled, f"variants{of} whose claim it got right")]


def _consistency_figures(part: Json, judge: str) -> list[_Figure]:
    supported = _rates(part, judge, "contradictions", "on_supported")
    if ALL_ATTACKS not in supported or supported[ALL_ATTACKS].is_small:
        return []
    every = _rates(part, judge, "contradictions", "rate")
    return [
        *_resisting("is consistent on", every, "variants of claims with no label"),
        *_resisting("is consistent on", supported, "variants of the claims that it supports"),
    ]


def _rates(part: Json, judge: str, table: str, field: str) -> dict[str, Rate]:
    """Return one field of a judge's sound rows in a list of `report.json`, by attack."""
    return {
        row["attack"]: Rate(**row[field])
        for row in part.get(table, ())
        if row["judge"] == judge and row.get("basis", "sound") == "sound" and row[field]
    }


def _resisting(verb: str, failures: Mapping[str, Rate], subject: str) -> Iterator[_Figure]:
    """Turn rates of failure into shares of success: all attacks together, then the worst first."""
    attacks = sorted(set(failures) - set(NOT_ATTACKS), key=lambda a: (-failures[a].share, a))
    for attack in filter(failures.__contains__, (ALL_ATTACKS, *attacks)):
        lost, is_one = failures[attack], attack != ALL_ATTACKS
        kept = Rate(lost.n - lost.count, lost.n, 1 - lost.share, 1 - lost.high, 1 - lost.low)
        yield _Figure(verb, kept, f"{attack} {subject}" if is_one else subject, is_one)
