"""What is worth knowing of a dataset before trusting figures made from it."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from adversem_core.ingest.families import text_key
from adversem_core.ingest.row_reader import NO_EVIDENCE
from adversem_core.labels import agrees
from adversem_core.records import Claim, SetAside

_LONG_EVIDENCE_WORDS = 380  # about the 512 tokens that most classifiers read
_BIG_FAMILY_SHARE, _BIG_FAMILY = 0.25, 10
# A sign gives a label away if most of that label's rows show it, and few others.
_MOST, _FEW = 0.5, 0.1
_FEWEST_ROWS = 10
_LONGEST_STOCK_PHRASE = 60


@dataclass(frozen=True, slots=True)
class Lengths:
    """In words."""

    shortest: int
    median: int
    longest: int

    @classmethod
    def of(cls, words: Sequence[int]) -> "Lengths":
        return cls(min(words), statistics.median_low(words), max(words))


@dataclass(frozen=True, slots=True)
class Profile:
    claim_lengths: Lengths
    evidence_lengths: Lengths
    #: Groups of claims with the same text and evidence, and those of them whose labels disagree.
    duplicates: list[list[Claim]]
    conflicts: list[list[Claim]]
    warnings: list[str]


def profile_of(claims: Sequence[Claim], set_aside: Sequence[SetAside]) -> Profile:
    words = [sum(len(passage.split()) for passage in claim.evidence) for claim in claims]
    duplicates = _duplicates(claims)
    conflicts = [group for group in duplicates if _disagree(group)]
    warnings = [*_giveaways(claims, words, set_aside), *_big_family(claims)]
    if conflicts:
        ids = " and ".join(claim.claim_id for claim in conflicts[0][:3])
        warnings.append(
            f"{sum(map(len, conflicts)):,} rows have conflicting labels for the same claim and "
            f"evidence, such as ids {ids}. No judge can be right on them all."
        )
    if (long := sum(count > _LONG_EVIDENCE_WORDS for count in words)) > _FEW * len(claims):
        warnings.append(
            f"{long:,} claims have more evidence than most classifiers read at once. "
            "--evidence-tokens 400 selects the sentences that bear on each claim."
        )
    lengths = Lengths.of([len(claim.claim.split()) for claim in claims])
    return Profile(lengths, Lengths.of(words), duplicates, conflicts, warnings)


def _duplicates(claims: Sequence[Claim]) -> list[list[Claim]]:
    sizes = Counter(claim.family_id for claim in claims)
    groups = defaultdict(list)
    for claim in claims:
        if sizes[claim.family_id] > 1:
            groups[text_key(claim.claim), frozenset(claim.evidence)].append(claim)
    return [group for group in groups.values() if len(group) > 1]


def _disagree(group: list[Claim]) -> bool:
    labels = {claim.label for claim in group if claim.label}
    return not all(agrees(one, other) for one in labels for other in labels)


def _big_family(claims: Sequence[Claim]) -> Iterator[str]:
    ((family, size),) = Counter(claim.family_id for claim in claims).most_common(1)
    if size >= max(_BIG_FAMILY, _BIG_FAMILY_SHARE * len(claims)):
        members = [claim for claim in claims if claim.family_id == family]
        texts = Counter(text for c in members for text in {c.claim, " ".join(c.evidence)})
        ((text, times),) = texts.most_common(1)
        yield (
            f"One family holds {size:,} of the {len(claims):,} claims, so splits are lopsided and "
            f"intervals wide. Rows that share a claim or their evidence are one family: {times:,} "
            f"share {text[:60]!r}."
        )


def _giveaways(
    claims: Sequence[Claim], words: Sequence[int], set_aside: Sequence[SetAside]
) -> Iterator[str]:
    kept: Counter[str] = Counter(claim.label for claim in claims if claim.label)
    empty = Counter(row.label for row in set_aside if row.reason == NO_EVIDENCE and row.label)
    for told in _told_by(empty, kept + empty, fewest=2):
        yield f"Empty evidence gives the label away: {told}. Those rows are set aside."
    shown: dict[str, Counter[str]] = defaultdict(Counter)
    for claim in claims:
        for sign in _signs(claim) if claim.label else ():
            shown[sign][str(claim.label)] += 1
    found = [
        f"Evidence that {sign} gives the label away: {told}."
        for sign, rows in shown.items()
        if rows.total() >= _FEWEST_ROWS
        for told in _told_by(rows, kept)
    ]
    yield from found[:3] or _by_length(claims, words, kept)


def _signs(claim: Claim) -> set[str]:
    endings = (passage.rpartition("? ")[2].rpartition(". ")[2] for passage in claim.evidence)
    signs = {f"says {text!r}" for text in endings if len(text) <= _LONGEST_STOCK_PHRASE}
    if any(claim.claim in passage for passage in claim.evidence):
        signs.add("holds the claim word for word")
    return signs


def _by_length(claims: Sequence[Claim], words: Sequence[int], kept: Counter[str]) -> Iterable[str]:
    for label in kept:
        own = sorted(
            count for claim, count in zip(claims, words, strict=True) if claim.label == label
        )
        most = own[len(own) * 4 // 5]
        short = Counter(
            str(c.label)
            for c, count in zip(claims, words, strict=True)
            if c.label and count <= most
        )
        for told in _told_by(short, kept):
            return [f"Evidence of at most {most:,} words gives the label away: {told}."]
    return []


def _told_by(
    showing: Counter[str], rows: Counter[str], fewest: int = _FEWEST_ROWS
) -> Iterator[str]:
    for label, own in showing.items():
        others, all_others = showing.total() - own, rows.total() - rows[label]
        if (
            own >= max(fewest, _MOST * rows[label])
            and all_others >= fewest
            and others <= _FEW * all_others
        ):
            yield f"{own:,} of {rows[label]:,} {label} rows have it, and {others:,} of {all_others:,} others"
