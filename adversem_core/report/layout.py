"""A report's layout: every table, built once for all the formats that show it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from adversem_core.analysis.conduct import Conduct
from adversem_core.analysis.figures import Figures
from adversem_core.analysis.trials import PART_NAMES
from adversem_core.llm.calls import format_dollars
from adversem_core.report import audit_tables, capability_tables, judge_tables
from adversem_core.report.advice import Advice, advise
from adversem_core.report.attack_tables import AttackTables
from adversem_core.report.content import Report
from adversem_core.report.findings import Finding, list_findings, list_notes
from adversem_core.report.spotlight import Spotlight, build_spotlight
from adversem_core.report.tables import (
    ReportEntry,
    ReportRow,
    ReportTable,
    format_failure,
    format_percent,
    format_unanswered,
    to_count_entry,
)
from adversem_core.report.worst_case import (
    ShownSearch,
    build_carry_over_table,
    build_worst_case_table,
    show_searches,
)

_USAGE_COUNTS = ("replies", "cache_hits", "faults", "input_tokens", "output_tokens")


@dataclass(frozen=True, slots=True)
class PartLayout:
    """The tables of one part of the claims."""

    figures: Figures
    #: None when the run has one part only, and that is plain labelled claims.
    heading: str | None
    lead: ReportTable
    summary: ReportTable
    by_attack: list[ReportTable]
    comparisons: ReportTable
    slices: ReportTable
    capabilities: ReportTable
    not_bias: ReportTable
    by_trait: ReportTable
    confusions: dict[str, list[ReportTable]]


@dataclass(frozen=True, slots=True)
class Layout:
    """A report with its findings, notes and tables, ready to render."""

    report: Report
    advice: Advice
    spotlight: Spotlight
    ranking: ReportTable
    trade: ReportTable
    agreement: ReportTable
    searches: list[ShownSearch]
    worst_case: ReportTable
    carry_over: ReportTable
    findings: list[Finding]
    notes: list[str]
    parts: list[PartLayout]
    generation: ReportTable
    conduct: ReportTable
    llm_calls: ReportTable
    traits: ReportTable
    cues: ReportTable

    def list_tables(self) -> Iterator[ReportTable]:
        """Yield the tables that have rows, each with a unique name and title."""
        first = self.ranking, self.trade, self.agreement, self.worst_case, self.carry_over
        yield from (table for table in first if table.rows)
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
    """Build the advice, findings, notes and tables of *report*."""
    advice = advise(report)
    searches = show_searches(report.worst_cases, report.short_names, report.noun)
    return Layout(
        report,
        advice,
        build_spotlight(report, advice.blind_spots),
        ranking=audit_tables.build_ranking_table(report),
        trade=audit_tables.build_trade_table(report, advice.judge),
        agreement=audit_tables.build_agreement_table(report),
        searches=searches,
        worst_case=build_worst_case_table(searches, report.noun),
        carry_over=build_carry_over_table(searches, report.short_names),
        findings=list(list_findings(report)),
        notes=list(list_notes(report)),
        parts=[_lay_out_part(report, figures) for figures in report.parts],
        generation=_build_generation_table(report),
        conduct=_build_conduct_table(report),
        llm_calls=_build_llm_table(report),
        traits=capability_tables.build_trait_table(report.profile),
        cues=capability_tables.build_cue_table(report.profile),
    )


def _lay_out_part(report: Report, figures: Figures) -> PartLayout:
    attacks = AttackTables(report, figures)
    by_attack = [
        *attacks.build_others(),
        judge_tables.build_average_table(report, figures),
        judge_tables.build_claim_only_table(report, figures),
    ]
    return PartLayout(
        figures,
        heading=None if report.is_plain else f"{figures.claims:,} {PART_NAMES[figures.part]}",
        lead=attacks.build_lead(),
        summary=judge_tables.build_summary_table(report, figures),
        by_attack=[table for table in by_attack if table.rows],
        comparisons=judge_tables.build_comparison_table(report, figures),
        slices=judge_tables.build_slice_table(report, figures),
        capabilities=capability_tables.build_capability_table(report, figures),
        not_bias=capability_tables.build_negation_bias_table(report, figures),
        by_trait=capability_tables.build_trait_slice_table(report, figures),
        confusions={
            judge: list(judge_tables.build_confusion_tables(figures, judge))
            for judge in report.judges
        },
    )


def _build_generation_table(report: Report) -> ReportTable:
    lost = {"rejected": "Rejected", "not_applicable": "Not applicable", "failed": "Failed"}
    rows = []
    for funnel in report.funnels:
        shares = [ReportEntry(format_percent(s)) for s in (funnel.applicable, funnel.validated)]
        counts = [funnel.statuses["kept"], funnel.sound, funnel.unlabelled]
        counts += [funnel.statuses[status] for status in lost]
        rows.append(ReportRow(funnel.attack, [*shares, *map(to_count_entry, counts)]))
    return ReportTable(
        "generation",
        "Where every row went",
        "Each attack was tried on each claim, over all splits. It applies where it made a variant, "
        "and that variant is kept if it passed validation.",
        ["Applies, %", "Kept, %", "Kept", "Sound", "No label", *lost.values()],
        rows,
        corner="Attack",
    )


def _build_conduct_table(report: Report) -> ReportTable:
    return ReportTable(
        "conduct",
        "Answers, time and cost",
        "Over every sentence that was asked, labelled or not. The noise floor is the share of the "
        "sentences asked twice on which the two answers differ. What was not measured is empty.",
        ["Asked", "Unanswered", "Noise floor, %", "Median time", "95th percentile", "Cost"],
        [
            ReportRow(report.short_names[name], _format_conduct(each))
            for name, each in report.conduct.items()
        ],
        corner="Judge",
    )


def _format_conduct(judge: Conduct) -> list[ReportEntry]:
    latency = judge.latency
    return [
        to_count_entry(judge.asked),
        format_unanswered(judge.unanswered),
        format_failure(judge.noise_floor),
        ReportEntry(_format_duration(latency.median) if latency else ""),
        ReportEntry(_format_duration(latency.p95) if latency else ""),
        ReportEntry("" if judge.cost_usd is None else format_dollars(judge.cost_usd)),
    ]


def _format_duration(seconds: float) -> str:
    """Return a duration in the unit that suits it.

    >>> _format_duration(0.0004), _format_duration(0.0421), _format_duration(12.34)
    ('under 1 ms', '42 ms', '12.3 s')
    """
    if seconds < 0.001:
        return "under 1 ms"
    return f"{1000 * seconds:.0f} ms" if seconds < 1 else f"{seconds:,.1f} s"


def _build_llm_table(report: Report) -> ReportTable:
    rows = []
    for usage in report.llm_usage:
        counts = [to_count_entry(usage[name]) for name in _USAGE_COUNTS]
        cost = ReportEntry(
            "no price" if usage["cost_usd"] is None else format_dollars(usage["cost_usd"])
        )
        rows.append(ReportRow(usage["step"], [ReportEntry(usage["model"]), *counts, cost]))
    return ReportTable(
        "llm",
        "Calls to language models",
        "Cache hits are replies that another run paid for.",
        ["Model", "Replies paid for", "Cache hits", "Faults", "Tokens in", "Tokens out", "Cost"],
        rows,
        corner="Step",
    )
