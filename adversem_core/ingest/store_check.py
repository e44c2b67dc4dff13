"""Checking that a knowledge store belongs to a dataset, since only numbers join the two.

A claim's pages were found by searching for it, so they share more of its words than of others'.
"""

import random
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from adversem_core.errors import AdversemError
from adversem_core.ingest.entries import Entry
from adversem_core.text.ranking import Scores, find_stems

_OTHER_CLAIMS, _PAGES, _CHARACTERS = 30, 100, 5000
_LEAST_SHARE_OF_WORDS = 0.2  # of the claim's, in its best page
_MOST_BETTER_MATCHED = 0.1  # of the other claims
_MOST_MISMATCHED = 1 / 3
# A file with a row added or taken out matches up to that row, and not after it.
_STRETCH, _MOST_MISMATCHED_IN_STRETCH = 12, 8
_CHECKED_EARLY = 50


class StoreCheck:
    """Compares the pages that a store has for each claim with that claim, and with others."""

    def __init__(self, address: str, entries: Sequence[Entry]) -> None:
        self._address = address
        others = random.Random(0).sample(entries, min(len(entries), _OTHER_CLAIMS))
        self._others = [set(find_stems(entry.claim)) for entry in others]
        self._shares: dict[tuple[int, str, str], list[Scores]] = defaultdict(list)

    def add(self, entry: Entry, shard: str, pages: Sequence[tuple[str, str]]) -> None:
        """Note the pages that one file of the store has for *entry*, each a query and a text."""
        if not (own := set(find_stems(entry.claim))):
            return
        claims = [own, *(other for other in self._others if other and other != own)]
        for query, text in pages[:: len(pages) // _PAGES + 1]:
            words = set(find_stems(f"{query} {text[:_CHARACTERS]}"))
            shares = np.array([len(claim & words) / len(claim) for claim in claims])
            self._shares[entry.row, entry.claim, shard].append(shares)
        if len(self._shares) == _CHECKED_EARLY:  # a store takes hours to read
            self.require_match()

    def require_match(self) -> None:
        """Raise if too many claims' pages are about something else."""
        keys = sorted(self._shares)
        is_mismatched = [_is_mismatched(np.array(self._shares[key])) for key in keys]
        for start in range(len(keys)):
            is_too_many = start == 0 and sum(is_mismatched) > _MOST_MISMATCHED * len(keys)
            if (
                is_too_many
                or sum(is_mismatched[start : start + _STRETCH]) > _MOST_MISMATCHED_IN_STRETCH
            ):
                row, claim, shard = keys[is_mismatched.index(True, start)]
                raise AdversemError(
                    f"{self._address} is not this dataset's knowledge store: for "
                    f"{sum(is_mismatched):,} of {len(keys):,} claims checked, its pages are about "
                    f"something else, as those in {shard} are for row {row} ({claim[:60]!r}). "
                    "Give --knowledge-store the store of this split alone, and keep the dataset's "
                    "rows as they were published."
                )


def _is_mismatched(shares: Scores) -> bool:
    """*shares* has a row for each page, and a column for each claim, the pages' own first."""
    own, *others = (shares**4).sum(axis=0)  # one page on the subject outweighs many that are not
    is_outmatched = sum(other > own for other in others) > _MOST_BETTER_MATCHED * len(others)
    return bool(is_outmatched or shares[:, 0].max() < _LEAST_SHARE_OF_WORDS)
