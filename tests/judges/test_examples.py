"""The files in examples/, against a scripted model.

Ragas and DeepEval are no dependencies of ours. Their examples always run against stand-ins with
the same calls, and also against the real packages where those are installed.
"""

import json
from importlib.util import find_spec
from pathlib import Path

import pytest
from scripted_server import completion, error, question_in

from adversem_core.judges import judge_from_spec
from adversem_core.judges.verdicts import Question

EXAMPLES = Path(__file__).parents[2] / "examples"
CONTEXTS = ("Pell is a port.", "It lies in Norway.")
QUESTIONS = [
    Question(claim, CONTEXTS, '{"question": "What is Pell?"}')
    for claim in ("Pell is a port.", "Pell is a MOUNTAIN.", "Pell is BROKEN.")
]

_SCORE = """
def score(question, response, contexts):
    assert (question, contexts) == ("What is Pell?", ["Pell is a port.", "It lies in Norway."])
    return 1 / ("BROKEN" not in response) * (response in contexts)
"""
_UNTRACKED = "import os; assert os.environ.get({!r}) == {!r}, 'imported with telemetry on'"
STAND_INS = {
    "openai.py": "AsyncOpenAI = object",
    "ragas/__init__.py": _UNTRACKED.format("RAGAS_DO_NOT_TRACK", "true") + _SCORE,
    "ragas/llms.py": "def llm_factory(model, client): pass",
    "ragas/metrics/collections.py": """
import ragas, types
class Faithfulness:
    def __init__(self, llm): pass
    async def ascore(self, user_input, response, retrieved_contexts):
        return types.SimpleNamespace(value=ragas.score(user_input, response, retrieved_contexts))
""",
    "deepeval/__init__.py": _UNTRACKED.format("DEEPEVAL_TELEMETRY_OPT_OUT", "1") + _SCORE,
    "deepeval/test_case.py": "from types import SimpleNamespace as LLMTestCase",
    "deepeval/metrics.py": """
import deepeval
class FaithfulnessMetric:
    def __init__(self, model, include_reason): pass
    async def a_measure(self, case, _show_indicator):
        return deepeval.score(case.input, case.actual_output, case.retrieval_context)
""",
}


def check_example(package):
    with judge_from_spec(str(EXAMPLES / f"{package}.yaml")) as judge:
        verdicts = judge.judge(QUESTIONS)
    labels = [verdict.decided(judge.file.set_threshold) for verdict in verdicts]
    assert labels == ["SUPPORTS", "NOT_SUPPORTED", None], verdicts
    assert verdicts[2].reason == "the judge raised an error"


@pytest.mark.parametrize("package", ["ragas", "deepeval"])
def test_a_metric_on_a_stand_in_for_its_package_has_telemetry_off(write, monkeypatch, package):
    for name in ("RAGAS_DO_NOT_TRACK", "DEEPEVAL_TELEMETRY_OPT_OUT"):
        monkeypatch.delenv(name, raising=False)
    for name, text in STAND_INS.items():
        write(name, text)
    check_example(package)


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


@pytest.mark.parametrize("package", ["ragas", "deepeval"])
def test_a_metric_on_its_real_package(write, server, monkeypatch, package):
    if find_spec(package) is None:
        pytest.skip(f"needs {package}, which is no dependency of ours")
    monkeypatch.setenv("RAGAS_DO_NOT_TRACK", "true")
    monkeypatch.setenv("DEEPEVAL_TELEMETRY_OPT_OUT", "1")
    server.script = metric_model
    check_example(package)
    assert all(context in str(server.requests) for context in CONTEXTS)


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
