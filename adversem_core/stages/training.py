"""The train stage: `regular` and `adversarial` from one base, for the same number of steps."""

import json
import math
import time
from collections.abc import Iterable, Sequence
from dataclasses import asdict, astuple
from pathlib import Path
from typing import Any

from adversem_core.config import Settings
from adversem_core.errors import AdversemError
from adversem_core.hashing import content_key, source_key
from adversem_core.ingest.families import text_key
from adversem_core.models.classes import class_labels
from adversem_core.models.hub import ModelFiles, find_model
from adversem_core.progress import tell, track
from adversem_core.records import Claim
from adversem_core.stages.common import unchanged, within_limit
from adversem_core.store.manifest import StageRecord
from adversem_core.store.run import CLAIMS, VARIANTS, Run
from adversem_core.training.mixes import (
    TrainingRow,
    adversarial_mix,
    has_own_label,
    regular_mix,
    training_claims,
)

TRAINED_JUDGES = ("regular", "adversarial")
TRAINING_RECORD = "training.json"

_LEAST_STEPS = 30


def find_base(settings: Settings) -> ModelFiles:
    base = find_model(settings.train.base_model)
    if base.base is not None:
        raise AdversemError(f"{base.name} is an adapter. Set train.base_model to a whole model.")
    if base.is_chat_model:
        raise AdversemError(f"{base.name} is a chat model. Set train.base_model to a classifier.")
    class_labels(base)
    return base


def can_train(settings: Settings, claims: Iterable[Claim]) -> bool:
    return settings.train.enabled and any(map(has_own_label, claims))


def should_train(run: Run, settings: Settings) -> bool:
    """Whether a whole run has a train stage. Says so if that is for want of labels."""
    if can_train(settings, run.read(CLAIMS)):
        return True
    if settings.train.enabled:
        tell("train: skipped, as the data has no labels")
    return False


def claims_to_train_on(claims: Sequence[Claim], settings: Settings) -> list[Claim]:
    return training_claims(within_limit(training_claims(claims), settings, lambda c: c.claim_id))


def train(run: Run, settings: Settings) -> StageRecord:
    with run.store.lease():
        run.require_not_frozen("train")
        # This stage was asked for by name, so the run must go on to test what it trains.
        enabled = settings.train.model_copy(update={"enabled": True})
        settings = settings.model_copy(update={"train": enabled})
        started, base = time.monotonic(), find_base(settings)
        code = content_key(source_key("adversem_core.training"), source_key("adversem_core.models"))
        inputs = {"base_model": base.key, "code": code}
        recipe = content_key(inputs, settings.model_dump(mode="json", include={"seed", "train"}))
        key = content_key(recipe, run.finished("generate").key, settings.limit)
        is_whole = all(
            run.store.exists(f"models/{name}/{TRAINING_RECORD}") for name in TRAINED_JUDGES
        )
        if is_whole and (record := unchanged(run, "train", key)):
            return record

        claims = claims_to_train_on(list(run.read(CLAIMS)), settings)
        mixes = {
            "regular": regular_mix(claims),
            "adversarial": adversarial_mix(claims, run.read(VARIANTS)),
        }
        one_pass = math.ceil(
            sum(row.weight for row in mixes["adversarial"]) / settings.train.batch_size
        )
        steps = settings.train.steps or max(one_pass, _LEAST_STEPS)
        with run.replacing("train"):
            details = {
                name: _train_one(run, settings, name, rows, steps, recipe)
                for name, rows in mixes.items()
            }
            counts = {"claims": len(claims), "steps": steps}
            record = StageRecord(
                key=key,
                inputs=inputs,
                counts=counts,
                details=details,
                seconds=time.monotonic() - started,
            )
            return run.record("train", record, settings)


def _train_one(
    run: Run, settings: Settings, name: str, rows: list[TrainingRow], steps: int, recipe: str
) -> dict[str, Any]:
    """Train one judge, unless its folder holds the result of this very training."""
    folder = f"models/{name}"
    key = content_key(recipe, steps, [astuple(row) for row in rows])
    stored = training_record(run.store.reading_folder(folder))
    if stored.get("key") != key:
        from adversem_core.training.job import train_adapter

        base = find_base(settings)
        with run.store.writing_folder(folder) as draft, track(f"train {name}", steps) as advance:
            log = train_adapter(base, rows, settings.train, steps, settings.seed, draft, advance)
            seen = sorted({text_key(row.claim) for row in rows})
            stored = {"key": key, "steps": steps, **asdict(log), "claim_keys": seen}
            (draft / TRAINING_RECORD).write_text(json.dumps(stored), encoding="utf-8")
    tell(f"train: {name}, {steps:,} steps on {stored['rows']:,} rows")
    return {
        field: value for field, value in stored.items() if field not in {"losses", "claim_keys"}
    }


def training_record(folder: Path) -> dict[str, Any]:
    """What a judge's folder says of its training; nothing if it was not trained here."""
    try:
        return dict(json.loads((folder / TRAINING_RECORD).read_text(encoding="utf-8")))
    except (OSError, ValueError):
        return {}
