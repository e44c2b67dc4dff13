"""Pruning, which deletes the old runs of a series."""

import json
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

from adversem_core.errors import AdversemError, Busy
from adversem_core.judges.judge_file import TRAINED_JUDGES
from adversem_core.store import run as run_folder
from adversem_core.store.base import Store
from adversem_core.store.locations import is_on_s3, open_store
from adversem_core.store.run import (
    EXPORTS,
    GATE_SUMMARY,
    MANIFEST,
    REPORT_JSON,
    REPORT_PAGE,
    REVIEWS,
    RunFolder,
)
from adversem_core.store.series import Series, parse_run_date, wait_for_lease

#: Not searched for frozen test sets: each can hold many thousands of files.
_LARGE_FOLDERS = {"work", "llm"}
_MAX_DEPTH = 3
_TABLES = [each for each in vars(run_folder).values() if isinstance(each, run_folder.StoredTable)]
#: The folders that people open, and so may save a file in.
_SEARCHED_FOLDERS = {"tables", "models", *(table.folder for table in _TABLES)}
_OWN_FILES = {
    *(
        MANIFEST,
        REPORT_JSON,
        REPORT_PAGE,
        "report.md",
        GATE_SUMMARY,
        *_SEARCHED_FOLDERS,
        *_LARGE_FOLDERS,
    ),
    *("checkpoints", "hardening", "history", "logs", "tuning"),
    *(table.file for table in _TABLES),
    *(f"models/{judge}" for judge in TRAINED_JUDGES),
}


def prune(
    series: Series, keep: int, older_than: timedelta = timedelta(), is_dry: bool = False
) -> dict[str, str | None]:
    """Delete old runs, and return for each dated run why it was kept, or None if it was deleted.

    With *is_dry* nothing is deleted, and None marks the runs that would be.
    """
    if is_dry:
        return dict(_list_reasons_to_keep(series, keep, older_than))
    with wait_for_lease(series.store):  # so that `latest` and `champion` do not move meanwhile
        reasons = _list_reasons_to_keep(series, keep, older_than)
        return {name: why or _delete(series, name) for name, why in reasons}


def _list_reasons_to_keep(
    series: Series, keep: int, age: timedelta
) -> Iterator[tuple[str, str | None]]:
    latest, champion = series.read_pointer("latest"), series.read_pointer("champion")
    names = series.list_runs()
    stores = {name: open_store(series.store.address(name)) for name in names}
    finished = [n for n in names if n <= (latest or "") and stores[n].exists(REPORT_JSON)]
    kept = finished[-keep:] if keep else []
    for name in names:
        if name == latest:
            yield name, "latest"
        elif name == champion:
            yield name, "champion"
        elif name > (latest or ""):
            yield name, "newer than latest"  # it may be waiting for a GPU, or for a retry
        elif name in kept:
            yield name, f"among the last {keep}"
        elif datetime.now(UTC) - parse_run_date(name) < age:
            yield name, "not old enough"
        else:
            yield name, _find_reason_to_keep(stores[name])


def _find_reason_to_keep(store: Store) -> str | None:
    try:
        if store.exists(MANIFEST):
            RunFolder.open(store.location)
        if _has_frozen_set(store):
            return "frozen set"
    except (AdversemError, ValueError, AttributeError):
        return "cannot be read"
    if store.exists(REVIEWS.file):
        return "holds reviews"
    return f"holds {name}, which is not ours" if (name := _find_users_file(store)) else None


def _find_users_file(store: Store) -> str | None:
    names = store.list_folder()
    names += [
        name
        for folder in sorted(_SEARCHED_FOLDERS & {*names})
        for name in store.list_folder(folder)
    ]
    theirs = (name for name in names if name not in _OWN_FILES and not EXPORTS.fullmatch(name))
    return next((name for name in theirs if not name.endswith(".DS_Store")), None)


def _has_frozen_set(store: Store, folder: str = "", depth: int = 0) -> bool:
    names = store.list_folder(folder)
    manifest = f"{folder}/{MANIFEST}".lstrip("/")
    if manifest in names and json.loads(store.read(manifest) or "{}").get("frozen"):
        return True
    is_s3 = is_on_s3(store.location)  # where a file lists as an empty folder
    folders = (
        n for n in names if n not in _LARGE_FOLDERS and (is_s3 or Path(store.address(n)).is_dir())
    )
    return depth < _MAX_DEPTH and any(_has_frozen_set(store, n, depth + 1) for n in folders)


def _delete(series: Series, name: str) -> str | None:
    """Delete the run, or return why that is not possible."""
    run = open_store(series.store.address(name))
    try:
        with run.lease():
            # These go first, so that a half-deleted folder is not mistaken for a run.
            for file in (REPORT_JSON, MANIFEST):
                run.delete(file)
    except Busy:
        return "in use"
    series.store.delete(series.get_champion_folder(name))
    series.store.delete(name)
    return None
