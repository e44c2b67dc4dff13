"""What the commands do by default, with only the obvious flags."""

import io
import json
import sys
from pathlib import Path

import pytest
from scripted_server import completion, question_in

from adversem_core import Run
from adversem_core.judges.obvious_pairs import OBVIOUS_PAIRS

pytestmark = pytest.mark.usefixtures("prefect_api")

OBVIOUS_ANSWERS = {pair.claim: pair.label == "SUPPORTS" for pair in OBVIOUS_PAIRS}
JUDGE = f"""
from pathlib import Path

def judge(claims, evidence):
    is_good = Path("model.txt").read_text() == "good"  # as a hosted model might change
    return [{OBVIOUS_ANSWERS}.get(c, c == e or not is_good) for c, e in zip(claims, evidence)]
"""


def rows(thing, number=24):
    texts = (f"The {thing} opened in {1900 + n}." for n in range(number))
    return [{"claim": text, "evidence": text, "label": "SUPPORTS"} for text in texts]


def configure(**settings):
    generate = {"attacks": ["negation_addition"], "entailment_model": None}
    Path("c.yaml").write_text(json.dumps({"generate": generate, **settings}))


@pytest.fixture(autouse=True)
def _project(tmp_path, monkeypatch, write_rows, server):
    monkeypatch.chdir(tmp_path)
    write_rows(rows("museum"), "museums.jsonl")
    Path("mine.py").write_text(JUDGE)
    Path("model.txt").write_text("good")
    configure()
    server.script = hosted_model


def hosted_model(body, earlier):
    claim = json.loads(question_in(body).partition("Claim: ")[2].partition("\n")[0])
    is_wrong = question_in(body).count(claim) == 1 and Path("model.txt").read_text() == "good"
    return completion("SUPPORTS" if OBVIOUS_ANSWERS.get(claim, not is_wrong) else "REFUTES")


AUDIT = "run museums.jsonl --out run --config c.yaml --judge"


def test_a_judge_that_is_named_is_tested_on_every_claim_and_nothing_is_trained(command):
    assert command(f"{AUDIT} python:mine:judge")[0] == 0
    report = Run.open("run").report()
    assert (list(report["judges"]), report["claims_tested"]) == (["python:mine:judge"], 24)
    assert not Path("run/models").exists()


def test_stage_by_stage_the_settings_of_ingest_hold_and_every_claim_is_tested(command):
    configure(evaluate={"judges": ["python:mine:judge"]}, report={"slice_by": []})
    for line in ("ingest museums.jsonl --out run --config c.yaml", "generate run", "evaluate run"):
        assert command(line)[0] == 0
    run = Run.open("run")
    assert {variant.attack for variant in run.variants()} == {"negation_addition"}
    assert (list(run.report()["judges"]), run.report()["split"]) == (["python:mine:judge"], "all")

    configure(generate={"attacks": ["hedge_keep"], "entailment_model": None})
    assert "up to date" in command("ingest museums.jsonl --out run --config c.yaml")[2]
    assert run.settings().generate.attacks == ("hedge_keep",)
    assert command("generate run --attacks focus_shift")[0] == 0
    assert run.settings().generate.attacks == ("focus_shift",)


@pytest.mark.parametrize("judge", ["python:mine:judge", "llm:m"])
@pytest.mark.parametrize(("flag", "code"), [("--fail-under 0.9", 4), ("--since run", 0)])
def test_a_gate_or_a_baseline_asks_the_judge_again(command, judge, flag, code):
    configure(llm={"cache": "shared-cache"})
    assert command(f"{AUDIT} {judge} --fail-under 0.9")[0] == 0
    Path("model.txt").write_text("worse")
    assert command(f"evaluate run {flag}")[0] == code
    assert Run.open("run").report()["overall"][0]["correct"] == 0


def test_replies_are_cached_per_run_so_a_new_run_asks_the_model_again(command, server, monkeypatch):
    monkeypatch.setattr("adversem_core.llm.cache.user_cache_path", lambda _: Path("user"))
    assert command(f"{AUDIT} llm:m")[0] == 0
    assert not Path("user").exists()
    assert command("cache show run")[1].split()[-5:-2] == ["m", "judge", str(len(server.requests))]
    assert command("cache show")[0] == 0

    Path("model.txt").write_text("worse")
    assert command(f"{AUDIT} llm:m".replace("--out run", "--out next"))[0] == 0
    assert Run.open("next").report()["overall"][0]["correct"] == 0


def test_a_paused_command_keeps_its_cap_without_the_flag(command, server):
    configure(llm={"prices": {"m": {"input": 1, "output": 1}}})
    assert command(f"{AUDIT} llm:m --max-cost 0.03")[0] == 3
    sent = len(server.requests)
    for again in (f"{AUDIT} llm:m", "evaluate run --judge llm:m"):
        code, _, errors = command(again)
        assert (code, "cost cap of $0.03" in errors, len(server.requests)) == (3, True, sent)
    assert command("evaluate run --judge llm:m --max-cost 1")[0] == 0
    assert Run.open("run").settings().llm.max_cost == 1


def test_a_functions_price_counts_against_the_cap(command):
    Path("paid.yaml").write_text("judge: python:mine:judge\nprice_per_call: 0.01")
    code, _, errors = command(f"{AUDIT} paid.yaml --max-cost 0.4")
    assert (code, "up to $0.32" in errors) == (3, True)


def test_rows_that_are_asked_again_count_against_the_cap(command):
    fussy = """
def fussy(claims, evidence):
    with open("sent.txt", "a") as log:
        log.write("x" * len(claims))
    if len(claims) > 1 and "museum opened in 19" in "".join(claims):
        raise ValueError("one at a time")
    return judge(claims, evidence)
"""
    Path("mine.py").write_text(JUDGE + fussy)
    Path("paid.yaml").write_text("judge: python:mine:fussy\nprice_per_call: 0.01")
    assert command(f"{AUDIT} paid.yaml --max-cost 0.7")[0] == 3
    assert 48 <= len(Path("sent.txt").read_text()) <= 70


def test_a_gate_that_ended_in_an_error_leaves_no_verdicts_to_pass_on(command):
    Path("other.py").write_text("def judge(claims, evidence):\n    return [None] * len(claims)")
    gate = f"{AUDIT} python:mine:judge --judge python:other:judge --fail-under 0"
    Path("mine.py").write_text(JUDGE.replace("    is_good", "    open('asked', 'w')\n    is_good"))
    assert command(gate)[0] == 2
    Path("asked").unlink()
    assert (command(gate)[0], Path("asked").exists()) == (2, True)


def test_no_judge_is_paid_before_the_free_ones_are_checked(command, server):
    Path("other.py").write_text("def judge(claims, evidence):\n    return [True] * len(claims)")
    assert (command(f"{AUDIT} llm:m --judge python:other:judge")[0], server.requests) == (2, [])


@pytest.mark.parametrize(("refusal", "is_two_way"), [("neutral", True), ("refuted", False)])
def test_a_judge_with_one_word_for_refusal_does_not_lose_by_it(command, refusal, is_two_way):
    worded = f"""
def three(claims, evidence):
    return ["SUPPORTS" if yes else "REFUTES" for yes in judge(claims, evidence)]

def two(claims, evidence):
    return ["SUPPORTS" if yes else "{refusal}" for yes in judge(claims, evidence)]
"""
    Path("mine.py").write_text(JUDGE + worded)
    assert command(f"{AUDIT} python:mine:three --judge python:mine:two")[0] == 0
    report = Run.open("run").report()
    assert len({row["accuracy"] for row in report["overall"] if row["basis"] == "sound"}) == 1
    assert any("two never answers REFUTES" in note for note in report["notes"]) == is_two_way


@pytest.mark.parametrize("consent", ["--yes", "--max-cost 99"])
def test_expensive_calls_need_a_yes_or_a_cap(command, server, consent):
    configure(llm={"prices": {"m": {"input": 500, "output": 500}}})
    code, _, errors = command(f"{AUDIT} llm:m")
    assert (code, server.requests, Path("run").exists()) == (2, [], False)
    assert "about 84 paid calls to m, for about $" in errors
    assert command(f"{AUDIT} llm:m {consent}")[0] == 0
    assert (command(f"{AUDIT} llm:m")[0], len(server.requests)) == (0, 84)


@pytest.mark.parametrize(("provider", "code"), [("azure", 2), ("vllm", 0)])
def test_many_calls_with_no_price_need_a_yes_only_where_servers_charge(
    command, write_rows, provider, code
):
    write_rows(rows("museum", 240), "museums.jsonl")
    configure(llm={"provider": provider})
    ended, _, errors = command(f"{AUDIT} llm:m")
    assert (ended, "at a price that is not known" in errors) == (code, bool(code))


@pytest.mark.parametrize(("typed", "code"), [("y\n", 0), ("\n", 2)])
def test_consent_is_asked_for_at_a_terminal(command, monkeypatch, typed, code):
    Path("paid.yaml").write_text("judge: python:mine:judge\nprice_per_call: 1")
    monkeypatch.setattr("sys.stdin", io.StringIO(typed))
    for stream in (sys.stdin, sys.stderr):
        monkeypatch.setattr(stream, "isatty", lambda: True)
    ended, _, errors = command(f"{AUDIT} paid.yaml")
    assert (ended, "$84.00" in errors, Path("run").exists()) == (code, True, not code)


@pytest.mark.parametrize("name", ["bridges.jsonl", "museums.jsonl"])
@pytest.mark.parametrize("verb", ["ingest", "run --judge python:mine:judge --config c.yaml"])
def test_an_unrelated_dataset_replaces_nothing_unless_told_to(command, write_rows, name, verb):
    assert command(f"{AUDIT} python:mine:judge")[0] == 0
    write_rows(rows("bridge"), name)
    before = Path("run/report.json").read_bytes(), Path("run/manifest.json").read_bytes()
    line = f"{verb} {name} --out run"
    code, _, errors = command(line)
    assert (code, "--replace" in errors, "has only 0 of them" in errors) == (2, True, True)
    assert before == (Path("run/report.json").read_bytes(), Path("run/manifest.json").read_bytes())
    assert command(f"{line} --replace")[0] == 0
    assert all("bridge" in claim.claim for claim in Run.open("run").claims())
