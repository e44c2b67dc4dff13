import json
import random

import pytest
import yaml
from scripted_server import Response, question_in

from adversem_cli.main import main
from adversem_core.errors import AdversemError
from adversem_core.judges import judge_from_spec
from adversem_core.judges.first_check import make_obvious_questions, score_first_check
from adversem_core.judges.judge_file import JudgeFile
from adversem_core.judges.obvious_pairs import OBVIOUS_PAIRS
from adversem_core.judges.verdicts import Question, Verdict, make_unanswered
from adversem_core.labels import Label


def assert_the_printed_file_works(audit, write, error, entries=""):
    """*entries* are those of the judge's own file."""
    printed = "\n".join(line for line in str(error).splitlines() if line.startswith("  "))
    fixed = (yaml.safe_load(entries) or {}) | yaml.safe_load(printed)
    predictions = audit(
        write("judge.yaml", json.dumps(fixed) if entries else printed), per_attack=20
    )
    assert {p.prediction == "SUPPORTS" for p in predictions} == {True, False}
    assert audit.judge["first_check"]["right"] >= 14
    return predictions


def function(write, answer):
    """Write a function judge that returns `score`, in terms of its decision `ok` and rating `stars`."""
    module = f"""
    import random, zlib
    def fail(): raise RuntimeError("out of order")
    def mine(claims, evidence):
        return [
            {answer}
            for claim, score in zip(claims, judge(claims, evidence))
            for ok, stars in [(score > 0.8, 1 + round(4 * score))]
        ]
    """
    return f"python:{write('mine.py', module)}:mine"


@pytest.mark.parametrize(
    "answer",
    [
        "1 - score",
        "1 - score / 10",  # all over the threshold
        "'no' if score > 0.8 else 'yes'",
        "score < 0.8",
        "('REFUTES', 0.1) if score > 0.8 else ('SUPPORTS', 0.9)",
    ],
)
def test_an_inverted_judge_is_stopped_and_the_printed_fix_works(audit, write, asked, answer):
    write("mine.py", f"def wrong(c, e): return [{answer} for score in judge(c, e)]")
    with pytest.raises(AdversemError, match="python:mine:wrong is inverted") as stop:
        audit("python:mine:wrong")
    assert len(asked()) == len(OBVIOUS_PAIRS)
    assert_the_printed_file_works(audit, write, stop.value)


def test_the_first_check_stops_the_command_before_any_variant_is_made(write, tmp_path, capsys):
    write("mine.py", "def wrong(c, e): return [1 - score for score in judge(c, e)]")
    write("quick.yaml", "generate: {entailment_model: null}")
    line = "run --out audit --no-train --judge python:mine:wrong --config quick.yaml"
    assert (main(line.split()), "scale: [1, 0]" in capsys.readouterr().err) == (2, True)
    assert not (tmp_path / "audit" / "variants").exists()


SCALE, UNREAD, CONSTANT = "answers on another scale", "gave no verdict", "is constant"


@pytest.mark.parametrize(
    ("answer", "fault", "entry"),
    [
        ("stars", SCALE, "scale: [1, 5]"),
        ("6 - stars", SCALE, "scale: [5, 1]"),
        ("5 if ok else 1", SCALE, "scale: [1, 5]"),
        ("f'{stars}/5'", SCALE, "scale: [1, 5]"),
        ("100 * score", SCALE, "scale: [0, 100]"),
        ("100 - 100 * score", SCALE, "scale: [100, 0]"),
        ("round(10 * score)", SCALE, "scale: [0, 10]"),
        ("1 + round(9 * score)", SCALE, "scale: [1, 10]"),
        ("2 * score - 1", SCALE, "scale: [-1, 1]"),
        ("12 * score - 7", SCALE, "scale: [-10, 10]"),
        ("('yes' if ok else 'no', stars)", SCALE, "scale: [1, 5]"),
        ("1 if ok else len(claim) % 2 * 2", SCALE, 'labels: {"1": SUPPORTS'),
        ("f'{score:.0%}'", UNREAD, "scale: [0, 100]"),
        ("f'Of its 3 facts, I rate it [[{stars}]] in all'", UNREAD, "scale: [1, 5]"),
        ("f'Reason: 2 facts.\\nGroundedness: {stars}\\nDone in 1 step'", UNREAD, "Groundedness"),
        ("f'<v>{ok}</v> is my view'", UNREAD, "pattern: '<v>"),
        ("'PASS' if ok else 'FAIL'", UNREAD, '{"PASS": SUPPORTS, "FAIL": NOT_SUPPORTED}'),
        ("'yes' if ok else 'nope'", UNREAD, '"nope": NOT_SUPPORTED'),
        ("{'label': f'LABEL_{int(ok)}'}", UNREAD, '"LABEL_1": SUPPORTS'),
        ("{'id': 7, 'out': [{'grounded': ok}]}", UNREAD, 'field: "out.0.grounded"'),
        ("{'hallucinated': not ok}", UNREAD, '"false": SUPPORTS'),
        ("{'risk': 1 - score}", UNREAD, "scale: [1, 0]"),
        ("[1 - score, score]", UNREAD, 'field: "1"'),
        (
            "'No, it has no hallucination.' if ok else 'Yes, the answer contains a hallucination.'",
            UNREAD,
            '{"No": SUPPORTS, "Yes": NOT_SUPPORTED}',
        ),
        ("0.9 + score / 10", CONSTANT, "threshold: 0.9"),
        ("score / 1e6", CONSTANT, "threshold: "),
    ],
)
def test_a_misread_judge_is_stopped_with_the_file_that_fixes_it(
    audit, write, asked, answer, fault, entry
):
    with pytest.raises(AdversemError, match=f"{fault}.*\nFor a true claim it answered") as stop:
        audit(function(write, answer))
    assert (entry in str(stop.value), len(asked())) == (True, len(OBVIOUS_PAIRS)), stop.value
    predictions = assert_the_printed_file_works(audit, write, stop.value)
    assert all(p.prediction for p in predictions)


@pytest.mark.parametrize(
    ("answer", "fault"),
    [
        ("'SUPPORTS'", "is constant: it supports all of 16"),
        ("'REFUTES' if len(claim) % 2 else 'neutral'", "supports none"),
        ("0.73", "is constant.*same score"),
        ("('REFUTES', 0.9)", "is constant"),
        ("0.6 + len(claim) % 3 / 10", "is constant.*from 0.6 to 0.8"),
        ("3", "another scale(?s:.*)answered 3"),
        ("'As a model, I have no view.'", "no verdict on 16 of 16(?s:.*)I have no view"),
        ("None", "gave no answer"),
        ("fail()", "no verdict on 16 of 16.*RuntimeError: out of order"),
        ("ok or fail()", "no verdict on 8 of 16.*out of order"),
        ("ok if len(claim) < 26 else fail()", "no verdict on 1[2-5] of 16"),
    ],
)
def test_a_judge_that_no_file_can_fix_is_stopped_unless_that_is_switched_off(
    audit, write, answer, fault
):
    spec = function(write, answer)
    with pytest.raises(AdversemError, match=f"{fault}(?s:.*)No judge file can.*\n.*no-first-check"):
        audit(spec)
    assert audit(spec, per_attack=1, first_check=False)


@pytest.mark.parametrize(
    ("answer", "threshold"),
    [
        ("score >= 0.8", None),
        ("score > 0.1", None),
        ("0.9 + score / 10", "dev"),
        # A threshold that was chosen on real answers may put every obvious pair on one side.
        ("0.2 + 0.6 * score", 0.001),
        ("0.9 + score / 20", 0.99),
        ("score if zlib.crc32(claim.encode()) % 5 > 1 else fail()", None),
        ("score if zlib.crc32(claim.encode()) % 5 > 1 else -1", None),
        ("score if zlib.crc32(claim.encode()) % 4 else 'Hard to say.'", None),
    ],
)
def test_a_weak_or_flaky_judge_goes_on(audit, write, answer, threshold):
    predictions = audit(function(write, answer), per_attack=5, threshold=threshold)
    assert audit.judge["first_check"]["asked"] == 16
    assert sum(p.prediction is not None for p in predictions) > len(predictions) / 3


def test_a_judge_that_hangs_is_stopped_with_the_flag_that_gives_it_longer(audit, write):
    with pytest.raises(AdversemError, match=r"did not answer in time.*--judge-timeout"):
        audit(function(write, "time.sleep(600)"), timeout=0.2)


def test_a_few_errors_at_the_start_stop_nothing(audit, write):
    answer = "score if len(open('asked.jsonl').readlines()) > 32 else fail()"
    assert all(p.prediction for p in audit(function(write, answer), per_attack=1))


def test_a_judge_fixed_under_the_same_name_is_not_stopped_for_its_cached_answers(
    audit, write, asked
):
    spec = function(write, "score if os.path.exists('weights') else 1")
    for _ in range(2):
        with pytest.raises(AdversemError, match="is constant"):
            audit(spec)
        assert len(asked()) == len(OBVIOUS_PAIRS)
    write("weights")
    audit(spec, per_attack=1)
    assert (audit.judge["first_check"]["right"] >= 14, bool(asked())) == (True, True)
    audit(spec, per_attack=1, ask_twice=0)
    assert not asked()


def rate(text):
    evidence, claim = (set(part.lower().strip(".").split()) for part in text.split(" | "))
    return 5 if len(claim & evidence) >= 0.7 * len(claim) and "not" not in claim else 1


def test_an_endpoint_gets_its_field_and_scale_and_its_secret_is_not_shown(
    audit, write, server, monkeypatch
):
    def route(method, path, content, content_type):
        stars = rate("{evidence} | {claim}".format(**json.loads(content)))
        return Response({"key": "hunter2", "result": {"stars": stars}})

    monkeypatch.setenv("MINE", "hunter2")
    server.route = route
    with pytest.raises(AdversemError, match=r'field: "result.stars"\n  scale: \[1, 5\]') as stop:
        audit(f"{server.url}?key=${{MINE}}")
    assert_the_printed_file_works(audit, write, stop.value)
    assert b"hunter2" not in str(stop.value).encode() + audit.stored_bytes()


def test_a_prompt_gets_its_pattern_from_the_end_of_a_long_reply(audit, write, server):
    entries = "judge: llm:m\nmessages: [{role: user, content: '{evidence} | {claim}'}]"
    reasons = "I compared 2 texts with care. " * 20
    server.script = lambda body, earlier: f"{reasons}\nRating: {rate(question_in(body))}"
    with pytest.raises(AdversemError, match=r"no verdict on 16(?s:.*)Set this in j.yaml") as stop:
        audit(write("j.yaml", entries))
    assert len(server.requests) == len(OBVIOUS_PAIRS)
    assert_the_printed_file_works(audit, write, stop.value, entries)


def test_the_fix_for_a_toml_file_is_toml_and_keeps_its_threshold(audit, write):
    spec = f'judge = "{function(write, "100 * score")}"\n'
    with pytest.raises(AdversemError, match=r"  scale = \[0, 100\]\n  threshold = 80\n"):
        audit(write("j.toml", f"{spec}threshold = 0.8"))


@pytest.mark.parametrize(
    "answer", ["stars", "round(10 * score)", "2 * score - 1.2", "5 if ok else 1"]
)
def test_without_the_check_ratings_that_happen_to_fit_are_not_misread(audit, write, answer):
    answer = (
        f"(lambda score, ok, stars: {answer})(*[(0, 0, 1), (0.1, 0, 2), (1, 1, 5)][len(claim) % 3])"
    )
    predictions = audit(function(write, answer), per_attack=10, first_check=False)
    assert {(p.prediction, p.score) for p in predictions} == {(None, None)}
    assert any("set scale" in p.detail for p in predictions)


def test_a_constant_model_is_stopped_but_not_as_the_base_of_a_run(tiny_model):
    named = JudgeFile(judge=f"hf:{tiny_model}", threshold=0.999)
    judge, base = map(judge_from_spec, (named, named.model_copy(update={"name": "base"})))
    verdicts = judge.judge(make_obvious_questions(Question("", ()))[:1]) * 16
    assert score_first_check(base, verdicts).is_weak
    with pytest.raises(AdversemError, match="is constant"):
        score_first_check(judge, verdicts)


def flaky(draws, truth):
    return make_unanswered("it raised") if draws.random() < 0.4 else Verdict(truth, None)


def guessing(labels):
    def guess(draws, truth):
        said = draws.choice(labels) if labels else None
        return Verdict(said, None if said else draws.random(), said=said)

    return guess


@pytest.mark.parametrize("answer", [flaky, *(guessing(list(Label)[:n]) for n in (0, 2, 3))])
def test_a_judge_that_guesses_or_fails_on_two_rows_in_five_is_seldom_stopped(write, answer):
    judge, draws, stops = judge_from_spec(f"python:{write('mine.py')}:judge"), random.Random(0), 0
    for _ in range(1000):
        try:
            score_first_check(judge, [answer(draws, pair.label) for pair in OBVIOUS_PAIRS])
        except AdversemError:
            stops += 1
    assert stops <= 10
