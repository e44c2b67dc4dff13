import pytest

from adversem_core.amr.declined import Declined
from adversem_core.amr.verbalizer import Hints, verbalize

POSSIBLE = "(p / possible-01 :ARG1 CLAIM)"
FALSE = "(f / false-01 :ARG1 CLAIM)"


@pytest.mark.parametrize(
    ("text", "negated", "contracted"),
    [
        (
            "Corvale has a station.",
            "Corvale does not have a station.",
            "Corvale doesn't have a station.",
        ),
        ("They found gold.", "They did not find gold.", "They didn't find gold."),
        ("She has won twice.", "She has not won twice.", "She hasn't won twice."),
        ("It will rain.", "It will not rain.", "It won't rain."),
        ("Bats can fly.", "Bats cannot fly.", "Bats can't fly."),
        ("I am a doctor.", "I am not a doctor.", "I am not a doctor."),
        ("It's a port", "It is not a port", "It isn't a port"),
        (
            "In 1998, the dam opened.",
            "In 1998, the dam did not open.",
            "In 1998, the dam didn't open.",
        ),
        ("Visitors must pay.", "Visitors need not pay.", "Visitors need not pay."),
    ],
)
def test_adding_polarity(parse, text, negated, contracted):
    source = parse(text)
    edited = source.graph.toggling_polarity(source.graph.root)
    assert verbalize(source, edited, Hints()) == negated
    assert verbalize(source, edited, Hints(contract=True)) == contracted


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The council did not build it.", "The council built it."),
        ("The firm doesn’t carry oil.", "The firm carries oil."),
        ("She won't resign.", "She will resign."),
        ("The town has no schools.", "The town has schools."),
        ("There is no opera called Pell.", "There is an opera called Pell."),
    ],
)
def test_removing_polarity(parse, text, expected):
    source = parse(text)
    assert verbalize(source, source.graph.toggling_polarity(source.graph.root), Hints()) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("She wrote a book.", "She might have written a book."),
        ("She was not born in Rome.", "She might not have been born in Rome."),
        ("She doesn't sing.", "She might not sing."),
        ("They have left.", "They might have left."),
    ],
)
def test_a_modal_keeps_the_tense(parse, text, expected):
    source = parse(text)
    assert (
        verbalize(source, source.graph.wrapped(POSSIBLE), Hints("might", place="inside"))
        == expected
    )


@pytest.mark.parametrize(
    ("text", "inside"),
    [
        ("The dam opened.", "the dam opened."),
        ("Never Let Me Go is a novel.", "Never Let Me Go is a novel."),
        ("German trains are fast.", "German trains are fast."),
        ("NASA is in the U.S.", "NASA is in the U.S."),
        ("There is a film, it is called Heat.", "there is a film and that it is called Heat."),
    ],
)
def test_capitals_and_full_stops_of_an_embedded_claim(parse, text, inside):
    source = parse(text)
    assert verbalize(source, source.graph.wrapped(FALSE), Hints()) == f"It is false that {inside}"


@pytest.mark.parametrize(
    ("text", "role", "expected"),
    [
        ("She praised them.", ":ARG1", "They were praised by her."),
        ("The firm has sold the ships.", ":ARG1", "The ships have been sold by the firm."),
        ("Will Gluck directed Easy A.", ":ARG1", "Easy A was directed by Will Gluck."),
        ("The bridges were built by a firm in 1998.", ":ARG0", "A firm built the bridges in 1998."),
    ],
)
def test_a_new_top_changes_the_voice(parse, text, role, expected):
    source = parse(text)
    top = source.graph.value(source.graph.root, role)
    assert verbalize(source, source.graph.rooted_at(top), Hints()) == expected


def test_several_edits_of_one_graph_are_all_verbalized(parse):
    source = parse("Mary Shelley wrote Frankenstein.")
    graph = source.graph
    edited = graph.toggling_polarity(graph.root).wrapped(POSSIBLE)
    edited = edited.attaching(edited.root, ":source", "(c / critic)")
    expected = "It is possible that Mary Shelley did not write Frankenstein, according to critics."
    assert verbalize(source, edited, Hints()) == expected


def test_an_edit_that_cannot_be_verbalized_is_declined(parse):
    source = parse("The council built a bridge.")
    bridge = source.graph.value(source.graph.root, ":ARG1")
    with pytest.raises(Declined) as refusal:
        verbalize(source, source.graph.copy_with((bridge, ":quant", "3")), Hints())
    assert ":quant 3" in refusal.value.detail


def test_no_edit_gives_the_sentence_back(parser, sample_rows):
    parses = [p for p in parser.parse([row["claim"] for row in sample_rows]) if not p.doubt]
    assert len(parses) > 130
    assert [verbalize(p, p.graph, Hints()) for p in parses] == [p.text for p in parses]
