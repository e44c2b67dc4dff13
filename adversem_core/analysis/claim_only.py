"""The claim-only baseline, which never sees the evidence and so exposes labels leaked by wording."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from adversem_core.analysis.accuracy import group_by_attack
from adversem_core.analysis.rates import Rate, compute_rate
from adversem_core.analysis.trials import BASES, BasisFilter, Trial, select_labelled
from adversem_core.labels import Label
from adversem_core.records import Guess

_FOLDS = 5


@dataclass(frozen=True, slots=True)
class ClaimOnlyResult:
    """The claim-only baseline's accuracy on one attack."""

    attack: str
    basis: BasisFilter
    accuracy: Rate
    chance: float  # the accuracy of always guessing the majority label
    gives_label_away: bool


def guess_from_claims(trials: Sequence[Trial], seed: int) -> Iterator[Guess]:
    """Guess whether each labelled sentence is supported, cross-validating with families held out."""
    from sklearn.feature_extraction.text import HashingVectorizer

    sentences = _list_distinct_sentences(trials)
    if not sentences:
        return
    hashing = HashingVectorizer(ngram_range=(1, 2), binary=True, n_features=2**18)
    features = hashing.transform(trial.text for trial in sentences)
    is_supported = np.array([trial.label is Label.SUPPORTS for trial in sentences])
    for basis in BASES:
        rows = np.flatnonzero([trial.is_sound or basis == "all" for trial in sentences])
        families = [sentences[row].family for row in rows]
        for fold, (seen, unseen) in enumerate(_split_folds(families)):
            seen, unseen = rows[seen], rows[unseen]
            supports = _fit_and_predict(features[seen], is_supported[seen], features[unseen], seed)
            for row, is_support in zip(unseen, supports, strict=True):
                verdict = Label.SUPPORTS if is_support else Label.NOT_SUPPORTED
                claim_id, variant_id = sentences[row].sentence_id
                yield Guess(claim_id, variant_id, basis, fold, verdict)


def _split_folds(families: Sequence[str]) -> list[tuple[NDArray[np.intp], NDArray[np.intp]]]:
    from sklearn.model_selection import GroupKFold

    if len(set(families)) < _FOLDS:
        return []
    return list(GroupKFold(_FOLDS).split(families, groups=families))


def _fit_and_predict(seen: Any, is_supported: NDArray[np.bool_], unseen: Any, seed: int) -> Any:
    from sklearn.dummy import DummyClassifier
    from sklearn.svm import LinearSVC

    has_both = is_supported.any() and not is_supported.all()
    model = (
        LinearSVC(dual=True, tol=0.1, random_state=seed % 2**32) if has_both else DummyClassifier()
    )
    return model.fit(seen, is_supported).predict(unseen)


def score_guesses(trials: Sequence[Trial], guesses: Sequence[Guess]) -> Iterator[ClaimOnlyResult]:
    """Yield the accuracy of *guesses* on each attack.

    An attack gives its label away if its whole interval lies over halfway from chance to 100%.
    """
    sentences = _list_distinct_sentences(trials)
    for basis in BASES:
        supports = {
            (guess.claim_id, guess.variant_id): guess.prediction is Label.SUPPORTS
            for guess in guesses
            if guess.basis == basis
        }
        guessed = [trial for trial in sentences if trial.sentence_id in supports]
        supported = sum(trial.label is Label.SUPPORTS for trial in guessed)
        for attack, members in group_by_attack(guessed):
            if right := compute_rate(
                (t.family, supports[t.sentence_id] == (t.label is Label.SUPPORTS)) for t in members
            ):
                chance = max(supported, len(guessed) - supported) / len(guessed)
                yield ClaimOnlyResult(attack, basis, right, chance, right.low > (1 + chance) / 2)


def _list_distinct_sentences(trials: Sequence[Trial]) -> list[Trial]:
    """Return one trial for each labelled sentence, except evidence edits, which repeat their claim."""
    worded = (t for t in select_labelled(trials) if not (t.variant and t.variant.evidence))
    return list({trial.sentence_id: trial for trial in worded}.values())
