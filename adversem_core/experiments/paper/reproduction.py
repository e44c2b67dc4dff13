"""The paper's experiments as one, with a report that sets each table beside the published one."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from fractions import Fraction

from adversem_core.experiments.bench import Bench, Experiment, Outcomes
from adversem_core.experiments.cells import Cell
from adversem_core.experiments.comparison import TWO_MIXES, lineup, subject_of, trained_from
from adversem_core.experiments.paper.differences import STAND_IN_CLAIMS, Difference, differences
from adversem_core.experiments.paper.published import (
    beside_accuracy,
    beside_applicability,
    line_of,
    on_the_graph,
    published_tables,
)
from adversem_core.experiments.publishing import Report, Section
from adversem_core.experiments.sample_efficiency import (
    SHARES,
    at_share,
    cells_at,
    of_data,
    report_by_share,
    shares_named,
)
from adversem_core.experiments.scores import MACRO, Scores, scores_of
from adversem_core.experiments.tables import signed
from adversem_core.report.findings import Finding
from adversem_core.report.tables import Entry, Row, Table
from adversem_core.store.run import Run

FEVER2, AVERITEC = "FEVER 2.0", "AVeriTeC"

_OUT_OF_DOMAIN, _DEV, _STAND_IN = "out of domain", "FEVER 2.0 dev", "AdvERSEM-Test"
_APPLICABILITY = 8
_NOTES = (
    "The paper's figures are as printed, and its tables disagree in places. Untrained Llama-3.1-8B "
    "has 79.2 macro on AdvERSEM-Test in Table 4, and 65.2 in Table 5. Its gain on AVeriTeC is 3.2 "
    "points in Table 4, and 7.7 in Table 11. On FEVER 2.0's originals, Table 6 has 89.7 for regular "
    "and 86.3 for adversarial, where Tables 4 and 10 have 88.5 and 89.7.",
    "We have no values of Figure 7, so only our curves are drawn.",
)


def reproduction(bench: Bench, fever2: Run, averitec: Run) -> Experiment:
    plan = _Plan(
        bench,
        {FEVER2: fever2, AVERITEC: averitec},
        bench.untrained(fever2),
        {
            FEVER2: lineup(bench, fever2, TWO_MIXES),
            AVERITEC: lineup(bench, averitec, TWO_MIXES),
            _OUT_OF_DOMAIN: lineup(bench, fever2, TWO_MIXES, averitec),
            _DEV: [
                replace(cell, overrides={"evaluate": {"split": "dev"}})
                for cell in bench.untrained(fever2)
            ],
        },
        {
            share: cells_at(bench, fever2, share, (*TWO_MIXES, *["proportional"] * (share == 1)))
            for share in shares_named(SHARES)
        },
    )
    groups = (plan.untrained, *plan.lineups.values(), *plan.by_share.values())
    return Experiment("reproduction", [cell for cells in groups for cell in cells], plan.report)


@dataclass(frozen=True)
class _Plan:
    bench: Bench
    data: dict[str, Run]
    untrained: Sequence[Cell]
    lineups: Mapping[str, Sequence[Cell]]
    by_share: Mapping[Fraction, Sequence[Cell]]

    def report(self, outcomes: Outcomes) -> Report:
        scores, notes = self._scores(outcomes)
        judges = [outcomes[cell].model for cell in self.untrained]
        differing = differences(self.bench, judges, self.data)
        tables = [table for table in published_tables() if table.data in ("", *scores)]
        sections = [
            beside_applicability(table, self.data[table.data])
            if table.number == _APPLICABILITY
            else beside_accuracy(table, scores)
            for table in tables
        ]
        by_share = report_by_share(self.bench, self.untrained, self.by_share, outcomes).sections[0]
        figure = replace(by_share, title="Figure 7: Robustness by the amount of training data")
        return Report(
            "The paper's experiments",
            f"{trained_from(self.bench)} Each table stands beside the one in the AdvERSEM paper.",
            [
                Finding(
                    f"{len(differing)} models, samples and settings",
                    "differ from the paper's, as listed below. Compare the gains, not the levels.",
                    is_warning=True,
                ),
                *_findings(scores),
            ],
            [Section("What differs", [_table_of(differing)]), *sections, figure],
            [*notes, *_NOTES],
            {"differences": list(map(asdict, differing)), "published": list(map(asdict, tables))},
        )

    def _scores(self, outcomes: Outcomes) -> tuple[dict[str, Scores], list[str]]:
        """By the published tables' names for their data, and what must be said of them."""
        notes: list[str] = []

        def leading(cells: Sequence[Cell]) -> Scores:
            own = [outcomes[cell] for cell in cells]
            first, *others = scores_of(own, self.bench.settings.seed)
            notes.extend(f"{subject_of(first, own[0])}: {note}" for note in first.notes)
            notes.extend(
                f"{subject_of(other, own[0])}: these are left out, as labels are not equally sure "
                "on gold evidence and on any other, and the rest are more."
                for other in others
            )
            return first

        scores = {name: leading(cells) for name, cells in self.lineups.items() if cells}
        scores[_STAND_IN] = _stand_in(scores[FEVER2])
        shares = leading([*self.untrained, *(c for own in self.by_share.values() for c in own)])
        scores["no training"] = at_share(shares, self.untrained)
        scores |= {of_data(share): at_share(shares, own) for share, own in self.by_share.items()}
        return scores, notes


def _stand_in(scores: Scores) -> Scores:
    claims = list(dict.fromkeys(trial.claim.claim_id for trial in scores.sentences))
    first = claims[:STAND_IN_CLAIMS]
    return scores.where(lambda t: t.claim.claim_id in first and on_the_graph(t.attack))


def _findings(scores: Mapping[str, Scores]) -> Iterator[Finding]:
    """The gain in macro accuracy, wherever the paper has one."""
    for table in published_tables():
        if MACRO not in table.rows:
            continue
        row = table.rows.index(MACRO)
        theirs = [
            f"{signed((column[row] or 0) - (table.columns[f'{model}, regular'][row] or 0))} for {model}"
            for name, column in table.columns.items()
            if (model := name.removesuffix(", adversarial")) != name
        ]
        if line := line_of(scores[table.data], MACRO):
            gain = line.change["adversarial"]
            yield Finding(
                f"Table {table.number}, {table.data}:",
                f"adversarial against regular is {signed(gain.value)} points macro "
                f"({signed(gain.low)} to {signed(gain.high)}). The paper has {' and '.join(theirs)}.",
            )


def _table_of(differing: Sequence[Difference]) -> Table:
    rows = [
        Row(each.what, [Entry(each.paper, is_count=True), Entry(each.ours, is_count=True)])
        for each in differing
    ]
    caption = "Read from the runs and their settings. What is the same is not listed."
    return Table("differences", "Models, samples and settings", caption, ["Paper", "Ours"], rows)
