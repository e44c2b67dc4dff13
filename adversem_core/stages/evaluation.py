"""The evaluate stage: each judge's verdict on each claim of a split, and on its kept variants."""

import time
from collections.abc import Sequence
from dataclasses import asdict

from adversem_core.config.settings import Settings, with_section
from adversem_core.evaluation import predict
from adversem_core.evaluation.eval_set import Item, split_to_test
from adversem_core.evaluation.load_judges import exam_for, judges_of
from adversem_core.evaluation.verdict_cache import (
    Asker,
    finish_round,
    round_of_asking,
    verdict_cache,
)
from adversem_core.explain.runs import explanations_for_report, lacks_explainer
from adversem_core.extras import EXTRAS, install_line
from adversem_core.hashing import content_key, source_key
from adversem_core.llm.calls import JUDGES_STEPS
from adversem_core.llm.engine import open_engine
from adversem_core.llm.usage import known_cost, summary
from adversem_core.progress import tell
from adversem_core.records import Prediction
from adversem_core.stages.common import remember_settings, unchanged
from adversem_core.store.manifest import StageRecord
from adversem_core.store.run import CLAIMS, EXPLANATIONS, PREDICTIONS, VARIANTS_WITHOUT_GRAPHS, Run
from adversem_core.text.counting import counted
from adversem_core.workers import Workers

#: The entries of a judge file that change the results, though not the judge's key.
_BESIDE_THE_KEY = {"threshold", "price_per_call", "remote"}


def evaluate(run: Run, given: Settings, workers: Workers | None = None) -> StageRecord:
    with run.store.lease(), open_engine(given.llm, run.store) as engine:
        run.verify_if_frozen()
        remember_settings(run, given, "evaluate")
        started, generated = time.monotonic(), run.finished("generate")
        claims = list(run.read(CLAIMS))
        judges, asking = judges_of(run, given, engine, claims), round_of_asking(run, given)
        split = split_to_test(claims, given, judges.values())
        settings = with_section(given, "evaluate", split=split)
        inputs = {name: judge.key for name, judge in judges.items()}
        is_unexplained = lacks_explainer(judges.values(), settings)
        key = content_key(
            generated.key,
            [
                (name, inputs[name], judge.file.model_dump(include=_BESIDE_THE_KEY))
                for name, judge in judges.items()
            ],
            settings.evaluate.model_dump(exclude={"judges", "afresh"}),
            (settings.limit, settings.seed, settings.llm.model_dump(include={"prices"})),
            asking if any(judge.may_vary for judge in judges.values()) else "",
            (is_unexplained, source_key(predict.__name__)),
        )
        if record := unchanged(run, "evaluate", key):
            finish_round(run)
            return record

        exam = exam_for(claims, run.read(VARIANTS_WITHOUT_GRAPHS), settings)
        cache, predictions, explanations, described = verdict_cache(run), [], [], {}
        for name, judge in judges.items():
            with judge:  # one model in memory at a time
                made, described[name] = predict.examine(
                    Asker(judge, cache, engine, workers), exam, asking
                )
                threshold = described[name]["threshold"]
                explanations += explanations_for_report(run, judge, exam, made, threshold)
            predictions += made
        usage = engine.usage(lambda step: step in JUDGES_STEPS)
        details = {
            "split": split,
            "dev_left_out": bool(exam.dev) and split == "all",
            "per_attack": settings.evaluate.per_attack,
            "unexplained": is_unexplained,
            "judges": described,
            "llm": list(map(asdict, usage)),
        }
        with run.replacing("evaluate"):
            run.write(PREDICTIONS, predictions)
            run.write(EXPLANATIONS, explanations)
            record = StageRecord(
                key=key,
                inputs=inputs,
                counts=_counts(exam.items, predictions),
                details=details,
                seconds=time.monotonic() - started,
                cost_usd=known_cost(usage),
            )
            run.record("evaluate", record, given)
        finish_round(run)
    tested = record.counts["claims"]
    tell(
        f"evaluate: {', '.join(inputs)} on {counted(tested, 'claim')} "
        f"and {counted(len(exam.items) - tested, 'variant')}"
    )
    if details["dev_left_out"]:
        tell("  evaluate: the dev split is left out, as a threshold is chosen on it")
    if is_unexplained:
        tell(f"  evaluate: to shade verdicts in the report, run {install_line(*EXTRAS['explain'])}")
    if usage:
        tell(f"  evaluate: {summary(usage)}")
    return record


def _counts(items: Sequence[Item], predictions: Sequence[Prediction]) -> dict[str, int]:
    return {
        "claims": sum(item.variant is None for item in items),
        "predictions": len(predictions),
        "unanswered": sum(prediction.prediction is None for prediction in predictions),
        "evidence_cut": sum(prediction.evidence_cut for prediction in predictions),
        "with_propositions_cut": sum(prediction.propositions_cut > 0 for prediction in predictions),
        "in_chunks": sum(prediction.chunks > 1 for prediction in predictions),
    }
