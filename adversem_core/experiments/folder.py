"""The folder that experiments share: their datasets, a child run for each cell, and their reports."""

import re
import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Literal

from adversem_core.config.settings import HOW_IT_RUNS, Settings
from adversem_core.errors import AdversemError
from adversem_core.experiments.cells import BASE, Cell, Job, Outcome, Step
from adversem_core.hashing import content_key
from adversem_core.store.base import Store
from adversem_core.store.locations import is_on_s3, store_at
from adversem_core.store.records import Versioned, read_record
from adversem_core.store.run import CLAIMS, MANIFEST, SET_ASIDE, VARIANTS, Run

_MARKER = "experiments.json"
_INHERITED = (CLAIMS, SET_ASIDE, VARIANTS)
_ROLES = "work/roles"


class _Marker(Versioned):
    product: Literal["adversem"] = "adversem"


def checked_folder(location: str | Path) -> Store:
    """The store at *location*, which must be empty or hold experiments. Nothing is written."""
    store = store_at(location)
    marker = read_record(store, _MARKER, _Marker)
    if marker is None and store.names():
        raise AdversemError(
            f"{store.location} holds other files and is not a folder of experiments. "
            "Nothing was changed. Name a new or empty folder."
        )
    return store


def mark(store: Store) -> None:
    if not store.exists(_MARKER):
        store.write(_MARKER, f"{_Marker().model_dump_json()}\n".encode())


def run_named(dataset: str | None) -> Run | None:
    """The run that *dataset* names, if it is one and not a file or a known name."""
    if dataset and (is_on_s3(dataset) or Path(dataset).is_dir()):
        if store_at(dataset).exists(MANIFEST):
            run = Run.open(dataset)
            run.finished("generate")
            run.verify_if_frozen()
            return run
    return None


def place_for_data(store: Store, dataset: str | None, settings: Settings) -> str:
    """A run keeps its splits for good, so each way of dealing them has a folder of its own."""
    dealing = settings.model_dump(
        mode="json", include={"seed", "ingest"}, exclude={"ingest": {"encoding"}}
    )
    return _place(store, "data", Path(dataset or "sample").stem, dataset, dealing)


def own_copy(store: Store, data: Run) -> Run:
    """A run with the claims and variants of *data*, for work that must not be written into that."""
    return _child_of(data, _place(store, "data", "copy", _key_of(data)))


def lay_out(
    store: Store, cells: Sequence[Cell], shared: Settings
) -> tuple[list[Job], dict[Cell, Outcome]]:
    """Make the cells' child runs. Cells that come to the same work share a run and a job."""
    jobs: dict[str, Job] = {}
    outcomes = {}
    for cell in cells:
        settings, test_data = cell.settings(shared), cell.test_data or cell.data
        home = _place(store, "cells", cell.judge, _key_of(cell.data), _recipe(cell, settings))
        exam, own_exam = _key_of(test_data), dict(cell.overrides.get("evaluate", {}))
        is_at_home = exam == _key_of(cell.data) and not own_exam
        away = _place(store, "cells", f"{cell.judge}-test", Path(home).name, exam, own_exam)
        trained = _child_of(cell.data, home) if cell.is_trained else None
        tested = _child_of(test_data, home if is_at_home else away)
        outcomes[cell] = Outcome(cell, trained, tested)
        name = f"{cell.name}, seed {cell.seed}" if trained else cell.name
        training = Step(trained.location, settings) if trained else None
        payer = None if trained or cell.judge == BASE else store.location
        job = jobs.setdefault((trained or tested).location, Job(name, training, [], payer))
        if all(test.location != tested.location for test in job.tests):
            job.tests.append(Step(tested.location, settings))
    return list(jobs.values()), outcomes


def _place(store: Store, folder: str, name: str, *identity: object) -> str:
    readable = "-".join(re.findall(r"[A-Za-z0-9]+", name))[-40:].strip("-")
    return store.address(f"{folder}/{readable}-{content_key(name, *identity)[:12]}")


def _key_of(data: Run) -> str:
    """A second try at failed rows changes the variants, though not the stage's key."""
    generated = data.finished("generate")
    return content_key(generated.key, generated.counts)


def _recipe(cell: Cell, settings: Settings) -> object:
    """What tells one cell's judge from another's."""
    if not cell.is_trained:
        return settings.train.base_model if cell.judge == BASE else None
    others = settings.model_dump(mode="json", include={"seed", "limit", *cell.overrides})
    own = settings.train.model_dump(mode="json", exclude=HOW_IT_RUNS)
    return {**others, "train": own, "evaluate": None}


def _child_of(parent: Run, location: str) -> Run:
    """A run with the parent's claims and variants. Its manifest comes last, so a kill is harmless."""
    child = Run.create(location)
    _copy(parent, child, set(parent.store.names(_ROLES)) - set(child.store.names(_ROLES)))
    if "generate" in child.manifest().stages:
        return child
    manifest = parent.manifest()
    with child.store.lease():
        _copy(parent, child, filter(parent.store.exists, (table.file for table in _INHERITED)))
        if parent.finished("generate") != manifest.stages["generate"]:
            raise AdversemError(f"{parent.location} changed while it was read. Try again.")
        earlier = {name: manifest.stages[name] for name in ("ingest", "generate")}
        inherited = manifest.model_copy(update={"stages": earlier})
        child.store.write(MANIFEST, f"{inherited.model_dump_json(indent=2)}\n".encode())
    return child


def _copy(parent: Run, child: Run, names: Iterable[str]) -> None:
    for name in names:
        with parent.store.reading(name) as old, child.store.writing(name) as new:
            shutil.copyfileobj(old, new)
