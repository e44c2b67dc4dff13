"""Answers through the stages: their sentences, verdicts by sentence, training rows and the report."""

import json
import re
from dataclasses import replace
from pathlib import Path

import pytest

from adversem_core import (
    AdversemError,
    Claim,
    Label,
    Run,
    Settings,
    Split,
    evaluate_judges,
    generate_variants,
    ingest_claims,
    run_pipeline,
    write_report,
)
from adversem_core.amr.discourse import load_splitter
from adversem_core.attacks.catalogue import resolve_chains
from adversem_core.ingest.spans import split_claims
from adversem_core.judges import judge_from_spec
from adversem_core.judges.by_sentence import QuestionPlan
from adversem_core.judges.verdicts import Question
from adversem_core.stages.training import build_training_rows
from adversem_core.text.gathering import Gatherer
from adversem_core.training.rows import CLAIM_PAIR, TrainingRow
from adversem_core.training.statements import StatementRows

S, R, NEI, NS = Label
SPLITTER = load_splitter("en_core_web_sm")
CASES = Path(__file__).parents[1] / "data" / "answer_cases.jsonl"
FILLER = " ".join(f"Bus number {n} leaves the depot at dawn." for n in range(80))
GENERATE = {"attacks": ["negation_addition"], "entailment_model": None, "claims_from_evidence": 0}
ANSWER = " \r\nSure! Zoë 👩‍🔬 ran.\r\nBo Pike fell. It rained."
MARK = {"start": ANSWER.index("Pike"), "end": ANSWER.index(" fell")}


def ingest(tmp_path, log, **settings):
    run = Run.create(tmp_path / "run")
    ingest_claims(run, log, settings=Settings(generate=GENERATE, **settings))
    return run


@pytest.mark.parametrize(
    ("columns", "label", "labels"),
    [
        ({"labels": [MARK]}, NS, [None, S, NS, S]),
        ({"spans": json.dumps([MARK | {"text": "Pike"}]), "label": "refuted"}, R, [None, S, NS, S]),
        ({"spans": [], "label": "supported"}, S, [None, S, S, S]),
        ({"spans": [MARK], "label": "supported"}, S, [None, S, S, S]),
        ({"spans": [], "label": "hallucinated"}, NS, [None] * 4),
        ({"spans": None}, None, [None] * 4),
    ],
)
def test_marked_spans_become_sentence_labels(tmp_path, write_rows, columns, label, labels):
    other = {"answer": "Cy ran.", "contexts": ["Cy sat."]} | columns
    other[next(iter(columns))] = [{"start": 3, "end": 6}]
    run = ingest(
        tmp_path, write_rows([{"answer": ANSWER, "contexts": ["Bo fell."], **columns}, other])
    )
    claim = next(run.claims())
    own = [row for row in run.table("sentences").to_pylist() if row["claim_id"] == claim.claim_id]
    written = [claim.claim[row["start"] : row["end"]] for row in own]
    assert written == ["Sure!", "Zoë 👩‍🔬 ran.", "Bo Pike fell.", "It rained."]
    assert (claim.label, claim.statements, [row["label"] for row in own]) == (label, 3, labels)


@pytest.mark.parametrize("span", [{"start": 3, "end": 99}, {"start": 2, "end": 5, "text": "ran"}])
def test_spans_that_do_not_fit_are_refused(tmp_path, write_rows, span):
    rows = [{"answer": f"Cy ran {n}.", "contexts": ["Cy sat."], "spans": [span]} for n in range(3)]
    with pytest.raises(AdversemError, match=r"claims\.jsonl.*row 1, a marked span.*in characters"):
        ingest(tmp_path, write_rows(rows))


def test_a_traces_spans_are_no_labels(tmp_path, write_rows):
    rows = [
        {"answer": "Cy ran.", "contexts": ["Cy sat."], "spans": [{"name": "llm", "start_time": 1}]}
    ]
    assert [claim.label for claim in ingest(tmp_path, write_rows(rows)).claims()] == [None]


def test_no_case_is_barred_from_attack_or_edited_outside_its_statements(tmp_path):
    run = Run.create(tmp_path / "run")
    settings = Settings(generate={"entailment_model": None})
    ingest_claims(run, CASES, settings=settings)
    generate_variants(run, settings=settings)
    kept = [each for each in run.variants() if each.status == "kept"]
    for case in map(json.loads, CASES.read_text(encoding="utf-8").splitlines()):
        own = [each for each in kept if each.claim_id == case["id"]]
        has_error = any(each.is_sound and each.label is not S for each in own)
        assert has_error == bool(case["statements"]), case["id"]
        edited = [each.text for each in own if not each.attack.startswith("fusion")]
        assert all(other in text for other in case["others"] for text in edited)
        broken = [e.text for never in case["never"] for e in own if re.search(never, e.text, re.I)]
        assert broken == []


def test_a_log_with_no_labels_gets_an_accuracy_and_every_row_is_accounted_for(
    tmp_path, write_rows, asked
):
    goods = ["flour", "timber", "cheese", "copper", "linen", "honey", "paper", "cider"]
    rows = [
        {
            "answer": f"The mill sold {each} to traders. The mill had {14 + n} rooms.",
            "contexts": [
                f"The mill usually sold {each} to traders. The mill had {14 + n} rooms. "
                "Owls built nests in the rafters."
            ],
        }
        for n, each in enumerate(goods)
    ]
    judging = {"judges": ["apart.yaml"], "first_check": False, "ask_twice": 0}
    settings = Settings(generate={"entailment_model": None}, evaluate=judging)
    run = Run.create(tmp_path / "run")
    run_pipeline(run, write_rows(rows), settings=settings)
    variants, report = list(run.variants()), run.report()
    assert len({each.variant_id for each in variants}) == len(variants)
    assert {(v.claim_id, v.attack) for v in variants} == {
        (claim.claim_id, name) for claim in run.claims() for name in resolve_chains(["answers"])
    }
    assert "topic_addition" not in {each.attack for each in variants}
    accuracy = {r["attack"]: r["accuracy"] for r in report["results"] if r["basis"] == "sound"}
    assert (report["part"], accuracy["support_removal"]) == ("unlabelled", 1)
    assert accuracy["value_swap"] == 0  # it reads only long words
    assert re.search(r"flags 0 of 8 answers as they are, and misses [1-9]", report["findings"][0])
    groups = {each["group"] for each in report["parts"][0]["averages"]}
    assert {"unsupported content", "wrong content", "faithful answers", "changes of form"} <= groups
    (funnel,) = (each for each in report["generation"] if each["attack"] == "fusion")
    assert funnel["validated"] <= 1 and funnel["statuses"]["kept"] == 2 * len(rows)
    run_pipeline(run, write_rows(rows[::-1]), settings=settings)
    assert sorted(run.variants(), key=str) == sorted(variants, key=str)


def test_a_language_model_writes_errors_in_one_call_for_an_answer(tmp_path, write_rows, server):
    edits = [("to traders", "to traders from Lisbon"), ("sold", "sold flour and")]
    lines = (
        f"{n + 1}. {json.dumps({'old': old, 'new': new})}" for n, (old, new) in enumerate(edits)
    )
    reply = "\n".join(lines)
    server.script = lambda body, earlier: reply
    attacks = ["detail_addition", "praise_addition", "fusion"]
    generating = {"backend": "llm", "attacks": attacks, "entailment_model": None}
    settings = Settings(generate=generating, llm={"model": "m"})
    row = {"answer": "The mill sold oats to traders.", "contexts": ["Oats, flour: traders."]}
    run = Run.create(tmp_path / "run")
    ingest_claims(run, write_rows([row]), settings=settings)
    generate_variants(run, settings=settings)
    written = [(v.text, v.label) for v in run.variants() if v.wording == "written by the model"]
    assert (written, len(server.requests)) == (
        [("The mill sold oats to traders from Lisbon.", NS)],
        1,
    )


def log_of_mills(write_rows, count=6):
    rows = [
        {
            "id": f"m{n}",
            "answer": f"Sure! Mill {n} exports flour. The ferry carries {n + 2} cars.",
            "contexts": [f"Mill {n} exports flour. {FILLER}", f"The ferry carries {n + 2} cars."],
            "spans": [],
        }
        for n in range(count)
    ]
    for row in rows[::2]:
        row["spans"] = [{"start": len(row["answer"]) + 1, "end": len(row["answer"]) + 5}]
        row["answer"] += " Owls nest there."
    return write_rows([*rows, rows[1] | {"id": "sorry", "answer": "I don't know."}])


def test_a_variant_costs_one_sentence_and_a_refusal_is_counted_apart(tmp_path, write_rows, asked):
    run = ingest(tmp_path, log_of_mills(write_rows))
    judging = {"judges": ["apart.yaml"], "first_check": False, "ask_twice": 0}
    settings = Settings(generate=GENERATE, evaluate=judging, train={"enabled": False})
    for stage in (generate_variants, evaluate_judges, write_report):
        stage(run, settings=settings)
    kept = {each.variant_id: each.text for each in run.variants() if each.status == "kept"}
    assert len(kept) == 6 and len(asked()) == (2 * 6 + 3) + 6
    assert "sorry" not in {each.claim_id for each in run.predictions()}
    report = run.report()
    assert report["claims_without_statement"] == 1
    assert any("1 answer makes no statement" in note for note in report["notes"])
    flagged = [
        kept[row["variant_id"]][row["start"] : row["end"]]
        for row in run.table("sentence_predictions").to_pylist()
        if row["claim_id"] == "m1" and row["prediction"] != S
    ]
    assert len(flagged) == 1 and re.search("not|false", flagged[0])

    Path("apart.yaml").write_text("judge: python:words:judge\nby_sentence: true\nthreshold: 0.01")
    evaluate_judges(run, settings=settings)
    write_report(run, settings=settings)
    assert asked() == [] and {each.prediction for each in run.predictions()} == {S}
    page = Path(run.location, "report.html").read_text(encoding="utf-8")
    examples = json.loads(re.search(r'id="failure-data"[^>]*>(.*?)</script>', page, re.S)[1])[
        "examples"
    ]
    marked = {(e["claim_id"], e["attack"]): e["verdicts"][0]["marked"] for e in examples}
    assert marked["m0", "original"]["pieces"][1] == "Owls nest there."
    assert marked["m1", "negation_addition"]["pieces"][1] == flagged[0]


def test_a_trained_judge_is_asked_exactly_what_it_learnt_from(tmp_path, write_rows, tiny_model):
    run, training = (
        Run.create(tmp_path / "run"),
        {"base_model": str(tiny_model), "steps": 2, "max_tokens": 200},
    )
    settings = Settings(
        generate=GENERATE, train=training | {"mixes": ["regular"]}, evaluate={"explain": 0}
    )
    run_pipeline(run, log_of_mills(write_rows, 20), settings=settings)
    rows = build_training_rows(run._folder, settings, "regular")
    answers = [
        Question(c.claim, c.evidence) for c in run.claims() if c.split == "train" and c.statements
    ]
    plan = QuestionPlan(judge_from_spec(f"hf:{run.location}/models/regular"), answers, SPLITTER)
    assert {(row.claim, row.evidence) for row in rows} == {
        (q.claim, q.evidence) for q in plan.questions
    }
    assert all((row.label is NS) == ("Owls" in row.claim) for row in rows)
    assert all(row.claim in " ".join(row.evidence) for row in rows if row.label is S)


FLOUR, CARS, OWLS = "Tarn exports flour.", "The ferry carries cars.", "Owls nest there."


def split_rows(answer, label, spans=None, evidence=(FLOUR, CARS), **variant):
    claim = Claim("c", "c", Split.TRAIN, answer, evidence, label)
    ((claim, sentences),) = split_claims([claim], {} if spans is None else {"c": spans}, SPLITTER)
    split = StatementRows([claim], sentences, SPLITTER, Gatherer(40))
    rows = split([replace(TrainingRow(answer, evidence, label, claim_id="c"), **variant)])
    return [(*(part.claim for part in row.parts), row.label) for row in rows], split.take_counts()


def test_an_error_that_nobody_placed_is_put_on_no_one_statement():
    assert split_rows(f"{FLOUR} {OWLS}", NS) == ([(FLOUR, OWLS, NS)], {})
    assert split_rows(f"{FLOUR} {OWLS}", NS, [(21, 23)]) == ([(FLOUR, S), (OWLS, NS)], {})
    assert split_rows(" ".join(f"Mill {n} fell." for n in range(17)), NS) == (
        [],
        {"rows_with_too_many_statements": 1},
    )


def test_a_statement_that_borrows_a_marked_name_is_not_taught_as_supported():
    rows, _ = split_rows("Maria Lopez built the ferry. She sold the flour.", NS, [(0, 7)])
    assert rows == [("Maria Lopez built the ferry.", NS)]


def test_a_variant_teaches_only_the_statement_that_changed():
    denied = "Tarn does not export flour."
    edit = {"claim": f"{denied} {CARS}", "attack": "a"}
    claim = Claim("c", "c", Split.TRAIN, f"{FLOUR} {CARS}", (FLOUR, CARS), S)
    split = StatementRows([claim], (), SPLITTER, Gatherer())
    variant = TrainingRow(edit["claim"], claim.evidence, R, 1, "c", "a")
    pair = TrainingRow(claim.claim, (edit["claim"],), R, 1, "c", CLAIM_PAIR)
    rows = [(row.claim, row.others, row.label) for row in split([variant, pair])]
    assert rows == [(denied, (), R), (FLOUR, (), R)]
    assert (
        split_rows(
            f"{OWLS} {FLOUR} {CARS}", NS, [(0, 4)], **edit | {"claim": f"{OWLS} {edit['claim']}"}
        )[0]
        == []
    )


def test_no_row_keeps_its_label_after_losing_what_bore_it_out():
    evidence = (f"{FILLER} Milled grain is shipped abroad from the town.",)
    assert split_rows(FLOUR, S, evidence=evidence) == ([], {"rows_that_lost_their_evidence": 1})
    assert split_rows(FLOUR, R, evidence=evidence) == ([(FLOUR, NS)], {})


def test_a_lone_question_is_not_attacked(tmp_path, write_rows):
    rows = [
        {"answer": text, "context": "The mill is old."}
        for text in ("i wonder why that is", "It is old.")
    ]
    run = ingest(tmp_path, write_rows(rows))
    generate_variants(run)
    texts = {claim.claim_id: claim.claim for claim in run.claims()}
    assert [texts[each.claim_id] for each in run.variants() if each.status == "kept"] == [
        "It is old."
    ]
