import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from adversem_core import hashing
from adversem_core.errors import AdversemError
from adversem_core.records import Claim, SetAside, Status, Variant, from_table, to_table
from adversem_core.store.run import VARIANTS, VARIANTS_WITHOUT_GRAPHS, RunFolder
from adversem_core.store.work import WorkCache

HOLDER = """
import sys
from adversem_core.store.run import RunFolder
with RunFolder.open(sys.argv[1]).store.lease():
    print(flush=True)
    input()
"""


@pytest.fixture
def run(tmp_path):
    return RunFolder.create(tmp_path / "run")


def row(number, reason="why"):
    return SetAside(number, None, None, reason)


@given(
    st.lists(
        st.builds(Variant, text=st.none() | st.text(), evidence=st.none() | st.tuples(st.text()))
    )
)
def test_variants_survive_arrow(variants):
    assert from_table(Variant, to_table(Variant, variants)) == variants


@given(st.lists(st.builds(Claim)))
def test_claims_survive_arrow(claims):
    assert from_table(Claim, to_table(Claim, claims)) == claims


def test_an_empty_table_has_every_column(run):
    run.write(VARIANTS, [])
    assert {"variant_id", "evidence", "basis"} <= set(
        pd.read_parquet(run.store.address("variants"))
    )


def test_columns_that_are_unread_or_missing_take_their_defaults(run):
    bare = Variant("1/a", "1", "a", Status.KEPT, text="Owls hunt.")
    run.write(VARIANTS, [replace(bare, graph_before="(o / owl)", graph_after="(h / hunt)")])
    assert list(run.read(VARIANTS_WITHOUT_GRAPHS)) == [bare]
    path = run.store.address(VARIANTS.file)
    pd.read_parquet(path).drop(columns=["graph_before", "graph_after", "effect"]).to_parquet(path)
    assert list(run.read(VARIANTS)) == [bare]


def test_a_file_is_hashed_once_until_it_changes(tmp_path, monkeypatch):
    path, read, real = tmp_path / "weights", [], hashing._hash_bytes
    monkeypatch.setattr(hashing, "_hash_bytes", lambda file: read.append(file) or real(file))
    monkeypatch.setattr(hashing, "_SECONDS_TO_SETTLE", -1)
    path.write_text("old")
    old = hashing.file_key(path)
    assert (hashing.file_key(path), read) == (old, [path])
    path.write_text("newer")
    assert hashing.file_key(path) == real(path) != old


def test_a_write_that_fails_leaves_the_old_table(run):
    old = [Variant("1/a", "1", "a", Status.KEPT)]
    run.write(VARIANTS, old)

    def broken():
        yield from old * 2
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run.write(VARIANTS, broken())
    assert list(run.read(VARIANTS)) == old


@pytest.mark.parametrize(
    ("name", "text"), [("notes.txt", "mine"), ("manifest.json", '{"name": "app"}')]
)
def test_a_folder_that_is_no_run_is_left_alone(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    with pytest.raises(AdversemError, match="Nothing was changed"):
        RunFolder.create(tmp_path)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [(name, text)]


def test_a_later_format_is_refused(run):
    path = Path(run.store.address("manifest.json"))
    path.write_text(json.dumps({**json.loads(path.read_text()), "format_version": 99}))
    with pytest.raises(AdversemError, match="Upgrade AdvERSEM"):
        RunFolder.open(run.location)


def test_a_lease_keeps_others_out_until_its_holder_dies(run):
    pipe = subprocess.PIPE
    with subprocess.Popen(
        [sys.executable, "-c", HOLDER, run.location], stdin=pipe, stdout=pipe
    ) as holder:
        holder.stdout.readline()
        with pytest.raises(AdversemError, match="Another process"), run.store.lease():
            pass
        holder.kill()
    with run.store.lease(), RunFolder.open(run.location).store.lease():
        run.write(VARIANTS, [])


def test_failed_work_can_be_read_but_is_still_to_do(run):
    WorkCache(run.store, "rows", SetAside).add({"a": row(1), "b": row(2, "error")}, failed={"b"})
    cache = WorkCache(run.store, "rows", SetAside)
    assert (cache.is_done("a"), cache.is_done("b")) == (True, False)
    assert cache.fetch(["b", "c"]) == {"b": row(2, "error")}
    cache.add({"b": row(2)})
    assert WorkCache(run.store, "rows", SetAside).fetch(["a", "b"]) == {"a": row(1), "b": row(2)}


def test_a_damaged_shard_is_work_to_do_again(run):
    WorkCache(run.store, "rows", SetAside).add({"a": row(1)})
    (shard,) = Path(run.store.address("work/rows")).iterdir()
    shard.write_bytes(shard.read_bytes()[:-20])
    assert not WorkCache(run.store, "rows", SetAside).is_done("a")
