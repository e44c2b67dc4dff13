"""A folder of documents, with no answers."""

import json

import pytest

from adversem_core import AdversemError, Settings
from adversem_core.ingest import documents
from adversem_core.ingest.pipeline import read_claims

MILL = "Tarn Mill opened in 1950 beside the river. It sold flour to six bakeries in town."
FERRY = "The ferry to Hesk carries forty cars a day. Its café closes at six in the evening."
OWLS = "Barn owls nest in the old bell tower. They hunt over the marsh at dusk."
FOOTER = "Please write to us if anything here is wrong."


@pytest.fixture
def read(tmp_path):
    def read(files):
        for name, content in files.items():
            (path := tmp_path / name).parent.mkdir(exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_claims(Settings(), tmp_path)

    return read


def test_text_markdown_and_html_give_their_prose_and_nothing_else(read):
    html = (
        f"<html><body><script>Var x is a very long line here.</script><p>{OWLS}</p></body></html>"
    )
    found = read(
        {
            "mill.md": f"# The mill\n\n{MILL.replace('1950', '**1950**')}\n\n```\n{FOOTER}\n```\n",
            "more/ferry.txt": f'"Notice", "a" b\r\n\r\n{FERRY}\r\n'.encode("utf-16"),
            "owls.html": html,
            "numbers.md": "| a | b |\n|---|---|\n| 1 | 2 |\n",
            "logo.png": b"\x89PNG",
            "package.json": '{"name": "site"}',
        }
    )
    claims = found.assigned.claims
    assert {c.claim_id: c.claim for c in claims} == {
        "mill.md#1": MILL,
        "more/ferry.txt#1": FERRY,
        "owls.html#1": OWLS,
    }
    assert claims[0].evidence == (f"The mill\n{MILL}",)
    assert all(c.is_of_a_document and not c.has_own_label for c in claims)
    assert [(e.file, e.reason) for e in found.set_aside] == [
        ("numbers.md", "the document has no prose")
    ]
    assert [each.split()[0] for each in found.dataset.warnings] == ["logo.png", "package.json"]


def test_a_document_is_one_family_and_shares_no_paragraph_with_another(read):
    long = "\n\n".join(f"Boat number {n} sails to the island of Hesk daily." for n in range(900))
    found = read({"a.md": f"{MILL}\n\n{FOOTER}", "b.md": f"{long}\n\n{FOOTER}", "c.md": MILL})
    claims = found.assigned.claims
    assert (len(claims), len({c.family_id for c in claims})) == (11, 2)
    assert sum(FOOTER in c.evidence[0] for c in claims) == 1
    assert [each.reason for each in found.set_aside] == ["its prose is in an earlier document"]
    assert "only 10 passages" in found.dataset.warnings[0]


@pytest.mark.parametrize("name", ["log.jsonl", "log.txt"])
def test_a_table_of_answers_among_documents_is_read_in_their_place(read, name):
    row = json.dumps({"answer": "It opened.", "contexts": [MILL]})
    found = read({name: f"{row}\n", **{f"{n}.md": f"{FERRY} {n}" for n in range(5)}})
    assert [claim.claim for claim in found.assigned.claims] == ["It opened."]


def test_a_readme_does_not_hide_a_tables_fault(read):
    with pytest.raises(AdversemError, match=r"log\.csv"):
        read({"README.md": MILL, "NOTES.md": FERRY, "log.csv": "a,b\n1,2\n"})


def test_documents_with_no_prose_or_past_the_limit_are_refused(read, monkeypatch):
    with pytest.raises(AdversemError, match="none of its documents has prose"):
        read({"a.md": "```\nprint(1)\n```", "b.txt": "12 15 17\n", "c.html": ""})
    monkeypatch.setattr(documents, "MAX_BYTES", 50)
    with pytest.raises(AdversemError, match=r"d\.md is over 50 bytes"):
        read({"d.md": MILL})
