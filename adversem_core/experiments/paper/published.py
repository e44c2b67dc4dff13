"""The paper's published tables, and report sections that set our figures beside them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from importlib.resources import files

import yaml

from adversem_core.analysis.accuracy import get_attack_group
from adversem_core.analysis.figures import compute_funnels
from adversem_core.analysis.trials import ORIGINAL
from adversem_core.attacks.base import Group
from adversem_core.experiments.report import ReportSection, format_accuracy, format_points
from adversem_core.experiments.scores import CLAIM_ONLY, MACRO, MICRO, JudgeScores, ScoreRow
from adversem_core.records import Split
from adversem_core.report.tables import (
    ROW_NAMES,
    ReportEntry,
    ReportRow,
    ReportTable,
    loss_to_tone,
    to_count_entry,
)
from adversem_core.store.run import CLAIMS, VARIANTS, RunFolder

#: The groups of attacks that each of the paper's means is over.
_ON_THE_GRAPH, _ON_THE_SENTENCE = (Group.KEPT, Group.FLIPPED), (Group.SENTENCE,)
_MEANS = {
    MACRO: (MACRO, _ON_THE_GRAPH + _ON_THE_SENTENCE),
    MICRO: (MICRO, _ON_THE_GRAPH + _ON_THE_SENTENCE),
    "macro on the graph": (MACRO, _ON_THE_GRAPH),
    "macro on the sentence": (MACRO, _ON_THE_SENTENCE),
}
_POOLED = "negation added or removed"


@dataclass(frozen=True)
class PublishedTable:
    """A table of the paper, as published.yaml records it."""

    number: int
    title: str
    rows: Sequence[str]
    #: By model, a share for each row; `n` holds counts.
    columns: Mapping[str, Sequence[float | None]]
    data: str = ""
    #: The drop from the first row to each other row, as a share of the first.
    falls: Sequence[float] = ()

    @property
    def heading(self) -> str:
        return f"Table {self.number}: {self.title}"

    def format_row(self, row: int) -> Iterator[ReportEntry]:
        """Yield the published figures of the row at index *row* as table entries."""
        for name, values in self.columns.items():
            if (value := values[row]) is None:
                yield ReportEntry()
            else:
                yield to_count_entry(int(value)) if name == "n" else _format_share(value)


def load_published_tables() -> list[PublishedTable]:
    """Read the paper's tables from published.yaml."""
    text = (files(__package__) / "published.yaml").read_text(encoding="utf-8")
    return [PublishedTable(**table) for table in yaml.safe_load(text)]


def is_graph_attack(attack: str) -> bool:
    """Return whether the paper counts *attack* among its edits of the AMR graph."""
    return get_attack_group(attack) in _ON_THE_GRAPH


def compare_accuracy(table: PublishedTable, scores: Mapping[str, JudgeScores]) -> ReportSection:
    """Return a section with a published table of accuracies and ours beside it.

    *scores* is keyed by the table's names for the datasets.
    """
    row_keys = [
        (data or table.data, measure)
        for data, _, measure in (row.rpartition("; ") for row in table.rows)
    ]
    lines = [score_paper_measure(scores[data], measure) for data, measure in row_keys]
    found = sorted(filter(None, lines), key=lambda line: -len(line.accuracy))
    judges = list(dict.fromkeys(j for line in found for j in line.accuracy if j != CLAIM_ONLY))
    rows, groups = [], dict[str, list[ScoreRow]]()
    for index, ((data, measure), line) in enumerate(zip(row_keys, lines, strict=True)):
        ours = [
            format_accuracy(line.accuracy[judge], line.is_small)
            if line and judge in line.accuracy
            else ReportEntry()
            for judge in judges
        ]
        name = f"{'' if table.data else f'{data}: '}{ROW_NAMES.get(measure, measure)}"
        rows.append(
            ReportRow(
                name, [*table.format_row(index), to_count_entry(line.n if line else 0), *ours]
            )
        )
        groups.setdefault(data, []).extend([replace(line, measure=measure)] if line else [])
    caption = (
        "Over all variants, sound or not, as the paper counts. Ours are means over seeds, with 95% "
        "intervals."
    )
    shown = _build_table(table, "Per cent right", caption, ["n", *judges], rows)
    falls = [_tabulate_falls(table, lines, judges)] if table.falls else []
    return ReportSection(table.heading, [shown, *falls], groups)


def _tabulate_falls(
    table: PublishedTable, lines: Sequence[ScoreRow | None], judges: Sequence[str]
) -> ReportTable:
    def format_ours(line: ScoreRow | None, judge: str) -> ReportEntry:
        if not (line and lines[0] and (before := lines[0].accuracy[judge].value)):
            return ReportEntry()
        return _format_fall(1 - line.accuracy[judge].value / before, line.is_small)

    rows = [
        ReportRow(name, [_format_fall(fall), *(format_ours(line, judge) for judge in judges)])
        for name, fall, line in zip(table.rows[1:], table.falls, lines[1:], strict=True)
    ]
    caption = "In per cent of the accuracy on original claims."
    return _build_table(table, "Fall in accuracy", caption, judges, rows)


def compare_applicability(table: PublishedTable, data: RunFolder) -> ReportSection:
    """Return a section with how often each attack applies, in the paper and in *data*."""
    split_of = {claim.claim_id: claim.split for claim in data.read(CLAIMS)}
    variants = list(data.read(VARIANTS))
    funnels = {
        (split, funnel.attack): funnel
        for split in (Split.TRAIN, Split.DEV)
        for funnel in compute_funnels(v for v in variants if split_of[v.claim_id] is split)
    }

    def format_ours(attack: str) -> Iterator[ReportEntry]:
        for split in (Split.TRAIN, Split.DEV):
            if funnel := funnels.get((split, attack)):
                yield from map(_format_share, (funnel.applicable, funnel.validated))
            else:
                yield from (ReportEntry(), ReportEntry())

    rows = [
        ReportRow(name, [*table.format_row(n), *format_ours(name)])
        for n, name in enumerate(table.rows)
    ]
    caption = "Of which a variant was made (the paper's TA), and whose variant was kept (its TAv)."
    shown = _build_table(table, "Per cent of claims", caption, list(table.columns), rows)
    return ReportSection(table.heading, [shown])


def score_paper_measure(scores: JudgeScores, measure: str) -> ScoreRow | None:
    """Score *measure* as the paper does, over all variants, or return None if none counts."""
    if measure == _POOLED:
        both = ("negation_addition", "negation_removal")
        return scores.filter(lambda trial: trial.attack in both).score_measure(MICRO, "all")
    if measure in _MEANS:
        mean, groups = _MEANS[measure]
        own = scores.filter(lambda t: t.attack != ORIGINAL and get_attack_group(t.attack) in groups)
        return own.score_measure(mean, "all")
    return scores.score_measure(measure, "all")


def _format_share(share: float) -> ReportEntry:
    return ReportEntry(f"{100 * share:.1f}", tone=min(share, 1))


def _format_fall(fall: float, is_small: bool = False) -> ReportEntry:
    return ReportEntry(
        format_points(fall).removeprefix("+"), tone=loss_to_tone(fall), is_small=is_small
    )


def _build_table(
    table: PublishedTable, title: str, caption: str, ours: Sequence[str], rows: list[ReportRow]
) -> ReportTable:
    columns = [*(f"Paper: {name}" for name in table.columns), *(f"Ours: {name}" for name in ours)]
    return ReportTable(f"table-{table.number}", title, caption, columns, rows)
