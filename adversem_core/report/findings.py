"""A report's findings and caveats in plain sentences. None quotes a claim, so all are safe to post."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from adversem_core.analysis.accuracy import CellKey, find_weakest
from adversem_core.analysis.figures import Figures
from adversem_core.analysis.rates import MAX_UNANSWERED_SHARE, Rate
from adversem_core.analysis.trials import (
    ALL_ATTACKS,
    NOT_ATTACKS,
    ORIGINAL,
    PART_NAMES,
    Part,
    has_two_way_verdicts,
    select_labelled,
)
from adversem_core.labels import Label
from adversem_core.llm.calls import format_dollars
from adversem_core.report.content import Report
from adversem_core.report.tables import format_percent, shorten_text
from adversem_core.text.formatting import format_count, join_names

_VARIANTS = {"sound": "sound variants", "all": "variants labelled by convention"}
_PART_NOTES = {
    Part.SELECTED: "A label given for a dataset's own evidence may not hold for text that was "
    "selected or fetched, so claims with such evidence are never pooled with others.",
    Part.UNLABELLED: "With no labels, accuracy is known only on variants whose label is sure whatever "
    "their claim's is. Most are unsupported copies of the log's answers, which a judge gets right "
    "merely by flagging those answers, so this accuracy does not rank judges. On other variants "
    "only a contradiction shows an error, and a judge can be consistent and wrong.",
    Part.MADE: "The claims made from the contexts are their own sentences, so all are supported and "
    "they are easier than real ones. They are never pooled with others.",
}


@dataclass(frozen=True, slots=True)
class Finding:
    """One result in words. Its *subject* is shown in bold, followed by the *rest*."""

    subject: str
    rest: str
    is_warning: bool = False

    def __str__(self) -> str:
        return f"{self.subject} {self.rest}"


def list_findings(report: Report) -> Iterator[Finding]:
    """Yield the main results: warnings, a summary of each judge, the most robust, and label leaks."""
    for judge in report.judges:
        yield from _list_warnings(report, judge)
    for judge in report.judges:
        if sentences := list(_describe_judge(report, judge)):
            yield Finding(judge, " It ".join(sentences))
    for figures in report.scored_parts[:1]:
        # A judge that flags every real answer is right on every copy with an error in it.
        if figures.part is not Part.UNLABELLED:
            yield from _find_most_robust(report, figures)
            yield from _compare_with_overlap(figures)
        yield from _find_label_leaks(figures)


def _list_warnings(report: Report, judge: str) -> Iterator[Finding]:
    conduct = report.conduct[judge]
    if habit := conduct.always_says:
        does = "never supports a claim" if len(conduct.verdicts) > 1 else f"always says {habit}"
        rest = f"{does}, so its figures show nothing of how it reads. Check how it is set up."
        yield Finding(judge, rest, is_warning=True)
    if conduct.unanswered and conduct.unanswered.share > MAX_UNANSWERED_SHARE:
        rest = f"left {_format_rate(conduct.unanswered)} sentences unanswered. Its figures are of the rest."
        yield Finding(judge, rest, is_warning=True)


def _describe_judge(report: Report, judge: str) -> Iterator[str]:
    """Yield sentences about *judge*, each without its subject."""
    for figures in report.parts:
        if figures.part is Part.UNLABELLED:
            yield from _describe_alarms(report, judge) if figures.results else ()
            yield from _describe_contradictions(figures, judge)
        yield from _describe_accuracy(report, figures, judge)
        if figures.results and figures is report.scored_parts[0]:
            yield from _describe_weaknesses(figures, judge)
    if noise := report.conduct[judge].noise_floor:
        changes = _format_rate(noise) if noise.count else f"none of {noise.n:,}"
        yield f"changes its answer on {changes} sentences when merely asked again."


def _describe_alarms(report: Report, judge: str) -> Iterator[str]:
    """Say how much of a log a judge flags, since that alone makes it right on the copies with errors."""
    own = [t for t in report.trials[Part.UNLABELLED] if t.judge == judge and t.is_answered]
    passed = [t.verdict is Label.SUPPORTS for t in own if not t.variant]
    missed = [
        t.verdict is Label.SUPPORTS
        for t in select_labelled(own, "sound")
        if t.label is not Label.SUPPORTS and t.original and t.original.verdict is Label.SUPPORTS
    ]
    if passed:
        sentence = (
            f"flags {passed.count(False):,} of {format_count(len(passed), 'answer')} as they are"
        )
        more = f", and misses {sum(missed):,} of the {len(missed):,} errors made in those that it passes"
        yield f"{sentence}{more if missed else ''}."


def _describe_accuracy(report: Report, figures: Figures, judge: str) -> Iterator[str]:
    results, basis = figures.results_by_cell, figures.surest_basis
    names = {
        ORIGINAL: "original claims" if report.is_plain else PART_NAMES[figures.part],
        ALL_ATTACKS: _VARIANTS[basis] + ("" if report.is_plain else " of them"),
    }
    if figures.part is Part.UNLABELLED:  # they have no accuracy of their own for "them" to follow
        names[ALL_ATTACKS] = f"{_VARIANTS[basis]} of {PART_NAMES[figures.part]}"
    if shares := [
        f"{_format_rate(result.answered)} {name}"
        for attack, name in names.items()
        if (result := results.get(CellKey(judge, attack, basis))) and result.answered
    ]:
        yield f"is right on {' and '.join(shares)}."


def _describe_weaknesses(figures: Figures, judge: str) -> Iterator[str]:
    basis = figures.surest_basis
    pooled = figures.measures_by_cell.get(CellKey(judge, ALL_ATTACKS, basis))
    clauses = []
    if pooled and (success := pooled.attack_success) and not success.is_small:
        clauses.append(
            f"is fooled by {format_percent(success.share)}% of the variants whose claim it got right"
            + _mention_unanswered(pooled.unanswered)
        )
    if worst := find_weakest(r for r in figures.results if (r.judge, r.basis) == (judge, basis)):
        attack, rate = worst
        clauses.append(
            f"does worst on {attack}, with {rate.count:,} of {rate.n:,} right"
            + _mention_unanswered(
                figures.measures_by_cell[CellKey(judge, attack, basis)].unanswered
            )
        )
    if clauses:
        yield f"{', and '.join(clauses)}."
    for bias in figures.not_bias:
        if (bias.judge, bias.side, bias.is_biased) == (judge, "claim", True):
            assert bias.supported_with and bias.supported_without
            yield (
                f"accepts {_format_rate(bias.supported_with)} supported sentences that hold “not”, "
                f"against {format_percent(bias.supported_without.share)}% of the others."
            )
    if pooled and (support := pooled.false_support) and (refusal := pooled.false_refusal):
        rates = f"{format_percent(support.share)}% false support, "
        rates += f"{format_percent(refusal.share)}% false refusal"
        if support.low > refusal.high or refusal.low > support.high:
            yield f"leans towards {'believing' if support.share > refusal.share else 'refusing'}: {rates}."


def _describe_contradictions(figures: Figures, judge: str) -> Iterator[str]:
    rates = {each.attack: each.rate for each in figures.contradictions if each.judge == judge}
    if ALL_ATTACKS not in rates:
        yield "could not be checked on the claims with no label: it answered no pair whose relation is known."
        return
    sentence = (
        f"contradicts itself on {_format_rate(rates[ALL_ATTACKS])} variants of claims with no label"
    )
    attacks = [a for a, rate in rates.items() if a not in NOT_ATTACKS and not rate.is_small]
    worst = max(attacks, key=lambda attack: rates[attack].share, default=None)
    if worst and rates[worst].count:
        sentence += f", most on {worst}, with {rates[worst].count:,} of {rates[worst].n:,}"
    yield f"{sentence}."


def _find_most_robust(report: Report, figures: Figures) -> Iterator[Finding]:
    basis = figures.surest_basis
    shares = {
        result.judge: result.answered.share
        for result in figures.overall
        if result.basis == basis and result.answered
        if not report.conduct[result.judge].always_says
    }
    leaders = sorted(shares, key=lambda judge: -shares[judge])[:2]
    for pair in figures.comparisons:
        is_pooled = (pair.attack, pair.basis) == (ALL_ATTACKS, basis)
        if is_pooled and {pair.first, pair.second} == set(leaders):
            gap = f"{100 * abs(pair.paired.difference):.1f} points on {_VARIANTS[basis]}"
            asked = figures.results_by_cell[CellKey(pair.first, ALL_ATTACKS, basis)].n
            if pair.paired.n < asked:
                gap += f" that both answered ({pair.paired.n:,} of {asked:,})"
            if pair.is_significant:
                # Their own accuracies may be on different sentences, so the paired one decides.
                ahead, behind = (pair.first, pair.second)[
                    :: 1 if pair.paired.difference < 0 else -1
                ]
                rest = f"is {ahead}, ahead of {behind} by a significant {gap}."
                yield Finding("The most robust", rest)
            else:
                rest = f"is clearly the most robust: {' and '.join(leaders)} lead, and differ by {gap}."
                yield Finding("No judge", rest)


def _compare_with_overlap(figures: Figures) -> Iterator[Finding]:
    """Compare on the dataset's own claims if it can, with the better of the baselines."""
    attack = ORIGINAL if any(each.attack == ORIGINAL for each in figures.baselines) else ALL_ATTACKS
    rows = [each for each in figures.baselines if each.attack == attack]
    if not (best := max(rows, key=lambda each: each.baseline_accuracy, default=None)):
        return
    own = (e for e in rows if e.baseline == best.baseline and not e.judge.startswith("overlap:"))
    verdicts = [
        f"{each.judge}, at {format_percent(each.judge_accuracy)}%, "
        + ("beats it" if each.low > 0 else "is worse" if each.high < 0 else "is not clearly better")
        for each in own
    ]
    on = "the original claims" if attack == ORIGINAL else "the sound variants"
    rest = f"has a balanced accuracy of {format_percent(best.baseline_accuracy)}% on {on}"
    yield Finding("Word overlap alone", f"{'; '.join([rest, *verdicts])}.")


def _find_label_leaks(figures: Figures) -> Iterator[Finding]:
    if names := [
        each.attack
        for each in figures.claim_only
        if each.gives_label_away and each.basis == figures.surest_basis
        if each.attack not in NOT_ATTACKS
    ]:
        rest = f"gives the label away in {join_names(names)}, so a good score there proves little."
        yield Finding("The wording alone", rest)


def _mention_unanswered(rate: Rate | None) -> str:
    return (
        f" ({format_percent(rate.share)}% of those asked were unanswered)"
        if rate and rate.count
        else ""
    )


def _format_rate(rate: Rate) -> str:
    return f"{format_percent(rate.share)}% of {rate.n:,}"


def list_notes(report: Report) -> Iterator[str]:
    """Yield the caveats that a reader must know before quoting the report's figures."""
    stages = report.manifest.stages
    ingest, generate, evaluate = (stages[s] for s in ("ingest", "generate", "evaluate"))
    if ingest.details.get("is_sample"):
        yield "The claims are the bundled sample, which is model-written and model-labelled."
    for kind, count in ingest.details.get("reviewed", {}).items():
        labels = format_count(count, "claim has its label", "claims have their labels")
        yield f"{labels} from a review by a {kind}, not from the dataset."
    yield from (_PART_NOTES[part] for part in report.trials if part in _PART_NOTES)
    if failed := generate.counts.get("failed"):
        lost = format_count(failed, "variant")
        yield f"Errors stopped {lost} from being made. Running generate again retries them."
    if apart := evaluate.counts.get("without_statement"):
        yield (
            f"{format_count(apart, 'answer makes', 'answers make')} no statement, as a refusal or a "
            "piece of code makes none. No judge was asked about these, and no figure counts them; "
            "sentences/ says what each holds."
        )
    if isinstance(per_attack := evaluate.details.get("per_attack"), int):
        most = format_count(per_attack, "variant")
        yield f"Only a sample was judged: up to {most} of each attack, and their claims."
    elif left_out := evaluate.counts.get("variants_left_out"):
        yield (
            f"Every answer was judged, and the variants of a sample of them. --per-attack all judges the "
            f"other {format_count(left_out, 'variant')} too."
        )
    if evaluate.details.get("dev_left_out"):
        yield "The dev split is left out, since a threshold was chosen on it."
    if evaluate.details.get("unexplained"):
        yield (
            "What the judges looked at is not shown, as the explain extra was missing. Install it "
            "(pip install captum), and evaluate again."
        )
    if report.data_merges_labels:
        yield "The data merges REFUTES and NOT_ENOUGH_INFO, so verdicts are scored as supported or not."
    for name in report.judges:
        yield from _list_judge_notes(report, name)
    if generate.details.get("is_papers_method") or generate.details["backend"] == "direct":
        yield "No graph check confirmed these variants' relations, so none of their labels is sound."
    if report.scored_parts and not report.guesses:
        yield "The labelled claims are in too few families to cross-validate a claim-only judge."
    yield from _list_llm_notes(report.llm_usage)
    yield from _list_undecided_notes(report)


def _list_judge_notes(report: Report, name: str) -> Iterator[str]:
    ingest, generate = (report.manifest.stages[stage] for stage in ("ingest", "generate"))
    judge, conduct = report.judges[name], report.conduct[name]
    if has_two_way_verdicts(conduct.verdicts) and not report.data_merges_labels:
        who = "every judge" if len(report.judges) > 1 else "it"
        yield f"{name} merges REFUTES and NOT_ENOUGH_INFO, so {who} is scored as supported or not."
    lacking = judge.get("lacks_label")
    if lacking and any(each.get("lacks_label") != lacking for each in report.judges.values()):
        yield f"{name} never answers {lacking}, so every judge is scored as supported or not."
    if (checker := generate.inputs.get("entailment_model")) and judge.get("model_key") == checker:
        yield f"{name} is, or is built on, the model that checked the variants, which flatters it."
    if "fever" in str(judge.get("model")).lower() and ingest.details["format"] == "FEVER":
        yield f"Going by its name, {name} was trained on FEVER, which these claims come from."
    if judge.get("precision") == "bf16":
        yield f"{name} ran in bf16, so a verdict that was nearly a tie may differ in another run."
    if seen := judge.get("claims_seen_in_training"):
        yield f"{name} was trained on {seen:,} of the claims that it is tested on."
    if (check := judge.get("first_check")) and check["right"] < check["asked"]:
        yield f"In its first check, {name} was right on {check['right']} of {check['asked']} obvious pairs."
    if reasons := conduct.unanswered_reasons:
        yield (
            f"{name} left {sum(reasons.values()):,} of {conduct.asked:,} sentences unanswered, most "
            f"often because {shorten_text(next(iter(reasons)))}. Its figures are of the rest."
        )
    if conduct.evidence_cut and judge.get("by_sentence"):
        texts = format_count(conduct.evidence_cut, "claim or variant", "claims and variants")
        yield f"For {texts} with long evidence, {name} read the part that bears most on each statement."
    elif conduct.evidence_cut:
        yield f"The evidence of {format_count(conduct.evidence_cut, 'sentence')} was cut to fit {name}."


def _list_llm_notes(usage: Sequence[dict[str, Any]]) -> Iterator[str]:
    for model, dropped in {row["model"]: row["parameters_dropped"] for row in usage}.items():
        if dropped:
            yield f"{model} refused {' and '.join(dropped)}, so its calls went without."
    if cut := sum(row["cut_prompts"] for row in usage):
        calls = format_count(cut, "call")
        yield f"For {calls} the server counted far fewer tokens than were sent. It may have cut them."
    if unconfirmed := sum(row["unconfirmed_usd"] for row in usage):
        yield f"Calls whose end is not known may have cost up to {format_dollars(unconfirmed)} more."


def _list_undecided_notes(report: Report) -> Iterator[str]:
    sound = (
        trial for trials in report.trials.values() for trial in select_labelled(trials, "sound")
    )
    errors = [trial for trial in sound if trial.is_answered and not trial.is_correct]
    wrong = Counter(trial.judge for trial in errors)
    if undecided := Counter(t.judge for t in errors if t.verdict is Label.NOT_ENOUGH_INFO):
        shares = ", ".join(
            f"{n:,} of {wrong[judge]:,} by {judge}" for judge, n in undecided.items()
        )
        yield (
            "A verdict of NOT_ENOUGH_INFO is wrong where the label is another. Among the errors on "
            f"originals and sound variants, those are {shares}."
        )
