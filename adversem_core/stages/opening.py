"""Keeping a dataset open between the checks before a run and its ingest stage."""

import atexit
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from adversem_core.config import Settings
from adversem_core.hashing import content_key
from adversem_core.ingest.dataset import SAMPLE
from adversem_core.ingest.files.sources import Source, opened
from adversem_core.stages.reading import (
    Reading,
    dealt_out,
    inherited_splits,
    with_evidence,
    with_page_cache,
)
from adversem_core.store.run import Run


@dataclass(slots=True)
class Opened:
    """A dataset that has been fetched, unpacked and hashed, and its last reading."""

    source: Source
    stamps: list[tuple[int, int] | None]
    keys: dict[str, str]
    _last: tuple[str, Reading] | None = None

    def reading(self, settings: Settings, run: Run | None) -> Reading:
        """What ingest would make of it in *run*, but with nothing fetched or selected."""
        inherited = inherited_splits(run)
        concerned = settings.model_dump(mode="json", include={"seed", "limit", "ingest"})
        key = content_key(concerned, inherited)
        if self._last is None or self._last[0] != key:
            self._last = key, dealt_out(settings, self.source, inherited)
        return self._last[1]


# The checks before a run open the dataset just before its ingest stage does. Once is enough.
_kept_open: dict[tuple[str, ...], Opened] = {}
_closing = ExitStack()
atexit.register(_closing.close)


@contextmanager
def opened_ahead(
    settings: Settings, dataset: str | Path | None, wiki: str | Path | None
) -> Iterator[Opened]:
    """For the checks. If they pass, the dataset stays open for the ingest stage."""
    _closing.close()
    with ExitStack() as stack:
        found = stack.enter_context(opened_once(settings, dataset, wiki))
        yield found
        _kept_open[_name(settings, dataset, wiki)] = found
        _closing.push(stack.pop_all())
        _closing.callback(_kept_open.clear)


@contextmanager
def opened_once(
    settings: Settings, dataset: str | Path | None, wiki: str | Path | None
) -> Iterator[Opened]:
    """As the checks left it, if they did and its files have not changed since."""
    with _closing.pop_all():
        kept = _kept_open.get(_name(settings, dataset, wiki))
        if kept and kept.stamps == _stamps(kept.source):
            yield kept
            return
    with opened(dataset or SAMPLE, wiki, settings.ingest.knowledge_store) as source:
        yield Opened(source, _stamps(source), source.keys())


def read_into(run: Run, settings: Settings, dataset: Opened) -> Reading:
    reading = dataset.reading(settings, run)
    return with_evidence(reading, with_page_cache(settings, run.location), dataset.source)


def _name(
    settings: Settings, dataset: str | Path | None, wiki: str | Path | None
) -> tuple[str, ...]:
    return str(dataset), str(wiki), str(settings.ingest.knowledge_store)


def _stamps(source: Source) -> list[tuple[int, int] | None]:
    found = (file.path.stat() if file.path.exists() else None for file in source.files)
    return [each and (each.st_size, each.st_mtime_ns) for each in found]
