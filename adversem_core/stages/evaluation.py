"""The evaluate stage: each judge's verdict on each claim of a split, and on its kept variants."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import asdict, astuple, dataclass
from typing import Any

from adversem_core.config import Settings
from adversem_core.errors import AdversemError
from adversem_core.hashing import content_key
from adversem_core.ingest.families import text_key
from adversem_core.judges import OWN_JUDGES, judge_from_spec
from adversem_core.judges.base import Judge, Question, Verdict
from adversem_core.judges.classifier import ClassifierJudge
from adversem_core.progress import tell, track
from adversem_core.records import Claim, Prediction, Status
from adversem_core.stages.common import in_groups, unchanged, within_limit
from adversem_core.stages.training import TRAINED_JUDGES, training_record
from adversem_core.store.manifest import StageRecord
from adversem_core.store.run import CLAIMS, PREDICTIONS, VARIANTS, Run
from adversem_core.store.work import WorkCache

_QUESTIONS_PER_SHARD = 128


@dataclass(frozen=True, slots=True)
class _Item:
    claim_id: str
    variant_id: str | None
    question: Question


def judges_of(run: Run, settings: Settings) -> dict[str, Judge]:
    """The run's own three once it has trained, and those named; `base` if there is no other."""
    manifest = run.manifest()
    is_trained = "train" in manifest.stages
    base = (manifest.settings["train"] if is_trained else settings.train.model_dump())["base_model"]
    judges = {}
    for name in [*(OWN_JUDGES if is_trained else ()), *settings.evaluate.judges] or ["base"]:
        if name in TRAINED_JUDGES:
            run.finished("train")
            judges[name] = judge_from_spec(f"hf:{run.store.reading_folder(f'models/{name}')}")
        else:
            judges[name] = judge_from_spec(f"hf:{base}" if name == "base" else name)
    return judges


def claims_to_test(claims: Sequence[Claim], settings: Settings) -> list[Claim]:
    split = settings.evaluate.split
    if chosen := [claim for claim in claims if split in ("all", claim.split)]:
        return within_limit(chosen, settings, lambda claim: claim.claim_id)
    raise AdversemError(f"The {split} split has no claims. Give more claims, or use --split all.")


def evaluate(run: Run, settings: Settings) -> StageRecord:
    with run.store.lease():
        run.verify_if_frozen()
        started, generated = time.monotonic(), run.finished("generate")
        judges = judges_of(run, settings)
        inputs = {name: judge.key for name, judge in judges.items()}
        selection = (settings.evaluate.split, settings.limit, settings.seed)
        key = content_key(generated.key, list(inputs.items()), selection)
        if record := unchanged(run, "evaluate", key):
            return record

        claims = claims_to_test(list(run.read(CLAIMS)), settings)
        items = list(_items(run, claims))
        described = {name: _described(judge, claims) for name, judge in judges.items()}
        cache = WorkCache(run.store, "verdicts", Verdict)
        predictions = []
        for name in inputs:  # one model in memory at a time
            predictions += _predictions(cache, name, judges.pop(name), items)
        counts = {
            "claims": len(claims),
            "predictions": len(predictions),
            "unanswered": sum(prediction.prediction is None for prediction in predictions),
            "evidence_cut": sum(prediction.evidence_cut for prediction in predictions),
        }
        details = {"split": settings.evaluate.split, "judges": described}
        with run.replacing("evaluate"):
            run.write(PREDICTIONS, predictions)
            record = StageRecord(
                key=key,
                inputs=inputs,
                counts=counts,
                details=details,
                seconds=time.monotonic() - started,
            )
            run.record("evaluate", record, settings)
    tell(
        f"evaluate: {', '.join(inputs)} on {len(claims):,} claims and {len(items) - len(claims):,} variants"
    )
    return record


def _items(run: Run, claims: Sequence[Claim]) -> Iterator[_Item]:
    by_id = {claim.claim_id: claim for claim in claims}
    for claim in claims:
        yield _Item(claim.claim_id, None, Question(claim.claim, claim.evidence))
    for variant in run.read(VARIANTS):
        if variant.status is Status.KEPT and variant.text and variant.claim_id in by_id:
            evidence = variant.evidence or by_id[variant.claim_id].evidence
            yield _Item(variant.claim_id, variant.variant_id, Question(variant.text, evidence))


def _predictions(
    cache: WorkCache[Verdict], name: str, judge: Judge, items: Sequence[_Item]
) -> list[Prediction]:
    keys = [content_key(judge.key, astuple(item.question)) for item in items]
    missing = {
        key: item.question for key, item in zip(keys, items, strict=True) if not cache.is_done(key)
    }
    by_length = sorted(
        missing, key=lambda key: sum(map(len, (missing[key].claim, *missing[key].evidence)))
    )
    with track(f"evaluate {name}", len(missing)) as advance:
        for shard in in_groups(by_length, _QUESTIONS_PER_SHARD):
            verdicts = dict(zip(shard, judge.judge([missing[key] for key in shard]), strict=True))
            cache.add(verdicts, failed={key for key in shard if verdicts[key].prediction is None})
            advance(len(shard))
    stored = cache.fetch(keys)
    return [
        Prediction(name, item.claim_id, item.variant_id, **asdict(stored[key]))
        for key, item in zip(keys, items, strict=True)
    ]


def _described(judge: Judge, claims: Sequence[Claim]) -> dict[str, Any]:
    record = training_record(judge.files.folder) if isinstance(judge, ClassifierJudge) else {}
    trained_on = set(record.get("claim_keys", ()))
    seen = sum(text_key(claim.claim) in trained_on for claim in claims)
    return {**judge.describe(), "claims_seen_in_training": seen}
