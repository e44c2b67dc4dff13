"""The installed command, as a process, on Prefect's embedded server and on a user's own."""

import json
import os
import re
import signal
import socket
import time

import httpx
import pandas as pd
import pytest
from judged_runs import Webhook
from prefect.blocks.system import Secret
from prefect.settings import PREFECT_API_URL, temporary_settings
from processes import BIN, free_port, serving, start

OUR_LINES = re.compile(r"(  )?(ingest|generate|train|evaluate|report|post)\b.*|  \d+ set aside: .*")


def finish(process):
    output, errors = process.communicate(timeout=400)
    assert process.returncode == 0, errors
    assert [line for line in errors.splitlines() if not OUR_LINES.fullmatch(line)] == []
    return output, errors


@pytest.fixture(scope="module")
def users_server(tmp_path_factory):
    port, home = free_port(), tmp_path_factory.mktemp("server")
    address = f"http://127.0.0.1:{port}/api"
    command = [BIN / "prefect", "server", "start", "--host", "127.0.0.1", "--port", port, "--no-ui"]
    where = {"PREFECT_HOME": str(home), "PREFECT_API_URL": address}
    with (
        serving(command, f"{address}/health", home / "log", **where),
        httpx.Client(base_url=address) as client,
    ):
        yield address, client


def test_ctrl_c_then_the_same_command_with_real_models_on_the_embedded_server(tmp_path):
    attacks = ["negation_addition", "hedge_keep"]
    config = {
        "generate": {"attacks": attacks, "shard_size": 2},
        "train": {"steps": 2, "batch_size": 4},
    }
    (tmp_path / "settings.yaml").write_text(json.dumps(config))
    (tmp_path / "tasks.py").write_text("raise SystemExit('the wrong tasks')")
    (tmp_path / "flows.py").write_text("raise SystemExit('the wrong flows')")
    arguments = ("run", "--out", "run", "--limit", 24, "--config", "settings.yaml")
    where = {"folder": tmp_path, "PREFECT_HOME": str(tmp_path / "prefect")}

    process = start(*arguments, **where)
    while process.poll() is None and not list(tmp_path.rglob("work/variants/*")):
        time.sleep(0.02)
    os.killpg(process.pid, signal.SIGINT)
    _, errors = process.communicate(timeout=60)
    assert process.returncode == 130, errors
    assert [line for line in errors.splitlines() if line and not OUR_LINES.fullmatch(line)] == [
        "Stopped. Finished work is kept; the same command carries on."
    ]

    output, errors = finish(start(*arguments, **where))
    assert "ingest: up to date" in errors
    assert re.search(r"attack +n +base +regular +adversarial\noriginal ", output)
    assert output.splitlines()[-1] == f"Report: {tmp_path.resolve() / 'run' / 'report.html'}"
    assert len(pd.read_parquet(tmp_path / "run" / "variants")) == 24 * len(attacks)


def test_the_stage_commands_on_a_users_server(
    users_server, tmp_path, quick, write_rows, sample_rows
):
    address, api = users_server
    (tmp_path / "settings.yaml").write_text(quick.model_dump_json())
    where = {
        "folder": tmp_path,
        "PREFECT_API_URL": address,
        "PREFECT_HOME": str(tmp_path / "prefect"),
    }
    finish(start("ingest", write_rows(sample_rows[:16]), "--out", "run", **where))
    for stage in ("generate", "train"):
        finish(start(stage, "run", "--config", "settings.yaml", **where))
    (tmp_path / "post.yaml").write_text("post: {slack: 'block:our-channel', attempts: 1}")
    with Webhook() as channel, Webhook() as hook:
        with temporary_settings({PREFECT_API_URL: address}):
            Secret(value=channel.url).save("our-channel")
        where |= {"ADVERSEM_WEBHOOK_URL": hook.url, "PREFECT_LOGGING_EXTRA_LOGGERS": "httpx"}
        channel.replies = [(500, {})]
        process = start("evaluate", "run", "--split", "dev", "--config", "post.yaml", **where)
        output, errors = process.communicate(timeout=400)
        assert (process.returncode, "Report: " in output) == (6, True), errors
        assert "Error: The slack post failed: the reply was 500" in errors
        output, errors = finish(start("report", "run", "--fail-under", "0", **where))
        assert "report: up to date" in errors
        assert "meets the floor" in output
        assert (len(channel.posts), len(hook.posts)) == (2, 1)

    states = sorted(run["state_type"] for run in api.post("/flow_runs/filter").json())
    assert states == ["COMPLETED"] * 4 + ["FAILED"]
    for kept in ("flow_runs", "task_runs", "logs", "artifacts"):
        assert Webhook.TOKEN not in api.post(f"/{kept}/filter").raise_for_status().text
    tasks = [task["name"] for task in api.post("/task_runs/filter").json()]
    assert sum(name.startswith("generate_variants") for name in tasks) == 2
    artifact = api.get("/artifacts/adversem-report/latest").json()
    assert "(split: dev)" in artifact["data"]
    table = json.loads(api.get("/artifacts/adversem-results/latest").json()["data"])
    assert [row["n"] for row in table] == [row["n"] for row in hook.posts[0]["results"]] != []


def test_a_server_that_does_not_answer(tmp_path, write_rows, sample_rows):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"http://me:secret@127.0.0.1:{unused.getsockname()[1]}/api"
        where = {"PREFECT_API_URL": address, "PREFECT_HOME": str(tmp_path / "prefect")}
        process = start(
            "ingest", write_rows(sample_rows[:4]), "--out", "run", folder=tmp_path, **where
        )
        _, errors = process.communicate(timeout=120)
    assert (process.returncode, len(errors.splitlines())) == (2, 1)
    assert "Cannot use the Prefect server at 127.0.0.1" in errors
    assert "secret" not in errors
