"""The LLM path as a user meets it."""

import json
import os
import signal
from pathlib import Path

import pytest
from processes import start, wait_until
from scripted_server import HANG, error
from toy_model import KEY, toy_model


@pytest.fixture
def config(tmp_path, calls, server):
    server.script = toy_model
    llm = {**calls, "model": None, "prices": {"m": {"input": 1, "output": 4}}}
    (tmp_path / "llm.yaml").write_text(json.dumps({"llm": llm}))
    return f"--config {tmp_path / 'llm.yaml'} --attacks hedge_keep,negation_addition"


def test_cap_then_ctrl_c_then_a_wrong_key_then_the_report(
    server, prompted, config, command, prefect_api, tmp_path
):
    run, _ = prompted(rows=20)
    generate = f"generate {run.location} --backend llm --model m {config}"

    code, _, errors = command(f"{generate} --max-cost 0.02")
    assert code == 3
    assert errors.splitlines()[-1].startswith("Stopped at the cost cap of $0.0200")

    generate += " --max-cost 9"
    server.script = lambda body, earlier: HANG
    sent, process = len(server.requests), start(*generate.split(), folder=tmp_path)
    wait_until(lambda: len(server.requests) > sent)
    os.killpg(process.pid, signal.SIGINT)
    said = [n for n in process.communicate(timeout=200)[1].splitlines() if "generate:" not in n]
    assert process.returncode == 130
    assert said == ["", "Stopped. Finished work is kept; the same command resumes."]

    server.script = lambda body, earlier: error(401, f"Bad key {KEY}")
    code, _, errors = command(generate)
    assert (code, "refuses the key" in errors, KEY in errors) == (2, True, False)

    server.script = toy_model
    assert command(generate)[0] == 0
    assert command(f"evaluate {run.location} --judge llm:m --split all")[0] == 0
    # 60 sentences, 16 obvious pairs, and 20 asked twice.
    assert "| judge | m | 96 | 0 | 0 |" in run.store.read("report.md").decode()
    assert "Calls to language models" in run.store.read("report.html").decode()
    folders = tmp_path, Path(os.environ["PREFECT_HOME"])
    stored = (path.read_bytes() for f in folders for path in f.rglob("*") if path.is_file())
    assert not any(KEY.encode() in content for content in stored)


def test_a_dry_run_sends_and_writes_nothing(server, config, command, tmp_path):
    line = f"run --out {tmp_path}/run --limit 8 --backend hybrid --model m --judge llm:m {config}"
    code, live, _ = command(f"{line} --dry-run")
    assert (code, server.requests, [path.name for path in tmp_path.iterdir()]) == (
        0,
        [],
        ["llm.yaml"],
    )
    assert [row.split()[:3] for row in live.splitlines()[1:3]] == [
        ["parse", "m", "8"],
        ["verbalize", "m", "8"],
    ]
    batched = command(f"{line} --dry-run --batch")[1]
    costs = [float(text.split("about $")[1].split()[0].rstrip(".")) for text in (live, batched)]
    assert costs[1] == pytest.approx(costs[0] / 2, rel=0.02)


def test_a_judges_wrong_key_is_found_before_any_work(server, config, command, tmp_path, tiny_model):
    server.script = lambda body, earlier: error(401, "Bad key")
    (tmp_path / "quick.yaml").write_text(
        f"generate: {{entailment_model: null}}\nllm: {{cache: {tmp_path}/c}}"
    )
    line = f"run --out {tmp_path}/run --judge llm:m --base-model {tiny_model} --config {tmp_path}/quick.yaml"
    code, _, errors = command(line)
    assert (code, "refuses the key" in errors, (tmp_path / "run" / "claims").exists()) == (
        2,
        True,
        False,
    )


@pytest.mark.parametrize(
    ("flags", "url", "message"),
    [
        ("--backend llm", None, "--model NAME"),
        ("--preset paper", None, "--model NAME"),
        ("--backend llm --model other --max-cost 5", None, "needs the price of other"),
        ("--backend llm --model m --max-cost -1", None, "max_cost"),
        ("--backend llm --model m --batch --replay", None, "exclude each other"),
        ("--backend llm --model m --batch", "http://127.0.0.1:11434/v1", "ollama has no Batch API"),
        ("--backend llm --model m", "127.0.0.1:8000", "OPENAI_BASE_URL is not an address"),
    ],
)
def test_a_mistake_is_found_before_anything_starts(
    config, command, tmp_path, monkeypatch, flags, url, message
):
    if url:
        monkeypatch.setenv("OPENAI_BASE_URL", url)
    code, _, errors = command(f"run --out {tmp_path}/run {flags} {config}")
    assert (code, message in errors, (tmp_path / "run").exists()) == (2, True, False)


def test_parse_then_inspect_and_prune_the_cache(server, config, command, tmp_path, calls):
    (tmp_path / "lines.txt").write_text("Owls hunt.\nCats purr.\nOwls hunt.\n")
    parse = f"parse {tmp_path}/lines.txt --backend llm --model m {config.split(' --')[0]}"
    assert command(parse)[1].count("(s / state-01") == 3
    cache = calls["cache"]
    (tmp_path / "cache" / "v1" / "notes.txt").write_text("mine")
    assert command(f"cache show {cache}")[1].splitlines()[-1].split()[:3] == ["m", "parse", "2"]
    assert (
        json.loads(command(f"cache show {cache} --containing Cats --jsonl")[1])["subject"]
        == '"Cats purr."'
    )
    assert command(f"cache prune {cache}")[0] == 2
    assert command(f"cache prune {cache} --containing=")[0] == 2
    assert command(f"cache prune {cache} --older-than=-1")[0] == 2
    assert "Deleted 0" in command(f"cache prune {cache} --older-than 1")[1]
    assert "Would delete 2" in command(f"cache prune {cache} --all --dry-run")[1]
    assert "Deleted 1" in command(f"cache prune {cache} --containing Cats")[1]
    assert command(f"{parse} --replay")[1].count("# ::failed the call is not in the cache") == 1
    assert (len(server.requests), (tmp_path / "cache" / "v1" / "notes.txt").exists()) == (2, True)


def test_the_prompts_are_copied_out_but_never_over_the_users(command, tmp_path):
    (tmp_path / "judge.txt").write_text("mine")
    assert "left alone" in command(f"prompts {tmp_path}")[1]
    assert (tmp_path / "judge.txt").read_text() == "mine"
    assert (tmp_path / "parse.txt").read_text().startswith("version: ")
