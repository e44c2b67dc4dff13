import pytest
from hypothesis import given
from hypothesis import strategies as st

from adversem_core.config.settings import IngestSettings
from adversem_core.errors import AdversemError
from adversem_core.ingest.dataset import read_dataset

ANSWER, PASSAGES = "The mill opened in 1820.", ["The mill opened in 1820.", "It has a café."]
LOG = {"answer": ANSWER, "context": PASSAGES}
AGGREFACT = {"doc": PASSAGES[0], "claim": ANSWER, "label": 1}


@pytest.fixture
def read(write_rows):
    def read(*rows, **settings):
        path = write_rows([{"id": number, **row} for number, row in enumerate(rows)])
        return read_dataset(path, IngestSettings(**settings))

    return read


def labels_of(dataset):
    return [entry.label for entry in dataset.entries]


@pytest.mark.parametrize("more", [{}, {"dataset": "support-bot"}, {"dataset": "RAGTruth"}])
def test_a_doc_a_claim_and_a_number_are_not_taken_for_aggrefact(read, more):
    rows = [{**AGGREFACT, **more}, {**AGGREFACT, **more, "label": 0}]
    with pytest.raises(AdversemError, match="--labels '0=LABEL,1=LABEL'"):
        read(*rows)
    dataset = read(*rows, labels={"0": "true", "1": "false"})
    assert labels_of(dataset) == ["NOT_SUPPORTED", "SUPPORTS"]


@pytest.mark.parametrize(
    "more",
    [{"dataset": "TofuEval-MeetB"}, {"dataset": "RAGTruth", "contamination_identifier": "x"}],
)
def test_aggrefact_is_known_by_what_only_it_has(read, more):
    dataset = read({**AGGREFACT, **more}, {**AGGREFACT, **more, "label": 0})
    assert (dataset.format, labels_of(dataset)) == ("LLM-AggreFact", ["SUPPORTS", "NOT_SUPPORTED"])


@pytest.mark.parametrize(("claim", "title"), [("answer", "Mills"), ("claim", "mills.pdf")])
def test_a_logs_numbered_passages_are_not_credited_to_fever(read, claim, title):
    dataset = read({claim: ANSWER, "context": [[title, 3, PASSAGES[0]]]})
    assert dataset.format == "claims with retrieved passages"
    assert dataset.entries[0].evidence == (f"{title}: {PASSAGES[0]}",)


def test_questions_beside_a_passage_are_not_taken_for_averitec(read):
    questions = [{"question": "When?", "answers": [{"answer": "In 1820"}]}]
    (entry,) = read({"claim": ANSWER, "context": PASSAGES, "questions": questions}).entries
    assert entry.evidence == tuple(PASSAGES)


@pytest.mark.parametrize("false", [False, "false", " FALSE", "False.", "ｆａｌｓｅ"])
@pytest.mark.parametrize("claim", ["claim", "hypothesis", "answer"])
def test_false_does_not_say_that_a_claim_is_refuted(read, claim, false):
    row = {claim: ANSWER, "evidence": PASSAGES, "label": false}
    assert labels_of(read(row)) == ["NOT_SUPPORTED"]
    assert labels_of(read(row, labels={"false": "REFUTES"})) == ["REFUTES"]


@pytest.mark.parametrize(
    ("first", "second", "agreeing", "differing"),
    [
        ("verdict", "human", "supported", "unsupported"),
        ("verdict", "Human Verdict", "faithful", "hallucinated"),
        ("verdict", "human_eval", "pass", "fail"),
        ("verdict", "annotation", 1, 0),
        ("verdict", "ground_truth", True, False),
        ("verdict", "expected", "yes", "no"),
        ("verdict", "target", 1, 0),
        ("verdict", "Marta", "supported", "refuted"),
        ("verdict", "hallucinated", False, True),
        ("verdict", "is_faithful", "yes", "no"),
        ("label", "has_hallucination", 0, 1),
        ("label", "expert_label", "entailment", "neutral"),
        ("label", "gold", "grounded", "ungrounded"),
        ("supported", "hallucinated", False, True),
    ],
)
def test_two_label_columns_are_compared_by_meaning(read, first, second, agreeing, differing):
    rows = [{**LOG, first: "supported", second: agreeing}] * 1200
    assert set(labels_of(read(*rows))) == {"SUPPORTS"}
    rows.append({**LOG, first: "supported", second: differing})
    message = f"'{first}' and '{second}' could each be the label.*row 1201.*--label-column"
    with pytest.raises(AdversemError, match=message):
        read(*rows)
    assert labels_of(read(rows[-1], columns={"label": first})) == ["SUPPORTS"]


def test_a_label_inside_an_object_is_compared_too(read):
    with pytest.raises(AdversemError, match=r"'verdict' and 'metadata.human_label'"):
        read({**LOG, "verdict": "supported", "metadata": {"human_label": "unsupported"}})


def test_each_label_is_read_under_its_own_heading(read):
    rows = [{**LOG, "supported": None, "hallucinated": True}, {**LOG, "supported": True}]
    assert labels_of(read(*rows)) == ["NOT_SUPPORTED", "SUPPORTS"]


def test_numbers_are_compared_as_they_were_explained(read):
    row = {**LOG, "label": 1, "hallucinated": True, "human": "unsupported"}
    assert labels_of(read(row, labels={"1": "NOT_SUPPORTED"})) == ["NOT_SUPPORTED"]


@given(st.lists(st.tuples(st.booleans(), st.booleans()), min_size=1, max_size=8))
def test_labels_are_refused_exactly_when_some_row_differs(tmp_path_factory, pairs):
    lines = [
        f"Mill {n} is old.,It is old.,{'supported' if verdict else 'refuted'},{not people}\n"
        for n, (verdict, people) in enumerate(pairs)
    ]
    path = tmp_path_factory.getbasetemp() / "two.csv"
    path.write_text("answer,context,verdict,hallucinated\n" + "".join(lines))
    if differing := [n for n, (verdict, people) in enumerate(pairs) if verdict != people]:
        with pytest.raises(AdversemError, match=f"differ in row {differing[0] + 2}\\."):
            read_dataset(path, IngestSettings())
    else:
        assert len(read_dataset(path, IngestSettings()).entries) == len(pairs)


@pytest.mark.parametrize("first", ["answer", "response", "summary"])
@pytest.mark.parametrize(
    "second",
    [
        *("predicted", "predictions", "generated", "outputs"),
        *("predicted_answer", "prediction", "pred", "Model Answer", "llmResponse", "rag_answer"),
        *("generated_text", "answer_gpt4", "bot_reply", "system_output", "generated_summary"),
    ],
)
def test_a_reference_is_not_judged_in_place_of_the_models_answer(read, first, second):
    same = {first: ANSWER, second: ANSWER, "context": PASSAGES}
    assert read(same).entries[0].claim == ANSWER
    try:
        assert read(same, {**same, first: "In 1820"}).entries[1].claim == ANSWER
    except AdversemError as error:
        assert all(part in str(error) for part in (first, second, "row 2", "--claim-column"))


@pytest.mark.parametrize(
    "names",
    [
        ["doc_0.pdf", "kb/12"],
        "Price list 2024.docx",
        "faq.md; terms.pdf#page=3",
        "bdaae224642960fd",
        "s3://kb/mills",
        [1017, 204],
    ],
)
def test_names_of_documents_are_never_the_evidence(read, names):
    for text in ("chunks", "context"):
        (entry,) = read({"answer": ANSWER, "documents": names, text: PASSAGES}).entries
        assert entry.evidence == tuple(PASSAGES)
    with pytest.raises(AdversemError, match=r"'documents' holds file names.*row 1.*'found'"):
        read({"answer": ANSWER, "documents": names, "found": PASSAGES})


def test_a_title_is_not_the_evidence_beside_page_content(read):
    with pytest.raises(AdversemError, match="'document' and 'page_content'"):
        read({"answer": ANSWER, "document": "Annual Report", "page_content": PASSAGES[0]})


def test_a_row_that_only_names_a_file_is_set_aside(read):
    (row,) = read(LOG, LOG, {**LOG, "context": ["mills.pdf"]}).set_aside
    assert (row.row, row.detail) == (3, "it names a file; put the file's text in its place")


@pytest.mark.parametrize("other", [["Mills of Pell"], ["https://example.org/a"], PASSAGES[:1]])
def test_two_columns_of_evidence_that_differ_are_refused(read, other):
    same = {"answer": ANSWER, "documents": PASSAGES, "chunks": PASSAGES}
    with pytest.raises(AdversemError, match=r"'documents' and 'chunks'.*row 2.*--evidence-column"):
        read(same, {**same, "documents": other})


@pytest.mark.parametrize(
    "more",
    [
        {
            "reference": "1820",
            "ground_truth": "1820",
            "expected_output": "1820",
            "gold_answer": "?",
        },
        {"answer_relevancy": 0.9, "answer_type": "date", "response_time": "2 s", "result": "pass"},
        {"prediction": "refuted", "judge_verdict": "refuted", "judge_response": "It is wrong."},
        {"faithfulness": 0, "is_human": False, "human_reviewed": False, "customer_support": "no"},
        {"annotator": "Marta", "annotation": "checked twice", "human": "When did it open?"},
        {"label1": "neutral", "label2": "entailment", "sentiment": "neutral"},
        {"chunks": "\n\n".join(PASSAGES), "url": "https://example.org/a", "docs": ["a.pdf"]},
        {"source_documents": [{"title": "Mills", "page_content": text} for text in PASSAGES]},
        {"has_answer": True, "validation_result": "Looks fine."},
        {"reference_contexts": ["It is old."], "chunks": []},
    ],
    ids=lambda more: next(iter(more)),
)
def test_columns_that_could_not_serve_or_that_agree_need_no_flag(read, more):
    (entry,) = read({**LOG, "label": "supported", **more}).entries
    assert (entry.claim, entry.evidence, entry.label) == (ANSWER, tuple(PASSAGES), "SUPPORTS")


def test_peoples_labelled_answers_read_with_no_flags(shared_data):
    dataset = read_dataset(shared_data / "answers/faithbench.jsonl.gz", IngestSettings())
    assert (dataset.columns["evidence"], len(dataset.entries)) == ("context", 381)
    assert labels_of(dataset).count("NOT_SUPPORTED") == 260
