"""Giving each claim an id of its own, when rows repeat or ids clash."""

from collections.abc import Sequence
from dataclasses import replace

from adversem_core.ingest.entries import Entry
from adversem_core.records import SetAside, Split

SAME_ID = "the id is that of an earlier row"


def without_repeats(
    entries: Sequence[Entry], warnings: list[str]
) -> tuple[list[Entry], list[SetAside]]:
    """Files that each number their rows from 1 are common, so there a later file's id gains its name."""
    kept: dict[int, Entry] = {}
    by_id: dict[str, list[Entry]] = {}
    set_aside, renamed = [], []
    # Of a row that stands in two splits, the test split keeps its copy.
    order: dict[Split | None, int] = {Split.TEST: 0, Split.DEV: 1}
    for position, entry in sorted(enumerate(entries), key=lambda pair: order.get(pair[1].split, 2)):
        earlier = by_id.setdefault(entry.claim_id, [])
        if same := next((other for other in earlier if _content(other) == _content(entry)), None):
            set_aside.append(entry.set_aside("the row repeats an earlier one", _place(same, entry)))
        elif same := next((other for other in earlier if other.file == entry.file), None):
            set_aside.append(entry.set_aside(SAME_ID, _place(same, entry)))
        else:
            if earlier:
                renamed.append(f"{entry.file}:{entry.claim_id}")
            kept[position] = replace(entry, claim_id=renamed[-1]) if earlier else entry
            earlier.append(entry)
    if renamed:
        warnings.append(
            f"Files give the same id to different rows, so {len(renamed):,} ids begin with their "
            f"file's name, as in {renamed[0]}."
        )
    return [kept[position] for position in sorted(kept)], set_aside


def _content(entry: Entry) -> tuple[object, ...]:
    return entry.claim, entry.evidence, entry.label


def _place(entry: Entry, seen_from: Entry) -> str:
    return f"row {entry.row}" + (f" of {entry.file}" if entry.file != seen_from.file else "")
