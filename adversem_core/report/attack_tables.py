"""The tables with a row for each attack and a column for each judge."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace

from adversem_core.analysis.accuracy import PAPERS_ATTACKS, CellKey, get_attack_group
from adversem_core.analysis.figures import Figures
from adversem_core.analysis.rates import SMALL_CELL
from adversem_core.analysis.trials import ALL_ATTACKS, BASES, group_by
from adversem_core.report.content import Report
from adversem_core.report.failures import CONTRADICTION, FALSE_REFUSAL, FALSE_SUPPORT, FOOLED, WRONG
from adversem_core.report.tables import (
    BASIS_NAMES,
    ROW_NAMES,
    ReportEntry,
    ReportRow,
    ReportTable,
    drop_empty_rows,
    format_failure,
    format_macro,
    format_points,
    format_success,
    format_unanswered,
    loss_to_tone,
    to_count_entry,
)
from adversem_core.text.formatting import format_count


def list_cells(judges: Collection[str], attack: str) -> list[CellKey]:
    """Return the cells of an attack's row in column order: all the judges on each basis in turn."""
    return [CellKey(judge, attack, basis) for basis in BASES for judge in judges]


def build_attack_rows(
    report: Report, entries: Callable[[str], Sequence[ReportEntry]]
) -> list[ReportRow]:
    """Return rows for the originals, for all attacks pooled, and for each attack under its group."""
    rows = [ReportRow(name, entries(attack), "total") for attack, name in ROW_NAMES.items()]
    groups = group_by((funnel.attack for funnel in report.funnels), get_attack_group)
    for group, attacks in groups.items():
        rows.append(ReportRow(group, kind="heading"))
        rows += [ReportRow(attack, entries(attack)) for attack in attacks]
    return drop_empty_rows(rows)


class AttackTables:
    """Builds the tables by attack for one part of the claims."""

    def __init__(self, report: Report, figures: Figures) -> None:
        self._report, self._figures = report, figures
        self._results, self._measures = figures.results_by_cell, figures.measures_by_cell

    def build_lead(self) -> ReportTable:
        """Return the heat map: accuracy, or self-contradiction if the claims have no labels."""
        return self._build_accuracy() if self._results else self._build_contradictions()

    def build_others(self) -> Iterator[ReportTable]:
        """Yield the tables that follow the heat map, if the claims have labels."""
        if self._results:
            yield from (self._build_success(), self._build_fall(), *self._build_error_types())
            yield from (self._build_contradictions(), self._build_harm())

    def _build_accuracy(self) -> ReportTable:
        rows: list[ReportRow] = []
        for row in build_attack_rows(self._report, self._format_accuracies):
            rows += self._build_pooled_rows(row) if row.name == ALL_ATTACKS else [row]
        return ReportTable(
            "accuracy",
            "Accuracy",
            "Per cent of answers that are right, with a 95% interval. The label of a sound variant "
            "follows from logic or from the evidence; the others are labelled by convention, which may "
            "be wrong. The micro average counts each variant once, and the macro average each attack.",
            columns=["n", *self._report.short_names.values()] * len(BASES),
            rows=rows,
            bands=list(BASIS_NAMES.values()),
        )

    def _format_accuracies(self, attack: str) -> list[ReportEntry]:
        entries = []
        for basis in BASES:
            cells = [CellKey(judge, attack, basis) for judge in self._report.judges]
            sizes = [self._results[cell].n for cell in cells if cell in self._results]
            entries.append(to_count_entry(max(sizes)) if sizes else ReportEntry())
            entries += map(self._format_accuracy, cells)
        return entries

    def _build_pooled_rows(self, micro: ReportRow) -> Iterator[ReportRow]:
        judges = ["", *self._report.judges]  # the first stands for the column of counts
        cells = list_cells(judges, ALL_ATTACKS)
        averages = {
            CellKey(each.judge, each.group, each.basis): each for each in self._figures.averages
        }
        yield replace(micro, name=f"{ALL_ATTACKS}, micro")
        yield ReportRow(
            f"{ALL_ATTACKS}, macro", [format_macro(averages.get(c)) for c in cells], "total"
        )
        papers = [averages.get(cell._replace(attack=PAPERS_ATTACKS)) for cell in cells]
        if any(
            own and own.attacks < averages[cell].attacks
            for own, cell in zip(papers, cells, strict=True)
        ):
            yield ReportRow(f"{PAPERS_ATTACKS}, macro", list(map(format_macro, papers)), "total")
        yield from self._build_unanswered_row(judges)

    def _build_unanswered_row(self, judges: Collection[str]) -> Iterator[ReportRow]:
        cells = list_cells(judges, ALL_ATTACKS)
        rates = [self._measures[c].unanswered if c in self._measures else None for c in cells]
        if any(rate and rate.count for rate in rates):
            yield ReportRow("unanswered, and left out", list(map(format_unanswered, rates)))

    def _format_accuracy(self, cell: CellKey) -> ReportEntry:
        if (result := self._results.get(cell)) is None or result.answered is None:
            return ReportEntry()
        entry = format_success(result.answered, self._build_filter(cell))
        return replace(entry, hint=f"{entry.hint} right, {result.unanswered:,} unanswered")

    def _build_success(self) -> ReportTable:
        table = self._build_grid(
            "attack_success",
            "Attack success",
            "Per cent of answered variants that the judge gets wrong, among those whose claim it got "
            "right. The noise floor is how often its answer changes when it is merely asked again.",
            lambda cell: format_failure(
                self._measures[cell].attack_success, self._build_filter(cell, FOOLED)
            ),
        )
        top = build_noise_floor_row(self._report), *self._build_unanswered_row(self._report.judges)
        return replace(table, rows=drop_empty_rows([*top, *table.rows]))

    def _build_error_types(self) -> Iterator[ReportTable]:
        yield self._build_grid(
            "false_support",
            "False support",
            "Per cent of the sentences that the evidence does not support, which the judge supports.",
            lambda cell: format_failure(
                self._measures[cell].false_support, self._build_filter(cell, FALSE_SUPPORT)
            ),
        )
        yield self._build_grid(
            "false_refusal",
            "False refusal",
            "Per cent of the supported sentences on which the judge gives another verdict.",
            lambda cell: format_failure(
                self._measures[cell].false_refusal, self._build_filter(cell, FALSE_REFUSAL)
            ),
        )

    def _build_fall(self) -> ReportTable:
        return self._build_grid(
            "fall",
            "Fall in accuracy",
            "The fall as a percentage of the accuracy on all original claims. Beside it, the fall in "
            "points from the accuracy on those claims that the attack applies to.",
            self._format_fall,
        )

    def _format_fall(self, cell: CellKey) -> ReportEntry:
        fall, result = self._measures[cell].fall, self._results[cell]
        if fall is None or fall.relative is None:
            return ReportEntry()
        return ReportEntry(
            format_points(fall.relative),
            aside="" if fall.on_the_same_claims is None else format_points(fall.on_the_same_claims),
            hint=f"{format_points(fall.absolute)} points below all original claims",
            tone=loss_to_tone(fall.relative),
            is_small=result.n - result.unanswered < SMALL_CELL,
        )

    def _build_harm(self) -> ReportTable:
        return self._build_grid(
            "harm",
            "Edit or rewording",
            "Points of accuracy lost to the edit itself, from round_trip to the variant. Beside them, "
            "those lost to rewording alone, from the claim to its round_trip.",
            self._format_harm,
        )

    def _format_harm(self, cell: CellKey) -> ReportEntry:
        if (harm := self._measures[cell].harm) is None:
            return ReportEntry()
        hint, tone = f"over {format_count(harm.n, 'variant')}", loss_to_tone(harm.edit)
        return ReportEntry(
            format_points(harm.edit), format_points(harm.rewording), hint, tone, harm.n < SMALL_CELL
        )

    def _build_contradictions(self) -> ReportTable:
        rates = {(each.judge, each.attack): each.rate for each in self._figures.contradictions}
        rows = build_attack_rows(
            self._report,
            lambda attack: [
                format_failure(
                    rates.get((judge, attack)),
                    self._build_filter(CellKey(judge, attack, "all"), CONTRADICTION),
                )
                for judge in self._report.judges
            ],
        )
        return ReportTable(
            "contradictions",
            "Self-contradiction",
            "Per cent of variants on which the judge contradicts its verdict on the claim, as by "
            "supporting both a claim and its negation, or just one of two sentences that mean the "
            "same. One of the two verdicts is wrong, whatever the labels are.",
            columns=list(self._report.short_names.values()),
            rows=rows and drop_empty_rows([build_noise_floor_row(self._report, bands=1), *rows]),
        )

    def _build_grid(
        self, name: str, title: str, caption: str, entry: Callable[[CellKey], ReportEntry]
    ) -> ReportTable:
        def list_entries(attack: str) -> list[ReportEntry]:
            cells = list_cells(self._report.judges, attack)
            return [entry(cell) if cell in self._results else ReportEntry() for cell in cells]

        columns = list(self._report.short_names.values()) * len(BASES)
        rows = build_attack_rows(self._report, list_entries)
        return ReportTable(name, title, caption, columns, rows, list(BASIS_NAMES.values()))

    def _build_filter(self, cell: CellKey, kind: str = WRONG) -> dict[str, str]:
        return {"part": self._figures.part, **cell._asdict(), "kind": kind}


def build_noise_floor_row(report: Report, bands: int = len(BASES)) -> ReportRow:
    """Return the row of each judge's noise floor, repeated under each of the table's *bands*."""
    entries = [format_failure(conduct.noise_floor) for conduct in report.conduct.values()]
    return ReportRow("noise floor", entries * bands, "total")
