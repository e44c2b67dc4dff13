"""The report's first screen in plain words: which judge to use, what cannot be concluded, and what to do.

No sentence quotes the data, so all are safe to post.
"""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from adversem_core.analysis.audit import BlindSpot
from adversem_core.analysis.label_model import LabelModel
from adversem_core.analysis.ranking import RankedJudge
from adversem_core.analysis.rates import Estimate
from adversem_core.report.cautions import MIN_ANSWERS, is_often_silent, list_cautions
from adversem_core.report.content import Report
from adversem_core.report.tables import format_percent, format_threshold
from adversem_core.report.training import describe_labels
from adversem_core.text.formatting import format_count, join_names

_BLIND_SPOTS_SHOWN = 3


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
    #: What the share of errors caught is a share of.
    errors: str = ""


def advise(report: Report) -> Advice:
    """Recommend a judge if the audit allows it, or else say why it does not."""
    audit, noun = report.audit, report.noun
    if (model := audit.model) is None:
        why = f"no real {noun} was tested"
        if apart := report.run["claims_without_statement"]:
            why = f"none of the {format_count(apart, noun)} makes a statement, as a refusal makes none"
        test = "adversem run FILE --out runs/test --judge base hf:RUN/models/adversarial"
        steps = [Step("Test the trained judge on a log of real answers.", test)]
        return Advice(f"No judge can be ranked: {why}.", steps=steps * _has_trained(report))
    errors = "errors made for the test" if model.rests_on_made_errors else f"unfaithful {noun}s"
    judge, headline = _recommend(report, model)
    spots = [each for each in audit.blind_spots if judge and each.judge == judge.judge]
    return Advice(
        headline,
        judge,
        _describe_figures(judge, errors, noun) if judge else None,
        [
            *(_compare(report, judge) if judge else ()),
            *_describe_rate(report),
            *_describe_training(report),
        ],
        list(list_cautions(report, model)),
        spots[:_BLIND_SPOTS_SHOWN],
        list(_list_steps(report, model, judge)),
        errors,
    )


def _recommend(report: Report, model: LabelModel) -> tuple[RankedJudge | None, str]:
    ranked, size = report.audit.ranking.judges, model.log.size
    usable = [e for e in ranked if not e.is_constant and not is_often_silent(report, e.judge)]
    usable = [each for each in usable if each.beats_base is not False]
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
    scale = report.judges[judge.judge].get("scale")
    on = f" on its scale of {scale[0]:g} to {scale[1]:g}" if scale else ""
    return (
        judge,
        f"Use {judge.judge}, at a threshold of {format_threshold(judge.threshold, scale)}{on}.",
    )


def _format_budget(report: Report) -> str:
    return f"{100 * (report.false_alarms or 0):g}%"


def _format_range(figure: Estimate | RankedJudge, sign: str = "") -> str:
    ends = (f"{100 * each:.0f}" for each in (figure.low, figure.high))
    return f"{100 * figure.estimate:.0f}{sign} ({' to '.join(ends)})"


def _describe_figures(judge: RankedJudge, errors: str, noun: str) -> str:
    return (
        f"Of 100 {errors} it would catch about {_format_range(judge.catches)}, and of 100 "
        f"good {noun}s it would flag {_format_range(judge.false_alarms)}. That is a balanced accuracy "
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
    if judge.beats_base:
        (base,) = (each for each in ranking.judges if each.judge == "base")
        yield f"The model that it was trained from, base, reaches {base.estimate:.0%}."
    rivals = [each for each in others if each.is_within_budget and not each.is_constant]
    if judge is first and rivals:
        tied = [each.judge for each in rivals if not each.is_behind_first]
        ahead = f"It is clearly ahead of {rivals[0].judge if len(rivals) == 1 else 'the others'}."
        yield f"The data cannot tell it apart from {join_names(tied)}." if tied else ahead
    candidates = [each for each in ranking.judges if not each.judge.startswith("overlap:")]
    if not (candidates and (baseline := ranking.baseline)):
        return
    overlap = (
        f"word overlap ({baseline.judge}), which needs no model and reaches {baseline.estimate:.0%}"
    )
    if winners := [each.judge for each in candidates if each.beats_overlap]:
        yield f"{'It beats' if judge.judge in winners else f'Only {join_names(winners)} can beat'} {overlap}."
    elif judge in candidates:
        yield f"No judge is shown to beat {overlap}, though it is blind to a swapped word."
    else:
        yield "No judge is shown to beat word overlap, though it is blind to a swapped word."


def _describe_rate(report: Report) -> Iterator[str]:
    if rate := report.audit.ranking.hallucination_rate:
        yield f"Going by the labels, {_format_range(rate, '%')} of the {report.noun}s are unfaithful."


def _describe_training(report: Report) -> Iterator[str]:
    if (trained := report.manifest.stages.get("train")) and _has_trained(report):
        yield from filter(None, map(describe_labels, trained.details.values()))


def _list_steps(report: Report, model: LabelModel, judge: RankedJudge | None) -> Iterator[Step]:
    known, size, noun = int(np.isfinite(model.log.labels).sum()), model.log.size, report.noun
    wanted = min(MIN_ANSWERS, size - known)
    export = f"adversem review export RUN --originals {wanted} --out sheet{known or ''}.xlsx"
    if all(each.is_constant for each in report.audit.ranking.judges):
        return
    if size < MIN_ANSWERS:
        yield Step(f"Run it again on more {noun}s: at least {MIN_ANSWERS}, and best 200 or more.")
    elif known and wanted:
        yield Step(f"Label {wanted} more to narrow the ranges.", export)
    elif wanted:
        gain = "That corrects the threshold, and gives the share that is unfaithful."
        yield Step(f"Label {wanted} {noun}s. {gain}", export)
    if judge:
        yield Step("Save the judge with its threshold.", "adversem choose RUN --out judge.yaml")
        # Ten points under what this log passes, for the luck of another sample.
        floor = max(0, 5 * int(20 * (1 - judge.flagged)) - 10)
        yield Step(
            f"Check new {noun}s, and fail if clearly fewer pass than here.",
            f"adversem check FILE --judge judge.yaml --fail-under {floor}%",
        )
    if (
        noun == "answer"
        and size >= MIN_ANSWERS
        and not (_has_trained(report) or report.manifest.frozen)
    ):
        yield Step(
            "Train a judge on this log, which needs no labels, and test it beside these.",
            "adversem train RUN && adversem evaluate RUN",
        )
    if report.false_alarms:
        yield Step(
            "To lift the budget for false alarms:", "adversem report RUN --false-alarms 100%"
        )
    elif judge and judge.threshold is not None:
        yield Step(
            "If false alarms cost you more than misses, set a budget for them.",
            "adversem report RUN --false-alarms 10%",
        )


def _has_trained(report: Report) -> bool:
    return "adversarial" in report.judges


def fill_in_run(command: str, location: str) -> str:
    """Return a step's *command* for the run at *location*."""
    return re.sub(r"\bRUN\b", lambda _: shlex.quote(location), command)
