"""What an audit cannot conclude, in plain words."""

from collections.abc import Iterator

import numpy as np

from adversem_core.analysis.label_model import LabelModel
from adversem_core.analysis.rates import MAX_UNANSWERED_SHARE, SMALL_CELL
from adversem_core.report.content import Report
from adversem_core.text.formatting import join_names

#: With fewer answers no judge is recommended. As many labels are asked for.
MIN_ANSWERS = 30
_MOSTLY = 0.65


def list_cautions(report: Report, model: LabelModel) -> Iterator[str]:
    """Yield the limits of the ranking that come from the labels, the log and the judges."""
    yield from _describe_labels(model, report.noun)
    ranked = report.audit.ranking.judges
    if any(not each.is_constant for each in ranked):
        yield from _describe_log(report, model)
    if no_better := [each.judge for each in ranked if each.beats_base is False]:
        yield (
            f"Training gave no clear gain: {join_names(no_better)} did no better than base here, and "
            "cannot be recommended."
        )
    if (apart := report.run["claims_without_statement"]) > model.log.size:
        yield f"Most of the log, {apart:,} {report.noun}s, makes no statement, and counts for nothing here."
    if constant := [each.judge for each in ranked if each.is_constant]:
        yield f"Nothing can be concluded about {join_names(constant)}: every score or verdict is the same."
    if silent := [name for name in report.judges if is_often_silent(report, name)]:
        missing = f"over {MAX_UNANSWERED_SHARE:.0%} of the verdicts are missing"
        yield f"{join_names(silent)} cannot be recommended: {missing}."


def is_often_silent(report: Report, judge: str) -> bool:
    """Tell whether *judge* left too much unanswered to be recommended."""
    unanswered = report.conduct[judge].unanswered
    return bool(unanswered and unanswered.share > MAX_UNANSWERED_SHARE)


def _describe_labels(model: LabelModel, noun: str) -> Iterator[str]:
    log = model.log
    if not len(labels := log.labels[np.isfinite(log.labels)]):
        yield (
            f"No {noun} has a label, so these are rough estimates. They assume that about "
            f"{model.risks.mean():.0%} of the {noun}s are unfaithful. If far fewer are, the threshold "
            "flags too much, and if far more, too little."
        )
    elif len(set(labels)) == 1:
        has, lacks = ("unfaithful", "false alarms") if labels[0] else ("faithful", "missed errors")
        yield (
            f"Every label says {has} ({len(labels):,} of them), so they show nothing of {lacks}, and "
            "give no kappa, F1 or AUC."
        )
    elif len(labels) < log.size:
        picked = "" if log.is_reviewed else ", and assume that the labelled ones are typical"
        yield (
            f"{len(labels):,} of the {log.size:,} {noun}s have a label. The estimates combine those "
            f"with the judges' scores on the rest{picked}."
        )


def _describe_log(report: Report, model: LabelModel) -> Iterator[str]:
    log, noun = model.log, report.noun
    if model.rests_on_made_errors:
        yield (
            f"Few {noun}s here seem unfaithful, so the share of errors caught rests on errors that "
            "were made for the test. Real ones may be harder."
        )
    if log.size < MIN_ANSWERS or np.isfinite(log.labels).all():
        return
    varied = [each.judge for each in report.audit.ranking.judges if not each.is_constant]
    strict = [name for name in varied if log.flags[name][: log.size].mean() > _MOSTLY]
    if model.risks.mean() > _MOSTLY:
        yield (
            f"Most {noun}s {'are' if model.is_fitted else 'seem'} unfaithful, which leaves few good "
            "ones to count false alarms on. Check that each row has its whole evidence."
        )
    if model.is_fitted and np.isfinite(log.labels).sum() >= SMALL_CELL:
        return
    if stacked := [n for n in varied if report.judges[n].get("architecture") == "stacked"]:
        yield (
            f"{join_names(stacked)} learnt from made errors and word overlap, as these estimates do, so "
            "may be overrated. Labels would settle it."
        )
    if strict:
        yield (
            f"Most {noun}s are flagged by {join_names(strict)}, as set now. That is taken for "
            f"strictness. If most {noun}s really are unfaithful, the ranking underrates a strict judge."
        )
    if len(log.attacks) < SMALL_CELL:
        yield f"Almost no error could be made in the {noun}s, so the ranking rests on word overlap."
    elif model.trust_in_overlap is None:
        yield (
            "The estimates lean on word overlap, and no judge here is good enough, and different "
            f"enough, to check it. On freely worded {noun}s overlap can be no better than chance."
        )
    elif model.trust_in_overlap < 0.5 and not model.rests_on_made_errors:
        yield (
            f"Word overlap and the judges doubt different {noun}s here, so they cannot both be seeing "
            "the real errors. The estimates side with the judges, and labels would settle it."
        )
