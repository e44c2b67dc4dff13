"""Selecting evidence from AVeriTeC's knowledge store, which has about 1,000 pages for each claim."""

import json
import random
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from adversem_core.errors import AdversemError
from adversem_core.ingest.cells import to_text
from adversem_core.ingest.entries import DatasetEntry
from adversem_core.ingest.files.locations import Dump
from adversem_core.ingest.web import is_same_page
from adversem_core.progress import track
from adversem_core.text.ranking import Scores, find_stems
from adversem_core.text.selection import select_evidence

_OTHER_CLAIMS, _PAGES, _CHARACTERS = 30, 100, 5000
_MIN_SHARE_OF_WORDS = 0.2  # of the claim's, in its best page
_MAX_BETTER_MATCHED = 0.1  # of the other claims
_MAX_MISMATCHED = 1 / 3
# A file with a row added or taken out matches up to that row, and not after it.
_WINDOW, _MAX_MISMATCHED_IN_WINDOW = 12, 8
_CHECKED_EARLY = 50


class _StorePage(NamedTuple):
    shard: str
    store_id: str | None
    url: str
    text: str
    #: The search that found it.
    query: str


def select_from_store(
    store: Dump, entries: Sequence[DatasetEntry], budget: int, all_entries: Sequence[DatasetEntry]
) -> dict[str, list[str]]:
    """Return the most relevant passages for each claim that the store has text for, by claim id.

    The store is checked against *all_entries*, since a limit may leave too few *entries*.
    """
    by_store_id = {entry.store_id: entry for entry in entries}
    if len(by_store_id) < len(entries):
        ((shared, _),) = Counter(entry.store_id for entry in entries).most_common(1)
        raise AdversemError(
            f"Several claims are number {shared} in {store.address}, since a knowledge store "
            "counts the rows of one file. Give that file as the dataset."
        )
    found: dict[str, list[str]] = {}
    check = StoreCheck(store.address, all_entries)
    checked = {entry.store_id: entry for entry in all_entries} | by_store_id
    with track("knowledge store", len(entries)) as advance:
        for (shard, store_id), group in groupby(
            _read_pages(store), attrgetter("shard", "store_id")
        ):
            pages = [page for page in group if page.text.strip()]
            if entry := checked.get(store_id):
                check.add(entry, shard, [(page.query, page.text) for page in pages])
            if entry := by_store_id.get(store_id):
                texts = [
                    page.text
                    for page in pages
                    if not any(is_same_page(page.url, other) for other in entry.barred)
                ]
                advance(entry.claim_id not in found)
                # A claim's lines need not stand together.
                earlier = found.get(entry.claim_id, [])
                found[entry.claim_id] = select_evidence(entry.claim, [*earlier, *texts], budget)
    check.require_match()
    return found


def _read_pages(store: Dump) -> Iterator[_StorePage]:
    for shard, number, line in store.read_lines():
        try:
            page = json.loads(line)
            sentences = page["url2text"] or []
            text = sentences if isinstance(sentences, str) else "\n".join(sentences)
            yield _StorePage(
                shard,
                to_text(page["claim_id"]),
                str(page["url"]),
                text.encode(errors="replace").decode(),  # scraped text holds half characters
                to_text(page.get("query")) or "",
            )
        except (ValueError, KeyError, TypeError, RecursionError):
            raise AdversemError(
                f"{shard}, line {number}: not a page of a knowledge store, with claim_id, url and "
                "url2text. Check the path given to --knowledge-store."
            ) from None


class StoreCheck:
    """Checks that a knowledge store belongs to a dataset, since only numbers join the two.

    A claim's pages were found by searching for it, so they should share more words with it than
    with other claims.
    """

    def __init__(self, address: str, entries: Sequence[DatasetEntry]) -> None:
        self._address = address
        others = random.Random(0).sample(entries, min(len(entries), _OTHER_CLAIMS))
        self._others = [set(find_stems(entry.claim)) for entry in others]
        self._shares: dict[tuple[int, str, str], list[Scores]] = defaultdict(list)

    def add(self, entry: DatasetEntry, shard: str, pages: Sequence[tuple[str, str]]) -> None:
        """Record the (query, text) pages that one file of the store has for *entry*."""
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
            is_too_many = start == 0 and sum(is_mismatched) > _MAX_MISMATCHED * len(keys)
            if (
                is_too_many
                or sum(is_mismatched[start : start + _WINDOW]) > _MAX_MISMATCHED_IN_WINDOW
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
    """Return whether pages match their own claim poorly, or match other claims better.

    *shares* has a row for each page and a column for each claim, their own claim first.
    """
    own, *others = (shares**4).sum(axis=0)  # one page on the subject outweighs many that are not
    is_outmatched = sum(other > own for other in others) > _MAX_BETTER_MATCHED * len(others)
    return bool(is_outmatched or shares[:, 0].max() < _MIN_SHARE_OF_WORDS)
