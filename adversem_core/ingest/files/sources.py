"""Opening a dataset's name, path or address as a list of plain local files."""

import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath

from adversem_core.errors import AdversemError
from adversem_core.hashing import content_key, file_key
from adversem_core.ingest.files import public_datasets
from adversem_core.ingest.files.locations import (
    Dump,
    fetch_files,
    find_run_prefixes,
    is_hidden,
    save_hub_splits,
)
from adversem_core.ingest.files.readers import list_sheets
from adversem_core.ingest.files.unpacking import PACKED_SUFFIXES, Unpacker, is_workbook
from adversem_core.records import Split
from adversem_core.store.run import MANIFEST

TABLE_SUFFIXES = {".csv", ".tsv", ".txt", ".json", ".jsonl", ".ndjson", ".parquet", ".xlsx", ".xls"}
DOCUMENT_SUFFIXES = {".txt", ".md", ".markdown", ".html", ".htm"}
#: A folder may be one of documents if it has this many for each file that can only be a table.
_DOCUMENTS_FOR_A_TABLE = 4


@dataclass(frozen=True, slots=True)
class DatasetFile:
    """One plain local file, or one sheet of a workbook, that is part of a dataset."""

    path: Path
    #: Its location as the user knows it, for messages.
    address: str
    #: Its name within the dataset, or "" if it is the whole of it.
    name: str = ""
    sheet: str | None = None
    split: Split | None = None

    @contextmanager
    def use_address_in_errors(self) -> Iterator[None]:
        """Put the file's address in errors in place of its path, which may be a temporary copy."""
        try:
            yield
        except AdversemError as error:
            raise type(error)(str(error).replace(str(self.path), self.address, 1)) from None

    def to_member(self, name: str, path: Path) -> "DatasetFile":
        """Return the file called *name* in this folder or archive, whose local copy is *path*."""
        if not name:
            return replace(self, path=path)
        address = f"{self.address.rstrip('/')}/{name}"
        return replace(self, path=path, address=address, name=f"{self.name}/{name}".lstrip("/"))


@dataclass(slots=True)
class DatasetSource:
    """The local files of an open dataset, with any dumps that hold its evidence."""

    address: str
    scratch: Path
    files: list[DatasetFile] = field(default_factory=list)
    #: What is read if none of `files` holds claims. A .txt file is in both lists.
    documents: list[DatasetFile] = field(default_factory=list)
    #: The names of the files that are in neither.
    passed_over: list[str] = field(default_factory=list)
    wiki: Dump | None = None
    knowledge_store: Dump | None = None

    @property
    def title(self) -> str:
        """The dataset's short name, without its folders."""
        return self.address if self.address.startswith("hf:") else PurePosixPath(self.address).name

    def hash_contents(self) -> dict[str, str]:
        """Return a content hash of the dataset, and one of each dump."""
        files = dict.fromkeys([*self.files, *self.documents])
        key = content_key([(file.name, file_key(file.path)) for file in files])
        dumps = {"wiki": self.wiki, "knowledge_store": self.knowledge_store}
        return {"dataset": key} | {name: dump.key for name, dump in dumps.items() if dump}

    def add(self, file: DatasetFile) -> None:
        """Add a file, or each table in it if it is an archive or a workbook."""
        with file.use_address_in_errors():
            members = Unpacker(file.path, self.scratch).unpack()
        names = [name for name, _ in members if not is_hidden(name)]
        wanted = set(names if len(names) == 1 else self.choose(names))
        for member in (file.to_member(name, path) for name, path in members if name in wanted):
            if (suffix := _get_suffix(member.name)) in DOCUMENT_SUFFIXES:
                self.documents.append(member)
                if suffix not in TABLE_SUFFIXES:
                    continue
            with member.use_address_in_errors():
                sheets = list_sheets(member.path) if is_workbook(member.path) else []
            if len(sheets) > 1:
                self.files += [
                    replace(member.to_member(name, member.path), sheet=name) for name in sheets
                ]
            else:
                self.files.append(replace(member, sheet=sheets[0] if sheets else None))

    def choose(self, names: Sequence[str]) -> list[str]:
        """Return those names in a folder or an archive that may be tables or documents."""
        runs = find_run_prefixes(names)
        if "" in runs:
            raise AdversemError(
                f"{self.address} is a run or a frozen test set, not a dataset. "
                f"To test a judge on it: adversem evaluate {self.address} --judge SPEC"
            )
        suffixes = {
            name: _get_suffix(name)
            for name in names
            if not (
                is_hidden(name) or name.startswith(runs) or PurePosixPath(name).name == MANIFEST
            )
        }
        wanted = TABLE_SUFFIXES | PACKED_SUFFIXES
        documents = sum(suffix in DOCUMENT_SUFFIXES for suffix in suffixes.values())
        tables = sum(suffix in wanted - DOCUMENT_SUFFIXES for suffix in suffixes.values())
        if documents >= _DOCUMENTS_FOR_A_TABLE * tables:
            wanted |= DOCUMENT_SUFFIXES
        self.passed_over += [name for name, suffix in suffixes.items() if suffix not in wanted]
        return [name for name, suffix in suffixes.items() if suffix in wanted]

    @property
    def may_be_documents(self) -> bool:
        """Whether documents far outnumber the files that can only be tables."""
        tables = len(set(self.files) - set(self.documents))
        return len(self.documents) >= max(1, _DOCUMENTS_FOR_A_TABLE * tables)

    def list_unread(self, read: Sequence[DatasetFile]) -> list[str]:
        """Return the names of the files that are not among those *read*."""
        others = {*self.files, *self.documents}.difference(read)
        return sorted([*self.passed_over, *(file.name for file in others)])


def _get_suffix(name: str) -> str:
    return PurePosixPath(name).suffix.lower()


@contextmanager
def open_source(
    dataset: str | Path, wiki: str | Path | None = None, knowledge_store: str | None = None
) -> Iterator[DatasetSource]:
    """Fetch and unpack a dataset, and delete the temporary copies on exit.

    A path that exists takes precedence over a public dataset of the same name.
    """
    with tempfile.TemporaryDirectory(prefix="adversem-") as scratch:
        source = DatasetSource(str(dataset), Path(scratch))
        if wiki:
            source.wiki = Dump.from_address(str(wiki), "--wiki", source.scratch)
        if knowledge_store:
            source.knowledge_store = Dump.from_address(
                knowledge_store, "--knowledge-store", source.scratch
            )
        is_path = Path(dataset).exists()
        name = re.sub(r"[ _-]|\.0$", "", source.address.casefold())
        if not is_path and name in public_datasets.DATASETS:
            _add_public_dataset(source, name)
        elif not is_path and source.address.startswith("hf:"):
            for split, path in save_hub_splits(source.address, source.scratch).items():
                source.files.append(DatasetFile(path, f"{source.address}/{split}", split))
        else:
            for name, path in fetch_files(source.address, source.scratch, source.choose).items():
                source.add(DatasetFile(path, source.address).to_member(name, path))
        if not (source.files or source.documents):
            raise AdversemError(
                f"There is no CSV, TSV, JSON, JSON Lines, Parquet or xlsx file at {dataset}, and no "
                "text, Markdown or HTML; check the address."
            )
        yield source


def _add_public_dataset(source: DatasetSource, name: str) -> None:
    for published in public_datasets.DATASETS[name]:
        path = public_datasets.fetch_file(name, published)
        source.files.append(DatasetFile(path, str(path), published.name, split=published.split))
    if name.startswith("fever") and source.wiki is None:
        source.wiki = Dump.from_address(
            str(public_datasets.fetch_file("fever", public_datasets.WIKIPEDIA)),
            "--wiki",
            source.scratch,
        )
