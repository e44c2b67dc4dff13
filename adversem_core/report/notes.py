"""What a reader must know before quoting a report's figures. No note quotes a claim."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from adversem_core.analysis.trials import Part, judge_merges, labelled
from adversem_core.labels import Label
from adversem_core.llm.tokens import dollars
from adversem_core.report.content import Report
from adversem_core.report.tables import shortened
from adversem_core.text.counting import counted

_ON_PARTS = {
    Part.SELECTED: "A label given for a dataset's own evidence may not hold for text that was "
    "selected or fetched, so claims with such evidence are never pooled with others.",
    Part.UNLABELLED: "With no labels, only a contradiction shows an error. A judge can be "
    "consistent and wrong, so these rates do not rank judges by accuracy.",
    Part.MADE: "The claims made from the contexts are their own sentences, so all are supported and "
    "they are easier than real ones. They are never pooled with others.",
}


def notes_on(report: Report) -> Iterator[str]:
    stages = report.manifest.stages
    ingest, generate, evaluate = (stages[s] for s in ("ingest", "generate", "evaluate"))
    if ingest.details.get("is_sample"):
        yield "The claims are the bundled sample, which is model-written and model-labelled."
    for kind, count in ingest.details.get("reviewed", {}).items():
        labels = counted(count, "claim has its label", "claims have their labels")
        yield f"{labels} from a review by a {kind}, not from the dataset."
    yield from (_ON_PARTS[part] for part in report.trials if part in _ON_PARTS)
    if failed := generate.counts.get("failed"):
        lost = counted(failed, "variant")
        yield f"Errors stopped {lost} from being made. Running generate again retries them."
    if per_attack := evaluate.details.get("per_attack"):
        most = counted(per_attack, "variant")
        yield f"Only a sample was judged: up to {most} of each attack, and their claims."
    if evaluate.details.get("dev_left_out"):
        yield "The dev split is left out, since a threshold was chosen on it."
    if evaluate.details.get("unexplained"):
        yield (
            "What the judges looked at is not shown, as the explain extra was missing. Install it "
            "(pip install captum), and evaluate again."
        )
    if report.data_merges_labels:
        yield "The data merges REFUTES and NOT_ENOUGH_INFO, so support is scored against the rest."
    for name in report.judges:
        yield from _on_judge(report, name)
    if generate.details.get("is_papers_method") or generate.details["backend"] == "direct":
        yield "No graph check confirmed these variants' relations, so none of their labels is sound."
    if report.scored_parts and not report.guesses:
        yield "The labelled claims are in too few families to cross-validate a claim-only judge."
    yield from _on_calls(report.llm_usage)
    yield from _on_undecided(report)


def _on_judge(report: Report, name: str) -> Iterator[str]:
    ingest, generate = (report.manifest.stages[stage] for stage in ("ingest", "generate"))
    judge, conduct = report.judges[name], report.conduct[name]
    if judge_merges(conduct.verdicts) and not report.data_merges_labels:
        who = "every judge" if len(report.judges) > 1 else "it"
        yield f"{name} merges REFUTES and NOT_ENOUGH_INFO, so {who} is scored on support against the rest."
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
            f"often because {shortened(next(iter(reasons)))}. Its figures are of the rest."
        )
    if conduct.evidence_cut:
        yield f"The evidence of {counted(conduct.evidence_cut, 'sentence')} was cut to fit {name}."


def _on_calls(usage: Sequence[dict[str, Any]]) -> Iterator[str]:
    for model, dropped in {row["model"]: row["parameters_dropped"] for row in usage}.items():
        if dropped:
            yield f"{model} refused {' and '.join(dropped)}, so its calls went without."
    if cut := sum(row["cut_prompts"] for row in usage):
        calls = counted(cut, "call")
        yield f"For {calls} the server counted far fewer tokens than were sent. It may have cut them."
    if unconfirmed := sum(row["unconfirmed_usd"] for row in usage):
        yield f"Calls whose end is not known may have cost up to {dollars(unconfirmed)} more."


def _on_undecided(report: Report) -> Iterator[str]:
    sound = (trial for trials in report.trials.values() for trial in labelled(trials, "sound"))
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
