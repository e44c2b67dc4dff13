"""Every figure of one part of the claims."""

from collections.abc import Sequence
from dataclasses import dataclass

from adversem_core.analysis.accuracy import Average, Cell, Result, averages_of, cells_of, result_of
from adversem_core.analysis.capabilities import Capability, NotBias, capabilities_of, not_biases_of
from adversem_core.analysis.claim_only import Giveaway, giveaways_of
from adversem_core.analysis.consistency import Contradictions, contradictions_of
from adversem_core.analysis.judge_pairs import JudgePair, judge_pairs_of
from adversem_core.analysis.measures import Measures, measures_of
from adversem_core.analysis.slices import Columns, Slice, slices_of
from adversem_core.analysis.trials import ALL_ATTACKS, BasisFilter, Part, Trial, grouped, part_of
from adversem_core.analysis.verdicts import Calibration, Confusion, calibrations_of, confusions_of
from adversem_core.records import Guess


@dataclass(frozen=True, slots=True)
class Figures:
    part: Part
    claims: int
    results: list[Result]
    overall: list[Result]
    averages: list[Average]
    measures: list[Measures]
    contradictions: list[Contradictions]
    confusion: list[Confusion]
    calibration: list[Calibration]
    comparisons: list[JudgePair]
    claim_only: list[Giveaway]
    slices: list[Slice]
    capabilities: list[Capability]
    not_bias: list[NotBias]
    profile_slices: list[Slice]

    @property
    def results_by_cell(self) -> dict[Cell, Result]:
        return {Cell(r.judge, r.attack, r.basis): r for r in (*self.results, *self.overall)}

    @property
    def measures_by_cell(self) -> dict[Cell, Measures]:
        return {Cell(m.judge, m.attack, m.basis): m for m in self.measures}

    @property
    def surest_basis(self) -> BasisFilter:
        """Sound, unless every labelled variant is labelled by convention."""
        return "all" if {result.basis for result in self.overall} == {"all"} else "sound"


def by_part(trials: Sequence[Trial]) -> dict[Part, list[Trial]]:
    """The larger part that the dataset labelled comes first, and the claims that we made last."""
    parts = grouped(trials, lambda trial: part_of(trial.claim))
    given = sorted((Part.GOLD, Part.SELECTED), key=lambda part: -_claims(parts.get(part, ())))
    return {part: parts[part] for part in (*given, Part.UNLABELLED, Part.MADE) if part in parts}


def figures_of(
    part: Part,
    trials: Sequence[Trial],
    guesses: Sequence[Guess],
    columns: Columns,
    traits: Columns | None = None,
) -> Figures:
    cells = cells_of(trials)
    results = [result_of(cell, members) for cell, members in cells.items()]
    return Figures(
        part,
        claims=_claims(trials),
        results=[result for result in results if result.attack != ALL_ATTACKS],
        overall=[result for result in results if result.attack == ALL_ATTACKS],
        averages=averages_of(cells),
        measures=measures_of(cells),
        contradictions=contradictions_of(trials),
        confusion=confusions_of(cells),
        calibration=calibrations_of(cells),
        comparisons=list(judge_pairs_of(cells)),
        claim_only=list(giveaways_of(trials, guesses)),
        slices=list(slices_of(trials, columns)),
        capabilities=list(capabilities_of(trials)),
        not_bias=list(not_biases_of(trials)),
        profile_slices=list(slices_of(trials, traits or {})),
    )


def _claims(trials: Sequence[Trial]) -> int:
    return len({trial.claim.claim_id for trial in trials})
