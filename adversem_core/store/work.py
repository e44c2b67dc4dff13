"""Finished work, kept by content key in `work/`, so that a rerun pays only for what is new."""

import io
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Generic

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from adversem_core.hashing import content_key
from adversem_core.progress import log_progress
from adversem_core.records import Record, from_table, to_table
from adversem_core.store.base import Store
from adversem_core.store.checksums import UNREADABLE, open_verified, write_checksum

_SHARDS_READ_AT_ONCE = 8


class WorkCache(Generic[Record]):
    """`WorkCache` stores records by key, in shards that are written atomically.

    Any worker may add a shard. An instance looks at the folder once, when first asked, and after
    that knows only of its own additions.
    """

    def __init__(self, store: Store, name: str, kind: type[Record]) -> None:
        self._store, self._folder, self._kind = store, f"work/{name}", kind
        self._shard_of: dict[str, str] = {}
        self._failed: set[str] = set()
        self._scanned = False

    def is_done(self, key: str) -> bool:
        """Return whether *key* has a record that is not a failure."""
        self._scan()
        return self._has_done(key)

    def add(self, records: Mapping[str, Record], failed: Collection[str] = ()) -> None:
        """Save one shard. Records whose keys are in *failed* can be fetched, but are not done."""
        if not records:
            return
        keys = list(records)
        done = [key not in failed for key in keys]
        table = to_table(self._kind, records.values())
        table = table.append_column("work_key", [keys]).append_column("work_done", [done])
        shard = f"{self._folder}/{content_key(keys, done)}.parquet"
        with self._store.open_write(shard) as stream:
            pq.write_table(table, stream, compression="zstd")
            write_checksum(stream)
        self._index_shard(shard, keys, done)

    def fetch(self, keys: Iterable[str]) -> dict[str, Record]:
        """Return the records of those *keys* that have one."""
        self._scan()
        wanted = defaultdict(list)
        for key in keys:
            if key in self._shard_of:
                wanted[self._shard_of[key]].append(key)
        found: dict[str, Record] = {}
        for shard, shard_keys in wanted.items():
            if (table := self._read(shard)) is not None:
                table = table.filter(pc.field("work_key").isin(shard_keys))
                records = from_table(self._kind, table)
                found.update(zip(table["work_key"].to_pylist(), records, strict=True))
        return found

    def _scan(self) -> None:
        if self._scanned:
            return
        shards = [
            name for name in self._store.list_folder(self._folder) if name.endswith(".parquet")
        ]
        with ThreadPoolExecutor(_SHARDS_READ_AT_ONCE) as threads:
            for shard, contents in zip(shards, threads.map(self._read_keys, shards), strict=True):
                self._index_shard(shard, *contents)
        self._scanned = True

    def _read_keys(self, shard: str) -> tuple[list[str], list[bool]]:
        if (table := self._read(shard)) is None:
            return [], []
        return table["work_key"].to_pylist(), table["work_done"].to_pylist()

    def _read(self, shard: str) -> pa.Table | None:
        """Read a shard, or return None if it is damaged, so that its work is done again."""
        stream = io.BytesIO(self._store.read(shard) or b"")
        with suppress(*UNREADABLE):
            table = open_verified(stream).read(use_threads=False)
            if {"work_key", "work_done"} <= set(table.column_names):
                return table
        log_progress(
            f"Warning: {self._store.address(shard)} is damaged, so its work is done again."
        )
        if self._store.is_leased:
            self._store.delete(shard)
        return None

    def _index_shard(self, shard: str, keys: list[str], done: list[bool]) -> None:
        for key, is_done in zip(keys, done, strict=True):
            if not self._has_done(key):
                self._shard_of[key] = shard
                (self._failed.discard if is_done else self._failed.add)(key)

    def _has_done(self, key: str) -> bool:
        return key in self._shard_of and key not in self._failed
