"""The tables of the audit: the ranking, the trade at each threshold, and agreement with the labels."""

from adversem_core.analysis.agreement import Agreement
from adversem_core.analysis.ranking import RankedJudge
from adversem_core.analysis.rates import Estimate, Rate
from adversem_core.report.content import Report
from adversem_core.report.tables import (
    ReportEntry,
    ReportRow,
    ReportTable,
    format_percent,
    format_threshold,
    to_count_entry,
)

_FALSE_ALARMS = (0.02, 0.05, 0.1, 0.2, 0.3, 0.5)


def build_ranking_table(report: Report) -> ReportTable:
    """Return each judge's figures at its recommended threshold, with word overlap's last."""
    ranking = report.audit.ranking
    rows = [
        ReportRow(
            report.short_names[each.judge], _format_ranked(report, each, each is ranking.judges[0])
        )
        for each in ranking.judges
    ]
    if (baseline := ranking.baseline) and baseline.judge not in report.judges:
        rows.append(
            ReportRow(f"Baseline: {baseline.judge}", _format_ranked(report, baseline), "total")
        )
    return ReportTable(
        "ranking",
        "The ranking",
        f"What to expect of each judge on these {report.noun}s, in per cent, at its recommended threshold. "
        "That is on the judge's own scale, and a worse score is a flag. The small figures are 95% intervals.",
        ["Balanced accuracy", "Threshold", "Errors caught", "False alarms", "Against the first"],
        rows,
        corner="Judge",
    )


def _format_ranked(report: Report, judge: RankedJudge, is_first: bool = False) -> list[ReportEntry]:
    standing = "behind" if judge.is_behind_first else "" if is_first else "no clear gap"
    standing = "constant" if judge.is_constant else standing
    threshold = _format_threshold(report, judge.judge, judge.threshold)
    return [
        _format_share(judge),
        ReportEntry(threshold, is_count=True),
        _format_share(judge.catches),
        _format_share(judge.false_alarms),
        ReportEntry(standing if judge.is_within_budget else "over budget", is_count=True),
    ]


def build_trade_table(report: Report, judge: RankedJudge | None) -> ReportTable:
    """Return some points of the recommended judge's curve, or no rows if it has none."""
    name, curve = (judge.judge, judge.curve) if judge else ("", [])
    within = ([each for each in curve if each.false_alarms <= most] for most in _FALSE_ALARMS)
    shown = {points[-1].threshold for points in within if points and points[-1].catches}
    rows = [
        ReportRow(
            _format_threshold(report, name, point.threshold),
            [
                ReportEntry(format_percent(share), is_count=not is_chosen)
                for share in (point.catches, point.false_alarms, point.flagged)
            ],
            "total" if is_chosen else "plain",
        )
        for point in curve
        if (is_chosen := bool(judge and point.threshold == judge.threshold))
        or point.threshold in shown
    ]
    return ReportTable(
        "thresholds",
        "Other thresholds",
        f"What to expect of {report.short_names.get(name)}, in per cent. The row in bold "
        "is the recommended one.",
        ["Errors caught", "False alarms", "Of the log flagged"],
        rows,
        corner="Threshold",
    )


def build_agreement_table(report: Report) -> ReportTable:
    """Return each judge's confusion matrix and measures against the labels."""
    rows = []
    for unit, name in (
        ("answer", f"By {report.noun}"),
        ("sentence", "By sentence, from marked spans"),
    ):
        if own := [each for each in report.audit.agreement if each.unit == unit]:
            rows += [ReportRow(name, kind="heading"), *(_format_agreement(report, e) for e in own)]
    counts = ["Caught (TP)", "Missed (FN)", "False alarms (FP)", "Passed (TN)"]
    return ReportTable(
        "agreement",
        "Agreement with the labels",
        "On the labelled rows that the judge answered, with unfaithful as the positive class. Each "
        "judge is shown as it was set, and at its recommended threshold, which these labels helped "
        "to choose. Rates are in per cent.",
        [*counts, "True positive rate", "True negative rate", "Precision", "F1", "Kappa", "AUC"],
        rows,
        corner="Judge",
    )


def _format_agreement(report: Report, row: Agreement) -> ReportRow:
    at = (
        "as set"
        if row.threshold is None
        else f"at {_format_threshold(report, row.judge, row.threshold)}"
    )
    counts = row.true_positives, row.false_negatives, row.false_positives, row.true_negatives
    rates = row.true_positive_rate, row.true_negative_rate, row.precision
    measures = (
        ReportEntry(f"{e.estimate:.2f}", f"{e.low:.2f} to {e.high:.2f}") if e else ReportEntry()
        for e in (row.f1, row.kappa, row.auc)
    )
    entries = [*map(to_count_entry, counts), *map(_format_rate, rates), *measures]
    return ReportRow(f"{report.short_names[row.judge]}, {at}", entries)


def _format_threshold(report: Report, judge: str, threshold: float | None) -> str:
    return format_threshold(threshold, report.judges.get(judge, {}).get("scale"))


def _format_share(figure: Estimate | RankedJudge, is_small: bool = False) -> ReportEntry:
    interval = f"{100 * figure.low:.0f}–{100 * figure.high:.0f}"
    return ReportEntry(f"{100 * figure.estimate:.0f}", interval, is_small=is_small)


def _format_rate(rate: Rate | None) -> ReportEntry:
    if rate is None:
        return ReportEntry()
    return _format_share(Estimate(rate.share, rate.low, rate.high), rate.is_small)
