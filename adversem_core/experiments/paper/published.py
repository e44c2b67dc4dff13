"""The published tables, each with our figures beside it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from importlib.resources import files

import yaml

from adversem_core.analysis.accuracy import group_of
from adversem_core.analysis.funnel import funnels_of
from adversem_core.analysis.trials import ORIGINAL
from adversem_core.attacks.base import Group
from adversem_core.experiments.publishing import Section
from adversem_core.experiments.scores import CLAIM_ONLY, MACRO, MICRO, Line, Scores
from adversem_core.experiments.tables import accuracy_entry, signed
from adversem_core.records import Split
from adversem_core.report.tables import ROW_NAMES, Entry, Row, Table, count_entry, tone_of_loss
from adversem_core.store.run import CLAIMS, VARIANTS, Run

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
class Published:
    number: int
    title: str
    rows: Sequence[str]
    #: By model, a share for each row; `n` holds counts.
    columns: Mapping[str, Sequence[float | None]]
    data: str = ""
    #: From the first row to each other, as a share of the first.
    falls: Sequence[float] = ()

    @property
    def heading(self) -> str:
        return f"Table {self.number}: {self.title}"

    def entries(self, row: int) -> Iterator[Entry]:
        for name, values in self.columns.items():
            if (value := values[row]) is None:
                yield Entry()
            else:
                yield count_entry(int(value)) if name == "n" else _share_entry(value)


def published_tables() -> list[Published]:
    text = (files(__package__) / "published.yaml").read_text(encoding="utf-8")
    return [Published(**table) for table in yaml.safe_load(text)]


def on_the_graph(attack: str) -> bool:
    return group_of(attack) in _ON_THE_GRAPH


def beside_accuracy(table: Published, scores: Mapping[str, Scores]) -> Section:
    """*scores* are by the name that the table has for their data."""
    places = [
        (data or table.data, measure)
        for data, _, measure in (row.rpartition("; ") for row in table.rows)
    ]
    lines = [line_of(scores[data], measure) for data, measure in places]
    found = sorted(filter(None, lines), key=lambda line: -len(line.accuracy))
    judges = list(dict.fromkeys(j for line in found for j in line.accuracy if j != CLAIM_ONLY))
    rows, groups = [], dict[str, list[Line]]()
    for place, ((data, measure), line) in enumerate(zip(places, lines, strict=True)):
        ours = [
            accuracy_entry(line.accuracy[judge], line.is_small)
            if line and judge in line.accuracy
            else Entry()
            for judge in judges
        ]
        name = f"{'' if table.data else f'{data}: '}{ROW_NAMES.get(measure, measure)}"
        rows.append(Row(name, [*table.entries(place), count_entry(line.n if line else 0), *ours]))
        groups.setdefault(data, []).extend([replace(line, measure=measure)] if line else [])
    caption = (
        "Over all variants, sound or not, as the paper counts. Ours are means over seeds, with 95% "
        "intervals."
    )
    shown = _table(table, "Per cent right", caption, ["n", *judges], rows)
    falls = [_falls(table, lines, judges)] if table.falls else []
    return Section(table.heading, [shown, *falls], groups)


def _falls(table: Published, lines: Sequence[Line | None], judges: Sequence[str]) -> Table:
    def ours(line: Line | None, judge: str) -> Entry:
        if not (line and lines[0] and (before := lines[0].accuracy[judge].value)):
            return Entry()
        return _fall_entry(1 - line.accuracy[judge].value / before, line.is_small)

    rows = [
        Row(name, [_fall_entry(fall), *(ours(line, judge) for judge in judges)])
        for name, fall, line in zip(table.rows[1:], table.falls, lines[1:], strict=True)
    ]
    caption = "In per cent of the accuracy on original claims."
    return _table(table, "Fall in accuracy", caption, judges, rows)


def beside_applicability(table: Published, data: Run) -> Section:
    split_of = {claim.claim_id: claim.split for claim in data.read(CLAIMS)}
    variants = list(data.read(VARIANTS))
    funnels = {
        (split, funnel.attack): funnel
        for split in (Split.TRAIN, Split.DEV)
        for funnel in funnels_of(v for v in variants if split_of[v.claim_id] is split)
    }

    def ours(attack: str) -> Iterator[Entry]:
        for split in (Split.TRAIN, Split.DEV):
            if funnel := funnels.get((split, attack)):
                yield from map(_share_entry, (funnel.applicable, funnel.validated))
            else:
                yield from (Entry(), Entry())

    rows = [Row(name, [*table.entries(n), *ours(name)]) for n, name in enumerate(table.rows)]
    caption = "Of which a variant was made (the paper's TA), and whose variant was kept (its TAv)."
    shown = _table(table, "Per cent of claims", caption, list(table.columns), rows)
    return Section(table.heading, [shown])


def line_of(scores: Scores, measure: str) -> Line | None:
    if measure == _POOLED:
        both = ("negation_addition", "negation_removal")
        return scores.where(lambda trial: trial.attack in both).line(MICRO, "all")
    if measure in _MEANS:
        mean, groups = _MEANS[measure]
        own = scores.where(lambda t: t.attack != ORIGINAL and group_of(t.attack) in groups)
        return own.line(mean, "all")
    return scores.line(measure, "all")


def _share_entry(share: float) -> Entry:
    return Entry(f"{100 * share:.1f}", tone=min(share, 1))


def _fall_entry(fall: float, is_small: bool = False) -> Entry:
    return Entry(signed(fall).removeprefix("+"), tone=tone_of_loss(fall), is_small=is_small)


def _table(
    table: Published, title: str, caption: str, ours: Sequence[str], rows: list[Row]
) -> Table:
    columns = [*(f"Paper: {name}" for name in table.columns), *(f"Ours: {name}" for name in ours)]
    return Table(f"table-{table.number}", title, caption, columns, rows)
