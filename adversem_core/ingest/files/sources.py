"""A dataset's name, path or address, opened as a list of plain local files."""

import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath

from adversem_core.errors import AdversemError
from adversem_core.hashing import content_key, file_key
from adversem_core.ingest.files import known
from adversem_core.ingest.files.binary_tables import sheets_of
from adversem_core.ingest.files.dumps import Dump
from adversem_core.ingest.files.places import files_at, is_hidden, runs_among, save_hub_splits
from adversem_core.ingest.files.unpacking import PACKED_SUFFIXES, Unpacker, is_workbook
from adversem_core.records import Split
from adversem_core.store.run import MANIFEST

TABLE_SUFFIXES = {
    ".csv",
    ".tsv",
    ".txt",
    ".json",
    ".jsonl",
    ".ndjson",
    ".parquet",
    ".xlsx",
    ".xls",
}


@dataclass(frozen=True, slots=True)
class File:
    path: Path
    #: Where the user knows it to be.
    address: str
    #: Its name within the dataset, or "" if it is the whole of it.
    name: str = ""
    sheet: str | None = None
    split: Split | None = None

    @contextmanager
    def named_in_errors(self) -> Iterator[None]:
        """Readers know only the path, which may be that of a passing copy."""
        try:
            yield
        except AdversemError as error:
            raise type(error)(str(error).replace(str(self.path), self.address, 1)) from None

    def within(self, name: str, path: Path) -> "File":
        if not name:
            return replace(self, path=path)
        address = f"{self.address.rstrip('/')}/{name}"
        return replace(self, path=path, address=address, name=f"{self.name}/{name}".lstrip("/"))


@dataclass(slots=True)
class Source:
    address: str
    scratch: Path
    files: list[File] = field(default_factory=list)
    wiki: Dump | None = None
    knowledge_store: Dump | None = None
    warnings: list[str] = field(default_factory=list)

    @property
    def title(self) -> str:
        return self.address if self.address.startswith("hf:") else PurePosixPath(self.address).name

    def keys(self) -> dict[str, str]:
        """Of the content of the dataset, and of each dump."""
        files = content_key([(file.name, file_key(file.path)) for file in self.files])
        dumps = {"wiki": self.wiki, "knowledge_store": self.knowledge_store}
        return {"dataset": files} | {name: dump.key for name, dump in dumps.items() if dump}

    def add(self, file: File) -> None:
        with file.named_in_errors():
            members = Unpacker(file.path, self.scratch).files()
        names = [name for name, _ in members if not is_hidden(name)]
        wanted = set(names if len(names) == 1 else self.choose(names))
        for member in (file.within(name, path) for name, path in members if name in wanted):
            with member.named_in_errors():
                sheets = sheets_of(member.path) if is_workbook(member.path) else []
            if len(sheets) > 1:
                self.files += [
                    replace(member.within(name, member.path), sheet=name) for name in sheets
                ]
            else:
                self.files.append(replace(member, sheet=sheets[0] if sheets else None))

    def choose(self, names: Sequence[str]) -> list[str]:
        """Of the names in a folder or an archive, those that may be tables."""
        runs = runs_among(names)
        if "" in runs:
            raise AdversemError(
                f"{self.address} is a run or a frozen test set, not a dataset. "
                f"To test a judge on it: adversem evaluate {self.address} --judge SPEC"
            )
        chosen = []
        for name in names:
            path = PurePosixPath(name)
            if is_hidden(name) or name.startswith(runs) or path.name == MANIFEST:
                continue
            if path.suffix.lower() in TABLE_SUFFIXES | PACKED_SUFFIXES:
                chosen.append(name)
            else:
                self.warnings.append(f"{name} was passed over: its name does not end as a table's.")
        return chosen


@contextmanager
def opened(
    dataset: str | Path, wiki: str | Path | None = None, knowledge_store: str | None = None
) -> Iterator[Source]:
    """A path that exists comes before a known name."""
    with tempfile.TemporaryDirectory(prefix="adversem-") as scratch:
        source = Source(str(dataset), Path(scratch))
        if wiki:
            source.wiki = Dump.at(str(wiki), "--wiki", source.scratch)
        if knowledge_store:
            source.knowledge_store = Dump.at(knowledge_store, "--knowledge-store", source.scratch)
        is_path = Path(dataset).exists()
        name = re.sub(r"[ _-]|\.0$", "", source.address.casefold())
        if not is_path and name in known.KNOWN:
            _add_known(source, name)
        elif not is_path and source.address.startswith("hf:"):
            for split, path in save_hub_splits(source.address, source.scratch).items():
                source.files.append(File(path, f"{source.address}/{split}", split))
        else:
            for name, path in files_at(source.address, source.scratch, source.choose).items():
                source.add(File(path, source.address).within(name, path))
        if not source.files:
            raise AdversemError(
                f"There is no CSV, TSV, JSON, JSON Lines, Parquet or xlsx file at {dataset}; "
                "check the address."
            )
        yield source


def _add_known(source: Source, name: str) -> None:
    for published in known.KNOWN[name]:
        path = known.cached(name, published)
        source.files.append(File(path, str(path), published.name, split=published.split))
    if name.startswith("fever") and source.wiki is None:
        source.wiki = Dump.at(str(known.cached("fever", known.WIKIPEDIA)), "--wiki", source.scratch)
