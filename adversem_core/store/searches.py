"""A run's searches. Their rows count only while the manifest has their record."""

from collections.abc import Mapping, Sequence

from adversem_core.hashing import content_key
from adversem_core.records import FOUND, Claim, Search, SearchStep, Split, Status, Variant
from adversem_core.store.manifest import SearchRecord
from adversem_core.store.run import SEARCH_STEPS, SEARCHES, RunFolder


def _list_records(run: RunFolder) -> list[SearchRecord]:
    """Return none if a table is gone, as after the advice to delete a damaged one."""
    is_whole = all(run.store.exists(table.file) for table in (SEARCHES, SEARCH_STEPS))
    return run.manifest().searches if is_whole else []


def read_searches(
    run: RunFolder, claims: Sequence[Claim]
) -> list[tuple[SearchRecord, list[Search]]]:
    """Return each finished search, with its rows."""
    records, splits = _list_records(run), {claim.claim_id: claim.split for claim in claims}
    rows = list(run.read(SEARCHES)) if records else []
    return [(each, [row for row in rows if _belongs(row, each, splits)]) for each in records]


def _belongs(row: Search | SearchStep, record: SearchRecord, splits: Mapping[str, Split]) -> bool:
    is_in_split = record.split in ("all", splits[row.claim_id])
    return is_in_split and (row.judge, row.goal) == (record.judge, record.goal)


def save_search(
    run: RunFolder,
    claims: Sequence[Claim],
    record: SearchRecord,
    rows: Sequence[Search],
    steps: Sequence[SearchStep],
) -> None:
    """Add a search, in place of any of the same judge and goal on any of the same splits."""
    splits = {claim.claim_id: claim.split for claim in claims}
    kept = [
        each
        for each in _list_records(run)
        if (each.judge, each.goal) != (record.judge, record.goal)
        or len({each.split, record.split} - {"all"}) == 2
    ]

    def is_kept(row: Search | SearchStep) -> bool:
        return any(_belongs(row, each, splits) for each in kept)

    old_rows = list(filter(is_kept, run.read(SEARCHES))) if kept else []
    old_steps = list(filter(is_kept, run.read(SEARCH_STEPS))) if kept else []
    with run.replace_outputs("report"):
        run.record_searches(kept)
        run.write(SEARCHES, [*old_rows, *rows])
        run.write(SEARCH_STEPS, [*old_steps, *steps])
        run.record_searches([*kept, record])


def to_variant(find: Search, claim: Claim) -> Variant:
    """Return a find as a variant. Its id follows from its content, whichever judge it fooled."""
    chain, key = "+".join(find.steps), content_key(find.text, find.evidence)[:8]
    return Variant(
        f"{find.claim_id}/{chain}/{FOUND}{key}",
        find.claim_id,
        chain,
        Status.KEPT,
        text=find.text,
        label=find.label,
        basis=find.basis,
        wording=" + ".join(find.wordings),
        evidence=None if find.evidence == claim.evidence else find.evidence,
        start=find.start,
        end=find.end,
    )


def read_finds(
    run: RunFolder, claims: Sequence[Claim], split: Split | None = None
) -> list[Variant]:
    """Return the finds of all searches, or those on one split, without duplicates."""
    by_id = {claim.claim_id: claim for claim in claims}
    finds = (row for _, rows in read_searches(run, claims) for row in rows if row.fooled)
    wanted = (find for find in finds if split in (None, by_id[find.claim_id].split))
    return list(dict.fromkeys(to_variant(find, by_id[find.claim_id]) for find in wanted))
