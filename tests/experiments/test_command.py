"""The command, on a Prefect server, with cells in processes of their own."""

import json
import os
import signal
import subprocess
import sys

import psutil
import pytest
from processes import wait_until

from adversem_cli.main import main

WAITING_JUDGE = """
import pathlib, time
def judge(claims, evidence):
    pathlib.Path("asked").touch()
    time.sleep(600)
"""
RUN_A_CELL = """
import signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts with it ignored
from adversem_core.experiments.cells import ExperimentCell
from adversem_core.experiments.folder import lay_out
from adversem_core.experiments.pool import do_jobs
from adversem_core.stages import RunFolder, Settings
from adversem_core.store.locations import open_store
cell = ExperimentCell("slow", "python:waiting:judge", RunFolder.open(sys.argv[1]))
do_jobs(lay_out(open_store("out"), [cell], Settings())[0], parallel=2)
"""


def test_a_comparison_in_parallel(small, mills, command, prefect_api, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    settings = small.model_dump(mode="json", exclude_unset=True)
    (tmp_path / "settings.yaml").write_text(json.dumps(settings))
    flags = "--out=lab --mixes=regular --seeds=1 --parallel=2 --config=settings.yaml"
    code, output, errors = command(f"experiment comparison {mills.location} {flags}")
    assert code == 0, errors
    assert "  [regular, seed 0] train: regular, 2 steps" in errors
    page = tmp_path.resolve() / "lab" / "comparison" / "report.html"
    assert output.splitlines()[-1] == f"Report: {page}"
    cells = json.loads(page.with_suffix(".json").read_text())["cells"]
    assert [cell["name"] for cell in cells] == ["base", "regular"]


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_no_cell_outlives_its_experiment(mills, tmp_path, ending):
    (tmp_path / "waiting.py").write_text(WAITING_JUDGE)
    command = [sys.executable, "-c", RUN_A_CELL, mills.location]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.DEVNULL) as process:
        wait_until(lambda: (tmp_path / "asked").exists() or process.poll() is not None)
        assert process.poll() is None
        (worker,) = psutil.Process(process.pid).children()
        os.kill(process.pid, ending)
    wait_until(lambda: not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE)


@pytest.mark.parametrize(
    "arguments, message",
    [
        ("experiment comparison --seeds 0", "Give a number from 1 to 100"),
        ("experiment comparison --split all", "test judges on their training data"),
        ("experiment comparison missing.csv", "missing.csv"),
        ("experiment sample-efficiency --shares 1/3,2", "Cannot use the shares"),
        ("experiment held-out --hold-out hedge", "Did you mean 'hedges'"),
        ("reproduce --mixes mined", "Leave --mixes out"),
    ],
)
def test_a_mistake_is_found_before_anything_is_made(arguments, message, tmp_path, capsys):
    assert main([*arguments.split(), "--out", str(tmp_path / "lab")]) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "lab").exists()
