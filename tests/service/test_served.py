"""`adversem serve` as a process: a real Prefect server, its workers, a real S3 server and a browser.

The tests share them, and run in this order. Set ADVERSEM_SCREENS=docs to renew the guide's pictures.
"""

import io
import json
import os
import re
import shutil
import signal
import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path
from uuid import uuid4

import boto3
import httpx
import pandas as pd
import psutil
import pytest
from judged_runs import Webhook
from playwright.sync_api import Error as BrowserError
from playwright.sync_api import expect, sync_playwright
from prefect import get_client
from prefect.events.worker import EventsWorker
from prefect.flow_engine import run_flow
from prefect.logging.handlers import APILogWorker
from prefect.settings import PREFECT_API_URL, temporary_settings
from served import AUDIT, PATIENCE, TRAINING, Served, eventually

from adversem_core.errors import AdversemError
from adversem_core.store.run import CLAIMS, VARIANTS, RunFolder
from adversem_core.store.series import Series
from adversem_prefect.deployments import apply
from adversem_prefect.flows import deployed, deployed_experiments, stages


@pytest.fixture(scope="module")
def served(_s3_server, tiny_model, tmp_path_factory):
    boto3.client("s3").create_bucket(Bucket=(bucket := uuid4().hex))
    with Webhook() as hook:
        served = Served(tmp_path_factory.mktemp("served"), f"s3://{bucket}/runs", tiny_model, hook)
        try:
            served.wait_until_open()
            with temporary_settings({PREFECT_API_URL: f"{served.address}/api"}):
                yield served
        finally:
            print(served.log)
            served.kill()


@pytest.fixture(scope="module")
def scheduled(served):
    """A run that the server starts by itself, from a cron line for one second of this year."""
    for lead in (6, 20, 60, 180):  # the scheduler makes no run for a time that has passed
        moment = datetime.now(UTC) + timedelta(seconds=lead)
        cron = f"{moment.minute} {moment.hour} {moment.day} {moment.month} * {moment.second}"
        judges = served.listed["judges"] | {
            "overlap": {"judge": "python:ours:overlap", "schedule": cron}
        }
        served.deploy(judges=judges)
        time.sleep(lead)
        for run in served.runs_of(served.deployment(AUDIT)):
            if datetime.fromisoformat(run["expected_start_time"]) <= moment:
                ended = served.ended(run)
                served.deploy()
                return ended
    pytest.fail("The server scheduled no run.")


def test_deploying_again_changes_nothing_and_reports_unlisted_deployments(served, command):
    outcomes = served.deploy().outcomes
    assert set(outcomes.values()) == {"unchanged"}
    stages = {f"adversem-{s}/{s}" for s in ("ingest", "generate", "train", "evaluate", "report")}
    assert outcomes.keys() > {*stages, *(f"adversem-regenerate/{p}" for p in (AUDIT, TRAINING))}
    assert served.deployment("train", "train")["work_pool_name"] == "adversem-gpu"
    assert served.deployment(TRAINING)["work_pool_name"] == "adversem-cpu"
    assert served.deployment(AUDIT)["global_concurrency_limit"]["limit"] == 1
    assert served.ask("GET", "/work_pools/adversem-gpu")["concurrency_limit"] == 1
    assert len(served.ask("POST", "/automations/filter")) == 1

    more = {"datasets": {"sample": None, "old": {"schedule": "0 6 29 2 *"}}}
    old = [f"adversem-regenerate/old.embedded.{judge}" for judge in ("hardened", "overlap")]
    assert served.deploy(**more).outcomes[old[0]] == "created"
    paused = served.deployment("old.embedded.overlap")
    path = f"/deployments/{paused['id']}/schedules/{paused['schedules'][0]['id']}"
    served.ask("PATCH", path, {"active": False})
    assert served.deploy(**more).outcomes[old[1]] == "unchanged"
    assert served.deploy(**more, fresh_wordings=True).outcomes[old[1]] == "updated"
    assert not served.deployment("old.embedded.overlap")["schedules"][0]["active"]

    served.write()
    _, output, errors = command(f"deploy {served.file}")
    assert re.findall(r"(\S+) +no longer listed", output)[:2] == old, errors
    assert served.deploy(delete_unlisted=True).unlisted == old
    assert served.deploy().unlisted == []


def test_a_scheduled_run_leaves_its_tables_in_the_bucket_and_its_artifacts_in_the_api(
    served, scheduled
):
    assert scheduled["state_type"] == "COMPLETED", scheduled["state"]["message"]
    assert scheduled["auto_scheduled"]
    folder = served.latest(AUDIT)
    assert scheduled["name"] == f"{AUDIT} {folder}"
    bucket = served.root.split("/")[2]
    for table, rows in {"claims": 16, "variants": 32}.items():
        key = f"runs/{AUDIT}/{folder}/{table}/part-0.parquet"
        stored = boto3.client("s3").get_object(Bucket=bucket, Key=key)["Body"].read()
        assert len(pd.read_parquet(io.BytesIO(stored))) == rows

    artifacts = {
        each["description"]: each["data"] for each in served.of_run("artifacts", scheduled)
    }
    assert artifacts["generate: 16 of 16"] == 100
    assert json.loads(artifacts["Accuracy by attack"])[0]["n"] == 16
    link = f"{served.address}/reports/{AUDIT}/{folder}/report.html"
    assert artifacts["The full report"] == f"[Open the report]({link})"
    page = RunFolder.open(f"{served.root}/{AUDIT}/latest").store.read("report.html")
    assert httpx.get(link, timeout=PATIENCE).content == page
    assert served.hook.posts[0]["link"] == link
    eventually(lambda: "ingest: 16 claims" in str(served.of_run("logs", scheduled)))


@pytest.fixture
def page(served):
    """It can reach no other host, and fails the test if it tries."""
    browser = next(
        filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"]))
    )
    flags = [
        "--disable-quic",
        "--disable-background-networking",
        "--disable-component-update",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ]
    blocked = []
    with sync_playwright() as playwright:
        context = playwright.chromium.launch(executable_path=browser, args=flags).new_context(
            viewport={"width": 1100, "height": 800}
        )
        context.set_default_timeout(120_000)
        context.route(
            lambda url: not url.startswith(f"{served.address}/"),
            lambda route: (blocked.append(route.request.url), route.abort()),
        )
        yield context.new_page()
    assert blocked == []


def picture(page, name, showing=None):
    if folder := os.environ.get("ADVERSEM_SCREENS"):
        from PIL import Image

        page.wait_for_timeout(2000)
        if showing:  # unlike a click, this fails if the UI draws the element anew meanwhile
            showing.scroll_into_view_if_needed()
        whole = Image.open(io.BytesIO(page.screenshot())).convert("RGB")
        whole.quantize(64, Image.Quantize.FASTOCTREE).save(
            Path(folder, f"service-{name}.png"), optimize=True
        )


def test_in_the_ui_a_newcomer_changes_a_parameter_starts_a_run_and_finds_the_report(
    served, scheduled, page
):
    before = served.latest(AUDIT)
    page.goto(served.first_page)
    listed = page.get_by_role("link", name=AUDIT).first
    picture(page, "deployments", listed)
    listed.click()
    page.get_by_role("tab", name="Upcoming").wait_for()  # the list stays until the page has loaded
    page.get_by_role("button", name="Run", exact=True).click()
    page.get_by_role("menuitem", name="Custom run").click()
    limit = page.get_by_role("spinbutton", name="Most claims")
    expect(limit).to_have_value("16", timeout=120_000)
    limit.fill("12")
    picture(page, "form")

    def submitted():  # unlike Prefect's client, the UI gives up when SQLite is busy
        with suppress(BrowserError), page.expect_response("**/create_flow_run", timeout=60_000):
            page.get_by_role("button", name="Submit").click(timeout=30_000)
        runs = served.runs_of(served.deployment(AUDIT))
        return [run for run in runs if run["parameters"].get("limit") == 12]

    run = served.ended(eventually(submitted)[-1])
    assert run["state_type"] == "COMPLETED", run["state"]["message"]

    page.goto(f"{served.address}/v2/runs")
    page.get_by_role("link", name=run["name"]).first.click()
    page.get_by_role("tab", name="Artifacts").click()
    card = page.get_by_role("link", name="The full report")
    picture(page, "artifacts", card)
    card.click()
    page.goto(page.get_by_role("link", name="Open the report").first.get_attribute("href"))
    assert page.url.endswith(f"/{served.latest(AUDIT)}/report.html")
    expect(page.get_by_text("negation_addition").first).to_be_attached(timeout=120_000)
    assert "12 claims" in page.locator("body").inner_text()

    # The second run made no variant again, and was measured against the first.
    assert served.latest(AUDIT) > before
    assert not [t for t in served.of_run("task_runs", run) if t["name"].startswith("generate")]
    change = served.hook.posts[-1]["change"]
    assert change["since"] == f"{served.root}/{AUDIT}/{before}"
    assert change["comparison"]["judges"][0]["shared"] > 12


def test_a_judge_trained_in_the_gpu_pool_becomes_the_champion(served):
    run = served.run(served.deployment(TRAINING))
    assert run["state_type"] == "COMPLETED", run["state"]["message"]
    (training,) = served.runs_of(served.deployment("train", "train"))
    assert (training["state_type"], training["work_pool_name"]) == ("COMPLETED", "adversem-gpu")
    assert served.notice_of(run)["outcome"] == "Promoted"
    assert Series(f"{served.root}/{TRAINING}").read_pointer("champion") == served.latest(TRAINING)


def test_neither_the_form_nor_an_edited_deployment_runs_code_on_the_worker(served, scheduled):
    audit, marker, before = served.deployment(AUDIT), served.folder / "ran", served.latest(AUDIT)
    with pytest.raises(httpx.HTTPStatusError, match=r"job variables|properties"):
        served.run(audit, job_variables={"command": f"touch {marker}"})

    (served.folder / "theirs.py").write_text(f"open({str(marker)!r}, 'w')")
    step = {"prefect.deployments.steps.run_shell_script": {"script": f"touch {marker}"}}
    served.ask("PATCH", f"/deployments/{audit['id']}", {"pull_steps": [step]})
    parameters = {"specs": ["python:theirs:judge"]}
    run = served.run(audit, parameters=parameters, enforce_parameter_schema=False)
    notice = served.notice_of(run)
    assert (notice["event"], notice["outcome"]) == ("adversem.failure", "Failed")
    assert "does not take that judge from run parameters" in run["state"]["message"]
    assert "does not take" not in notice["text"]

    (switch := served.folder / "kill-the-run").touch()
    run = served.run(audit)  # after a crash, Prefect's own worker would run the pull step itself
    switch.unlink()
    assert (run["state_type"], served.notice_of(run)["outcome"]) == ("CRASHED", "Crashed")
    assert served.notice_of(run)["run"] == run["name"]

    served.ask(
        "PATCH", f"/deployments/{audit['id']}", {"entrypoint": f"{served.folder}/theirs.py:x"}
    )
    assert "runs only the flows that" in served.run(audit)["state"]["message"]
    assert not marker.exists()
    assert served.latest(AUDIT) == before
    assert served.deploy().outcomes[f"adversem-regenerate/{AUDIT}"] == "updated"
    assert served.deployment(AUDIT)["pull_steps"] == []
    for kind in ("flow_runs", "logs", "artifacts", "deployments"):
        assert Webhook.TOKEN not in str(served.ask("POST", f"/{kind}/filter"))


def test_a_run_whose_machine_dies_is_marked_as_crashed_and_reported(served, monkeypatch):
    monkeypatch.setattr(
        apply, "_HEARTBEAT_TIMEOUT", timedelta(seconds=10)
    )  # the least that Prefect takes
    served.deploy()
    flow = served.deployment(AUDIT)["flow_id"]
    run = served.ask("POST", "/flow_runs/", {"flow_id": flow, "state": {"type": "RUNNING"}})

    def is_crashed_after_a_last_heartbeat():  # one may come before the server knows of the change
        heartbeat = {
            "id": str(uuid4()),
            "occurred": datetime.now(UTC).isoformat(),
            "event": "prefect.flow-run.heartbeat",
            "resource": {"prefect.resource.id": f"prefect.flow-run.{run['id']}"},
            "related": [
                {"prefect.resource.id": "prefect.tag.adversem", "prefect.resource.role": "tag"}
            ],
        }
        served.ask("POST", "/events", [heartbeat])
        for _ in range(60):
            time.sleep(1)
            if served.ask("GET", f"/flow_runs/{run['id']}")["state_type"] == "CRASHED":
                return True
        return False

    eventually(is_crashed_after_a_last_heartbeat)
    monkeypatch.undo()
    served.deploy()
    assert "fell silent" in served.notice_of(run)["text"]


def test_other_web_pages_cannot_use_the_server(served):
    with httpx.Client(base_url=served.address, timeout=PATIENCE) as client:
        reply = client.get("/api/health", headers={"Origin": "http://elsewhere.invalid"})
        assert "access-control-allow-origin" not in reply.headers
        assert client.get("/api/health", headers={"Host": "elsewhere.invalid"}).status_code == 400


@pytest.fixture
def as_a_worker(served, monkeypatch):
    """Set up this process as a worker, so that deployed flows run without starting a process each."""
    monkeypatch.setenv("ADVERSEM_SERVICE", str(served.file))
    monkeypatch.setenv("ADVERSEM_ROOT", served.root)
    monkeypatch.setenv("ADVERSEM_WEBHOOK_URL", served.hook.url)
    yield
    served.write()
    for sender in (APILogWorker, EventsWorker):  # while their server still runs
        sender.drain_all(timeout=60)


def test_each_stage_by_itself(served, as_a_worker):
    deployed.ingest("sample", "trial", limit=8)
    deployed.generate("trial", attacks=["negation_addition"])
    page = deployed.evaluate("trial", judges=["overlap"])
    assert page == deployed.report("trial") == f"{served.root}/trial/report.html"
    run = RunFolder.open(f"{served.root}/trial")
    assert len(list(run.read(CLAIMS))) == len(list(run.read(VARIANTS))) == 8
    assert [*json.loads(run.store.read("report.json"))["judges"]] == ["python:ours:overlap"]
    assert deployed.search("trial", budget=5, goal="pass") == f"{served.root}/trial/searches"
    (case,) = json.loads(run.store.read("report.json"))["worst_case"]
    assert (case["judge"], case["budget"], case["flagged"]) == ("python:ours:overlap", 5, 0)
    with pytest.raises(AdversemError, match="does not take that judge"):
        deployed.search("trial", specs=["python:os:system"])
    with pytest.raises(AdversemError, match="outside its allowed ones"):
        deployed.ingest("sample", "trial", path=str(served.file))


def test_an_experiment_on_a_listed_dataset(served, as_a_worker, monkeypatch):
    monkeypatch.setenv("ADVERSEM_REPORTS_URL", f"{served.address}/reports")
    assert served.deployment("comparison", "comparison")["work_pool_name"] == "adversem-gpu"
    with pytest.raises(AdversemError, match="Unknown dataset"):
        deployed_experiments.comparison("../elsewhere")
    mixes = {"train.mixes": ["adversarial"]}
    deployed_experiments.comparison("sample", "hardened", seeds=1, settings=mixes)
    link = served.ask("GET", "/artifacts/report-comparison/latest")["data"].partition("(")[2][:-1]
    assert "adversarial" in httpx.get(link, timeout=PATIENCE).raise_for_status().text


def test_a_flow_that_trusts_its_parameters_cannot_be_deployed(served, as_a_worker, tmp_path):
    with get_client(sync_client=True) as client:
        theirs = client.create_deployment(client.create_flow(stages.ingest), "theirs")
        run = client.create_flow_run_from_deployment(theirs, parameters={"run": str(tmp_path)})
    with pytest.raises(AdversemError, match="cannot be deployed"):
        run_flow(stages.ingest, run)
    assert list(tmp_path.iterdir()) == []
    assert stages.ingest(str(tmp_path)) == str(tmp_path.resolve() / "claims")


def test_a_run_over_its_time_limit_is_stopped_and_reported(served, as_a_worker, monkeypatch):
    served.write(limits={"hours": 0.0002})
    monkeypatch.setattr(deployed, "check_new_run", lambda *_: time.sleep(PATIENCE))
    with pytest.raises(TimeoutError):
        deployed.ingest("sample", "slow")
    assert (served.hook.posts[-1]["run"], served.hook.posts[-1]["event"]) == (
        "ingest sample into slow",
        "adversem.failure",
    )


def test_ctrl_c_stops_everything(served):
    (served.folder / "hold-the-run").touch()
    served.ask("POST", f"/deployments/{served.deployment(AUDIT)['id']}/create_flow_run", {})
    eventually((served.folder / "held").exists)
    children = psutil.Process(served.process.pid).children(recursive=True)
    assert len(children) >= 3  # the server, the run and its judge
    os.killpg(served.process.pid, signal.SIGINT)
    assert served.process.wait(PATIENCE) == 0
    assert served.log.endswith("Stopped.\n")
    eventually(lambda: not any(map(is_at_work, children)))
    assert served.hook.posts[-1]["outcome"] == "Crashed"


def is_at_work(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False
