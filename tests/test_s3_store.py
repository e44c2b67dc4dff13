"""Against a real S3 server."""

import subprocess
import sys
import time

import pytest

from adversem_core.errors import AdversemError
from adversem_core.stages import run_pipeline
from adversem_core.store import bucket_lease
from adversem_core.store.bucket import Bucket
from adversem_core.store.bucket_lease import BucketLease
from adversem_core.store.locations import store_at
from adversem_core.store.run import PREDICTIONS, VARIANTS, Run

HOLDER = """
import sys
from adversem_core.store.locations import store_at
with store_at(sys.argv[1]).lease():
    print(flush=True)
    input()
"""


@pytest.fixture(autouse=True)
def _own_cache(tmp_path, monkeypatch):
    monkeypatch.setattr("adversem_core.store.s3.user_cache_path", lambda name: tmp_path / name)


@pytest.fixture(params=["disk", "s3"])
def store(request, tmp_path):
    return store_at(
        tmp_path / "run"
        if request.param == "disk"
        else f"{request.getfixturevalue('bucket')}/a/run/"
    )


def write(store, name, content):
    with store.writing(name) as stream:
        stream.write(content)


def test_both_stores_behave_alike(store):
    large = bytes(range(256)) * 40_000
    for name, content in {
        "work/a b+é": b"1",
        "work/deep/b": large,
        "work.json": b"3",
        "workers": b"",
    }.items():
        write(store, name, content)
    with pytest.raises(KeyError), store.writing("work.json") as stream:
        stream.write(b"half")
        raise KeyError
    with store.lease(), store.reading("work/deep/b") as stream:
        assert stream.read() == large
        assert store.names() == ["work", "work.json", "workers"]
    assert store.names("work") == ["work/a b+é", "work/deep"]
    assert [store.read(name) for name in ("work.json", "workers", "none")] == [b"3", b"", None]
    assert [store.exists(name) for name in ("work", "work/deep/b", "wor")] == [True, True, False]
    store.delete("work")
    assert store.names() == ["work.json", "workers"]


def test_a_folder_is_replaced_whole(store):
    for name in ("old", "new"):
        with store.writing_folder("models/m") as folder:
            (folder / name).write_text(name)
        assert [path.read_text() for path in store.reading_folder("models/m").iterdir()] == [name]


def test_a_missing_bucket_is_named(bucket):
    with pytest.raises(AdversemError, match="there is no bucket"):
        Run.create(f"{bucket}-not/run")


def test_a_lease_keeps_others_out_until_its_holder_dies(bucket):
    pipe = subprocess.PIPE
    with subprocess.Popen(
        [sys.executable, "-c", HOLDER, bucket], stdin=pipe, stdout=pipe
    ) as holder:
        holder.stdout.readline()
        with pytest.raises(AdversemError, match="Another process"):
            Run.create(bucket)
        holder.kill()
    assert Run.create(bucket).store.names() == ["manifest.json"]


def test_a_lease_lasts_while_renewed_and_its_loser_stops_writing(bucket, monkeypatch):
    monkeypatch.setattr(bucket_lease, "SECONDS_TO_EXPIRE", 2)
    store, rival = store_at(bucket), BucketLease(Bucket(bucket))
    with store.lease():
        time.sleep(3)
        with pytest.raises(AdversemError, match="Another process"), rival.held():
            pass
        monkeypatch.setattr(bucket_lease, "SECONDS_TO_EXPIRE", -1)  # as if it had been cut off
        assert rival._claim(may_take_over=True) or rival._claim(may_take_over=True)
        time.sleep(1)
        with pytest.raises(AdversemError, match="took over"):
            write(store, "late", b"")


def test_a_whole_run_gives_the_tables_that_it_gives_on_disk(bucket, quick, finished_run):
    run = Run.create(f"{bucket}/runs/demo")
    run_pipeline(run, quick.model_copy(update={"limit": 60}))
    for table in (VARIANTS, PREDICTIONS):
        assert list(run.read(table)) == list(finished_run.read(table))
    assert b"What fools each judge" in run.store.read("report.html")
