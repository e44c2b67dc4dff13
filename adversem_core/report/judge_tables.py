"""The tables that summarize each judge and compare judges."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import combinations, product

from adversem_core.analysis.accuracy import CellKey
from adversem_core.analysis.claim_only import ClaimOnlyResult
from adversem_core.analysis.figures import Figures
from adversem_core.analysis.metrics import Confusion, Measures
from adversem_core.analysis.rates import SMALL_CELL
from adversem_core.analysis.significance import JudgePair
from adversem_core.analysis.slices import Slice
from adversem_core.analysis.trials import ALL_ATTACKS, BASES, ORIGINAL, group_by
from adversem_core.labels import Label, labels_agree
from adversem_core.report.attack_tables import build_attack_rows, build_noise_floor_row, list_cells
from adversem_core.report.content import Report
from adversem_core.report.tables import (
    BASIS_NAMES,
    NEUTRAL,
    ReportEntry,
    ReportRow,
    ReportTable,
    drop_empty_rows,
    format_failure,
    format_macro,
    format_percent,
    format_points,
    format_success,
    format_unanswered,
    loss_to_tone,
    shorten_text,
)
from adversem_core.text.formatting import format_count

_MAX_PAIRS = 15
_LABEL_NAMES = {
    Label.SUPPORTS: "supports",
    Label.REFUTES: "refutes",
    Label.NOT_ENOUGH_INFO: "not enough",
    Label.NOT_SUPPORTED: "not supported",
    None: "no answer",
}


def build_summary_table(report: Report, figures: Figures) -> ReportTable:
    """Return the table of each judge's main metrics on the originals and on all variants."""
    measures, results = figures.measures_by_cell, figures.results_by_cell

    def build_row(
        name: str, attack: str, entry: Callable[[CellKey, Measures], ReportEntry]
    ) -> ReportRow:
        cells = list_cells(report.judges, attack)
        entries = (entry(c, measures[c]) if c in measures else ReportEntry() for c in cells)
        return ReportRow(name, [replace(each, tone=None) for each in entries])

    def build_rows(attack: str) -> list[ReportRow]:
        return [
            build_row("accuracy", attack, lambda cell, _: format_success(results[cell].answered)),
            build_row("balanced accuracy", attack, lambda _, m: _format_share(m.balanced_accuracy)),
            build_row("false support", attack, lambda _, m: format_failure(m.false_support)),
            build_row("false refusal", attack, lambda _, m: format_failure(m.false_refusal)),
            build_row("unanswered", attack, lambda _, m: format_unanswered(m.unanswered)),
        ]

    noise = [replace(entry, tone=None) for entry in build_noise_floor_row(report).entries]
    rows = [
        ReportRow("original claims", kind="heading"),
        *build_rows(ORIGINAL),
        ReportRow("their variants", kind="heading"),
        *build_rows(ALL_ATTACKS),
        ReportRow("from claim to variant", kind="heading"),
        build_row("attack success", ALL_ATTACKS, lambda _, m: format_failure(m.attack_success)),
        ReportRow("noise floor", noise),
        build_row("claims never fooled", ALL_ATTACKS, lambda _, m: format_success(m.never_fooled)),
    ]
    return ReportTable(
        "summary",
        "Each judge in sum",
        "In per cent, with 95% intervals. Attack success counts only claims that the judge first got "
        "right. A claim is never fooled if the judge is right on it and on each of its variants.",
        columns=list(report.short_names.values()) * len(BASES),
        rows=drop_empty_rows(rows) if results else [],
        bands=list(BASIS_NAMES.values()),
    )


def _format_share(share: float | None) -> ReportEntry:
    return ReportEntry() if share is None else ReportEntry(format_percent(share))


def build_average_table(report: Report, figures: Figures) -> ReportTable:
    """Return the table of macro and micro average accuracy for each group of attacks."""
    rows = []
    for group, members in group_by(figures.averages, lambda average: average.group).items():
        found = {(average.basis, average.judge): average for average in members}
        line = [found.get(column) for column in product(BASES, report.judges)]
        rows += [
            ReportRow(group, kind="heading"),
            ReportRow("macro", [format_macro(each) for each in line]),
            ReportRow("micro", [format_success(each.micro if each else None) for each in line]),
        ]
    caption = "Per cent right. The macro average counts each attack once, the micro each variant."
    columns = list(report.short_names.values()) * len(BASES)
    return ReportTable("averages", "Averages", caption, columns, rows, list(BASIS_NAMES.values()))


def build_comparison_table(report: Report, figures: Figures) -> ReportTable:
    """Return the table of paired differences in accuracy between judges, by attack."""
    found = {(c.attack, c.basis, (c.first, c.second)): c for c in figures.comparisons}
    every_pair, names = list(combinations(report.judges, 2)), report.short_names
    pairs = every_pair[:_MAX_PAIRS]
    caption = (
        "One judge's accuracy less another's on the sentences that both answered, in points, with a "
        "95% interval. A star marks a difference that is significant at 5% after Holm's "
        "correction for the rows."
    )
    if pairs != every_pair:
        caption += f" These are the first {len(pairs)} pairs; comparisons.csv has them all."
    return ReportTable(
        "comparisons",
        "Judge against judge",
        caption,
        columns=[f"{names[second]} minus {names[first]}" for first, second in pairs] * len(BASES),
        rows=build_attack_rows(
            report,
            lambda attack: [
                _format_pair(found.get(key)) for key in product([attack], BASES, pairs)
            ],
        ),
        bands=list(BASIS_NAMES.values()),
    )


def _format_pair(pair: JudgePair | None) -> ReportEntry:
    if pair is None:
        return ReportEntry()
    paired = pair.paired
    return ReportEntry(
        format_points(paired.difference, plus="+"),
        aside=f"{format_points(paired.low)} to {format_points(paired.high)}",
        hint=f"{format_count(paired.n, 'sentence')} in "
        f"{format_count(paired.families, 'family', 'families')}; "
        f"corrected p = {pair.p_corrected:.2g}",
        tone=loss_to_tone(-paired.difference) if pair.is_significant else None,
        is_small=paired.n < SMALL_CELL,
        is_starred=pair.is_significant,
    )


def build_claim_only_table(report: Report, figures: Figures) -> ReportTable:
    """Return the table of the claim-only baseline's accuracy on each attack."""
    found = {(each.attack, each.basis): each for each in figures.claim_only}
    chances = {each.basis: each.chance for each in figures.claim_only}
    chance = [
        ReportEntry(format_percent(chances[basis])) if basis in chances else ReportEntry()
        for basis in BASES
    ]
    rows = build_attack_rows(
        report, lambda attack: [_format_claim_only(found.get((attack, b))) for b in BASES]
    )
    return ReportTable(
        "claim_only",
        "Claim-only judge",
        "Per cent right, as supported or not, by a small model that never sees the evidence. A "
        "star marks an attack whose wording gives its label away: a judge can pass it by habit, so "
        "a good score there proves little.",
        columns=list(BASIS_NAMES.values()),
        rows=drop_empty_rows([ReportRow("always the commoner label", chance, "total"), *rows]),
    )


def _format_claim_only(result: ClaimOnlyResult | None) -> ReportEntry:
    if result is None:
        return ReportEntry()
    tone = 0.5 if result.gives_label_away else None
    return replace(format_success(result.accuracy), tone=tone, is_starred=result.gives_label_away)


def build_confusion_tables(figures: Figures, judge: str) -> Iterator[ReportTable]:
    """Yield the judge's confusion matrices on the originals, on sound variants and on all variants."""
    own = [each for each in figures.confusion if each.judge == judge]
    verdicts = [verdict for verdict in _LABEL_NAMES if any(verdict == c.verdict for c in own)]
    titles = {(ORIGINAL, "all"): "Original claims"} | {
        (ALL_ATTACKS, basis): name for basis, name in BASIS_NAMES.items()
    }
    for shown, title in titles.items():
        counts = [each for each in own if (each.attack, each.basis) == shown]
        by_label = group_by(counts, lambda count: count.label)
        if rows := [_build_confusion_row(row, verdicts) for row in by_label.values()]:
            yield ReportTable("confusion", title, "", [_LABEL_NAMES[v] for v in verdicts], rows)


def _build_confusion_row(counts: list[Confusion], verdicts: list[Label | None]) -> ReportRow:
    label, numbers = counts[0].label, {each.verdict: each.n for each in counts}
    entries = []
    for verdict in verdicts:
        number = numbers.get(verdict, 0)
        share = number / sum(numbers.values())
        is_right = verdict is not None and labels_agree(verdict, label)
        tone = NEUTRAL + (1 - NEUTRAL) * share if is_right else loss_to_tone(share)
        hint = f"{format_percent(share)}% of the row"
        entries.append(ReportEntry(f"{number:,}", hint=hint, tone=tone))
    return ReportRow(_LABEL_NAMES[label], entries)


def build_slice_table(report: Report, figures: Figures) -> ReportTable:
    """Return the table of each judge's results for each value of the dataset's own columns."""
    shown: dict[str, Callable[[Slice], ReportEntry]] = {
        "Original claims": lambda each: format_success(each.originals),
        BASIS_NAMES["sound"]: lambda each: format_success(each.sound_variants),
        BASIS_NAMES["all"]: lambda each: format_success(each.all_variants),
    }
    if not figures.results:
        shown = {"Self-contradiction": lambda each: format_failure(each.contradictions)}
    rows = []
    for column, members in group_by(figures.slices, lambda each: each.column).items():
        rows.append(ReportRow(shorten_text(column), kind="heading"))
        for value, own in group_by(members, lambda each: each.value).items():
            found = {each.judge: each for each in own}
            line = product(shown.values(), map(found.get, report.judges))
            entries = [entry(each) if each else ReportEntry() for entry, each in line]
            rows.append(ReportRow(f"{shorten_text(value)} ({own[0].claims:,})", entries))
    what = "right" if figures.results else "of variants"
    return ReportTable(
        "slices",
        "By the dataset's own columns",
        f"Per cent {what}, with a 95% interval, for each value (and its number of claims).",
        columns=list(report.short_names.values()) * len(shown),
        rows=drop_empty_rows(rows),
        bands=list(shown),
    )
