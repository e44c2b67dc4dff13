"""The train stage: a judge for each mix, from one base and for the same number of steps."""

import math
import time
from collections.abc import Sequence
from contextlib import closing
from dataclasses import astuple
from functools import partial
from itertools import chain, groupby
from typing import Any

from adversem_core.amr.discourse import load_splitter
from adversem_core.config.settings import (
    RUNTIME_ONLY_SETTINGS,
    Mix,
    Settings,
    TrainSettings,
    with_section,
)
from adversem_core.errors import AdversemError, Damaged, unknown_name_error
from adversem_core.hashing import content_key, source_key
from adversem_core.labels import Label
from adversem_core.llm.prompt_templates import Prompts
from adversem_core.models.model_files import (
    ModelFiles,
    ModelKind,
    find_model,
    read_class_labels,
    read_training_record,
)
from adversem_core.progress import log_progress, track
from adversem_core.records import Claim, Split, Status, Variant
from adversem_core.srl.annotator import Annotator
from adversem_core.srl.tags import build_sembert_design
from adversem_core.stages.common import find_current_record, remember_settings
from adversem_core.stages.stacking import log_stacking_summary, plan_stacking, select_answers
from adversem_core.store.manifest import StageRecord
from adversem_core.store.run import CLAIMS, SENTENCES, VARIANTS_WITHOUT_GRAPHS, RunFolder
from adversem_core.store.searches import read_finds
from adversem_core.subsets import sample_to_limit
from adversem_core.text.formatting import format_count, join_names
from adversem_core.text.gathering import Gatherer
from adversem_core.training.choices import can_train, is_stacked, list_tuning_settings
from adversem_core.training.job import TrainingJob, log_training_summary, summarize_training
from adversem_core.training.launch import run_jobs
from adversem_core.training.mixes import (
    FINDS,
    build_dev_rows,
    build_mix,
    list_names,
    sample_families,
    select_training_claims,
)
from adversem_core.training.rows import TrainingRow
from adversem_core.training.statements import StatementRows
from adversem_core.training.weighting import weight_by_dev_errors

_MIN_STEPS = 30
_CODE = ("training", "models", "text", "amr.discourse", "judges.stacked")
# The rest of a row's tokens are left for the statement, and for the error in estimating them.
_SHARE_FOR_EVIDENCE = 0.7
#: Settings that affect a judge only through its rows and steps, so are left out of its key.
_SETTINGS_OUTSIDE_RECIPE = {"enabled", "mixes", "seed", "steps", "epochs", "share", "leave_out"}


def find_base(settings: Settings) -> ModelFiles:
    """Return the base model's files, or raise if it cannot be trained with these settings here."""
    training = settings.train
    if training.fsdp or training.four_bit or training.trackers or training.precision == "fp16":
        from adversem_core.training.devices import check_machine

        check_machine(training)
    base = find_model(training.base_model)
    if base.base is not None:
        raise AdversemError(f"{base.name} is an adapter. Set train.base_model to a whole model.")
    if base.used_as is ModelKind.CHAT and training.architecture in ("vote", "sembert"):
        raise AdversemError(
            f"{base.name} is a chat model, and {training.architecture} needs an encoder. Set "
            "train.base_model to one, such as google-bert/bert-base-cased."
        )
    if base.used_as is ModelKind.CLASSIFIER:
        read_class_labels(base)
    return base


def should_train(run: RunFolder, settings: Settings) -> bool:
    """Return whether the pipeline should train, and log it if only the labels are missing."""
    if can_train(settings, run.read(CLAIMS)):
        return True
    if settings.train.enabled:
        log_progress(
            "train: skipped, as the data has no labels. To train without them, add --train"
        )
    return False


def check_training_data(
    claims: Sequence[Claim], settings: Settings, base: ModelFiles | None
) -> None:
    """Raise unless there is enough to train on. *base* is None before the model is looked for."""
    select = select_answers if is_stacked(settings.train, base, claims) else sample_training_claims
    select(claims, settings)


def sample_training_claims(claims: Sequence[Claim], settings: Settings) -> list[Claim]:
    """Return the claims to train on, within `limit` and `train.share`."""
    chosen = sample_to_limit(select_training_claims(claims), settings, lambda claim: claim.claim_id)
    return select_training_claims(
        sample_families(chosen, settings.train.share, settings.training_seed)
    )


def build_training_rows(
    run: RunFolder, settings: Settings, mix: Mix, by_sentence: bool = True
) -> list[TrainingRow]:
    """Return the rows of *mix*, with the weights that they have when training begins."""
    claims = sample_training_claims(list(run.read(CLAIMS)), settings)
    split = _make_row_splitter(run, settings, claims, find_base(settings)) if by_sentence else list
    rows = build_mix(mix, claims, _read_kept_variants(run, settings), settings.train, split)
    if mix != "proportional":
        return rows
    errors = _read_training_record(run, mix).get("dev_errors")
    if errors is None:
        raise AdversemError(
            "The proportional mix needs the base model's errors on dev. Train it first: "
            f"adversem train {run.location} --mixes proportional"
        )
    return weight_by_dev_errors(rows, errors)


def train(run: RunFolder, settings: Settings, apart: bool = False) -> StageRecord:
    """Train a judge on each mix. With *apart*, training runs in a child process."""
    with run.store.lease():
        run.require_not_frozen("train")
        remember_settings(run, settings, "train")
        # This stage was asked for by name, so the run must go on to test what it trains.
        settings = with_section(settings, "train", enabled=True)
        training = settings.train
        started, base = time.monotonic(), find_base(settings)
        code = content_key(*(source_key(f"adversem_core.{package}") for package in _CODE))
        inputs = {"base_model": base.key, "code": code}
        if base.used_as is ModelKind.CHAT:
            inputs["prompt"] = Prompts(settings.llm.prompts)["judge"].key
        annotator = Annotator.from_settings(settings, run.store)
        if training.architecture == "sembert":
            inputs["roles"] = content_key(annotator.key, source_key("adversem_core.srl"))
        requested = (
            training.model_dump(mode="json", exclude=RUNTIME_ONLY_SETTINGS),
            settings.seed,
            settings.limit,
        )
        claims = list(run.read(CLAIMS))
        if finds := read_finds(run, claims, Split.TRAIN):
            inputs["finds"] = content_key([find.variant_id for find in finds])
        key = content_key(inputs, requested, run.require_finished("generate").key)
        stacks = is_stacked(training, base, claims)
        stored = run.manifest().stages.get("train")
        has_all_judges = stored and all(_read_training_record(run, mix) for mix in stored.details)
        if has_all_judges and (record := find_current_record(run, "train", key)):
            return record

        if finds and FINDS not in training.leave_out:
            log_progress(
                f"  train: with {format_count(len(finds), 'find')} of searches on the train split"
            )
        if stacks:
            if unused := list_tuning_settings(training):
                names = join_names([f"train.{name}" for name in unused])
                log_progress(
                    f"  train: a stacked judge tunes no weights, so has no use for {names}"
                )
            work = plan_stacking(run, settings, base, key, _read_kept_variants(run, settings))
        else:
            jobs = _plan_jobs(run, settings, base, inputs)
            # Roles are labelled here, or each of a job's processes would repeat the work.
            annotator(text for job in jobs if job.sembert for text in job.texts)
            work = partial(_tune, run, jobs, apart)
        with run.replace_outputs("train"):
            counts, details = work()
            seconds = time.monotonic() - started
            record = StageRecord(
                key=key, inputs=inputs, counts=counts, details=details, seconds=seconds
            )
            run.record("train", record, settings)
    for mix, own in record.details.items():
        (log_stacking_summary if stacks else log_training_summary)(mix, own)
    return record


def _tune(
    run: RunFolder, jobs: Sequence[TrainingJob], apart: bool
) -> tuple[dict[str, int], dict[str, Any]]:
    """Run the jobs that are not done, and return the stage's counts and details."""
    pending = [job for job in jobs if _read_training_record(run, job.mix).get("key") != job.key]
    _run_with_progress(run, pending, apart)
    for job in jobs:  # a job that is killed just as it ends leaves its last checkpoint
        run.store.delete(f"checkpoints/{job.mix}")
    claims = len({row.claim_id for row in jobs[0].rows if row.attack is None})
    details = {str(j.mix): summarize_training(_read_training_record(run, j.mix)) for j in jobs}
    return {"claims": claims, "steps": jobs[0].steps}, details


def count_training_steps(run: RunFolder, settings: Settings, mix: Mix = "adversarial") -> int:
    """Return the number of training steps, counting epochs over the rows of *mix*.

    With the default mix, this is the number that `train` takes.
    """
    return _count_steps(settings.train, len(build_training_rows(run, settings, mix)))


def _count_steps(training: TrainSettings, rows: int) -> int:
    return training.steps or max(
        math.ceil(training.epochs * rows / training.batch_size), _MIN_STEPS
    )


def _read_training_record(run: RunFolder, mix: str) -> dict[str, Any]:
    """Return the judge's training record, or {} if it is missing or damaged and needs training."""
    try:
        return read_training_record(run.store.fetch_folder(f"models/{mix}"))
    except Damaged:
        return {}


def _read_kept_variants(run: RunFolder, settings: Settings) -> list[Variant]:
    """Return the variants that were kept, and what searches found on the train split."""
    attacks, kept = {FINDS}, []
    finds = read_finds(run, list(run.read(CLAIMS)), Split.TRAIN)
    for variant in chain(run.read(VARIANTS_WITHOUT_GRAPHS), finds):
        attacks |= list_names(variant)
        if variant.status is Status.KEPT:
            kept.append(variant)
    for name in settings.train.leave_out:
        if name not in attacks:
            raise AdversemError(
                f"train.leave_out: {unknown_name_error('attack', name, sorted(attacks))}"
            )
    return kept


def _make_row_splitter(
    run: RunFolder, settings: Settings, claims: Sequence[Claim], base: ModelFiles
) -> StatementRows:
    training = settings.train
    is_plain = (
        training.architecture in ("auto", "baseline") and base.used_as is ModelKind.CLASSIFIER
    )
    gatherer = Gatherer(
        round(_SHARE_FOR_EVIDENCE * training.max_tokens),
        has_core=is_plain and Label.REFUTES in read_class_labels(base),
    )
    sentences = run.read_if_stored(SENTENCES)
    splitter = load_splitter(settings.generate.spacy_model)
    return StatementRows(claims, sentences, splitter, gatherer, may_weaken=training.rows == "sound")


def _plan_jobs(
    run: RunFolder, settings: Settings, base: ModelFiles, inputs: dict[str, str]
) -> list[TrainingJob]:
    training, seed, all_claims = settings.train, settings.training_seed, list(run.read(CLAIMS))
    claims, variants = (
        sample_training_claims(all_claims, settings),
        _read_kept_variants(run, settings),
    )
    split = _make_row_splitter(run, settings, all_claims, base)
    with_variants = build_mix("adversarial", claims, variants, training, split), split.take_counts()
    originals = build_mix("regular", claims, (), training, split), split.take_counts()
    steps = _count_steps(training, len(with_variants[0]))
    labels = frozenset(claim.label for claim in all_claims if claim.label and claim.has_own_label)
    if (
        Label.NOT_ENOUGH_INFO not in labels
    ):  # or what is merely unsupported would be taught as refuted
        labels |= {Label.NOT_SUPPORTED} & {row.label for row in with_variants[0]}
    recipe = training.model_dump(
        mode="json", exclude=RUNTIME_ONLY_SETTINGS | _SETTINGS_OUTSIDE_RECIPE
    )
    prompt, jobs = Prompts(settings.llm.prompts)["judge"], []
    design = build_sembert_design(settings)
    for mix in training.mixes:
        rows, left_out = originals if mix == "regular" else with_variants
        dev = build_dev_rows(mix, all_claims, variants, training, split)
        if mix == "proportional" and not any(row.is_variant for row in dev):
            raise AdversemError(
                "The proportional mix draws attacks by their errors on dev, and the dev split has "
                "no variant. Give the dataset a dev split, or take that mix out of train.mixes."
            )
        content = [list(map(astuple, each)) for each in (rows, dev)]
        key = content_key(
            {**inputs, "finds": None}, recipe, mix, seed, steps, sorted(labels), content
        )
        jobs.append(
            TrainingJob(
                mix,
                run.location,
                key,
                base,
                training,
                seed,
                steps,
                rows,
                dev,
                labels,
                prompt,
                design,
                split.gatherer,
                left_out,
            )
        )
    return jobs


def _run_with_progress(run: RunFolder, jobs: Sequence[TrainingJob], apart: bool) -> None:
    if not jobs:
        return
    with closing(run_jobs(jobs, apart)) as reports:
        for mix, progress in groupby(reports, key=lambda report: report.mix):
            done = 0
            with track(f"train {mix}", jobs[0].steps) as advance:
                for report in progress:
                    if report.notice:
                        log_progress(f"  train: {mix} {report.notice}")
                    with run.store.lease():  # if the lease is lost, the job must stop writing
                        advance(report.steps_done - done)
                    done = report.steps_done
