import pytest
from hypothesis import given
from hypothesis import strategies as st

from adversem_core.amr.graphs import read_graph
from adversem_core.amr.parser import EmbeddedParser
from adversem_core.amr.syntax.spacy_model import find_spacy_model
from adversem_core.errors import AdversemError


def edges(graph):
    """The graph as concept, role, concept, with a name standing for its entity."""

    def said(node):
        return graph.get_name(node) or graph.concepts.get(node, node)

    return {f"{said(s)} {role} {said(t)}" for s, role, t in graph.facts if role != ":instance"}


@pytest.mark.parametrize(
    ("text", "top", "expected"),
    [
        (
            "The council built a bridge.",
            "build-01",
            ["build-01 :ARG0 council", "build-01 :ARG1 bridge"],
        ),
        (
            "A bridge was built by the council.",
            "build-01",
            ["build-01 :ARG0 council", "build-01 :ARG1 bridge"],
        ),
        (
            "Mira Tolland was born on 4 May 1950.",
            "bear-02",
            ["bear-02 :ARG1 Mira Tolland", "date-entity :month 5"],
        ),
        ("Pell is not a port.", "port", ["port :domain Pell", "port :polarity -"]),
        ("Lake Orn is in Norway.", "be-located-at-91", ["be-located-at-91 :ARG2 Norway"]),
        ("The town has no station.", "have-03", ["have-03 :polarity -"]),
        ("She never won.", "win-01", ["win-01 :polarity -", "win-01 :time ever"]),
        ("The drug cannot cause pain.", "possible-01", ["possible-01 :polarity -"]),
        ("The drug may not cause pain.", "possible-01", ["cause-01 :polarity -"]),
        ("Visitors must wear helmets.", "obligate-01", ["obligate-01 :ARG2 wear-01"]),
        ("Not all swans are white.", "white-03", ["all :polarity -", "swan :mod all"]),
        (
            "The town has more than 4,200 residents.",
            "have-03",
            ["resident :quant more-than", "more-than :op1 4200"],
        ),
        (
            "The war lasted six years.",
            "last-01",
            ["temporal-quantity :quant 6", "temporal-quantity :unit year"],
        ),
        (
            "Ada Verne wrote a book and directed a play.",
            "and",
            ["and :op2 direct-01", "direct-01 :ARG0 Ada Verne"],
        ),
        ("Ines Roca, who studied law, founded a firm.", "found-01", ["study-01 :ARG0 Ines Roca"]),
        ("Ines Roca, a lawyer, founded a firm.", "found-01", ["Ines Roca :mod lawyer"]),
        ("Never Let Me Go is a novel.", "novel", ["novel :domain Never Let Me Go"]),
    ],
)
def test_sentences_parse_to_the_expected_graphs(parse, text, top, expected):
    parsed = parse(text)
    assert (parsed.doubt, parsed.graph.concepts[parsed.graph.root]) == (None, top)
    assert set(expected) <= edges(parsed.graph)


def test_each_node_is_aligned_to_its_word(parse):
    parsed = parse("Will Gluck directed a film in 2010.")
    aligned = {parsed.graph.concepts[node]: word.text for node, word in parsed.alignments.items()}
    assert (
        aligned.items()
        >= {"direct-01": "directed", "name": "Will Gluck", "date-entity": "2010"}.items()
    )
    assert parsed.alignments.keys() == parsed.graph.concepts.keys()


def test_a_title_in_the_evidence_is_one_name(parse):
    parsed = parse("The Fault in our Stars is a novel.", "The Fault in Our Stars: It is a novel.")
    assert parsed.clause.subject.text == "The Fault in our Stars"


@pytest.mark.parametrize(
    ("text", "doubt"),
    [
        ("Video of a flood in Lagos", "no main verb"),
        ("Did the dam open in 1961?", "question"),
        ("The dam opened in 1961. It closed in 1990.", "several sentences"),
        ("Der Damm wurde im letzten Jahr eröffnet und ist sehr groß.", "English"),
        ("水坝于1961年开放。", "English|no main verb"),
        ("The dam opened in 1961 🎉", "emoji"),
        ('He said "the dam opened.', "left open"),
        ("The dam opened " + "again and " * 60 + "again.", "longer than"),
        ("President Buhari sign a new bill.", "doubtful|no main verb"),
        ("  ", "empty"),
    ],
)
def test_the_parser_records_its_doubts(parse, text, doubt):
    assert any(part in parse(text).doubt for part in doubt.split("|"))


PIECES = """the The Ada Verne not no is won and who by 1961 May 4 's all because to of
    , . " ( ) % $ - / ? : ~ \\"""


@given(st.lists(st.sampled_from(PIECES.split()), max_size=14).map(" ".join) | st.text(max_size=30))
def test_any_text_gets_a_well_formed_graph(parse, text):
    graph = parse(text).graph
    assert read_graph(graph.text).concepts == graph.concepts


def test_a_pipeline_can_be_named_by_its_folder():
    folder = find_spacy_model("en_core_web_sm")
    assert find_spacy_model(str(folder)) == folder
    with pytest.raises(AdversemError, match=r"generate\.spacy_model"):
        find_spacy_model("no_such_pipeline")


def test_a_pipeline_with_no_parser_is_refused(tmp_path):
    import spacy

    spacy.blank("en").to_disk(tmp_path)
    with pytest.raises(AdversemError, match="tagger"):
        EmbeddedParser(find_spacy_model(str(tmp_path)))
