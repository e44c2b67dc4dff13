"""Choosing the next query: a Bayesian linear model of how far a chain moves the judge to be wrong.

A score shows that margin, and a bare verdict only its sign, as in probit regression. Weights on
attacks, wordings and pairs of attacks are shared by all rows; each row has some of its own too.

Many edits leave a score exactly as it was, as when the judge never reads that part. Those are
counted apart, or the search would spend its budget on idle changes to a near miss.
"""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import cache
from statistics import NormalDist
from typing import NamedTuple

from adversem_core.attacks.base import Attack, Group
from adversem_core.attacks.catalogue import load_catalogue
from adversem_core.hashing import make_rng
from adversem_core.search.chains import Chain

Feature = tuple[str | bool, ...]
Weights = dict[Feature, tuple[float, float]]
#: For each key, how often the score moved (True) and how often it did not.
Moves = defaultdict[object, Counter[bool]]

#: The prior mean and variance of each kind of weight. A typical row's own margin is 1.
_PRIORS = {
    "fresh": (-0.5, 0.1),
    "kept margin": (0.9, 0.02),
    "old margin": (0.3, 0.04),
    "margin before a new start": (0.1, 0.02),
    "new words": (0.1, 0.04),
    "group": (0.0, 0.01),
    "attack": (0.0, 0.05),
    "wording": (0.0, 0.015),
    "pair": (0.0, 0.005),
    "row": (0.0, 0.08),
    "row attack": (0.0, 0.08),
    "row wording": (0.0, 0.04),
}
_NOISE = 0.12
#: Added to the margin of a wrong verdict, as a near miss is still a miss.
_REWARD = 0.5
_LEAST_MOVE = 0.04
#: One row in so many starts with the rarer error, or the easier would be the only one found.
_ROWS_FOR_A_TURN, _QUERIES_OF_A_TURN = 4, 4
#: Under this, a chance is not worth a longer chain.
_LEAST_CHANCE = 0.003
_NORMAL = NormalDist()


class _Step(NamedTuple):
    attack: str
    #: None if the step is still to be made.
    wording: str | None
    after: str
    changes_label: bool


class _Description(NamedTuple):
    """A chain, as the steps since the judge's last score on it, which stands for all before."""

    lean: float | None
    steps: list[_Step]
    is_faithful: bool
    #: The change in the number of words that the evidence lacks.
    new_words: int = 0

    @property
    def is_fresh(self) -> bool:
        return self.lean is None or any(step.changes_label for step in self.steps)


@dataclass
class Policy:
    """What a search has learnt from all of its rows."""

    seed: int
    weights: Weights = field(default_factory=dict)
    moves: Moves = field(default_factory=lambda: Moves(Counter))
    #: The finds so far, by whether they are faithful.
    finds: Counter[bool] = field(default_factory=Counter)
    rows: int = 0

    def start(self, origin: Chain, lean: float | None) -> "RowPolicy":
        """Return the policy for one row. *lean* is the judge's margin for support on it, if it scores."""
        self.rows += 1
        rarer = self.finds[True] < self.finds[False]
        is_neglected = (
            self.rows % _ROWS_FOR_A_TURN == 0 and 4 * self.finds[rarer] < self.finds.total()
        )
        return RowPolicy(self, origin, lean, rarer if is_neglected else None)


class RowPolicy:
    """Rates the chains of one row, and learns from the judge's replies to them."""

    def __init__(
        self, shared: Policy, origin: Chain, lean: float | None, first: bool | None
    ) -> None:
        """If *first* is given, the first queries are of faithful texts, or of unsupported ones."""
        self._first, self._replies = first, 0
        self._shared, self._weights, self._moves = shared, Weights(), Moves(Counter)
        self._leans = {} if lean is None else {origin: lean}
        # Thompson sampling, so that rows which are searched side by side try different attacks.
        self._draw = cache(lambda key: make_rng(shared.seed, origin.text, key).gauss())

    def rate(self, chain: Chain) -> float:
        """Return the worth of asking *chain*: the log of its chance to fool the judge, more or less."""
        return self._rate(self._describe(chain))

    def rate_unmade(self, chain: Chain, attack: Attack, is_faithful: bool) -> float:
        """Return the worth of *chain* after a step of *attack* that has not been made yet."""
        so_far = self._describe(chain)
        changes_label = attack.sets_label or is_faithful != chain.is_faithful
        steps = [*so_far.steps, _Step(attack.name, None, chain.name, changes_label)]
        return self._rate(so_far._replace(steps=steps, is_faithful=is_faithful))

    def rate_as_parent(self, chain: Chain) -> float:
        """Return how much can be hoped of building on a chain that the judge was right on."""
        asked = self._describe(chain)
        if asked.steps:
            return self._predict(self._list_features(asked))[0]
        return _to_margin(asked) + math.log(self._estimate_slope(asked))

    def learn(self, chain: Chain, lean: float | None, is_fooled: bool) -> None:
        """Update the model from a reply."""
        asked, self._replies = self._describe(chain), self._replies + 1
        features = self._list_features(asked)
        mean, variance = self._predict(features)
        if lean is None:
            sign = 1 if is_fooled else -1
            standard = max(sign * mean / math.sqrt(variance), -5)
            hazard = _NORMAL.pdf(standard) / _NORMAL.cdf(standard)
            surprise, certainty = sign * hazard * math.sqrt(variance), hazard * (hazard + standard)
        else:
            self._leans[chain] = lean
            if asked.lean is not None and not asked.is_fresh:
                self._count_move(asked, moved := is_fooled or abs(lean - asked.lean) > _LEAST_MOVE)
                if not moved:
                    return
            margin = _to_margin(asked._replace(lean=lean))
            surprise = (max(margin, 0) + _REWARD if is_fooled else min(margin, 0)) - mean
            certainty = 1
        for key, value in features.items():
            weight, spread = self._get(key)
            gain = spread * value / variance
            updated = weight + gain * surprise, spread * (1 - gain * value * certainty)
            self._choose_weights(key)[key] = updated

    def _describe(self, chain: Chain) -> _Description:
        steps, anchor = list[_Step](), chain
        while anchor not in self._leans and anchor.parent:
            steps.insert(
                0, _Step(anchor.name, anchor.wording, anchor.parent.name, anchor.changes_label)
            )
            anchor = anchor.parent
        change = chain.new_words - anchor.new_words
        return _Description(self._leans.get(anchor), steps, chain.is_faithful, change)

    def _list_features(self, chain: _Description) -> dict[Feature, float]:
        side, change = chain.is_faithful, chain.new_words
        features: dict[Feature, float] = {
            ("new words", side): math.copysign(math.log1p(abs(change)), change if side else -change)
        }
        if chain.lean is not None:
            is_new = chain.steps and load_catalogue()[chain.steps[0].attack].group is Group.FAITHFUL
            kind = "old margin" if chain.is_fresh else "kept margin"
            features["margin before a new start" if is_new else kind, side] = _to_margin(chain)
        if chain.is_fresh:
            flips = any(step.changes_label for step in chain.steps)
            features["fresh", side, flips] = features["row", side] = 1
        for step in chain.steps:
            keys: list[Feature] = [(kind, step.attack, side) for kind in ("attack", "row attack")]
            keys.append(("group", load_catalogue()[step.attack].group, side))
            if step.after:
                keys.append(("pair", step.after, step.attack, side))
            if step.wording is not None:
                keys += [(k, step.attack, step.wording, side) for k in ("wording", "row wording")]
            is_sure = step.changes_label or chain.lean is None
            features |= dict.fromkeys(
                keys, 1 if is_sure else self._estimate_move(step, side) ** 0.5
            )
        return features

    def _count_move(self, chain: _Description, moved: bool) -> None:
        self._moves[_name_plateau(chain)][moved] += 1
        # Of several steps, any may have been the one that moved it.
        for step in chain.steps if len(chain.steps) == 1 or not moved else ():
            for moves in (self._moves, self._shared.moves):
                moves[step.attack, chain.is_faithful][moved] += 1

    def _estimate_move(self, step: _Step, side: bool) -> float:
        """Return the chance that a step which keeps the label moves the score at all."""
        shared, own = (each[step.attack, side] for each in (self._shared.moves, self._moves))
        usual = (shared[True] + 1) / (shared.total() + 1.5)
        return (own[True] + 0.5 * usual) / (own.total() + 0.5)

    def _estimate_slope(self, chain: _Description) -> float:
        """Return a factor that falls with each step that has failed to move this very score."""
        return 0.5 ** self._moves[_name_plateau(chain)][False]

    def _rate(self, chain: _Description) -> float:
        features = self._list_features(chain)
        mean, variance = self._predict(features)
        mean += sum(
            value * math.sqrt(self._get(key)[1]) * self._draw(key)
            for key, value in features.items()
            if key[0] == "attack"
        )
        chance = _NORMAL.cdf(max(mean / math.sqrt(variance), -7))
        if not chain.is_fresh:
            stays = math.prod(1 - self._estimate_move(s, chain.is_faithful) for s in chain.steps)
            chance *= (1 - stays) * self._estimate_slope(chain)
        is_its_turn = chain.is_faithful is self._first and self._replies < _QUERIES_OF_A_TURN
        return math.log(_LEAST_CHANCE + chance) - is_its_turn * math.log(_LEAST_CHANCE)

    def _predict(self, features: dict[Feature, float]) -> tuple[float, float]:
        mean, variance = 0.0, _NOISE
        for key, value in features.items():
            weight, spread = self._get(key)
            mean, variance = mean + weight * value, variance + spread * value**2
        return mean, variance

    def _get(self, key: Feature) -> tuple[float, float]:
        return self._choose_weights(key).get(key) or _PRIORS[str(key[0])]

    def _choose_weights(self, key: Feature) -> Weights:
        return self._weights if str(key[0]).startswith("row") else self._shared.weights


def _name_plateau(chain: _Description) -> tuple[float, bool]:
    return round(chain.lean or 0, 1), chain.is_faithful


def _to_margin(chain: _Description) -> float:
    """Return how far the judge's last score is on the wrong side."""
    return -(chain.lean or 0) if chain.is_faithful else chain.lean or 0
