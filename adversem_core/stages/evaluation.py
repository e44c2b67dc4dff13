"""The evaluate stage: each judge's verdict on each claim of a split, and on its kept variants."""

import time
from collections.abc import Sequence
from dataclasses import asdict, replace

from adversem_core.config.settings import Settings, with_section
from adversem_core.evaluation import predict
from adversem_core.evaluation.eval_set import EvalSet, choose_test_split, list_find_items
from adversem_core.evaluation.load_judges import build_eval_set, load_run_judges
from adversem_core.evaluation.verdict_cache import (
    CachedJudge,
    choose_round_salt,
    finish_round,
    finish_round_on_error,
    open_verdict_cache,
)
from adversem_core.explain.explanations import explain_for_report, is_explainer_missing
from adversem_core.hashing import content_key, source_key
from adversem_core.imports import EXTRAS, format_install_command
from adversem_core.llm.calls import JUDGES_STEPS
from adversem_core.llm.engine import open_engine
from adversem_core.llm.ledger import describe_usage, sum_known_cost
from adversem_core.progress import log_progress
from adversem_core.records import Prediction
from adversem_core.stages.common import find_current_record, remember_settings
from adversem_core.store.manifest import StageRecord
from adversem_core.store.run import (
    CLAIMS,
    EXPLANATIONS,
    PREDICTIONS,
    SEARCH_PREDICTIONS,
    SENTENCE_PREDICTIONS,
    VARIANTS_WITHOUT_GRAPHS,
    RunFolder,
)
from adversem_core.text.formatting import format_count
from adversem_core.workers import Workers

#: The entries of a judge file that change the results, though not the judge's key.
_ENTRIES_OUTSIDE_JUDGE_KEY = {"threshold", "price_per_call", "remote", "by_sentence"}
_CODE = ("evaluation.predict", "judges.by_sentence", "amr.discourse", "text")


def evaluate(run: RunFolder, given: Settings, workers: Workers | None = None) -> StageRecord:
    """Ask each judge about the claims and variants, and publish the predictions."""
    with (
        run.store.lease(),
        finish_round_on_error(run, given),
        open_engine(given.llm, run.store) as engine,
    ):
        run.verify_if_frozen()
        remember_settings(run, given, "evaluate")
        started, generated = time.monotonic(), run.require_finished("generate")
        claims = list(run.read(CLAIMS))
        judges, cache_salt = (
            load_run_judges(run, given, engine, claims),
            choose_round_salt(run, given),
        )
        split = choose_test_split(claims, given, judges.values())
        settings = with_section(given, "evaluate", split=split)
        inputs = {name: judge.key for name, judge in judges.items()}
        is_unexplained = is_explainer_missing(judges.values(), settings)
        key = content_key(
            generated.key,
            [
                (name, inputs[name], judge.file.model_dump(include=_ENTRIES_OUTSIDE_JUDGE_KEY))
                for name, judge in judges.items()
            ],
            settings.evaluate.model_dump(exclude={"judges", "afresh"}),
            (settings.limit, settings.seed, settings.llm.model_dump(include={"prices"})),
            cache_salt if any(judge.may_vary for judge in judges.values()) else "",
            (is_unexplained, settings.generate.spacy_model),
            [source_key(f"adversem_core.{module}") for module in _CODE],
        )
        if record := find_current_record(run, "evaluate", key):
            finish_round(run)
            return record

        eval_set = build_eval_set(claims, run.read(VARIANTS_WITHOUT_GRAPHS), settings)
        cache, predictions, explanations, judge_details = open_verdict_cache(run), [], [], {}
        eval_set = replace(eval_set, finds=list_find_items(run, claims))
        by_sentence, on_finds = [], []
        for name, judge in judges.items():
            with judge:  # one model in memory at a time
                cached = CachedJudge(judge, cache, engine, workers)
                verdicts, on_statements, judge_details[name] = predict.evaluate_judge(
                    cached, eval_set, cache_salt
                )
                threshold = judge_details[name]["threshold"]
                on_finds += predict.ask_about_finds(
                    cached, eval_set.finds, eval_set.splitter, cache_salt, threshold
                )
                explanations += explain_for_report(run, judge, eval_set, verdicts, threshold)
            predictions += verdicts
            by_sentence += on_statements
        usage = engine.get_usage(lambda step: step in JUDGES_STEPS)
        details = {
            "split": split,
            "dev_left_out": bool(eval_set.dev) and split == "all",
            "per_attack": settings.evaluate.per_attack,
            "unexplained": is_unexplained,
            "judges": judge_details,
            "llm": list(map(asdict, usage)),
        }
        with run.replace_outputs("evaluate"):
            run.write(PREDICTIONS, predictions)
            run.write(SENTENCE_PREDICTIONS, by_sentence)
            run.write(EXPLANATIONS, explanations)
            if on_finds:
                run.write(SEARCH_PREDICTIONS, on_finds)
            record = StageRecord(
                key=key,
                inputs=inputs,
                counts=_count_predictions(eval_set, predictions),
                details=details,
                seconds=time.monotonic() - started,
                cost_usd=sum_known_cost(usage),
            )
            run.record("evaluate", record, given)
        finish_round(run)
    tested = record.counts["claims"]
    log_progress(
        f"evaluate: {', '.join(inputs)} on {format_count(tested, 'claim')} "
        f"and {format_count(len(eval_set.items) - tested, 'variant')}"
    )
    if apart := eval_set.without_statement:
        log_progress(
            f"  evaluate: {format_count(apart, 'answer')} left out, with no statement to judge"
        )
    if eval_set.variants_left_out and not settings.evaluate.per_attack:
        log_progress(
            f"  evaluate: the variants are a sample. To judge the other {eval_set.variants_left_out:,} "
            "too, give --per-attack all"
        )
    if details["dev_left_out"]:
        log_progress("  evaluate: the dev split is left out, as a threshold is chosen on it")
    if is_unexplained:
        log_progress(
            f"  evaluate: to shade verdicts in the report, run {format_install_command(*EXTRAS['explain'])}"
        )
    if usage:
        log_progress(f"  evaluate: {describe_usage(usage)}")
    return record


def _count_predictions(eval_set: EvalSet, predictions: Sequence[Prediction]) -> dict[str, int]:
    return {
        "claims": sum(item.variant is None for item in eval_set.items),
        "without_statement": eval_set.without_statement,
        "variants_left_out": eval_set.variants_left_out,
        "predictions": len(predictions),
        "unanswered": sum(prediction.prediction is None for prediction in predictions),
        "evidence_cut": sum(prediction.evidence_cut for prediction in predictions),
        "with_propositions_cut": sum(prediction.propositions_cut > 0 for prediction in predictions),
        "in_chunks": sum(prediction.chunks > 1 for prediction in predictions),
    }
