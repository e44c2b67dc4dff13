"""A dataset's profile: what it takes to verify its claims, and the cue words that leak its labels."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from adversem_core.amr.values import find_dates
from adversem_core.analysis.rates import Rate, compute_rate
from adversem_core.analysis.slices import Columns
from adversem_core.errors import AdversemError
from adversem_core.hashing import content_key
from adversem_core.labels import Label
from adversem_core.records import Claim
from adversem_core.srl.annotator import Annotator
from adversem_core.srl.propositions import Annotation

PREDICATES, TIME, ARITHMETIC, CUE_WORDS = "predicates", "time", "arithmetic", "giveaway words"

#: Each trait's values in the order in which they are shown, which starts with the easiest.
TRAITS: Mapping[str, Sequence[str]] = {
    PREDICATES: ("0", "1", "2", "3", "4 or more", "too long to count"),
    TIME: ("none", "one date", "several dates", "a span or an order", "relative to now"),
    ARITHMETIC: ("none", "a figure", "a comparison or an operation"),
    CUE_WORDS: ("none", "point to the label", "point to another"),
}

_MAX_SAMPLED_CLAIMS = 2_000
_MIN_CUE_FAMILIES, _MAX_CUES, _SIGNIFICANCE_LEVEL = 5, 15, 0.05

_YEAR = re.compile(r"(?<![\d$£€.,])\b(?:1\d|20)\d\d\b(?![.,]\d|%| (?:people|[a-z]+s)\b)")
_DATE = "\0"
_NUMBER = (
    r"(?:(?<![\w-])\d[\d,.]*(?!\d|s\b|st|nd|rd|th)|\b(?:two|three|four|five|six|seven|eight|nine|ten|eleven|"
    r"twelve|\w+teen|(?:twen|thir|for|fif|six|seven|eigh|nine)ty|(?:dozen|hundred|thousand|[mb]illion)s?)\b)"
)
_PERIOD = r"(?:minute|hour|day|week|month|year|decade|centur(?:y|ie))s?"
_RELATIVE = re.compile(
    r"\b(?:now|today|tonight|yesterday|tomorrow|currently|current|recently|ago|still|so far|to date|"
    rf"no longer|yet to|(?:this|(?<!the )(?<!his )(?<!her )last|(?<!the )next|the past) (?:\w+ )?{_PERIOD})\b"
)
_SPAN = re.compile(
    rf"\b(?:before|after|since|until|till|prior to|earlier|later|(?:older|younger) than|aged? (?:of )?\d)"
    rf"|\b\d*0s\b|\b(?:decade|century)\b|{_NUMBER}[ -]{_PERIOD}\b|\b(?:by|between) {_DATE}"
    rf"|{_DATE} ?(?:-|–|to|through) ?{_DATE}"
)
_FIGURE = re.compile(_NUMBER)
_OPERATION = re.compile(
    rf"\b(?:than|over|under|at least|at most|up to|above|below|exceed\w*|nearly|almost) \W?{_NUMBER}"
    rf"|\b(?:more|less|fewer|\w+(?<!oth)(?<!rath)er)\b[^.,;]{{0,40}}\bthan\b|{_NUMBER}(?:[ -]fold| times as)"
    r"|\b(?:twice as|half(?: of| the)|(?:third|quarter|fifth)s? of|majority|doubled|tripled|halved|"
    r"on average|an average of|in total|a total of|per capita|combined)\b"
    rf"|\b(?:increase|decrease|ris|rose|fell|fall|drop|gr[eo]w|declin|cut|reduc)\w* "
    rf"(?:\w+ ){{0,3}}(?:by|of|from) \W?{_NUMBER}"
    r"|(?:%|percent) (?:increase|decrease|rise|fall|drop|growth|decline|cut|reduction)"
)
_WORD = re.compile(r"n't\b|\w+?(?=n't\b)|\w+")


def classify_claim(claim: str, roles: Annotation | None) -> dict[str, str]:
    """Return the claim's value for each trait. Predicates are counted only if *roles* are given.

    >>> classify_claim("Sales rose by 12% between 2019 and 2021.", None)
    {'time': 'a span or an order', 'arithmetic': 'a comparison or an operation'}
    """
    text = _mask_dates_and_names(claim)
    counted = {} if roles is None else {PREDICATES: _classify_predicates(roles)}
    return counted | {TIME: _classify_time(text), ARITHMETIC: _classify_arithmetic(text)}


def _mask_dates_and_names(text: str) -> str:
    text = text.replace(_DATE, " ")
    for start, end, _ in reversed(find_dates(text)):
        text = text[:start] + _DATE + text[end:]
    text = _YEAR.sub(_DATE, text)
    # A capitalized word inside a sentence is part of a name, as in "Before Sunset" or "Ocean's Eleven".
    return re.sub(r"(?<=[^.!?] )[A-Z]\w*(?: \d{1,2}\b)?", "name", text).lower()


def _classify_predicates(roles: Annotation) -> str:
    return TRAITS[PREDICATES][-1 if roles.skipped else min(len(roles.roles), 4)]


def _classify_time(text: str) -> str:
    hardest = (
        4 if _RELATIVE.search(text) else 3 if _SPAN.search(text) else min(text.count(_DATE), 2)
    )
    return TRAITS[TIME][hardest]


def _classify_arithmetic(text: str) -> str:
    return TRAITS[ARITHMETIC][2 if _OPERATION.search(text) else bool(_FIGURE.search(text))]


@dataclass(frozen=True, slots=True)
class Cue:
    """A word that goes with one label, so that a judge could guess it without the evidence."""

    word: str
    label: Label
    #: The label's share of the claims that have the word. *chance* is its share of all claims.
    rate: Rate
    chance: float
    #: The p-value after Bonferroni's correction for every word and label that was tried.
    p_corrected: float
    gives_label_away: bool


def _extract_words(claim: str) -> set[str]:
    """Return the claim's distinct words in lower case, with "n't" as "not".

    >>> sorted(_extract_words("It didn’t win."))
    ['did', 'it', 'not', 'win']
    """
    found = _WORD.findall(claim.casefold().replace("’", "'"))
    return {"not" if word == "n't" else word[:40] for word in found}


def find_cues(claims: Sequence[Claim]) -> list[Cue]:
    """Return the words most strongly associated with a label, by a binomial test.

    Each family counts once, since its claims share their words. A cue may be due to chance unless
    its `gives_label_away` is true.
    """
    from scipy.stats import binom

    given = [(claim, claim.label) for claim in claims if claim.label]
    claims_with_word: dict[str, list[tuple[str, Label]]] = defaultdict(list)
    for claim, label in given:
        for word in _extract_words(claim.claim):
            claims_with_word[word].append((claim.family_id, label))
    chances = {label: n / len(given) for label, n in Counter(label for _, label in given).items()}
    tests = [
        (word, label, len(families), n * len(families) // len(own))
        for word, own in claims_with_word.items()
        if len(families := {family for family, _ in own}) >= _MIN_CUE_FAMILIES
        for label, n in Counter(label for _, label in own).items()
    ]
    if not tests:
        return []
    words, labels, sizes, hits = zip(*tests, strict=True)
    values = binom.sf([n - 1 for n in hits], sizes, [chances[label] for label in labels]).tolist()
    cues = []
    for p, word, label in sorted(zip(values, words, labels, strict=True))[:_MAX_CUES]:
        rate = compute_rate((family, own is label) for family, own in claims_with_word[word])
        if rate and p < _SIGNIFICANCE_LEVEL:
            corrected = min(1.0, p * len(set(words)) * len(chances))
            cues.append(
                Cue(word, label, rate, chances[label], corrected, corrected < _SIGNIFICANCE_LEVEL)
            )
    return cues


def _classify_by_cue(claim: Claim, cues: Sequence[Cue]) -> str:
    """Say whether the claim's strongest cue word points to its label or another, or it has none."""
    own = _extract_words(claim.claim)
    first = next((cue for cue in cues if cue.gives_label_away and cue.word in own), None)
    return TRAITS[CUE_WORDS][0 if first is None else 1 if first.label is claim.label else 2]


@dataclass(frozen=True, slots=True)
class TraitShare:
    """The share of claims that have one value of a trait."""

    trait: str
    value: str
    rate: Rate


@dataclass(frozen=True, slots=True)
class ClaimProfile:
    """The distribution of traits over a dataset's claims, and its cue words."""

    claims: int
    #: The size of the seeded sample that the shares are of. The cues are of all claims.
    sampled: int
    shares: list[TraitShare]
    cues: list[Cue]


def profile_claims(
    claims: Sequence[Claim], annotator: Annotator, seed: int, tested: Sequence[Claim] = ()
) -> tuple[ClaimProfile, Columns]:
    """Return the profile of *claims*, and their traits and those of *tested* as columns to slice by."""
    sample = sorted(claims, key=lambda claim: content_key(seed, claim.claim_id))[
        :_MAX_SAMPLED_CLAIMS
    ]
    wanted = {claim.claim_id: claim for claim in (*sample, *tested)}
    roles, cues = (
        _annotate_roles(annotator, [claim.claim for claim in wanted.values()]),
        find_cues(claims),
    )
    columns: dict[str, dict[str, str]] = defaultdict(dict)
    for claim_id, claim in wanted.items():
        for trait, value in classify_claim(claim.claim, roles.get(claim.claim)).items():
            columns[trait][claim_id] = value
        if claim.label and any(cue.gives_label_away for cue in cues):
            columns[CUE_WORDS][claim_id] = _classify_by_cue(claim, cues)
    shares = [
        TraitShare(trait, value, rate)
        for trait, values in columns.items()
        for value in TRAITS[trait]
        if (
            rate := compute_rate(
                (claim.family_id, values[claim.claim_id] == value)
                for claim in sample
                if claim.claim_id in values
            )
        )
        and rate.count
    ]
    return ClaimProfile(len(claims), len(sample), shares, cues), dict(columns)


def _annotate_roles(annotator: Annotator, texts: Sequence[str]) -> dict[str, Annotation]:
    """Return each text's semantic roles, or nothing if spaCy or its model is missing."""
    try:
        return annotator(texts)
    except (ImportError, AdversemError):
        return {}
