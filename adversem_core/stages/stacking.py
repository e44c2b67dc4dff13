"""The train stage's work for a stacked judge: what it learns from, and what is said of the result."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from adversem_core.amr.discourse import load_splitter
from adversem_core.config.settings import Settings
from adversem_core.models.model_files import ModelFiles
from adversem_core.progress import log_progress
from adversem_core.records import Claim, Split, Variant
from adversem_core.report.training import describe_examples, describe_labels
from adversem_core.store.run import CLAIMS, SENTENCES, RunFolder
from adversem_core.subsets import get_row_id, sample_to_limit
from adversem_core.text.formatting import format_count
from adversem_core.training.mixes import list_names, require_train_apart, sample_families
from adversem_core.training.stacking.examples import Example, ExampleBuilder
from adversem_core.training.stacking.holdout import HeldOutText, require_enough_documents
from adversem_core.training.stacking.job import StackingJob, require_enough_errors

_LEFT_OUT = {
    "statements_resting_on_test": ("statement", "resting on a document of the test split"),
    "rows_too_long": ("example", "too long for the model"),
}


def select_answers(claims: Sequence[Claim], settings: Settings) -> list[Claim]:
    """Return the answers to train on, within `limit` and `train.share`, or raise if they are too few."""
    require_train_apart(claims)
    rows = [c for c in claims if c.split is Split.TRAIN and c.is_row and c.statements != 0]
    sample = sample_to_limit(rows, settings, get_row_id)
    chosen = sample_families(sample, settings.train.share, settings.training_seed)
    require_enough_documents(chosen, HeldOutText(claims))
    return chosen


def build_examples(
    run: RunFolder, settings: Settings, variants: Iterable[Variant]
) -> tuple[list[Example], int]:
    """Return the run's examples, and how many statements were left out for resting on a test document."""
    claims, barred = list(run.read(CLAIMS)), set(settings.train.leave_out)
    answers, splitter = (
        select_answers(claims, settings),
        load_splitter(settings.generate.spacy_model),
    )
    builder = ExampleBuilder(splitter, HeldOutText(claims), settings.training_seed)
    wanted = (v for v in variants if barred.isdisjoint(list_names(v)))
    examples = builder.from_answers(answers, run.read_if_stored(SENTENCES))
    return examples + builder.from_variants(answers, wanted), builder.resting_on_test


def plan_stacking(
    run: RunFolder, settings: Settings, base: ModelFiles, key: str, variants: Iterable[Variant]
) -> Callable[[], tuple[dict[str, int], dict[str, Any]]]:
    """Check the examples. Return the work, which gives the stage's counts and details."""
    examples, resting_on_test = build_examples(run, settings, variants)
    require_enough_errors(examples)

    def work() -> tuple[dict[str, int], dict[str, Any]]:
        job = StackingJob(run.store, base, key, settings.training_seed, resting_on_test)
        records = job.run(examples)
        for record in records.values():
            del record["claim_keys"]
        return {"claims": sum(each.is_answer for each in examples)}, records

    return work


def log_stacking_summary(mix: str, record: dict[str, Any]) -> None:
    """Log what a stacked judge learnt from, and what any labels added."""
    log_progress(f"train: {mix}, {describe_examples(record)}")
    for name, (noun, why) in _LEFT_OUT.items():
        if record.get(name):
            log_progress(f"  train: {format_count(record[name], noun)} left out, {why}")
    if effect := describe_labels(record):
        log_progress(f"  train: {effect}")
