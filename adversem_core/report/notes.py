"""What a reader must know before quoting a report's figures."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from adversem_core.analysis.trials import Trial
from adversem_core.labels import Label
from adversem_core.llm.tokens import dollars
from adversem_core.store.manifest import Manifest


def notes_on(
    manifest: Manifest, trials: Sequence[Trial], data_merges_labels: bool
) -> Iterator[str]:
    ingest, generate, evaluate = (manifest.stages[s] for s in ("ingest", "generate", "evaluate"))
    if ingest.details.get("is_sample"):
        yield "The claims are the bundled sample, which is model-written and model-labelled."
    if failed := generate.counts.get("failed"):
        yield f"Errors stopped {failed:,} variants from being made. Running generate again retries them."
    if data_merges_labels:
        yield "The data merges REFUTES and NOT_ENOUGH_INFO, so support is scored against the rest."
    for name, judge in evaluate.details["judges"].items():
        if Label.NOT_SUPPORTED in judge["labels"]:
            yield f"{name} merges REFUTES and NOT_ENOUGH_INFO, so it is scored on support against the rest."
        if judge["model_key"] == generate.inputs.get("entailment_model"):
            yield f"{name} is, or is built on, the model that checked the variants, which flatters it."
        if "fever" in judge["model"].lower() and ingest.details["format"] == "FEVER":
            yield f"Going by its name, {name} was trained on FEVER, which these claims come from."
        if seen := judge.get("claims_seen_in_training"):
            yield f"{name} was trained on {seen:,} of the claims that it is tested on."
    if generate.details.get("is_papers_method") or generate.details["backend"] == "direct":
        yield "No graph check confirmed these variants' relations, so none of their labels is sound."
    yield from _on_calls([*generate.details.get("llm", ()), *evaluate.details.get("llm", ())])
    yield from _on_answers(trials)


def _on_calls(usage: Sequence[dict[str, Any]]) -> Iterator[str]:
    for model, dropped in {row["model"]: row["parameters_dropped"] for row in usage}.items():
        if dropped:
            yield f"{model} refused {' and '.join(dropped)}, so its calls went without."
    if cut := sum(row["cut_prompts"] for row in usage):
        yield f"For {cut:,} calls the server counted far fewer tokens than were sent. It may have cut them."
    if unconfirmed := sum(row["unconfirmed_usd"] for row in usage):
        yield f"Calls whose end is not known may have cost up to {dollars(unconfirmed)} more."


def _on_answers(trials: Sequence[Trial]) -> Iterator[str]:
    sound = [trial for trial in trials if trial.is_sound]
    wrong = Counter(trial.prediction.judge for trial in sound if not trial.is_correct)
    undecided = Counter(
        trial.prediction.judge
        for trial in sound
        if not trial.is_correct and trial.prediction.prediction is Label.NOT_ENOUGH_INFO
    )
    if undecided:
        shares = ", ".join(
            f"{n:,} of {wrong[judge]:,} by {judge}" for judge, n in undecided.items()
        )
        yield (
            "A verdict of NOT_ENOUGH_INFO is wrong where the label is another. Among the errors on "
            f"originals and sound variants, those are {shares}."
        )
    for judge, count in Counter(
        t.prediction.judge for t in trials if not t.prediction.prediction
    ).items():
        yield f"{judge} left {count:,} sentences unanswered. They count as wrong."
    for judge, count in Counter(
        t.prediction.judge for t in trials if t.prediction.evidence_cut
    ).items():
        yield f"The evidence of {count:,} sentences was cut to fit {judge}."
