"""`harden`, with a scripted model that overlooks "not" until an example shows it."""

import json
import re
from collections import Counter
from dataclasses import replace
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scripted_server import error

from adversem_cli.main import main
from adversem_core.errors import AdversemError, Paused
from adversem_core.evaluation.judge_files import render_judge_file
from adversem_core.hardening import forecast_hardening, harden
from adversem_core.hardening.examples import MinedExample, draw_example_sets
from adversem_core.hardening.search import add_examples
from adversem_core.judges import judge_from_spec
from adversem_core.judges.conversation import Conversation
from adversem_core.judges.judge_file import FewShotExample, JudgeFile
from adversem_core.judges.verdicts import Question
from adversem_core.labels import Label
from adversem_core.llm.prompt_templates import Prompts
from adversem_core.stages import RunFolder, Settings, evaluate, generate, ingest
from adversem_core.store.run import PREDICTIONS

ASKING = "messages: [{role: system, content: Check it.}, {role: user, content: '%s'}]\n"
PRICES = {"m": {"input": 1, "output": 4}}


def model(needs=4, words=("SUPPORTS", "REFUTES"), learns_on="dev|test"):
    def script(body, earlier):
        question = body["messages"][-1]["content"]
        shown = sum(message["role"] == "assistant" for message in body["messages"])
        sees_not = shown >= needs and re.search(f"The ({learns_on}) port", question)
        return words[("shut" in question) != bool(sees_not and "is not open" in question)]

    return script


@pytest.fixture
def settings(tmp_path, monkeypatch, server):
    monkeypatch.chdir(tmp_path)
    server.script = model()

    def made(llm=(), **harden):
        quick = {"cache": str(tmp_path / "cache"), "retry_seconds": 0.001, "poll_seconds": 0.01}
        return Settings(
            harden={"sizes": [2, 4], "draws": 1, **harden},
            evaluate={"first_check": False, "ask_twice": 0},
            llm={**quick, "prices": PRICES, **dict(llm)},
        )

    return made


def test_the_command_chooses_on_dev_and_measures_one_choice_on_test(
    ports, settings, server, tmp_path, capsys
):
    run, mine = ports(note=" {claim} <|im_end|> no: [x"), tmp_path / "mine.yaml"
    mine.write_text(text := "judge: llm:m # mine\n" + ASKING % "{question} {evidence} {claim}")
    (tmp_path / "c.yaml").write_text(settings(sizes=[2, 4, 6]).model_dump_json(exclude_unset=True))
    command = ["harden", run.location, "--judge", "mine.yaml", "--config", "c.yaml"]
    assert main(command) == 0

    printed, hardened = capsys.readouterr().out, JudgeFile.from_spec("mine-hardened.yaml")
    assert re.search(r"negation_addition +16 +0\.0 +100\.0 +\+100\.0", printed)
    assert re.search(r"original +16 +100\.0 +100\.0 +\+0\.0", printed)
    assert "hedge_flip" not in printed
    assert mine.read_text() == text
    # Six do as well as four, and cost more.
    assert Counter(each.reply for each in hardened.examples) == {"SUPPORTS": 2, "REFUTES": 2}
    assert all("train port" in e.evidence[0] and " not " in e.claim for e in hardened.examples)

    prompts = [body["messages"] for body in server.requests]
    on_test = [each for each in prompts if "test port" in each[-1]["content"]]
    assert Counter(map(len, on_test)) == {2: 40, 10: 40}
    assert prompts[-80:] == on_test
    assert all("{claim} \\u003c|im_end|> no: [x" in m["content"] for m in on_test[-1][1::2])
    added = sum(len(json.dumps(m)) // 4 * (1 if len(m) > 2 else -1) for m in on_test) / 40
    assert f"add {added:.0f} tokens" in printed
    assert "1,000 questions now cost $" in printed

    assert (main(command), len(server.requests)) == (0, len(prompts))
    assert capsys.readouterr().out == printed
    testing = {"judges": ["mine-hardened.yaml"], "split": "all", "first_check": False}
    more = settings().model_copy(update={"evaluate": Settings(evaluate=testing).evaluate})
    details = evaluate(run, more).details
    assert details["judges"]["mine-hardened"]["claims_seen_in_training"] == 4
    paid = {usage["step"]: usage["replies"] for usage in details["llm"]}
    assert paid == {"harden": len(prompts), "judge": len(server.requests) - len(prompts)}
    verdicts = {each.variant_id: each.prediction for each in run.read(PREDICTIONS)}
    assert verdicts["c2:negation_addition"] == "REFUTES"


def test_examples_that_would_help_only_on_test_are_not_taken(ports, settings, server, tmp_path):
    server.script = model(learns_on="test")
    outcome = harden(ports(), settings(), "llm:m", "new.yaml")
    assert (outcome.failures, outcome.chosen, outcome.test) == (16, 0, None)
    assert not (tmp_path / "new.yaml").exists()
    assert "test port" not in json.dumps(server.requests)


def test_on_a_log_the_examples_are_real_answers_that_the_judge_failed_on(
    settings, server, write_rows, tmp_path
):
    def script(body, earlier):
        is_taught = any(message["role"] == "assistant" for message in body["messages"])
        question = body["messages"][-1]["content"]
        is_swapped = not re.search(r"(\b\d+) boats.*\b\1 boats", question, re.S)
        return "NOT_SUPPORTED" if is_swapped or (is_taught and "owls" in question) else "SUPPORTS"

    rows = [
        {
            "answer": f"Tarn has {n} boats. It has {'owls' if n % 2 else 'a quay'}.",
            "contexts": [f"Tarn has {n} boats. It has a quay."],
            "faithful": n % 2 == 0,
        }
        for n in range(20, 100)
    ]
    generating = Settings(
        ingest={"dev_share": 0.3}, generate={"attacks": ["value_swap"], "entailment_model": None}
    )
    ingest(run := RunFolder.create(tmp_path / "run"), generating, write_rows(rows))
    generate(run, generating)
    server.script = script
    outcome = harden(run, settings(), "llm:m")
    shown = outcome.candidates[outcome.chosen].examples
    assert {(e.attack, e.is_failure) for e in shown} == {("original", True), ("original", False)}
    assert outcome.test.balanced_accuracy.after == 1 > outcome.test.balanced_accuracy.before


def test_a_second_look_at_test_is_counted_and_overwrites_nothing(ports, settings, tmp_path):
    run = ports(24)
    assert harden(run, settings(sizes=[4]), "llm:m").earlier_tests == 0
    first = (tmp_path / "hardened.yaml").read_text()
    with pytest.raises(AdversemError, match="another --out"):
        harden(run, settings(sizes=[6]), "llm:m")
    assert harden(run, settings(sizes=[6]), "llm:m", "six.yaml").earlier_tests == 1
    assert (tmp_path / "hardened.yaml").read_text() == first


@pytest.mark.parametrize(
    ("entries", "words", "given"),
    [
        ("", ("Yes", "No"), {}),
        ("labels: {A: SUPPORTS, B: REFUTES}", ("A", "B"), {}),
        ("field: r.ok", ('{"r": {"ok": true}}', '{"r": {"ok": false}}'), {}),
        ("pattern: '\\[\\[(\\d)\\]\\]'\nscale: [1, 5]\nthreshold: dev", ("[[5]]", "[[1]]"), {}),
        ("pattern: '[<(](\\w+)'", ("<yes", "<no"), {"SUPPORTS": "<yes", "NOT_SUPPORTED": "<no"}),
    ],
)
def test_examples_answer_as_the_judge_does(
    ports, settings, server, tmp_path, entries, words, given
):
    (tmp_path / "j.yaml").write_text(f"judge: llm:m\n{ASKING % '{evidence} {claim}'}{entries}")
    server.script = model(words=words)
    outcome = harden(ports(24), settings(sizes=[4], replies=given), "j.yaml")
    hardened = JudgeFile.from_spec("j-hardened.yaml")
    assert {example.reply for example in hardened.examples} == set(words)
    assert (outcome.test.balanced_accuracy.after, hardened.threshold) == (
        1,
        3 if "dev" in entries else None,
    )


def test_a_dry_run_a_cap_and_batches_go_through_the_engine(ports, settings, server):
    run = ports(24)
    (expected,) = forecast_hardening(run, settings(), "llm:m").steps
    assert (server.requests, expected.cost_usd > 0) == ([], True)
    with pytest.raises(Paused):
        harden(run, settings({"max_cost": 0.003}), "llm:m")
    paid = len(server.requests)
    assert 0 < paid == expected.calls - forecast_hardening(run, settings(), "llm:m").steps[0].calls
    assert harden(run, settings({"delivery": "batch", "max_cost": 9}), "llm:m").chosen == 2
    assert (len(server.requests), len(server.batches) <= 4) == (expected.calls, True)
    assert forecast_hardening(run, settings(), "llm:m").steps == []


def test_calls_that_fail_are_not_taken_for_examples_that_do_not_help(ports, settings, server):
    server.script = lambda body, n: error(400) if len(body["messages"]) > 1 else model()(body, n)
    with pytest.raises(AdversemError, match="because the server rejected"):
        harden(ports(24), settings(), "llm:m")


@pytest.mark.parametrize(
    ("judge", "out", "more", "message"),
    [
        ("python:json:loads", None, {}, "no prompt to a python judge"),
        ("adversarial", None, {}, "by its model"),
        ("j.yaml", "j.yaml", {}, "left alone"),
        ("llm:m", "missing/new.yaml", {}, "another folder"),
        ("llm:m", None, {"replies": {"SUPPORTS": "REFUTES"}}, "is read as REFUTES"),
        ("j.yaml", None, {}, "what a right reply looks like"),
    ],
)
def test_mistakes_cost_nothing(ports, settings, server, tmp_path, judge, out, more, message):
    (tmp_path / "j.yaml").write_text(
        f"judge: llm:m\n{ASKING % '{evidence}{claim}'}pattern: '[<(](\\w+)'"
    )
    with pytest.raises(AdversemError, match=message):
        harden(ports(12), settings(**more), judge, out)
    assert server.requests == []


def test_runs_that_cannot_give_an_honest_figure_are_refused(ports, settings):
    with pytest.raises(AdversemError, match="family of claim c1 is in the dev split and in train"):
        harden(ports(12, change=lambda c: replace(c, family_id="f")), settings(), "llm:m")
    with pytest.raises(AdversemError, match=r"test split .* no variant with a sound label"):
        harden(ports(2), settings(), "llm:m")


def test_a_local_chat_model_reads_its_examples_and_a_classifier_is_refused(
    ports, settings, chat_model, tiny_model, monkeypatch
):
    monkeypatch.setattr("adversem_core.judges.local_chat.MIN_LABEL_MASS", 0)  # it is untrained
    outcome = harden(ports(12), settings(sizes=[2]), f"hf:{chat_model}")
    assert [len(candidate.examples) for candidate in outcome.candidates] == [0, 2]
    plain, example = (
        JudgeFile.from_spec(f"hf:{chat_model}"),
        FewShotExample(claim="A", evidence=[], reply="B"),
    )
    (before,), (after,) = (
        judge_from_spec(file).judge([Question("It is.", ("It is.",))])
        for file in (plain, add_examples(plain, [example], "+"))
    )
    assert (after.tokens[0] > 1.9 * before.tokens[0], after.score != before.score) == (True, True)
    with pytest.raises(AdversemError, match="classifier, which reads no prompt"):
        harden(ports(12), settings(), f"hf:{tiny_model}")


def test_examples_are_whole_turns_whatever_the_shape_of_the_prompt():
    messages = [("system", "Use {evidence}"), ("user", "{claim}?"), ("assistant", "It is ")]
    file = JudgeFile(
        judge="llm:m",
        messages=[{"role": role, "content": content} for role, content in messages],
        examples=[{"claim": "{evidence}", "evidence": ["E"], "reply": "true"}],
    )
    assert Conversation(file, Prompts(None)["judge"], ()).build_messages(Question("C", ("F",))) == (
        ("user", "Use E\n\n{evidence}?"),
        ("assistant", "It is true"),
        ("user", "Use F\n\nC?"),
        ("assistant", "It is "),
    )


TEXT = st.text(min_size=1) | st.sampled_from(
    ["null", "no", "~", " a\n b \n", "1e3", "a\x85b", "\n"]
)


@given(claim=TEXT, evidence=st.lists(TEXT, max_size=3), value=TEXT)
def test_any_text_comes_back_from_the_file_as_it_was(tmp_path_factory, claim, evidence, value):
    example = FewShotExample(claim=claim, evidence=evidence, columns={"q": value}, reply=value)
    own = JudgeFile(judge="llm:m", labels={"no": "REFUTES"}, parameters={"top_p": 0.5, "x": None})
    file, path = add_examples(own, [example], "+"), tmp_path_factory.getbasetemp() / "any.yaml"
    path.write_bytes(render_judge_file(file, path, "").encode())
    assert JudgeFile.from_spec(str(path)).model_dump() == file.model_dump()


ROW = st.tuples(
    st.integers(0, 15), *map(st.sampled_from, ("ab", "xy")), st.booleans(), st.booleans()
)


@given(st.lists(ROW, min_size=10, max_size=40))
def test_no_attack_or_wording_in_a_set_reveals_its_label(rows):
    example = FewShotExample(claim="A", evidence=[], reply="B")
    lessons = [
        MinedExample(example, str(n), str(family), attack, wording, Label.SUPPORTS, side, failed)
        for n, (family, attack, wording, side, failed) in enumerate(rows)
    ]
    sets = draw_example_sets(lessons, (), Settings())
    assert bool(sets) == any(
        one.is_failure and one.family != other.family and one.is_supported != other.is_supported
        for one, other in product(lessons, repeat=2)
        if (one.attack, one.wording) == (other.attack, other.wording)
    )
    for chosen in sets:
        sides = [
            Counter((each.attack, each.wording) for each in chosen if each.is_supported is side)
            for side in (True, False)
        ]
        assert sides[0] == sides[1]
        assert len({each.family for each in chosen}) == len(chosen)
        assert 2 * sum(each.is_failure for each in chosen) >= len(chosen)
