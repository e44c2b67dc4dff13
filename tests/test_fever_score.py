import json
import os
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from adversem_cli.main import main
from adversem_core.analysis.fever_score import compute_fever_score
from adversem_core.ingest.submissions import FeverGold, FeverPrediction
from adversem_core.labels import Label


def gold(id, label, *sets):
    evidence = [[[1, 2, *each] for each in one] for one in sets] or [[[1, None, None, None]]]
    return {"id": id, "label": label, "evidence": evidence}


def answer(id, label, *sentences):
    return {"id": id, "predicted_label": label, "predicted_evidence": list(sentences)}


GOLD = [
    gold(1, "SUPPORTS", [("A", 0), ("B", 1)], [("C", 2)]),
    gold(2, "REFUTES", [("A", 0), ("B", 1)]),
    gold(3, "NOT ENOUGH INFO"),
    gold(4, "SUPPORTS", [("Zoe\u0308", "3")]),
]
ANSWERS = [
    answer(1, "supports", ("C", 2), ("D", 0)),  # a whole set, and a stray
    answer(2, "REFUTES", ("A", 0)),  # half a set
    answer(3, "NOT_ENOUGH_INFO", ("D", 0)),
    answer(4, "REFUTES", ("Zo\u00eb", 3)),  # the right evidence, and the wrong label
]


@pytest.fixture
def score(write_rows, capsys):
    def scored(answers, rows=GOLD, *flags):
        files = write_rows(answers, "answers.jsonl"), write_rows(rows, "gold.jsonl")
        code = main(["score", *map(str, files), "--json", *flags])
        out, error = capsys.readouterr()
        return error if code else json.loads(out)

    return scored


def test_the_shared_tasks_own_figures(shared_data, capsys):
    files = (shared_data / "scorer" / name for name in ("predictions.jsonl", "actual.jsonl"))
    assert main(["score", *map(str, files)]) == 0
    figures = [line.split()[-1] for line in capsys.readouterr().out.splitlines()]
    assert figures == ["0.325733", "0.520852", "0.104380", "0.442244", "0.168897"]


def test_a_case_worked_by_hand(score):
    assert score(ANSWERS) == pytest.approx(
        {
            "claims": 4,
            "fever_score": 2 / 4,
            "accuracy": 3 / 4,
            "precision": 5 / 6,
            "recall": 2 / 3,
            "f1": 20 / 27,
        }
    )


def test_rows_are_joined_by_id_unless_a_file_hides_them(score):
    assert score(ANSWERS[::-1]) == score(ANSWERS)
    assert score(ANSWERS, [{**row, "id": 0} for row in GOLD]) == score(ANSWERS)


def test_predictions_may_come_through_a_pipe(write_rows, capsys):
    reading, writing = os.pipe()
    with os.fdopen(reading), os.fdopen(writing, "w", encoding="utf-16") as pipe:
        pipe.write("\r\n".join(map(json.dumps, ANSWERS)))
        pipe.close()
        assert main(["score", f"/dev/fd/{reading}", str(write_rows(GOLD)), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["accuracy"] == 3 / 4


def test_without_ids_the_claims_show_rows_that_are_out_of_order(score):
    rows = [{**row, "id": None, "claim": f"Claim {row['id']}."} for row in GOLD]
    answers = [{**each, "id": None, "claim": f"Claim {each['id']}."} for each in ANSWERS]
    assert score(answers, rows) == score(ANSWERS)
    assert score(answers, [{**row, "claim": "REDACTED"} for row in rows]) == score(ANSWERS)
    assert "line 1: its claim is on line 4 of" in score(answers[::-1], rows)


def test_a_verdict_of_not_enough_info_need_cite_nothing(score):
    bare = {"id": 1, "predicted_label": "NOT ENOUGH INFO"}
    for each in (bare, {**bare, "predicted_evidence": None}):
        assert score([each], GOLD[:1]) == score([{**bare, "predicted_evidence": []}], GOLD[:1])
    assert "is missing" in score([{**bare, "predicted_label": "SUPPORTS"}], GOLD[:1])


def test_only_the_first_five_sentences_count(score):
    late = [answer(1, "SUPPORTS", *(("D", n) for n in range(5)), ("C", 2))]
    assert score(late, GOLD[:1])["fever_score"] == 0
    assert score(late, GOLD[:1], "--max-evidence", "6")["fever_score"] == 1


@pytest.mark.parametrize(
    ("answers", "rows", "message"),
    [
        (ANSWERS[:3], GOLD, "gold.jsonl, line 4: the id '4' is not in"),
        (ANSWERS, GOLD[1:], "answers.jsonl, line 1: the id '1' is not in"),
        ([*ANSWERS[:3], ANSWERS[0]], GOLD, "line 4: the id '1' is repeated"),
        (ANSWERS[:1], GOLD[1:2], "do not line up"),
        (ANSWERS[:3], [{**row, "id": 0} for row in GOLD], "has 3 rows and"),
        (GOLD, ANSWERS, "The predictions come first"),
        ([], GOLD, "answers.jsonl is empty"),
        ([ANSWERS], GOLD, "line 1: this is no JSON object"),
        ([answer(1, "maybe")], GOLD[:1], "predicted_label is 'maybe'"),
        ([answer(1, "SUPPORTS", "C", 2)], GOLD[:1], "must list pages and lines"),
        (ANSWERS[:1], [{**GOLD[0], "evidence": ["text"]}], "evidence must list sets"),
    ],
)
def test_files_that_do_not_fit_get_a_clear_message(score, answers, rows, message):
    assert message in score(answers, rows)


SENTENCES = st.tuples(st.sampled_from("AB"), st.integers(0, 2))
LABELS = st.sampled_from([Label.SUPPORTS, Label.REFUTES, Label.NOT_ENOUGH_INFO])
SETS = st.lists(st.frozensets(SENTENCES, min_size=1, max_size=3), min_size=1, max_size=2)
ROWS = st.tuples(
    st.builds(FeverPrediction, LABELS, st.lists(SENTENCES, max_size=7).map(tuple)),
    st.builds(FeverGold, LABELS, SETS.map(tuple)),
)


@given(st.lists(ROWS, min_size=1, max_size=8))
def test_the_score_is_bounded_by_accuracy_and_perfect_for_the_gold_itself(rows):
    result = compute_fever_score(rows)
    assert 0 <= result.fever_score <= result.accuracy <= 1
    assert compute_fever_score(random.Random(0).sample(rows, len(rows))) == result
    perfect = compute_fever_score(
        [(FeverPrediction(row.label, tuple(row.sets[0])), row) for _, row in rows]
    )
    assert (perfect.fever_score, perfect.precision) == (1, 1)
