"""A summary in plain sentences. They hold users' text as it is: each format escapes them whole."""

from collections.abc import Iterator

from adversem_core.analysis.rates import Rate
from adversem_core.analysis.trials import ALL_ATTACKS, Part
from adversem_core.evaluation.compare import ANSWERED, FELL, ROSE, Change, JudgeChanges
from adversem_core.notify.summary import Example, Standing, Summary, clipped

_LONGEST_NAME = 100
_MOST_FALLS_NAMED = 3

MEASURES = {
    Part.GOLD: "accuracy",
    Part.SELECTED: "accuracy on selected or fetched evidence",
    Part.UNLABELLED: "self-consistency",
    Part.MADE: "accuracy on claims made from the contexts",
}


def headline(summary: Summary) -> str:
    comparison = summary.change.comparison
    worse = [judge.judge for judge in comparison.judges if judge.falls] if comparison else []
    title = f"AdvERSEM on {_name(summary.dataset)} (split: {summary.split})"
    if not worse:
        return title
    return f"{title}: {_name(worse[0]) if len(worse) == 1 else f'{len(worse)} judges'} got worse"


def about_judges(summary: Summary) -> list[str]:
    """A paragraph for each judge. Those that got worse come first."""
    comparison = summary.change.comparison
    changes = {judge.judge: judge for judge in comparison.judges} if comparison else {}
    worse = {name for name, judge in changes.items() if judge.falls}
    paragraphs = []
    for standing in sorted(summary.judges, key=lambda each: each.judge not in worse):
        sentences = [f"{_name(standing.judge)}:", *_figures(standing, summary.part)]
        if standing.judge in changes:
            sentences += _changes(changes[standing.judge])
        elif comparison:
            sentences.append("It has no earlier result.")
        paragraphs.append(" ".join(sentences))
    return paragraphs


def about_method(summary: Summary) -> str:
    change = summary.change
    baseline = (
        f"Changes are since {clipped(change.since, 2 * _LONGEST_NAME)}, on the sentences that both share."
        if change.comparison and change.since
        else f"No change is shown: {change.reason}."
    )
    return f"{baseline} Brackets hold 95% intervals."


def about_example(example: Example) -> str:
    return (
        f"{_name(example.judge)} on {_name(example.attack)}: {example.claim_verdict} for "
        f"“{example.claim}”, then {example.variant_verdict} for “{example.variant}”"
    )


def share(rate: Rate) -> str:
    """
    >>> share(Rate(3, 1200, 0.0025, 0.0009, 0.0073))
    '0.2% (0.1–0.7) of 1,200'
    """
    return f"{rate.share:.1%} ({100 * rate.low:.1f}–{100 * rate.high:.1f}) of {rate.n:,}"


def points(change: Change) -> str:
    return f"{100 * change.difference:+.1f} ({100 * change.low:+.1f} to {100 * change.high:+.1f})"


def _name(name: str) -> str:
    return clipped(name, _LONGEST_NAME)


def _figures(standing: Standing, part: Part | None) -> Iterator[str]:
    if standing.contradictions:
        yield f"Contradicts itself on {share(standing.contradictions)} variants of unlabelled claims."
    if part and standing.original:
        attacked = f" and {share(standing.attacked)} sound variants" if standing.attacked else ""
        yield f"{MEASURES[part].capitalize()} is {share(standing.original)} originals{attacked}."
    elif not standing.contradictions:
        yield "Nothing could be scored."
    if standing.weakest and standing.weakest_attack:
        yield f"It is weakest on {_name(standing.weakest_attack)}, with {share(standing.weakest)}."
    if standing.always_says:
        yield f"It always says {standing.always_says}."
    if standing.unanswered:
        yield f"It left {standing.unanswered:,} of {standing.asked:,} unanswered, which no figure counts."


def _changes(judge: JudgeChanges) -> Iterator[str]:
    verdicts = {FELL: "a significant fall", ROSE: "a significant rise"}
    if judge.judge_before != judge.judge:
        yield f"It is compared with {_name(judge.judge_before)}."
    for change in judge.changes:
        if change.attack == ALL_ATTACKS:
            yield (
                f"Change in {MEASURES[change.part]}, on {change.n:,} variants: {points(change)} "
                f"points, {verdicts.get(change.verdict, 'not significant')}."
            )
    if any(change.attack == ANSWERED for change in judge.falls):
        yield "It answers significantly fewer sentences."
    falls = [change for change in judge.falls if change.attack not in (ALL_ATTACKS, ANSWERED)]
    falls.sort(key=lambda change: change.difference)
    if names := list(dict.fromkeys(_name(change.attack) for change in falls)):
        more = len(names) - _MOST_FALLS_NAMED
        yield f"It fell on {', '.join(names[:_MOST_FALLS_NAMED])}{f' and {more} more' * (more > 0)}."
    if judge.noise_after:
        yield f"Asked twice, it changes its answer on {share(judge.noise_after)}."
