"""The train stage: a judge for each mix, from one base and for the same number of steps."""

import math
import time
from collections.abc import Sequence
from contextlib import closing
from dataclasses import astuple
from itertools import groupby
from typing import Any

from adversem_core.config.settings import HOW_IT_RUNS, Mix, Settings, TrainSettings, with_section
from adversem_core.errors import AdversemError, Damaged, unknown_name
from adversem_core.hashing import content_key, source_key
from adversem_core.llm.prompting import Prompts
from adversem_core.models.classes import class_labels
from adversem_core.models.hub import ModelFiles, find_model, training_record
from adversem_core.models.kinds import ModelKind
from adversem_core.progress import tell, track
from adversem_core.records import Claim, Status, Variant
from adversem_core.srl.annotator import Annotator
from adversem_core.srl.sembert_design import sembert_design
from adversem_core.stages.common import remember_settings, unchanged
from adversem_core.store.manifest import StageRecord
from adversem_core.store.run import CLAIMS, VARIANTS_WITHOUT_GRAPHS, Run
from adversem_core.subsets import within_limit
from adversem_core.training.decision import can_train
from adversem_core.training.errors_first import by_dev_errors
from adversem_core.training.launch import run_jobs
from adversem_core.training.mixes import (
    TrainingRow,
    dev_rows,
    has_own_label,
    mix_of,
    share_of_families,
    training_claims,
)
from adversem_core.training.plan import Job
from adversem_core.training.summary import summary_of, tell_of

_LEAST_STEPS = 30
#: Settings that reach a judge only through its rows and steps, if at all.
_BESIDE_THE_RECIPE = {"enabled", "mixes", "seed", "steps", "epochs", "share", "leave_out"}


def find_base(settings: Settings) -> ModelFiles:
    wanted = settings.train
    if wanted.fsdp or wanted.four_bit or wanted.trackers or wanted.precision == "fp16":
        from adversem_core.training.devices import require_machine_for

        require_machine_for(wanted)
    base = find_model(wanted.base_model)
    if base.base is not None:
        raise AdversemError(f"{base.name} is an adapter. Set train.base_model to a whole model.")
    if base.used_as is ModelKind.CHAT and wanted.architecture != "baseline":
        raise AdversemError(
            f"{base.name} is a chat model, and {wanted.architecture} needs an encoder. Set "
            "train.base_model to one, such as google-bert/bert-base-cased."
        )
    if base.used_as is ModelKind.CLASSIFIER:
        class_labels(base)
    return base


def should_train(run: Run, settings: Settings) -> bool:
    """Whether a whole run has a train stage. Says so if that is for want of labels."""
    if can_train(settings, run.read(CLAIMS)):
        return True
    if settings.train.enabled:
        tell("train: skipped, as the data has no labels")
    return False


def claims_to_train_on(claims: Sequence[Claim], settings: Settings) -> list[Claim]:
    chosen = within_limit(training_claims(claims), settings, lambda claim: claim.claim_id)
    return training_claims(share_of_families(chosen, settings.train.share, _seed(settings)))


def training_rows(run: Run, settings: Settings, mix: Mix) -> list[TrainingRow]:
    """The rows of *mix*, weighted as training begins."""
    claims = claims_to_train_on(list(run.read(CLAIMS)), settings)
    rows = mix_of(mix, claims, _kept_variants(run, settings), settings.train)
    if mix != "proportional":
        return rows
    errors = _record_of(run, mix).get("dev_errors")
    if errors is None:
        raise AdversemError(
            "The proportional mix needs the base model's errors on dev. Train it first: "
            f"adversem train {run.location} --mixes proportional"
        )
    return by_dev_errors(rows, errors)


def train(run: Run, settings: Settings, apart: bool = False) -> StageRecord:
    """*apart* runs the job in a process of its own."""
    with run.store.lease():
        run.require_not_frozen("train")
        remember_settings(run, settings, "train")
        # This stage was asked for by name, so the run must go on to test what it trains.
        settings = with_section(settings, "train", enabled=True)
        wanted = settings.train
        started, base = time.monotonic(), find_base(settings)
        code = content_key(source_key("adversem_core.training"), source_key("adversem_core.models"))
        inputs = {"base_model": base.key, "code": code}
        if base.used_as is ModelKind.CHAT:
            inputs["prompt"] = Prompts(settings.llm.prompts)["judge"].key
        annotator = Annotator.of(settings, run.store)
        if wanted.architecture == "sembert":
            inputs["roles"] = content_key(annotator.key, source_key("adversem_core.srl"))
        asked = wanted.model_dump(mode="json", exclude=HOW_IT_RUNS), settings.seed, settings.limit
        key = content_key(inputs, asked, run.finished("generate").key)
        is_whole = all(_record_of(run, mix) for mix in wanted.mixes)
        if is_whole and (record := unchanged(run, "train", key)):
            return record

        jobs = _jobs(run, settings, base, inputs)
        # Here and not in the job, whose processes would each do the same work.
        annotator(text for job in jobs if job.sembert for text in job.texts)
        with run.replacing("train"):
            _do(run, [j for j in jobs if _record_of(run, j.mix).get("key") != j.key], apart)
            claims = sum(row.attack is None for row in jobs[0].rows)
            record = StageRecord(
                key=key,
                inputs=inputs,
                counts={"claims": claims, "steps": jobs[0].steps},
                details={job.mix: summary_of(_record_of(run, job.mix)) for job in jobs},
                seconds=time.monotonic() - started,
            )
            for job in jobs:  # one that is killed just as it ends leaves its last checkpoint
                run.store.delete(f"checkpoints/{job.mix}")
            run.record("train", record, settings)
    for mix, details in record.details.items():
        tell_of(mix, details)
    return record


def steps_for(run: Run, settings: Settings, mix: Mix = "adversarial") -> int:
    """As many as `train` would take, or else with the epochs counted over another *mix*."""
    return _steps(settings.train, len(training_rows(run, settings, mix)))


def _steps(wanted: TrainSettings, rows: int) -> int:
    return wanted.steps or max(math.ceil(wanted.epochs * rows / wanted.batch_size), _LEAST_STEPS)


def _seed(settings: Settings) -> int:
    return settings.seed if settings.train.seed is None else settings.train.seed


def _record_of(run: Run, mix: str) -> dict[str, Any]:
    """Nothing if the judge is missing or damaged, so that it is trained again."""
    try:
        return training_record(run.store.reading_folder(f"models/{mix}"))
    except Damaged:
        return {}


def _kept_variants(run: Run, settings: Settings) -> list[Variant]:
    attacks, kept = set(), []
    for variant in run.read(VARIANTS_WITHOUT_GRAPHS):
        attacks.update([variant.attack, *variant.attack.split("+")])
        if variant.status is Status.KEPT:
            kept.append(variant)
    for name in settings.train.leave_out:
        if name not in attacks:
            raise AdversemError(f"train.leave_out: {unknown_name('attack', name, sorted(attacks))}")
    return kept


def _jobs(run: Run, settings: Settings, base: ModelFiles, inputs: dict[str, str]) -> list[Job]:
    wanted, seed, everyone = settings.train, _seed(settings), list(run.read(CLAIMS))
    claims, variants = claims_to_train_on(everyone, settings), _kept_variants(run, settings)
    with_variants = mix_of("adversarial", claims, variants, wanted)
    steps = _steps(wanted, len(with_variants))
    labels = frozenset(claim.label for claim in everyone if claim.label and has_own_label(claim))
    recipe = wanted.model_dump(mode="json", exclude=HOW_IT_RUNS | _BESIDE_THE_RECIPE)
    prompt, jobs = Prompts(settings.llm.prompts)["judge"], []
    design = sembert_design(settings)
    for mix in wanted.mixes:
        rows = mix_of(mix, claims, (), wanted) if mix == "regular" else with_variants
        dev = dev_rows(mix, everyone, variants, wanted)
        if mix == "proportional" and not any(row.is_variant for row in dev):
            raise AdversemError(
                "The proportional mix draws attacks by their errors on dev, and the dev split has "
                "no variant. Give the dataset a dev split, or take that mix out of train.mixes."
            )
        content = [list(map(astuple, each)) for each in (rows, dev)]
        key = content_key(inputs, recipe, mix, seed, steps, sorted(labels), content)
        jobs.append(
            Job(
                mix, run.location, key, base, wanted, seed, steps, rows, dev, labels, prompt, design
            )
        )
    return jobs


def _do(run: Run, jobs: Sequence[Job], apart: bool) -> None:
    if not jobs:
        return
    with closing(run_jobs(jobs, apart)) as reports:
        for mix, progress in groupby(reports, key=lambda report: report.mix):
            done = 0
            with track(f"train {mix}", jobs[0].steps) as advance:
                for report in progress:
                    if report.news:
                        tell(f"  train: {mix} {report.news}")
                    with run.store.lease():  # if it is lost, the job must stop writing
                        advance(report.steps_done - done)
                    done = report.steps_done
