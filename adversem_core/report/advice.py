"""The report's first screen in plain words: which judge to use, what cannot be concluded, and what to do.

No sentence quotes the data, so all are safe to post.
"""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from adversem_core.analysis.audit import BlindSpot
from adversem_core.analysis.label_model import LabelModel
from adversem_core.analysis.ranking import RankedJudge
from adversem_core.analysis.rates import MAX_UNANSWERED_SHARE, SMALL_CELL, Estimate
from adversem_core.judges.judge_file import to_rating
from adversem_core.report.content import Report
from adversem_core.report.tables import format_percent, format_threshold
from adversem_core.text.formatting import format_count, join_names

#: With fewer answers no judge is recommended. As many labels are asked for.
MIN_ANSWERS = 30
_MOSTLY, _BLIND_SPOTS_SHOWN = 0.65, 3


@dataclass(frozen=True, slots=True)
class Step:
    """Something to do next. In its command, RUN stands for the run's folder."""

    text: str
    command: str | None = None


@dataclass(frozen=True, slots=True)
class Advice:
    """What someone who decides needs to know."""

    headline: str
    #: None if no judge can be recommended.
    judge: RankedJudge | None = None
    #: The judge's figures in one sentence, for the formats that have no room for more.
    figures: str | None = None
    comparisons: list[str] = field(default_factory=list)
    cautions: list[str] = field(default_factory=list)
    blind_spots: list[BlindSpot] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)


def advise(report: Report) -> Advice:
    """Recommend a judge if the audit allows it, or else say why it does not."""
    audit, noun = report.audit, report.noun
    if (model := audit.model) is None:
        return Advice(f"No judge can be ranked: no real {noun} was tested.")
    judge, headline = _recommend(report, model)
    spots = [each for each in audit.blind_spots if judge and each.judge == judge.judge]
    return Advice(
        headline,
        judge,
        _describe_figures(judge, noun) if judge else None,
        [*(_compare(report, judge) if judge else ()), *_describe_rate(report)],
        list(_list_cautions(report, model)),
        spots[:_BLIND_SPOTS_SHOWN],
        list(_list_steps(report, model, judge)),
    )


def _is_often_silent(report: Report, judge: str) -> bool:
    unanswered = report.conduct[judge].unanswered
    return bool(unanswered and unanswered.share > MAX_UNANSWERED_SHARE)


def _recommend(report: Report, model: LabelModel) -> tuple[RankedJudge | None, str]:
    ranked, size = report.audit.ranking.judges, model.log.size
    usable = [e for e in ranked if not e.is_constant and not _is_often_silent(report, e.judge)]
    within = [each for each in usable if each.is_within_budget]
    if not ranked:
        why = "no accuracy can be estimated without verdicts on both faithful and unfaithful ones"
        return None, f"No judge can be ranked on these {report.noun}s: {why}."
    if size < MIN_ANSWERS:
        few = format_count(size, f"{report.noun} is", f"{report.noun}s are")
        return None, f"{few} too few to choose a judge or a threshold."
    if not usable:
        return None, "No judge can be recommended: each is constant, or too often gives no verdict."
    if not within:
        return None, f"No judge keeps its false alarms within {_format_budget(report)}."
    if not (judge := within[0]).beats_chance:
        under = f" within {_format_budget(report)} of false alarms" if report.false_alarms else ""
        return None, f"No judge is shown to do better than chance{under}."
    if judge.threshold is None:
        return judge, f"Use {judge.judge}, by its own verdicts."
    threshold = format_threshold(judge.threshold)
    if scale := report.judges[judge.judge].get("scale"):
        rating = format_threshold(to_rating(judge.threshold, scale))
        threshold += f", which is {rating} on its scale of {scale[0]:g} to {scale[1]:g}"
    return judge, f"Use {judge.judge}, at a threshold of {threshold}."


def _format_budget(report: Report) -> str:
    return f"{100 * (report.false_alarms or 0):g}%"


def _format_range(figure: Estimate | RankedJudge, sign: str = "") -> str:
    ends = (f"{100 * each:.0f}" for each in (figure.low, figure.high))
    return f"{100 * figure.estimate:.0f}{sign} ({' to '.join(ends)})"


def _describe_figures(judge: RankedJudge, noun: str) -> str:
    return (
        f"Of 100 unfaithful {noun}s it would catch about {_format_range(judge.catches)}, and of 100 "
        f"good ones it would flag {_format_range(judge.false_alarms)}. That is a balanced accuracy "
        f"of {_format_range(judge, '%')}."
    )


def _compare(report: Report, judge: RankedJudge) -> Iterator[str]:
    ranking = report.audit.ranking
    first, *others = ranking.judges
    budget = f", to keep false alarms within {_format_budget(report)}" * bool(report.false_alarms)
    flags = f"It flags {format_percent(judge.flagged)}% of this log's {report.noun}s"
    yield f"{flags} at that threshold{budget}." if judge.threshold is not None else f"{flags}."
    if judge.estimate - judge.estimate_as_set >= 0.02:
        yield f"At the threshold that it has now, its balanced accuracy is only {judge.estimate_as_set:.0%}."
    rivals = [each for each in others if each.is_within_budget and not each.is_constant]
    if judge is first and rivals:
        tied = [each.judge for each in rivals if not each.is_behind_first]
        ahead = f"It is clearly ahead of {rivals[0].judge if len(rivals) == 1 else 'the others'}."
        yield f"The data cannot tell it apart from {join_names(tied)}." if tied else ahead
    candidates = [each for each in ranking.judges if not each.judge.startswith("overlap:")]
    if candidates and (baseline := ranking.baseline):
        overlap = (
            f"word overlap ({baseline.judge}), which needs no model and has {baseline.estimate:.0%}"
        )
        if winners := [each.judge for each in candidates if each.beats_overlap]:
            who = "It beats" if judge.judge in winners else f"Only {join_names(winners)} can beat"
            yield f"{who} {overlap}."
        else:
            yield f"No judge is shown to beat {overlap}. Overlap is blind to a swapped word, though."


def _describe_rate(report: Report) -> Iterator[str]:
    if rate := report.audit.ranking.hallucination_rate:
        yield f"Going by the labels, {_format_range(rate, '%')} of the {report.noun}s are unfaithful."


def _list_cautions(report: Report, model: LabelModel) -> Iterator[str]:
    log, noun = model.log, report.noun
    labels = log.labels[np.isfinite(log.labels)]
    flagged = [each.flagged for each in report.audit.ranking.judges[:1] if not model.is_fitted]
    if not len(labels):
        yield (
            f"No {noun} has a label, so these are estimates, and the ranges hold the method's own error. "
            f"The share of unfaithful {noun}s cannot be known, and if it is low the threshold is too strict."
        )
    elif len(set(labels)) == 1:
        has, lacks = ("unfaithful", "false alarms") if labels[0] else ("faithful", "missed errors")
        yield (
            f"Every label says {has} ({len(labels):,} of them), so they show nothing of {lacks}, and "
            "give no kappa, F1 or AUC."
        )
    elif len(labels) < log.size:
        picked = (
            ""
            if log.is_reviewed
            else f", which holds if those {noun}s were not picked for how they read"
        )
        yield (
            f"{len(labels):,} of the {log.size:,} {noun}s have a label. The estimates combine those "
            f"with the judges' scores on the rest{picked}."
        )
    if (
        max([model.risks.mean(), *flagged]) > _MOSTLY
        and log.size >= MIN_ANSWERS
        and len(labels) < log.size
    ):
        seem = (
            "are unfaithful" if model.is_fitted else "seem unfaithful, or the judges are all strict"
        )
        yield (
            f"Most {noun}s {seem}. Few good ones are left to count false alarms on, and a strict "
            "judge looks like an accurate one. Check that each row has its whole evidence."
        )
    if (
        model.trust_in_overlap < 0.5
        and len(labels) < MIN_ANSWERS
        and model.risks.sum() >= SMALL_CELL
    ):
        yield (
            f"Word overlap and the judges doubt different {noun}s here, so they cannot both be seeing "
            "the real errors. The estimates side with the judges, and labels would settle it."
        )
    if model.stand_ins.sum() > SMALL_CELL / 2:
        yield (
            f"Few {noun}s here seem unfaithful, so the share of errors caught rests on errors that "
            "were made for the test. Real ones may be harder."
        )
    if len(log.attacks) < SMALL_CELL and len(labels) < MIN_ANSWERS:
        yield "Almost no error could be made in them, so the ranking rests on word overlap, and favours it."
    if (apart := report.run["claims_without_statement"]) > log.size:
        yield f"Most of the log, {apart:,} {noun}s, makes no statement to judge, and counts for nothing here."
    ranked = {each.judge: each for each in report.audit.ranking.judges}
    if constant := [name for name, each in ranked.items() if each.is_constant]:
        yield f"Nothing can be concluded about {join_names(constant)}: every score or verdict is the same."
    if silent := [name for name in report.judges if _is_often_silent(report, name)]:
        missing = f"over {MAX_UNANSWERED_SHARE:.0%} of the verdicts are missing"
        yield f"{join_names(silent)} cannot be recommended: {missing}."


def _list_steps(report: Report, model: LabelModel, judge: RankedJudge | None) -> Iterator[Step]:
    known, size = int(np.isfinite(model.log.labels).sum()), model.log.size
    if size < MIN_ANSWERS:
        yield Step(
            f"Run it again on more {report.noun}s: at least {MIN_ANSWERS}, and best 200 or more."
        )
    elif known < size:
        wanted = min(MIN_ANSWERS, size - known)
        gain = "That sets the threshold better, and gives the share that is unfaithful."
        yield Step(
            f"Label {wanted} more to narrow the ranges."
            if known
            else f"Label {wanted} {report.noun}s. {gain}",
            f"adversem review export RUN --originals {wanted} --out sheet.xlsx",
        )
    if judge:
        yield Step("Save the judge with its threshold.", "adversem choose RUN --out judge.yaml")
        yield Step(
            f"Check new {report.noun}s with it, by hand or in CI.",
            "adversem check FILE --judge judge.yaml",
        )
    if judge and judge.threshold is not None and not report.false_alarms:
        yield Step(
            "If false alarms cost you more than misses, set a budget for them.",
            "adversem report RUN --false-alarms 5%",
        )


def fill_in_run(command: str, location: str) -> str:
    """Return a step's *command* for the run at *location*."""
    return command.replace(" RUN ", f" {shlex.quote(location)} ", 1)
