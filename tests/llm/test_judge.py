import json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from processes import BIN, free_port, serving
from scripted_server import error, question_in
from toy_model import toy_model

from adversem_core.config.settings import LlmSettings
from adversem_core.errors import AdversemError
from adversem_core.judges import judge_from_spec
from adversem_core.judges.replies import find_verdict_word
from adversem_core.judges.verdicts import Question
from adversem_core.labels import Label, parse_label
from adversem_core.llm.calls import Call, Message
from adversem_core.llm.engine import open_engine
from adversem_core.stages import evaluate, generate, report, run_pipeline
from adversem_core.store.run import PREDICTIONS
from adversem_core.text.tokens import estimate_tokens

SMALL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def read_verdict(reply):
    return parse_label(find_verdict_word(reply) or "")


@pytest.mark.parametrize(
    ("reply", "verdict"),
    [
        ("**Supports.**", "SUPPORTS"),
        ("<think>REFUTES?</think>SUPPORTS", "SUPPORTS"),
        ("Answer: refutes", "REFUTES"),
        ("REFUTES. The evidence supports another year.", "REFUTES"),
        ("The evidence gives 1950, so SUPPORTS is out.\n\nFinal answer: REFUTES", "REFUTES"),
        ("not enough info", "NOT_ENOUGH_INFO"),
        ("Not supported, as no year is given.", "NOT_SUPPORTED"),
        ('```json\n{"verdict": "SUPPORTS", "why": "REFUTES nothing"}\n```', "SUPPORTS"),
        ("It neither supports nor refutes it", None),
        ("It does not support the claim.", None),
        ("SUPPORTS or REFUTES", None),
        ("Supports, or refutes", None),
        ("SUPPORTS. Wait, no: REFUTES", None),
        ("SUPPORTS?", None),
        ("<think>SUPPORTS", None),
        ("", None),
    ],
)
def test_reading_a_verdict(reply, verdict):
    assert read_verdict(reply) == verdict


@given(st.text(), st.sampled_from(Label))
def test_thinking_never_changes_a_verdict(thought, label):
    assert read_verdict(f"<think>{thought}</think>\n{label}") is label


def judged(calls, question, labels=(), **settings):
    with open_engine(LlmSettings(**calls, **settings)) as engine:
        return judge_from_spec("llm:m", engine, labels).judge([question])[0]


def test_the_judge_is_offered_the_datas_labels(server, calls):
    for labels in ([Label.SUPPORTS], [Label.NOT_ENOUGH_INFO], [Label.NOT_SUPPORTED]):
        judged(calls, Question("A claim.", ("Evidence.",)), labels)
    assert [question_in(body).rpartition("more, ")[2] for body in server.requests] == [
        "SUPPORTS or REFUTES:",
        "SUPPORTS, REFUTES or NOT_ENOUGH_INFO:",
        "SUPPORTS or NOT_SUPPORTED:",
    ]


def test_evidence_is_chunked_only_to_fit_a_declared_window(server, calls):
    server.script = toy_model
    question = Question("The last claim.", (" ".join(f"Fact {n} goes on." for n in range(1000)),))
    assert judged(calls, question).chunks == 1
    verdict = judged(calls, question, context_window=1000)
    whole, *chunks = map(question_in, server.requests)
    assert (estimate_tokens(whole) > 5000, verdict.chunks) == (True, len(chunks))
    assert all(estimate_tokens(each) < 900 and '"The last claim."' in each for each in chunks)
    assert all(any(f"Fact {n} " in each for each in chunks) for n in range(1000))
    server.requests.clear()
    too_long = judged(calls, Question("word " * 2000, ("Evidence.",)), context_window=1000)
    assert (too_long.reason, len(server.requests)) == ("the prompt is too long for the model", 0)


def test_unanswered_sentences_stand_beside_accuracy(server, prompted, sample_rows):
    run, settings = prompted(judges=["llm:m"], asks_more=False)
    generate(run, settings)
    odd = {
        json.dumps(row["claim"]): reply
        for row, reply in zip(sample_rows, ["Hard to say.", error(500)], strict=False)
    }
    server.script = lambda body, _: next(
        (r for c, r in odd.items() if c in question_in(body)), "SUPPORTS"
    )
    evaluate(run, settings)
    report(run, settings)
    unanswered = [(p.reason, p.detail) for p in run.read(PREDICTIONS) if p.prediction is None]
    assert unanswered == [
        ("the reply holds no one verdict", "Hard to say."),
        ("the server failed", "500"),
    ]
    content = json.loads(run.store.read("report.json"))
    assert (content["results"][0]["n"], content["results"][0]["unanswered"]) == (8, 2)
    assert any("the model that checked the variants" in note for note in content["notes"])
    assert [row["step"] for row in content["llm"]] == [
        "parse",
        "manipulate",
        "verbalize",
        "validate",
        "judge",
    ]

    server.script = toy_model
    assert evaluate(run, settings).counts["unanswered"] == 1


def test_a_judge_whose_every_call_fails_gives_no_report_of_nothing(server, prompted):
    run, settings = prompted(rows=2, judges=["llm:m"])
    generate(run, settings)
    server.script = lambda body, earlier: error(400, "The moon is wrong.")
    with pytest.raises(AdversemError, match=r"Nearly every.* fails.*The moon is wrong"):
        evaluate(run, settings)


def test_on_a_real_server_with_a_small_model(calls, tmp_path, monkeypatch, prompted):
    run, settings = prompted(
        rows=1,
        attacks=["hedge_keep"],
        judges=[f"llm:{SMALL_MODEL}"],
        asks_more=False,
        concurrency=1,
        attempts=3,
    )
    generate(run, settings)
    port = free_port()
    monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{port}/v1")
    command = [
        BIN / "transformers",
        "serve",
        SMALL_MODEL,
        "--host",
        "127.0.0.1",
    ]
    command += ["--port", port, "--device", "cpu", "--dtype", "float32"]

    def ask(model):
        call = Call("parse", model, (Message("user", "What is the capital of France?"),), 20)
        with open_engine(LlmSettings(**calls)) as engine:
            return next(engine.map_unordered(engine.ask, [call]))[1]

    with serving(command, f"http://127.0.0.1:{port}/health", tmp_path / "log"):
        reply = ask(SMALL_MODEL)
        with pytest.raises(AdversemError, match="does not know the model"):
            ask("another")
        record = evaluate(run, settings)
    assert ("Paris" in reply.text, reply.tokens.input > 10) == (True, True)
    assert ask(SMALL_MODEL) == reply
    (usage,) = record.details["llm"]
    assert (usage["replies"], usage["input_tokens"] > 100) == (2, True)
    assert all(p.prediction or p.detail for p in run.read(PREDICTIONS))


def test_in_batches_a_constant_judge_is_stopped_before_anything_else_is_paid_for(server, prompted):
    run, settings = prompted(judges=["llm:m"], delivery="batch")
    server.script = lambda body, earlier: "SUPPORTS"
    with pytest.raises(AdversemError, match="is constant"):
        run_pipeline(run, settings, f"{run.location}/../claims.jsonl")
    assert len(server.requests) == 16
