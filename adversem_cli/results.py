"""A report's main results, as a command prints them at its end."""

from collections import Counter
from typing import TYPE_CHECKING, Any

from adversem_cli.terminal import show, show_table, show_wrapped

if TYPE_CHECKING:
    from adversem_core.store.run import RunFolder


def show_results(run: "RunFolder", answers: int = 0) -> None:
    """Print the results, and last what to decide on: the ranking and the recommendation."""
    from adversem_core.attacks.catalogue import edits_answer
    from adversem_core.report.advice import fill_in_run
    from adversem_core.store.run import REPORT_PAGE

    report = run.report()
    # Of a log, the attacks' names and figures would bury the decision. The page has them.
    is_log = any(edits_answer(row["attack"]) for row in report["generation"])
    if not (is_log and report["ranking"]):
        _show_accuracies(report)
        show()
        for finding in report["findings"]:
            show(finding)
    if report["ranking"]:
        show("\nWhat to expect of each judge at its recommended threshold, in per cent\n")
        header = ["judge", "balanced accuracy", "threshold", "errors caught", "false alarms", ""]
        show_table(header, (_format_ranked(report, row) for row in report["ranking"]))
    advice = report["recommendation"]
    show(f"\n{' '.join(advice['summary'])}")
    for caution in advice["cautions"]:
        show(caution)
    for step in advice["steps"]:
        command = f"\n    {fill_in_run(step['command'], run.location)}" if step["command"] else ""
        show(f"- {step['text']}{command}")
    if answers and report["ranking"]:
        _show_doubted(run, advice["judge"] or report["ranking"][0]["judge"], answers)
    show(f"\nReport: {run.store.address(REPORT_PAGE)}")


def _show_doubted(run: "RunFolder", judge: str, count: int) -> None:
    """Print answers that *judge* flags and no label clears, first those that most judges flag."""
    from adversem_core.labels import Label
    from adversem_core.report.marking import read_statements
    from adversem_core.report.spotlight import mark_doubt
    from adversem_core.store.run import CLAIMS, PREDICTIONS

    rows = {c.claim_id: c for c in run.read(CLAIMS) if c.is_row and c.label is not Label.SUPPORTS}
    flags = [
        each
        for each in run.read(PREDICTIONS)
        if each.variant_id is None and each.claim_id in rows
        if each.prediction not in (Label.SUPPORTS, None)
    ]
    votes = Counter(each.claim_id for each in flags)
    own = (each for each in flags if each.judge == judge)
    lowest = sorted(own, key=lambda each: (-votes[each.claim_id], each.score or 0))[:count]
    readings = read_statements(run, {(each.claim_id, None) for each in lowest})
    for each in lowest:
        marked = mark_doubt(rows[each.claim_id], [judge], readings)
        show(f"\nFlagged by {judge}: {each.claim_id}")
        for place, piece in enumerate(marked.pieces):
            if piece.strip():
                show_wrapped(piece, "  ✗ " if place % 2 else "    ", is_red=bool(place % 2))
        for title, text in marked.beside:
            show_wrapped(f"{title}: {text}", " " * 8)


def _show_accuracies(report: dict[str, Any]) -> None:
    from adversem_core.analysis.trials import ALL_ATTACKS, ORIGINAL, PART_NAMES

    order = [ORIGINAL, ALL_ATTACKS, *(row["attack"] for row in report["generation"])]
    has_sound = any(row["basis"] == "sound" for row in report["overall"])
    basis, kind = ("sound", "sound") if has_sound else ("all", "conventionally labelled")
    shown = [row for row in (*report["results"], *report["overall"]) if row["basis"] == basis]
    rows = [
        [attack, cells[0]["n"], *map(_format_accuracy, cells)]
        for attack in order
        if (cells := [row for row in shown if row["attack"] == attack])
    ]
    if rows:
        of = "" if report["part"] == "gold" else f" of {PART_NAMES[report['part']]}"
        show(f"\nPer cent right, on originals and {kind} variants{of} (split: {report['split']})\n")
        show_table(["attack", "n", *report["judges"]], rows)


def _format_accuracy(result: dict[str, Any]) -> str:
    share = f"{100 * result['answered']['share']:.0f}" if result["answered"] else "none"
    return f"{share} ({result['unanswered']:,} unanswered)" if result["unanswered"] else share


def _format_ranked(report: dict[str, Any], row: dict[str, Any]) -> list[str]:
    from adversem_core.report.tables import format_threshold

    accuracy, *rates = (
        f"{100 * each['estimate']:.0f} ({100 * each['low']:.0f} to {100 * each['high']:.0f})"
        for each in (row, row["catches"], row["false_alarms"])
    )
    threshold = format_threshold(row["threshold"], report["judges"][row["judge"]].get("scale"))
    return [
        row["judge"],
        accuracy,
        threshold,
        *rates,
        "" if row["is_within_budget"] else "over budget",
    ]
