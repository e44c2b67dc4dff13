"""A summary as plain sentences, and as the Markdown and table artifacts that an orchestrator shows.

The sentences hold users' text unescaped: each output format escapes them whole.
"""

import math
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

from adversem_core.analysis.rates import Rate
from adversem_core.analysis.trials import ALL_ATTACKS, Part
from adversem_core.evaluation.compare import (
    ANSWERED,
    ESTIMATE,
    FELL,
    ROSE,
    AccuracyChange,
    JudgeChanges,
)
from adversem_core.notify.summary import FailureExample, JudgeSummary, Summary, clip_middle
from adversem_core.report.tables import format_threshold
from adversem_core.text.formatting import escape_markdown

_MAX_NAME_LENGTH = 100
_MAX_FALLS_NAMED = 3

MEASURES = {
    Part.GOLD: "accuracy",
    Part.SELECTED: "accuracy on selected or fetched evidence",
    Part.UNLABELLED: "accuracy without labels",
    Part.MADE: "accuracy on claims made from the contexts",
}


def format_headline(summary: Summary) -> str:
    """Return the post's title, which names the dataset and says which judges got worse."""
    comparison = summary.change.comparison
    worse = [judge.judge for judge in comparison.judges if judge.falls] if comparison else []
    title = f"AdvERSEM on {_clip_name(summary.dataset)} (split: {summary.split})"
    if not worse:
        return title
    return (
        f"{title}: {_clip_name(worse[0]) if len(worse) == 1 else f'{len(worse)} judges'} got worse"
    )


def describe_recommendation(summary: Summary) -> list[str]:
    """Return a paragraph on the judge to use, if the report names one."""
    if not (best := summary.recommendation):
        return []
    at = "" if best.threshold is None else f" at a threshold of {format_threshold(best.threshold)}"
    before = summary.change.recommended
    was = (
        f" The run before recommended {_clip_name(before)}."
        if before and before != best.judge
        else ""
    )
    figure = f"{best.estimate:.0%} ({100 * best.low:.0f}–{100 * best.high:.0f})"
    return [f"Use {_clip_name(best.judge)}{at}: expect a balanced accuracy of {figure}.{was}"]


def describe_judges(summary: Summary) -> list[str]:
    """Return a paragraph for each judge, starting with those that got worse."""
    comparison = summary.change.comparison
    changes = {judge.judge: judge for judge in comparison.judges} if comparison else {}
    worse = {name for name, judge in changes.items() if judge.falls}
    paragraphs = []
    for result in sorted(summary.judges, key=lambda each: each.judge not in worse):
        sentences = [f"{_clip_name(result.judge)}:", *_describe_figures(result, summary.part)]
        if summary.part is not Part.GOLD or not comparison:
            sentences += _describe_flagged(result.flagged, summary.change.flagged.get(result.judge))
        if result.judge in changes:
            sentences += _describe_changes(changes[result.judge])
        elif comparison:
            sentences.append("It has no earlier result.")
        paragraphs.append(" ".join(sentences))
    return paragraphs


def describe_method(summary: Summary) -> str:
    """Say which run the changes are measured against, or why none are shown."""
    change = summary.change
    since = clip_middle(change.since or "", 2 * _MAX_NAME_LENGTH)
    if change.comparison and since:
        baseline = f"Changes are since {since}, on the sentences that both share."
    elif any(each.judge in change.flagged for each in summary.judges):
        baseline = f"The run before is {since}. It has other rows, so only the shares flagged are compared."
    else:
        baseline = f"No change is shown: {change.reason}."
    return f"{baseline} Brackets hold 95% intervals."


def describe_example(example: FailureExample) -> str:
    """Quote a claim and its variant, with the judge's verdict on each."""
    return (
        f"{_clip_name(example.judge)} on {_clip_name(example.attack)}: {example.claim_verdict} for "
        f"“{example.claim}”, then {example.variant_verdict} for “{example.variant}”"
    )


def format_rate(rate: Rate) -> str:
    """Return a rate as a percentage with its interval and sample size.

    >>> format_rate(Rate(3, 1200, 0.0025, 0.0009, 0.0073))
    '0.2% (0.1–0.7) of 1,200'
    """
    return f"{rate.share:.1%} ({100 * rate.low:.1f}–{100 * rate.high:.1f}) of {rate.n:,}"


def format_change(change: AccuracyChange) -> str:
    """Return a change in signed percentage points, with its interval."""
    return f"{100 * change.difference:+.1f} ({100 * change.low:+.1f} to {100 * change.high:+.1f})"


def _clip_name(name: str) -> str:
    return clip_middle(name, _MAX_NAME_LENGTH)


def _describe_figures(result: JudgeSummary, part: Part | None) -> Iterator[str]:
    if result.contradictions:
        yield f"Contradicts itself on {format_rate(result.contradictions)} variants of unlabelled claims."
    if part and result.original:
        attacked = f" and {format_rate(result.attacked)} sound variants" if result.attacked else ""
        yield f"{MEASURES[part].capitalize()} is {format_rate(result.original)} originals{attacked}."
    elif result.attacked:
        yield f"It is right on {format_rate(result.attacked)} sound variants."
    elif not result.contradictions:
        yield "Nothing could be scored."
    if result.weakest and result.weakest_attack:
        yield f"It is weakest on {_clip_name(result.weakest_attack)}, with {format_rate(result.weakest)}."
    if result.always_says:
        yield f"It always says {result.always_says}."
    if result.unanswered:
        yield f"It left {result.unanswered:,} of {result.asked:,} unanswered, which no figure counts."


def _describe_flagged(now: Rate | None, before: Rate | None) -> Iterator[str]:
    """Compare the shares flagged, which needs no shared row. Newcombe's interval joins the two rates'."""
    if now and before:
        change = now.share - before.share
        low = change - math.hypot(now.share - now.low, before.high - before.share)
        high = change + math.hypot(now.high - now.share, before.share - before.low)
        verdict = "a clear rise" if low > 0 else "a clear fall" if high < 0 else "no clear change"
        yield f"It flags {format_rate(now)} rows, against {format_rate(before)} before: {verdict}."


def _describe_changes(judge: JudgeChanges) -> Iterator[str]:
    verdicts = {FELL: "a significant fall", ROSE: "a significant rise"}
    if judge.judge_before != judge.judge:
        yield f"It is compared with {_clip_name(judge.judge_before)}."
    for change in judge.changes:
        if change.attack == ESTIMATE:
            yield (
                f"Change in balanced accuracy on real answers, now {change.after:.1%}: "
                f"{format_change(change)} points, {verdicts.get(change.verdict, 'not significant')}."
            )
        elif change.attack == ALL_ATTACKS:
            yield (
                f"Change in {MEASURES[change.part]}, on {change.n:,} variants: {format_change(change)} "
                f"points, {verdicts.get(change.verdict, 'not significant')}."
            )
    if any(change.attack == ANSWERED for change in judge.falls):
        yield "It answers significantly fewer sentences."
    falls = [
        change for change in judge.falls if change.attack not in (ESTIMATE, ALL_ATTACKS, ANSWERED)
    ]
    falls.sort(key=lambda change: change.difference)
    if names := list(dict.fromkeys(_clip_name(change.attack) for change in falls)):
        more = len(names) - _MAX_FALLS_NAMED
        yield f"It fell on {', '.join(names[:_MAX_FALLS_NAMED])}{f' and {more} more' * (more > 0)}."
    if judge.noise_after:
        yield f"Asked twice, it changes its answer on {format_rate(judge.noise_after)}."


def to_markdown_artifact(summary: Summary, link: str | None) -> str:
    """Return the summary as Markdown. The orchestrator stores it, so *link* must not be presigned."""
    paragraphs = [
        f"## {escape_markdown(format_headline(summary))}",
        *map(escape_markdown, describe_recommendation(summary)),
        # A name that opened a line could start a list.
        *(f"Judge {escape_markdown(each)}" for each in describe_judges(summary)),
        escape_markdown(describe_method(summary)),
        *(f"> {escape_markdown(describe_example(each))}" for each in summary.examples),
        f"[Open the report]({quote(link, safe=':/%[]')})"
        if link
        else escape_markdown(f"The report is in {summary.run}"),
    ]
    return "\n\n".join(paragraphs) + "\n"


def to_table_artifact(summary: Summary) -> list[dict[str, Any]]:
    """Return a row for each judge, attack and basis, escaped because Prefect reads cells as Markdown."""
    comparison = summary.change.comparison
    changes = {
        (judge.judge, change.attack, comparison.basis): change
        for judge in (comparison.judges if comparison else ())
        for change in judge.changes
        if comparison and change.part is summary.part
    }
    rows = []
    for result in summary.results:
        change, rate = changes.get((result.judge, result.attack, result.basis)), result.answered
        rows.append(
            {
                "judge": escape_markdown(result.judge),
                "attack": escape_markdown(result.attack),
                "basis": result.basis,
                "n": result.n,
                "unanswered": result.unanswered,
                "accuracy": rate and round(rate.share, 3),
                "low": rate and round(rate.low, 3),
                "high": rate and round(rate.high, 3),
                "change": round(change.difference, 3) if change else None,
                "verdict": change.verdict if change else None,
            }
        )
    return rows
