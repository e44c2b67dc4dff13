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
    ALL_ATTACKS: "All variants",
    ORIGINAL: "Originals",
    ANSWERED: "Share answered",
    "fusion": "Faithful answers made from the evidence: fusion",
}
_PART_NOTES = {
    Part.SELECTED: " (selected evidence)",
    Part.UNLABELLED: " (no label)",
    Part.MADE: " (sentences of the evidence)",
}
_VERDICTS = {FELL: "**fell**", UNCLEAR: "no clear change"}


def format_pull_request_summary(found: RunComparison) -> str:
    """Return the verdict, and for each judge its main figures and whatever else changed."""
    worse = [escape_markdown(judge.judge) for judge in found.judges if judge.falls]
    title = f"Failed: {join_names(worse)} fell below" if worse else "Passed: no judge fell below"
    lines = [f"### {title} the baseline"]
    for judge in found.judges:
        lines += ["", *_describe_judge(judge)]
    if found.not_compared:
        lines += ["", f"Not compared: {escape_markdown(', '.join(found.not_compared))}."]
    return "\n".join([*lines, "", "Figures are in per cent, with 95% intervals.", ""])


def _describe_judge(judge: JudgeChanges) -> Iterator[str]:
    names = " against ".join(dict.fromkeys((judge.judge, judge.judge_before)))
    yield f"Judge {escape_markdown(names)}, on the {judge.shared:,} answers and variants that both runs have."
    if apart := judge.only_before + judge.only_after:
        yield f"Another {apart:,} are in one run only, and count for nothing."
    shown = [
        e for e in judge.changes if e.attack in (ESTIMATE, ALL_ATTACKS) or e.verdict != UNCLEAR
    ]
    yield from ("", "| | n | Baseline | Now | Change | |", "|---|--:|--:|--:|--:|---|")
    yield from map(
        _format_row, sorted(shown, key=lambda e: (e.attack != ESTIMATE, e.verdict != FELL))
    )
    if others := len(judge.changes) - len(shown):
        yield from (
            "",
            f"{format_count(others, 'other figure shows', 'other figures show')} no clear change.",
        )


def _format_row(change: AccuracyChange) -> str:
    name = _ROW_NAMES.get(change.attack) or describe_attack(change.attack)
    part = "" if change.attack == ESTIMATE else _PART_NOTES.get(change.part, "")
    figures = f"{change.n:,} | {100 * change.before:.1f} | {100 * change.after:.1f} | {format_change(change)}"
    return f"| {escape_markdown(name + part)} | {figures} | {_VERDICTS.get(change.verdict, change.verdict)} |"
