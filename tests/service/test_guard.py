"""What run parameters can and cannot reach."""

import json
import shutil
from typing import Literal, get_args, get_origin

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel
from starlette.applications import Starlette
from starlette.testclient import TestClient

from adversem_cli.main import main
from adversem_core.config.settings import Settings
from adversem_core.errors import AdversemError
from adversem_core.judges import judge_from_spec
from adversem_core.judges.verdicts import Question
from adversem_core.service.guard import (
    ALLOWED_SETTINGS,
    ParameterRefused,
    resolve_judge,
    resolve_path,
    resolve_run,
)
from adversem_core.service.worker_config import WorkerConfig
from adversem_core.store.run import RunFolder
from adversem_prefect.deployments.server import build_reports_route

FIELDS = {
    f"{name}.{inner}" if inner else name: field
    for name, section in Settings()
    for inner, field in (
        type(section).model_fields.items()
        if isinstance(section, BaseModel)
        else [("", Settings.model_fields[name])]
    )
}


def holds_text(kind):
    inner = () if get_origin(kind) is Literal else get_args(kind)
    return kind is str or any(map(holds_text, inner))


def test_the_only_allowed_settings_with_free_text_name_attacks_or_columns():
    with_text = {name for name in ALLOWED_SETTINGS if holds_text(FIELDS[name].annotation)}
    assert with_text == {"generate.attacks", "search.attacks", "train.leave_out", "report.slice_by"}


def test_every_other_setting_is_refused_however_it_is_written(worker_with):
    worker = worker_with()
    for name in [*FIELDS.keys() - ALLOWED_SETTINGS, "preset", "llm", "train.added_later"]:
        section, _, inner = name.partition(".")
        for form in ({name: "s3cret"}, {section: {inner: "s3cret"}}):
            with pytest.raises(ParameterRefused, match=r"allow\.settings") as refusal:
                worker.build_settings(f"{worker.root}/a", form)
            assert "s3cret" not in str(refusal.value)


def test_the_form_wins_over_the_file_where_it_may(worker_with):
    settings = {"seed": 1, "train": {"steps": 9, "lora_rank": 4}}
    worker = worker_with(settings=settings, allow={"settings": ["llm.model"]})
    form = {"seed": 2, "train": {"steps": 5}, "train.batch_size": 3, "llm.model": "big"}
    got = worker.build_settings(f"{worker.root}/a", form)
    assert (got.seed, got.llm.model) == (2, "big")
    assert (got.train.steps, got.train.batch_size, got.train.lora_rank) == (5, 3, 4)
    with pytest.raises(AdversemError, match=r"parameters: train\.steps"):
        worker.build_settings(f"{worker.root}/a", {"train.steps": 0})


def test_explicit_mixes_are_distinguished_from_the_same_defaults(worker_with):
    worker, mixes = worker_with(), Settings().train.mixes
    assert worker.build_settings(f"{worker.root}/a", {}).train.named_mixes is None
    assert (
        worker.build_settings(f"{worker.root}/a", {"train.mixes": mixes}).train.named_mixes == mixes
    )


CODE_OR_KEYS = [
    "python:os:system",
    "python:uploads/x.py:f",
    "uploads/judge.yaml",
    "uploads/judge.json",
    "file:uploads/judge.yaml",
    "file:/etc/hostname",
    "https://judge.invalid/?k=${OPENAI_API_KEY}",
    "http://judge.invalid/v1/${OPENAI_API_KEY}",
    "http://judge.invalid/v1/../admin",
    "http://judge.invalid/v1/@elsewhere.invalid",
    "http://judge.invalid.elsewhere.invalid/v1/a",
    "hf:stranger/model",
    "hf:org/../../elsewhere",
    "hf:org/a/b",
    "hf:org/local",
    "hf:/etc",
    "champion:/elsewhere",
    "champion:s3://another-bucket/runs",
    "llm:dear",
    "hf:org/a\npython:os:system",
]


@pytest.mark.parametrize("spec", CODE_OR_KEYS)
def test_judges_are_refused_even_by_a_worker_that_allows_similar_ones(worker_with, tmp_path, spec):
    (tmp_path / "org" / "local").mkdir(parents=True)
    patterns = ["hf:org/*", "http://judge.invalid/v1/*", "file:*", "llm:cheap-*", "champion:*"]
    for allow in ({}, {"judges": patterns, "paths": ["uploads"]}):
        with pytest.raises(ParameterRefused):
            resolve_judge(worker_with(allow=allow).service, spec)


def test_judges_that_the_worker_lists_or_allows(worker_with, tmp_path):
    patterns = ["hf:org/*", "python:ours:*", "file:*"]
    service = worker_with(allow={"judges": patterns, "paths": ["uploads"]}).service
    assert resolve_judge(service, "ours") == "python:ours:judge"
    assert (
        resolve_judge(service, "file:uploads/a.csv") == f"file:{tmp_path.resolve()}/uploads/a.csv"
    )
    for spec in ("hf:org/model-1.5", "python:ours:other", "base", "champion"):
        assert resolve_judge(service, spec) == spec


def test_paths_stay_within_the_allowed_ones(worker_with, tmp_path):
    data, secret = tmp_path.resolve() / "data", tmp_path / "data-secret"
    for folder in (data / "clean", data / "linked" / "deep", data / "indirect", secret):
        folder.mkdir(parents=True)
    (data / "out.csv").symlink_to(secret / "keys.csv")
    (data / "linked" / "deep" / "out").symlink_to(secret)
    (data / "indirect" / "in").symlink_to(data / "linked")
    (data / "clean" / "loop").symlink_to(data / "clean")
    service = worker_with(allow={"paths": ["data", "s3://ours/data/"]}).service

    assert resolve_path(service, "data/clean") == str(data / "clean")
    assert resolve_path(service, "s3://ours/data/a.csv") == "s3://ours/data/a.csv"
    outside = [
        secret,
        "data/../data-secret",
        "data/out.csv",
        "data/linked",
        "data/indirect",
        "/",
        "~",
    ]
    remote = [
        "s3://ours/data-secret",
        "s3://ours/data/../x",
        "s3://ours",
        "s3://theirs/data/a",
        "hf:a/b",
    ]
    for path in (*outside, *remote, "data/\0", "fever", ""):
        with pytest.raises(ParameterRefused, match=r"allow\.paths"):
            resolve_path(service, str(path))


@given(st.lists(st.sampled_from(["a", "..", ".", "", "_shared", "s3:", "~", "%2e", "\\", "runs"])))
def test_a_run_is_always_under_the_root(parts):
    for root in ("/nowhere/runs", "s3://bucket/runs"):
        try:
            location = resolve_run(root, "/".join(parts))
        except AdversemError:
            continue
        assert set(location.removeprefix(f"{root}/").split("/")) <= {"a", "runs"}


def test_a_link_does_not_lead_a_run_out_of_the_root(worker_with, tmp_path):
    worker = worker_with()
    inside, outside = (
        RunFolder.create(f"{worker.root}/inside"),
        RunFolder.create(tmp_path / "outside"),
    )
    (tmp_path / "runs" / "link").symlink_to(outside.location)
    assert (
        worker.open_run("inside").location
        == worker.open_run(inside.location).location
        == inside.location
    )
    for name in ("link", outside.location, "../outside"):
        with pytest.raises(AdversemError, match="takes no other"):
            worker.open_run(name)
    with pytest.raises(AdversemError, match="Name a new run"):
        worker.locate_new_run("sample.embedded.ours")


def test_a_worker_needs_settings_of_its_own(monkeypatch, tmp_path):
    monkeypatch.setenv("ADVERSEM_SERVICE", str(tmp_path / "service.yaml"))
    monkeypatch.setenv("ADVERSEM_ROOT", "runs")
    with pytest.raises(AdversemError, match="ADVERSEM_ROOT, an absolute folder"):
        WorkerConfig.from_environment()


@pytest.mark.parametrize("password", ["", "me", "me:"])
def test_a_server_beyond_loopback_needs_a_password(monkeypatch, tmp_path, capsys, password):
    monkeypatch.setenv("PREFECT_SERVER_API_AUTH_STRING", password)
    assert main(["serve", "--host", "0.0.0.0", "--root", str(tmp_path)]) == 2
    assert "needs a password" in capsys.readouterr().err


def test_reports_need_the_password_and_no_other_file_is_served(tmp_path):
    root = tmp_path.resolve() / "runs"
    for folder in (root / "a", tmp_path / "outside"):
        RunFolder.create(folder).store.write("report.html", b"page")
    client = TestClient(Starlette(routes=[build_reports_route(str(root), "me:pass")]))
    for wrong in (None, ("me", "guess")):
        assert client.get("/reports/a/report.html", auth=wrong).status_code == 401
    client.auth = ("me", "pass")
    reply = client.get("/reports/a/report.html")
    assert (reply.text, reply.headers["Content-Security-Policy"][:7]) == ("page", "sandbox")
    for path in ("a/manifest.json", "%2e%2e/outside/report.html", "b/report.html"):
        assert client.get(f"/reports/{path}").status_code == 404


def test_a_model_that_brings_code_is_never_run(tiny_model, tmp_path, monkeypatch):
    folder, marker = shutil.copytree(tiny_model, tmp_path / "model"), tmp_path / "ran"
    (folder / "theirs.py").write_text(f"open({str(marker)!r}, 'w')\nclass A: pass")
    config = json.loads((folder / "config.json").read_text())
    classes = dict.fromkeys(["AutoConfig", "AutoModelForSequenceClassification"], "theirs.A")
    (folder / "config.json").write_text(
        json.dumps(config | {"model_type": "theirs", "auto_map": classes})
    )
    monkeypatch.setattr("builtins.input", lambda *_: "y")  # transformers would ask at the terminal
    with pytest.raises(AdversemError), judge_from_spec(f"hf:{folder}") as judge:
        judge.judge([Question("Owls hunt.", ("Owls hunt.",))])
    assert not marker.exists()
