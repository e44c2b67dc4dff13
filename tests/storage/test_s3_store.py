"""The S3 store, against a real S3 server."""

import gzip
import json
from contextlib import closing

import pytest
from toy_model import toy_model
from web_site import PROSE, Reply, WebSite

from adversem_core import stages
from adversem_core.config.settings import Settings
from adversem_core.ingest.files import sources
from adversem_core.stages.preflight import check_new_run
from adversem_core.store.locations import open_store
from adversem_core.store.run import CLAIMS, PREDICTIONS, VARIANTS, RunFolder


def write(store, name, content):
    with store.open_write(name) as stream:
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
    with pytest.raises(KeyError), store.open_write("work.json") as stream:
        stream.write(b"half")
        raise KeyError
    with store.lease(), store.open_read("work/deep/b") as stream:
        assert stream.read() == large
        assert store.list_folder() == ["work", "work.json", "workers"]
    assert store.list_folder("work") == ["work/a b+é", "work/deep"]
    assert [store.read(name) for name in ("work.json", "workers", "none")] == [b"3", b"", None]
    assert [store.exists(name) for name in ("work", "work/deep/b", "wor")] == [True, True, False]
    store.delete("work")
    assert store.list_folder() == ["work.json", "workers"]


def test_workers_with_empty_disks_take_a_stage_each_and_give_the_tables_of_a_run_on_disk(
    bucket, quick, finished_run, empty_disk
):
    settings, location = quick.model_copy(update={"limit": 60}), f"{bucket}/runs/demo"
    for stage in (stages.ingest, stages.generate, stages.train, stages.evaluate, stages.report):
        empty_disk()
        stage(run := RunFolder.create(location), settings)
    for table in (VARIANTS, PREDICTIONS):
        assert list(run.read(table)) == list(finished_run.read(table))
    assert b"What fools each judge" in run.store.read("report.html")
    empty_disk()
    before = run.manifest().stages
    stages.run_pipeline(run, settings)
    assert run.manifest().stages == before

    empty_disk()
    run.store.write("models/regular/adapter_model.safetensors", b"damaged")
    stages.run_pipeline(run, settings)
    assert list(run.read(PREDICTIONS)) == list(finished_run.read(PREDICTIONS))


def test_pages_are_cached_beside_the_run_and_replies_in_it(bucket, server, write_rows, empty_disk):
    server.script = toy_model
    settings = Settings(
        ingest={"scrape": True},
        scrape={"allowed_networks": ["127.0.0.1"], "host_delay": 0},
        generate={"backend": "direct", "attacks": ["hedge_keep"]},
        llm={"model": "m"},
    )
    with closing(WebSite()) as site:
        page = site.serve("/page", Reply(PROSE))
        rows = write_rows([{"claim": "The toll was lifted.", "evidence": page, "label": "true"}])
        asked = []
        for name in ("first", "second"):
            disk, run = empty_disk(), RunFolder.create(f"{bucket}/runs/{name}")
            stages.ingest(run, settings, rows)
            stages.generate(run, settings)
            asked.append((len(site.seen), len(server.requests)))
            assert not disk.exists()
    assert asked == [(2, 2), (2, 4)]
    assert open_store(f"{bucket}/runs").list_folder() == ["first", "page-cache", "second"]
    assert RunFolder.open(f"{bucket}/runs/first").store.exists("llm/replies")


def test_a_command_fetches_and_hashes_its_dataset_once(bucket, link, sample_rows, monkeypatch):
    rows = "".join(json.dumps(row) + "\n" for row in sample_rows[:8])
    open_store(bucket).write("claims.jsonl.gz", gzip.compress(rows.encode()))
    hashed, file_key, dataset = [], sources.file_key, f"{bucket}/claims.jsonl.gz"
    monkeypatch.setattr(sources, "file_key", lambda path: hashed.append(path) or file_key(path))
    run = check_new_run(f"{bucket}/run", Settings(), (), dataset, None)
    stages.ingest(run, Settings(), dataset)
    assert (
        sum(method == "GET" and path.endswith("/claims.jsonl.gz") for method, path in link.requests)
        == 1
    )
    assert [path.exists() for path in hashed] == [False]
    assert len(list(run.read(CLAIMS))) == 8


def test_a_file_that_changes_after_the_checks_is_read_again(tmp_path, write_rows, sample_rows):
    run = check_new_run(str(tmp_path / "run"), Settings(), (), write_rows(sample_rows[:8]), None)
    stages.ingest(run, Settings(), write_rows(sample_rows[:4]))
    assert len(list(run.read(CLAIMS))) == 4
