"""Assigning claims to families and to the train, dev and test splits.

Claims that could leak into each other form a family, which lies in one split. Rows are linked
by ties: keys of their claim, evidence, links or id.
"""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from adversem_core.config.settings import IngestSettings
from adversem_core.hashing import content_key
from adversem_core.ingest.entries import DatasetEntry
from adversem_core.labels import Label
from adversem_core.records import Claim, SetAside, Split

_PAPER_LABELS = (Label.SUPPORTS, Label.REFUTES)
# The number of claims, and how many of them are reserved for dev and test, half for each.
_PAPER_SIZES = {"FEVER": (800, 80), "AVeriTeC": (1565, 120)}
_MAX_RESERVED_SHARE = 0.25  # for each of dev and test, where there are few claims

_SPLIT_NAMES = {
    Split.TRAIN: "train training",
    Split.DEV: "dev development val valid validation",
    Split.TEST: "test testing",
}
_SPLITS = {name: split for split, names in _SPLIT_NAMES.items() for name in names.split()}


@dataclass(frozen=True, slots=True)
class AssignedClaims:
    """Claims with their families and splits, and the rows that could not be given any."""

    claims: list[Claim]
    set_aside: list[SetAside]
    #: The split of every tie ever seen, for the next run to inherit.
    assignments: dict[str, Split]


def hash_text(text: str) -> str:
    """Return a key that is equal for texts that differ only in case, spacing or punctuation."""
    return content_key(re.findall(r"\w+", unicodedata.normalize("NFKC", text).casefold()) or text)


def _list_ties(entry: DatasetEntry) -> list[str]:
    """Return the keys that link a row to others, with its own id last.

    The id is not stored for later runs, since a later export may give it to another claim.
    """
    ties = [f"claim:{hash_text(entry.claim)}"]
    if entry.evidence:
        ties.append(f"evidence:{content_key(sorted(map(hash_text, entry.evidence)))}")
    if links := sorted({citation.url for citation in entry.citations if citation.url}):
        ties.append(f"links:{content_key(links)}")
    if entry.source_id:
        ties.append(f"id:{entry.source_id}")
    return [*ties, f"id:{entry.claim_id}"]


class _Families:
    """A union-find structure over ties, in which a set may already have a split."""

    def __init__(self, inherited: Mapping[str, Split]) -> None:
        self._parent: dict[str, str] = {}
        self.split_of = dict(inherited)

    def find_root(self, tie: str) -> str:
        """Return the tie that represents the set of *tie*."""
        while (parent := self._parent.setdefault(tie, tie)) != tie:
            self._parent[tie] = tie = self._parent[parent]
        return tie

    def join(self, ties: list[str], given: Split | None) -> bool:
        """Merge the sets of *ties* and return True, unless that would join two splits."""
        roots = sorted({self.find_root(tie) for tie in ties})
        splits = {split for split in (given, *map(self.split_of.get, roots)) if split}
        if len(splits) > 1:
            return False
        self._parent.update(dict.fromkeys(roots, roots[0]))
        if splits:
            self.split_of[roots[0]] = splits.pop()
        return True


def assign_splits(
    entries: Sequence[DatasetEntry],
    settings: IngestSettings,
    seed: int,
    inherited: Mapping[str, Split],
) -> AssignedClaims:
    """Give each entry its family and split. A family with an *inherited* split keeps it."""
    ties = {entry.claim_id: _list_ties(entry) for entry in entries}
    families, set_aside = _Families(inherited), {}

    def rank(entry: DatasetEntry) -> tuple[bool, bool, bool]:
        # On a conflict, set aside new rows before old ones, and train before test.
        is_new = any(tie not in inherited for tie in ties[entry.claim_id][:-1])
        return is_new, entry.split is not Split.TEST, entry.split is not Split.DEV

    for entry in sorted(entries, key=rank):
        if not families.join(ties[entry.claim_id], entry.split):
            earlier = {inherited[tie] for tie in ties[entry.claim_id][:-1] if tie in inherited}
            set_aside[entry.claim_id] = entry.set_aside(*_explain_split_conflict(entry, earlier))
    kept = [entry for entry in entries if entry.claim_id not in set_aside]
    members = defaultdict(list)
    for entry in kept:
        members[families.find_root(ties[entry.claim_id][0])].append(entry)
    splits = _assign_new_families(members, families.split_of, settings, seed)
    claims, assignments = [], dict(inherited)
    for entry in kept:
        root = families.find_root(ties[entry.claim_id][0])
        family_id = content_key(root)[:12]
        claims.append(
            Claim(
                entry.claim_id,
                family_id,
                splits[root],
                entry.claim,
                entry.evidence,
                entry.label,
                entry.origin,
                extras=entry.extras,
                made_from=entry.claim_id if entry.is_of_a_document else None,
            )
        )
        assignments |= dict.fromkeys(ties[entry.claim_id][:-1], splits[root])
    return AssignedClaims(claims, list(set_aside.values()), assignments)


def _explain_split_conflict(entry: DatasetEntry, earlier: set[Split]) -> tuple[str, str | None]:
    if entry.split and earlier - {entry.split}:
        return "an earlier run put it in another split", "for new splits, use a new run folder"
    return "it shares its claim or evidence with another split", None


def _assign_new_families(
    members: Mapping[str, list[DatasetEntry]],
    known: Mapping[str, Split],
    settings: IngestSettings,
    seed: int,
) -> dict[str, Split]:
    """Put each family with no split, in random order, in the split furthest below its share."""
    shares = {
        Split.TRAIN: 1 - settings.test_share - settings.dev_share,
        Split.TEST: settings.test_share,
        Split.DEV: settings.dev_share,
    }
    splits = {root: known[root] for root in members if root in known}
    sizes = Counter(splits[root] for root in splits for _ in members[root])
    for root in sorted(members.keys() - splits.keys(), key=lambda root: content_key(seed, root)):
        total = sizes.total() + len(members[root])
        open_splits = [split for split, share in shares.items() if share > 1e-9]
        splits[root] = max(open_splits, key=lambda split: shares[split] * total - sizes[split])
        sizes[splits[root]] += len(members[root])
    return splits


def assign_paper_splits(
    entries: Sequence[DatasetEntry],
    format: str,
    settings: IngestSettings,
    seed: int,
    inherited: Mapping[str, Split],
    warnings: list[str],
) -> AssignedClaims:
    """Choose and split claims as the paper does (its section 4.1), as far as the dataset allows."""
    reason = "the paper keeps only supported and refuted claims"
    others = [entry.set_aside(reason) for entry in entries if entry.label not in _PAPER_LABELS]
    entries = [entry for entry in entries if entry.label in _PAPER_LABELS]
    if format not in _PAPER_SIZES or not entries:
        assigned = assign_splits(entries, settings, seed, inherited)
        return replace(assigned, set_aside=[*others, *assigned.set_aside])
    total, reserved = _PAPER_SIZES[format]
    quotas = {Split.TRAIN: total - reserved, Split.DEV: reserved // 2, Split.TEST: reserved // 2}
    share = min(_MAX_RESERVED_SHARE, reserved / 2 / min(total, len(entries)))
    shares = settings.model_copy(update={"dev_share": share, "test_share": share})
    assigned = assign_splits(entries, shares, seed, inherited)
    sizes: Counter[Split] = Counter()
    over_quota = set()
    for claim in sorted(assigned.claims, key=lambda claim: content_key(seed, claim.claim_id)):
        if sizes[claim.split] < quotas[claim.split]:
            sizes[claim.split] += 1
        else:
            over_quota.add(claim.claim_id)
    if short := [f"{sizes[s]:,} of {quotas[s]:,} for {s}" for s in Split if sizes[s] < quotas[s]]:
        warnings.append(f"The data falls short of the paper's sizes: {', '.join(short)}.")
    others += [
        e.set_aside("it is beyond the paper's sizes") for e in entries if e.claim_id in over_quota
    ]
    claims = [claim for claim in assigned.claims if claim.claim_id not in over_quota]
    return AssignedClaims(claims, [*others, *assigned.set_aside], assigned.assignments)


def parse_split(name: str) -> Split | None:
    """Return the split that *name* mentions, or None unless it mentions exactly one.

    >>> print(*map(parse_split, ["Validation", "data/test-00001.parquet", "latest", "train_test"]))
    dev test None None
    """
    found = {_SPLITS[word] for word in re.findall("[a-z]+", name.casefold()) if word in _SPLITS}
    return found.pop() if len(found) == 1 else None


def infer_file_splits(names: Sequence[str]) -> list[Split | None]:
    """Return the split in each file's name, provided that the names give at least two splits.

    A lone test.csv is just a file.
    """
    splits = [parse_split(name.rpartition("/")[2]) or parse_split(name) for name in names]
    return splits if len(set(splits) - {None}) > 1 else [None] * len(names)
