"""Deleting a series' old runs."""

import json
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

from adversem_core.errors import AdversemError, Busy
from adversem_core.judges.judge_file import TRAINED_JUDGES
from adversem_core.store import run as run_folder
from adversem_core.store.base import Store
from adversem_core.store.locations import is_on_s3, store_at
from adversem_core.store.run import EXPORTS, MANIFEST, REPORT_JSON, REPORT_PAGE, REVIEWS, Run
from adversem_core.store.series import Series, date_of, turn_at

#: Each can hold many thousands of files, and no one keeps a test set there.
_BULKY = {"work", "llm"}
_DEEPEST = 3
_TABLES = [each for each in vars(run_folder).values() if isinstance(each, run_folder.Table)]
#: The folders that people open, and so may save a file in.
_SEARCHED = {"tables", "models", *(table.folder for table in _TABLES)}
_OURS = {
    *(MANIFEST, REPORT_JSON, REPORT_PAGE, "report.md", *_SEARCHED, *_BULKY),
    *("checkpoints", "hardening", "history", "logs", "tuning"),
    *(table.file for table in _TABLES),
    *(f"models/{judge}" for judge in TRAINED_JUDGES),
}


def prune(
    series: Series, keep: int, older_than: timedelta = timedelta(), is_dry: bool = False
) -> dict[str, str | None]:
    """For each dated run, why it is spared; None if it is deleted, or in a dry run would be."""
    if is_dry:
        return dict(_verdicts(series, keep, older_than))
    with turn_at(series.store):  # so that neither pointer moves meanwhile
        verdicts = _verdicts(series, keep, older_than)
        return {name: why or _delete(series, name) for name, why in verdicts}


def _verdicts(series: Series, keep: int, age: timedelta) -> Iterator[tuple[str, str | None]]:
    latest, champion = series.pointed_at("latest"), series.pointed_at("champion")
    names = series.runs()
    stores = {name: store_at(series.store.address(name)) for name in names}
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
        elif datetime.now(UTC) - date_of(name) < age:
            yield name, "not old enough"
        else:
            yield name, _irreplaceable(stores[name])


def _irreplaceable(store: Store) -> str | None:
    try:
        if store.exists(MANIFEST):
            Run.open(store.location)
        if _holds_a_frozen_set(store):
            return "frozen set"
    except (AdversemError, ValueError, AttributeError):
        return "cannot be read"
    if store.exists(REVIEWS.file):
        return "holds reviews"
    return f"holds {name}, which is not ours" if (name := _find_users_file(store)) else None


def _find_users_file(store: Store) -> str | None:
    names = store.names()
    names += [name for folder in sorted(_SEARCHED & {*names}) for name in store.names(folder)]
    theirs = (name for name in names if name not in _OURS and not EXPORTS.fullmatch(name))
    return next((name for name in theirs if not name.endswith(".DS_Store")), None)


def _holds_a_frozen_set(store: Store, folder: str = "", depth: int = 0) -> bool:
    names = store.names(folder)
    manifest = f"{folder}/{MANIFEST}".lstrip("/")
    if manifest in names and json.loads(store.read(manifest) or "{}").get("frozen"):
        return True
    is_s3 = is_on_s3(store.location)  # where a file lists as an empty folder
    folders = (n for n in names if n not in _BULKY and (is_s3 or Path(store.address(n)).is_dir()))
    return depth < _DEEPEST and any(_holds_a_frozen_set(store, n, depth + 1) for n in folders)


def _delete(series: Series, name: str) -> str | None:
    run = store_at(series.store.address(name))
    try:
        with run.lease():
            # These go first, so that what a kill leaves is taken for no run, finished or not.
            for file in (REPORT_JSON, MANIFEST):
                run.delete(file)
    except Busy:
        return "in use"
    series.store.delete(series.champion_folder(name))
    series.store.delete(name)
    return None
