"""Every table of a report, made once for all the forms that show it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from adversem_core.analysis.figures import Figures
from adversem_core.analysis.trials import PART_NAMES
from adversem_core.report import capability_tables, judge_tables, run_tables
from adversem_core.report.attack_tables import AttackTables
from adversem_core.report.content import Report
from adversem_core.report.findings import Finding, findings
from adversem_core.report.notes import notes_on
from adversem_core.report.tables import Table


@dataclass(frozen=True, slots=True)
class PartLayout:
    figures: Figures
    #: None when the run has one part only, and that is plain labelled claims.
    heading: str | None
    lead: Table
    summary: Table
    by_attack: list[Table]
    comparisons: Table
    slices: Table
    capabilities: Table
    not_bias: Table
    by_trait: Table
    confusions: dict[str, list[Table]]


@dataclass(frozen=True, slots=True)
class Layout:
    report: Report
    findings: list[Finding]
    notes: list[str]
    parts: list[PartLayout]
    generation: Table
    conduct: Table
    llm_calls: Table
    traits: Table
    cues: Table

    def tables(self) -> Iterator[Table]:
        """Those with any row, each under a name and a title of its own."""
        for place, part in enumerate(self.parts):
            own = (
                part.lead,
                part.summary,
                *part.by_attack,
                part.comparisons,
                part.slices,
                part.capabilities,
                part.not_bias,
                part.by_trait,
            )
            for table in filter(lambda table: table.rows, own):
                yield replace(
                    table,
                    name=f"{table.name}-{part.figures.part}" if place else table.name,
                    title=f"{table.title}: {part.heading}" if part.heading else table.title,
                )
        others = self.generation, self.conduct, self.llm_calls, self.traits, self.cues
        yield from (table for table in others if table.rows)


def lay_out(report: Report) -> Layout:
    return Layout(
        report,
        findings=list(findings(report)),
        notes=list(notes_on(report)),
        parts=[_part(report, figures) for figures in report.parts],
        generation=run_tables.generation(report),
        conduct=run_tables.conduct(report),
        llm_calls=run_tables.llm_calls(report),
        traits=capability_tables.traits(report.profile),
        cues=capability_tables.cues(report.profile),
    )


def _part(report: Report, figures: Figures) -> PartLayout:
    attacks = AttackTables(report, figures)
    by_attack = [
        *attacks.others(),
        judge_tables.averages(report, figures),
        judge_tables.claim_only(report, figures),
    ]
    return PartLayout(
        figures,
        heading=None if report.is_plain else f"{figures.claims:,} {PART_NAMES[figures.part]}",
        lead=attacks.lead(),
        summary=judge_tables.summary(report, figures),
        by_attack=[table for table in by_attack if table.rows],
        comparisons=judge_tables.comparisons(report, figures),
        slices=judge_tables.slices(report, figures),
        capabilities=capability_tables.capabilities(report, figures),
        not_bias=capability_tables.not_bias(report, figures),
        by_trait=capability_tables.by_trait(report, figures),
        confusions={
            judge: list(judge_tables.confusions(figures, judge)) for judge in report.judges
        },
    )
