import pytest

from adversem_core.amr.alignment import align_graph
from adversem_core.amr.graphs import read_graph
from adversem_core.attacks.base import ParsedTarget
from adversem_core.attacks.catalogue import load_catalogue
from adversem_core.attacks.evidence.statements import ParsedEvidence
from adversem_core.generation.checks.relations import confirm_edit
from adversem_core.labels import Label

PLAIN = ("The owl caught the mouse.", "(c / catch-01 :ARG0 (o / owl) :ARG1 (m / mouse)%s)")
EVERY = (
    "Every owl caught some mouse.",
    "(c / catch-01 :ARG0 (o / owl :mod (e / every)) :ARG1 (m / mouse :mod (s / some))%s)",
)
DENIED = (
    "The owl did not catch the mouse.",
    "(c / catch-01 :polarity - :ARG0 (o / owl) :ARG1 (m / mouse)%s)",
)
ASIDE = (
    "Ann, who owns an owl, left.",
    '(l / leave-11 :ARG0 (p / person :name (n / name :op1 "Ann") :ARG0-of (o / own-01 :ARG1 (o2 / owl)))%s)',
)
HEADLINE = ("Owl in big mouse catch", PLAIN[1])


@pytest.mark.parametrize(
    ("claim", "attack", "added", "around", "relation"),
    [
        (PLAIN, "negation_addition", " :polarity -", "%s", "contradictory"),
        (EVERY, "negation_addition", " :polarity -", "%s", "unknown"),
        (EVERY, "negation_addition", "", "(t / true-01 :polarity - :ARG1 %s)", "contradictory"),
        (ASIDE, "negation_addition", " :polarity -", "%s", "unknown"),
        (ASIDE, "negation_addition", "", "(f / false-01 :ARG1 %s)", "contrary"),
        (HEADLINE, "negation_addition", " :polarity -", "%s", "unknown"),
        (
            PLAIN,
            "scalar_adverb_negation",
            " :polarity - :mod (d / definite)",
            "%s",
            "contradictory",
        ),
        (PLAIN, "scalar_negation", " :degree (h / hardly)", "%s", "unknown"),
        (HEADLINE, "hedge_keep", "", "(x / probable :domain %s)", "weaker"),
        (PLAIN, "hedge_keep", "", "(x / possible-01 :polarity - :ARG1 %s)", "unknown"),
        (PLAIN, "hedge_keep", " :polarity -", "(x / possible-01 :ARG1 %s)", "unknown"),
        (PLAIN, "hedge_flip", "", "(x / doubt-01 :ARG1 %s)", "unknown"),
        (PLAIN, "topic_addition", " :topic (w / wildlife)", "%s", "equivalent"),
        (PLAIN, "source_addition", " :source (w / witness)", "%s", "unknown"),
        (PLAIN, "subevent_addition", " :subevent (s2 / swoop-01 :ARG0 o)", "%s", "stronger"),
        (DENIED, "subevent_addition", " :subevent (s2 / swoop-01 :ARG0 o)", "%s", "unknown"),
        (
            DENIED,
            "subevent_addition",
            "",
            "(a / and :op1 %s :op2 (s2 / starve-01 :ARG1 o))",
            "stronger",
        ),
    ],
)
def test_a_relation_is_confirmed_only_where_it_follows(
    parser, parse, claim, attack, added, around, relation
):
    text, graph = claim
    source = align_graph(parse(text), read_graph(graph % ""))
    target = ParsedTarget(source, ParsedEvidence((), text, parser), Label.REFUTES)
    edited = read_graph(around % (graph % added))
    assert confirm_edit(load_catalogue()[attack], target, edited).relation == relation


@pytest.mark.parametrize(("claim", "relation"), [(PLAIN, "equivalent"), (EVERY, "unknown")])
def test_a_new_focus_keeps_the_meaning_unless_order_gives_the_scope(parser, parse, claim, relation):
    source = align_graph(parse(claim[0]), read_graph(claim[1] % ""))
    target = ParsedTarget(source, ParsedEvidence((), claim[0], parser), Label.SUPPORTS)
    assert (
        confirm_edit(load_catalogue()["focus_shift"], target, source.graph.rooted_at("m")).relation
        == relation
    )
