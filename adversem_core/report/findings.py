"""The main results in plain sentences. They quote no claim, so they can be posted anywhere."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from adversem_core.analysis.accuracy import Cell, find_weakest
from adversem_core.analysis.figures import Figures
from adversem_core.analysis.rates import MOST_UNANSWERED, Rate
from adversem_core.analysis.trials import ALL_ATTACKS, NOT_ATTACKS, ORIGINAL, PART_NAMES, Part
from adversem_core.report.content import Report
from adversem_core.report.tables import percent

_VARIANTS = {"sound": "sound variants", "all": "variants labelled by convention"}


@dataclass(frozen=True, slots=True)
class Finding:
    subject: str
    rest: str
    is_warning: bool = False

    def __str__(self) -> str:
        return f"{self.subject} {self.rest}"


def findings(report: Report) -> Iterator[Finding]:
    for judge in report.judges:
        yield from _warnings(report, judge)
    for judge in report.judges:
        if sentences := list(_about(report, judge)):
            yield Finding(judge, " It ".join(sentences))
    for figures in report.scored_parts[:1]:
        yield from (*_most_robust(report, figures), *_giveaways(figures))


def _warnings(report: Report, judge: str) -> Iterator[Finding]:
    conduct = report.conduct[judge]
    if habit := conduct.always_says:
        does = "never supports a claim" if len(conduct.verdicts) > 1 else f"always says {habit}"
        rest = f"{does}, so its figures show nothing of how it reads. Check how it is set up."
        yield Finding(judge, rest, is_warning=True)
    if conduct.unanswered and conduct.unanswered.share > MOST_UNANSWERED:
        rest = f"left {_share_of(conduct.unanswered)} sentences unanswered. Its figures are of the rest."
        yield Finding(judge, rest, is_warning=True)


def _about(report: Report, judge: str) -> Iterator[str]:
    for figures in report.parts:
        if figures.part is Part.UNLABELLED:
            yield from _contradictions(figures, judge)
        yield from _accuracy(report, figures, judge)
        if figures.results and figures is report.scored_parts[0]:
            yield from _weaknesses(figures, judge)
    if noise := report.conduct[judge].noise_floor:
        changes = _share_of(noise) if noise.count else f"none of {noise.n:,}"
        yield f"changes its answer on {changes} sentences when merely asked again."


def _accuracy(report: Report, figures: Figures, judge: str) -> Iterator[str]:
    results, basis = figures.results_by_cell, figures.surest_basis
    names = {
        ORIGINAL: "original claims" if report.is_plain else PART_NAMES[figures.part],
        ALL_ATTACKS: _VARIANTS[basis] + ("" if report.is_plain else " of them"),
    }
    if shares := [
        f"{_share_of(result.answered)} {name}"
        for attack, name in names.items()
        if (result := results.get(Cell(judge, attack, basis))) and result.answered
    ]:
        yield f"is right on {' and '.join(shares)}."


def _weaknesses(figures: Figures, judge: str) -> Iterator[str]:
    basis = figures.surest_basis
    pooled = figures.measures_by_cell.get(Cell(judge, ALL_ATTACKS, basis))
    clauses = []
    if pooled and (success := pooled.attack_success) and not success.is_small:
        clauses.append(
            f"is fooled by {percent(success.share)}% of the variants whose claim it got right"
            + _unanswered(pooled.unanswered)
        )
    if worst := find_weakest(r for r in figures.results if (r.judge, r.basis) == (judge, basis)):
        attack, rate = worst
        clauses.append(
            f"does worst on {attack}, with {rate.count:,} of {rate.n:,} right"
            + _unanswered(figures.measures_by_cell[Cell(judge, attack, basis)].unanswered)
        )
    if clauses:
        yield f"{', and '.join(clauses)}."
    for bias in figures.not_bias:
        if (bias.judge, bias.side, bias.is_biased) == (judge, "claim", True):
            assert bias.supported_with and bias.supported_without
            yield (
                f"accepts {_share_of(bias.supported_with)} supported sentences that hold “not”, "
                f"against {percent(bias.supported_without.share)}% of the others."
            )
    if pooled and (support := pooled.false_support) and (refusal := pooled.false_refusal):
        rates = f"{percent(support.share)}% false support, {percent(refusal.share)}% false refusal"
        if support.low > refusal.high or refusal.low > support.high:
            yield f"leans towards {'believing' if support.share > refusal.share else 'refusing'}: {rates}."


def _contradictions(figures: Figures, judge: str) -> Iterator[str]:
    rates = {each.attack: each.rate for each in figures.contradictions if each.judge == judge}
    if ALL_ATTACKS not in rates:
        yield "could not be checked on the claims with no label: it answered no pair whose relation is known."
        return
    sentence = (
        f"contradicts itself on {_share_of(rates[ALL_ATTACKS])} variants of claims with no label"
    )
    attacks = [a for a, rate in rates.items() if a not in NOT_ATTACKS and not rate.is_small]
    worst = max(attacks, key=lambda attack: rates[attack].share, default=None)
    if worst and rates[worst].count:
        sentence += f", most on {worst}, with {rates[worst].count:,} of {rates[worst].n:,}"
    yield f"{sentence}."


def _most_robust(report: Report, figures: Figures) -> Iterator[Finding]:
    basis = figures.surest_basis
    shares = {
        result.judge: result.answered.share
        for result in figures.overall
        if result.basis == basis and result.answered
        if not report.conduct[result.judge].always_says
    }
    leaders = sorted(shares, key=lambda judge: -shares[judge])[:2]
    for pair in figures.comparisons:
        is_pooled = (pair.attack, pair.basis) == (ALL_ATTACKS, basis)
        if is_pooled and {pair.first, pair.second} == set(leaders):
            gap = f"{100 * abs(pair.paired.difference):.1f} points on {_VARIANTS[basis]}"
            asked = figures.results_by_cell[Cell(pair.first, ALL_ATTACKS, basis)].n
            if pair.paired.n < asked:
                gap += f" that both answered ({pair.paired.n:,} of {asked:,})"
            if pair.is_significant:
                # Their own accuracies may be on different sentences, so the paired one decides.
                ahead, behind = (pair.first, pair.second)[
                    :: 1 if pair.paired.difference < 0 else -1
                ]
                rest = f"is {ahead}, ahead of {behind} by a significant {gap}."
                yield Finding("The most robust", rest)
            else:
                rest = f"is clearly the most robust: {' and '.join(leaders)} lead, and differ by {gap}."
                yield Finding("No judge", rest)


def _giveaways(figures: Figures) -> Iterator[Finding]:
    if names := [
        each.attack
        for each in figures.claim_only
        if each.gives_label_away and each.basis == figures.surest_basis
        if each.attack not in NOT_ATTACKS
    ]:
        rest = f"gives the label away in {_listed(names)}, so a good score there proves little."
        yield Finding("The wording alone", rest)


def _unanswered(rate: Rate | None) -> str:
    return (
        f" ({percent(rate.share)}% of those asked were unanswered)" if rate and rate.count else ""
    )


def _share_of(rate: Rate) -> str:
    return f"{percent(rate.share)}% of {rate.n:,}"


def _listed(names: Sequence[str]) -> str:
    """
    >>> _listed("abc"), _listed("abcdef")
    ('a, b and c', 'a, b, c and 3 more')
    """
    *others, last = names if len(names) <= 4 else [*names[:3], f"{len(names) - 3} more"]
    return f"{', '.join(others)} and {last}" if others else last
