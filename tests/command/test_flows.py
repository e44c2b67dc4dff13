"""The installed command, as a process, with no server, on Prefect's embedded one and on a user's own."""

import json
import os
import re
import signal

import httpx
import pandas as pd
from judged_runs import Webhook
from prefect.blocks.system import Secret
from prefect.settings import PREFECT_API_URL, temporary_settings
from processes import free_port, start, wait_until

OUR_LINES = re.compile(
    r"(  )?(ingest|generate|train|evaluate|report|post)\b.*|  \d+ set aside: .*"
    r"|Downloading .*; this happens once\."
)


def not_ours(errors):
    return [line for line in errors.splitlines() if line and not OUR_LINES.fullmatch(line)]


def test_ctrl_c_then_the_same_command_with_real_models_and_no_server(tmp_path):
    attacks = ["negation_addition", "hedge_keep"]
    config = {
        "generate": {"attacks": attacks, "shard_size": 2},
        "train": {"steps": 2, "batch_size": 4, "dev_rows": 4},
        "evaluate": {"explain": 0},
    }
    (tmp_path / "settings.yaml").write_text(json.dumps(config))
    (tmp_path / "tasks.py").write_text("raise SystemExit('the wrong tasks')")
    (tmp_path / "flows.py").write_text("raise SystemExit('the wrong flows')")
    arguments = ("run", "--out", "run", "--limit", 16, "--config", "settings.yaml")
    where = {"folder": tmp_path, "PREFECT_HOME": str(tmp_path / "prefect")}

    process = start(*arguments, **where)
    wait_until(lambda: process.poll() is not None or any(tmp_path.glob("run/work/variants/*")), 400)
    os.killpg(process.pid, signal.SIGINT)
    _, errors = process.communicate(timeout=60)
    assert process.returncode == 130, errors
    assert not_ours(errors) == ["Stopped. Finished work is kept; the same command resumes."]

    process = start(*arguments, **where)
    output, errors = process.communicate(timeout=400)
    assert (process.returncode, not_ours(errors)) == (0, []), errors
    assert "ingest: up to date" in errors
    assert re.search(r"attack +n +base +regular +adversarial\noriginal ", output)
    assert output.splitlines()[-1] == f"Report: {tmp_path.resolve() / 'run' / 'report.html'}"
    assert len(pd.read_parquet(tmp_path / "run" / "variants")) == 16 * len(attacks)
    assert not (tmp_path / "prefect" / "prefect.db").exists()


def test_a_block_needs_the_embedded_server_and_a_profile_names_another(finished_run, tmp_path):
    (home := tmp_path / "prefect").mkdir()
    (tmp_path / "post.yaml").write_text("post: {slack: 'block:nowhere'}")
    where = {"folder": tmp_path, "PREFECT_HOME": str(home)}
    process = start("report", finished_run.location, "--config", "post.yaml", **where)
    assert "Secret block nowhere cannot be loaded" in process.communicate(timeout=400)[1]
    assert (home / "prefect.db").exists()

    own = f'PREFECT_API_URL = "http://127.0.0.1:{free_port()}/api"'
    (home / "profiles.toml").write_text(f'active = "own"\n[profiles.own]\n{own}\n')
    process = start("report", finished_run.location, "--no-post", **where)
    assert "Cannot use the Prefect server" in process.communicate(timeout=400)[1]


def test_the_stage_commands_on_a_users_server(
    prefect_api, command, tmp_path, monkeypatch, quick, write_rows, sample_rows
):
    def kept(kind, wanted=None):
        return httpx.post(f"{prefect_api}/{kind}/filter", json=wanted).raise_for_status().json()

    def latest(artifact):
        return httpx.get(f"{prefect_api}/artifacts/adversem-{artifact}/latest").json()["data"]

    monkeypatch.chdir(tmp_path)
    (tmp_path / "settings.yaml").write_text(quick.model_dump_json())
    assert command(f"ingest {write_rows(sample_rows[:16])} --out run")[0] == 0
    for stage in ("generate", "train"):
        assert command(f"{stage} run --config settings.yaml")[0] == 0
    (tmp_path / "post.yaml").write_text("post: {slack: 'block:our-channel', attempts: 1}")
    with Webhook() as channel, Webhook() as hook:
        Secret(value=channel.url).save("our-channel")
        monkeypatch.setenv("ADVERSEM_WEBHOOK_URL", hook.url)
        channel.replies = [(500, {})]
        flags = ["--split", "dev", "--config", "post.yaml"]
        logging = {"PREFECT_LOGGING_EXTRA_LOGGERS": "httpx,httpx2"}
        process = start("evaluate", "run", *flags, folder=tmp_path, **logging)
        output, errors = process.communicate(timeout=400)
        assert (process.returncode, "Report: " in output) == (6, True), errors
        (message,) = not_ours(errors)
        assert message.startswith("Error: The slack post failed: the reply was 500")
        code, output, errors = command("report run --fail-under 0")
        assert (code, "report: up to date" in errors, "meets the floor" in output) == (
            0,
            True,
            True,
        )
        assert (len(channel.posts), len(hook.posts)) == (2, 1)

    ours = [run for run in kept("flow_runs") if str(tmp_path.resolve()) in str(run["parameters"])]
    assert sorted(run["state_type"] for run in ours) == ["COMPLETED"] * 4 + ["FAILED"]
    of_ours = {"flow_runs": {"id": {"any_": [run["id"] for run in ours]}}}
    wait_until(lambda: str(kept("task_runs", of_ours)).count("'name': 'generate_variants") == 2)
    for kind in ("flow_runs", "task_runs", "logs", "artifacts"):
        assert Webhook.TOKEN not in str(kept(kind))
    assert "(split: dev)" in latest("report")
    table = json.loads(latest("results"))
    assert [row["n"] for row in table] == [row["n"] for row in hook.posts[0]["results"]] != []


def test_a_server_that_does_not_answer(command, tmp_path, write_rows, sample_rows):
    with temporary_settings({PREFECT_API_URL: f"http://me:secret@127.0.0.1:{free_port()}/api"}):
        code, _, errors = command(f"ingest {write_rows(sample_rows[:4])} --out {tmp_path}/run")
    assert (code, len(errors.splitlines())) == (2, 1)
    assert "Cannot use the Prefect server at 127.0.0.1" in errors
    assert "secret" not in errors
