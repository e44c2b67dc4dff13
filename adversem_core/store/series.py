"""A series: the dated runs of one scheduled pairing, with pointers to its latest and champion."""

import os
import re
import shutil
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from pydantic import Field

from adversem_core.errors import AdversemError, Busy
from adversem_core.store.base import Store, Versioned, read_record
from adversem_core.store.locations import is_on_s3, open_store

ROOT_VARIABLE = "ADVERSEM_ROOT"
PointerName = Literal["latest", "champion"]

_DATE = "%Y-%m-%dT%H%M%SZ"
_DATED = re.compile(r"\d{4}-\d\d-\d\dT\d{6}Z-[0-9a-f]{6}")
_SERIES = re.compile(r"[a-z0-9-]+\.[a-z0-9-]+\.[a-z0-9-]+")
_LONGEST_WAIT = 1800.0


class _Pointer(Versioned):
    run: str = Field(pattern=f"^{_DATED.pattern}$")


def make_run_name(moment: datetime, unique: str) -> str:
    """Return the name for a run of a series. Such names sort by time.

    >>> make_run_name(datetime(2027, 1, 4, 6, tzinfo=UTC), "0f3c9a77")
    '2027-01-04T060000Z-0f3c9a'
    """
    return f"{moment.astimezone(UTC):{_DATE}}-{unique[:6]}"


def parse_run_date(name: str) -> datetime:
    """Return the time in a name that `make_run_name` made."""
    return datetime.strptime(name.rpartition("-")[0], _DATE).replace(tzinfo=UTC)


def get_default_root() -> str:
    """Return the folder that holds all series: `ADVERSEM_ROOT`, or else `runs`."""
    return open_store(os.environ.get(ROOT_VARIABLE) or "runs").location


class Series:
    """A series is a folder of dated runs. Its champion is the last judge to pass the gate."""

    def __init__(self, location: str) -> None:
        self.store = open_store(location)
        self.name = self.store.location.rpartition("/")[2]

    @classmethod
    def find_all(cls, location: str) -> list["Series"]:
        """Return the series at *location*, or else those directly under it."""
        if (itself := cls(location)).list_runs():
            return [itself]
        return [
            cls(itself.store.address(n)) for n in itself.store.list_folder() if _SERIES.fullmatch(n)
        ]

    def list_runs(self) -> list[str]:
        """List the names of the runs, finished or not, oldest first."""
        return [name for name in self.store.list_folder() if _DATED.fullmatch(name)]

    def read_pointer(self, pointer: PointerName) -> str | None:
        """Return the name of the latest or the champion's run, or None if there is none."""
        found = read_record(self.store, f"{pointer}.json", _Pointer)
        return found.run if found else None

    def move_latest(self, run: str) -> None:
        """Point `latest` at *run*, unless it points at a newer one, as after a late retry."""
        with wait_for_lease(self.store):
            if run >= (self.read_pointer("latest") or ""):
                self._write_pointer("latest", run, run)

    def promote_champion(self, run: str, judge: Path) -> None:
        """Make *judge* the champion. It is copied, so retraining its run cannot bypass the gate."""
        with wait_for_lease(self.store):
            with self.store.write_folder(self.get_champion_folder(run)) as copy:
                shutil.copytree(judge, copy, dirs_exist_ok=True)
            self._write_pointer("champion", run, self.get_champion_folder(run))

    @staticmethod
    def get_champion_folder(run: str) -> str:
        """Return the folder in the series for the champion that *run* trained."""
        return f"champions/{run}"

    def _write_pointer(self, pointer: PointerName, run: str, folder: str) -> None:
        with self.store.open_write(f"{pointer}.json") as stream:
            stream.write(f"{_Pointer(run=run).model_dump_json()}\n".encode())
        if not is_on_s3(self.store.location):
            # For other programs. We read the file, so a disk without links loses nothing.
            link, draft = (Path(self.store.address(name)) for name in (pointer, f".{pointer}"))
            with suppress(OSError):
                draft.unlink(missing_ok=True)
                draft.symlink_to(folder)
                draft.replace(link)


def resolve_latest(location: str | Path) -> str | Path:
    """Return the run that SERIES/latest points at. Any other location is returned as it is."""
    series, _, name = str(location).rstrip("/").rpartition("/")
    if name != "latest" or series in ("", "s3:/"):
        return location
    run = Series(series).read_pointer("latest")
    return f"{series}/{run}" if run else location


def is_champion(spec: str) -> bool:
    """Return whether the judge spec names a champion."""
    return spec.partition(":")[0] == "champion"


def find_champion(spec: str) -> tuple[str, Path]:
    """Return the title and model folder for a spec `champion[:PAIRING or LOCATION]`."""
    named = spec.partition(":")[2]
    is_location = "/" in named or (named and Path(named).is_dir())
    location = named if is_location else f"{get_default_root()}/{named}".rstrip("/")
    champions = [(s, run) for s in Series.find_all(location) if (run := s.read_pointer("champion"))]
    if not champions:
        raise AdversemError(
            f"There is no champion in {location}: no judge trained there has passed the gate. "
            f"If the runs are elsewhere, set {ROOT_VARIABLE} or write champion:LOCATION."
        )
    if len(champions) > 1:
        specs = ", ".join(f"champion:{series.store.location}" for series, _ in champions)
        raise AdversemError(f"There are several champions in {location}. Name one: {specs}.")
    ((series, run),) = champions
    title = f"champion:{series.name}" if named else "champion"
    return title, series.store.fetch_folder(series.get_champion_folder(run))


@contextmanager
def wait_for_lease(store: Store) -> Iterator[None]:
    """Hold the lease of a folder that several runs update briefly, waiting for it if it is busy."""
    deadline = time.monotonic() + _LONGEST_WAIT
    with ExitStack() as stack:
        while True:
            try:
                stack.enter_context(store.lease())
                break
            except Busy:
                if time.monotonic() > deadline:
                    raise
                time.sleep(0.5)
        yield
