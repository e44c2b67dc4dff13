"""The gates: whether each judge kept up with a baseline, and whether it meets the `--fail-under` floor.

The floor applies overall and to each attack. A judge that leaves too much unanswered fails too.
"""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from fractions import Fraction
from typing import Any

from adversem_core.analysis.rates import MAX_UNANSWERED_SHARE, Rate
from adversem_core.analysis.trials import ALL_ATTACKS, NOT_ATTACKS, ORIGINAL, PART_NAMES, Part
from adversem_core.errors import AdversemError
from adversem_core.evaluation.compare import RunComparison, compare_runs
from adversem_core.store.run import RunFolder
from adversem_core.text.formatting import join_names

# A run that trains tests these only to show what the training gained.
_BASELINES = {"base", "regular"}
_MAX_FAILURES_NAMED = 3

Json = Mapping[str, Any]


@dataclass(frozen=True, slots=True)
class GateResult:
    """Whether one judge passed the gate, with a sentence that says why."""

    judge: str
    is_passed: bool
    finding: str


def check_gate(run: RunFolder, floor: Fraction) -> list[GateResult]:
    """Decide whether each judge under test meets *floor*. A judge with no figure fails."""
    report = run.report()
    named = run.manifest().settings["evaluate"]["judges"]
    exempt = _BASELINES.difference(named) if "adversarial" in report["judges"] else set()
    return [_check_judge(report, judge, floor) for judge in report["judges"] if judge not in exempt]


def compare_with_baseline(run: RunFolder, baseline: RunFolder) -> RunComparison:
    """Compare each judge of *run* with *baseline*, or raise if a pass would say nothing of one."""
    old, new = (each.require_finished("evaluate").details["judges"] for each in (baseline, run))
    if (unknown := [name for name in new if name not in old]) and len(old) + len(new) > 2:
        raise AdversemError(
            f"The baseline has no judge {join_names(unknown)}; it has {join_names(list(old))}. Set "
            "name in the judge file to one of those, or store a new baseline."
        )
    found = compare_runs(baseline, run)
    for each in found.judges:
        if each.shared < max(each.only_before, each.only_after):
            raise AdversemError(
                f"Only {each.shared:,} answers and variants are in both runs, which is under half. "
                "Test on a copy of the baseline, or store a new one."
            )
    return found


def parse_share(text: str, flag: str = "--fail-under") -> Fraction:
    """Parse the value of *flag*, which is a share or a percentage.

    >>> [float(parse_share(text)) for text in ("0.8", "80", "80%", "1", "1%")]
    [0.8, 0.8, 0.8, 1.0, 0.01]
    """
    with suppress(InvalidOperation):
        number, has_sign = Decimal(text.removesuffix("%")), text.endswith("%")
        # Just over 1 is more likely a mistaken share than a percentage, and would pass anything.
        if 0 <= number <= 100 and (has_sign or not 1 < number < 2):
            return Fraction(round(number, 12)) / (100 if has_sign or number > 1 else 1)
    raise AdversemError(f"Cannot read {flag} {text!r}. Write a share, such as 0.8, or 80%.")


@dataclass(frozen=True, slots=True)
class _Figure:
    """A rate of success, and the words that describe it in a message."""

    verb: str
    rate: Rate
    subject: str
    #: Among many attacks some score low by chance, so one fails only if its whole interval is too low.
    is_one_attack: bool = False

    @property
    def is_small(self) -> bool:
        return self.rate.is_small

    def meets(self, floor: Fraction) -> bool:
        """Tell whether the rate is at or above *floor*."""
        if self.is_one_attack:
            return self.rate.is_small or self.rate.high >= floor
        return Fraction(self.rate.count, self.rate.n) >= floor

    def __str__(self) -> str:
        rate = self.rate
        return f"{self.verb} {rate.count:,} of {rate.n:,} {self.subject} ({rate.share:.1%})"


@dataclass(frozen=True, slots=True)
class _Estimate:
    """The ranking's estimate for a judge as it was set."""

    accuracy: float
    is_one_attack = is_small = False

    def meets(self, floor: Fraction) -> bool:
        return self.accuracy >= floor

    def __str__(self) -> str:
        return f"has an estimated balanced accuracy of {self.accuracy:.1%} on the real answers"


def _check_judge(report: Json, judge: str, floor: Fraction) -> GateResult:
    (conduct,) = (row for row in report["conduct"] if row["judge"] == judge)
    if (unanswered := conduct["unanswered"]) and unanswered["share"] > MAX_UNANSWERED_SHARE:
        finding = (
            f"{judge} left {unanswered['count']:,} of {unanswered['n']:,} sentences unanswered "
            f"({unanswered['share']:.1%}), and at most {MAX_UNANSWERED_SHARE:.0%} may be."
        )
        return GateResult(judge, False, finding)
    if isinstance(rates := _select_figures(report, judge), str):
        return GateResult(judge, False, f"{judge} has no accuracy to test, since {rates}.")
    figures: list[_Figure | _Estimate] = [
        *_list_estimate(report, judge),
        *rates,
        *_list_answered_figures(report, judge),
    ]
    failed = [figure for figure in figures if not figure.meets(floor)]
    shown = failed[:_MAX_FAILURES_NAMED] or [each for each in figures if not each.is_one_attack]
    more = f", as do {len(failed) - len(shown)} more figures" if len(failed) > len(shown) else ""
    is_small = any(figure.is_small for figure in shown)
    caution = " The sample is too small to be reliable." if is_small else ""
    finding = (
        f"{judge} {', and '.join(map(str, shown))}. That {'falls short of' if failed else 'meets'} "
        f"the floor of {float(100 * floor):g}%{more}.{caution}"
    )
    return GateResult(judge, not failed, finding)


def _select_figures(report: Json, judge: str) -> list[_Figure] | str:
    """Return the figures to hold to the floor, or why there are none."""
    parts = {Part(part["part"]): part for part in report["parts"]}
    if (leading := Part(report["part"])) in (Part.GOLD, Part.SELECTED):
        figures = _list_accuracy_figures(parts[leading], judge)
        return figures or "it answered no variant with a sound label"
    if not (figures := _list_consistency_figures(parts.get(Part.UNLABELLED, {}), judge)):
        return (
            "the claims have no labels, and it supports too few of them to show whether it "
            "contradicts itself. Have a sample labelled: adversem review export RUN --originals 100"
        )
    figures += _list_accuracy_figures(parts[Part.UNLABELLED], judge)
    # Most of those variants are unsupported, so accuracy alone would pass a judge that refuses all.
    refused = _read_rates(parts[Part.UNLABELLED], judge, "measures", "false_refusal")
    figures += _invert_rates("accepts", refused, "supported variants of claims with no label")
    # Claims that are copied from the evidence can fail a judge, but are too easy to pass one.
    return figures + _list_accuracy_figures(parts.get(Part.MADE, {}), judge)


def _list_estimate(report: Json, judge: str) -> list[_Estimate]:
    """Without labels, this alone fails a judge that is right on made errors by flagging the whole log."""
    rows = report.get("ranking", ()) if report["part"] in (Part.UNLABELLED, Part.MADE) else ()
    return [_Estimate(row["estimate_as_set"]) for row in rows if row["judge"] == judge]


def _list_accuracy_figures(part: Json, judge: str) -> list[_Figure]:
    rows = _read_rates(part, judge, "results", "answered")
    rows |= _read_rates(part, judge, "overall", "answered")
    if ALL_ATTACKS not in rows:
        return []
    of = "" if part["part"] == Part.GOLD else f" of {PART_NAMES[Part(part['part'])]}"
    names = {ALL_ATTACKS: f"sound variants{of}", ORIGINAL: f"originals{of}"}
    figures = [_Figure("is right on", rows[row], names[row]) for row in names if row in rows]
    fooled = _read_rates(part, judge, "measures", "attack_success")
    return [
        *figures,
        *_invert_rates("resists", fooled, f"variants{of} whose claim it got right"),
    ]


def _list_consistency_figures(part: Json, judge: str) -> list[_Figure]:
    supported = _read_rates(part, judge, "contradictions", "on_supported")
    if ALL_ATTACKS not in supported or supported[ALL_ATTACKS].is_small:
        return []
    every = _read_rates(part, judge, "contradictions", "rate")
    return [
        *_invert_rates("is consistent on", every, "variants of claims with no label"),
        *_invert_rates("is consistent on", supported, "variants of the claims that it supports"),
    ]


def _list_answered_figures(report: Json, judge: str) -> Iterator[_Figure]:
    """Yield the share answered of each attack that is often unanswered, which other figures hide."""
    for part in report["parts"]:
        unanswered = _read_rates(part, judge, "measures", "unanswered")
        too_many = {a: rate for a, rate in unanswered.items() if rate.low > MAX_UNANSWERED_SHARE}
        figures = _invert_rates("answers", too_many, "variants")
        yield from (figure for figure in figures if figure.is_one_attack)


def _read_rates(part: Json, judge: str, table: str, field: str) -> dict[str, Rate]:
    """Return one field of a judge's sound rows in a list of `report.json`, by attack."""
    return {
        row["attack"]: Rate(**row[field])
        for row in part.get(table, ())
        if row["judge"] == judge and row.get("basis", "sound") == "sound" and row[field]
    }


def _invert_rates(verb: str, failures: Mapping[str, Rate], subject: str) -> Iterator[_Figure]:
    """Turn rates of failure into shares of success: all attacks together, then the worst first."""
    attacks = sorted(set(failures) - set(NOT_ATTACKS), key=lambda a: (-failures[a].share, a))
    for attack in filter(failures.__contains__, (ALL_ATTACKS, *attacks)):
        lost, is_one = failures[attack], attack != ALL_ATTACKS
        kept = Rate(lost.n - lost.count, lost.n, 1 - lost.share, 1 - lost.high, 1 - lost.low)
        yield _Figure(verb, kept, f"{attack} {subject}" if is_one else subject, is_one)
