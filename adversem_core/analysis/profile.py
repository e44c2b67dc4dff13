"""A dataset's claims by what it takes to verify them, and the words that give its labels away."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from adversem_core.analysis.cues import CUE_VALUES, CUE_WORDS, Cue, cued, cues_of
from adversem_core.analysis.rates import Rate, rate_of
from adversem_core.analysis.slices import Columns
from adversem_core.analysis.traits import VALUES, traits_of
from adversem_core.errors import AdversemError
from adversem_core.hashing import content_key
from adversem_core.records import Claim
from adversem_core.srl.annotator import Annotator
from adversem_core.srl.propositions import Annotation

#: Each trait's values, in the order in which they are shown.
TRAITS: Mapping[str, Sequence[str]] = {**VALUES, CUE_WORDS: CUE_VALUES}

_MOST_CLAIMS = 2_000


@dataclass(frozen=True, slots=True)
class Share:
    trait: str
    value: str
    rate: Rate


@dataclass(frozen=True, slots=True)
class Profile:
    claims: int
    #: The shares are of these, a seeded sample if there are many. The cues are of all.
    sampled: int
    shares: list[Share]
    cues: list[Cue]


def profile_of(
    claims: Sequence[Claim], annotator: Annotator, seed: int, tested: Sequence[Claim] = ()
) -> tuple[Profile, Columns]:
    """The profile of *claims*, and the traits of the *tested* ones to slice results by."""
    sample = sorted(claims, key=lambda claim: content_key(seed, claim.claim_id))[:_MOST_CLAIMS]
    wanted = {claim.claim_id: claim for claim in (*sample, *tested)}
    roles, cues = _roles(annotator, [claim.claim for claim in wanted.values()]), cues_of(claims)
    columns: dict[str, dict[str, str]] = defaultdict(dict)
    for claim_id, claim in wanted.items():
        for trait, value in traits_of(claim.claim, roles.get(claim.claim)).items():
            columns[trait][claim_id] = value
        if claim.label and any(cue.gives_label_away for cue in cues):
            columns[CUE_WORDS][claim_id] = cued(claim, cues)
    shares = [
        Share(trait, value, rate)
        for trait, values in columns.items()
        for value in TRAITS[trait]
        if (
            rate := rate_of(
                (claim.family_id, values[claim.claim_id] == value)
                for claim in sample
                if claim.claim_id in values
            )
        )
        and rate.count
    ]
    return Profile(len(claims), len(sample), shares, cues), dict(columns)


def _roles(annotator: Annotator, texts: Sequence[str]) -> dict[str, Annotation]:
    """None at all where spaCy or its model is missing, since the rest does without them."""
    try:
        return annotator(texts)
    except (ImportError, AdversemError):
        return {}
