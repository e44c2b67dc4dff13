"""The files in examples/, against a scripted model.

Ragas and DeepEval need older versions of some of our packages. `make test` installs them in a
folder of their own, and their judges run in a process that has it on its path: this file as a script.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from platformdirs import user_cache_path
from scripted_server import completion, error, question_in

from adversem_core.judges import judge_from_spec
from adversem_core.judges.verdicts import Question

ROOT = Path(__file__).parents[2]
EXAMPLES, PACKAGES = ROOT / "examples", ROOT / ".venv" / "examples"
CONTEXTS = ("Pell is a port.", "It lies in Norway.")
QUESTIONS = [
    Question(claim, CONTEXTS, '{"question": "What is Pell?"}')
    for claim in ("Pell is a port.", "Pell is a MOUNTAIN.", "Pell is BROKEN.")
]

#: Asks each package, once its example is imported, whether its telemetry is off.
IS_TELEMETRY_OFF = {
    "ragas": "from ragas._analytics import do_not_track as is_off",
    "deepeval": "from deepeval.telemetry import telemetry_opt_out as is_off",
}


def metric_model(body, earlier):
    """One reply that fits each step of both metrics: statements, truths, claims and verdicts."""
    prompt = json.dumps(body["messages"])
    if "BROKEN" in prompt:
        return error(400, "Refused.")
    is_true = "MOUNTAIN" not in prompt
    claim = QUESTIONS[0 if is_true else 1].claim
    ruled = {"statement": claim, "reason": "Scripted.", "verdict": int(is_true)}
    reply = {
        "statements": [ruled if '\\"verdict\\"' in prompt else claim],
        "truths": CONTEXTS,
        "claims": [claim],
        "verdicts": [{"verdict": "yes" if is_true else "no"}],
    }
    response = completion(json.dumps(reply))
    response.body["usage"]["total_tokens"] = 1010
    return response


def print_verdicts(package):
    with judge_from_spec(str(EXAMPLES / f"{package}.yaml")) as judge:
        verdicts = judge.judge(QUESTIONS)
    print(json.dumps([[v.score, v.decide(judge.file.fixed_threshold), v.reason] for v in verdicts]))


@pytest.fixture
def run_python(tmp_path, server):
    """Run Python with the packages on its path, and return the last line that it prints."""
    assert PACKAGES.is_dir(), "Install Ragas and DeepEval with: make example-packages"
    paths = [PACKAGES, ROOT / "tests" / "support", os.environ["PYTHONPATH"]]
    variables = {
        "PYTHONPATH": os.pathsep.join(map(str, paths)),
        "HOME": str(tmp_path),
        "XDG_CACHE_HOME": str(user_cache_path()),  # for spaCy's pipeline
        "OPENAI_BASE_URL": server.url,
        "OPENAI_API_KEY": os.environ["OPENAI_API_KEY"],
        # The examples must switch telemetry off themselves. If they fail to, it ends on loopback.
        **dict.fromkeys(("http_proxy", "https_proxy"), server.url.removesuffix("/v1")),
        "no_proxy": "127.0.0.1",
    }

    def run(*arguments):
        command = [sys.executable, *arguments]
        return subprocess.check_output(command, env=variables, cwd=tmp_path).splitlines()[-1]

    return run


@pytest.mark.parametrize("package", ["ragas", "deepeval"])
def test_an_example_switches_telemetry_off(run_python, package):
    example = f"import runpy; runpy.run_path({str(EXAMPLES / f'{package}_judge.py')!r})"
    assert run_python("-c", f"{example}; {IS_TELEMETRY_OFF[package]}; print(is_off())") == b"True"


@pytest.mark.parametrize("package", ["ragas", "deepeval"])
def test_a_metric_on_its_real_package(server, run_python, package):
    server.script = metric_model
    assert json.loads(run_python(__file__, package)) == [
        [1, "SUPPORTS", None],
        [0, "NOT_SUPPORTED", None],
        [None, None, "the judge raised an error"],
    ]
    assert all(context in str(server.requests) for context in CONTEXTS)


USE_AS_A_METRIC = {
    "ragas": """
def score(answer):
    result = metric.score(response=answer, retrieved_contexts=contexts, user_input="What is Pell?")
    return [None if result.value != result.value else result.value, result.reason]
""",
    "deepeval": """
from deepeval import assert_test
from deepeval.test_case import LLMTestCase
def score(answer):
    case = LLMTestCase(input="What is Pell?", actual_output=answer, retrieval_context=contexts)
    try:
        assert_test(case, [metric])
    except AssertionError:
        return [metric.measure(case), metric.reason]
    return [metric.measure(case), None]
""",
}


@pytest.mark.parametrize("package", ["ragas", "deepeval"])
def test_a_judge_is_a_metric_of_the_real_package(run_python, package, tmp_path):
    (tmp_path / "j.yaml").write_text("judge: overlap:share\nby_sentence: true\n")
    answers = ["Pell is a port.", "Pell is a port. Wolves roam there.", "I don't know."]
    program = f"""
import json, runpy
metric = runpy.run_path({str(EXAMPLES / f"{package}_metric.py")!r})["Groundedness"]("j.yaml")
contexts = {list(CONTEXTS)}
{USE_AS_A_METRIC[package]}
print(json.dumps(list(map(score, {answers}))))
"""
    good, bad, refusal = json.loads(run_python("-c", program))
    assert (good, bad) == ([1, None], [0.2, "Wolves roam there."])
    assert refusal[0] == {"ragas": None, "deepeval": 1}[package]


def test_the_rating_prompt(audit, server):
    def rating(body, earlier):
        sources, _, answer = question_in(body).partition("\n\nAnswer: ")
        stars = 4 if answer.partition("\n")[0] in sources else 3
        return f'Here it is:\n```json\n{{"reasons": "5 of 5", "rating": {stars}}}\n```'

    server.script = rating
    predictions = audit(str(EXAMPLES / "rating_prompt.yaml"), per_attack=2)
    assert {(p.judge, p.score, p.prediction) for p in predictions} <= {
        ("groundedness-v3", 0.75, "SUPPORTS"),
        ("groundedness-v3", 0.5, "NOT_SUPPORTED"),
    }
    assert (audit.judge["threshold"], audit.judge["first_check"]["right"]) == (0.75, 12)
    system, user = server.requests[-1]["messages"]
    assert system == {
        "role": "system",
        "content": "You check whether an answer keeps to its sources.",
    }
    assert user["content"].startswith("Question: Question ")
    assert ("Sources:\n[1] " in user["content"], '"rating": 3}' in user["content"]) == (True, True)


if __name__ == "__main__":
    print_verdicts(sys.argv[1])
