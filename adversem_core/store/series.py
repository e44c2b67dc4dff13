"""A series: one pairing's dated runs, with pointers to its latest run and its champion."""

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
from adversem_core.store.base import Store
from adversem_core.store.locations import is_on_s3, store_at
from adversem_core.store.records import Versioned, read_record

ROOT_VARIABLE = "ADVERSEM_ROOT"
PointerName = Literal["latest", "champion"]

_DATE = "%Y-%m-%dT%H%M%SZ"
_DATED = re.compile(r"\d{4}-\d\d-\d\dT\d{6}Z-[0-9a-f]{6}")
_SERIES = re.compile(r"[a-z0-9-]+\.[a-z0-9-]+\.[a-z0-9-]+")
_LONGEST_WAIT = 1800.0


class _Pointer(Versioned):
    run: str = Field(pattern=f"^{_DATED.pattern}$")


def dated_name(moment: datetime, unique: str) -> str:
    """Names sort by time.

    >>> dated_name(datetime(2027, 1, 4, 6, tzinfo=UTC), "0f3c9a77")
    '2027-01-04T060000Z-0f3c9a'
    """
    return f"{moment.astimezone(UTC):{_DATE}}-{unique[:6]}"


def date_of(name: str) -> datetime:
    return datetime.strptime(name.rpartition("-")[0], _DATE).replace(tzinfo=UTC)


def usual_root() -> str:
    return store_at(os.environ.get(ROOT_VARIABLE) or "runs").location


class Series:
    def __init__(self, location: str) -> None:
        self.store = store_at(location)
        self.name = self.store.location.rpartition("/")[2]

    @classmethod
    def all_at(cls, location: str) -> list["Series"]:
        """The series at *location*, or those directly under it."""
        if (itself := cls(location)).runs():
            return [itself]
        return [cls(itself.store.address(n)) for n in itself.store.names() if _SERIES.fullmatch(n)]

    def runs(self) -> list[str]:
        """The oldest first, finished or not."""
        return [name for name in self.store.names() if _DATED.fullmatch(name)]

    def pointed_at(self, pointer: PointerName) -> str | None:
        found = read_record(self.store, f"{pointer}.json", _Pointer)
        return found.run if found else None

    def move_latest(self, run: str) -> None:
        """Never back in time, as a retry of an old run would."""
        with turn_at(self.store):
            if run >= (self.pointed_at("latest") or ""):
                self._point("latest", run, run)

    def crown(self, run: str, judge: Path) -> None:
        """With a copy of the *judge*, so that training again in its run cannot slip past the gate."""
        with turn_at(self.store):
            with self.store.writing_folder(self.champion_folder(run)) as copy:
                shutil.copytree(judge, copy, dirs_exist_ok=True)
            self._point("champion", run, self.champion_folder(run))

    @staticmethod
    def champion_folder(run: str) -> str:
        return f"champions/{run}"

    def _point(self, pointer: PointerName, run: str, folder: str) -> None:
        with self.store.writing(f"{pointer}.json") as stream:
            stream.write(f"{_Pointer(run=run).model_dump_json()}\n".encode())
        if not is_on_s3(self.store.location):
            # For other programs. We read the file, so a disk without links loses nothing.
            link, draft = (Path(self.store.address(name)) for name in (pointer, f".{pointer}"))
            with suppress(OSError):
                draft.unlink(missing_ok=True)
                draft.symlink_to(folder)
                draft.replace(link)


def followed(location: str | Path) -> str | Path:
    """The run that SERIES/latest stands for. Any other location is itself."""
    series, _, name = str(location).rstrip("/").rpartition("/")
    if name != "latest" or series in ("", "s3:/"):
        return location
    run = Series(series).pointed_at("latest")
    return f"{series}/{run}" if run else location


def is_champion(spec: str) -> bool:
    return spec.partition(":")[0] == "champion"


def champion_named(spec: str) -> tuple[str, Path]:
    """The title and the model's folder for `champion`, `champion:PAIRING` or `champion:LOCATION`."""
    named = spec.partition(":")[2]
    is_location = "/" in named or (named and Path(named).is_dir())
    location = named if is_location else f"{usual_root()}/{named}".rstrip("/")
    crowned = [(s, run) for s in Series.all_at(location) if (run := s.pointed_at("champion"))]
    if not crowned:
        raise AdversemError(
            f"There is no champion in {location}: no judge trained there has passed the gate. "
            f"If the runs are elsewhere, set {ROOT_VARIABLE} or write champion:LOCATION."
        )
    if len(crowned) > 1:
        specs = ", ".join(f"champion:{series.store.location}" for series, _ in crowned)
        raise AdversemError(f"There are several champions in {location}. Name one: {specs}.")
    ((series, run),) = crowned
    title = f"champion:{series.name}" if named else "champion"
    return title, series.store.reading_folder(series.champion_folder(run))


@contextmanager
def turn_at(store: Store) -> Iterator[None]:
    """The lease of a folder that several runs update briefly, waited for."""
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
