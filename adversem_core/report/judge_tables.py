"""The tables that sum each judge up, and set judges side by side."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import combinations, product

from adversem_core.analysis.accuracy import Cell
from adversem_core.analysis.claim_only import Giveaway
from adversem_core.analysis.figures import Figures
from adversem_core.analysis.judge_pairs import JudgePair
from adversem_core.analysis.measures import Measures
from adversem_core.analysis.rates import SMALL_CELL
from adversem_core.analysis.slices import Slice
from adversem_core.analysis.trials import ALL_ATTACKS, BASES, ORIGINAL, grouped
from adversem_core.analysis.verdicts import Confusion
from adversem_core.labels import Label, agrees
from adversem_core.report.attack_tables import attack_rows, noise_floor_row
from adversem_core.report.content import Report
from adversem_core.report.tables import (
    BASIS_NAMES,
    NEUTRAL,
    Entry,
    Row,
    Table,
    failure_entry,
    filled,
    macro_entry,
    percent,
    points,
    shortened,
    success_entry,
    tone_of_loss,
    unanswered_entry,
)
from adversem_core.text.counting import counted

_MOST_PAIRS = 15
_LABEL_NAMES = {
    Label.SUPPORTS: "supports",
    Label.REFUTES: "refutes",
    Label.NOT_ENOUGH_INFO: "not enough",
    Label.NOT_SUPPORTED: "not supported",
    None: "no answer",
}


def summary(report: Report, figures: Figures) -> Table:
    measures, results = figures.measures_by_cell, figures.results_by_cell

    def row(name: str, attack: str, entry: Callable[[Cell, Measures], Entry]) -> Row:
        cells = (Cell(judge, attack, basis) for basis in BASES for judge in report.judges)
        entries = (entry(cell, measures[cell]) if cell in measures else Entry() for cell in cells)
        return Row(name, [replace(each, tone=None) for each in entries])

    def on(attack: str) -> list[Row]:
        return [
            row("accuracy", attack, lambda cell, _: success_entry(results[cell].answered)),
            row("balanced accuracy", attack, lambda _, m: _share_entry(m.balanced_accuracy)),
            row("false support", attack, lambda _, m: failure_entry(m.false_support)),
            row("false refusal", attack, lambda _, m: failure_entry(m.false_refusal)),
            row("unanswered", attack, lambda _, m: unanswered_entry(m.unanswered)),
        ]

    noise = [replace(entry, tone=None) for entry in noise_floor_row(report).entries]
    rows = [
        Row("original claims", kind="heading"),
        *on(ORIGINAL),
        Row("their variants", kind="heading"),
        *on(ALL_ATTACKS),
        Row("from claim to variant", kind="heading"),
        row("attack success", ALL_ATTACKS, lambda _, m: failure_entry(m.attack_success)),
        Row("noise floor", noise),
        row("claims never fooled", ALL_ATTACKS, lambda _, m: success_entry(m.never_fooled)),
    ]
    return Table(
        "summary",
        "Each judge in sum",
        "In per cent, with 95% intervals. Attack success counts only claims that the judge first got "
        "right. A claim is never fooled if the judge is right on it and on each of its variants.",
        columns=list(report.short_names.values()) * len(BASES),
        rows=filled(rows) if results else [],
        bands=list(BASIS_NAMES.values()),
    )


def _share_entry(share: float | None) -> Entry:
    return Entry() if share is None else Entry(percent(share))


def averages(report: Report, figures: Figures) -> Table:
    rows = []
    for group, members in grouped(figures.averages, lambda average: average.group).items():
        found = {(average.basis, average.judge): average for average in members}
        line = [found.get(column) for column in product(BASES, report.judges)]
        rows += [
            Row(group, kind="heading"),
            Row("macro", [macro_entry(each) for each in line]),
            Row("micro", [success_entry(each.micro if each else None) for each in line]),
        ]
    caption = "Per cent right. The macro average counts each attack once, the micro each variant."
    columns = list(report.short_names.values()) * len(BASES)
    return Table("averages", "Averages", caption, columns, rows, list(BASIS_NAMES.values()))


def comparisons(report: Report, figures: Figures) -> Table:
    found = {(c.attack, c.basis, (c.first, c.second)): c for c in figures.comparisons}
    every_pair, names = list(combinations(report.judges, 2)), report.short_names
    pairs = every_pair[:_MOST_PAIRS]
    caption = (
        "One judge's accuracy less another's on the sentences that both answered, in points, with a "
        "95% interval. A star marks a difference that is significant at 5% after Holm's "
        "correction for the rows."
    )
    if pairs != every_pair:
        caption += f" These are the first {len(pairs)} pairs; comparisons.csv has them all."
    return Table(
        "comparisons",
        "Judge against judge",
        caption,
        columns=[f"{names[second]} minus {names[first]}" for first, second in pairs] * len(BASES),
        rows=attack_rows(
            report,
            lambda attack: [_pair_entry(found.get(key)) for key in product([attack], BASES, pairs)],
        ),
        bands=list(BASIS_NAMES.values()),
    )


def _pair_entry(pair: JudgePair | None) -> Entry:
    if pair is None:
        return Entry()
    paired = pair.paired
    return Entry(
        points(paired.difference, plus="+"),
        aside=f"{points(paired.low)} to {points(paired.high)}",
        hint=f"{counted(paired.n, 'sentence')} in {counted(paired.families, 'family', 'families')}; "
        f"corrected p = {pair.p_corrected:.2g}",
        tone=tone_of_loss(-paired.difference) if pair.is_significant else None,
        is_small=paired.n < SMALL_CELL,
        is_starred=pair.is_significant,
    )


def claim_only(report: Report, figures: Figures) -> Table:
    found = {(each.attack, each.basis): each for each in figures.claim_only}
    chances = {each.basis: each.chance for each in figures.claim_only}
    chance = [Entry(percent(chances[basis])) if basis in chances else Entry() for basis in BASES]
    rows = attack_rows(report, lambda attack: [_giveaway(found.get((attack, b))) for b in BASES])
    return Table(
        "claim_only",
        "Claim-only judge",
        "Per cent right, as supported or not, by a small model that never sees the evidence. A "
        "star marks an attack whose wording gives its label away: a judge can pass it by habit, so "
        "a good score there proves little.",
        columns=list(BASIS_NAMES.values()),
        rows=filled([Row("always the commoner label", chance, "total"), *rows]),
    )


def _giveaway(giveaway: Giveaway | None) -> Entry:
    if giveaway is None:
        return Entry()
    tone = 0.5 if giveaway.gives_label_away else None
    return replace(
        success_entry(giveaway.accuracy), tone=tone, is_starred=giveaway.gives_label_away
    )


def confusions(figures: Figures, judge: str) -> Iterator[Table]:
    own = [each for each in figures.confusion if each.judge == judge]
    verdicts = [verdict for verdict in _LABEL_NAMES if any(verdict == c.verdict for c in own)]
    titles = {(ORIGINAL, "all"): "Original claims"} | {
        (ALL_ATTACKS, basis): name for basis, name in BASIS_NAMES.items()
    }
    for shown, title in titles.items():
        counts = [each for each in own if (each.attack, each.basis) == shown]
        by_label = grouped(counts, lambda count: count.label)
        if rows := [_confusion_row(row, verdicts) for row in by_label.values()]:
            yield Table("confusion", title, "", [_LABEL_NAMES[v] for v in verdicts], rows)


def _confusion_row(counts: list[Confusion], verdicts: list[Label | None]) -> Row:
    label, numbers = counts[0].label, {each.verdict: each.n for each in counts}
    entries = []
    for verdict in verdicts:
        number = numbers.get(verdict, 0)
        share = number / sum(numbers.values())
        is_right = verdict is not None and agrees(verdict, label)
        tone = NEUTRAL + (1 - NEUTRAL) * share if is_right else tone_of_loss(share)
        entries.append(Entry(f"{number:,}", hint=f"{percent(share)}% of the row", tone=tone))
    return Row(_LABEL_NAMES[label], entries)


def slices(report: Report, figures: Figures) -> Table:
    shown: dict[str, Callable[[Slice], Entry]] = {
        "Original claims": lambda each: success_entry(each.originals),
        BASIS_NAMES["sound"]: lambda each: success_entry(each.sound_variants),
        BASIS_NAMES["all"]: lambda each: success_entry(each.all_variants),
    }
    if not figures.results:
        shown = {"Self-contradiction": lambda each: failure_entry(each.contradictions)}
    rows = []
    for column, members in grouped(figures.slices, lambda each: each.column).items():
        rows.append(Row(shortened(column), kind="heading"))
        for value, own in grouped(members, lambda each: each.value).items():
            found = {each.judge: each for each in own}
            line = product(shown.values(), map(found.get, report.judges))
            entries = [entry(each) if each else Entry() for entry, each in line]
            rows.append(Row(f"{shortened(value)} ({own[0].claims:,})", entries))
    what = "right" if figures.results else "of variants"
    return Table(
        "slices",
        "By the dataset's own columns",
        f"Per cent {what}, with a 95% interval, for each value (and its number of claims).",
        columns=list(report.short_names.values()) * len(shown),
        rows=filled(rows),
        bands=list(shown),
    )
