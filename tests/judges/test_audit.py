"""The evaluate stage on users' judges: caching, sampling, thresholds, noise and drift."""

import csv
import json
import shutil
from collections import Counter
from dataclasses import replace

import pytest
from sklearn.metrics import balanced_accuracy_score

from adversem_cli.main import main
from adversem_cli.options import CommonOptions
from adversem_core.errors import AdversemError
from adversem_core.judges.function import FunctionJudge
from adversem_core.stages import RunFolder, generate, run_pipeline
from adversem_core.stages.forecast import forecast
from adversem_core.store.manifest import StageRecord
from adversem_core.store.run import CLAIMS, PREDICTIONS, VARIANTS

MINE = "python:mine:judge"


def kept(run):
    return [variant for variant in run.read(VARIANTS) if variant.status == "kept"]


def sentences(predictions):
    return sorted((p.claim_id, p.variant_id or "") for p in predictions)


def test_an_audit_has_one_row_for_each_sentence_of_every_split(audit, write):
    write("mine.py")
    predictions = audit(MINE)
    expected = [(c.claim_id, "") for c in audit.run.read(CLAIMS)]
    expected += [(v.claim_id, v.variant_id) for v in kept(audit.run)]
    assert sentences(predictions) == sorted(expected)
    assert all(
        p.seconds > 0 and (p.prediction == "SUPPORTS") == (p.score >= 0.5) for p in predictions
    )
    said = [audit.judge[n] for n in ("threshold", "threshold_from", "merges_labels", "is_remote")]
    assert said == [0.5, "default", True, False]
    assert audit.details["split"] == "all"


def test_one_more_judge_costs_only_itself_and_changed_code_runs_again(audit, write, asked):
    write("mine.py")
    write("other.py")
    audit(MINE)
    once = len(asked())
    audit(MINE, threshold=0.9)
    assert asked() == []
    audit(MINE, "python:other:judge")
    assert len(asked()) == once
    write("mine.py", "def judge(c, e): return [overlap(*pair) ** 2 for pair in zip(c, e)]")
    audit(MINE, "python:other:judge")
    assert len(asked()) == once


def test_a_judge_that_always_raises_loses_no_row_and_no_other_judge(audit, write, capsys):
    write("mine.py", "def broken(c, e): raise RuntimeError('\\x1b[2J')")
    predictions = audit("python:mine:broken", MINE, per_attack=3, first_check=False)
    broken, sound = predictions[: len(predictions) // 2], predictions[len(predictions) // 2 :]
    assert {(p.prediction, p.reason) for p in broken} == {(None, "the judge raised an error")}
    assert (sentences(broken), all(p.prediction for p in sound)) == (sentences(sound), True)
    errors = capsys.readouterr().err
    assert ("unanswered, mostly because the judge raised" in errors, "\x1b" in errors) == (
        True,
        False,
    )


def test_a_sample_is_seeded_nested_and_brings_its_originals(audit, write):
    write("mine.py")
    attack_of = {variant.variant_id: variant.attack for variant in kept(audit.run)}
    five = audit(MINE, per_attack=5)
    varied = [p for p in five if p.variant_id]
    assert set(Counter(attack_of[p.variant_id] for p in varied).values()) == {5}
    assert {p.claim_id for p in five if not p.variant_id} == {p.claim_id for p in varied}
    assert audit.details["per_attack"] == 5
    assert set(sentences(five)) < set(sentences(audit(MINE, per_attack=8)))
    assert sentences(five) != sentences(audit(MINE, per_attack=5, seed=1))


def test_a_threshold_from_dev_is_the_best_there_and_dev_leaves_the_test(audit, write):
    write("mine.py")
    claims = {claim.claim_id: claim for claim in audit.run.read(CLAIMS)}
    dev = [p for p in audit(MINE) if claims[p.claim_id].split == "dev" and not p.variant_id]
    truth = [claims[p.claim_id].label == "SUPPORTS" for p in dev]

    def merit(cut):
        return balanced_accuracy_score(truth, [p.score >= cut for p in dev])

    predictions = audit(write("tuned.yaml", f"judge: {MINE}\nthreshold: dev"), MINE)
    cut = audit.judge["threshold"]
    assert merit(cut) == pytest.approx(max(merit(p.score) for p in dev))
    assert (audit.judge["threshold_from"], audit.details["dev_left_out"]) == ("dev", True)
    assert {claims[p.claim_id].split for p in predictions} == {"train", "test"}
    tuned = [p for p in predictions if p.judge == "tuned"]
    assert all((p.prediction == "SUPPORTS") == (p.score >= cut) for p in tuned)
    with pytest.raises(AdversemError, match="cannot be tested on dev"):
        audit("tuned.yaml", split="dev")


def test_asking_twice_bypasses_the_judges_own_cache(audit, write, asked):
    module = """
    import functools
    @functools.cache
    def mood():
        return len(open("asked.jsonl").readlines()) > 50
    def moody(c, e):
        judge(c, e)
        return [mood()] * len(c)
    """
    write("mine.py", module)
    predictions = audit("python:mine:moody", ask_twice=7, first_check=False)
    pairs = Counter((p.asked_twice, p.prediction, p.second_prediction) for p in predictions)
    assert pairs == {
        (True, "NOT_SUPPORTED", "SUPPORTS"): 7,
        (False, "NOT_SUPPORTED", None): len(predictions) - 7,
    }


def test_a_hosted_model_is_asked_twice_and_afresh_past_the_reply_cache(audit, server):
    prices = {"prices": {"m": {"input": 1, "output": 4}}}
    server.script = lambda body, earlier: "REFUTES" if earlier else "SUPPORTS"
    first = audit("llm:m", per_attack=4, ask_twice=1, llm=prices, first_check=False)
    assert [(p.prediction, p.second_prediction) for p in first if p.asked_twice] == [
        ("SUPPORTS", "REFUTES")
    ]
    assert 0 < audit.judge["cost_usd"] < audit.run.require_finished("evaluate").cost_usd
    assert (audit.judge["is_remote"], all(p.seconds > 0 for p in first)) == (True, True)
    sent = len(server.requests)
    for afresh, rounds in ((True, 2), (False, 2), (True, 3)):
        later = audit("llm:m", per_attack=4, ask_twice=1, afresh=afresh, first_check=False)
        assert ({p.prediction for p in later}, len(server.requests)) == ({"REFUTES"}, rounds * sent)
    assert not CommonOptions().load_settings(audit.run).evaluate.afresh


def test_a_fresh_round_resumes_and_asks_every_function_once(audit, write, asked, monkeypatch):
    write("mine.py")
    judges = write("hosted.yaml", f"judge: {MINE}\nremote: true"), "python:local:judge"
    write("local.py", "# another")
    audit(*judges)
    everything, judge, calls = len(asked()), FunctionJudge.judge, []

    def interrupted(self, questions):
        calls.append(questions)
        if len(calls) == 4:
            raise KeyboardInterrupt
        return judge(self, questions)

    monkeypatch.setattr(FunctionJudge, "judge", interrupted)
    with pytest.raises(KeyboardInterrupt):
        audit(*judges, afresh=True)
    audit(*judges, afresh=True)
    assert len(asked()) == everything


def test_claims_with_no_label_are_judged_and_nothing_is_trained(
    audit, write, write_rows, sample_rows, tmp_path, capsys
):
    write("mine.py")
    rows = [{"claim": row["claim"], "evidence": row["evidence"]} for row in sample_rows[:6]]
    settings, run = audit.settings(MINE), RunFolder.create(tmp_path / "logs")
    training = settings.train.model_copy(update={"enabled": "with labels"})
    run_pipeline(run, settings.model_copy(update={"train": training}), write_rows(rows))
    assert "train: skipped, as the data has no labels" in capsys.readouterr().err
    assert len(list(run.read(PREDICTIONS))) == len(list(run.read(CLAIMS))) + len(kept(run)) > 12


def test_a_dry_run_predicts_the_questions_and_the_intervals(audit, write, asked):
    write("mine.py")
    spec = write("paid.yaml", f"judge: {MINE}\nprice_per_call: 0.01")
    settings, claims = audit.settings(spec, per_attack=10), list(audit.run.read(CLAIMS))
    before = forecast(None, settings, claims, ["generate", "evaluate"])
    assert (asked(), before) == ([], forecast(audit.run, settings, claims, ["evaluate"]))
    predictions, (step,) = audit(spec, per_attack=10), before.steps
    assert (step.calls, step.cost_usd) == (len(asked()), pytest.approx(step.calls / 100))
    assert sum(cell.questions for cell in before.cells) == len(predictions)
    independent = replace(before.cells[0], families=[1] * 400)
    assert independent.estimate_half_width(0.5) == pytest.approx(0.049, abs=0.001)
    assert replace(independent, families=[4] * 100).estimate_half_width(0.5) == pytest.approx(
        0.096, abs=0.001
    )


@pytest.mark.parametrize("name", ["questions.jsonl", "questions.csv"])
def test_exported_questions_can_be_answered_in_a_file(audit, tmp_path, name):
    command = ["questions", audit.run.location, "--out", name, "--split", "all"]
    assert (main(command), main(command)) == (0, 2)
    with pytest.raises(AdversemError, match="holds no prediction"):
        audit(f"file:{name}")
    with (tmp_path / name).open(encoding="utf-8-sig", newline="") as stream:
        rows = list(csv.DictReader(stream) if name.endswith("csv") else map(json.loads, stream))
    assert "negation_addition" not in str(rows)
    answers = [
        f"{row['question_id']};{0.1 if ' not ' in row['claim'] else 0.9}" for row in rows[1:]
    ]
    (tmp_path / "answers.csv").write_text("\r\n".join([" Question_ID ;Score", *answers]), "utf-16")
    texts = {(v.claim_id, v.variant_id): v.text for v in kept(audit.run)}
    texts |= {(claim.claim_id, None): claim.claim for claim in audit.run.read(CLAIMS)}
    predictions = audit("file:answers.csv")
    assert [p.reason for p in predictions if p.reason] == ["the file has no row for the question"]
    for p in (p for p in predictions if p.prediction):
        assert (p.prediction == "SUPPORTS") == (" not " not in texts[p.claim_id, p.variant_id])


def test_another_runs_predictions_serve_as_a_judge(audit, write, write_rows):
    write("mine.py")
    made = [(p.claim_id, p.variant_id, p.prediction, p.score) for p in audit(MINE)]
    again = audit(f"file:{audit.run.location}/predictions")
    assert [(p.claim_id, p.variant_id, p.prediction, p.score) for p in again] == made
    row = {"claim_id": made[0][0], "prediction": "SUPPORTS"}
    stale = audit(f"file:{write_rows([{**row, 'text': 'Another.'}])}")[0]
    assert stale.reason == "the file's row is for another wording"
    with pytest.raises(AdversemError, match=r"row 2.*another answer"):
        audit(f"file:{write_rows([row, {**row, 'prediction': 'REFUTES'}])}")
    with pytest.raises(AdversemError, match="holds no prediction"):
        audit(f"file:{audit.run.location}/claims")


def test_a_confidence_is_not_taken_for_the_probability_of_support(audit, write):
    module = """
    def piped(c, e):
        return [
            {"label": "entailment" if score > 0.8 else "neutral", "score": 1 - score / 10}
            for score in judge(c, e)
        ]
    """
    write("mine.py", module)
    given = {(p.prediction, p.score) for p in audit("python:mine:piped", threshold=0.5)}
    assert given == {("SUPPORTS", None), ("NOT_ENOUGH_INFO", None)}
    assert audit.judge["threshold"] is None
    write("sure.py", "def sure(c, e): return [('REFUTES', 0.97)] * len(c)")
    assert {p.prediction for p in audit("python:sure:sure", threshold=0.5, first_check=False)} == {
        "REFUTES"
    }


def test_another_runs_predictions_do_not_answer_other_wordings(audit, write):
    write("mine.py")
    audit(MINE)
    earlier = shutil.copytree(audit.run.location, "earlier")
    before = {variant.variant_id: variant.text for variant in kept(audit.run)}
    generate(audit.run, audit.settings(seed=7))
    same = {v.variant_id for v in kept(audit.run) if before.get(v.variant_id) == v.text}
    predictions = [p for p in audit(f"file:{earlier}/predictions") if p.variant_id]
    assert {p.variant_id for p in predictions if p.prediction} == same
    assert "the file's row is for another wording" in {p.reason for p in predictions}


def test_judges_trained_after_an_audit_are_not_tested_on_its_every_split(audit, write):
    write("mine.py")
    audit(MINE, per_attack=1)
    with audit.run.replace_outputs("train"):
        audit.run.record("train", StageRecord(key="trained"), audit.settings())
    assert CommonOptions().load_settings(audit.run).evaluate.split is None
