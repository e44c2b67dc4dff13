import json
import unicodedata
import zipfile
from collections import Counter

import pandas as pd
import pytest

from adversem_core.config.loading import load_settings
from adversem_core.config.settings import Settings
from adversem_core.errors import AdversemError
from adversem_core.ingest.pipeline import read_claims

PAGES = [
    {"id": "", "text": "", "lines": ""},
    {
        "id": "Pell_-LRB-port-RRB-",
        "lines": "0\tPell -LRB- `` Pel '' -RRB- is a port .\tport\tPort\n1\t\n2\tIt is old .",
    },
    {"id": unicodedata.normalize("NFD", "Zoë"), "lines": "0\tZoë sings ."},
]
PELL = "Pell_-LRB-port-RRB-"


def fever_row(number, *gold_sets, label="SUPPORTS", **more):
    evidence = [[[1, 2, page, line] for page, line in gold] for gold in gold_sets]
    return {"id": number, "claim": f"Claim {number}.", "label": label, "evidence": evidence, **more}


@pytest.fixture(params=["file", "folder", "zip"])
def wiki(request, write_rows, tmp_path):
    (tmp_path / "dump").mkdir()
    file = write_rows(PAGES, "dump/wiki-001.jsonl")
    with zipfile.ZipFile(tmp_path / "dump.zip", "w") as archive:
        archive.write(file, "wiki-pages/wiki-001.jsonl")
        archive.writestr("__MACOSX/wiki-pages/._wiki-001.jsonl", b"\0\5")
    return {"file": file, "folder": file.parent, "zip": tmp_path / "dump.zip"}[request.param]


def test_fever_pointers(write_rows, wiki):
    rows = [
        fever_row(1, [(PELL, 0), (PELL, "2")], original_id=77),
        fever_row(2, [(PELL, 0), ("Missing", 0)], [("Zoë", 0)], original_id=77),
        fever_row(3, [(PELL, 0), (PELL, 9)]),
        fever_row(4, [(PELL, 1)]),
        fever_row(5, [(None, None)], label="Not Enough Info"),
    ]
    reading = read_claims(Settings(), write_rows(rows), wiki)
    first, second = reading.assigned.claims
    assert first.evidence == ('Pell (port): Pell ("Pel") is a port.', "Pell (port): It is old.")
    assert second.evidence == ("Zoë: Zoë sings.",)
    assert first.family_id == second.family_id
    assert [(row.claim_id, row.detail) for row in reading.set_aside] == [
        ("3", f"lacks sentence 9 of {PELL}"),
        ("4", f"lacks sentence 1 of {PELL}"),
        ("5", None),
    ]


def test_pointers_are_never_taken_for_text(write_rows):
    path = write_rows([fever_row(1, [(PELL, 0)])])
    with pytest.raises(AdversemError, match="Add --wiki"):
        read_claims(Settings(), path)
    with pytest.raises(AdversemError, match="not a page of FEVER's Wikipedia dump"):
        read_claims(Settings(), path, write_rows([{"title": "Pell"}], "other.jsonl"))


def test_averitec_answers_are_the_evidence(tmp_path):
    answer = {"answer": "No", "answer_type": "Boolean", "boolean_explanation": "It is inland."}
    row = {
        "claim": "Pell is a port.",
        "justification": "False!",
        "questions": [{"question": "Is it", "answers": [answer]}],
    }
    labels = ("Refuted", "Conflicting Evidence/Cherrypicking")
    (tmp_path / "dev.json").write_text(
        json.dumps([{**row, "label": label} for label in labels], indent=1)
    )
    reading = read_claims(Settings(), tmp_path / "dev.json")
    assert [(c.evidence, c.label) for c in reading.assigned.claims] == [
        (("Is it? No. It is inland.",), "REFUTES")
    ]
    assert "conflicts" in reading.set_aside[0].reason


def test_fool_me_twice_gold_sentences_are_the_evidence(write_rows):
    evidence = {
        "gold_evidence": [{"text": "It is inland."}],
        "retrieved_evidence": [{"text": "No."}],
    }
    path = write_rows(
        [
            {
                "id": "a1",
                "text": "It is a port.",
                "label": "REFUTES",
                "wikipedia_page": "Pell",
                **evidence,
            }
        ]
    )
    (claim,) = read_claims(Settings(), path).assigned.claims
    assert (claim.claim_id, claim.claim, claim.evidence) == (
        "a1",
        "It is a port.",
        ("Pell: It is inland.",),
    )


def test_every_row_of_fever_2_is_accounted_for(shared_data):
    paths = (
        shared_data / "fever2/fever2-fixers-dev.jsonl",
        shared_data / "fever/wiki-pages-partial.jsonl",
    )
    reading = read_claims(Settings(), *paths)
    assert len(reading.assigned.claims) == 543
    assert sorted(Counter(row.reason for row in reading.set_aside).values()) == [244, 387]


def test_flagged_rows_can_be_left_out(shared_data):
    reading = read_claims(
        Settings(ingest={"skip_flagged": True}),
        shared_data / "fever2/fever2-fixers-dev.jsonl",
        shared_data / "fever/wiki-pages-partial.jsonl",
    )
    assert Counter(row.reason for row in reading.set_aside)["the organisers flagged it"] == 112


def test_pointers_saved_in_a_spreadsheet_resolve(tmp_path, wiki):
    pd.DataFrame([fever_row(1, [(PELL, 2)])]).to_csv(tmp_path / "a.csv")
    (claim,) = read_claims(Settings(), tmp_path / "a.csv", wiki).assigned.claims
    assert claim.evidence == ("Pell (port): It is old.",)


def test_retrieved_sentences_are_evidence_but_not_gold(write_rows):
    evidence = [[PELL, 2, "It is -LRB- very -RRB- old .", 0.9], ["Zoë", 0, "Zoë sings .", 0.1]]
    path = write_rows([{"id": 1, "claim": "A.", "label": "NOT ENOUGH INFO", "evidence": evidence}])
    (claim,) = read_claims(Settings(), path).assigned.claims
    assert claim.evidence == ("Pell (port): It is (very) old.", "Zoë: Zoë sings.")
    assert (claim.label, claim.evidence_origin) == ("NOT_ENOUGH_INFO", "selected")


@pytest.mark.parametrize(
    ("row", "label", "carried"),
    [
        (
            {"user_input": "Q?", "response": "A.", "retrieved_contexts": ["B."], "reference": "R."},
            None,
            {"user_input": "Q?", "reference": "R."},
        ),
        (
            {"question": "Q?", "answer": "A.", "contexts": ["B."], "label": False},
            "NOT_SUPPORTED",
            {"question": "Q?"},
        ),
        (
            {"actual_output": "A.", "retrieval_context": ["B."], "context": ["Ideal."]},
            None,
            {"context": ["Ideal."]},
        ),
        (
            {"dataset": "Wice", "doc": "B.", "claim": "A.", "label": 0},
            "NOT_SUPPORTED",
            {"dataset": "Wice"},
        ),
        ({"response": "A.", "context": "B.", "hallucinated": 0}, "SUPPORTS", {}),
        ({"response": "A.", "context": "B.", "is_faithful": "no"}, "NOT_SUPPORTED", {}),
    ],
)
def test_rag_logs(write_rows, row, label, carried):
    (claim,) = read_claims(Settings(), write_rows([row])).assigned.claims
    assert (claim.claim, claim.evidence, claim.label) == ("A.", ("B.",), label)
    assert claim.other_columns == carried


def test_a_rag_log_may_be_partly_labelled(write_rows):
    rows = [{"response": f"A{n}.", "contexts": [f"B{n}."], "label": None} for n in range(5)]
    rows[0]["label"] = "faithful"
    claims = read_claims(Settings(), write_rows(rows)).assigned.claims
    assert [claim.label for claim in claims] == ["SUPPORTS", None, None, None, None]


def test_the_papers_filter_and_sizes(write_rows):
    labels = ("SUPPORTS", "REFUTES", "SUPPORTS", "NEI")
    rows = [
        {
            "claim": f"Claim {n}.",
            "label": labels[n % 4],
            "evidence": [["Page", 0, f"Text {n}.", 1.0]],
        }
        for n in range(1200)
    ]
    settings = load_settings(preset="paper")
    reading = read_claims(settings, write_rows(rows))
    assert Counter(c.split for c in reading.assigned.claims) == {
        "train": 720,
        "dev": 40,
        "test": 40,
    }
    assert sorted(Counter(row.reason for row in reading.set_aside).values()) == [100, 300]
    (warning,) = read_claims(settings, write_rows(rows[:400])).dataset.warnings
    assert warning.endswith("220 of 720 for train.")


@pytest.mark.parametrize(
    ("file", "claims", "set_aside"),
    [
        ("averitec", 3321, 247),
        ("other/fool-me-twice-dev.jsonl", 1169, 0),
        ("other/wice-dev.jsonl", 349, 0),
        ("other/vitaminc-100.jsonl", 100, 0),
    ],
)
def test_public_files_read_with_no_mapping(shared_data, file, claims, set_aside):
    reading = read_claims(Settings(), shared_data / file)
    assert (len(reading.assigned.claims), len(reading.set_aside)) == (claims, set_aside)
    assert not any("justification" in claim.other_columns for claim in reading.assigned.claims)


def test_numbers_may_be_text_and_keys_in_capitals(write_rows, wiki):
    row = {"CLAIM": "A.", "LABEL": "SUPPORTS", "EVIDENCE": [[["1", "2", PELL, "2"]]]}
    path = write_rows([row, {**row, "CLAIM": "B.", "ANNOTATION": "GR - ungrammatical"}])
    (claim,) = read_claims(Settings(ingest={"skip_flagged": True}), path, wiki).assigned.claims
    assert claim.evidence == ("Pell (port): It is old.",)
