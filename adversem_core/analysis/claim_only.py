"""A judge that never sees the evidence. Where it does well, the wording gives the label away."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from adversem_core.analysis.accuracy import by_attack
from adversem_core.analysis.rates import Rate, rate_of
from adversem_core.analysis.trials import BASES, BasisFilter, Trial, labelled
from adversem_core.labels import Label
from adversem_core.records import Guess

_FOLDS = 5


@dataclass(frozen=True, slots=True)
class Giveaway:
    attack: str
    basis: BasisFilter
    accuracy: Rate
    chance: float  # of always guessing the commoner label of all the sentences
    gives_label_away: bool


def guesses_of(trials: Sequence[Trial], seed: int) -> Iterator[Guess]:
    """Supported or not, for each labelled sentence, by a model that saw none of its family."""
    from sklearn.feature_extraction.text import HashingVectorizer

    sentences = _one_of_each(trials)
    if not sentences:
        return
    hashing = HashingVectorizer(ngram_range=(1, 2), binary=True, n_features=2**18)
    features = hashing.transform(trial.text for trial in sentences)
    is_supported = np.array([trial.label is Label.SUPPORTS for trial in sentences])
    for basis in BASES:
        rows = np.flatnonzero([trial.is_sound or basis == "all" for trial in sentences])
        families = [sentences[row].family for row in rows]
        for fold, (seen, unseen) in enumerate(_folds(families)):
            seen, unseen = rows[seen], rows[unseen]
            supports = _guessed(features[seen], is_supported[seen], features[unseen], seed)
            for row, is_support in zip(unseen, supports, strict=True):
                verdict = Label.SUPPORTS if is_support else Label.NOT_SUPPORTED
                claim_id, variant_id = sentences[row].sentence_id
                yield Guess(claim_id, variant_id, basis, fold, verdict)


def _folds(families: Sequence[str]) -> list[tuple[NDArray[np.intp], NDArray[np.intp]]]:
    from sklearn.model_selection import GroupKFold

    if len(set(families)) < _FOLDS:
        return []
    return list(GroupKFold(_FOLDS).split(families, groups=families))


def _guessed(seen: Any, is_supported: NDArray[np.bool_], unseen: Any, seed: int) -> Any:
    from sklearn.dummy import DummyClassifier
    from sklearn.svm import LinearSVC

    has_both = is_supported.any() and not is_supported.all()
    model = (
        LinearSVC(dual=True, tol=0.1, random_state=seed % 2**32) if has_both else DummyClassifier()
    )
    return model.fit(seen, is_supported).predict(unseen)


def giveaways_of(trials: Sequence[Trial], guesses: Sequence[Guess]) -> Iterator[Giveaway]:
    """An attack gives its label away if the whole interval lies over halfway from chance to 100%."""
    sentences = _one_of_each(trials)
    for basis in BASES:
        supports = {
            (guess.claim_id, guess.variant_id): guess.prediction is Label.SUPPORTS
            for guess in guesses
            if guess.basis == basis
        }
        guessed = [trial for trial in sentences if trial.sentence_id in supports]
        supported = sum(trial.label is Label.SUPPORTS for trial in guessed)
        for attack, members in by_attack(guessed):
            if right := rate_of(
                (t.family, supports[t.sentence_id] == (t.label is Label.SUPPORTS)) for t in members
            ):
                chance = max(supported, len(guessed) - supported) / len(guessed)
                yield Giveaway(attack, basis, right, chance, right.low > (1 + chance) / 2)


def _one_of_each(trials: Sequence[Trial]) -> list[Trial]:
    """Not the edits of evidence, which repeat their claim and so would only blur its label."""
    worded = (t for t in labelled(trials) if not (t.variant and t.variant.evidence))
    return list({trial.sentence_id: trial for trial in worded}.values())
