import pytest
from hypothesis import given
from hypothesis import strategies as st

from adversem_core import Change
from adversem_core.amr.graphs import (
    MalformedGraph,
    decode_graph,
    find_graph_errors,
    format_named_entity,
    read_graph,
)
from adversem_core.generation.checks.rules import diff_graphs

CONCEPTS = st.sampled_from(["win-01", "team", "cup", "possible-01", "a", "x"])
ROLES = st.sampled_from([":ARG0", ":ARG1", ":mod", ":time", ":consist-of"])


@st.composite
def graph_and_node(draw):
    graph = decode_graph(f"(w / {draw(CONCEPTS)})")
    for _ in range(draw(st.integers(0, 6))):
        holder = draw(st.sampled_from(sorted(graph.concepts)))
        graph = graph.attaching(holder, draw(ROLES), f"(n / {draw(CONCEPTS)})")
    return graph, draw(st.sampled_from(sorted(graph.concepts)))


@given(graph_and_node())
def test_each_edit_makes_its_own_kind_of_change_and_reads_back(drawn):
    graph, node = drawn
    before = list(graph.facts)
    edits = [
        (graph.toggling_polarity(node), {Change.POLARITY}),
        (graph.wrapped("(p / possible-01 :ARG1 CLAIM)"), {Change.ADDITION}),
        (graph.attaching(node, ":topic", "(t / team)"), {Change.ADDITION}),
        (graph.renaming(node, "other"), {Change.CONCEPT}),
        (graph.copy_with((node, ":quant", "3")), {Change.VALUE}),
    ]
    if node != graph.root:
        edits += [(graph.rooted_at(node), {Change.FOCUS}), (graph.without(node), {Change.REMOVAL})]
    for edited, changes in edits:
        assert find_graph_errors(edited) == []
        assert diff_graphs(graph, edited) == changes
        assert (set(read_graph(edited.text).facts), read_graph(edited.text).root) == (
            set(edited.facts),
            edited.root,
        )
    assert graph.facts == before


@given(graph_and_node())
def test_negating_twice_changes_nothing(drawn):
    graph, node = drawn
    assert graph.toggling_polarity(node).toggling_polarity(node).facts == graph.facts


@given(st.text('ab "\\()/:#~é', min_size=1).filter(str.strip))
def test_any_name_survives_penman(name):
    graph = read_graph(decode_graph(format_named_entity("thing", name)).text)
    assert graph.get_name(graph.root) == " ".join(name.split())


@given(st.text('()/ :"abc-1\n', max_size=40))
def test_any_text_is_a_sound_graph_or_a_clear_error(text):
    try:
        graph = read_graph(text)
    except MalformedGraph as error:
        assert str(error)
    else:
        assert set(read_graph(graph.text).facts) == set(graph.facts)


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ("(w / win-01 :ARG0 (t / team)) :polarity -)", "follows the end"),
        ("(w / win-01) (l / lose-02)", "follows the end"),
        ("(w / win-01 :ARG0 (w / team))", "defined twice"),
        ("(w / win-01 :ARG0 t)", "t is not defined"),
        ("(w / win-01 :ARG0 (t / team)", "not closed"),
        ("(w / win-01 :winner (t / team))", "not an AMR role"),
        ("(o / aid group)", "not PENMAN"),
        ("(b / )", "no concept"),
        ("```(w / win-01)```", "does not start"),
        ("(a / b :mod " * 600 + ")" * 600, "levels deep"),
    ],
)
def test_malformed_graphs_that_penman_accepts_are_refused(text, fault):
    with pytest.raises(MalformedGraph, match=fault):
        read_graph(text)
