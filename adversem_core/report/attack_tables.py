"""The tables with a row for each attack and a column for each judge."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace

from adversem_core.analysis.accuracy import PAPERS_ATTACKS, Cell, group_of
from adversem_core.analysis.figures import Figures
from adversem_core.analysis.rates import SMALL_CELL
from adversem_core.analysis.trials import ALL_ATTACKS, BASES, grouped
from adversem_core.report.content import Report
from adversem_core.report.failures import CONTRADICTION, FALSE_REFUSAL, FALSE_SUPPORT, FOOLED, WRONG
from adversem_core.report.tables import (
    BASIS_NAMES,
    ROW_NAMES,
    Entry,
    Row,
    Table,
    count_entry,
    failure_entry,
    filled,
    macro_entry,
    points,
    success_entry,
    tone_of_loss,
    unanswered_entry,
)
from adversem_core.text.counting import counted


def attack_rows(report: Report, entries: Callable[[str], Sequence[Entry]]) -> list[Row]:
    """The originals, all attacks pooled, and then the attacks in their groups."""
    rows = [Row(name, entries(attack), "total") for attack, name in ROW_NAMES.items()]
    for group, attacks in grouped((funnel.attack for funnel in report.funnels), group_of).items():
        rows += [Row(group, kind="heading"), *(Row(attack, entries(attack)) for attack in attacks)]
    return filled(rows)


class AttackTables:
    def __init__(self, report: Report, figures: Figures) -> None:
        self._report, self._figures = report, figures
        self._results, self._measures = figures.results_by_cell, figures.measures_by_cell

    def lead(self) -> Table:
        """The heat map."""
        return self.accuracy() if self._results else self.contradictions()

    def others(self) -> Iterator[Table]:
        if self._results:
            yield from (self.success(), self.fall(), self.false_support(), self.false_refusal())
            yield from (self.contradictions(), self.harm())

    def accuracy(self) -> Table:
        rows: list[Row] = []
        for row in attack_rows(self._report, self._accuracies):
            rows += self._pooled_rows(row) if row.name == ALL_ATTACKS else [row]
        return Table(
            "accuracy",
            "Accuracy",
            "Per cent of answers that are right, with a 95% interval. The label of a sound variant "
            "follows from logic or from the evidence; the others are labelled by convention, which may "
            "be wrong. The micro average counts each variant once, and the macro average each attack.",
            columns=["n", *self._report.short_names.values()] * len(BASES),
            rows=rows,
            bands=list(BASIS_NAMES.values()),
        )

    def _accuracies(self, attack: str) -> list[Entry]:
        entries = []
        for basis in BASES:
            cells = [Cell(judge, attack, basis) for judge in self._report.judges]
            sizes = [self._results[cell].n for cell in cells if cell in self._results]
            entries += [count_entry(max(sizes)) if sizes else Entry(), *map(self._accuracy, cells)]
        return entries

    def _pooled_rows(self, micro: Row) -> Iterator[Row]:
        judges = ["", *self._report.judges]  # the first stands for the column of counts
        cells = [Cell(judge, ALL_ATTACKS, basis) for basis in BASES for judge in judges]
        averages = {
            Cell(each.judge, each.group, each.basis): each for each in self._figures.averages
        }
        yield replace(micro, name=f"{ALL_ATTACKS}, micro")
        yield Row(f"{ALL_ATTACKS}, macro", [macro_entry(averages.get(c)) for c in cells], "total")
        papers = [averages.get(cell._replace(attack=PAPERS_ATTACKS)) for cell in cells]
        if any(
            own and own.attacks < averages[cell].attacks
            for own, cell in zip(papers, cells, strict=True)
        ):
            yield Row(f"{PAPERS_ATTACKS}, macro", list(map(macro_entry, papers)), "total")
        yield from self._unanswered_row(judges)

    def _unanswered_row(self, judges: Collection[str]) -> Iterator[Row]:
        cells = [Cell(judge, ALL_ATTACKS, basis) for basis in BASES for judge in judges]
        rates = [self._measures[c].unanswered if c in self._measures else None for c in cells]
        if any(rate and rate.count for rate in rates):
            yield Row("unanswered, and left out", list(map(unanswered_entry, rates)))

    def _accuracy(self, cell: Cell) -> Entry:
        if (result := self._results.get(cell)) is None or result.answered is None:
            return Entry()
        entry = success_entry(result.answered, self._filter(cell))
        return replace(entry, hint=f"{entry.hint} right, {result.unanswered:,} unanswered")

    def success(self) -> Table:
        table = self._grid(
            "attack_success",
            "Attack success",
            "Per cent of answered variants that the judge gets wrong, among those whose claim it got "
            "right. The noise floor is how often its answer changes when it is merely asked again.",
            lambda cell: failure_entry(
                self._measures[cell].attack_success, self._filter(cell, FOOLED)
            ),
        )
        rows = [
            noise_floor_row(self._report),
            *self._unanswered_row(self._report.judges),
            *table.rows,
        ]
        return replace(table, rows=filled(rows))

    def false_support(self) -> Table:
        return self._grid(
            "false_support",
            "False support",
            "Per cent of the sentences that the evidence does not support, which the judge supports.",
            lambda cell: failure_entry(
                self._measures[cell].false_support, self._filter(cell, FALSE_SUPPORT)
            ),
        )

    def false_refusal(self) -> Table:
        return self._grid(
            "false_refusal",
            "False refusal",
            "Per cent of the supported sentences on which the judge gives another verdict.",
            lambda cell: failure_entry(
                self._measures[cell].false_refusal, self._filter(cell, FALSE_REFUSAL)
            ),
        )

    def fall(self) -> Table:
        return self._grid(
            "fall",
            "Fall in accuracy",
            "The fall as a percentage of the accuracy on all original claims. Beside it, the fall in "
            "points from the accuracy on those claims that the attack applies to.",
            self._fall,
        )

    def _fall(self, cell: Cell) -> Entry:
        fall, result = self._measures[cell].fall, self._results[cell]
        if fall is None or fall.relative is None:
            return Entry()
        return Entry(
            points(fall.relative),
            aside="" if fall.on_the_same_claims is None else points(fall.on_the_same_claims),
            hint=f"{points(fall.absolute)} points below all original claims",
            tone=tone_of_loss(fall.relative),
            is_small=result.n - result.unanswered < SMALL_CELL,
        )

    def harm(self) -> Table:
        return self._grid(
            "harm",
            "Edit or rewording",
            "Points of accuracy lost to the edit itself, from round_trip to the variant. Beside them, "
            "those lost to rewording alone, from the claim to its round_trip.",
            self._harm,
        )

    def _harm(self, cell: Cell) -> Entry:
        if (harm := self._measures[cell].harm) is None:
            return Entry()
        hint, tone = f"over {counted(harm.n, 'variant')}", tone_of_loss(harm.edit)
        return Entry(points(harm.edit), points(harm.rewording), hint, tone, harm.n < SMALL_CELL)

    def contradictions(self) -> Table:
        rates = {(each.judge, each.attack): each.rate for each in self._figures.contradictions}
        rows = attack_rows(
            self._report,
            lambda attack: [
                failure_entry(
                    rates.get((judge, attack)),
                    self._filter(Cell(judge, attack, "all"), CONTRADICTION),
                )
                for judge in self._report.judges
            ],
        )
        return Table(
            "contradictions",
            "Self-contradiction",
            "Per cent of variants on which the judge contradicts its verdict on the claim, as by "
            "supporting both a claim and its negation, or just one of two sentences that mean the "
            "same. One of the two verdicts is wrong, whatever the labels are.",
            columns=list(self._report.short_names.values()),
            rows=filled([noise_floor_row(self._report, bands=1), *rows]) if rows else [],
        )

    def _grid(self, name: str, title: str, caption: str, entry: Callable[[Cell], Entry]) -> Table:
        def entries(attack: str) -> list[Entry]:
            cells = (Cell(judge, attack, basis) for basis in BASES for judge in self._report.judges)
            return [entry(cell) if cell in self._results else Entry() for cell in cells]

        columns = list(self._report.short_names.values()) * len(BASES)
        rows = attack_rows(self._report, entries)
        return Table(name, title, caption, columns, rows, list(BASIS_NAMES.values()))

    def _filter(self, cell: Cell, kind: str = WRONG) -> dict[str, str]:
        return {"part": self._figures.part, **cell._asdict(), "kind": kind}


def noise_floor_row(report: Report, bands: int = len(BASES)) -> Row:
    entries = [failure_entry(conduct.noise_floor) for conduct in report.conduct.values()]
    return Row("noise floor", entries * bands, "total")
