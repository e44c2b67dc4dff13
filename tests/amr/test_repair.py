import re
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from adversem_core.amr.alignment import align_variables
from adversem_core.amr.graphs import INSTANCE, Amr, MalformedGraph, find_graph_errors, read_graph
from adversem_core.amr.repair import repair_graph
from adversem_core.llm.prompt_templates import Prompts

WON = "(w / win-01 :ARG0 (b / boy) :time (n / now))"
NAMED = '(c / city :name (n / name :op1 "Rome" :op2 "(Italy)"))'
LAID_OUT = [m.content for m in Prompts(None)["parse"].messages if m.role == "assistant"]


@pytest.mark.parametrize(
    ("reply", "meant"),
    [
        (f"```amr\n# ::snt The boy wins.\n{WON}\n```", WON),
        (f"Here is the graph:\n{WON}\nIt says (roughly) that he wins.", WON),
        ("(w / win-01\n  :ARG0 (b / boy)\n  :time (n / now))))", WON),
        ("(w / win-01 :ARG0 (b / boy)) :time (n / now))", WON),
        ("(w / win-01\n  :ARG0 (b / boy\n  :time (n / now))", WON),
        (WON + "))", WON),
        ("(w / win-01 :ARG0 (b / boy)", "(w / win-01 :ARG0 (b / boy))"),
        ('(c / city :name (n / name :op1 "Rome))', '(c / city :name (n / name :op1 "Rome"))'),
        ("(c / city :name (n / name :op1 “Rome”))", '(c / city :name (n / name :op1 "Rome"))'),
        (NAMED + ")", NAMED),
        ("(d / date-entity :time 12:30)", '(d / date-entity :time "12:30")'),
        ("(b / bite-01 :ARG0 (b / boy))", "(b / bite-01 :ARG0 (b2 / boy))"),
        (f"```{WON}\n```", WON),
        (f"```(p / possible-01\n  :ARG1 {WON})\n```", f"(p / possible-01 :ARG1 {WON})"),
        ('(n / name :op1 "New" :op2 “York”)', '(n / name :op1 "New" :op2 "York")'),
        ('(d / day :wiki "Q1" :time 12:30)', '(d / day :wiki "Q1" :time "12:30")'),
        (
            "(a / and :op1 (y / year :quant 1) :op2 (y / year :quant 2))",
            "(a / and :op1 (y / year :quant 1) :op2 (y2 / year :quant 2))",
        ),
        ('```\n(n / name :op1 "```")\n```', '(n / name :op1 "```")'),
        ("(m / mural :mod (e / expressive))", "(m / mural :mod (e / expressive))"),
    ],
)
def test_an_unambiguous_defect_is_repaired(reply, meant):
    assert repair_graph(reply)[0].line == meant


@pytest.mark.parametrize(
    "reply",
    [
        "",
        "NO CHANGE",
        "(o / aid group)",
        f"{WON}\n\n(l / lose-02)",
        f"{WON} :polarity -",
        "(w / win-01 :ARG0 (b / boy :mod (t / tall))",
        "(w / want-01 :ARG0 (b / boy) :ARG1 (g / go-02 :ARG0 (b / boy)))",
        "(b / bite-01 :ARG0 (b / boy) :ARG1 b)",
        '(c / city :name (n / name :op1 "New York))',
        "(b / boy :quant ~5)",
        "(w / win-01 :ARG0 x)",
        # Each of these has a reading in which a negation, a number or a node is lost or moved.
        "(b / boy :quant 5~9)",
        "(w / win-01 :polarity \N{MINUS SIGN})",
        f"{WON}:polarity -",
        "(a / and :op1 (b / boy) (girl))",
        "(s / say-01 :ARG1 (w / win-01 :ARG0 (b / boy)) :polarity -))",
        "(w / win-01\n  :time (d / date-entity\n    :year 19",
        "(a / and :op1 (g / go-02 :time (n / now)) :op2 (g / go-02 :polarity -))",
        '(c / city :name (n / name :op1 "Rome" :op2 "Italy)))',
        '(n / name :op1 "Italy)',
        "(a / and" + " :mod (b / b)" * 1500,
        "(a / and :op1 " * 600,
    ],
)
def test_an_unreadable_or_ambiguous_graph_is_refused(reply):
    with pytest.raises(MalformedGraph):
        repair_graph(reply)


@given(st.sampled_from(LAID_OUT), st.integers(0, 99), st.sampled_from(["", "))"]))
def test_a_bracket_too_few_or_too_many_never_gives_another_graph(text, place, instead):
    places = [match.start() for match in re.finditer(r"\)", text)]
    at = places[place % len(places)]
    with suppress(MalformedGraph):
        graph, mends = repair_graph(text[:at] + instead + text[at + 1 :])
        assert (graph.line, len(mends)) == (read_graph(text).line, 1)


@pytest.mark.parametrize("opening", ["", "```amr\n"])
def test_a_reply_that_is_cut_off_in_a_node_is_refused(opening):
    for text in (*LAID_OUT, WON, NAMED):
        for end in (end for end in range(len(text)) if not text[:end].rstrip().endswith(")")):
            with pytest.raises(MalformedGraph):
                repair_graph(opening + text[:end])


@given(
    st.sampled_from(LAID_OUT),
    st.integers(0, 400),
    st.integers(0, 9),
    st.text('()":/ \n~#a“', max_size=4),
)
def test_any_damage_gives_a_sound_graph_or_a_refusal(text, at, length, junk):
    with suppress(MalformedGraph):
        assert find_graph_errors(repair_graph(text[:at] + junk + text[at + length :])[0]) == []


@given(st.sampled_from(LAID_OUT), st.randoms())
def test_variables_are_matched_however_they_were_renamed(text, random):
    graph = read_graph(text)
    names = dict(
        zip(graph.concepts, random.sample(list(graph.concepts), len(graph.concepts)), strict=True)
    )
    facts = [
        (names[s], role, t if role == INSTANCE else names.get(t, t)) for s, role, t in graph.facts
    ]
    matched = align_variables(graph, Amr(facts, names[graph.root]))
    assert (matched.root, set(matched.facts)) == (graph.root, set(graph.facts))
