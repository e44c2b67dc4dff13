"""Whole stages against a scripted server: faults and restarts must not change the tables."""

import json
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import pytest
from processes import wait_until
from scripted_server import completion, question_in
from toy_model import KEY, failing, step_of, toy_model

from adversem_core.errors import AdversemError, Paused
from adversem_core.stages import evaluate, generate, report
from adversem_core.stages.forecast import forecast
from adversem_core.store.run import CLAIMS, PREDICTIONS, VARIANTS

GENERATE = """
import sys
from adversem_core.stages import RunFolder, Settings, generate
generate(RunFolder.open(sys.argv[1]), Settings.model_validate_json(sys.argv[2]))
"""


def tables(run, settings):
    generate(run, settings)
    evaluate(run, settings)
    return list(run.read(VARIANTS)), list(run.read(PREDICTIONS))


def elsewhere(tmp_path, name):
    return {"out": tmp_path / name, "cache": str(tmp_path / f"{name}-cache")}


def test_a_fifth_of_the_calls_fail_and_200_claims_give_the_same_tables(
    server, prompted, sample_rows, tmp_path, capsys
):
    again = [
        {**row, "id": f"{n}b", "claim": f"In truth, {row['claim']}"}
        for n, row in enumerate(sample_rows)
    ]
    job = {
        "rows": [*sample_rows, *again[:50]],
        "judges": ["llm:m"],
        "timeout": 1,
        "concurrency": 32,
    }
    clean = tables(*prompted(**job, **elsewhere(tmp_path, "clean"), delivery="batch"))
    assert Counter(variant.status for variant in clean[0]) == {"kept": 400}

    server.script = failing(0.2)
    run, settings = prompted(**job)
    assert tables(run, settings) == clean
    report(run, settings)
    usage = json.loads(run.store.read("report.json"))["llm"]
    faults, replies = (sum(row[field] for row in usage) for field in ("faults", "replies"))
    assert faults / (faults + replies) > 0.15

    sent = len(server.requests)
    assert tables(run, settings) == clean
    other, settings = prompted(**job, out=tmp_path / "another run")
    assert tables(other, settings) == clean
    parsing = other.require_finished("generate").details["llm"][0]
    assert (parsing["replies"], parsing["cache_hits"]) == (0, 200)
    assert len(server.requests) == sent
    written = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert [path for path in written if KEY.encode() in path.read_bytes()] == []
    assert KEY not in f"{clean} {capsys.readouterr()}"


def test_a_killed_run_repeats_only_the_calls_in_flight(server, prompted, tmp_path):
    job = {"judges": ["llm:m"], "asks_more": False}  # or a sample is asked twice on purpose
    whole = tables(*prompted(**job, **elsewhere(tmp_path, "whole")))
    server.answered.clear()
    server.script = lambda body, earlier: time.sleep(0.05) or toy_model(body)
    run, settings = prompted(**job, concurrency=3, prices={"m": {"input": 1, "output": 1}})
    command = [sys.executable, "-c", GENERATE, run.location, settings.model_dump_json()]
    with subprocess.Popen(command) as process:
        wait_until(lambda: len(server.answered) >= 20)
        process.kill()
    assert "generate" not in run.manifest().stages

    assert tables(run, settings) == whole
    assert len(server.answered) - len(set(server.answered)) <= 3
    usage = run.require_finished("generate").details["llm"]
    assert sum(row["unconfirmed_usd"] for row in usage) > 0


@pytest.mark.parametrize("backend", ["llm", "hybrid", "direct"])
def test_batches_give_the_same_tables_in_a_batch_for_each_step(server, prompted, tmp_path, backend):
    job = {"backend": backend, "rows": 30, "judges": ["llm:m"]}
    live = tables(*prompted(**job, **elsewhere(tmp_path, "live")))
    assert tables(*prompted(**job, delivery="batch")) == live
    assert (
        len(server.batches) == {"llm": 6, "hybrid": 5, "direct": 4}[backend]
    )  # one is the first check


def test_a_run_stopped_at_its_cap_resumes_to_the_same_tables(server, prompted, tmp_path):
    job = {"judges": ["llm:m"], "prices": {"m": {"input": 1, "output": 4}}}
    run, settings = prompted(**job, **elsewhere(tmp_path, "whole"))
    whole, calls = tables(run, settings), len(server.requests)
    cost = sum(stage.cost_usd for stage in run.manifest().stages.values())
    with pytest.raises(Paused):
        generate(*prompted(**job, max_cost=cost / 2))
    assert calls < len(server.requests) < 1.5 * calls
    assert tables(*prompted(**job, max_cost=2 * cost)) == whole
    assert len(server.requests) == 2 * calls


def test_one_claims_failure_is_its_own_and_a_rerun_retries_it(server, prompted, sample_rows):
    def refusing(body, earlier):
        is_first = sample_rows[0]["claim"] in question_in(body)
        return completion(None, refusal="No.") if is_first else toy_model(body)

    server.script = refusing
    run, settings = prompted()
    assert generate(run, settings).counts["failed"] == 2
    assert {v.reason for v in run.read(VARIANTS) if v.status == "failed"} == {"the model refused"}
    assert generate(run, settings).counts["failed"] == 2
    server.script, sent = toy_model, len(server.requests)
    assert generate(run, settings).counts["kept"] == 16
    assert len(server.requests) - sent == 7


@pytest.mark.parametrize("reply", ["I am a small model.", completion(None, refusal="No.")])
def test_a_run_in_which_nearly_everything_fails_stops_early(server, prompted, reply):
    server.script = lambda body, earlier: reply
    run, settings = prompted(rows=150, concurrency=4)
    with pytest.raises(AdversemError, match="Nearly everything fails"):
        generate(run, settings)
    assert len({body["messages"][21]["content"] for body in server.requests}) < 50
    assert not Path(run.store.address("variants")).exists()


@pytest.mark.parametrize("backend", ["llm", "hybrid", "direct"])
def test_a_dry_run_predicts_the_uncached_calls(server, prompted, backend, tmp_path):
    job = {"backend": backend, "judges": ["llm:m"], "prices": {"m": {"input": 1, "output": 4}}}
    tables(*prompted(**job, rows=3, out=tmp_path / "earlier"))
    run, settings = prompted(**job)
    server.requests.clear()
    before = sorted(tmp_path.rglob("*"))
    steps = forecast(run, settings, list(run.read(CLAIMS)), ["generate", "evaluate"]).steps
    assert (server.requests, sorted(tmp_path.rglob("*"))) == ([], before)

    tables(run, settings)
    made = Counter(step_of(body).replace("reword", "rewrite") for body in server.requests)
    foreseen = {step.step: step.calls for step in steps}
    assert all(made[step] <= calls <= 2 * made[step] for step, calls in foreseen.items())
    assert foreseen.keys() == made.keys()
    assert all(step.cached for step in steps)
    cost = sum(stage.cost_usd for stage in run.manifest().stages.values())
    assert 0.5 < sum(step.cost_usd for step in steps) / cost < 2
    again = forecast(run, settings, list(run.read(CLAIMS)), ["generate", "evaluate"])
    assert (again.steps, again.spent_usd) == ([], pytest.approx(cost))


def test_on_s3_a_new_worker_pays_only_for_new_claims(server, prompted, bucket):
    job = {"backend": "hybrid", "judges": ["llm:m"], "asks_more": False}
    job["cache"] = f"{bucket}/weekly/llm-cache"
    first, _ = tables(*prompted(**job, rows=6, out=f"{bucket}/weekly/1"))
    sent = len(server.requests)
    run, settings = prompted(**job, rows=7, out=f"{bucket}/weekly/2")
    second, _ = tables(run, settings)
    assert second[: len(first)] == first
    assert len(server.requests) - sent == 3 + 3  # to generate, and to judge it with two variants
