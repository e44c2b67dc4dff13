"""AVeriTeC's knowledge store: about a thousand pages for each claim, read one claim at a time."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import attrgetter
from typing import NamedTuple

from adversem_core.errors import AdversemError
from adversem_core.ingest.cells import as_text
from adversem_core.ingest.entries import Entry
from adversem_core.ingest.files.dumps import Dump
from adversem_core.ingest.store_check import StoreCheck
from adversem_core.ingest.web import same_page
from adversem_core.progress import track
from adversem_core.text.selection import select


class _Page(NamedTuple):
    shard: str
    store_id: str | None
    url: str
    text: str
    #: The search that found it.
    query: str


def passages_from(
    store: Dump, entries: Sequence[Entry], budget: int, all_entries: Sequence[Entry]
) -> dict[str, list[str]]:
    """By claim id, what bears most on each claim that the store has text for.

    The store is checked against *all_entries*, as a few claims within a limit tell too little.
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
        for (shard, store_id), group in groupby(_pages(store), attrgetter("shard", "store_id")):
            pages = [page for page in group if page.text.strip()]
            if entry := checked.get(store_id):
                check.add(entry, shard, [(page.query, page.text) for page in pages])
            if entry := by_store_id.get(store_id):
                texts = [
                    page.text
                    for page in pages
                    if not any(same_page(page.url, other) for other in entry.barred)
                ]
                advance(entry.claim_id not in found)
                # A claim's lines need not stand together.
                earlier = found.get(entry.claim_id, [])
                found[entry.claim_id] = select(entry.claim, [*earlier, *texts], budget)
    check.require_match()
    return found


def _pages(store: Dump) -> Iterator[_Page]:
    for shard, number, line in store.lines():
        try:
            page = json.loads(line)
            sentences = page["url2text"] or []
            text = sentences if isinstance(sentences, str) else "\n".join(sentences)
            yield _Page(
                shard,
                as_text(page["claim_id"]),
                str(page["url"]),
                text.encode(errors="replace").decode(),  # scraped text holds half characters
                as_text(page.get("query")) or "",
            )
        except (ValueError, KeyError, TypeError, RecursionError):
            raise AdversemError(
                f"{shard}, line {number}: not a page of a knowledge store, with claim_id, url and "
                "url2text. Check the path given to --knowledge-store."
            ) from None
