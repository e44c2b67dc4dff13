"""Shards on Dask give the tables that one process gives."""

import pickle
import shutil
import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import psutil
import pytest
from distributed import LocalCluster
from processes import free_port, start, wait_until

from adversem_cli.main import main
from adversem_core import stages, workers
from adversem_core.config.settings import DaskSettings, Settings
from adversem_core.errors import AdversemError
from adversem_core.generation import generator
from adversem_core.judges import judge_from_spec
from adversem_core.models import classifier
from adversem_core.store.run import CLAIMS, PREDICTIONS, VARIANTS, RunFolder
from adversem_prefect.flows import stages as flows
from adversem_prefect.tasks import dask_cluster
from adversem_prefect.tasks.stages import open_workers


@pytest.fixture(scope="module")
def settings(quick, tiny_model):
    return Settings(
        limit=60,
        generate={**quick.generate.model_dump(), "shard_size": 3},
        train={"enabled": False},
        evaluate={"judges": [f"hf:{tiny_model}"], "explain": 0, "first_check": False},
    )


@pytest.fixture(scope="module")
def alone(settings, tmp_path_factory):
    run = RunFolder.create(tmp_path_factory.mktemp("alone"))
    for stage in (stages.ingest, stages.generate, stages.evaluate):
        stage(run, settings)
    return run


@pytest.fixture
def scheduler():
    """The address of a running scheduler, with two workers that share this process."""
    with LocalCluster(
        n_workers=2,
        threads_per_worker=2,
        processes=False,
        protocol="tcp",
        host="127.0.0.1",
        silence_logs="critical",
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
    ) as running:
        yield running


def on(address, settings):
    return settings.model_copy(update={"dask": DaskSettings(scheduler=address)})


def tables(run):
    return list(run.read(VARIANTS)), [replace(row, judge="") for row in run.read(PREDICTIONS)]


def dask_workers_of(process):
    found = []
    for child in process.children(recursive=True):
        with suppress(psutil.Error):
            found += [child] * ("spawn_main" in " ".join(child.cmdline()))
    return found


def test_two_workers_give_the_same_table_though_one_is_killed(
    tmp_path, settings, alone, prefect_api
):
    run = RunFolder.create(tmp_path / "run")
    stages.ingest(run, settings)
    (tmp_path / "settings.yaml").write_text(settings.model_dump_json())
    (tmp_path / "tasks.py").write_text("raise SystemExit('the wrong tasks')")
    arguments = ("generate", "run", "--config", "settings.yaml", "--dask", 2)
    process = start(*arguments, folder=tmp_path)
    wait_until(lambda: process.poll() is not None or run.store.list_folder("work/variants"), 400)
    assert process.poll() is None, process.communicate()[1]
    command = psutil.Process(process.pid)
    command.suspend()  # or it might finish meanwhile
    victim, survivor = dask_workers_of(command)
    sockets = [*command.net_connections(), *survivor.net_connections()]
    victim.kill()
    was_under_way = not run.store.exists(VARIANTS.file)
    command.resume()
    _, errors = process.communicate(timeout=600)
    assert (process.returncode, "Traceback" in errors, was_under_way) == (0, False, True), errors
    assert list(run.read(VARIANTS)) == list(alone.read(VARIANTS))
    assert {socket.laddr.ip for socket in sockets} == {"127.0.0.1"}
    assert not survivor.is_running()


def test_at_a_schedulers_address_the_tables_are_the_same_and_models_are_loaded_once(
    scheduler, settings, alone, tiny_model, bucket, monkeypatch
):
    loads, load_backend, load = [], generator.load_backend, classifier.load_pretrained
    monkeypatch.setattr(
        generator, "load_backend", lambda *a: loads.append("spaCy") or load_backend(*a)
    )
    monkeypatch.setattr(classifier, "load_pretrained", lambda *a: loads.append("nli") or load(*a))
    run = RunFolder.create(f"{bucket}/run")
    with run.store.write_folder("models/own") as folder:
        shutil.copytree(tiny_model, folder, dirs_exist_ok=True)
    judges = {"judges": (f"hf:{run.store.address('models/own')}",)}
    settings = settings.model_copy(update={"evaluate": settings.evaluate.model_copy(update=judges)})
    stages.ingest(run, settings)
    with open_workers(on(scheduler.scheduler_address, settings)) as spread:
        stages.generate(run, settings, workers=spread)
        stages.evaluate(run, settings, spread)
        assert workers._loaded.keys() == {*run.require_finished("evaluate").inputs.values()}
    assert (loads, workers._loaded) == (["spaCy", "nli"], {})
    assert tables(run) == tables(alone)


def test_a_chat_model_can_be_sent_to_dask_workers():
    judge = judge_from_spec("hf:HuggingFaceTB/SmolLM2-135M-Instruct")
    travelled = pickle.loads(pickle.dumps(workers.JudgeTask(judge)))._load()
    assert (travelled.key, travelled.output_labels) == (judge.key, judge.output_labels)


def test_a_worker_with_other_code_or_weights_is_refused(scheduler, settings, tiny_model):
    judge = judge_from_spec(f"hf:{tiny_model}")
    vars(judge)["key"] = "of other weights"
    moved = judge_from_spec(f"hf:{tiny_model}")
    assert moved.key
    moved.files = replace(moved.files, folder=tiny_model / "elsewhere")
    refusals = {
        "its code differs": workers.GenerateTask(settings, {"code": "other"}, {}),
        "its judge differs": workers.JudgeTask(judge),
        "There is no model folder": workers.JudgeTask(moved),
    }
    with open_workers(on(scheduler.scheduler_address, settings)) as spread:
        for message, work in refusals.items():
            with pytest.raises(AdversemError, match=f"On a Dask worker: {message}"):
                list(spread.map_unordered("shard", work, [[]]))
        with pytest.raises(AdversemError, match=r"failed on a shard \(ValueError"):
            list(spread.map_unordered("shard", max, [[]]))


def test_a_cluster_that_is_gone_or_empty_ends_the_stage(scheduler, settings, monkeypatch):
    monkeypatch.setattr(dask_cluster, "SECONDS_WITHOUT_WORKERS", 0.5)
    scheduler.scale(0)
    wait_until(lambda: not scheduler.scheduler.workers)
    with (
        pytest.raises(AdversemError, match="has no workers"),
        open_workers(on(scheduler.scheduler_address, settings)) as spread,
    ):
        list(spread.map_unordered("shard", len, [[]]))
    monkeypatch.setattr(dask_cluster, "SECONDS_TO_CONNECT", 0.5)
    with (
        pytest.raises(AdversemError, match="does not answer"),
        open_workers(on(f"tcp://127.0.0.1:{free_port()}", settings)) as spread,
    ):
        list(spread.map_unordered("shard", len, [[]]))


@pytest.mark.parametrize(
    ("value", "message"), [("2", "pip install 'prefect-dask"), ("two", "dask.scheduler")]
)
def test_a_missing_extra_or_a_bad_address_is_reported_before_any_work(
    tmp_path, monkeypatch, capsys, value, message
):
    monkeypatch.setitem(sys.modules, "prefect_dask", None)
    assert main(["run", "--out", str(tmp_path / "run"), "--dask", value]) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "run").exists()


def test_a_stacked_judge_is_trained_tested_and_searched_in_a_bucket_with_workers(
    bucket, scheduler, prefect_api, tiny_model
):
    attacks = ["statement_addition", "value_swap", "fusion"]
    settings = Settings(
        ingest={"test_share": 0.4},
        generate={"attacks": attacks, "entailment_model": None},
        train={"base_model": str(tiny_model), "enabled": True},
        evaluate={"explain": 0, "first_check": False},
        search={"judges": ["adversarial"], "budget": 2, "attacks": attacks},
    )
    run = RunFolder.create(f"{bucket}/run")
    stages.ingest(run, settings, Path(__file__).parents[2] / "examples/log.jsonl")
    stages.generate(run, settings)
    stages.train(run, settings)
    for flow in (flows.evaluate, flows.search):
        flow(run.location, on(scheduler.scheduler_address, settings))

    report = run.report()
    assert report["judges"]["adversarial"]["architecture"] == "stacked"
    assert report["worst_case"][0]["counts"]["searched"] == report["claims_tested"] - sum(
        claim.split == "test" and not claim.is_row for claim in run.read(CLAIMS)
    )
    assert scheduler.scheduler.n_tasks >= 4  # each judge has several shards
