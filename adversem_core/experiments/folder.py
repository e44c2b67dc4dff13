"""The folder that experiments share, which holds their datasets and a child run for each cell."""

import re
import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Literal

from adversem_core.config.settings import RUNTIME_ONLY_SETTINGS, Settings
from adversem_core.errors import AdversemError
from adversem_core.experiments.cells import BASE, CellJob, CellResult, ExperimentCell, StageCall
from adversem_core.hashing import content_key
from adversem_core.store.base import Store, Versioned, read_record
from adversem_core.store.locations import is_on_s3, open_store
from adversem_core.store.run import CLAIMS, MANIFEST, SET_ASIDE, VARIANTS, RunFolder

_MARKER = "experiments.json"
_INHERITED = (CLAIMS, SET_ASIDE, VARIANTS)
_ROLES = "work/roles"


class _Marker(Versioned):
    product: Literal["adversem"] = "adversem"


def open_experiments_folder(location: str | Path) -> Store:
    """Return the store at *location*, or raise unless it is empty or holds experiments.

    Nothing is written.
    """
    store = open_store(location)
    marker = read_record(store, _MARKER, _Marker)
    if marker is None and store.list_folder():
        raise AdversemError(
            f"{store.location} holds other files and is not a folder of experiments. "
            "Nothing was changed. Name a new or empty folder."
        )
    return store


def write_marker(store: Store) -> None:
    """Mark the store as a folder of experiments, if it is not marked yet."""
    if not store.exists(_MARKER):
        store.write(_MARKER, f"{_Marker().model_dump_json()}\n".encode())


def open_if_run(dataset: str | None) -> RunFolder | None:
    """Return the generated run that *dataset* names, or None if it names a file or a dataset."""
    if dataset and (is_on_s3(dataset) or Path(dataset).is_dir()):
        if open_store(dataset).exists(MANIFEST):
            run = RunFolder.open(dataset)
            run.require_finished("generate")
            run.verify_if_frozen()
            return run
    return None


def locate_data_run(store: Store, dataset: str | None, settings: Settings) -> str:
    """Return the address of the run for *dataset* under these ingest settings.

    A run's splits never change, so each way of assigning them has a folder of its own.
    """
    split_settings = settings.model_dump(
        mode="json", include={"seed", "ingest"}, exclude={"ingest": {"encoding"}}
    )
    return _locate_run(store, "data", Path(dataset or "sample").stem, dataset, split_settings)


def copy_data_run(store: Store, data: RunFolder) -> RunFolder:
    """Return a copy of the claims and variants of *data*, for work that must not write to it."""
    return _create_child_run(data, _locate_run(store, "data", "copy", _hash_data(data)))


def lay_out(
    store: Store, cells: Sequence[ExperimentCell], shared: Settings
) -> tuple[list[CellJob], dict[ExperimentCell, CellResult]]:
    """Create the cells' child runs, and return the jobs to do and where each cell's results go.

    Cells that amount to the same work share a run and a job.
    """
    jobs: dict[str, CellJob] = {}
    results = {}
    for cell in cells:
        settings, test_data = cell.resolve_settings(shared), cell.test_data or cell.data
        training_run = _locate_run(
            store, "cells", cell.judge, _hash_data(cell.data), _identify_judge(cell, settings)
        )
        test_key, test_overrides = _hash_data(test_data), dict(cell.overrides.get("evaluate", {}))
        shares_one_run = test_key == _hash_data(cell.data) and not test_overrides
        test_run = _locate_run(
            store, "cells", f"{cell.judge}-test", Path(training_run).name, test_key, test_overrides
        )
        trained = _create_child_run(cell.data, training_run) if cell.is_trained else None
        tested = _create_child_run(test_data, training_run if shares_one_run else test_run)
        results[cell] = CellResult(cell, trained, tested)
        name = f"{cell.name}, seed {cell.seed}" if trained else cell.name
        training = StageCall(trained.location, settings) if trained else None
        payer = None if trained or cell.judge == BASE else store.location
        job = jobs.setdefault((trained or tested).location, CellJob(name, training, [], payer))
        if all(test.location != tested.location for test in job.tests):
            job.tests.append(StageCall(tested.location, settings))
    return list(jobs.values()), results


def _locate_run(store: Store, folder: str, name: str, *identity: object) -> str:
    readable = "-".join(re.findall(r"[A-Za-z0-9]+", name))[-40:].strip("-")
    return store.address(f"{folder}/{readable}-{content_key(name, *identity)[:12]}")


def _hash_data(data: RunFolder) -> str:
    """Hash a run's variants. Retrying failed rows changes the counts, but not the stage's key."""
    generated = data.require_finished("generate")
    return content_key(generated.key, generated.counts)


def _identify_judge(cell: ExperimentCell, settings: Settings) -> object:
    """Return the settings that distinguish this cell's judge from another's."""
    if not cell.is_trained:
        return settings.train.base_model if cell.judge == BASE else None
    others = settings.model_dump(mode="json", include={"seed", "limit", *cell.overrides})
    own = settings.train.model_dump(mode="json", exclude=RUNTIME_ONLY_SETTINGS)
    return {**others, "train": own, "evaluate": None}


def _create_child_run(parent: RunFolder, location: str) -> RunFolder:
    """Return a run at *location* with the parent's claims and variants.

    Its manifest is written last, so a kill is harmless.
    """
    child = RunFolder.create(location)
    _copy(
        parent, child, set(parent.store.list_folder(_ROLES)) - set(child.store.list_folder(_ROLES))
    )
    if "generate" in child.manifest().stages:
        return child
    manifest = parent.manifest()
    with child.store.lease():
        _copy(parent, child, filter(parent.store.exists, (table.file for table in _INHERITED)))
        if parent.require_finished("generate") != manifest.stages["generate"]:
            raise AdversemError(f"{parent.location} changed while it was read. Try again.")
        earlier = {name: manifest.stages[name] for name in ("ingest", "generate")}
        inherited = manifest.model_copy(update={"stages": earlier})
        child.store.write(MANIFEST, f"{inherited.model_dump_json(indent=2)}\n".encode())
    return child


def _copy(parent: RunFolder, child: RunFolder, names: Iterable[str]) -> None:
    for name in names:
        with parent.store.open_read(name) as old, child.store.open_write(name) as new:
            shutil.copyfileobj(old, new)
