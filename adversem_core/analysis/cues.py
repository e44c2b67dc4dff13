"""Words of a claim that go with one label, so that a judge can guess it without the evidence."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from adversem_core.analysis.rates import Rate, rate_of
from adversem_core.labels import Label
from adversem_core.records import Claim

CUE_WORDS = "giveaway words"
CUE_VALUES = ("none", "point to the label", "point to another")

_FEWEST_FAMILIES, _MOST_CUES, _LEVEL = 5, 15, 0.05
_WORD = re.compile(r"n't\b|\w+?(?=n't\b)|\w+")


@dataclass(frozen=True, slots=True)
class Cue:
    word: str
    label: Label
    #: Of the claims that have the word, those with the label; and the same of all claims.
    rate: Rate
    chance: float
    #: After Bonferroni's correction for every word and label that was tried.
    p_corrected: float
    gives_label_away: bool


def words_in(claim: str) -> set[str]:
    """
    >>> sorted(words_in("It didn’t win."))
    ['did', 'it', 'not', 'win']
    """
    found = _WORD.findall(claim.casefold().replace("’", "'"))
    return {"not" if word == "n't" else word[:40] for word in found}


def cues_of(claims: Sequence[Claim]) -> list[Cue]:
    """The strongest, by a binomial test in which each family counts once, since its claims share
    their words. Some may be no more than chance: see `gives_label_away`."""
    from scipy.stats import binom

    given = [(claim, claim.label) for claim in claims if claim.label]
    holders: dict[str, list[tuple[str, Label]]] = defaultdict(list)
    for claim, label in given:
        for word in words_in(claim.claim):
            holders[word].append((claim.family_id, label))
    chances = {label: n / len(given) for label, n in Counter(label for _, label in given).items()}
    tests = [
        (word, label, len(families), n * len(families) // len(own))
        for word, own in holders.items()
        if len(families := {family for family, _ in own}) >= _FEWEST_FAMILIES
        for label, n in Counter(label for _, label in own).items()
    ]
    if not tests:
        return []
    words, labels, sizes, hits = zip(*tests, strict=True)
    values = binom.sf([n - 1 for n in hits], sizes, [chances[label] for label in labels]).tolist()
    cues = []
    for p, word, label in sorted(zip(values, words, labels, strict=True))[:_MOST_CUES]:
        rate = rate_of((family, own is label) for family, own in holders[word])
        if rate and p < _LEVEL:
            corrected = min(1.0, p * len(set(words)) * len(chances))
            cues.append(Cue(word, label, rate, chances[label], corrected, corrected < _LEVEL))
    return cues


def cued(claim: Claim, cues: Sequence[Cue]) -> str:
    """Where the strongest of the claim's giveaway words points."""
    own = words_in(claim.claim)
    first = next((cue for cue in cues if cue.gives_label_away and cue.word in own), None)
    return CUE_VALUES[0 if first is None else 1 if first.label is claim.label else 2]
