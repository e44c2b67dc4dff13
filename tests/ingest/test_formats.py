import json
import unicodedata
import zipfile
from collections import Counter

import pytest

from adversem_core.config import Settings
from adversem_core.errors import AdversemError
from adversem_core.stages.ingestion import read_claims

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
    first, second = reading.dealt.claims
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
    assert [(c.evidence, c.label) for c in reading.dealt.claims] == [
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
    (claim,) = read_claims(Settings(), path).dealt.claims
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
    assert len(reading.dealt.claims) == 543
    assert sorted(Counter(row.reason for row in reading.set_aside).values()) == [244, 387]
