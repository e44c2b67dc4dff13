"""Training the stacked judges of a run: reading the examples, fitting, and saving each with its record."""

import json
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, astuple, dataclass
from functools import cached_property
from typing import Any

import numpy as np

from adversem_core.errors import AdversemError
from adversem_core.hashing import content_key, source_key
from adversem_core.ingest.splits import hash_text
from adversem_core.judges.stacked import Reading, choose_gatherer, extract_features, list_pairs
from adversem_core.judges.verdicts import Question
from adversem_core.models.model_files import TRAINING_RECORD, ModelFiles, read_class_labels
from adversem_core.models.pairs import TextPair
from adversem_core.progress import track
from adversem_core.store.base import Store
from adversem_core.store.work import WorkCache
from adversem_core.subsets import split_into_groups
from adversem_core.text.gathering import Gatherer
from adversem_core.training.stacking.examples import Example, hide_labels
from adversem_core.training.stacking.fitting import (
    MIN_LABELS,
    FeatureTable,
    compute_answer_risk,
    fit_judge,
)

_RECORD_VERSION = 1
_MIN_MADE_ERRORS = 10
_READINGS_IN_A_SHARD = 128
_FOLDS, _RESAMPLES = 5, 500


@dataclass(frozen=True)
class StackingJob:
    """All that is needed to train a run's stacked judges."""

    store: Store
    base: ModelFiles
    #: A hash of all that determines the judges.
    key: str
    seed: int
    #: How many statements were left out, as they rest on a test document.
    resting_on_test: int = 0

    @cached_property
    def gatherer(self) -> Gatherer:
        return choose_gatherer(read_class_labels(self.base))

    def run(self, examples: Sequence[Example]) -> dict[str, dict[str, Any]]:
        """Train and save `adversarial`, and `regular` if labels alone suffice. Return their records."""
        features = self.read_features([s for each in examples for s in each.statements])
        usable = [each for each in examples if all(s in features for s in each.statements)]
        require_enough_errors(usable)
        mixes = {"adversarial": usable}
        if _has_enough_labels(labelled := [each for each in usable if each.kind.is_labelled]):
            mixes = {"regular": labelled, **mixes}
        records = {mix: self._describe(mix, own) for mix, own in mixes.items()}
        records["adversarial"] |= {
            "rows_too_long": len(examples) - len(usable),
            "statements_resting_on_test": self.resting_on_test,
            "effect_of_labels": measure_labels(usable, features),
        }
        for mix, own in mixes.items():
            name = self.base.name if self.base.revision else str(self.base.folder)
            pinned = {"base_model": name, "base_key": self.base.key}
            design = fit_judge(own, features).model_copy(update=pinned)
            records[mix]["threshold"] = design.threshold
            with self.store.write_folder(f"models/{mix}") as draft:
                design.save(draft)
                (draft / TRAINING_RECORD).write_text(json.dumps(records[mix]), encoding="utf-8")
        return records

    def read_features(self, statements: Sequence[Question]) -> FeatureTable:
        """Return the features of each statement that the base model can read.

        Its readings are the only slow step. They are kept in the run, so a killed job resumes.
        """
        pairs = {each: list_pairs(self.gatherer, each) for each in dict.fromkeys(statements)}
        model = content_key(self.base.key, source_key("adversem_core.models"))
        keys = {pair: content_key(model, astuple(pair)) for own in pairs.values() for pair in own}
        cache = WorkCache(self.store, "readings", Reading)
        known = cache.fetch(keys.values())
        missing = [pair for pair, key in keys.items() if key not in known]
        missing.sort(key=lambda pair: len(pair.evidence) + len(pair.claim))
        with track("train", len(missing)) as advance:
            for shard in split_into_groups(missing, _READINGS_IN_A_SHARD):
                read = zip(shard, self._read(shard), strict=True)
                made = {keys[pair]: reading for pair, reading in read if reading}
                with self.store.lease():  # if the lease is lost, the job must stop writing
                    cache.add(made)
                known |= made
                advance(len(shard))
        return {
            statement: extract_features(statement, [known[keys[pair]] for pair in own])
            for statement, own in pairs.items()
            if all(keys[pair] in known for pair in own)
        }

    @cached_property
    def _classifier(self) -> Any:
        from adversem_core.models.classifier import Classifier

        return Classifier(self.base)

    def _read(self, pairs: Sequence[TextPair]) -> list[Reading | None]:
        return list(map(Reading.from_output, self._classifier.read(pairs)))

    def _describe(self, mix: str, examples: Sequence[Example]) -> dict[str, Any]:
        return {
            "version": _RECORD_VERSION,
            "key": self.key,
            "mix": mix,
            "seed": self.seed,
            "architecture": "stacked",
            "evidence": asdict(self.gatherer),
            "rows": len(examples),
            "examples": dict(Counter(str(each.kind) for each in examples)),
            "claim_keys": sorted({hash_text(each.claim.claim) for each in examples}),
        }


def require_enough_errors(examples: Sequence[Example]) -> None:
    """Raise unless *examples* have made errors to learn from, and answers to compare them with."""
    errors = sum(each.kind.is_error and not each.is_answer for each in examples)
    if errors < _MIN_MADE_ERRORS or all(each.kind.is_error for each in examples):
        raise AdversemError(
            f"Training needs {_MIN_MADE_ERRORS} errors made in the train split's answers, and some "
            f"faithful statements. It has {errors:,} such errors. Attacks need answers and contexts "
            "in English prose, and variants/ says why each did not apply. Give more of those, or "
            "generate again with --attacks answers."
        )


def _has_enough_labels(labelled: Sequence[Example]) -> bool:
    return len(labelled) >= MIN_LABELS and len({each.kind for each in labelled}) == 2


def measure_labels(examples: Sequence[Example], features: FeatureTable) -> dict[str, Any] | None:
    """Return the AUC on the labelled answers: of the base, and of the judge without and with labels.

    Each answer is scored by a judge that saw none of its family. The gain has a 95% interval.
    """
    from sklearn.metrics import roc_auc_score

    if not _has_enough_labels(labelled := [each for each in examples if each.kind.is_labelled]):
        return None
    names, families = np.unique([each.claim.family_id for each in labelled], return_inverse=True)
    risks = np.empty((3, len(labelled)))
    risks[0] = [max(features[s]["doubt"] for s in each.statements) for each in labelled]
    for fold in range(min(_FOLDS, len(names))):
        held_out, places = set(names[fold::_FOLDS]), np.flatnonzero(families % _FOLDS == fold)
        rest = [each for each in examples if each.claim.family_id not in held_out]
        if not any(each.is_answer for each in rest):
            return None
        for row, own in enumerate((list(hide_labels(rest)), rest), start=1):
            design = fit_judge(own, features)
            # On the calibrated scale, which all folds share.
            risks[row, places] = [
                design.slope * compute_answer_risk(design, labelled[n], features) + design.intercept
                for n in places
            ]
    truth, rng = np.array([each.kind.is_error for each in labelled]), np.random.default_rng(0)

    def measure(weights: Any) -> list[float]:
        return [float(roc_auc_score(truth, own, sample_weight=weights)) for own in risks]

    base, without, with_them = measure(None)
    draws = np.array(
        [measure(rng.exponential(size=len(names))[families]) for _ in range(_RESAMPLES)]
    )
    low, high = np.percentile(draws[:, 2] - draws[:, 1], [2.5, 97.5]).tolist()
    figures = {"base": base, "without": without, "with": with_them, "low": low, "high": high}
    return {"answers": len(labelled), **{name: round(n, 4) for name, n in figures.items()}}
