"""The evaluate stage: each judge's verdict on each claim of a split, and on its kept variants."""

import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, astuple, dataclass
from typing import Any

from adversem_core.config import Settings
from adversem_core.errors import AdversemError
from adversem_core.hashing import content_key
from adversem_core.ingest.families import text_key
from adversem_core.judges import OWN_JUDGES, judge_from_spec
from adversem_core.judges.base import WAITING, Judge, Question, Verdict
from adversem_core.judges.classifier import ClassifierJudge
from adversem_core.judges.prompted import UNREADABLE
from adversem_core.llm.calls import JUDGING
from adversem_core.llm.engine import Engine, open_engine
from adversem_core.llm.usage import known_cost, summary
from adversem_core.progress import tell, track
from adversem_core.records import Claim, Prediction, Status, Variant
from adversem_core.stages.common import in_groups, is_nearly_all, row_id, unchanged, within_limit
from adversem_core.stages.training import TRAINED_JUDGES, can_train, training_record
from adversem_core.store.manifest import StageRecord
from adversem_core.store.run import CLAIMS, PREDICTIONS, VARIANTS, Run
from adversem_core.store.work import WorkCache

_QUESTIONS_PER_SHARD = 128


@dataclass(frozen=True, slots=True)
class Item:
    claim_id: str
    variant_id: str | None
    question: Question


def judges_of(
    run: Run, settings: Settings, engine: Engine, claims: Sequence[Claim]
) -> dict[str, Judge]:
    """The run's own three once it has trained, and those named; `base` if there is no other."""
    manifest, labels = run.manifest(), {c.label for c in claims if c.label}
    is_trained = settings.train.enabled and "train" in manifest.stages
    base = (manifest.settings["train"] if is_trained else settings.train.model_dump())["base_model"]
    judges = {}
    for name in [*(OWN_JUDGES if is_trained else ()), *settings.evaluate.judges] or ["base"]:
        if name in TRAINED_JUDGES:
            run.finished("train")
            judges[name] = judge_from_spec(f"hf:{run.store.reading_folder(f'models/{name}')}")
        else:
            judges[name] = judge_from_spec(f"hf:{base}" if name == "base" else name, engine, labels)
    return judges


def split_to_test(claims: Sequence[Claim], settings: Settings) -> str:
    """Where nothing is trained, nothing need be held out."""
    return settings.evaluate.split or ("test" if can_train(settings, claims) else "all")


def claims_to_test(claims: Sequence[Claim], settings: Settings) -> list[Claim]:
    split = split_to_test(claims, settings)
    if chosen := [claim for claim in claims if split in ("all", claim.split)]:
        return within_limit(chosen, settings, row_id)
    raise AdversemError(f"The {split} split has no claims. Give more claims, or use --split all.")


def evaluate(run: Run, settings: Settings) -> StageRecord:
    with run.store.lease(), open_engine(settings.llm, run.store) as engine:
        run.verify_if_frozen()
        started, generated = time.monotonic(), run.finished("generate")
        all_claims = list(run.read(CLAIMS))
        judges = judges_of(run, settings, engine, all_claims)
        inputs = {name: judge.key for name, judge in judges.items()}
        split = split_to_test(all_claims, settings)
        selection = (split, settings.limit, settings.seed)
        key = content_key(generated.key, list(inputs.items()), selection)
        if record := unchanged(run, "evaluate", key):
            return record

        claims = claims_to_test(all_claims, settings)
        items = list(items_of(claims, run.read(VARIANTS)))
        described = {name: _described(judge, claims) for name, judge in judges.items()}
        cache, predictions = verdict_cache(run), []
        for name in inputs:  # one model in memory at a time
            predictions += _predictions(cache, name, judges.pop(name), items, engine)
        counts = {
            "claims": len(claims),
            "predictions": len(predictions),
            "unanswered": sum(prediction.prediction is None for prediction in predictions),
            "evidence_cut": sum(prediction.evidence_cut for prediction in predictions),
        }
        usage = engine.usage(lambda step: step == JUDGING)
        details = {
            "split": split,
            "per_attack": None,
            "judges": described,
            "llm": list(map(asdict, usage)),
        }
        with run.replacing("evaluate"):
            run.write(PREDICTIONS, predictions)
            record = StageRecord(
                key=key,
                inputs=inputs,
                counts=counts,
                details=details,
                seconds=time.monotonic() - started,
                cost_usd=known_cost(usage),
            )
            run.record("evaluate", record, settings)
    tell(
        f"evaluate: {', '.join(inputs)} on {len(claims):,} claims and {len(items) - len(claims):,} variants"
    )
    if usage:
        tell(f"  evaluate: {summary(usage)}")
    return record


def items_of(claims: Sequence[Claim], variants: Iterable[Variant]) -> Iterator[Item]:
    by_id = {claim.claim_id: claim for claim in claims}
    for claim in claims:
        yield Item(claim.claim_id, None, Question(claim.claim, claim.evidence))
    for variant in variants:
        if variant.status is Status.KEPT and variant.text and variant.claim_id in by_id:
            evidence = variant.evidence or by_id[variant.claim_id].evidence
            yield Item(variant.claim_id, variant.variant_id, Question(variant.text, evidence))


def verdict_cache(run: Run) -> WorkCache[Verdict]:
    return WorkCache(run.store, "verdicts", Verdict)


def verdict_key(judge: Judge, question: Question) -> str:
    return content_key(judge.key, astuple(question))


def _predictions(
    cache: WorkCache[Verdict], name: str, judge: Judge, items: Sequence[Item], engine: Engine
) -> list[Prediction]:
    keys = [verdict_key(judge, item.question) for item in items]
    questions = {key: item.question for key, item in zip(keys, items, strict=True)}
    missing = sorted(
        (key for key in questions if not cache.is_done(key)),
        key=lambda key: sum(map(len, (questions[key].claim, *questions[key].evidence))),
    )
    tried, failures = len(questions) - len(missing), Counter[str]()
    with track(f"evaluate {name}", len(missing)) as advance:
        while missing:
            waiting = []
            for shard in in_groups(missing, _QUESTIONS_PER_SHARD):
                verdicts = dict(zip(shard, judge.judge([questions[k] for k in shard]), strict=True))
                waiting += [key for key in shard if verdicts[key] is WAITING]
                ended = {key: each for key, each in verdicts.items() if each is not WAITING}
                cache.add(ended, failed={key for key in ended if ended[key].prediction is None})
                advance(len(ended))
                tried += len(ended)
                failures.update(filter(None, map(_failure, ended.values())))
                if not waiting:
                    _stop_if_failing(name, failures, tried)
            engine.deliver()
            missing = waiting
    stored = cache.fetch(keys)
    return [
        Prediction(name, item.claim_id, item.variant_id, **asdict(stored[key]))
        for key, item in zip(keys, items, strict=True)
    ]


def _failure(verdict: Verdict) -> str | None:
    """A reply that holds no verdict is the judge's own doing, and belongs in the report."""
    if verdict.reason in (None, UNREADABLE):
        return None
    return f"{verdict.reason}{f' ({verdict.detail})' if verdict.detail else ''}"


def _stop_if_failing(name: str, failures: Counter[str], tried: int) -> None:
    if is_nearly_all(failures.total(), tried):
        raise AdversemError(
            f"Nearly everything fails: {name} gave no verdict on {failures.total():,} of {tried:,} "
            f"sentences, mostly because {failures.most_common(1)[0][0]}. Check the judge and its settings."
        )


def _described(judge: Judge, claims: Sequence[Claim]) -> dict[str, Any]:
    record = training_record(judge.files.folder) if isinstance(judge, ClassifierJudge) else {}
    trained_on = set(record.get("claim_keys", ()))
    seen = sum(text_key(claim.claim) in trained_on for claim in claims)
    described = judge.describe()
    return {
        **described,
        "claims_seen_in_training": seen,
        "merges_labels": "NOT_SUPPORTED" in described["labels"],
        "is_remote": "server" in described,
        **dict.fromkeys(["threshold", "threshold_from", "cost_usd", "first_check"]),
    }
