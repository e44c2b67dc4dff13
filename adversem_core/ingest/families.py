"""Families and splits. Claims that could leak into each other form a family, which lies in one split."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from adversem_core.config.settings import IngestSettings
from adversem_core.hashing import content_key
from adversem_core.ingest.entries import Entry
from adversem_core.records import Claim, SetAside, Split


@dataclass(frozen=True, slots=True)
class Dealt:
    claims: list[Claim]
    set_aside: list[SetAside]
    #: The split of every tie ever seen, for the next run to inherit.
    assignments: dict[str, Split]


def text_key(text: str) -> str:
    """Equal for texts that differ only in letter case, spacing or punctuation."""
    return content_key(re.findall(r"\w+", unicodedata.normalize("NFKC", text).casefold()) or text)


def _ties(entry: Entry) -> list[str]:
    """The row's own id comes last. It is not kept: a later export may give it to another claim."""
    ties = [f"claim:{text_key(entry.claim)}"]
    if entry.evidence:
        ties.append(f"evidence:{content_key(sorted(map(text_key, entry.evidence)))}")
    if links := sorted({citation.url for citation in entry.citations if citation.url}):
        ties.append(f"links:{content_key(links)}")
    if entry.source_id:
        ties.append(f"id:{entry.source_id}")
    return [*ties, f"id:{entry.claim_id}"]


class _Families:
    """Sets of ties that are joined as rows link them; a set may already have a split."""

    def __init__(self, inherited: Mapping[str, Split]) -> None:
        self._parent: dict[str, str] = {}
        self.split_of = dict(inherited)

    def head(self, tie: str) -> str:
        while (parent := self._parent.setdefault(tie, tie)) != tie:
            self._parent[tie] = tie = self._parent[parent]
        return tie

    def join(self, ties: list[str], given: Split | None) -> bool:
        """Join *ties*, unless that would join two splits."""
        heads = sorted({self.head(tie) for tie in ties})
        splits = {split for split in (given, *map(self.split_of.get, heads)) if split}
        if len(splits) > 1:
            return False
        self._parent.update(dict.fromkeys(heads, heads[0]))
        if splits:
            self.split_of[heads[0]] = splits.pop()
        return True


def deal(
    entries: Sequence[Entry], settings: IngestSettings, seed: int, inherited: Mapping[str, Split]
) -> Dealt:
    """Give each entry its family and split. Only families with no *inherited* split are dealt out."""
    ties = {entry.claim_id: _ties(entry) for entry in entries}
    families, set_aside = _Families(inherited), {}

    def precedence(entry: Entry) -> tuple[bool, bool, bool]:
        # When a row must go, let it be a new one rather than an old, and train rather than test.
        is_new = any(tie not in inherited for tie in ties[entry.claim_id][:-1])
        return is_new, entry.split is not Split.TEST, entry.split is not Split.DEV

    for entry in sorted(entries, key=precedence):
        if not families.join(ties[entry.claim_id], entry.split):
            earlier = {inherited[tie] for tie in ties[entry.claim_id][:-1] if tie in inherited}
            set_aside[entry.claim_id] = entry.set_aside(*_why_not_joined(entry, earlier))
    kept = [entry for entry in entries if entry.claim_id not in set_aside]
    members = defaultdict(list)
    for entry in kept:
        members[families.head(ties[entry.claim_id][0])].append(entry)
    splits = _with_new_families_dealt(members, families.split_of, settings, seed)
    claims, assignments = [], dict(inherited)
    for entry in kept:
        head = families.head(ties[entry.claim_id][0])
        family_id = content_key(head)[:12]
        claims.append(
            Claim(
                entry.claim_id,
                family_id,
                splits[head],
                entry.claim,
                entry.evidence,
                entry.label,
                entry.origin,
                extras=entry.extras,
            )
        )
        assignments |= dict.fromkeys(ties[entry.claim_id][:-1], splits[head])
    return Dealt(claims, list(set_aside.values()), assignments)


def _why_not_joined(entry: Entry, earlier: set[Split]) -> tuple[str, str | None]:
    if entry.split and earlier - {entry.split}:
        return "an earlier run put it in another split", "for new splits, use a new run folder"
    return "it shares its claim or evidence with another split", None


def _with_new_families_dealt(
    members: Mapping[str, list[Entry]],
    known: Mapping[str, Split],
    settings: IngestSettings,
    seed: int,
) -> dict[str, Split]:
    shares = {
        Split.TRAIN: 1 - settings.test_share - settings.dev_share,
        Split.TEST: settings.test_share,
        Split.DEV: settings.dev_share,
    }
    splits = {head: known[head] for head in members if head in known}
    sizes = Counter(splits[head] for head in splits for _ in members[head])
    for head in sorted(members.keys() - splits.keys(), key=lambda head: content_key(seed, head)):
        total = sizes.total() + len(members[head])
        open_splits = [split for split, share in shares.items() if share > 1e-9]
        splits[head] = max(open_splits, key=lambda split: shares[split] * total - sizes[split])
        sizes[splits[head]] += len(members[head])
    return splits
