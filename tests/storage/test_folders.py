"""Folders, such as models and checkpoints, are replaced in one step on either store."""

import os
import random
from itertools import count
from pathlib import Path

import pytest

from adversem_core.errors import AdversemError, Damaged
from adversem_core.store.locations import open_store

NAME = "checkpoints/a b"
OLD = {"weights": b"old", "state/step": b"1", "dropped": b"", "same": b"same"}
NEW = {"weights": b"new", "state/step": b"2", "added": b"new", "same": b"same"}


class Killed(BaseException):
    pass


def put(store, files):
    with store.write_folder(NAME) as folder:
        for name, content in files.items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_bytes(content)


def files_in(folder):
    paths = filter(Path.is_file, folder.rglob("*"))
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def by_plain_names(store):
    return {
        name: found for name in OLD | NEW if (found := store.read(f"{NAME}/{name}")) is not None
    }


def test_a_folder_is_replaced_whole_or_not_at_all(store):
    assert not store.fetch_folder(NAME).exists()
    put(store, OLD)
    with pytest.raises(KeyError), store.write_folder(NAME) as folder:
        (folder / "weights").write_bytes(b"half")
        raise KeyError
    assert files_in(store.fetch_folder(NAME)) == OLD
    put(store, NEW)
    assert files_in(store.fetch_folder(NAME)) == by_plain_names(store) == NEW
    assert store.list_folder(NAME) == [f"{NAME}/{n}" for n in ("added", "same", "state", "weights")]
    store.delete("checkpoints")
    assert not store.fetch_folder(NAME).exists()


def test_a_writer_cut_off_at_any_request_leaves_the_old_folder_or_the_new(bucket, link, empty_disk):
    store, seen = open_store(f"{bucket}/run"), []
    for allowed in count():
        put(store, OLD)
        writes = count()
        link.fault = lambda method, *_: (
            400 if method in ("PUT", "DELETE") and next(writes) >= allowed else None  # noqa: B023
        )
        try:
            put(store, NEW)
            break
        except AdversemError:
            link.fault = lambda *_: None
        empty_disk()
        seen.append(files_in(store.fetch_folder(NAME)))
        with store.lease():
            assert by_plain_names(store) == seen[-1]
            assert store.list_folder(".scratch/staged") == []
    assert seen == [OLD] * seen.count(OLD) + [NEW] * seen.count(NEW)
    assert OLD in seen and NEW in seen


@pytest.mark.parametrize(("renames", "expected"), [(0, OLD), (1, NEW), (2, NEW)])
def test_a_writer_killed_at_any_rename_leaves_the_old_folder_or_the_new(
    tmp_path, monkeypatch, renames, expected
):
    store, done, replace = open_store(tmp_path), count(), os.replace

    def renaming(*paths):
        if next(done) == renames:
            raise Killed
        replace(*paths)

    put(store, OLD)
    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(Path, "rename", renaming)
        patch.setattr(Path, "replace", renaming)
        put(store, NEW)
    with store.lease():
        assert files_in(store.fetch_folder(NAME)) == expected
    assert [path.name for path in (tmp_path / ".scratch").iterdir()] in ([], ["lease"])


def test_a_folder_replaced_during_a_read_is_read_again(bucket, link):
    store, overtaken = open_store(f"{bucket}/run"), count()
    put(store, OLD)

    def replace_once(method, path, headers):
        if path.endswith("/weights") and next(overtaken) == 0:
            put(store, NEW)

    link.fault = replace_once
    assert files_in(store.fetch_folder(NAME)) == NEW


def test_a_file_in_several_parts(bucket):
    store, large = open_store(f"{bucket}/run"), {"weights": random.Random(0).randbytes(17 << 20)}
    put(store, large)
    assert files_in(store.fetch_folder(NAME)) == large


def test_damage_in_the_bucket_is_reported_and_in_the_local_copy_is_repaired(bucket, empty_disk):
    store = open_store(f"{bucket}/run")
    put(store, OLD)
    (store.fetch_folder(NAME) / "weights").write_bytes(b"ol")
    assert files_in(store.fetch_folder(NAME)) == OLD
    for name, content in (("weights", b"ol"), (".index.json", b'{"files": {"../out": ""}}')):
        empty_disk()
        store.write(f"{NAME}/{name}", content)
        with pytest.raises(Damaged, match=NAME):
            store.fetch_folder(NAME)
    put(store, NEW)
    assert files_in(store.fetch_folder(NAME)) == NEW


def test_copies_that_nobody_uses_are_cleared_away(bucket):
    store = open_store(f"{bucket}/run")
    put(store, OLD)
    os.utime(unused := store.fetch_folder(NAME), (0, 0))
    put(store, NEW)
    assert store.fetch_folder(NAME).exists()
    assert not unused.exists()
