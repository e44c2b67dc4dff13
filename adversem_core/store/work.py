"""Finished work, kept by content key in `work/`, so that a rerun pays only for what is new."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from typing import Generic

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from adversem_core.hashing import content_key
from adversem_core.records import Record, from_table, to_table
from adversem_core.store.base import Store


class WorkCache(Generic[Record]):
    """Records by key, in shards that are written whole or not at all.

    Any worker may add a shard. An instance looks at the folder once, when first asked, and after
    that knows only of its own additions.
    """

    def __init__(self, store: Store, name: str, kind: type[Record]) -> None:
        self._store, self._folder, self._kind = store, f"work/{name}", kind
        self._shard_of: dict[str, str] = {}
        self._done: set[str] = set()
        self._scanned = False

    def is_done(self, key: str) -> bool:
        """Whether *key* has a record that is not a failure."""
        self._scan()
        return key in self._done

    def add(self, records: Mapping[str, Record], failed: Collection[str] = ()) -> None:
        """Save one shard. Records whose keys are in *failed* can be fetched, but are not done."""
        if not records:
            return
        keys = list(records)
        done = [key not in failed for key in keys]
        table = to_table(self._kind, records.values())
        table = table.append_column("work_key", [keys]).append_column("work_done", [done])
        shard = f"{self._folder}/{content_key(keys, done)}.parquet"
        with self._store.writing(shard) as stream:
            pq.write_table(table, stream, compression="zstd", write_page_checksum=True)
        self._note(shard, keys, done)

    def fetch(self, keys: Iterable[str]) -> dict[str, Record]:
        """The records of those *keys* that have one."""
        self._scan()
        wanted = defaultdict(list)
        for key in keys:
            if key in self._shard_of:
                wanted[self._shard_of[key]].append(key)
        found: dict[str, Record] = {}
        for shard, shard_keys in wanted.items():
            table = self._read(shard).filter(pc.field("work_key").isin(shard_keys))
            records = from_table(self._kind, table)
            found.update(zip(table["work_key"].to_pylist(), records, strict=True))
        return found

    def _scan(self) -> None:
        if self._scanned:
            return
        self._scanned = True
        for shard in self._store.names(self._folder):
            try:
                table = self._read(shard)
            except (pa.ArrowException, OSError):
                continue  # a damaged shard is work still to do
            self._note(shard, table["work_key"].to_pylist(), table["work_done"].to_pylist())

    def _read(self, shard: str) -> pa.Table:
        with self._store.reading(shard) as stream:
            return pq.ParquetFile(stream, page_checksum_verification=True).read(use_threads=False)

    def _note(self, shard: str, keys: list[str], done: list[bool]) -> None:
        for key, is_done in zip(keys, done, strict=True):
            if key not in self._done:
                self._shard_of[key] = shard
            if is_done:
                self._done.add(key)
