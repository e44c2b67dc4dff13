"""Choosing the next query: a Bayesian linear model of how far a chain moves the judge to be wrong.

A score shows that margin, and a bare verdict only its sign, as in probit regression. Weights on
attacks, wordings and pairs of attacks are shared by all rows; each row has some of its own too.
"""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from statistics import NormalDist

from adversem_core.hashing import make_rng
from adversem_core.search.chains import Chain

Feature = tuple[str | bool, ...]
Features = dict[Feature, float]

#: The prior mean and variance of each kind of weight. A typical row's own margin is 1.
_PRIORS = {
    "fresh": (-0.5, 0.1),
    "kept margin": (0.9, 0.02),
    "old margin": (0.3, 0.04),
    "new words": (0.0, 0.04),
    "attack": (0.0, 0.12),
    "wording": (0.0, 0.04),
    "pair": (0.0, 0.02),
    "row": (0.0, 0.08),
    "row attack": (0.0, 0.08),
    "row wording": (0.0, 0.04),
}
_NOISE = 0.12
#: Added to the margin of a wrong verdict, as a near miss is still a miss.
_REWARD = 0.5
_NORMAL = NormalDist()


@dataclass
class Policy:
    """What a search has learnt from all of its rows."""

    seed: int
    weights: dict[Feature, tuple[float, float]] = field(default_factory=dict)
    #: The finds so far, by whether they are faithful.
    finds: Counter[bool] = field(default_factory=Counter)

    def start(self, origin: Chain, lean: float | None) -> "RowPolicy":
        """Return the policy for one row. *lean* is the judge's margin for support on it, if it scores."""
        return RowPolicy(self, origin, lean)


class RowPolicy:
    """Rates the chains of one row, and learns from the judge's replies to them."""

    def __init__(self, shared: Policy, origin: Chain, lean: float | None) -> None:
        self._shared, self._own = shared, dict[Feature, tuple[float, float]]()
        self._leans = {} if lean is None else {origin: lean}
        # Thompson sampling, so that rows which are searched side by side try different attacks.
        self._draw = cache(lambda key: make_rng(shared.seed, origin.text, key).gauss())

    def rate(self, chain: Chain) -> float:
        """Return the worth of asking *chain*: the log of its chance to fool the judge, more or less."""
        return self._rate(self._describe(chain), chain.is_faithful)

    def rate_unmade(self, chain: Chain, attack: str, is_faithful: bool) -> float:
        """Return the worth of *chain* after a step of *attack* that has not been made yet."""
        features = self._describe_steps(chain, is_faithful, flips=chain.is_faithful != is_faithful)
        features |= dict.fromkeys(_name_attack(attack, chain.name, is_faithful), 1.0)
        return self._rate(features, is_faithful)

    def rate_as_parent(self, chain: Chain) -> float:
        """Return how near the judge was to being wrong on a chain that it was asked."""
        if chain in self._leans:
            return _to_margin(self._leans[chain], chain.is_faithful)
        return self._predict(self._describe(chain))[0]

    def learn(self, chain: Chain, lean: float | None, is_fooled: bool) -> None:
        """Update the weights from a reply."""
        features = self._describe(chain)
        mean, variance = self._predict(features)
        if lean is None:
            sign = 1 if is_fooled else -1
            standard = max(sign * mean / math.sqrt(variance), -5)
            hazard = _NORMAL.pdf(standard) / _NORMAL.cdf(standard)
            surprise, certainty = sign * hazard * math.sqrt(variance), hazard * (hazard + standard)
        else:
            margin = _to_margin(lean, chain.is_faithful)
            surprise = (max(margin, 0) + _REWARD if is_fooled else min(margin, 0)) - mean
            certainty, self._leans[chain] = 1, lean
        for key, value in features.items():
            weight, spread = self._get(key)
            gain = spread * value / variance
            self._choose_table(key)[key] = (
                weight + gain * surprise,
                spread * (1 - gain * value * certainty),
            )

    def _describe(self, chain: Chain) -> Features:
        anchor = self._find_anchor(chain)
        change = chain.new_words - (anchor or chain.steps[0].parent or chain).new_words
        return self._describe_steps(chain, chain.is_faithful, flips=False) | {
            ("new words", chain.is_faithful): math.copysign(math.log1p(abs(change)), change)
        }

    def _find_anchor(self, chain: Chain) -> Chain | None:
        """Return the latest state of *chain* that the judge has scored."""
        state: Chain | None = chain
        while state and state not in self._leans:
            state = state.parent
        return state

    def _describe_steps(self, chain: Chain, side: bool, flips: bool) -> Features:
        """Describe the steps since the judge's last score, which stands for all before it."""
        anchor = self._find_anchor(chain)
        steps: Sequence[Chain] = chain.steps[len(anchor.steps) if anchor else 0 :]
        flips = flips or chain.label is None or any(step.changes_label for step in steps)
        features: Features = {}
        if anchor:
            margin = _to_margin(self._leans[anchor], side)
            features["old margin" if flips else "kept margin", side] = margin
        if flips or not anchor:
            features["fresh", side, flips] = features["row", side] = 1
        for step in steps:
            keys = _name_attack(step.name, step.parent.name if step.parent else "", side)
            keys += [(kind, step.name, step.wording, side) for kind in ("wording", "row wording")]
            features |= dict.fromkeys(keys, 1.0)
        return features

    def _rate(self, features: Features, is_faithful: bool) -> float:
        mean, variance = self._predict(features)
        mean += sum(
            math.sqrt(self._get(key)[1]) * self._draw(key) for key in features if key[0] == "attack"
        )
        chance = _NORMAL.cdf(max(mean / math.sqrt(variance), -7))
        # The rarer kind of find is worth more, or the easier would be the only kind found.
        finds = self._shared.finds
        return math.log(chance) + 0.5 * math.log((finds[not is_faithful] + 1) / (finds.total() + 2))

    def _predict(self, features: Features) -> tuple[float, float]:
        mean, variance = 0.0, _NOISE
        for key, value in features.items():
            weight, spread = self._get(key)
            mean, variance = mean + weight * value, variance + spread * value**2
        return mean, variance

    def _get(self, key: Feature) -> tuple[float, float]:
        return self._choose_table(key).get(key) or _PRIORS[str(key[0])]

    def _choose_table(self, key: Feature) -> dict[Feature, tuple[float, float]]:
        return self._own if str(key[0]).startswith("row") else self._shared.weights


def _name_attack(attack: str, after: str, side: bool) -> list[Feature]:
    pair: list[Feature] = [("pair", after, attack, side)] if after else []
    return [("attack", attack, side), ("row attack", attack, side), *pair]


def _to_margin(lean: float, is_faithful: bool) -> float:
    """Return how far the judge is on the wrong side."""
    return -lean if is_faithful else lean
