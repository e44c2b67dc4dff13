import csv
import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from adversem_core.config.settings import IngestSettings
from adversem_core.errors import AdversemError
from adversem_core.ingest.cells import is_identifier
from adversem_core.ingest.dataset import read_dataset
from adversem_core.ingest.passages import parse_passages

CLEAN = """id,claim,evidence,label
1,Zoë sings.,"She sings, daily.",SUPPORTS
2,Zoë is mute.,She sings.,REFUTES
"""
EXPECTED = [
    ("1", "Zoë sings.", ("She sings, daily.",), "SUPPORTS"),
    ("2", "Zoë is mute.", ("She sings.",), "REFUTES"),
]
GOOD = [{"claim": f"Claim {n}.", "evidence": "Evidence.", "label": "SUPPORTS"} for n in range(20)]
TEXT = st.text(
    st.characters(exclude_categories=["Cs"], exclude_characters="\0[\ufeff"), min_size=1
).filter(
    lambda text: text.strip() and parse_passages(text) == [text.strip()] and not is_identifier(text)
)


def read(path, **settings):
    return read_dataset(path, IngestSettings(**settings))


def contents(dataset):
    return [(e.claim_id, e.claim, e.evidence, e.label) for e in dataset.entries]


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode(),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("utf-16-be"),
        CLEAN.encode("cp1252"),
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace("\n", "\r").encode(),
        CLEAN.replace(",", ";").replace("; ", ", ").encode(),
        CLEAN.replace(",", "\t").replace("\t ", ", ").encode(),
        ("Claims for May,,,\n\n" + CLEAN.replace("\n2", "\n,,,\n\n2")).encode(),
        CLEAN.replace("id,claim,evidence,label", "ID, Claim ,EVIDENCE,Gold Label")
        .replace("REFUTES", " refuted")
        .encode(),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, saved):
    (tmp_path / "claims.csv").write_bytes(saved)
    assert contents(read(tmp_path / "claims.csv")) == EXPECTED


@given(
    st.lists(st.tuples(TEXT, TEXT), min_size=1, max_size=4),
    st.sampled_from([",", ";", "\t", "jsonl", "json"]),
)
def test_any_text_comes_back_whole(tmp_path_factory, pairs, form):
    rows = [
        {"id": str(n), "claim": c, "evidence": e, "label": "REFUTES"}
        for n, (c, e) in enumerate(pairs)
    ]
    text = io.StringIO()
    if form.startswith("json"):
        lines = [json.dumps(row, ensure_ascii=False) for row in rows]
        text.write("\n".join(lines) if form == "jsonl" else f"[{','.join(lines)}]")
    else:
        csv.writer(text, delimiter=form).writerows([rows[0], *(row.values() for row in rows)])
    path = tmp_path_factory.mktemp("any") / "claims"
    path.write_bytes(text.getvalue().encode())
    expected = [(str(n), c.strip(), (e.strip(),), "REFUTES") for n, (c, e) in enumerate(pairs)]
    assert contents(read(path)) == expected


@pytest.mark.parametrize(
    ("evidence", "passages"),
    [
        ('["One.", "Two."]', ("One.", "Two.")),
        ("['One.', \"It's two.\"]", ("One.", "It's two.")),
        ("['One.'\n \"It's two.\"]", ("One.", "It's two.")),
        ('{"temperature": 21}', ('{"temperature": 21}',)),
        ([{"page_content": "A port.", "metadata": {"title": "Pell"}}], ("Pell: A port.",)),
        (
            {"query": "Pell?", "passages": [{"content": "One."}, {"content": "Two."}]},
            ("One.", "Two."),
        ),
        ([["One.", 0.9], ["Two.", 0.1]], ("One.", "Two.")),
        ("Pell -LRB- a port -RRB- is old .", ("Pell (a port) is old.",)),
        ("[{'text': np.str_('One.'), 'tags': array(['a'], dtype=object)}, nan]", ("One.",)),
        ("[Document(metadata={'title': 'Pell'}, page_content='A port.')]", ("Pell: A port.",)),
        ("['Tis said] that Pell is old.", ("['Tis said] that Pell is old.",)),
        ("[1] A note [2]", ("[1] A note [2]",)),
        ([{"title": "Pell", "text": "A port."}, ""], ("Pell: A port.",)),
    ],
)
def test_forms_of_evidence(write_rows, evidence, passages):
    assert read(write_rows([{**GOOD[0], "evidence": evidence}])).entries[0].evidence == passages


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        *(
            ({"evidence": empty}, "empty or only a link")
            for empty in ([""], "  ", [], None, "https://example.org/a")
        ),
        ({"evidence": 3}, "not text"),
        ({"evidence": '[["Pell", 3]]'}, "not text"),
        ({"evidence": [{"text": "One.", "content": "Two."}]}, "not text"),
        ({"evidence": "['One.', 'Tw"}, "not text"),
        ({"evidence": "['One.' 'Two.' ... 'Last.']"}, "not text"),
        ({"claim": "N/A"}, "claim is empty"),
        ({"evidence": "nan"}, "empty or only a link"),
        ({"claim": "Long. " * 4000}, "over 20,000 characters"),
        ({"label": "maybe"}, "label is unknown"),
        ({"claim": " "}, "claim is empty"),
        ({"claim": "Half \ud83d"}, "half of a Unicode"),
        ({"label": None}, "label is missing"),
        (GOOD[0], "repeats an earlier"),
    ],
)
def test_a_bad_row_is_set_aside_with_its_line(write_rows, change, reason):
    dataset = read(write_rows([*GOOD[:19], {**GOOD[19], **change}]))
    (set_aside,) = dataset.set_aside
    assert (len(dataset.entries), set_aside.row) == (19, 20)
    assert reason in set_aside.reason


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("claim,evidence,label\n", "has no rows"),
        ("claim,label\nA,SUPPORTS\n", "no 'evidence' column; its columns are 'claim', 'label'"),
        ("claim,evidence,label\nA,B,true\nC,D,maybe\nE,F,maybe\n", r"row 3.*unknown \('maybe'"),
        ("claim,evidence,label\nA,B,1\n", "--labels '1=LABEL'"),
        (
            "claim,premise,context,label\nA,B,C,true\n",
            r"could each be the evidence.*--evidence-column",
        ),
        ('claim,evidence,label\nA,"B,SUPPORTS\nC,D,REFUTES\n', "line 2"),
        (
            "claim,evidence,label\nA,B,true\n" + "A, too,B,true\n" * 5,
            "In row 3.*more cells than columns",
        ),
        (
            "id,claim,evidence,label\n" + "".join(f"7,A{n},B,true\n" for n in range(5)),
            "id is that of an earlier",
        ),
        ('{"claim": "A",\n"evidence" "B"}', "not valid JSON.*line 2"),
        ('{"claim": "A", "evidence": ' + "[" * 60 + "]" * 60 + "}", "row 1.*nested over 50"),
        ('{"claim": "A", "evidence": ' + "[" * 90_000 + "}", "row 1.*nested over 50"),
        ('[{"claim": "A", "evidence": "' + "x" * 5_000_001 + '"}]', "over 5,000,000 characters"),
        ("answer,output,docs\nA,B,C\n", "--claim-column"),
        ("claim,evidence\nA,B\n" + "A,\n" * 21, "21 of its 22 rows.*evidence is empty"),
        ("claim,evidence,mine\nA,B,refuted\n", "'mine' holds labels.*--label-column"),
        ("claim,hypothesis,evidence,label\nA,B,C,true\n", "differ in row 2.*--claim-column"),
        ("claim,evidence,label\nA,B,true\nC,D,\nE,F,\n", "label is missing.*--label-column none"),
        ("claim,evidence,label,split\nA,B,true,x\n", "--split-column none"),
        ("claim,url,label\nA,https://example.org/a,true\n", "only a link.*--scrape"),
        ('{"claim": "A", "supporting_facts": [["Pell", 1]]}', "only points to its evidence"),
        ('{"claim": ["A", "B"], "evidence": ["C"]}', "columns differ in length"),
        ("claim,evidence,label\n" + "x" * 5_000_001, "over 5,000,000 characters"),
    ],
    ids=lambda value: value[:30],
)
def test_a_file_that_cannot_be_used_says_where_and_how(tmp_path, text, message):
    (tmp_path / "mine.csv").write_text(text)
    with pytest.raises(AdversemError, match=f"mine.csv.*{message}"):
        read(tmp_path / "mine.csv")


def test_mixed_encodings_are_not_guessed_at(tmp_path):
    (tmp_path / "claims.csv").write_bytes(
        CLEAN.encode() + "3,Zoë hums.,Yes.,true\n".encode("cp1252")
    )
    with pytest.raises(AdversemError, match=r"line 4.*UTF-8"):
        read(tmp_path / "claims.csv")


def test_columns_and_labels_can_be_named(write_rows):
    path = write_rows([{"answer": "A.", "source": "B.", "label": 2}])
    dataset = read(path, columns={"claim": "answer", "evidence": "source"}, labels={2: "REFUTES"})
    assert contents(dataset)[0][1:] == ("A.", ("B.",), "REFUTES")


def test_nested_and_several_columns_can_be_named(write_rows):
    row = {"out": {"text": "A."}, "hits": [{"t": "B."}, {"t": "C."}], "note": "D.", "label": "true"}
    dataset = read(write_rows([row]), columns={"claim": "out.text", "evidence": "hits.t, note"})
    assert contents(dataset)[0][1:] == ("A.", ("B.", "C.", "D."), "SUPPORTS")
    assert dataset.entries[0].extras == json.dumps({"hits": row["hits"]})


def test_numbered_evidence_columns_are_joined_and_other_columns_carried(tmp_path):
    (tmp_path / "a.csv").write_text(
        "claim,Context 10,Context 2,Context 3,label,topic\nA.,C.,B.,,1.0, ports \n"
    )
    (entry,) = read(tmp_path / "a.csv", labels={"1": "supported"}).entries
    assert (entry.evidence, entry.label) == (("B.", "C."), "SUPPORTS")
    assert json.loads(entry.extras) == {"topic": "ports"}


def test_a_tsv_file_with_bare_quotation_marks_keeps_its_rows(tmp_path):
    (tmp_path / "a.tsv").write_text(
        'claim\tevidence\tlabel\n"Go, she said.\tOne.\ttrue\nHe is 6"\tTwo.\tfalse\n'
    )
    assert [e.claim for e in read(tmp_path / "a.tsv").entries] == ['"Go, she said.', 'He is 6"']


def test_a_duplicate_key_is_not_read_as_its_last_value(tmp_path):
    lines = [
        *map(json.dumps, GOOD),
        '{"claim": "A", "evidence": "B", "label": "true", "label": "false"}',
    ]
    (tmp_path / "a.jsonl").write_text("\n".join(lines))
    assert [(row.row, row.detail) for row in read(tmp_path / "a.jsonl").set_aside] == [
        (21, "a key stands twice")
    ]


@pytest.mark.parametrize(
    ("column", "label"),
    [
        ("label", "SUPPORTS"),
        ("ground_truth", "SUPPORTS"),
        ("is_grounded", "SUPPORTS"),
        ("Hallucinated (Y/N)", "NOT_SUPPORTED"),
        ("is_unfaithful", "NOT_SUPPORTED"),
        ("not supported", "NOT_SUPPORTED"),
        ("hallucination_free", None),
        ("has_error", None),
        ("not_fully_supported", None),
        ("lacksSupport", None),
        ("NO SUPPORT", None),
        ("isn't grounded", None),
        ("partially_supported", None),
        ("Annotator: supported (yes/no)", "SUPPORTS"),
    ],
)
def test_true_means_what_its_heading_says(write_rows, column, label):
    path = write_rows([{"response": "A.", "context": "B.", "eval": {column: True}}])
    columns = {"label": f"eval.{column}"}
    if label is None:
        with pytest.raises(AdversemError, match="--labels 'True=LABEL'"):
            read(path, columns=columns)
    else:
        assert read(path, columns=columns).entries[0].label == label


def test_quotation_marks_as_spark_writes_them(tmp_path):
    (tmp_path / "a.csv").write_text('claim,evidence\n"He said \\"no\\".",B.\n')
    assert read(tmp_path / "a.csv").entries[0].claim == 'He said "no".'
