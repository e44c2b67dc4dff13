"""A comparison with a baseline as Markdown for a pull request. It quotes none of the data."""

from collections.abc import Iterator

from adversem_core.analysis.error_kinds import describe_attack
from adversem_core.analysis.trials import ALL_ATTACKS, ORIGINAL, Part
from adversem_core.evaluation.compare import (
    ANSWERED,
    ESTIMATE,
    FELL,
    UNCLEAR,
    AccuracyChange,
    JudgeChanges,
    RunComparison,
)
from adversem_core.notify.formatting import format_change
from adversem_core.text.formatting import escape_markdown, format_count, join_names

_ROW_NAMES = {
    ESTIMATE: "Balanced accuracy on real answers",
    ALL_ATTACKS: "Right on all variants",
    ORIGINAL: "Right on originals",
    ANSWERED: "Share answered",
}
_PART_NOTES = {
    Part.GOLD: ", where there are labels",
    Part.SELECTED: ", on selected evidence",
    Part.MADE: ", on sentences of the evidence",
}
_VERDICTS = {FELL: "**fell**", UNCLEAR: "no clear change"}
_IF_MEANT = (
    "A new threshold trades missed errors for false alarms, so some figure falls either way. If "
    "this change is meant, store this run as the new baseline."
)


def format_pull_request_summary(found: RunComparison) -> str:
    """Return the verdict, and for each judge its main figures and whatever else changed."""
    worse = [escape_markdown(judge.judge) for judge in found.judges if judge.falls]
    title = f"Failed: {join_names(worse)} fell below" if worse else "Passed: no judge fell below"
    lines = [f"### {title} the baseline"]
    for judge in found.judges:
        lines += ["", *_describe_judge(judge)]
    if found.not_compared:
        lines += ["", f"Not compared: {escape_markdown(', '.join(found.not_compared))}."]
    if worse:
        lines += ["", _IF_MEANT]
    return "\n".join([*lines, ""])


def _describe_judge(judge: JudgeChanges) -> Iterator[str]:
    names = " against ".join(dict.fromkeys((judge.judge, judge.judge_before)))
    yield f"Judge {escape_markdown(names)}, on the {judge.shared:,} answers and variants that both runs have."
    if apart := judge.only_before + judge.only_after:
        yield f"Another {apart:,} are in one run only, and count for nothing."
    is_steady = all(change.verdict == UNCLEAR for change in judge.changes)
    if changed := judge.changed_verdicts:
        yield f"{format_count(changed.count, 'verdict')} changed."
        if is_steady and not changed.count:
            return
    shown = [
        e for e in judge.changes if e.attack in (ESTIMATE, ALL_ATTACKS) or e.verdict != UNCLEAR
    ]
    yield from (
        "",
        "| Per cent | n | Baseline | Now | Change (95% interval) | |",
        "|---|--:|--:|--:|--:|---|",
    )
    shown.sort(key=lambda change: (change.attack != ESTIMATE, change.verdict != FELL))
    has_parts = len({change.part for change in judge.changes}) > 1
    yield from (_format_row(change, has_parts) for change in shown)
    if others := len(judge.changes) - len(shown):
        yield from (
            "",
            f"{format_count(others, 'other figure shows', 'other figures show')} no clear change.",
        )


def _format_row(change: AccuracyChange, has_parts: bool) -> str:
    name = _ROW_NAMES.get(change.attack) or f"Right on {describe_attack(change.attack)}"
    part = _PART_NOTES.get(change.part, "") if has_parts and change.attack != ESTIMATE else ""
    shares = (f"{100 * share:.1f}" for share in (change.before, change.after))
    verdict = _VERDICTS.get(change.verdict, change.verdict)
    cells = escape_markdown(name + part), f"{change.n:,}", *shares, format_change(change), verdict
    return f"| {' | '.join(cells)} |"
